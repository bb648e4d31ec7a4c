"""A word's timeline or senses as one HTML file that needs nothing else."""

from pathlib import Path

from polyseme.reports.templating import render, write_html
from polyseme.results.history import Explanation, Timeline

_PAGE = "reports/templates/page.html"


def write_timeline_page(path: Path, timeline: Timeline) -> None:
    """Write the page with a timeline's charts and its table."""
    write_html(path, render(_PAGE, part="timeline", result=timeline, place=None))


def write_senses_page(path: Path, explanation: Explanation) -> None:
    """Write the page with a word's senses, their shares and their sentences."""
    write_html(path, render(_PAGE, part="senses", result=explanation, place=None))
