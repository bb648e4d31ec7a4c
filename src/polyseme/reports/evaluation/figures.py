"""The report's figures. With two evaluations, each has a column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from sklearn.metrics import roc_curve

from polyseme.encoder.spec import describe_encoder
from polyseme.evaluate.measures import roc_auc
from polyseme.reports.evaluation.mask_figures import by_layer, sense_pictures
from polyseme.results.evaluation import MEASURE_NAMES, Evaluation
from polyseme.results.plots import Cumulative, Differences, Roc, SensePicture
from polyseme.store.manifest import FULL
from polyseme.types import Metric

Data = TypeVar("Data")

STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,
}
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = {
    FULL: "#222222",
    "sense": "#009e73",
    "pca": "#0072b2",
    "ica": "#d55e00",
    "pca-whitened": "#999999",
    "swt": "#e69f00",
    "swt-direct": "#56b4e9",
}
_LABELS = {
    FULL: "full",
    "sense": "sense axes",
    "pca": "PCA",
    "ica": "ICA",
    "pca-whitened": "whitened PCA",
    "swt": "SWT",
    "swt-direct": "SWT, direct",
}
_OTHER_COLOUR = "#cc79a7"
_WIDTH = 9.6


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    caption: str
    figure: Figure


def draw_all(results: Sequence[Evaluation]) -> Iterator[Drawing]:
    plots = [result._plots() if result._plots else [] for result in results]
    yield Drawing(
        "score-by-size",
        "Score against size",
        "Bars are the 95% interval of the difference from full. The grey band is the tolerance, "
        "and a ring marks the recommendation, if there is one.",
        _by_metric(results, results, _score_by_size, share=True),
    )
    if any(row.layer is not None for result in results for row in result):
        figure = _by_metric(results, results, by_layer, share=True)
        yield Drawing("layers", "Score by layer", "Each layer of the encoder by itself.", figure)
    if pictures := _of_kind(plots, SensePicture):
        caption = (
            "100 usages of each of the commonest senses, under linear discriminant analysis. Each "
            "sense wears its own mask, which by itself sets the senses apart."
        )
        yield Drawing(
            "senses", "Senses before and after masking", caption, sense_pictures(pictures, _WIDTH)
        )
    if rocs := _of_kind(plots, Roc):
        caption = f"Finding the {rocs[0].positives}. Darker lines keep more axes. Numbers are AUC."
        yield Drawing("roc", "ROC curves", caption, _by_metric(results, rocs, _roc, height=4.4))
    if curves := _of_kind(plots, Cumulative):
        caption = (
            "Correlation with the graded gold when only the first axes of each method are used."
        )
        figure = _by_metric(results, curves, _cumulative, share=True)
        yield Drawing("cumulative-axes", "Spearman over cumulative axes", caption, figure)
    if differences := _of_kind(plots, Differences):
        caption = (
            "Each row is a pair, and each column an axis: the absolute difference between the two "
            "usages, scaled from 0 to 1 on each axis. An axis that tracks sense is lighter below "
            "the line than above it."
        )
        yield Drawing(
            "pair-differences",
            "Differences within pairs",
            caption,
            _heat_maps(results, differences),
        )


def _of_kind(plots: Sequence[Sequence[object]], kind: type[Data]) -> list[Data]:
    found = [plot for own in plots for plot in own if isinstance(plot, kind)]
    return found if len(found) == len(plots) else []


def _by_metric(
    results: Sequence[Evaluation],
    data: Sequence[Data],
    draw: Callable[[Any, Data, Metric], None],
    height: float = 3.5,
    share: bool = False,
) -> Figure:
    metrics = dict.fromkeys(row.metric for row in results[0])
    panels = [(metric, n) for metric in metrics for n in range(len(results))]
    columns = min(2, len(panels))
    rows = len(panels) // columns
    figure = Figure(figsize=(_WIDTH * (0.4 + 0.3 * columns), height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=share)
    for axes, (metric, n) in zip(grid.flat, panels, strict=True):
        draw(axes, data[n], metric)
        encoder = f"{describe_encoder(results[n].encoder)}\n" if results[1:] else ""
        axes.set_title(f"{encoder}{metric} distance", loc="left")
        axes.tick_params(labelleft=True)
    return figure


def _score_by_size(axes: Any, result: Evaluation, metric: Metric) -> None:
    rows = [
        row
        for row in result
        if row.metric == metric and row.score is not None and row.layer is None
    ]
    advice, lines = result.recommendation, dict[tuple[str, str, bool], list[Any]]()
    for row in sorted(rows, key=lambda row: row.bytes_per_vector):
        lines.setdefault((row.method, row.dtype, row.saved), []).append(row)
    for (method, dtype, saved), line in lines.items():
        colour, score = _COLOURS.get(method, _OTHER_COLOUR), line[0].score
        if method == FULL:
            axes.axhline(score, color=colour, linestyle="--", linewidth=1)
            axes.axhspan(score - advice.tolerance, score, color="#000000", alpha=0.08, linewidth=0)
        label = _LABELS.get(method, method) + ", int8" * (dtype == "int8")
        is_saved_view = saved and method != FULL
        axes.plot(
            [row.bytes_per_vector for row in line],
            [row.score for row in line],
            color=colour,
            marker="D" if is_saved_view else "s" if dtype == "int8" else "o",
            markersize=4.5,
            linestyle="" if saved else "-",
            label=label + ", saved" * is_saved_view,
        )
        for row in (row for row in line if row.interval):
            low, high = (row.score - row.difference + edge for edge in row.interval)
            axes.vlines(row.bytes_per_vector, low, high, color=colour, alpha=0.35)
    for row in (row for row in rows if (row.view, metric) == (advice.view, advice.metric)):
        axes.scatter(row.bytes_per_vector, row.score, s=170, facecolor="none", edgecolor="#222222")
    _log_axis(axes, "bytes a vector")
    axes.set_ylabel(MEASURE_NAMES[result.measure])
    if lines:
        axes.legend(ncols=1 + (len(lines) > 4))


def _roc(axes: Any, roc: Roc, metric: Metric) -> None:
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.7)
    for spec, scores in roc.scores:
        sizes = sorted({other.axes for other, _ in roc.scores if other.method == spec.method})
        false_rate, true_rate, _ = roc_curve(roc.gold, scores[metric])
        axes.plot(
            false_rate,
            true_rate,
            color=_COLOURS.get(spec.method, _OTHER_COLOUR),
            alpha=0.2 + 0.8 * (sizes.index(spec.axes) + 1) / len(sizes),
            linewidth=1.1,
            linestyle="--" if spec.name == FULL else "-",
            zorder=2 + (spec.name == FULL),
            label=f"{spec.name}  {roc_auc(scores[metric], roc.gold):.3f}",
        )
    axes.set(
        xlabel="false positive rate", ylabel="true positive rate", xlim=(-0.01, 1), ylim=(0, 1.01)
    )
    axes.legend(loc="lower right", labelspacing=0.2, fontsize=7.5, frameon=True, edgecolor="none")


def _cumulative(axes: Any, cumulative: Cumulative, metric: Metric) -> None:
    for method, (counts, scores) in cumulative.curves.items():
        style = {"color": _COLOURS.get(method, _OTHER_COLOUR), "label": _LABELS.get(method, method)}
        if method == FULL:
            axes.axhline(scores[metric][0], linestyle="--", linewidth=1, **style)
        else:
            axes.plot(counts, scores[metric], **style)
    _log_axis(axes, "axes used")
    axes.set_ylabel("Spearman")
    axes.legend()


def _heat_maps(results: Sequence[Evaluation], plots: Sequence[Differences]) -> Figure:
    columns = max(len(plot.by_method) for plot in plots)
    figure = Figure(figsize=(_WIDTH, 3.6 * len(plots)), layout="constrained")
    rows = figure.subfigures(len(plots), squeeze=False)[:, 0]
    for row, result, plot in zip(rows, results, plots, strict=True):
        grid, split = row.subplots(1, columns, sharey=True, squeeze=False)[0], plot.same.sum()
        for axes, (method, values) in zip(grid, plot.by_method.items(), strict=False):
            spread = np.ptp(values, axis=0)
            scaled = (values - values.min(axis=0)) / np.where(spread > 0, spread, 1)
            ordered = scaled[np.argsort(~plot.same, kind="stable")]
            image = axes.imshow(ordered, aspect="auto", cmap="magma", vmin=0, vmax=1)
            axes.axhline(split - 0.5, color="white", linewidth=1)
            name = "raw" if method == FULL else _LABELS.get(method, method)
            means = f"mean {ordered[:split].mean():.2f} above, {ordered[split:].mean():.2f} below"
            axes.set_title(f"{name}: {means}", loc="left", fontsize=9)
            axes.set_xlabel("axis")
        middles = [split / 2, (split + len(plot.same)) / 2]
        grid[0].set_yticks(middles, ["same sense", "other sense"], rotation=90, va="center")
        row.colorbar(image, ax=grid, aspect=30, pad=0.02)
        if results[1:]:
            row.suptitle(describe_encoder(result.encoder), fontsize=10)
    return figure


def _log_axis(axes: Any, label: str) -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(label)
