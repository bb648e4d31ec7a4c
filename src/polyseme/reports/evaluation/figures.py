"""An evaluation's figures, with their titles and captions.

A matplotlib `Axes` is called a panel here, since axes are what vectors have.

Each function takes one evaluation, or two that are shown side by side.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from sklearn.metrics import roc_curve

from polyseme.encoder.spec import describe_encoder
from polyseme.results.evaluation import (
    FREQUENT_USAGES,
    TASK_MEASURE_NAMES,
    Cumulative,
    Evaluation,
    PairDifferences,
    Roc,
    RocCurve,
    Score,
    SensePicture,
)
from polyseme.store.manifest import FULL
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Mask, Metric, Vectors

PAGE_WIDTH = 9.6  # inches
INK = "#222222"

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_METHOD_COLOURS = {
    FULL: INK,
    "sense": "#009e73",
    "pca": "#0072b2",
    "ica": "#d55e00",
    "pca-whitened": "#999999",
    "swt": "#e69f00",
    "swt-direct": "#56b4e9",
}
_OTHER_COLOUR = "#cc79a7"

_METHOD_LABELS = {
    "sense": "sense axes",
    "pca": "PCA",
    "ica": "ICA",
    "pca-whitened": "whitened PCA",
    "swt": "SWT",
    "swt-direct": "SWT, direct",
}


def method_colour(method: str) -> str:
    """Return the colour that a compression method has in every figure."""
    return _METHOD_COLOURS.get(method, _OTHER_COLOUR)


def method_label(method: str) -> str:
    """Return a compression method's name for a legend."""
    return _METHOD_LABELS.get(method, method)


def use_log_x_axis(panel: Axes, label: str) -> None:
    """Give a panel a horizontal axis that doubles at each tick, marked with whole numbers."""
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.set_xlabel(label)


_MOST_LINES_IN_ONE_LEGEND_COLUMN = 4


def draw_score_by_size(panel: Axes, result: Evaluation, metric: Metric) -> None:
    """Draw score against bytes, with a line for each method, and ring the recommended view."""
    rows = [
        row
        for row in result
        if row.metric == metric and row.score is not None and row.layer is None
    ]
    lines: dict[tuple[str, str, bool], list[Score]] = {}
    for row in sorted(rows, key=lambda row: row.bytes_per_vector):
        lines.setdefault((row.method, row.dtype, row.saved), []).append(row)

    advice = result.recommendation
    for line in lines.values():
        if line[0].method == FULL:
            _draw_tolerance(panel, _score(line[0]), advice.tolerance)
        _draw_line(panel, line)
    for row in rows:
        if row.view == advice.view and metric == advice.metric:
            panel.scatter(row.bytes_per_vector, _score(row), s=170, facecolor="none", edgecolor=INK)

    use_log_x_axis(panel, "bytes a vector")
    panel.set_ylabel(TASK_MEASURE_NAMES[result.measure])
    if lines:
        panel.legend(ncols=1 if len(lines) <= _MOST_LINES_IN_ONE_LEGEND_COLUMN else 2)


def draw_score_by_layer(panel: Axes, result: Evaluation, metric: Metric) -> None:
    """Draw each encoder layer's score, with one line for the layers as they are and one a mask."""
    lines: dict[str, dict[int, float]] = {}
    for row in result:
        if row.layer is not None and row.metric == metric:
            _, _, masks = row.view.partition("+")  # as in "layer:6+swt:95%"
            lines.setdefault(masks or "unmasked", {})[row.layer] = _score(row)

    for name, score_by_layer in lines.items():
        layers = sorted(score_by_layer)
        scores = [score_by_layer[layer] for layer in layers]
        panel.plot(layers, scores, marker="o", markersize=4, label=name)
    panel.set(xlabel="layer", ylabel=TASK_MEASURE_NAMES[result.measure])
    panel.locator_params(axis="x", integer=True)
    if lines:
        panel.legend()


def draw_roc(panel: Axes, roc: Roc, metric: Metric) -> None:
    """Draw each view's ROC curve over the diagonal of chance."""
    panel.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.7)
    curves = roc.curves[metric]
    for curve in curves:
        false_positive_rates, true_positive_rates, _ = roc_curve(roc.gold, curve.scores)
        is_full = curve.view == FULL
        panel.plot(
            false_positive_rates,
            true_positive_rates,
            color=method_colour(curve.method),
            alpha=_opacity(curve, curves),
            linewidth=1.1,
            linestyle="--" if is_full else "-",
            zorder=3 if is_full else 2,
            label=f"{curve.view}  {curve.auc:.3f}",
        )
    panel.set(xlabel="false positive rate", xlim=(-0.01, 1))
    panel.set(ylabel="true positive rate", ylim=(0, 1.01))
    panel.legend(loc="lower right", labelspacing=0.2, fontsize=7.5, frameon=True, edgecolor="none")


def draw_cumulative(panel: Axes, cumulative: Cumulative, metric: Metric) -> None:
    """Draw each method's correlation against the axes used, and that of `full` as a level."""
    for method, curve in cumulative.curves.items():
        correlations = curve.correlations[metric]
        colour = method_colour(method)
        label = method_label(method)
        if method == FULL:
            panel.axhline(correlations[0], linestyle="--", linewidth=1, color=colour, label=label)
        else:
            panel.plot(curve.axis_counts, correlations, color=colour, label=label)
    use_log_x_axis(panel, "axes used")
    panel.set_ylabel("Spearman")
    panel.legend()


def _draw_tolerance(panel: Axes, full_score: float, tolerance: float) -> None:
    panel.axhline(full_score, color=method_colour(FULL), linestyle="--", linewidth=1)
    panel.axhspan(full_score - tolerance, full_score, color="#000000", alpha=0.08, linewidth=0)


def _draw_line(panel: Axes, rows: list[Score]) -> None:
    """Draw rows that differ only in size, each with its interval. Saved views are not joined."""
    first = rows[0]
    colour = method_colour(first.method)
    label = method_label(first.method)
    marker = "o"
    if first.dtype == "int8":
        label += ", int8"
        marker = "s"
    if first.saved and first.method != FULL:
        label += ", saved"
        marker = "D"
    panel.plot(
        [row.bytes_per_vector for row in rows],
        [_score(row) for row in rows],
        color=colour,
        marker=marker,
        markersize=4.5,
        linestyle="" if first.saved else "-",
        label=label,
    )
    for row in rows:
        if row.interval and row.difference is not None:
            full_score = _score(row) - row.difference
            low, high = row.interval
            size = row.bytes_per_vector
            panel.vlines(size, full_score + low, full_score + high, color=colour, alpha=0.35)


def _score(row: Score) -> float:
    """Return a row's score for matplotlib, which leaves a gap at NaN."""
    return float("nan") if row.score is None else row.score


def _opacity(curve: RocCurve, curves: list[RocCurve]) -> float:
    """Return 1 for the view of a method that has the most axes, and less for the smaller ones."""
    sizes = {other.axes for other in curves if other.method == curve.method}
    larger = sum(size > curve.axes for size in sizes)
    # Counting down from 1 can't round to more than 1, which matplotlib would refuse.
    return 1 - 0.8 * larger / len(sizes)


_ROW_HEIGHT = 3.6  # inches


def draw_heat_maps(results: Sequence[Evaluation], plots: Sequence[PairDifferences]) -> Figure:
    """Draw a row for each evaluation, with a heat map for each method."""
    columns = max(len(plot.by_method) for plot in plots)
    figure = Figure(figsize=(PAGE_WIDTH, _ROW_HEIGHT * len(plots)), layout="constrained")
    rows = figure.subfigures(len(plots), squeeze=False)[:, 0]
    for row, result, plot in zip(rows, results, plots, strict=True):
        _draw_row(row, plot, columns)
        if len(results) > 1:
            row.suptitle(describe_encoder(result.encoder), fontsize=10)
    return figure


def _draw_row(row: SubFigure, plot: PairDifferences, columns: int) -> None:
    panels = row.subplots(1, columns, sharey=True, squeeze=False)[0]
    # The other evaluation may have more methods, which leaves some of these panels empty.
    for panel, (method, differences) in zip(panels, plot.by_method.items(), strict=False):
        image = _draw_heat_map(panel, method, differences, plot.same)

    same_count = plot.same.sum()
    middles = [same_count / 2, (same_count + len(plot.same)) / 2]
    panels[0].set_yticks(middles, ["same sense", "other sense"], rotation=90, va="center")
    row.colorbar(image, ax=panels, aspect=30, pad=0.02)


def _draw_heat_map(panel: Axes, method: str, differences: Vectors, same: Mask) -> AxesImage:
    """Draw the pairs with the same sense above a line, and the others below it."""
    scaled = _scale_each_axis(differences)
    above = scaled[same]
    below = scaled[~same]
    image = panel.imshow(np.vstack([above, below]), aspect="auto", cmap="magma", vmin=0, vmax=1)
    panel.axhline(len(above) - 0.5, color="white", linewidth=1)

    name = "raw" if method == FULL else method_label(method)
    title = f"{name}: mean {above.mean():.2f} above, {below.mean():.2f} below"
    panel.set_title(title, loc="left", fontsize=9)
    panel.set_xlabel("axis")
    return image


def _scale_each_axis(differences: Vectors) -> Vectors:
    """Scale each column to run from 0 to 1. A constant one becomes 0."""
    spread = np.ptp(differences, axis=0)
    return np.asarray((differences - differences.min(axis=0)) / np.where(spread > 0, spread, 1))


_PICTURE_HEIGHT = 4  # inches


def draw_sense_pictures(pictures: Sequence[SensePicture]) -> Figure:
    """Draw a row for each picture, with the unmasked usages on the left and the masked right."""
    figure = Figure(figsize=(PAGE_WIDTH, _PICTURE_HEIGHT * len(pictures)), layout="constrained")
    rows = figure.subplots(len(pictures), 2, squeeze=False)
    for panels, picture in zip(rows, pictures, strict=True):
        for panel, (title, points) in zip(panels, picture.points.items(), strict=True):
            _scatter_senses(panel, picture, points)
            panel.set_title(title, loc="left")
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, markerscale=2)
    return figure


def _scatter_senses(panel: Axes, picture: SensePicture, points: Doubles) -> None:
    for label, sense in enumerate(picture.senses):
        x, y = points[picture.labels == label].T
        # Without the space, matplotlib would hide a sense whose name starts with an underscore.
        panel.scatter(x, y, s=6, color=colormaps["tab20"](label), label=f" {sense}")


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
        figure=_panel_grid(results, results, draw_score_by_size),
    )


def _score_by_layer(results: Sequence[Evaluation]) -> Drawing:
    return Drawing(
        name="layers",
        title="Score by layer",
        caption="Each layer of the encoder by itself.",
        figure=_panel_grid(results, results, draw_score_by_layer),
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
        figure=_panel_grid(results, rocs, draw_roc, row_height=4.4, share_y=False),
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
        figure=_panel_grid(results, cumulatives, draw_cumulative),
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
