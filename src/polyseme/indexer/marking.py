"""Deciding which of a chunk's usages are new: not repeated, not stored, and drawn."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.indexer.chunks import ID_COLUMNS, Chunk, ChunkUsages, State, States, with_context
from polyseme.indexer.sampling import Candidates, Cap
from polyseme.indexer.tasks import ChunkTexts
from polyseme.runtime.executor import Executor
from polyseme.store.lookup import sources_named_by
from polyseme.store.manifest import Segment
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import joined_keys, read_table
from polyseme.types import Mask, Rows

_DIGEST = np.dtype("S16")

_ANYWHERE = (0, np.iinfo(np.int64).max)
_POSITIONS_PER_LINE = 1 << 40

# Rough figures, for the estimate only.
_BYTES_PER_CHARACTER = 0.4
_BYTES_PER_COUNT = 2.5


class _Ids(NamedTuple):
    """Some of a chunk's usages, with a digest of each one's corpus and id."""

    rows: NDArray[np.int32]
    digests: NDArray[np.bytes_]
    named_sources: set[str]  # the files that given ids were derived from, as in an export


def repeated_rows(
    chunks: Sequence[Chunk], keys: Sequence[str], void: Collection[int], executor: Executor
) -> dict[Chunk, Rows]:
    """Return the rows of each chunk that repeat an id.

    Args:
        chunks: The input, in order.
        keys: The key of each of the job's files.
        void: The numbers of the files that give nothing.
        executor: Where the tasks run.
    """
    marked = [chunk for chunk in chunks if chunk.has_marked]
    ids = dict(zip(marked, executor.map(partial(_ids, void, ()), marked), strict=True))

    # The ids of running words are derived from distinct places. So they can clash only if their
    # file is read twice, or is also there as an export.
    clashing = {key for key, count in Counter(keys).items() if count > 1}
    clashing.update(*(found.named_sources for found in ids.values()))
    suspects = [number for number, key in enumerate(keys) if key in clashing]
    again = [chunk for chunk in chunks if not set(chunk.inputs).isdisjoint(suspects)]
    ids.update(zip(again, executor.map(partial(_ids, void, suspects), again), strict=True))

    in_order = [chunk for chunk in chunks if chunk in ids]
    if not in_order:
        return {}
    digests = np.concatenate([ids[chunk].digests for chunk in in_order])
    is_repeated = np.ones(len(digests), np.bool_)
    is_repeated[np.unique(digests, return_index=True)[1]] = False
    ends = np.cumsum([len(ids[chunk].rows) for chunk in in_order])
    return {
        chunk: ids[chunk].rows[is_own_repeated].astype(np.int64)
        for chunk, is_own_repeated in zip(in_order, np.split(is_repeated, ends[:-1]), strict=True)
    }


def _ids(void: Collection[int], suspects: Collection[int], chunk: Chunk) -> _Ids:
    """Digest the ids of the usages that were given one by one, and of the `suspects` files."""
    usages = ChunkUsages(chunk, ID_COLUMNS)
    may_clash = usages.sentences["is_marked"].to_numpy()[usages.sentence]
    may_clash |= np.isin(usages.input, list(suspects))
    rows = np.flatnonzero(may_clash & ~np.isin(usages.input, list(void)))

    named = usages.table(rows, ["corpus"]).append_column("id", usages.ids(rows))
    names = joined_keys(named, ["corpus", "id"]).cast(pa.binary()).to_pylist()
    digests = [hashlib.blake2b(name, digest_size=_DIGEST.itemsize).digest() for name in names]

    given = usages.table(rows, ["id", "source"])
    sources = sources_named_by(given["id"])
    foreign = pc.unique(sources.filter(pc.not_equal(sources, given["source"])))
    return _Ids(rows.astype(np.int32), np.array(digests, _DIGEST), set(foreign.to_pylist()))


class _Extent(NamedTuple):
    """The first and last line, and offset, of a file's usages in a segment or a chunk."""

    lines: tuple[int, int]
    offsets: tuple[int, int]

    def meets(self, other: "_Extent") -> bool:
        return all(
            ours[0] <= theirs[1] and theirs[0] <= ours[1]
            for ours, theirs in zip(self, other, strict=True)
        )


@dataclass(frozen=True)
class StoredUsages:
    """The store, with what a task needs to find its usages without reading them all.

    Attributes:
        snapshot: The store, without any usages that the job replaces.
        extents: For each of the job's files that the store has usages from, the segments that do.
        older_sources: Those of the files that were first read by older rules.
    """

    snapshot: Snapshot
    extents: dict[str, list[tuple[int, _Extent]]]
    older_sources: Set[str]

    @classmethod
    def of(
        cls, snapshot: Snapshot, keys: Set[str], older_sources: Set[str], *, knows_any: bool
    ) -> "StoredUsages":
        """Find where the files with these keys have usages, if the store `knows_any` of them."""
        extents: dict[str, list[tuple[int, _Extent]]] = {}
        for number, segment in enumerate(snapshot.manifest.segments):
            # Ids derived from fresh files can meet only given ones, so most appends read nothing.
            if knows_any or segment.given_ids:
                for key, extent in _extents(_origins(snapshot, segment)):
                    if key in keys:
                        extents.setdefault(key, []).append((number, extent))
        return cls(snapshot, extents, older_sources)

    def mark(self, chunk: Chunk, states: States) -> None:
        """Mark the new usages whose ids the store has, for the same usage or for another."""
        if not len(self.snapshot):
            return
        if not chunk.has_marked and self.extents.keys().isdisjoint(_sources(chunk)):
            return
        usages = ChunkUsages(chunk, [*ID_COLUMNS, "word", "sense"])
        rows = np.flatnonzero(states == State.NEW)
        from_same_files = self._rows_from_same_files(usages, rows)
        candidates = np.union1d(from_same_files, self._rows_with_given_ids(usages, rows))
        if not len(candidates):
            return

        planned = usages.table(rows, ["corpus"]).append_column("id", usages.ids(rows))
        stored = self.snapshot.table(candidates, planned.column_names)
        key = planned.column_names
        twins = pc.index_in(joined_keys(planned, key), joined_keys(stored, key))
        has_twin = twins.is_valid().to_numpy(zero_copy_only=False)
        stored_rows = candidates[twins.drop_null().to_numpy()]
        states[rows[has_twin]] = self._compare(chunk, usages, rows[has_twin], stored_rows)
        if self.older_sources:
            states[rows[self._overlaps_older(usages, rows, from_same_files)]] = State.STORED

    def _rows_from_same_files(self, usages: ChunkUsages, rows: Rows) -> Rows:
        """Return the store's rows whose ids may be derived from the same places as these."""
        keys_by_segment: dict[int, list[str]] = {}
        for key, extent in _extents(usages.table(rows, ["source", "line", "offset"])):
            for number, stored_extent in self.extents.get(key, ()):
                if extent.meets(stored_extent):
                    keys_by_segment.setdefault(number, []).append(key)
        found = [np.empty(0, np.int64)]
        for number, keys in sorted(keys_by_segment.items()):
            origins = _origins(self.snapshot, self.snapshot.manifest.segments[number])
            is_wanted = pc.is_in(origins["source"], pa.array(keys)).to_numpy()
            found.append(self.snapshot.offsets[number] + np.flatnonzero(is_wanted))
        return np.concatenate(found)

    def _rows_with_given_ids(self, usages: ChunkUsages, rows: Rows) -> Rows:
        given = usages.table(
            rows[usages.usages["id"].is_valid().to_numpy()[rows]], ["corpus", "id"]
        )
        found = [np.empty(0, np.int64)]
        corpora = pc.unique(given["corpus"]).to_pylist()
        for corpus in self.snapshot.counts("corpora").keys() & corpora:
            ids = given["id"].filter(pc.equal(given["corpus"], corpus)).to_pylist()
            found.append(self.snapshot.rows_with_ids(ids, corpus))
        return np.concatenate(found)

    def _compare(self, chunk: Chunk, usages: ChunkUsages, rows: Rows, stored_rows: Rows) -> States:
        """Return the state of each of `rows`, given the row of the store that has its id."""
        planned = usages.table(rows, ["start", "end", "word", "sense", "source", "id"])
        stored = self.snapshot.table(stored_rows, ["start", "end", "word", "sense"])

        def differs(name: str) -> Mask:
            ours = planned[name].cast(stored[name].type)
            return np.asarray(pc.not_equal(ours, stored[name]).fill_null(True), np.bool_)

        # An id that is made from this very file needs no proof that it means the same usage.
        named = pc.equal(sources_named_by(planned["id"]), planned["source"]).fill_null(False)
        is_foreign = planned["id"].is_valid().to_numpy() & ~named.to_numpy()
        is_other = is_foreign & (differs("start") | differs("end"))
        to_read = np.flatnonzero(is_foreign & ~is_other)
        texts = usages.text[rows[to_read]]
        is_other[to_read] = self._texts_differ(chunk, texts, stored_rows[to_read])

        has_sense = planned["sense"].is_valid().to_numpy()
        cases = {
            State.TAKEN_ID: is_other,
            State.OTHER_WORD: differs("word"),
            State.STORED_WITH_OTHER_SENSE: is_foreign & has_sense & differs("sense"),
        }
        return np.select(list(cases.values()), list(cases), State.STORED).astype(np.uint8)

    def _texts_differ(self, chunk: Chunk, numbers: Rows, stored_rows: Rows) -> Mask:
        """Compare the chunk's texts with the store's, without a copy of a text for each usage."""
        differs = np.zeros(len(numbers), np.bool_)
        texts = chunk.read("texts")["text"].combine_chunks()
        for places in in_blocks(np.argsort(stored_rows)):
            stored = self.snapshot.table(stored_rows[places], ["text"])["text"].combine_chunks()
            same_text = pc.index_in(stored.dictionary, texts).fill_null(-1).to_numpy()
            differs[places] = same_text[stored.indices.to_numpy()] != numbers[places]
        return differs

    def _overlaps_older(self, usages: ChunkUsages, rows: Rows, stored_rows: Rows) -> Mask:
        """Say which of `rows` lie on a word that older rules have cut or folded in another way."""
        columns = ["source", "corpus", "line", "offset", "start", "end", "word"]
        planned = usages.table(rows, columns)
        stored = self.snapshot.table(stored_rows, columns)
        is_older = pc.is_in(stored["source"], pa.array(self.older_sources, pa.string())).to_numpy()
        stored = stored.filter(is_older & ~_is_phrase(stored))
        if not len(stored):
            return np.zeros(len(rows), np.bool_)

        lines = pc.unique(joined_keys(stored, columns[:3]))
        stored_starts, stored_ends = _positions(stored, lines)
        order = np.argsort(stored_starts)
        furthest_end = np.maximum.accumulate(stored_ends[order])
        starts, ends = _positions(planned, lines)
        before_end = np.searchsorted(stored_starts[order], ends)
        overlaps: Mask = (before_end > 0) & (furthest_end[before_end - 1] > starts)
        has_no_id = usages.usages["id"].is_null().to_numpy()[rows]
        overlaps &= has_no_id & ~_is_phrase(planned)
        return overlaps


def _sources(chunk: Chunk) -> Sequence[str]:
    keys: list[str] = pc.unique(chunk.read("passages", ["source"])["source"]).to_pylist()
    return keys


def _origins(snapshot: Snapshot, segment: Segment) -> pa.Table:
    """Return the file, line and offset that each id is derived from, or nulls where unknown."""
    table = read_table(snapshot.root, segment.usages, ["id", "source", "line", "offset"])
    is_derived = table["id"].is_null()
    return pa.table(
        {
            "source": pc.if_else(is_derived, table["source"], sources_named_by(table["id"])),
            "line": pc.if_else(is_derived, table["line"], None),
            "offset": pc.if_else(is_derived, table["offset"], None),
        }
    )


def _extents(origins: pa.Table) -> list[tuple[str, _Extent]]:
    bounds = [(name, bound) for name in ("line", "offset") for bound in ("min", "max")]
    everywhere = pc.ScalarAggregateOptions(skip_nulls=False)
    groups = origins.group_by("source", use_threads=False)
    extents = []
    for row in groups.aggregate([(*bound, everywhere) for bound in bounds]).to_pylist():
        extent = _Extent(_ANYWHERE, _ANYWHERE)
        if row["line_min"] is not None:
            lines = row["line_min"], row["line_max"]
            extent = _Extent(lines, (row["offset_min"], row["offset_max"]))
        extents.append((row["source"], extent))
    return extents


def _is_phrase(usages: pa.Table) -> Mask:
    """A phrase lies on its words under any rules."""
    return np.asarray(pc.match_substring(usages["word"].cast(pa.string()), " "), np.bool_)


def _positions(usages: pa.Table, lines: pa.Array) -> tuple[Rows, Rows]:
    """Return where usages start and end, with all `lines` laid end to end. Others come first."""
    keys = joined_keys(usages, ["source", "corpus", "line"])
    line = pc.index_in(keys, lines).fill_null(-1).to_numpy().astype(np.int64)
    origin = line * _POSITIONS_PER_LINE + usages["offset"].to_numpy()
    return origin + usages["start"].to_numpy(), origin + usages["end"].to_numpy()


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
