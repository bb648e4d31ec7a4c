"""Heat maps of how the two usages of each word-in-context pair differ on each axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage

from polyseme.encoder.spec import describe_encoder
from polyseme.reports.evaluation.style import PAGE_WIDTH, method_label
from polyseme.results.evaluation import Evaluation
from polyseme.results.plots import PairDifferences
from polyseme.store.manifest import FULL
from polyseme.types import Mask, Vectors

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
