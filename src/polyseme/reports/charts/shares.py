"""Each sense's share of each period, as stacked bars."""

from collections.abc import Sequence

from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import PercentFormatter

from polyseme.errors import InputError
from polyseme.reports.charts.canvas import (
    DEFAULT_WIDTH,
    Chart,
    Key,
    drawing,
    label_periods,
    new_chart,
)
from polyseme.reports.charts.colours import colours_of
from polyseme.reports.charts.marks import Mark
from polyseme.reports.verdicts import usages_by_period
from polyseme.results.history import Cluster, Explanation, Timeline

_HEIGHT = 170
_BAR_WIDTH = 0.84  # in periods


def shares_chart(
    result: Timeline | Explanation,
    periods: Sequence[str],
    senses: Sequence[Cluster],
    width: int = DEFAULT_WIDTH,
) -> Chart:
    """Draw a bar for each period, with the largest sense at the bottom."""
    word = result.word
    if not senses:
        raise InputError(f"There is not enough data for the senses of {word}, so no figure.")
    colours = colours_of(senses)
    first_of_name = {sense.sense: sense for sense in reversed(senses)}
    keys = [
        Key(Patch(color=colour), name, Mark(name, sense=first_of_name[name].number))
        for name, colour in colours.items()
    ]
    # Senses that were given one name lie together.
    stacked = sorted(senses, key=lambda sense: first_of_name[sense.sense].number)

    with drawing():
        chart, panel = new_chart(f"Each sense's share of {word}, by period", width, _HEIGHT, keys)
        for place, usages in enumerate(usages_by_period(result)):
            bottom = 0.0
            for sense in stacked:
                if share := sense.shares[place]:
                    corner = (place - _BAR_WIDTH / 2, bottom)
                    bar = Rectangle(corner, _BAR_WIDTH, share, facecolor=colours[sense.sense])
                    panel.add_artist(bar)
                    title = f"{sense.sense} in {periods[place]}: {sense.counts[place]} of {usages}"
                    chart.mark(bar, Mark(title, sense.number, periods[place]))
                    bottom += share
        panel.set_yticks([0, 0.5, 1])
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.set_ylabel("share of usages", labelpad=0)
        label_periods(chart, panel, periods)
    return chart
