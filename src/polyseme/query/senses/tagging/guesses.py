"""The best sense for each usage, with its fit and its confidence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.query.senses.tagging.candidates import Choice
from polyseme.query.senses.tagging.evidence import Evidence
from polyseme.query.senses.tagging.fit import calibration_of
from polyseme.query.senses.tagging.smoothing import MOST_PEERS, smoothed
from polyseme.readers.dictionary import Entry
from polyseme.runtime.progress import Advance
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace
from polyseme.store.tower import COSINE_SCALE
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Rows, Vectors

_USAGES_AT_ONCE = 4096


class Guesses(NamedTuple):
    """For some rows of the store, the number of the best entry, its fit and its confidence."""

    rows: Rows
    best: Rows
    fits: Doubles
    confidences: Doubles

    def fits_none(self, least_fit: float) -> Mask:
        """Mark the usages that no known sense fits, by their fit as it will be stored."""
        return np.asarray(self.fits.round(4) < least_fit)

    def as_tags(self, entries: Sequence[Entry], least_fit: float) -> pa.Table:
        """Return the table that `set_tags` takes."""
        # Each entry comes again as "none of these", under its own headword.
        numbers = self.best + len(entries) * self.fits_none(least_fit)
        texts = {
            "tag": [entry.sense for entry in entries] + [NONE_OF_THESE] * len(entries),
            "headword": [entry.word for entry in entries] * 2,
            "definition": [entry.definition or None for entry in entries] + [None] * len(entries),
        }
        coded = {
            name: pa.array(values, pa.string()).dictionary_encode().take(numbers)
            for name, values in texts.items()
        }
        return pa.table(coded | {"fit": self.fits, "confidence": self.confidences})


class _Block(NamedTuple):
    """Rows of one word and the numbers of its senses. Without `peers`, the rows are all it has."""

    rows: Rows
    senses: Rows
    peers: Vectors | None


def guess_senses(
    space: VectorSpace,
    choices: Sequence[Choice],
    entries: Sequence[Entry],
    evidence: Evidence,
    advance: Advance,
) -> Guesses:
    """Choose among each usage's senses. `evidence` is about `entries`, in their order."""
    calibration = calibration_of(space.snapshot.manifest.encoder)
    pieces = [Guesses(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))]
    for (rows, senses, peers), vectors in space.grouped(_blocks(space, choices, entries, evidence)):
        checkpoint()
        scores = evidence.scores(smoothed(vectors, vectors if peers is None else peers), senses)
        best_scores = scores.max(axis=1)
        confidences = 1 / np.exp(COSINE_SCALE * (scores - best_scores[:, None])).sum(axis=1)
        best = senses[scores.argmax(axis=1)]
        pieces.append(Guesses(rows, best, calibration.fit(best_scores), confidences))
        advance(len(rows))
    return Guesses(*map(np.concatenate, zip(*pieces, strict=True)))


def _blocks(
    space: VectorSpace, choices: Sequence[Choice], entries: Sequence[Entry], evidence: Evidence
) -> Iterator[tuple[_Block, Rows]]:
    """Yield a few rows at a time, as `VectorSpace.grouped` takes them."""
    numbers = {entry: number for number, entry in enumerate(entries)}
    for word, its_entries in choices:
        senses = np.array([numbers[entry] for entry in its_entries])
        senses = senses[evidence.is_known[senses]]
        if not len(senses):
            continue
        peers = None
        if len(word.rows) > MOST_PEERS:
            peers = space.vectors(word.rows[:: len(word.rows) // MOST_PEERS + 1])
        for rows in in_blocks(word.rows, _USAGES_AT_ONCE):
            yield _Block(rows, senses, peers), rows
