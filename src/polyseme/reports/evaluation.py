"""The report on an evaluation, or on two side by side: one HTML file, and its figures.

A matplotlib `Axes` is called a panel here, since axes are what vectors have.
"""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from sklearn.metrics import roc_curve

from polyseme.encoder.spec import describe_encoder
from polyseme.files import output_file, output_folder
from polyseme.reports.charts import drawing
from polyseme.reports.pages import write_page
from polyseme.results.evaluation import (
    FREQUENT_USAGES,
    RESAMPLES,
    TASK_MEASURE_NAMES,
    Cumulative,
    Evaluation,
    PairDifferences,
    Roc,
    RocCurve,
    Score,
    SensePicture,
    counted_items,
)
from polyseme.store.manifest import FULL
from polyseme.text.formatting import counted
from polyseme.types import Mask, Metric, Vectors

Data = TypeVar("Data")

_PAGE_DPI = 120
_PRINT_DPI = 200
_PAGE_WIDTH = 9.6  # inches, like the next three
_LONE_PANEL_WIDTH = 0.7 * _PAGE_WIDTH
_HEAT_MAP_HEIGHT = 3.6
_PICTURE_HEIGHT = 4
_MOST_LINES_IN_ONE_LEGEND_COLUMN = 4

_INK = "#222222"
# Each method's name in a legend, and one of Okabe and Ito's colours for colour-blind readers.
_LOOKS = {
    FULL: (FULL, _INK),
    "sense": ("sense axes", "#009e73"),
    "pca": ("PCA", "#0072b2"),
    "ica": ("ICA", "#d55e00"),
    "pca-whitened": ("whitened PCA", "#999999"),
    "swt": ("SWT", "#e69f00"),
    "swt-direct": ("SWT, direct", "#56b4e9"),
}
_OTHER_COLOUR = "#cc79a7"


class Drawing(NamedTuple):
    """A figure with its words. `name` goes into the names of its files."""

    name: str
    title: str
    caption: str
    figure: Figure


def save_report(path: Path, results: Sequence[Evaluation]) -> None:
    """Write the report as a page that needs nothing else."""
    with drawing():
        images = [(each, _data_url(each.figure)) for each in draw_all(results)]
    write_page(
        path,
        "reports/templates/evaluation.html",
        sections=[(result, describe_encoder(result.encoder)) for result in results],
        first=results[0],
        item_count=counted_items(results[0].items, results[0].item_name),
        images=images,
        resamples=RESAMPLES,
        version=version("polyseme"),
    )


def save_figures(folder: Path, results: Sequence[Evaluation]) -> None:
    """Write each of the report's figures as PDF and PNG."""
    output_folder(folder)
    with drawing():
        for each, suffix in product(draw_all(results), ("pdf", "png")):
            with output_file(folder / f"{results[0].task}-{each.name}.{suffix}") as draft:
                each.figure.savefig(draft, format=suffix, dpi=_PRINT_DPI)


def draw_all(results: Sequence[Evaluation]) -> Iterator[Drawing]:
    """Draw each figure for which every one of the evaluations has the data."""
    caption = (
        "Bars are the 95% interval of the difference from full. The grey band is the tolerance, "
        "and a ring marks the recommendation, if there is one."
    )
    figure = _panel_grid(results, results, _draw_score_by_size)
    yield Drawing("score-by-size", "Score against size", caption, figure)

    if any(row.layer is not None for result in results for row in result):
        figure = _panel_grid(results, results, _draw_score_by_layer)
        yield Drawing("layers", "Score by layer", "Each layer of the encoder by itself.", figure)

    if pictures := _plot_of_each(results, SensePicture):
        caption = (
            f"{FREQUENT_USAGES} usages of each of the commonest senses, under linear discriminant "
            "analysis. Each sense has its own mask applied, which by itself sets the senses apart."
        )
        figure = _draw_sense_pictures(pictures)
        yield Drawing("senses", "Senses before and after masking", caption, figure)

    if rocs := _plot_of_each(results, Roc):
        caption = f"Finding the {rocs[0].positives}. Darker lines keep more axes. Numbers are AUC."
        figure = _panel_grid(results, rocs, draw_roc, row_height=4.4, share_y=False)
        yield Drawing("roc", "ROC curves", caption, figure)

    if cumulatives := _plot_of_each(results, Cumulative):
        caption = _cumulative_caption(cumulatives)
        figure = _panel_grid(results, cumulatives, _draw_cumulative)
        yield Drawing("cumulative-axes", "Spearman over cumulative axes", caption, figure)

    if differences := _plot_of_each(results, PairDifferences):
        caption = (
            "Each row is a pair, and each column an axis: the absolute difference between the two "
            "usages, scaled from 0 to 1 on each axis. An axis that tracks sense is lighter below "
            "the line than above it."
        )
        figure = _draw_heat_maps(results, differences)
        yield Drawing("pair-differences", "Differences within pairs", caption, figure)


def _cumulative_caption(cumulatives: Sequence[Cumulative]) -> str:
    caption = "Correlation with the graded gold when only the first axes of each method are used."
    most_sampled = max(cumulatives, key=lambda cumulative: cumulative.sampled_words)
    if most_sampled.sampled_words:
        caption += (
            f" For {counted(most_sampled.sampled_words, 'frequent word')}, the Euclidean curves "
            f"use a seeded random sample of at most {counted(most_sampled.sample_size)} a period. "
            "The line for full and the tables use every usage."
        )
    return caption


def _data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=_PAGE_DPI, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _plot_of_each(results: Sequence[Evaluation], kind: type[Data]) -> list[Data]:
    """Return each evaluation's plot of this kind, or nothing if one of them lacks it."""
    of_any_kind: list[object] = [plot for result in results for plot in result._plots]
    plots = [plot for plot in of_any_kind if isinstance(plot, kind)]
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
    width = _PAGE_WIDTH if columns == 2 else _LONE_PANEL_WIDTH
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


def _draw_score_by_size(panel: Axes, result: Evaluation, metric: Metric) -> None:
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
            level = _score(line[0])
            panel.axhline(level, color=_INK, linestyle="--", linewidth=1)
            panel.axhspan(level - advice.tolerance, level, color="black", alpha=0.08, linewidth=0)
        _draw_line(panel, line)
    for row in rows:
        if row.view == advice.view and metric == advice.metric:
            panel.scatter(
                row.bytes_per_vector, _score(row), s=170, facecolor="none", edgecolor=_INK
            )

    _use_log_x_axis(panel, "bytes a vector")
    panel.set_ylabel(TASK_MEASURE_NAMES[result.measure])
    if lines:
        panel.legend(ncols=1 if len(lines) <= _MOST_LINES_IN_ONE_LEGEND_COLUMN else 2)


def _draw_line(panel: Axes, rows: list[Score]) -> None:
    """Draw rows that differ only in size, each with its interval. Saved views are not joined."""
    first = rows[0]
    label, colour = _look(first.method)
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


def _draw_score_by_layer(panel: Axes, result: Evaluation, metric: Metric) -> None:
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
        _, colour = _look(curve.method)
        is_full = curve.view == FULL
        panel.plot(
            false_positive_rates,
            true_positive_rates,
            color=colour,
            alpha=_opacity(curve, curves),
            linewidth=1.1,
            linestyle="--" if is_full else "-",
            zorder=3 if is_full else 2,
            label=f"{curve.view}  {curve.auc:.3f}",
        )
    panel.set(xlabel="false positive rate", xlim=(-0.01, 1))
    panel.set(ylabel="true positive rate", ylim=(0, 1.01))
    panel.legend(loc="lower right", labelspacing=0.2, fontsize=7.5, frameon=True, edgecolor="none")


def _opacity(curve: RocCurve, curves: list[RocCurve]) -> float:
    """Return 1 for the view of a method that has the most axes, and less for the smaller ones."""
    sizes = {other.axes for other in curves if other.method == curve.method}
    larger = sum(size > curve.axes for size in sizes)
    # Counting down from 1 can't round to more than 1, which matplotlib would refuse.
    return 1 - 0.8 * larger / len(sizes)


def _draw_cumulative(panel: Axes, cumulative: Cumulative, metric: Metric) -> None:
    """Draw each method's correlation against the axes used, and that of `full` as a level."""
    for method, curve in cumulative.curves.items():
        correlations = curve.correlations[metric]
        label, colour = _look(method)
        if method == FULL:
            panel.axhline(correlations[0], linestyle="--", linewidth=1, color=colour, label=label)
        else:
            panel.plot(curve.axis_counts, correlations, color=colour, label=label)
    _use_log_x_axis(panel, "axes used")
    panel.set_ylabel("Spearman")
    panel.legend()


def _use_log_x_axis(panel: Axes, label: str) -> None:
    """Give a panel a horizontal axis that doubles at each tick, marked with whole numbers."""
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.set_xlabel(label)


def _draw_heat_maps(results: Sequence[Evaluation], plots: Sequence[PairDifferences]) -> Figure:
    """Draw a row for each evaluation, with a heat map for each method."""
    columns = max(len(plot.by_method) for plot in plots)
    figure = Figure(figsize=(_PAGE_WIDTH, _HEAT_MAP_HEIGHT * len(plots)), layout="constrained")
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

    name = "raw" if method == FULL else _look(method)[0]
    title = f"{name}\nmean {above.mean():.2f} above, {below.mean():.2f} below"
    panel.set_title(title, loc="left", fontsize=9)
    panel.set_xlabel("axis")
    return image


def _scale_each_axis(differences: Vectors) -> Vectors:
    """Scale each column to run from 0 to 1. A constant one becomes 0."""
    spread = np.ptp(differences, axis=0)
    return np.asarray((differences - differences.min(axis=0)) / np.where(spread > 0, spread, 1))


def _draw_sense_pictures(pictures: Sequence[SensePicture]) -> Figure:
    """Draw a row for each picture, with the unmasked usages on the left and the masked right."""
    figure = Figure(figsize=(_PAGE_WIDTH, _PICTURE_HEIGHT * len(pictures)), layout="constrained")
    rows = figure.subplots(len(pictures), 2, squeeze=False)
    for panels, picture in zip(rows, pictures, strict=True):
        for panel, (title, points) in zip(panels, picture.points.items(), strict=True):
            for label, sense in enumerate(picture.senses):
                x, y = points[picture.labels == label].T
                # Without the space, matplotlib would hide a name that starts with an underscore.
                panel.scatter(x, y, s=6, color=colormaps["tab20"](label), label=f" {sense}")
            panel.set_title(title, loc="left")
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, markerscale=2)
    return figure


def _look(method: str) -> tuple[str, str]:
    """Return the name and the colour that a compression method has in every figure."""
    return _LOOKS.get(method, (method, _OTHER_COLOUR))
