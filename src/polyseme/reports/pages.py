"""The one Jinja set-up, and a word's timeline or senses as an HTML file that needs nothing else.

`charts` is imported only when a page has one, since matplotlib is slow to load.
"""

from collections.abc import Container, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from polyseme.files import output_file
from polyseme.results import layouts, verdicts
from polyseme.results.grids import Address, Grid, as_html
from polyseme.results.history import Cluster, Explanation, Timeline
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, excerpt, number, probability
from polyseme.types import Colouring

if TYPE_CHECKING:
    from polyseme.reports.charts import Mark

_WORD_PAGE = "reports/templates/word.html"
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


def write_timeline_page(path: Path, timeline: Timeline) -> None:
    """Write the page with a timeline's charts and its table."""
    write_page(path, _WORD_PAGE, part="timeline", result=timeline, place=None)


def write_senses_page(path: Path, explanation: Explanation) -> None:
    """Write the page with a word's senses, their shares and their sentences."""
    write_page(path, _WORD_PAGE, part="senses", result=explanation, place=None)


def write_page(path: Path, template: str, /, **values: Any) -> None:
    """Write a page, which takes the place of any old file only once it is whole."""
    page = render(template, **values)
    with output_file(path, "HTML") as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def render(template: str, /, **values: Any) -> str:
    """Fill in a template, escaping every value so that corpus text stays text.

    `template` is a path within the package, such as "reports/templates/page.html".
    """
    return _environment().get_template(template).render(values)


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
        "table": _table,
        "plain_table": _plain_table,
        "chart": _chart,
        "colours_of": _colours_of,
        "layouts": layouts,
        "verdicts": verdicts,
        "zip": zip,
        "excerpt": excerpt,
        "CHANGE_MEASURE_NAMES": CHANGE_MEASURE_NAMES,
    }
    environment.filters |= {"counted": counted, "number": number, "probability": probability}
    return environment


def _table(grid: Grid) -> Markup:
    return Markup(as_html(grid))


def _plain_table(grid: Grid, address: Address | None, without: Container[str] = ()) -> Markup:
    """Draw a grid without its title and some columns, which are for those who know the method."""
    columns = [column for column in grid.columns if column.header not in without]
    return Markup(f'<div class="table cards">{as_html(Grid("", columns), address)}</div>')


def _chart(
    kind: Literal["shares", "scores", "distances", "map"], result: Any, page: Page | None
) -> Markup:
    """Draw a result as wide as its place on the page."""
    from polyseme.reports import charts

    width = page.width if page else _WIDTH_OF_A_SAVED_PAGE
    are_side_by_side = width >= _LEAST_WIDTH_FOR_TWO
    match kind:
        case "shares":
            periods, _, _ = verdicts.senses_by_period(result)
            widest = _WIDEST_FOR_TWO_PERIODS if len(periods) <= 2 else width
            chart = charts.shares_chart(result, min(width, widest))
        case "scores":
            share = _SHARE_OF_SCORES if are_side_by_side else 1
            chart = charts.scores_chart(result, round(width * share))
        case "distances":
            share = 1 - _SHARE_OF_SCORES if are_side_by_side else 1
            chart = charts.heat_map(result, round(width * share))
        case "map":
            chart = charts.map_chart(result, page.colour if page else "sense", width)
    return charts.inline_svg(chart, page.lines_of_mark if page else None)


def _colours_of(senses: Iterable[Cluster]) -> dict[str, str]:
    from polyseme.reports.charts import colours_of

    return colours_of(senses)
