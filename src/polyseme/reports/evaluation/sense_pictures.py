"""The SWT paper's picture of senses before and after masking."""

from collections.abc import Sequence

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polyseme.reports.evaluation.style import PAGE_WIDTH
from polyseme.results.plots import SensePicture
from polyseme.types import Doubles

_ROW_HEIGHT = 4  # inches


def draw_sense_pictures(pictures: Sequence[SensePicture]) -> Figure:
    """Draw a row for each picture, with the unmasked usages on the left and the masked right."""
    figure = Figure(figsize=(PAGE_WIDTH, _ROW_HEIGHT * len(pictures)), layout="constrained")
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
