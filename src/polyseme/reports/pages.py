"""The one Jinja set-up, and a word's timeline or senses as an HTML file that needs nothing else."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from polyseme.files import output_file
from polyseme.reports.style import colours_of
from polyseme.reports.verdicts import (
    ABOUT_Q,
    change_point_claim,
    has_scores,
    is_significant,
    rough_dates_note,
    scope_notes,
    sense_facts,
    usages_by_period,
)
from polyseme.results.history import Cluster, Explanation, Timeline, UsageMap
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, excerpt, number, probability
from polyseme.types import Colouring

if TYPE_CHECKING:
    from polyseme.reports.charts import Chart, Mark


_WIDTH_OF_A_SAVED_PAGE = 920  # pixels
_LEAST_WIDTH_FOR_TWO = 672  # where word.css sets two charts side by side
_SHARE_OF_SCORES = 0.58  # of that width, as word.css has it
_WIDEST_FOR_TWO_PERIODS = 480


class Page(Protocol):
    """A page that can lead from a chart to its lines. A saved page is None instead."""

    width: int
    colour: Colouring

    def lines_of_mark(self, mark: "Mark") -> str:
        """Return the address of the lines behind a part of a chart."""


def shares(
    result: Timeline | Explanation,
    periods: Sequence[str],
    senses: Sequence[Cluster],
    page: Page | None,
) -> Markup:
    """Return the chart of some senses' shares."""
    from polyseme.reports.charts import shares_chart

    width = min(_width(page), _WIDEST_FOR_TWO_PERIODS) if len(periods) <= 2 else _width(page)
    return _inline(shares_chart(result, periods, senses, width), page)


def scores(timeline: Timeline, page: Page | None) -> Markup:
    """Return the chart of a timeline's scores."""
    from polyseme.reports.charts import scores_chart

    return _inline(scores_chart(timeline, _width(page, _SHARE_OF_SCORES)), page)


def distances(timeline: Timeline, page: Page | None) -> Markup:
    """Return the heat map of a timeline."""
    from polyseme.reports.charts import heat_map

    return _inline(heat_map(timeline, _width(page, 1 - _SHARE_OF_SCORES)), page)


def usage_map(usages: UsageMap, page: Page) -> Markup:
    """Return the map of a word's usages."""
    from polyseme.reports.charts import map_chart

    return _inline(map_chart(usages, page.colour, page.width), page)


def _width(page: Page | None, share: float = 1) -> int:
    whole = page.width if page else _WIDTH_OF_A_SAVED_PAGE
    return round(whole * share) if whole >= _LEAST_WIDTH_FOR_TWO else whole


def _inline(chart: "Chart", page: Page | None) -> Markup:
    from polyseme.reports.charts import inline_svg

    return inline_svg(chart, page.lines_of_mark if page else None)


def render(template: str, /, **values: Any) -> str:
    """Fill in a template, escaping every value so that corpus text stays text.

    `template` is a path within the package, such as "reports/templates/page.html".
    """
    return _environment().get_template(template).render(values)


def write_html(path: Path, page: str) -> None:
    """Write a rendered page, which takes the place of any old file only once it is whole."""
    with output_file(path, "HTML") as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("polyseme", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": {
            "shares": shares,
            "scores": scores,
            "distances": distances,
            "usage_map": usage_map,
        },
        "colours_of": colours_of,
        "ABOUT_Q": ABOUT_Q,
        "rough_dates_note": rough_dates_note,
        "change_point_claim": change_point_claim,
        "has_scores": has_scores,
        "is_significant": is_significant,
        "scope_notes": scope_notes,
        "sense_facts": sense_facts,
        "usages_by_period": usages_by_period,
        "excerpt": excerpt,
        "CHANGE_MEASURE_NAMES": CHANGE_MEASURE_NAMES,
    }
    environment.filters |= {"counted": counted, "number": number, "probability": probability}
    return environment


_PAGE = "reports/templates/page.html"


def write_timeline_page(path: Path, timeline: Timeline) -> None:
    """Write the page with a timeline's charts and its table."""
    write_html(path, render(_PAGE, part="timeline", result=timeline, place=None))


def write_senses_page(path: Path, explanation: Explanation) -> None:
    """Write the page with a word's senses, their shares and their sentences."""
    write_html(path, render(_PAGE, part="senses", result=explanation, place=None))
