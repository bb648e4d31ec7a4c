"""A word's usages as points in a plane."""

from collections import defaultdict

from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from polyseme.errors import InputError
from polyseme.errors.checks import require_choice
from polyseme.reports.charts.canvas import (
    DEFAULT_WIDTH,
    LONGEST_NAME,
    Chart,
    Key,
    drawing,
    new_chart,
    period_labels,
)
from polyseme.reports.charts.colours import colours_by_name
from polyseme.reports.charts.marks import Mark
from polyseme.results.usage_map import UsageMap
from polyseme.types import COLOURINGS, Colouring

_HEIGHT_OF_WIDTH = 0.62
_LEAST_HEIGHT = 280
_LAST_SHADE = 0.92  # of viridis, whose very end is too pale for a dot


def map_chart(usages: UsageMap, colour: Colouring, width: int = DEFAULT_WIDTH) -> Chart:
    """Draw a dot for each usage, coloured by its sense or by its period."""
    require_choice("colour", colour, COLOURINGS)
    if not usages.rows:
        raise InputError(f"There is not enough data for a map of {usages.word}, so no figure.")
    places = defaultdict(list)
    for point in usages:
        places[point.sense_name if colour == "sense" else point.period].append((point.x, point.y))
    colours, marks = _by_sense(usages) if colour == "sense" else _by_period(usages)

    with drawing():
        labels = list(colours) if colour == "sense" else period_labels(list(colours), LONGEST_NAME)
        keys = [
            Key(Line2D([], [], color=shade, marker="o", linestyle=""), label, marks[name])
            for label, (name, shade) in zip(labels, colours.items(), strict=True)
        ]
        height = max(_LEAST_HEIGHT, round(width * _HEIGHT_OF_WIDTH))
        description = f"The usages of {usages.word}, coloured by {colour}"
        chart, panel = new_chart(description, width, height, keys, left=44)
        for name, shade in colours.items():
            xs, ys = zip(*places[name], strict=True)
            panel.plot(xs, ys, "o", color=shade, markersize=4, markeredgewidth=0, alpha=0.75)
        panel.set_aspect("equal", adjustable="datalim")
        panel.locator_params(nbins=5)
    return chart


def _by_sense(usages: UsageMap) -> tuple[dict[str, str], dict[str, Mark]]:
    senses = sorted({(point.sense_number, point.sense_name) for point in usages})
    marks = {name: Mark(name, sense=number) for number, name in reversed(senses)}
    return colours_by_name(senses), marks


def _by_period(usages: UsageMap) -> tuple[dict[str, str], dict[str, Mark]]:
    present = {point.period for point in usages}
    periods = [period for period in usages.periods if period in present]
    step = _LAST_SHADE / max(1, len(periods) - 1)
    colours = {name: to_hex(colormaps["viridis"](n * step)) for n, name in enumerate(periods)}
    return colours, {period: Mark(period, period=period) for period in periods}
