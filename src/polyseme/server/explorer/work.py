"""Running the explorer's work in its turn, with messages meant for the page."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Query
from fastapi.responses import HTMLResponse, Response

from polyseme.reports.templating import render
from polyseme.server.call import Call
from polyseme.server.explorer.answers import Answers
from polyseme.server.explorer.messages import speaking_to_a_reader
from polyseme.server.explorer.place import Place
from polyseme.server.workload import Kind

# FastAPI reads a route's parameter of this type from the address.
CurrentPlace = Annotated[Place, Query()]

Values = dict[str, object]


async def respond(
    call: Call, kind: Kind, place: Place, work: Callable[[Answers, list[str]], Response]
) -> Response:
    """Give `work` the answers at a place, and the list that their warnings go to."""

    def run() -> Response:
        with speaking_to_a_reader() as warnings:
            return work(Answers(call.service.store, call.request.app.state.scans, place), warnings)

    return await call.run(kind, run)


async def fragment(
    call: Call, kind: Kind, place: Place, template: str, find: Callable[[Answers], Values]
) -> Response:
    """Return a template, filled with what `find` gives, under any warnings."""

    def work(answers: Answers, warnings: list[str]) -> Response:
        values = {"place": answers.place} | find(answers)
        notices = list(dict.fromkeys(warnings))
        page = "server/templates/fragment.html"
        return HTMLResponse(render(page, part=template, warnings=notices, **values))

    return await respond(call, kind, place, work)
