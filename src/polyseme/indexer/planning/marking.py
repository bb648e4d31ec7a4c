"""The two tasks that give a chunk's usages their states: before the draw, and after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.chunks import Chunk, ChunkUsages, State, States, with_context
from polyseme.indexer.planning.sampling import Candidates, Cap
from polyseme.indexer.planning.stored import StoredUsages
from polyseme.indexer.units import ChunkTexts
from polyseme.types import Rows

# Rough figures, for the estimate only.
_BYTES_PER_CHARACTER = 0.4
_BYTES_PER_COUNT = 2.5


class Outcome(NamedTuple):
    """What is to become of a chunk's usages."""

    counts: dict[tuple[int, State], int]  # by the number of their file, and their state
    texts: ChunkTexts
    needs_model: bool
    table_bytes: int


@dataclass(frozen=True)
class Marker:
    """The task that marks all that can be told of a chunk's usages without the other chunks."""

    void: Sequence[int]
    stored: StoredUsages
    cap: Cap | None

    def mark(self, chunk_with_repeats: tuple[Chunk, Rows]) -> Candidates | None:
        """Write the states, and return the usages that may be drawn if there is a limit."""
        chunk, repeated = chunk_with_repeats
        usages = ChunkUsages(chunk, ["line"])
        states = np.full(len(usages), State.NEW, np.uint8)
        states[repeated] = State.REPEATED_ID
        states[np.isin(usages.input, self.void)] = State.VOID
        self.stored.mark(chunk, states)
        candidates = self.cap.mark(chunk, states) if self.cap else None
        chunk.write_states(states)
        return candidates


def settle(context: int, chunk_with_drawn: tuple[Chunk, Rows]) -> Outcome:
    """The task that adds a chunk's share of the sample to its new usages, and sums them up."""
    chunk, drawn = chunk_with_drawn
    states = chunk.states()
    if len(drawn):
        states[drawn] = State.NEW
        chunk.write_states(states)
    usages = ChunkUsages(chunk, ["vector"])
    pairs, sizes = np.unique(
        usages.input.astype(np.int64) * len(State) + states, return_counts=True
    )
    counts = {
        (pair // len(State), State(pair % len(State))): size
        for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True)
    }
    lacks_vector = usages.usages["vector"].is_null().to_numpy()
    needs_model = bool(lacks_vector[states == State.NEW].any())
    texts = chunk.read("texts")["text"]
    table_bytes = _table_bytes(chunk, texts, usages, states, context)
    return Outcome(counts, ChunkTexts.of(texts, usages, states), needs_model, table_bytes)


def _table_bytes(
    chunk: Chunk, texts: pa.ChunkedArray, usages: ChunkUsages, states: States, context: int
) -> int:
    own = np.flatnonzero(np.bincount(usages.sentence[states == State.NEW]))
    is_kept, _ = with_context(usages.sentences, own, context)
    kept = np.unique(usages.sentences["text"].to_numpy()[is_kept])
    characters = int(pc.utf8_length(texts).to_numpy()[kept].sum())
    counts = len(chunk.read("counts", ["count"]))
    return round(characters * _BYTES_PER_CHARACTER + counts * _BYTES_PER_COUNT)
