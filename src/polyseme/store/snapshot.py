"""A store as one manifest describes it. Rows are numbered through the segments, in order."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import fields, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from polyseme.errors import NotFoundError, listing
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import release_freed_memory
from polyseme.runtime.temporary import TemporaryFolder
from polyseme.store.copies import Cells, Copies, Copy, copy_of, hold_copies
from polyseme.store.lookup import (
    DERIVED_ID,
    Vocabulary,
    WantedIds,
    id_candidates,
    sorted_ids,
    usage_id,
    usage_ids,
)
from polyseme.store.manifest import Manifest, Segment, read_manifest
from polyseme.store.tables import (
    METADATA_PREFIX,
    TAG_FIELDS,
    TAGS,
    USAGES,
    metadata_field,
    read_table,
    read_tags,
    unpack_table,
    with_columns,
)
from polyseme.store.vectors import read_vectors, unpack_vectors
from polyseme.types import Doubles, Rows, Usage

Value = TypeVar("Value")

USAGE_FIELDS = tuple(field.name for field in fields(Usage) if field.name != "metadata")
_STORED_FIELDS = {*USAGE_FIELDS} - {"id", "word", "text"}
RECENT_SENSES = "recent senses"  # a memo that refers back to its snapshot
_BLOCK_ROWS = 16384
_FEW_ROWS = 256  # which are quicker to read one by one
_CODED_TEXT = pa.dictionary(pa.int32(), pa.large_string())
_CODED_USAGES = USAGES.set(0, pa.field("text", _CODED_TEXT))


class FairSample(NamedTuple):
    """What a query may count of the rows, when some usages of its words have no vector.

    Attributes:
        unfair: The rows that a period must not count, by its subset.
        rows: Those that stand for more or fewer usages than one, in their word's clusters.
        weights: For how many. A row that must not shape the clusters has 0.
    """

    unfair: Mapping[Hashable, Rows] = {}
    rows: Rows = np.empty(0, np.int64)
    weights: Doubles = np.empty(0)

    @classmethod
    def joined(cls, samples: Sequence["FairSample"]) -> "FairSample":
        """Return the samples of several words in the same periods as one."""
        unfair, rows, weights = zip(*samples, strict=True)
        by_period = {key: np.concatenate([own[key] for own in unfair]) for key in unfair[0]}
        return cls(by_period, np.concatenate(rows), np.concatenate(weights))

    @property
    def digest(self) -> int:
        """A hash that tells samples apart."""
        arrays = [self.rows, self.weights, *self.unfair.values()]
        return hash(tuple(each.tobytes() for each in arrays))

    def weights_of(self, rows: Rows) -> Doubles:
        """Return how many usages each of some rows stands for in its word's clusters."""
        if not len(self.rows):
            return np.ones(len(rows))
        places = pc.index_in(rows, pa.array(self.rows)).fill_null(-1).to_numpy()
        return np.asarray(np.append(self.weights, 1)[places])


class Snapshot:
    """Read access to one commit. It takes no lock, and never sees a later commit.

    Its rows are the usages that have a vector. `text.text_of` has all the others.

    Attributes:
        fair: Which rows a query may count, if some usages of its words have no vector.
        folders: Where those segments are that a query has encoded, and could not commit.
    """

    def __init__(self, root: Path, manifest: Manifest, fair: FairSample | None = None) -> None:
        self.root = root
        self.manifest = manifest
        self.fair = fair or FairSample()
        self.folders: tuple[TemporaryFolder, ...] = ()
        self._memo: dict[Hashable, Any] = {}
        self._lasting: dict[Hashable, Any] = {}
        self._last_sought = set[str](), np.empty(0, np.int64)
        self._copies: list[Copies] = []
        # The first row of each segment, and lastly the number of rows.
        self.offsets = np.cumsum([0, *(segment.rows for segment in manifest.segments)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.root, self.manifest, self.fair)  # a task gets no caches

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def memoised(
        self, key: Hashable, compute: Callable[[], Value], *, lasting: bool = False
    ) -> Value:
        """Return what `compute` gives, which is kept under `key` as long as the snapshot lasts.

        What is `lasting` depends on no label, tag or saved sense, and outlives a change to those.
        """
        memo = self._lasting if lasting else self._memo
        if key not in memo:
            memo[key] = compute()
        value: Value = memo[key]
        return value

    def recent(
        self, kind: str, most: int, size_of: Any = None, *, lasting: bool = False
    ) -> Callable[[Hashable, Callable[[], Value]], Value]:
        """Return such a memo that keeps only the latest values, while their sizes fit in `most`."""

        def bounded() -> Callable[[Hashable, Callable[[], Value]], Value]:
            keeping = cached(LRUCache(most, size_of), lambda key, _: key, Lock())
            return keeping(lambda _, compute: compute())

        return self.memoised(kind, bounded, lasting=lasting)

    def keep_warm(self) -> None:
        """Let the parts that are read often have copies, for as long as this snapshot lasts."""
        self._copies = hold_copies(self.root, self.manifest.parts())

    def copies(self, view: str | None = None) -> list[Copy]:
        """Return the copies of the segments' tables and of one view, which may yet be loaded."""
        self.keep_warm()
        segments = self.manifest.segments
        name = self.manifest.view(view).name
        tables = [
            part for own in segments for part in own.parts() if part not in own.vectors.values()
        ]
        arrays = [own.vectors[name] for own in segments if name in own.vectors]
        copies = [copy_of(self.root, part, unpack_table) for part in tables]
        return copies + [copy_of(self.root, part, unpack_vectors) for part in arrays]

    def warm(self, progress: Progress, view: str | None = None) -> None:
        """Make or check those copies, and the ones of the ids, ahead of any query."""
        copies = self.copies(view)
        copies += [copy_of(self.root, own.usages, sorted_ids) for own in self.manifest.segments]
        with progress.bar("Unpacking the usages", len(copies)) as advance:
            for copy in copies:
                copy.load()
                advance(1)
        release_freed_memory()

    def followed_by(self, manifest: Manifest) -> "Snapshot":
        """Return a later commit, with what has been read of this one and still holds."""
        if senses := self._memo.get(RECENT_SENSES):
            senses.cache_clear()  # so that this one is freed at once
        later = Snapshot(self.root, manifest)
        if manifest.without_senses() == self.manifest.without_senses():
            later._lasting = self._lasting
        return later

    def of(self, segments: Sequence[Segment]) -> "Snapshot":
        """Return a snapshot of only these segments."""
        return Snapshot(self.root, replace(self.manifest, segments=tuple(segments)))

    def with_sample(self, fair: FairSample) -> "Snapshot":
        """Return the same rows for a query that counts only some. What has been read is shared."""
        same = Snapshot(self.root, self.manifest)
        vars(same).update(vars(self), fair=fair)
        return same

    def dated_in(self, first_year: float, last_year: float) -> "Snapshot":
        """Return the segments that have a date which starts in these years."""
        segments = self.manifest.segments
        return self.of(
            [own for own in segments if any(first_year <= year <= last_year for year in own.years)]
        )

    def weights(self, rows: Rows) -> Rows:
        """Return how many usages each row stands for."""
        return np.ones(len(rows), np.int64)

    def with_newest_labels(self) -> "Snapshot":
        """Return the same rows, with the labels and tags that they have by now."""
        newest = {segment.words: segment for segment in read_manifest(self.root).segments}
        return self.of([newest.get(segment.words, segment) for segment in self.manifest.segments])

    def require_corpus(self, corpus: str) -> None:
        """Refuse a corpus that the store does not have."""
        corpora = self.counts("corpora")
        if corpus not in corpora:
            raise NotFoundError(f"The store has no corpus {corpus!r}. It has: {listing(corpora)}.")

    @property
    def labelled(self) -> int:
        """The number of usages that have a sense."""
        return sum(segment.labelled for segment in self.manifest.segments)

    @property
    def tagged(self) -> int:
        """The number of usages that have a tag, be it "none of these"."""
        return sum(segment.tagged for segment in self.manifest.segments)

    @cached_property
    def metadata_columns(self) -> list[str]:
        """The names of the columns of metadata, in order of appearance."""
        segments = self.manifest.segments
        return list(dict.fromkeys(name for segment in segments for name in segment.columns))

    def counts(self, of: Literal["corpora", "groupings", "years"]) -> Counter[Any]:
        """Count the usages by corpus, grouping or year, from the manifest alone."""
        total: Counter[Any] = Counter()
        for segment in self.manifest.segments:
            total.update(getattr(segment, of))
        return total

    @property
    def year_span(self) -> tuple[int, int] | None:
        """The first and the last year that any date reaches to."""
        last_years = (segment.last_year for segment in self.manifest.segments)
        years = [*self.counts("years"), *(year for year in last_years if year is not None)]
        return (min(years), max(years)) if years else None

    def metadata_counts(self, column: str) -> Counter[str]:
        """Count the usages that have each value of a column of metadata."""
        field = METADATA_PREFIX + column
        counts = Counter[str]()
        for segment in self.manifest.segments:
            if segment.metadata is None or column not in segment.columns:
                continue
            values = read_table(self.root, segment.metadata, [field])[field].to_pylist()
            sizes = self.memoised(segment.usages, partial(self._usages_by_metadata, segment))
            for value, usages in zip(values, sizes.tolist(), strict=True):
                if value is not None:
                    counts[value] += usages
        return counts

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words and their rows."""
        return self.memoised("vocabulary", self._read_vocabulary, lasting=True)

    def _read_vocabulary(self) -> Vocabulary:
        words = [pa.array([], pa.string())]
        ends = [np.empty(0, np.int64)]
        for segment, offset in zip(self.manifest.segments, self.offsets, strict=False):
            table = read_table(self.root, segment.words)
            words.extend(table["word"].chunks)
            ends.append(table["end"].to_numpy() + offset)
        return Vocabulary(pa.concat_arrays(words), np.concatenate(ends), self.manifest.language)

    def segments(self) -> Iterator[tuple[Segment, Rows]]:
        """Yield each segment with its rows."""
        for number, segment in enumerate(self.manifest.segments):
            yield segment, np.arange(self.offsets[number], self.offsets[number + 1])

    def blocks(self) -> Iterator[Rows]:
        """Yield every row, in small pieces."""
        for _, rows in self.segments():
            yield from in_blocks(rows)

    def split(self, rows: Rows) -> Iterator[tuple[Segment, Rows]]:
        """Yield the segments that hold ascending `rows`, each with the rows as it numbers them."""
        bounds = np.searchsorted(rows, self.offsets)
        for number in np.flatnonzero(np.diff(bounds)):
            within = rows[bounds[number] : bounds[number + 1]] - self.offsets[number]
            yield self.manifest.segments[number], within

    def table(
        self, rows: Rows, columns: Sequence[str] = USAGE_FIELDS, coded: Sequence[str] = ()
    ) -> pa.Table:
        """Read the named fields of `rows`, in the order given.

        The `coded` are dictionary-encoded. So is `text`, which may be a whole book. A column
        of metadata is named by `tables.metadata_field`. The `tables.TAG_FIELDS` are null
        where a usage has no tag.
        """
        ascending, order = _ascending(rows)
        wanted = set(columns)
        if "id" in columns:
            wanted.update(DERIVED_ID)
        pieces = [
            self._read(segment, within, wanted, coded) for segment, within in self.split(ascending)
        ]
        table = pa.concat_tables(pieces) if pieces else _no_rows(wanted)
        if order is not None:
            table = table.take(order)
        found = dict(zip(table.column_names, table.columns, strict=True))
        if "id" in columns:
            found["id"] = usage_ids(table)
        if "word" in columns:
            found["word"] = self.vocabulary.words_at(rows)
        return pa.table({name: found[name] for name in columns})

    def stored(self, view: str, rows: Rows) -> NDArray[Any]:
        """Read the vectors of `rows` as `view` stores them, in the order given."""
        ascending, order = _ascending(rows)
        pieces = [
            read_vectors(self.root, segment.vectors[view], within)
            for segment, within in self.split(ascending)
        ]
        vectors = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        return vectors if order is None else vectors.take(order, axis=0)

    def usages(self, rows: Rows) -> list[Usage]:
        """Read `rows` as usages, in the order given."""
        texts: dict[str, str] = {}  # usages of one text share one string
        usages = []
        for record in self._records(rows, self._warm_usage, self._cold_usages):
            metadata = {
                name: value
                for name in self.metadata_columns
                if (value := record.pop(METADATA_PREFIX + name, None)) is not None
            }
            record["text"] = texts.setdefault(record["text"], record["text"])
            record["spans"] = record["spans"] and tuple(map(tuple, record["spans"]))
            usages.append(Usage(metadata=metadata, **record))
        return usages

    def names(self, rows: Rows) -> list[tuple[str, str]]:
        """Read the id and the corpus of `rows`, in the order given."""
        return self._records(
            rows,
            lambda _, cells, row: (usage_id(cells, row), cells["corpus"](row)),
            lambda cold: zip(*self.table(cold, ["id", "corpus"]).to_pydict().values(), strict=True),
        )

    def _records(
        self,
        rows: Rows,
        read_warm: Callable[[Segment, Cells, int], Value | None],
        read_cold: Callable[[Rows], Iterator[Value]],
    ) -> list[Value]:
        """Read a few rows one by one, where their usages have a copy, and the rest together."""
        found: list[Value | None] = [None] * len(rows)
        offsets = self.offsets.tolist()
        for place, row in enumerate(rows.tolist() if len(rows) <= _FEW_ROWS else ()):
            number = bisect_right(offsets, row) - 1
            for segment in self.manifest.segments[number : number + 1]:  # none without a vector
                if cells := copy_of(self.root, segment.usages, unpack_table).cells:
                    found[place] = read_warm(segment, cells, row - offsets[number])
        cold = [place for place, record in enumerate(found) if record is None]
        others = read_cold(rows[cold]) if cold else iter(())
        return [record or next(others) for record in found]

    def _warm_usage(self, segment: Segment, cells: Cells, row: int) -> dict[str, Any] | None:
        parts = filter(None, [segment.words, segment.texts, segment.metadata])
        words, texts, *metadata = copies = [copy_of(self.root, own, unpack_table) for own in parts]
        if not all(map(Copy.load, copies)):
            return None
        record = {name: cells[name](row) for name in _STORED_FIELDS}
        for described in metadata:
            pointer = cells["metadata"](row)
            record |= {name: cell(pointer) for name, cell in described.cells.items()}
        run = bisect_right(range(len(words.batch or ())), row, key=words.cells["end"])
        text = texts.cells["text"](cells["text"](row))
        return record | {"id": usage_id(cells, row), "word": words.cells["word"](run), "text": text}

    def _cold_usages(self, rows: Rows) -> Iterator[dict[str, Any]]:
        table = self.table(rows, [*USAGE_FIELDS, *map(metadata_field, self.metadata_columns)])
        coded = table["text"].combine_chunks()
        texts = coded.dictionary.to_pylist()
        records = table.drop_columns("text").to_pylist()
        for record, number in zip(records, coded.indices.to_pylist(), strict=True):
            yield record | {"text": texts[number]}

    def rows_with_ids(self, ids: Sequence[str], corpus: str | None = None) -> Rows:
        """Find the rows that have one of `ids`, ascending. Only in a corpus is an id unique."""
        if corpus is not None:
            self.require_corpus(corpus)
        named = set(ids)
        last_named, rows = self._last_sought  # since a call may look for its ids twice
        if named != last_named:
            wanted = WantedIds(ids)
            pairs = zip(self.manifest.segments, self.offsets.tolist(), strict=False)
            found = {
                first + row for own, first in pairs for row in id_candidates(self.root, own, wanted)
            }
            rows = np.array(sorted(found), np.int64)
            self._last_sought = named, rows
        matches = [name in named and corpus in (None, own) for name, own in self.names(rows)]
        return rows[np.array(matches, np.bool_)]

    def _read(
        self, segment: Segment, rows: Rows, wanted: Set[str], coded: Sequence[str]
    ) -> pa.Table:
        # In the usages, `text` is a row of the table of texts, which has the text and its digest.
        needs_texts = "text" in wanted or "digest" in wanted
        stored = wanted | {"text"} if needs_texts else wanted
        names = [name for name in USAGES.names if name in stored]
        table = read_table(self.root, segment.usages, names, rows, _among(coded, names))
        beside: dict[str, pa.ChunkedArray] = {}
        if metadata_fields := sorted(name for name in wanted if name.startswith(METADATA_PREFIX)):
            beside |= self._read_metadata(segment, rows, metadata_fields, coded)
        if tag_fields := [name for name in TAG_FIELDS if name in wanted]:
            tags = read_tags(self.root, segment, rows, tag_fields, coded)
            beside |= zip(tag_fields, tags.columns, strict=True)
        if beside:
            table = pa.table(dict(zip(names, table.columns, strict=True)) | beside)
        if not needs_texts:
            return table
        numbers = table["text"].to_numpy()
        table = table.drop_columns("text")
        if "digest" in wanted:
            digests = read_table(self.root, segment.texts, ["digest"], numbers)["digest"]
            table = table.append_column("digest", digests)
        if "text" in wanted:
            distinct, codes = np.unique(numbers, return_inverse=True)
            texts = read_table(self.root, segment.texts, ["text"], distinct)["text"]
            dictionary = texts.cast(pa.large_string()).combine_chunks()
            coded_texts = pa.DictionaryArray.from_arrays(codes.astype(np.int32), dictionary)
            table = table.append_column("text", coded_texts)
        return table

    def _usages_by_metadata(self, segment: Segment) -> Rows:
        """Count the usages that point to each row of a segment's metadata."""
        pointers = read_table(self.root, segment.usages, ["metadata"])["metadata"]
        return np.bincount(pointers.to_numpy())

    def _read_metadata(
        self, segment: Segment, rows: Rows, names: Sequence[str], coded: Sequence[str]
    ) -> dict[str, pa.ChunkedArray]:
        present = _among([METADATA_PREFIX + name for name in segment.columns], names)
        table = pa.table({"none": pa.nulls(len(rows))})
        if segment.metadata and present:
            pointers = read_table(self.root, segment.usages, ["metadata"], rows)["metadata"]
            table = read_table(self.root, segment.metadata, present, pointers.to_numpy())
        table = with_columns(table, names)
        return {
            name: table[name].dictionary_encode() if name in coded else table[name]
            for name in names
        }


def in_blocks(rows: Rows | range, size: int = _BLOCK_ROWS) -> Iterator[Rows]:
    """Yield `rows` in pieces of `size`. A range becomes an array only a piece at a time."""
    for start in range(0, len(rows), size):
        block = rows[start : start + size]
        yield np.arange(block.start, block.stop) if isinstance(block, range) else block


def _among(names: Sequence[str], others: Sequence[str]) -> list[str]:
    return [name for name in names if name in others]


def _no_rows(wanted: Set[str]) -> pa.Table:
    metadata = [(name, pa.string()) for name in wanted if name.startswith(METADATA_PREFIX)]
    return pa.schema([*_CODED_USAGES, ("digest", pa.uint32()), *TAGS, *metadata]).empty_table()


def _ascending(rows: Rows) -> tuple[Rows, Rows | None]:
    """Return `rows` in order and, unless they were in order, where each of them went."""
    if (rows[1:] >= rows[:-1]).all():
        return rows, None
    order = np.argsort(rows, kind="stable")
    places = np.empty(len(rows), np.int64)
    places[order] = np.arange(len(rows))
    return rows[order], places
