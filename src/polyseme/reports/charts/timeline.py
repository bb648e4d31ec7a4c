"""A timeline's scores as a line, and its distances as a heat map."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from polyseme.errors import InputError
from polyseme.reports.charts.canvas import (
    DEFAULT_WIDTH,
    Chart,
    drawing,
    label_periods,
    new_chart,
    period_labels,
)
from polyseme.reports.charts.marks import Mark
from polyseme.reports.verdicts import has_scores, is_significant
from polyseme.results.history import Timeline
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, number

_HEIGHT = 210
_BLUE = "#0072b2"
_RED = "#d55e00"
_BAND_OPACITY = 0.15
_ROOM_FOR_BANDS = 0.2  # above twice the highest score
_MOST_ROW_LABELS = 12


def scores_chart(timeline: Timeline, width: int = DEFAULT_WIDTH) -> Chart:
    """Draw each period's score over its 95% band, and the change point if it is significant."""
    _require_scores(timeline)
    point = timeline.change_point
    periods = [row.period for row in timeline]
    scored = [(place, row) for place, row in enumerate(timeline) if row.score is not None]
    scores = [row.score or 0 for _, row in scored]
    # A band from two documents can be so wide that it would flatten the line.
    ceiling = 2 * max(scores) + _ROOM_FOR_BANDS
    measure = CHANGE_MEASURE_NAMES[timeline.measure]

    with drawing():
        chart, panel = new_chart(f"The {measure} of {timeline.word}, by period", width, _HEIGHT)
        panel.plot([place for place, _ in scored], scores, color=_BLUE)
        for (place, row), score in zip(scored, scores, strict=True):
            if row.low is not None and row.high is not None:
                edges = [place - 0.5, place + 0.5]
                top = min(row.high, ceiling)
                panel.fill_between(edges, row.low, top, color=_BLUE, alpha=_BAND_OPACITY, lw=0)
                if row.high > ceiling:
                    (arrow,) = panel.plot(place, ceiling, "^", color=_BLUE, fillstyle="none")
                    chart.mark(arrow, Mark(f"The band goes on to {number(row.high)}"))
            (dot,) = panel.plot(place, score, "o", color=_BLUE)
            title = f"{row.period}: {number(score)}, {counted(row.n)}"
            chart.mark(dot, Mark(title, period=row.period))
        if point and is_significant(point):
            between = (periods.index(point.before) + periods.index(point.after)) / 2
            panel.axvline(between, color=_RED, linestyle="--", linewidth=1)
        panel.locator_params(axis="y", nbins=5)
        panel.set_ylabel(measure, labelpad=2)
        label_periods(chart, panel, periods)
    return chart


def heat_map(timeline: Timeline, width: int = DEFAULT_WIDTH) -> Chart:
    """Draw the score between every two periods. A pair without one is left white."""
    _require_scores(timeline)
    periods = [row.period for row in timeline]
    with drawing():
        description = f"The distance between every two periods of {timeline.word}"
        chart, panel = new_chart(description, width, _HEIGHT, left=84)
        scores = np.array(timeline.distances, np.float64)
        # The scale starts below the lowest score, so that no scored pair is white.
        least = np.nanmin(scores) - (np.nanmax(scores) - np.nanmin(scores)) / 10
        cells = panel.imshow(scores, "Blues", aspect="auto", vmin=least, interpolation="none")
        chart.colorbar(cells, ax=panel, fraction=0.2, pad=0.03, ticks=MaxNLocator(4))
        places = range(0, len(periods), math.ceil(len(periods) / _MOST_ROW_LABELS))
        panel.set_yticks(places, period_labels(periods)[:: places.step])
        label_periods(chart, panel, periods)
    return chart


def _require_scores(timeline: Timeline) -> None:
    if not has_scores(timeline):
        raise InputError(
            f"There is not enough data for a timeline of {timeline.word}, so no figure."
        )
