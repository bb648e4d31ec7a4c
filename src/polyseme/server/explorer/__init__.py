"""The explorer: a page, and the screens and files that it fetches. Its routes are private.

Its one path leads from what changed to a word, its lines, and a line's text. A screen is a
template, which asks `Answers` for what it shows at a `Place`.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Body, Query, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse, Response
from starlette.exceptions import HTTPException

from polyseme.errors import InputError
from polyseme.reports import files
from polyseme.reports.pages import render
from polyseme.server.explorer.answers import Answers, answer_at, cost_at
from polyseme.server.explorer.place import Place
from polyseme.server.routes import MOST_CHARACTERS, MOST_SENSES, Service, Text

_Listed = Literal["discover", "ranking", "map", "lines", "collocates"]  # a screen with one table
Part = Literal[_Listed, "controls", "word", "text", "review"]
Table = Literal[_Listed, "compared", "senses", "timeline", "distances"]
Format = Literal["csv", "pdf", "svg", "png"]
CurrentPlace = Annotated[Place, Query()]

_MOST_LINES = 100_000
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".pdf": "application/pdf",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}

without_data = APIRouter(include_in_schema=False)
with_data = APIRouter(prefix="/explorer", include_in_schema=False)  # these need the token


@without_data.get("/")
def get_page() -> Response:
    """Return the empty page, which its script fills."""
    return HTMLResponse(render("server/templates/explorer.html", most_characters=MOST_CHARACTERS))


@without_data.get("/explorer/script.js")
def get_script() -> Response:
    """Return the page's script."""
    return Response(render("server/templates/script/main.js"), media_type="text/javascript")


@without_data.get("/explorer/style.css")
def get_style() -> Response:
    """Return the page's style sheet."""
    return Response(render("server/templates/explorer.css"), media_type="text/css")


@with_data.get("/{part}")
async def get_part(request: Request, part: Part, place: CurrentPlace) -> Response:
    """Return a screen, or its `controls`: the heading and form, which stay if its query fails."""
    if part == "ranking":
        place = place.at(part, ranked=True)
    elif part != "controls":
        place = place.at(part)
    return await _respond(request, part, place, partial(_fill, part, most_senses=MOST_SENSES))


@with_data.post("/lookup")
async def post_lookup(
    request: Request, place: CurrentPlace, sentence: Annotated[Text, Body(embed=True)]
) -> Response:
    """Return the sense and the nearest usages of the word that a sentence marks."""
    fill = partial(_fill, "lookup", sentence=sentence)
    return await _respond(request, "lookup", place.of_sentence(sentence), fill)


@with_data.get("/download/{table}.{file_format}")
async def get_file(
    request: Request, table: Table, file_format: Format, place: CurrentPlace
) -> Response:
    """Return a table as CSV, or its figure."""
    write = partial(_write_table if file_format == "csv" else _write_figure, table)
    return await _respond(request, table, place, partial(_as_file, f"{table}.{file_format}", write))


async def answer_without_token(request: Request, error: HTTPException) -> Response:
    """Refuse a request. A file's link in a new tab goes on to the page, which has the token."""
    response = await http_exception_handler(request, error)
    if request.scope["route"].endpoint is get_file:
        name = quote("{table}.{file_format}".format_map(request.path_params))
        fields = urlencode(request.query_params.multi_items())
        response.headers["Refresh"] = f"0; url=../../#download={name}&{fields}"
    return response


async def _respond(
    request: Request, subject: str, place: Place, work: Callable[[Answers], Response]
) -> Response:
    """Give `work` the answers at a place, in the turn of the screen or table called `subject`."""
    service: Service = request.app.state.service
    return await service.workload.answer(
        request,
        partial(cost_at, service, place, subject),
        partial(answer_at, service, place, work),
    )


def _fill(part: str, answers: Answers, **values: object) -> Response:
    """Return a template, under the warnings of the work that it took."""
    html = render(f"server/templates/{part}.html", answers=answers, place=answers.place, **values)
    warnings = [] if part == "controls" else dict.fromkeys(answers.warnings)
    return HTMLResponse(render("server/templates/warnings.html", warnings=warnings) + html)


def _as_file(name: str, write: Callable[[Answers, Path], None], answers: Answers) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        write(answers, path)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[path.suffix])


def _write_table(table: Table, answers: Answers, path: Path) -> None:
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
        case "collocates":
            files.save_collocates(path, answers.collocates())
        case "lines":
            if answers.lines(offset=0, limit=1).total > _MOST_LINES:
                raise InputError(f"A file can have {_MOST_LINES:,} lines. Choose fewer.")
            files.save_concordance(path, answers.lines(offset=0, limit=_MOST_LINES))


def _write_figure(table: Table, answers: Answers, path: Path) -> None:
    match table:
        case "compared" | "senses":
            answers.senses(in_two_periods=table == "compared").save_figure(path)
        case "timeline" | "distances":
            answers.timeline().save_figure(path, heat_map=table == "distances")
        case "map":
            answers.usage_map().save_figure(path, colour=answers.place.colour)
        case _:
            raise InputError("This table has no figure. Download it as CSV.")
