"""The orders of a concordance. Each reads only what it needs, and texts only a block at a time."""

import unicodedata
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import NotFoundError
from polyseme.query.backend import paired_distances
from polyseme.query.columns import Coded, coded_columns
from polyseme.query.footprint import claim_usages
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.text.dates import day_range
from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word
from polyseme.types import Doubles, Metric, Rows, Vectors

_SOURCE = ("corpus", "document", "file")
_PLACE = ("line", "offset", "start")
_WORDS_COMPARED = 5  # on one side of the target
_WINDOW_CHARACTERS = 100  # that are searched for those, since a text may be a whole book
_TEXTS_AT_ONCE = 2048


class Landmark(NamedTuple):
    """The vector of a usage or a definition, in a space where lines have a distance from it."""

    space: VectorSpace
    vector: Vectors
    metric: Metric


def by_date(snapshot: Snapshot, rows: Rows) -> Rows:
    """Return the order of `rows` by date, with the undated last, and then as they were written."""
    checkpoint()
    labels = ["date", *_SOURCE]
    table = snapshot.table(rows, [*labels, *_PLACE], coded=labels)
    coded = coded_columns(table, labels)
    keys = [date_ranks(coded["date"])]
    keys += [coded[name].codes for name in _SOURCE]
    keys += [table[name].to_numpy() for name in _PLACE]
    return np.lexsort(keys[::-1])


def date_ranks(dates: Coded) -> Rows:
    """Rank each row by the first day of its date, with the undated last."""
    first_days = [day_range(date)[0] for date in dates.values.drop_null().to_pylist()]
    rank_of = {day: rank for rank, day in enumerate(sorted(set(first_days)))}
    ranks = np.array([*(rank_of[day] for day in first_days), len(rank_of)])
    return np.asarray(ranks[dates.codes])


def context_ranks(snapshot: Snapshot, rows: Rows, side: Literal["left", "right"]) -> Rows:
    """Rank each row by the words on one side of its target, going outwards from it."""
    language = snapshot.manifest.language
    keys = []
    for block in in_blocks(rows, _TEXTS_AT_ONCE):
        checkpoint()
        table = snapshot.table(block, ["text", "start", "end"])
        coded = table["text"].combine_chunks()
        texts = coded.dictionary.to_pylist()
        numbers = coded.indices.to_pylist()
        if side == "left":
            starts = zip(numbers, table["start"].to_pylist(), strict=True)
            words = [_words_before(texts[number], start, language) for number, start in starts]
        else:
            ends = zip(numbers, table["end"].to_pylist(), strict=True)
            words = [_words_after(texts[number], end, language) for number, end in ends]
        keys.append(pa.array([_sort_key(each, language) for each in words], pa.string()))
    ranks = pc.rank(pa.chunked_array(keys, pa.string()), tiebreaker="dense")
    return np.asarray(ranks.to_numpy(), np.int64)


def fits_of(snapshot: Snapshot, rows: Rows) -> Doubles:
    """Return the fit of each row's tag. It is NaN without a tag, and NumPy sorts that last."""
    checkpoint()
    fits = snapshot.table(rows, ["fit"])["fit"]
    if len(rows) and fits.null_count == len(rows):
        raise NotFoundError("None of these usages has a tag, and so a fit. Run `polyseme tag`.")
    return np.asarray(fits.fill_null(np.nan), np.float64)


def distances_to(landmark: Landmark, rows: Rows) -> Doubles:
    """Return the distance of each row from the `landmark`."""
    space, vector, metric = landmark
    distances = [np.empty(0)]
    for block in in_blocks(rows):
        checkpoint()
        claim_usages(space, len(rows), with_vectors=len(block))
        vectors = space.vectors(block)
        distances.append(paired_distances(np.broadcast_to(vector, vectors.shape), vectors, metric))
    return np.concatenate(distances).clip(0)


def _words_before(text: str, start: int, language: str) -> list[str]:
    window = text[max(0, start - _WINDOW_CHARACTERS) : start]
    return [window[first:last] for first, last in reversed(tokens(window, language))]


def _words_after(text: str, end: int, language: str) -> list[str]:
    window = text[end : end + _WINDOW_CHARACTERS]
    return [window[first:last] for first, last in tokens(window, language)]


def _sort_key(words: list[str], language: str) -> str:
    """Ignore case, and part accents from their letters, so that é sorts with e and not after z."""
    folded = (fold_word(word, language) for word in words[:_WORDS_COMPARED])
    return unicodedata.normalize("NFKD", " ".join(folded))
