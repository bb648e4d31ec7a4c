"""Names for senses without a dictionary: the other words whose usages lie nearest to them.

docs/methods/senses.md says how the figures were chosen.
"""

import hashlib
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from polyseme.query.distances import unit
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.usages import read_words
from polyseme.query.words import forms_of, lexicon, words_to_scan
from polyseme.store.cache import Arrays, cached
from polyseme.store.space import VectorSpace, batches
from polyseme.types import Vectors

HOW_TO_GET_THEM = (
    "Too few other words have vectors to name the senses by. "
    "`polyseme encode STORE --top 2000 --sample 10 --strata corpus` encodes enough."
)

_WORDS_SHOWN = 3
_FEWEST_WORDS = 100  # among fewer, even the nearest is seldom near
_MOST_WORDS = 6000  # the commonest
_MOST_VALUES = 1 << 24  # so that wide vectors take fewer words
_ROWS_AT_ONCE = 1 << 20
_USAGES_OF_A_WORD = 32
_USAGES_OF_A_MATCH = 5  # the nearest of those, which stand for one of the word's senses
_USAGES_OF_A_CENTRE = 500
_LEAST_COSINE = 0.5
_STEPS = 127  # of a coordinate, in one byte
_RULES = 1  # in the cache's key. Raise it with any change to `_draw`.


def similar_words(found: WordSenses, indices: Sequence[int] = ()) -> list[tuple[str, ...]]:
    """Return the words nearest to each of a word's senses, or to those with these `indices`."""
    usages = found.usages
    words, origin, points = _other_words(usages.space)
    snapshot = usages.space.snapshot
    own_forms = {own for form in usages.forms for own in forms_of(snapshot, form, lemmatise=True)}

    def nearest(index: int) -> tuple[str, ...]:
        places = usages.sample(found.members(index), _USAGES_OF_A_CENTRE)
        if not words or not len(places):
            return ()
        centre = unit(unit(usages.vectors_at(places)).mean(axis=0) - origin)
        cosines = np.sort(points @ centre, axis=1)[:, -_USAGES_OF_A_MATCH:].mean(axis=1)
        order = np.argsort(-cosines, kind="stable")
        near = (words[number] for number in order[cosines[order] >= _LEAST_COSINE])
        others = (word for word in near if own_forms.isdisjoint(forms_of(snapshot, word, True)))
        return tuple(islice(others, _WORDS_SHOWN))

    return [nearest(index) for index in indices or range(len(found.senses))]


def lacks_other_words(space: VectorSpace) -> bool:
    """Say whether senses have no similar words only because too little of the text is encoded."""
    words, _, _ = _other_words(space)
    counts = lexicon(space.snapshot).counts.values()
    return not words and sum(count >= _USAGES_OF_A_MATCH for count in counts) > 2 * _FEWEST_WORDS


def _other_words(space: VectorSpace) -> tuple[list[str], Vectors, Vectors]:
    """Return the words, their mean, and the directions from it of some usages of each."""
    snapshot = space.snapshot
    manifest = snapshot.manifest

    def load() -> tuple[list[str], Vectors, Vectors]:
        # Labels and tags are in other parts, so they leave the cache as it is.
        parts = [part.sha256 for own in manifest.segments for part in own.vectors.values()]
        parts += [own.words.sha256 for own in manifest.volumes or manifest.segments]
        key = repr((_RULES, space.spec, manifest.language, manifest.forms, parts))
        digest = hashlib.sha256(key.encode()).hexdigest()
        arrays = cached(snapshot.root, "words", digest, lambda: _draw(space), is_sole=True)
        words = arrays["words"].tobytes().decode().splitlines()
        return words, arrays["origin"], arrays["points"].astype(np.float32) / _STEPS

    return snapshot.memoised(("other words", space.spec), load, lasting=True)


def _draw(space: VectorSpace) -> Arrays:
    snapshot = space.snapshot
    frequent, _ = words_to_scan(snapshot, True, _USAGES_OF_A_MATCH, unfiltered=False)
    counts = lexicon(snapshot).counts
    ranked = sorted(frequent.items(), key=lambda pair: -sum(counts[form] for form in pair[1]))
    ranked = ranked[: min(_MOST_WORDS, _MOST_VALUES // (_USAGES_OF_A_WORD * space.width))]
    ranked = sorted(ranked) if len(ranked) >= _FEWEST_WORDS else []

    points = np.zeros((len(ranked), _USAGES_OF_A_WORD, space.width), np.float32)
    rows = ((pair, snapshot.vocabulary.runs([pair[1]]).rows()[0]) for pair in ranked)
    read = (read_words(space, batch, hold=False) for batch in batches(rows, _ROWS_AT_ONCE))
    drawn = [
        usages.rows[usages.sample(np.arange(len(usages)), _USAGES_OF_A_WORD)]
        for usages in chain.from_iterable(read)
    ]
    for number, vectors in space.grouped(enumerate(drawn)):
        points[number, : len(vectors)] = unit(vectors)
    is_drawn = points.any(axis=2)
    origin = points.sum(axis=(0, 1)) / max(1, is_drawn.sum())
    points[is_drawn] = unit(points[is_drawn] - origin)
    # One text, since an array of strings would pad each to the longest.
    words = np.frombuffer("\n".join(word for word, _ in ranked).encode(), np.uint8)
    return {"words": words, "origin": origin, "points": (points * _STEPS).round().astype(np.int8)}
