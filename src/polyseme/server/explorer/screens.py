"""The page, and the screens of its one path: what changed, a word, its lines, a line's text."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.responses import HTMLResponse, Response

from polyseme.api import serving
from polyseme.errors import InputError, NotFoundError
from polyseme.reports.pages import render
from polyseme.results.queries import Sense
from polyseme.server import requests
from polyseme.server.explorer.answers import Answers, CurrentPlace, Values, fragment
from polyseme.server.explorer.place import Place
from polyseme.server.requests import SenseQuestion, Text
from polyseme.server.routes import CurrentCall, Service
from polyseme.server.workload import Kind, MemoryLimitError
from polyseme.text.formatting import read_marked

_NEIGHBOURS_SHOWN = 6


def look_up(service: Service, place: Place, sentence: str) -> Values:
    """Find the word's sense as its own screen has them, or else by labels or WordNet alone."""
    store = service.store
    view = store.view(place.view)
    text, spans = read_marked(sentence)
    word = serving.stored_word(store, text[slice(*spans[0])])
    place = place.at("word", word=word)

    sense = _sense_if_any(service, SenseQuestion(view=place.view, sentence=sentence))
    cluster = None
    is_too_frequent = False
    lemmatise = place.lemmatise and serving.has_lemmatiser(store)
    try:
        explanation = view.explain(
            word, senses=place.senses, years=place.years, lemmatise=lemmatise, examples=0
        )
        cluster = serving.nearest_cluster(view, explanation, sentence)
    except (InputError, NotFoundError):
        pass  # the store need not have the word
    except MemoryLimitError:
        is_too_frequent = True
    return {
        "place": place,
        "neighbors": view.neighbors(sentence, k=_NEIGHBOURS_SHOWN),
        "sense": sense,
        "cluster": cluster,
        "is_too_frequent": is_too_frequent,
    }


def _sense_if_any(service: Service, question: SenseQuestion) -> Sense | None:
    try:
        return service.disambiguate(question)[0]
    except InputError:
        return None  # a store need not have labels


_STORIES_ON_A_PAGE = 20
_WORDS_ON_A_PAGE = 500
_LINES_ON_A_PAGE = 50

without_data = APIRouter()
with_data = APIRouter(prefix="/explorer")  # these need the token, if the server has one


@without_data.get("/")
def get_page() -> Response:
    """Return the empty page, which its script fills."""
    return HTMLResponse(render("server/templates/explorer.html", limits=requests))


@without_data.get("/explorer/script.js")
def get_script() -> Response:
    """Return the page's script."""
    return Response(render("server/templates/script/main.js"), media_type="text/javascript")


@without_data.get("/explorer/style.css")
def get_style() -> Response:
    """Return the page's style sheet."""
    return Response(render("server/templates/explorer.css"), media_type="text/css")


@with_data.get("/controls")
async def get_controls(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return a screen's heading and form, which stay even if its query fails."""
    return await fragment(call, Kind.SUMMARIES, place, "controls", _controls)


@with_data.get("/discover")
async def get_discover(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return the words that gained or lost a sense."""

    def find(answers: Answers) -> Values:
        found = answers.discovery()
        return _page_of(answers, found, found.rows, _STORIES_ON_A_PAGE)

    return await fragment(call, Kind.SCANS, place.at("discover"), "discover", find)


@with_data.get("/ranking")
async def get_ranking(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return all words by their change."""

    def find(answers: Answers) -> Values:
        found = answers.ranking()
        return _page_of(answers, found, found.rows, _WORDS_ON_A_PAGE)

    return await fragment(call, Kind.SCANS, place.at("ranking", ranked=True), "ranking", find)


@with_data.get("/word")
async def get_word(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return a word's change in the chosen periods, its senses over time, and its timeline."""
    return await fragment(call, Kind.ANALYSES, place.at("word"), "word", _word)


@with_data.get("/map")
async def get_map(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return a word's usages in a plane."""

    def find(answers: Answers) -> Values:
        return {"result": answers.usage_map()}

    return await fragment(call, Kind.ANALYSES, place.at("map"), "map", find)


@with_data.get("/lines")
async def get_lines(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return a page of a word's lines."""

    def find(answers: Answers) -> Values:
        return {"result": answers.lines(place.offset, _LINES_ON_A_PAGE), "size": _LINES_ON_A_PAGE}

    return await fragment(call, Kind.ANALYSES, place.at("lines"), "lines", find)


@with_data.get("/text")
async def get_text(call: CurrentCall, place: CurrentPlace) -> Response:
    """Return the text around a line, and all that is known of it."""

    def find(answers: Answers) -> Values:
        if place.id is None:
            raise InputError("Choose a line first.")
        line = serving.line_in_context(answers.store, place.id, place.corpus, requests.MOST_CONTEXT)
        return {"line": line}

    return await fragment(call, Kind.LOOKUPS, place, "text", find)


@with_data.post("/lookup")
async def post_lookup(
    call: CurrentCall, place: CurrentPlace, sentence: Annotated[Text, Body(embed=True)]
) -> Response:
    """Return the sense and the nearest usages of the word that a sentence marks."""

    def find(answers: Answers) -> Values:
        return look_up(call.service, answers.place, sentence)

    return await fragment(call, Kind.ANALYSES, place, "lookup", find)  # it may cluster the word


def _controls(answers: Answers) -> Values:
    try:
        between = answers.between()
    except (InputError, NotFoundError):
        between = ("", "")  # the screen itself says why
    return {
        "name": answers.store.path.name,
        "info": serving.info(answers.store),
        "between": between,
        "periods": serving.named_periods(answers.store),
        "min_count": answers.min_count(),
        "most_senses": requests.MOST_SENSES,
    }


def _page_of(answers: Answers, result: Any, rows: Sequence[object], size: int) -> Values:
    start = (answers.place.page - 1) * size
    # Links from here name the periods, so that they show this comparison whatever is added later.
    place = answers.place.model_copy(update={"between": list(result.between)})
    return {"place": place, "result": result, "rows": rows[start:][:size], "size": size}


def _word(answers: Answers) -> Values:
    place = answers.place
    values: Values = {
        "senses": answers.senses(),
        "timeline": answers.timeline(),
        "score": answers.score() if place.ranked and place.between else None,
        "compared": None,
        "problem": None,
    }
    if place.between:
        try:
            values["compared"] = answers.senses(in_two_periods=True)
        except InputError as error:  # periods that overlap can be ranked, but have no shares
            values["problem"] = str(error)
    return values
