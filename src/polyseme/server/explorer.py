"""The explorer page, and the pieces of HTML that it fetches. These routes are private to it."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel

from polyseme.api.serving import named_periods, nearest_cluster
from polyseme.errors import InputError, NotFoundError
from polyseme.reports.templating import render
from polyseme.server.memory import MemoryLimitError
from polyseme.server.requests import (
    ChangeQuestion,
    Count,
    ExplainQuestion,
    SenseCount,
    SenseQuestion,
    TimelineQuestion,
)
from polyseme.server.service import Service
from polyseme.server.workload import Workload

_WORDS_SHOWN, _NEIGHBOURS_SHOWN = 200, 6
_LARGE_STORE = 500_000


class Clustering(BaseModel):
    """The page's settings, so that a sense has the same name all over it."""

    senses: SenseCount | None = None
    years: Count | None = None
    lemmatise: bool = False


def explorer_routes(service: Service, workload: Workload) -> APIRouter:
    routes = APIRouter(default_response_class=HTMLResponse)

    @routes.get("/")
    def page() -> str:
        return render("server/templates/explorer.html")

    @routes.get("/explorer/script.js")
    def script() -> Response:
        return Response(render("server/templates/explorer.js"), media_type="text/javascript")

    @routes.get("/explorer/style.css")
    def style() -> Response:
        return Response(render("server/templates/explorer.css"), media_type="text/css")

    @routes.get("/explorer/controls")
    async def controls(request: Request) -> Response:
        return await workload.answer(request, workload.summaries, partial(_controls, service))

    @routes.get("/explorer/ranking")
    async def ranking(request: Request, question: Annotated[ChangeQuestion, Query()]) -> Response:
        work = partial(_ranking, service, question)
        lane = await workload.lane_for(question, service.store)
        return await workload.answer(request, lane, work)

    @routes.get("/explorer/word")
    async def word(request: Request, question: Annotated[ExplainQuestion, Query()]) -> Response:
        return await workload.answer(request, workload.analyses, partial(_word, service, question))

    @routes.post("/explorer/lookup")
    async def lookup(
        request: Request, question: SenseQuestion, clustering: Annotated[Clustering, Query()]
    ) -> Response:
        work = partial(_lookup, service, question, clustering)
        return await workload.answer(request, workload.analyses, work)  # it may cluster the word

    return routes


def _controls(service: Service) -> Response:
    info = service.store.info()
    periods = named_periods(service.store)
    if info.years and info.years[0] < info.years[1] and len(info.groupings) != 2:
        (first, last), third = info.years, (info.years[1] - info.years[0]) // 3
        periods = [f"{first}..{first + third}", *periods, f"{last - third}..{last}"]
    return _piece(
        "controls",
        name=service.store.path.name,
        info=info,
        periods=periods or [""],
        min_count=20 if info.usages > _LARGE_STORE else 5,
    )


def _ranking(service: Service, question: ChangeQuestion) -> Response:
    return _piece("ranking", result=service.change(question), top=_WORDS_SHOWN)


def _word(service: Service, question: ExplainQuestion) -> Response:
    same = question.model_dump(include=set(TimelineQuestion.model_fields))
    timeline = service.timeline(TimelineQuestion(**same))
    return _piece("word", timeline=timeline, senses=service.explain(question))


def _lookup(service: Service, question: SenseQuestion, clustering: Clustering) -> Response:
    view = service.store.view(question.view)
    sense = cluster = None
    is_too_frequent = False
    neighbors = view.neighbors(question.sentence, k=_NEIGHBOURS_SHOWN)
    with suppress(InputError):  # a store need not have labels
        sense = service.disambiguate(question)[0]
    if not (sense and sense.source == "knn"):
        try:
            with suppress(InputError, NotFoundError):  # or the word
                cluster = nearest_cluster(view, question.sentence, **clustering.model_dump())
        except MemoryLimitError:
            is_too_frequent = True
    return _piece(
        "lookup", neighbors=neighbors, sense=sense, cluster=cluster, is_too_frequent=is_too_frequent
    )


def _piece(template: str, /, **values: object) -> Response:
    return HTMLResponse(render(f"server/templates/{template}.html", **values))
