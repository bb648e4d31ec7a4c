"""The one Jinja set-up, for the word pages, the explorer and the evaluation report."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from polyseme.files.outputs import output_file
from polyseme.reports import page_charts
from polyseme.reports.charts.colours import colours_of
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
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, excerpt, number, probability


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
        "charts": page_charts,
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
