"""A word's timeline or senses as one HTML file that needs nothing else."""

from pathlib import Path

from polyseme.reports.templating import render, write_html
from polyseme.results.history import Explanation, Timeline


def write_page(path: Path, part: str, result: Timeline | Explanation) -> None:
    write_html(path, render("reports/templates/page.html", part=part, result=result))
