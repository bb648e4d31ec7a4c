"""The sense of a word in the reader's own sentence."""

from polyseme.api import serving
from polyseme.errors import InputError, NotFoundError
from polyseme.results.queries import Sense
from polyseme.server.explorer.place import Place
from polyseme.server.explorer.work import Values
from polyseme.server.memory import MemoryLimitError
from polyseme.server.requests import SenseQuestion
from polyseme.server.service import Service
from polyseme.text.marking import read_marked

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
