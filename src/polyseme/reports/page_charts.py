"""The charts as templates ask for them. Only a page with a chart pays for importing matplotlib."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from markupsafe import Markup

from polyseme.reports.charts.marks import Mark
from polyseme.results.history import Cluster, Explanation, Timeline
from polyseme.results.usage_map import UsageMap
from polyseme.types import Colouring

if TYPE_CHECKING:
    from polyseme.reports.charts.canvas import Chart

_WIDTH_OF_A_SAVED_PAGE = 920  # pixels
_LEAST_WIDTH_FOR_TWO = 672  # where word.css sets two charts side by side
_SHARE_OF_SCORES = 0.58  # of that width, as word.css has it
_WIDEST_FOR_TWO_PERIODS = 480


class Page(Protocol):
    """A page that can lead from a chart to its lines. A saved page is None instead."""

    width: int
    colour: Colouring

    def lines_of_mark(self, mark: Mark) -> str:
        """Return the address of the lines behind a part of a chart."""


def shares(
    result: Timeline | Explanation,
    periods: Sequence[str],
    senses: Sequence[Cluster],
    page: Page | None,
) -> Markup:
    """Return the chart of some senses' shares."""
    from polyseme.reports.charts.shares import shares_chart

    width = min(_width(page), _WIDEST_FOR_TWO_PERIODS) if len(periods) <= 2 else _width(page)
    return _inline(shares_chart(result, periods, senses, width), page)


def scores(timeline: Timeline, page: Page | None) -> Markup:
    """Return the chart of a timeline's scores."""
    from polyseme.reports.charts.timeline import scores_chart

    return _inline(scores_chart(timeline, _width(page, _SHARE_OF_SCORES)), page)


def distances(timeline: Timeline, page: Page | None) -> Markup:
    """Return the heat map of a timeline."""
    from polyseme.reports.charts.timeline import heat_map

    return _inline(heat_map(timeline, _width(page, 1 - _SHARE_OF_SCORES)), page)


def usage_map(usages: UsageMap, page: Page) -> Markup:
    """Return the map of a word's usages."""
    from polyseme.reports.charts.usage_map import map_chart

    return _inline(map_chart(usages, page.colour, page.width), page)


def _width(page: Page | None, share: float = 1) -> int:
    whole = page.width if page else _WIDTH_OF_A_SAVED_PAGE
    return round(whole * share) if whole >= _LEAST_WIDTH_FOR_TWO else whole


def _inline(chart: "Chart", page: Page | None) -> Markup:
    from polyseme.reports.charts.inline import inline_svg

    return inline_svg(chart, page.lines_of_mark if page else None)
