"""What a query will take, estimated from the vocabulary's counts before it reads any usage.

The estimate goes by all of a word's usages in the text, whatever the periods, and by the vectors
that those have or may be given. It leaves out the model, search indices and the answers' texts.
"""

import heapq
import sys
from collections.abc import Hashable, Mapping, Sequence
from enum import StrEnum, auto
from functools import partial
from typing import Any, NamedTuple

from polyseme.api.handle import StoreHandle, restarts
from polyseme.api.on_demand import (
    EARLY_LINES,
    LINES_OF_A_CORE,
    LINES_OF_A_SCAN,
    LINES_OF_A_WORD,
    WORDS_OF_A_SCAN,
)
from polyseme.query.history.discover import VALUES_OF_A_BATCH
from polyseme.query.indices import MOST_AXES
from polyseme.query.inputs import queries_in_texts
from polyseme.query.neighbors import CANDIDATES_PER_NEIGHBOUR, FEWEST_CANDIDATES
from polyseme.query.subsets import described
from polyseme.query.words import commonest_words, forms_of, lexicon, words_to_scan
from polyseme.runtime.executor import LOCAL_THREADS
from polyseme.runtime.supervision import bytes_needed
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.text import ROWS_AT_ONCE, text_of
from polyseme.text.formatting import unmark

_USUAL_PERIODS = 12
# A page of lines reads no vectors without one of these.
_BY_VECTORS = ("sense", "sense_number", "near", "meaning", "box")


class Kind(StrEnum):
    """A kind of work. Each has its own turns and queue, so that it holds up no other kind."""

    SUMMARIES = auto()  # of the store, which read no vectors
    SEARCHES = auto()  # in an index, from ids or vectors
    LOOKUPS = auto()  # from sentences: in an index, or among one word's usages
    ANALYSES = auto()  # of named words, and searches that read every vector
    SCANS = auto()  # of every word's change
    WRITES = auto()


class Cost(NamedTuple):
    """What a request will take.

    Attributes:
        kind: Its kind of work.
        memory: The bytes to set aside for it.
        batch: Those of them for one batch of words.
        may_encode: Whether the store lacks vectors, which it may have to make first.
    """

    kind: Kind
    memory: int = 0
    batch: int = sys.maxsize
    may_encode: bool = False


@restarts
def cost_of(handle: StoreHandle, query: str, asked: Mapping[str, Any], most_bytes: int) -> Cost:
    """Estimate the method of `View` called `query`, for a server that has `most_bytes` in all."""
    snapshot = handle.snapshot()
    cost = _cost(snapshot, query, asked, most_bytes)
    return cost._replace(may_encode=query != "words" and not snapshot.manifest.is_encoded)


def likeness_of(query: str, asked: Mapping[str, Any]) -> Hashable:
    """Return all that a search's cost depends on, if that is no word and no number of queries."""
    if query != "neighbors" or asked["word"] or asked["rerank"]:
        return None
    return asked["view"], asked["exact"], bool(asked["within"]), bool(asked["sentence"])


def _cost(snapshot: Snapshot, query: str, asked: Mapping[str, Any], most_bytes: int) -> Cost:
    view = snapshot.manifest.view(asked["view"])
    width = snapshot.manifest.view(FULL).axes if view.masks else view.axes
    count = partial(_usages_of, snapshot, lemmatise=asked.get("lemmatise", True))
    match query:
        case "neighbors":
            return _of_search(snapshot, width, asked)
        case "disambiguate":
            return _of_senses(snapshot, width, asked)
        case "change" if asked.get("words"):
            named = list(map(count, set(asked["words"])))
            return _of_scan(Kind.ANALYSES, width, named, most_bytes)
        case "change":
            scanned = _scanned(snapshot, asked["lemmatise"], asked["unfiltered"])
            cost = _of_scan(Kind.SCANS, width, scanned, most_bytes)
            return cost._replace(memory=max(cost.memory, _of_survey(snapshot, width)))
        case "discover":
            scanned = _scanned(snapshot, True, asked["unfiltered"])
            at_most = max(len(snapshot), sum(scanned))
            usages = min(at_most, VALUES_OF_A_BATCH // width + max(scanned, default=0))
            memory = bytes_needed(width, usages, _one_block(usages))
            return Cost(Kind.SCANS, max(memory, _of_survey(snapshot, width)))
        case "words":
            cells = len(lexicon(snapshot)) + _cells_of_page(snapshot, asked)
            return Cost(Kind.ANALYSES, bytes_needed(width, cells, vectors=0))
    forms = forms_of(snapshot, asked.get("word") or "", asked.get("lemmatise", True))
    vectors = _vectors_of(snapshot, forms)
    if query in ("usages", "collocates") and not any(map(asked.get, _BY_VECTORS)):
        vectors = 0
    elif query != "timeline":
        vectors = _one_block(vectors)
    return Cost(Kind.ANALYSES, bytes_needed(width, _lines_of(snapshot, forms), vectors))


def _lines_of(snapshot: Snapshot, forms: Sequence[str]) -> int:
    counts = lexicon(snapshot).counts
    return sum(counts[form] or text_of(snapshot).count(form) for form in forms)


def _vectors_of(
    snapshot: Snapshot, forms: Sequence[str], most_encoded: int = LINES_OF_A_WORD + EARLY_LINES
) -> int:
    """Count the vectors that a word has, with those that a query may add."""
    stored = sum(snapshot.vocabulary.counts[form] for form in forms)
    return min(_lines_of(snapshot, forms), stored + most_encoded)


def _usages_of(snapshot: Snapshot, word: str, lemmatise: bool) -> int:
    return _vectors_of(snapshot, forms_of(snapshot, word, lemmatise))


def _of_survey(snapshot: Snapshot, width: int) -> int:
    """Return the bytes that a scan takes to find its sample, in a store that lacks vectors."""
    lines = 0 if snapshot.manifest.is_encoded else lexicon(snapshot).counts.total()
    return bytes_needed(width, min(lines, ROWS_AT_ONCE), vectors=0)


def _of_senses(snapshot: Snapshot, width: int, asked: Mapping[str, Any]) -> Cost:
    text, spans = unmark(asked["sentence"] or "")
    words = {asked["word"] or text[start:end] for start, end in spans}
    answer = 0  # in which each word comes with all of its text
    for query in queries_in_texts(asked.get("texts") or (), snapshot.manifest.language):
        words.add(query.usage.word)
        answer += 2 * sys.getsizeof(query.usage.text)
    voters = 0
    if snapshot.labelled or snapshot.manifest.senses:
        counts = [_usages_of(snapshot, word, lemmatise=True) for word in words]
        # A form that the store lacks may be of any lemma.
        commonest = max(snapshot.vocabulary.counts.values(), default=0)
        voters = min(snapshot.labelled, sum(count or commonest for count in counts))
        voters = max([voters, *counts]) if snapshot.manifest.senses else voters
    kind = Kind.ANALYSES if asked["within"] else Kind.LOOKUPS
    return Cost(kind, bytes_needed(width, voters, voters) + answer)


def _cells_of_page(snapshot: Snapshot, asked: Mapping[str, Any]) -> int:
    """Return the words times the periods of a page of `words`."""
    periods = len(asked["periods"] or ()) or _USUAL_PERIODS
    if asked["years"] and (span := described(snapshot).year_span):
        periods = (span[1] - span[0]) // asked["years"] + 1
    return int(periods * min(asked["limit"], len(lexicon(snapshot))))


def _scanned(snapshot: Snapshot, lemmatise: bool, unfiltered: bool) -> list[int]:
    """Return the number of usages of each word that a scan may read."""

    def count() -> list[int]:
        words, _ = words_to_scan(snapshot, lemmatise, min_count=1, unfiltered=unfiltered)
        if not snapshot.manifest.is_encoded:
            words |= commonest_words(snapshot, lemmatise, unfiltered, WORDS_OF_A_SCAN)
        most = 2 * LINES_OF_A_SCAN + LINES_OF_A_CORE
        return [_vectors_of(snapshot, forms, most) for forms in words.values()]

    return snapshot.memoised(("scanned", lemmatise, unfiltered), count)


def _of_search(snapshot: Snapshot, width: int, asked: Mapping[str, Any]) -> Cost:
    is_scan = asked.get("exact")
    if asked.get("word"):
        rows = _usages_of(snapshot, asked["word"], asked.get("lemmatise", True))
    else:
        is_scan = is_scan or width > MOST_AXES  # which has no index
        rows = len(snapshot) if is_scan or asked.get("within") else 0
    memory = bytes_needed(width, _one_block(rows), _one_block(rows))
    if asked.get("rerank"):
        each = max(FEWEST_CANDIDATES, CANDIDATES_PER_NEIGHBOUR * asked["k"])
        starts = len(asked["sentence"] or asked["id"] or asked.get("vector") or ())
        rows = _one_block(min(len(snapshot), each) * starts)
        memory = max(memory, bytes_needed(snapshot.manifest.view(FULL).axes, rows, rows))
    if is_scan or not (snapshot.manifest.is_encoded or snapshot.manifest.is_selective):
        return Cost(Kind.ANALYSES, memory)
    return Cost(Kind.LOOKUPS if asked.get("sentence") else Kind.SEARCHES, memory)


def _of_scan(kind: Kind, width: int, usages: list[int], most_bytes: int) -> Cost:
    """Each thread holds one batch, or one larger word. Batches leave half the memory to others."""
    per_usage = bytes_needed(width, usages=1, vectors=1)
    batch = most_bytes // (2 * LOCAL_THREADS)
    at_once = sum(max(count * per_usage, batch) for count in heapq.nlargest(LOCAL_THREADS, usages))
    return Cost(kind, min(at_once, sum(usages) * per_usage), batch)


def _one_block(rows: int) -> int:
    """Return how many of so many rows are read at once."""
    return len(next(in_blocks(range(rows)), ()))
