"""The report as one HTML file that needs nothing else, and its figures as files."""

import base64
import io
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from polyseme.encoder.spec import describe_encoder
from polyseme.evaluate.sweep import RESAMPLES
from polyseme.files.outputs import output_file, output_folder
from polyseme.reports.evaluation import tables
from polyseme.reports.evaluation.figures import STYLE, draw_all
from polyseme.reports.templating import render, write_html
from polyseme.results.evaluation import Evaluation

_PAGE_DPI, _PRINT_DPI = 120, 200


def write_page(path: Path, results: Sequence[Evaluation]) -> None:
    with matplotlib.rc_context(STYLE):
        figures = [(drawing, _data_url(drawing.figure)) for drawing in draw_all(results)]
    page = render(
        "reports/evaluation/page.html",
        results=results,
        figures=figures,
        tables=tables,
        describe_encoder=describe_encoder,
        resamples=RESAMPLES,
        version=version("polyseme"),
    )
    write_html(path, page)


def write_figures(folder: Path, results: Sequence[Evaluation]) -> None:
    output_folder(folder)
    with matplotlib.rc_context(STYLE):
        for drawing in draw_all(results):
            for kind in ("pdf", "png"):
                with output_file(folder / f"{results[0].task}-{drawing.name}.{kind}") as draft:
                    drawing.figure.savefig(draft, format=kind, dpi=_PRINT_DPI)


def _data_url(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=_PAGE_DPI, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"
