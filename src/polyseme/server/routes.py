"""The JSON routes, made from the signatures of `View`'s methods.

Each query is a GET with parameters, or a POST with a JSON object, and a write is only a POST. Its
fields are the method's arguments whose types are plain, so a path is never among them.
/openapi.json publishes the models' names and the first lines of the docstrings.
"""

import inspect
import logging
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from polyseme.api.arguments import as_dictionary, as_wordnet
from polyseme.api.handle import StoreHandle
from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.checks import Count, CountOrZero
from polyseme.errors import InputError, PolysemeError, Spelling
from polyseme.results.base import Result
from polyseme.results.store import Info
from polyseme.server.costs import Cost, Kind, cost_of, likeness_of
from polyseme.server.monitoring import Monitor
from polyseme.server.workload import Workload
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.types import NO_MODEL

log = logging.getLogger(__name__)

# The methods that are served, and the published names of their models.
_QUERIES = {
    "neighbors": "NeighborsQuestion",
    "disambiguate": "SenseQuestion",
    "change": "ChangeQuestion",
    "discover": "DiscoverQuestion",
    "timeline": "TimelineQuestion",
    "explain": "ExplainQuestion",
    "usages": "UsagesQuestion",
    "words": "WordsQuestion",
    "collocates": "CollocatesQuestion",
    "review": "ReviewQuestion",
    "senses": "SenseListQuestion",
}
_WRITES = {
    "label": "Labels",
    "name_senses": "Names",
    "merge_senses": "Merge",
    "split_sense": "Split",
}

MOST_CHARACTERS = 5000  # in a sentence or any other string
MOST_CONTEXT = 20  # sentences on each side of a line
MOST_SENSES = 20
MOST_IN_A_LIST = 100
LARGEST_NUMBER = 10**9
_ROWS_BY_DEFAULT = 100

Text = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS)]
_MaybeEmpty = Annotated[str, Field(max_length=MOST_CHARACTERS)]
_ONE_OR_SEVERAL = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_AS_ROWS = BeforeValidator(
    lambda given: given if isinstance(given, list) and list in map(type, given) else [given]
)
_UNIONS = (Union, UnionType)
_LISTS: tuple[object, ...] = (Iterable, Sequence, list)

# The plain arguments that are hidden all the same, and those with limits or types of their own.
_HIDDEN = ("workers", "scheduler")
_LIMITS: dict[str, Any] = {
    "words": Annotated[list[Text], Field(min_length=1, max_length=1000), _ONE_OR_SEVERAL],
    "k": Annotated[Count, Field(le=200)],
    "limit": Annotated[Count, Field(le=1000)],
    "senses": Annotated[Count, Field(le=MOST_SENSES)],
    "context": Annotated[CountOrZero, Field(le=MOST_CONTEXT)],
    "examples": Annotated[CountOrZero, Field(le=20)],
    "evidence": Annotated[CountOrZero, Field(le=20)],
    "seed": Annotated[CountOrZero, Field(lt=2**32)],
    "lines": Annotated[Count, Field(le=1000)],
    "window": Annotated[Count, Field(le=100)],
    "parts": Annotated[Count, Field(le=MOST_SENSES)],
    "neighbors.vector": Annotated[list[list[float]], Field(max_length=MOST_IN_A_LIST), _AS_ROWS],
    "disambiguate.sentence": Text,
    "disambiguate.texts": Annotated[
        list[_MaybeEmpty], Field(max_length=MOST_IN_A_LIST), _ONE_OR_SEVERAL
    ],
    "label.senses": dict[Text, Text | None],
    "name_senses.names": dict[Text, Text],
    "merge_senses.senses": Annotated[list[int | Text], Field(max_length=MOST_IN_A_LIST)],
    "split_sense.sense": int | Text,
}

without_data = APIRouter()
with_data = APIRouter()  # these need the token, if the server has one
writing = APIRouter()  # only a writable server has these


@dataclass
class Service:
    """A store, the limits of its server, and the definitions that `disambiguate` chooses from."""

    store: Store
    workload: Workload
    wordnet: Path | None = None
    dictionary: Path | None = None
    is_writable: bool = False
    logs_access: bool = False

    def __post_init__(self) -> None:
        self.monitor = Monitor(self.workload, self.logs_access)
        self._for_writes = self.store
        served = copy(self.store)
        served._handle = self._handle.for_serving(self.workload.most_seconds)
        self.store = served

    @property
    def _handle(self) -> StoreHandle:
        return self.store._handle

    def snapshot(self) -> Snapshot:
        """Return the store's newest commit."""
        return self._handle.snapshot()

    def warm_up(self) -> None:
        """Load what queries need, the model and the default view's index too, before any waits."""
        snapshot = self.snapshot()
        language = snapshot.manifest.language
        wordnet = as_wordnet(self.wordnet, language)
        if self.dictionary:
            as_dictionary(self.dictionary, wordnet, language)
        import_module("polyseme.reports.charts")
        try:
            self.store.warm()
            view = self.store.view()
            if len(snapshot):
                space = VectorSpace(snapshot, view.name).unmasked("a search for neighbours")
                view.neighbors(vector=space.vectors(np.arange(1)))
            if snapshot.manifest.encoder.model != NO_MODEL:
                view.encode("A [word].")
                if self.wordnet or self.dictionary:  # for the model that reads definitions
                    self.ask("disambiguate", None, texts="Banks ran well.")
        except PolysemeError as error:
            log.warning("Some queries will fail. %s", error)

    def cost(self, query: str, asked: dict[str, Any]) -> Cost:
        """Estimate what `ask` will take."""
        cost = cost_of(self._handle, query, asked, self.workload.most_bytes)
        return cost._replace(kind=Kind.WRITES) if query in _WRITES else cost

    def ask(self, query: str, view: str | None, **arguments: Any) -> Any:
        """Call a method of a view, or `Store.label`."""
        store = self._for_writes if query in _WRITES else self.store
        if query == "disambiguate":
            arguments["wordnet"] = self.wordnet
            classifier = arguments.get("classifier")
            if classifier == "definition" or (not classifier and arguments.get("fallback", True)):
                arguments["dictionary"] = self.dictionary  # which the vote alone would refuse
        return getattr(store if query == "label" else store.view(view), query)(**arguments)


@without_data.get("/health", name="health", operation_id="get_health")
def get_health(request: Request) -> dict[str, str]:
    """Succeeds as long as the store opens."""
    # This runs in FastAPI's own threads, which the workload never occupies.
    request.app.state.service.store.view()
    return {"status": "ok"}


@without_data.get("/ready", name="ready", operation_id="get_ready")
def get_ready(request: Request) -> dict[str, str]:
    """Succeeds once the server has warmed up, as long as the store opens."""
    if not request.app.state.service.workload.is_open.is_set():
        raise HTTPException(503, "The server is warming up.")
    return get_health(request)


@with_data.get("/metrics", name="metrics", operation_id="get_metrics", response_class=Response)
def get_metrics(request: Request) -> Response:
    """Counts and times of requests, and the process's memory, in Prometheus's text format."""
    registry = request.app.state.service.monitor.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@with_data.get("/info", name="info", operation_id="get_info", response_model=Info)
async def get_info(request: Request) -> Response:
    """Counts, the encoder and the views."""
    service: Service = request.app.state.service
    estimate = partial(Cost, Kind.SUMMARIES)
    return await service.workload.answer(request, estimate, lambda: _as_json(service.store.info()))


def default_of(query: str, name: str) -> Any:
    """Return the default of an argument of one of `View`'s methods."""
    return _QUESTIONS[query].model_fields[name].default


def spell_field(for_operator: Spelling, name: str, value: object) -> str:
    """Name an option as the field of a request, or else for whoever starts the server."""
    if not any(name in question.model_fields for question in _QUESTIONS.values()):
        return for_operator(name, value)
    if value is None:
        return f"`{name}`"
    return f"`{name}={str(value).lower() if isinstance(value, bool) else value}`"


def _add_routes(query: str) -> type[BaseModel]:
    """Serve a method, and return the model of its requests."""
    method = getattr(Store if query == "label" else View, query)
    signature = inspect.signature(method)
    question = _question(query, signature.parameters.values())
    result = signature.return_annotation
    if result.__module__.startswith("polyseme.api"):  # a subclass that adds ways to save it
        result = result.__bases__[-1]

    async def get(request: Request, asked: Annotated[question, Query()]) -> Response:  # type: ignore[valid-type]
        return await _answer(request, query, dict(asked))

    async def post(request: Request, asked: question) -> Response:  # type: ignore[valid-type]
        return await _answer(request, query, dict(asked))

    router, endpoints = (writing, [post]) if query in _WRITES else (with_data, [get, post])
    for endpoint in endpoints:
        verb = endpoint.__name__
        router.add_api_route(
            f"/{query}",
            endpoint,
            methods=[verb],
            name=query,
            operation_id=f"{verb}_{query}",  # generated clients name their functions by it
            description=method.__doc__.partition("\n")[0],
            response_model=result,
        )
    return question


async def _answer(request: Request, query: str, asked: dict[str, Any]) -> Response:
    if query == "change" and asked["examples"] and not asked["words"]:
        raise InputError("Name the words that you want examples of.")
    service: Service = request.app.state.service
    estimate = partial(service.cost, query, asked)
    return await service.workload.answer(
        request, estimate, lambda: _as_json(service.ask(query, **asked)), likeness_of(query, asked)
    )


def _as_json(result: Result) -> Response:
    return Response(result._as_json(), media_type="application/json")


def _question(query: str, parameters: Iterable[inspect.Parameter]) -> type[BaseModel]:
    """Return the model of a request: the view, and the arguments that aren't hidden."""
    fields: dict[str, Any] = {"view": (Text | None, None)}
    for parameter in parameters:
        name = parameter.name
        own_kind = _LIMITS.get(f"{query}.{name}")
        if not (own_kind or _is_plain(parameter.annotation)) or name in _HIDDEN:
            continue
        kind = own_kind or _LIMITS.get(name) or _limited(parameter.annotation)
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[name] = (kind | None if default is None else kind, default)
    if "limit" in fields:
        fields["limit"] = (_LIMITS["limit"], _ROWS_BY_DEFAULT)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model((_QUERIES | _WRITES)[query], __config__=config, **fields)


def _is_plain(kind: Any) -> bool:
    """Say whether a type is made only of strings, numbers and choices, and lists of them."""
    origin = get_origin(kind)
    if origin is Annotated:
        return _is_plain(get_args(kind)[0])
    if origin in (*_UNIONS, *_LISTS, tuple):
        return all(map(_is_plain, get_args(kind)))
    return origin is Literal or kind in (str, int, float, bool, NoneType)


def _limited(kind: Any) -> Any:
    """Return a plain type without None, and with the limits that any request has."""
    origin = get_origin(kind)
    members = [member for member in get_args(kind) if member is not NoneType]
    if origin is Annotated:
        # The method itself runs the checks that are not bounds.
        bounds = [bound for bound in members[1:] if isinstance(bound, FieldInfo)]
        return Annotated[_limited(members[0]), Field(), *bounds]
    if origin in _UNIONS:
        # A list takes a single value too, and a string takes a number.
        widest = max(members, key=lambda member: (get_origin(member) in _LISTS, member is str))
        return _limited(widest)
    if origin is tuple:
        lengths = Field(min_length=len(members), max_length=len(members))
        return Annotated[list[_limited(members[0])], lengths]  # type: ignore[misc]
    if origin in _LISTS:
        lengths = Field(min_length=1, max_length=MOST_IN_A_LIST)
        return Annotated[list[_limited(members[0])], lengths, _ONE_OR_SEVERAL]  # type: ignore[misc]
    return {str: Text, int: Annotated[int, Field(le=LARGEST_NUMBER)]}.get(kind, kind)


_QUESTIONS = {query: _add_routes(query) for query in _QUERIES | _WRITES}
