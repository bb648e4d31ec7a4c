"""The explorer page, and the fragments of HTML that it fetches. These routes are private to it."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel

from polyseme.api.options import ChangeOptions, ExplainOptions
from polyseme.api.serving import named_periods, nearest_cluster, outer_periods
from polyseme.api.store import Store
from polyseme.errors import InputError, NotFoundError
from polyseme.reports.templating import render
from polyseme.results.queries import Sense
from polyseme.results.store import Info
from polyseme.server.call import CurrentCall
from polyseme.server.limits import MOST_SENSES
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
from polyseme.server.workload import Kind

_WORDS_SHOWN = 200
_NEIGHBOURS_SHOWN = 6

# In a store of more usages than this, the first ranking leaves out more of the rare words.
_LARGE_STORE = 500_000
_MIN_COUNT_IN_A_LARGE_STORE = 20

without_data = APIRouter()
with_data = APIRouter()  # these need the token, if the server has one


class Clustering(BaseModel):
    """The page's settings for clustering, so that a sense has the same name all over it."""

    senses: SenseCount | None = None
    years: Count | None = None
    lemmatise: bool = ExplainOptions.lemmatise


@without_data.get("/")
def get_page() -> Response:
    """Return the empty page, which its script fills."""
    return _html("explorer", most_senses=MOST_SENSES)


@without_data.get("/explorer/script.js")
def get_script() -> Response:
    """Return the page's script."""
    return Response(render("server/templates/explorer.js"), media_type="text/javascript")


@without_data.get("/explorer/style.css")
def get_style() -> Response:
    """Return the page's style sheet."""
    return Response(render("server/templates/explorer.css"), media_type="text/css")


@with_data.get("/explorer/controls")
async def get_controls(call: CurrentCall) -> Response:
    """Return the store's heading, and the form that chooses a ranking."""
    return await call.run(Kind.SUMMARIES, partial(_controls, call.service.store))


@with_data.get("/explorer/ranking")
async def get_ranking(call: CurrentCall, question: Annotated[ChangeQuestion, Query()]) -> Response:
    """Return a table of the words that changed most."""
    kind = await call.kind_of(question)
    return await call.run(kind, partial(_ranking, call.service, question))


@with_data.get("/explorer/word")
async def get_word(call: CurrentCall, question: Annotated[ExplainQuestion, Query()]) -> Response:
    """Return a word's timeline and senses."""
    return await call.run(Kind.ANALYSES, partial(_word, call.service, question))


@with_data.post("/explorer/lookup")
async def post_lookup(
    call: CurrentCall, question: SenseQuestion, clustering: Annotated[Clustering, Query()]
) -> Response:
    """Return the sense and the nearest usages of the word that a sentence marks."""
    # An analysis, because it may cluster the word.
    return await call.run(Kind.ANALYSES, partial(_lookup, call.service, question, clustering))


def _controls(store: Store) -> Response:
    info = store.info()
    is_large = info.usages > _LARGE_STORE
    return _html(
        "controls",
        name=store.path.name,
        info=info,
        periods=_suggested_periods(store, info) or [""],
        min_count=_MIN_COUNT_IN_A_LARGE_STORE if is_large else ChangeOptions.min_count,
    )


def _suggested_periods(store: Store, info: Info) -> list[str]:
    """Return periods to choose from. The page starts by comparing the first with the last.

    Those are the store's two groupings, or else the first and last thirds of its years.
    """
    named = named_periods(store)
    if not info.years or len(info.groupings) == 2:
        return named
    outer = outer_periods(store)
    return [outer[0], *named, outer[1]] if outer else named


def _ranking(service: Service, question: ChangeQuestion) -> Response:
    return _html("ranking", ranking=service.change(question), most_shown=_WORDS_SHOWN)


def _word(service: Service, question: ExplainQuestion) -> Response:
    shared_fields = question.model_dump(include=set(TimelineQuestion.model_fields))
    timeline = service.timeline(TimelineQuestion(**shared_fields))
    return _html("word", timeline=timeline, senses=service.explain(question))


def _lookup(service: Service, question: SenseQuestion, clustering: Clustering) -> Response:
    """Show the word's labelled sense, or else its cluster, or else WordNet's first sense."""
    view = service.store.view(question.view)
    neighbors = view.neighbors(question.sentence, k=_NEIGHBOURS_SHOWN)
    sense = _sense_if_any(service, question)
    cluster = None
    is_too_frequent = False
    if sense is None or sense.source != "knn":
        try:
            cluster = nearest_cluster(view, question.sentence, **clustering.model_dump())
        except (InputError, NotFoundError):
            pass  # the store need not have the word
        except MemoryLimitError:
            is_too_frequent = True
    return _html(
        "lookup", neighbors=neighbors, sense=sense, cluster=cluster, is_too_frequent=is_too_frequent
    )


def _sense_if_any(service: Service, question: SenseQuestion) -> Sense | None:
    try:
        return service.disambiguate(question)[0]
    except InputError:
        return None  # a store need not have labels


def _html(template: str, /, **values: object) -> Response:
    return HTMLResponse(render(f"server/templates/{template}.html", **values))
