"""Which figures an evaluation has, with their titles and captions.

Each function takes one evaluation, or two that are shown side by side.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polyseme.encoder.spec import describe_encoder
from polyseme.reports.evaluation import panels
from polyseme.reports.evaluation.heat_maps import draw_heat_maps
from polyseme.reports.evaluation.sense_pictures import draw_sense_pictures
from polyseme.reports.evaluation.style import PAGE_WIDTH
from polyseme.results.evaluation import FREQUENT_USAGES, Evaluation
from polyseme.results.plots import Cumulative, PairDifferences, Roc, SensePicture
from polyseme.text.formatting import counted
from polyseme.types import Metric

Data = TypeVar("Data")

_LONE_PANEL_WIDTH = 0.7 * PAGE_WIDTH


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """A figure with its words. `name` goes into the names of its files."""

    name: str
    title: str
    caption: str
    figure: Figure


def draw_all(results: Sequence[Evaluation]) -> Iterator[Drawing]:
    """Draw each figure for which every one of the evaluations has the data."""
    yield _score_by_size(results)
    if any(row.layer is not None for result in results for row in result):
        yield _score_by_layer(results)
    if pictures := _plot_of_each(results, SensePicture):
        yield _senses(pictures)
    if rocs := _plot_of_each(results, Roc):
        yield _roc_curves(results, rocs)
    if cumulatives := _plot_of_each(results, Cumulative):
        yield _cumulative_axes(results, cumulatives)
    if differences := _plot_of_each(results, PairDifferences):
        yield _pair_differences(results, differences)


def _score_by_size(results: Sequence[Evaluation]) -> Drawing:
    return Drawing(
        name="score-by-size",
        title="Score against size",
        caption=(
            "Bars are the 95% interval of the difference from full. The grey band is the "
            "tolerance, and a ring marks the recommendation, if there is one."
        ),
        figure=_panel_grid(results, results, panels.draw_score_by_size),
    )


def _score_by_layer(results: Sequence[Evaluation]) -> Drawing:
    return Drawing(
        name="layers",
        title="Score by layer",
        caption="Each layer of the encoder by itself.",
        figure=_panel_grid(results, results, panels.draw_score_by_layer),
    )


def _senses(pictures: Sequence[SensePicture]) -> Drawing:
    return Drawing(
        name="senses",
        title="Senses before and after masking",
        caption=(
            f"{FREQUENT_USAGES} usages of each of the commonest senses, under linear discriminant "
            "analysis. Each sense has its own mask applied, which by itself sets the senses apart."
        ),
        figure=draw_sense_pictures(pictures),
    )


def _roc_curves(results: Sequence[Evaluation], rocs: Sequence[Roc]) -> Drawing:
    return Drawing(
        name="roc",
        title="ROC curves",
        caption=f"Finding the {rocs[0].positives}. Darker lines keep more axes. Numbers are AUC.",
        figure=_panel_grid(results, rocs, panels.draw_roc, row_height=4.4, share_y=False),
    )


def _cumulative_axes(results: Sequence[Evaluation], cumulatives: Sequence[Cumulative]) -> Drawing:
    caption = "Correlation with the graded gold when only the first axes of each method are used."
    most_sampled = max(cumulatives, key=lambda cumulative: cumulative.sampled_words)
    if most_sampled.sampled_words:
        caption += (
            f" For {counted(most_sampled.sampled_words, 'frequent word')}, the Euclidean curves "
            f"use a seeded random sample of at most {counted(most_sampled.sample_size)} a period. "
            "The line for full and the tables use every usage."
        )
    return Drawing(
        name="cumulative-axes",
        title="Spearman over cumulative axes",
        caption=caption,
        figure=_panel_grid(results, cumulatives, panels.draw_cumulative),
    )


def _pair_differences(results: Sequence[Evaluation], plots: Sequence[PairDifferences]) -> Drawing:
    return Drawing(
        name="pair-differences",
        title="Differences within pairs",
        caption=(
            "Each row is a pair, and each column an axis: the absolute difference between the two "
            "usages, scaled from 0 to 1 on each axis. An axis that tracks sense is lighter below "
            "the line than above it."
        ),
        figure=draw_heat_maps(results, plots),
    )


def _plot_of_each(results: Sequence[Evaluation], kind: type[Data]) -> list[Data]:
    """Return each evaluation's plot of this kind, or nothing if one of them lacks it."""
    plots: list[Data] = []
    for result in results:
        plots += [plot for plot in result._plots if isinstance(plot, kind)]
    return plots if len(plots) == len(results) else []


def _panel_grid(
    results: Sequence[Evaluation],
    data: Sequence[Data],
    draw: Callable[[Axes, Data, Metric], None],
    *,
    row_height: float = 3.5,
    share_y: bool = True,
) -> Figure:
    """Draw a panel for each metric and evaluation, two to a row. `data` follows `results`."""
    contents = list(product(results[0].metrics, range(len(results))))
    columns = min(2, len(contents))
    rows = len(contents) // columns
    width = PAGE_WIDTH if columns == 2 else _LONE_PANEL_WIDTH
    figure = Figure(figsize=(width, row_height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=share_y)

    for panel, (metric, position) in zip(grid.flat, contents, strict=True):
        draw(panel, data[position], metric)
        title = f"{metric} distance"
        if len(results) > 1:
            title = f"{describe_encoder(results[position].encoder)}\n{title}"
        panel.set_title(title, loc="left")
        panel.tick_params(labelleft=True)  # sharing an axis hides them on the right
    return figure
