"""The charts that have one panel for each evaluation and metric.

A matplotlib `Axes` is called a panel here, since axes are what vectors have.
"""

from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from polyseme.reports.evaluation.style import INK, method_colour, method_label, use_log_x_axis
from polyseme.results.evaluation import TASK_MEASURE_NAMES, Evaluation, Score
from polyseme.results.plots import Cumulative, Roc, RocCurve
from polyseme.store.manifest import FULL
from polyseme.types import Metric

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
