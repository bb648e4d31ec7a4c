"""HTML from the package's templates, in which all corpus text is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from polyseme.files.outputs import output_file
from polyseme.reports.charts import Frame
from polyseme.results.history import Explanation, Timeline
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, excerpt, number, probability


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def write_page(path: Path, part: str, result: Timeline | Explanation) -> None:
    with output_file(path, "HTML") as draft:
        page = render("reports/templates/page.html", part=part, result=result)
        draft.write_text(page, encoding="utf-8", errors="replace")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("polyseme", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "Frame": Frame,
        "excerpt": excerpt,
        "CHANGE_MEASURE_NAMES": CHANGE_MEASURE_NAMES,
    }
    templates.filters |= {"counted": counted, "number": number, "probability": probability}
    return templates
