"""The JSON routes. Each query is a GET with parameters, or a POST with a JSON object.

/openapi.json publishes a function's name as the id of its operation, its docstring as the
description, and the route's `name` as the summary.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from polyseme.api.arguments import as_wordnet
from polyseme.api.serving import first_usage, is_too_wide_to_index
from polyseme.api.store import Store
from polyseme.errors import InputError, PolysemeError
from polyseme.results.base import Result
from polyseme.results.history import Discovery, Explanation, Timeline
from polyseme.results.queries import Change, Concordance, Neighbors, Senses, Words
from polyseme.results.store import Info
from polyseme.server.requests import (
    ChangeQuestion,
    DiscoverQuestion,
    ExplainQuestion,
    NeighborsQuestion,
    Question,
    SenseQuestion,
    TimelineQuestion,
    UsagesQuestion,
    WordsQuestion,
)
from polyseme.server.workload import Kind, Work, Workload
from polyseme.types import NO_MODEL

log = logging.getLogger(__name__)


class Service:
    """A store's queries, each taking a request's question. `wordnet` is WordNet's folder."""

    def __init__(self, store: Store, wordnet: Path | None) -> None:
        self.store = store
        self._wordnet = wordnet

    def warm_up(self) -> None:
        """Load WordNet, matplotlib, the model and the default view's index before anyone waits."""
        info = self.store.info()
        as_wordnet(self._wordnet, info.language)
        import_module("polyseme.reports.charts")
        try:
            usage = first_usage(self.store)
            if usage is not None:
                self.store.view().neighbors(id=usage.id, corpus=usage.corpus)
            if info.encoder.model != NO_MODEL:
                self.store.view().neighbors("A [word].")
        except PolysemeError as error:
            log.warning("Some queries will fail. %s", error)

    def neighbors(self, question: NeighborsQuestion) -> Neighbors:
        """Return the usages nearest to each [bracketed] target, or to each stored usage."""
        return self.store.view(question.view).neighbors(**question.arguments())

    def disambiguate(self, question: SenseQuestion) -> Senses:
        """Return the sense of each [bracketed] target."""
        view = self.store.view(question.view)
        return view.disambiguate(**question.arguments(), wordnet=self._wordnet)

    def change(self, question: ChangeQuestion) -> Change:
        """Rank the named words, or all, by their change between two periods."""
        view = self.store.view(question.view)
        if question.examples and not question.words:
            raise InputError("Name the words that you want examples of.")
        return view.change(**question.arguments())

    def discover(self, question: DiscoverQuestion) -> Discovery:
        """Return the words that gained or lost a sense."""
        return self.store.view(question.view).discover(**question.arguments())

    def timeline(self, question: TimelineQuestion) -> Timeline:
        """Return a word's change over time, and when it most likely changed."""
        return self.store.view(question.view).timeline(**question.arguments())

    def explain(self, question: ExplainQuestion) -> Explanation:
        """Return a word's senses, and their shares of each period."""
        return self.store.view(question.view).explain(**question.arguments())

    def usages(self, question: UsagesQuestion) -> Concordance:
        """Return a page of a word's lines."""
        return self.store.view(question.view).usages(**question.arguments())

    def words(self, question: WordsQuestion) -> Words:
        """Return a page of the vocabulary, with its frequencies."""
        return self.store.view(question.view).words(**question.arguments())


@dataclass(frozen=True)
class Call:
    """A request, with the service that answers it and the workload in which it takes its turn."""

    request: Request
    service: Service
    workload: Workload

    async def run(self, kind: Kind, work: Work) -> Response:
        """Run `work` in its turn among work of its kind, and return its response."""
        return await self.workload.answer(self.request, kind, work)

    async def kind_of(self, question: Question) -> Kind:
        """Return the kind of work that it takes to answer `question`."""
        match question:
            case ChangeQuestion(words=None, examples=0):  # with examples it is only refused
                return Kind.SCANS
            case DiscoverQuestion():
                return Kind.SCANS
            case NeighborsQuestion(exact=False, within=None, word=None):
                store = self.service.store
                # In a thread, because it reads the manifest.
                reads_all = await run_in_threadpool(is_too_wide_to_index, store, question.view)
                return Kind.ANALYSES if reads_all else Kind.LOOKUPS
            case NeighborsQuestion(exact=False, within=None) | SenseQuestion(within=None):
                return Kind.LOOKUPS
            case _:
                return Kind.ANALYSES


async def _current_call(request: Request) -> Call:
    return Call(request, request.app.state.service, request.app.state.workload)


# FastAPI fills in a route's parameter of this type.
CurrentCall = Annotated[Call, Depends(_current_call)]


Asked = TypeVar("Asked", bound=Question)

without_data = APIRouter()
with_data = APIRouter()  # these need the token, if the server has one


@without_data.get("/health", name="health")
def get_health(call: CurrentCall) -> dict[str, str]:
    """Succeeds as long as the store opens."""
    # This runs in FastAPI's own threads, which the workload never occupies.
    call.service.store.view()
    return {"status": "ok"}


@with_data.get("/info", name="info", response_model=Info)
async def get_info(call: CurrentCall) -> Response:
    """Counts, the encoder and the views."""
    return await call.run(Kind.SUMMARIES, lambda: _as_json(call.service.store.info()))


@with_data.get("/neighbors", name="neighbors", response_model=Neighbors)
async def get_neighbors(
    call: CurrentCall, question: Annotated[NeighborsQuestion, Query()]
) -> Response:
    """The usages nearest to each [bracketed] target, or to each stored usage."""
    return await post_neighbors(call, question)


@with_data.post("/neighbors", name="neighbors", response_model=Neighbors)
async def post_neighbors(call: CurrentCall, question: NeighborsQuestion) -> Response:
    """The usages nearest to each [bracketed] target, or to each stored usage."""
    return await _answer(call, call.service.neighbors, question)


@with_data.get("/disambiguate", name="disambiguate", response_model=Senses)
async def get_disambiguate(
    call: CurrentCall, question: Annotated[SenseQuestion, Query()]
) -> Response:
    """The sense of each [bracketed] target."""
    return await post_disambiguate(call, question)


@with_data.post("/disambiguate", name="disambiguate", response_model=Senses)
async def post_disambiguate(call: CurrentCall, question: SenseQuestion) -> Response:
    """The sense of each [bracketed] target."""
    return await _answer(call, call.service.disambiguate, question)


@with_data.get("/change", name="change", response_model=Change)
async def get_change(call: CurrentCall, question: Annotated[ChangeQuestion, Query()]) -> Response:
    """The named words, or all, by their change between two periods."""
    return await post_change(call, question)


@with_data.post("/change", name="change", response_model=Change)
async def post_change(call: CurrentCall, question: ChangeQuestion) -> Response:
    """The named words, or all, by their change between two periods."""
    return await _answer(call, call.service.change, question)


@with_data.get("/discover", name="discover", response_model=Discovery)
async def get_discover(
    call: CurrentCall, question: Annotated[DiscoverQuestion, Query()]
) -> Response:
    """The words that gained or lost a sense."""
    return await post_discover(call, question)


@with_data.post("/discover", name="discover", response_model=Discovery)
async def post_discover(call: CurrentCall, question: DiscoverQuestion) -> Response:
    """The words that gained or lost a sense."""
    return await _answer(call, call.service.discover, question)


@with_data.get("/timeline", name="timeline", response_model=Timeline)
async def get_timeline(
    call: CurrentCall, question: Annotated[TimelineQuestion, Query()]
) -> Response:
    """When a word changed."""
    return await post_timeline(call, question)


@with_data.post("/timeline", name="timeline", response_model=Timeline)
async def post_timeline(call: CurrentCall, question: TimelineQuestion) -> Response:
    """When a word changed."""
    return await _answer(call, call.service.timeline, question)


@with_data.get("/explain", name="explain", response_model=Explanation)
async def get_explain(call: CurrentCall, question: Annotated[ExplainQuestion, Query()]) -> Response:
    """A word's senses, and their shares of each period."""
    return await post_explain(call, question)


@with_data.post("/explain", name="explain", response_model=Explanation)
async def post_explain(call: CurrentCall, question: ExplainQuestion) -> Response:
    """A word's senses, and their shares of each period."""
    return await _answer(call, call.service.explain, question)


@with_data.get("/usages", name="usages", response_model=Concordance)
async def get_usages(call: CurrentCall, question: Annotated[UsagesQuestion, Query()]) -> Response:
    """A page of a word's lines."""
    return await post_usages(call, question)


@with_data.post("/usages", name="usages", response_model=Concordance)
async def post_usages(call: CurrentCall, question: UsagesQuestion) -> Response:
    """A page of a word's lines."""
    return await _answer(call, call.service.usages, question)


@with_data.get("/words", name="words", response_model=Words)
async def get_words(call: CurrentCall, question: Annotated[WordsQuestion, Query()]) -> Response:
    """A page of the vocabulary, with its frequency per million by period."""
    return await post_words(call, question)


@with_data.post("/words", name="words", response_model=Words)
async def post_words(call: CurrentCall, question: WordsQuestion) -> Response:
    """A page of the vocabulary, with its frequency per million by period."""
    return await _answer(call, call.service.words, question)


async def _answer(call: Call, query: Callable[[Asked], Result], question: Asked) -> Response:
    """Run `query` on `question` in its turn, and return the result as JSON."""
    kind = await call.kind_of(question)
    return await call.run(kind, lambda: _as_json(query(question)))


def _as_json(result: Result) -> Response:
    return Response(msgspec.json.encode(result.to_dict()), media_type="application/json")
