"""Each of the explorer's tables and figures as a file, and a reader's corrections as labels."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Body, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from polyseme.errors import InputError
from polyseme.files import save_table
from polyseme.reports import files
from polyseme.reports.files import save_concordance
from polyseme.server.explorer.answers import Answers, CurrentPlace, respond
from polyseme.server.requests import Text
from polyseme.server.routes import CurrentCall
from polyseme.server.workload import Kind
from polyseme.text.words import normalise_word

Table = Literal[
    "discover", "ranking", "compared", "senses", "timeline", "distances", "map", "lines"
]
Format = Literal["csv", "pdf", "svg", "png"]
Correction = tuple[Text, Text, Text]  # a corpus, an id and a sense

_MOST_LINES = 100_000
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".pdf": "application/pdf",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}

with_data = APIRouter(prefix="/explorer/download")


@with_data.get("/{table}.{file_format}")
async def get_file(
    call: CurrentCall, table: Table, file_format: Format, place: CurrentPlace
) -> Response:
    """Return a table as CSV, or its figure."""
    write = _write_table if file_format == "csv" else _write_figure

    def work(answers: Answers, _: list[str]) -> Response:
        return _as_file(f"{table}.{file_format}", partial(write, answers, table))

    kind = Kind.SCANS if table in ("discover", "ranking") else Kind.ANALYSES
    return await respond(call, kind, place, work)


@with_data.post("/labels.csv")
async def post_labels(
    call: CurrentCall, place: CurrentPlace, lines: Annotated[list[Correction], Body(embed=True)]
) -> Response:
    """Return a file for `polyseme label`: the usages of renamed senses, and corrected lines."""

    def work(answers: Answers, _: list[str]) -> Response:
        if place.names and not answers.place.names:
            raise InputError(
                "The store has changed since the senses were renamed. Reload, and name them again."
            )
        senses = {(usage.corpus, usage.id): usage.sense for usage in answers.renamed_usages()}
        senses |= {(corpus, name): normalise_word(sense) for corpus, name, sense in lines}
        if not senses:
            raise InputError("There is nothing to label yet. Rename a sense, or correct a line.")
        rows = [[corpus, name, sense] for (corpus, name), sense in senses.items()]
        return _as_file(
            "labels.csv", lambda path: save_table(path, ["corpus", "id", "sense"], rows)
        )

    return await respond(call, Kind.ANALYSES, place, work)


async def answer_without_token(request: Request, error: HTTPException) -> Response:
    """Refuse a request. A file's link in a new tab goes on to the page, which has the token."""
    response = await http_exception_handler(request, error)
    if request.scope["route"].endpoint is get_file:
        name = quote("{table}.{file_format}".format_map(request.path_params))
        fields = urlencode(request.query_params.multi_items())
        response.headers["Refresh"] = f"0; url=../../#download={name}&{fields}"
    return response


def _as_file(name: str, write: Callable[[Path], None]) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        write(path)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[path.suffix])


def _write_table(answers: Answers, table: Table, path: Path) -> None:
    match table:
        case "discover":
            files.save_discovery(path, answers.discovery())
        case "ranking":
            files.save_ranking(path, answers.ranking())
        case "compared" | "senses":
            files.save_shares(path, answers.senses(in_two_periods=table == "compared"))
        case "timeline":
            files.save_timeline(path, answers.timeline())
        case "distances":
            files.save_distances(path, answers.timeline())
        case "map":
            files.save_map(path, answers.usage_map())
        case "lines":
            if answers.lines(offset=0, limit=1).total > _MOST_LINES:
                raise InputError(f"A file can have {_MOST_LINES:,} lines. Choose fewer.")
            save_concordance(path, answers.lines(offset=0, limit=_MOST_LINES))


def _write_figure(answers: Answers, table: Table, path: Path) -> None:
    match table:
        case "compared" | "senses":
            answers.senses(in_two_periods=table == "compared").save_figure(path)
        case "timeline" | "distances":
            answers.timeline().save_figure(path, heat_map=table == "distances")
        case "map":
            answers.usage_map().save_figure(path, colour=answers.place.colour)
        case _:
            raise InputError("This table has no figure. Download it as CSV.")
