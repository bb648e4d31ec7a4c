"""The SWT paper's figures."""

from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from polyseme.results.evaluation import MEASURE_NAMES, Evaluation
from polyseme.results.plots import SensePicture
from polyseme.types import Metric


def by_layer(axes: Any, result: Evaluation, metric: Metric) -> None:
    lines: dict[str, list[tuple[int, float | None]]] = {}
    for row in result:
        if row.layer is not None and row.metric == metric:
            lines.setdefault(row.view.partition("+")[2] or "unmasked", []).append(
                (row.layer, row.score)
            )
    for name, points in lines.items():
        axes.plot(*zip(*sorted(points), strict=True), marker="o", markersize=4, label=name)
    axes.set(xlabel="layer", ylabel=MEASURE_NAMES[result.measure])
    axes.xaxis.get_major_locator().set_params(integer=True)
    if lines:
        axes.legend()


def sense_pictures(pictures: Sequence[SensePicture], width: float) -> Figure:
    figure = Figure(figsize=(width, 4 * len(pictures)), layout="constrained")
    for grid, picture in zip(
        figure.subplots(len(pictures), 2, squeeze=False), pictures, strict=True
    ):
        for axes, (name, points) in zip(grid, picture.points.items(), strict=True):
            for number, sense in enumerate(picture.senses):
                own = points[picture.labels == number]
                axes.scatter(*own.T, s=6, color=colormaps["tab20"](number), label=f" {sense}")
            axes.set_title(name, loc="left")
        grid[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, markerscale=2)
    return figure
