"""The report as one HTML file that needs nothing else, and its figures as files."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import matplotlib

from polyseme.encoder.spec import describe_encoder
from polyseme.files import output_file, output_folder
from polyseme.reports.evaluation.figures import Drawing, draw_all
from polyseme.reports.evaluation.tables import (
    TASK_NAMES,
    Grid,
    caveat,
    footnotes,
    heading,
    score_tables,
)
from polyseme.reports.pages import render, write_html
from polyseme.reports.style import MATPLOTLIB_SETTINGS
from polyseme.results.evaluation import RESAMPLES, Evaluation, Recommendation, counted_items

_PAGE_DPI = 120
_PRINT_DPI = 200
_REVISION_CHARACTERS = 19


@dataclass(frozen=True, kw_only=True)
class _Image:
    """A figure as the template shows it."""

    title: str
    caption: str
    data_url: str


@dataclass(frozen=True, kw_only=True)
class _Section:
    """What the template shows of one evaluation."""

    encoder: str
    advice: Recommendation
    tables: list[Grid]
    notes: list[str]


def write_page(path: Path, results: Sequence[Evaluation]) -> None:
    """Write the report on one evaluation, or on two side by side."""
    with matplotlib.rc_context(MATPLOTLIB_SETTINGS):
        images = [_image(drawing) for drawing in draw_all(results)]
    first = results[0]
    page = render(
        "reports/evaluation/page.html",
        title=heading(first),
        task_name=TASK_NAMES[first.task],
        caveat=caveat(first),
        item_count=counted_items(first.items, first.item_name),
        item_name=first.item_name,
        data_name=first.data,
        sections=[_section(result) for result in results],
        images=images,
        resamples=RESAMPLES,
        version=version("polyseme"),
    )
    write_html(path, page)


def write_figures(folder: Path, results: Sequence[Evaluation]) -> None:
    """Write each of the report's figures as PDF and PNG."""
    output_folder(folder)
    task = results[0].task
    with matplotlib.rc_context(MATPLOTLIB_SETTINGS):
        for drawing in draw_all(results):
            for file_format in ("pdf", "png"):
                with output_file(folder / f"{task}-{drawing.name}.{file_format}") as draft:
                    drawing.figure.savefig(draft, format=file_format, dpi=_PRINT_DPI)


def _image(drawing: Drawing) -> _Image:
    svg = io.BytesIO()
    drawing.figure.savefig(svg, format="svg", dpi=_PAGE_DPI, metadata={"Date": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return _Image(
        title=drawing.title,
        caption=drawing.caption,
        data_url=f"data:image/svg+xml;base64,{encoded}",
    )


def _section(result: Evaluation) -> _Section:
    encoder = result.encoder
    revision = encoder.revision[:_REVISION_CHARACTERS]
    encoder_note = f"Encoded in {encoder.precision}, with model revision {revision}."
    return _Section(
        encoder=describe_encoder(encoder),
        advice=result.recommendation,
        tables=score_tables(result),
        notes=[*footnotes(result), encoder_note],
    )
