"""Finding the usages of a chunk that the store has. Only those that matter are read."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.chunks import ID_COLUMNS, Chunk, ChunkUsages, State, States
from polyseme.store.lookup import sources_named_by
from polyseme.store.manifest import Segment
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import joined_keys, read_table
from polyseme.types import Mask, Rows

_ANYWHERE = (0, np.iinfo(np.int64).max)
_POSITIONS_PER_LINE = 1 << 40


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
