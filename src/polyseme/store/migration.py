"""Stores of formats 1 to 3, which kept only the sentences that they encoded.

Each of their segments stands for a volume that lacks some text, and so does each of their
readings: the counts of words in the text that was read. Queries work these out in memory. A writer
stores them with its first commit, so that a crash leaves one format or the other.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.runtime.executor import mixed
from polyseme.store.lookup import sources_named_by
from polyseme.store.manifest import FORMAT, Manifest, Reading, Segment
from polyseme.store.parts import DEFAULT_CORPUS, reading
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    USAGES,
    coded_column,
    distinct_rows,
    distinct_tuples,
    hashed,
    last_not_after,
    overlaid,
    ranges,
    read_table,
    renumbered,
    with_column,
    write_table,
)
from polyseme.store.volumes import (
    COUNTS,
    GIVEN,
    INDEX,
    SENTENCES,
    TEXTS,
    Kind,
    OpenVolume,
    Origin,
    VolumeTables,
    as_passages,
    as_schema,
    digests_of,
    number_range,
    word_marks,
    words_of_rows,
)
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Mask, Rows

_FILE = ["source", "corpus"]
_DOCUMENT = [*_FILE, "document"]
_PASSAGE = [*_DOCUMENT, "file", "date", "grouping"]
_COMPOUND_MARK = re.compile(r"(?<=[\w-])#(?=[\w-])")  # which format 1 left in CoNLL-U's lemmas
_SEGMENT_BITS = 32  # of a position, so that the volumes of one document have none in common


class _SourceRecord(msgspec.Struct):
    """What an older store remembers of an input file."""

    name: str
    place: str
    content: str
    key: str
    corpus: str
    nearby: str = ""


def migrated(snapshot: Snapshot) -> Manifest:
    """Write an older store's volumes, and return the manifest that has them. No vector is moved."""
    root = snapshot.root
    manifest = snapshot.manifest
    older = OlderStore(snapshot)
    volumes = []
    segments = []
    for segment in manifest.segments:
        own = OlderSegment(older, segment)
        volumes.append(own.tables().write(root, manifest.language))
        segments.append(own.migrated_segment())
    words_read = 0
    for counted in manifest.readings:
        tables = _OlderReading(older, counted).tables()
        volumes.append(tables.write(root, manifest.language))
        words_read += tables.passages["tokens"].to_numpy().sum()
    return replace(
        manifest,
        format=FORMAT,
        volumes=tuple(volumes),
        segments=tuple(segments),
        forms=older_spellings(snapshot),
        # Format 1 counted nothing, so it can't tell that it has every word.
        is_selective=bool(words_read > len(snapshot) or (manifest.format == 1 and segments)),
        documents_numbered=older.documents_numbered,
        sources=None,
        readings=(),
        annotations=None,
    )


def older_volumes(snapshot: Snapshot) -> list[OpenVolume]:
    """Return the volumes that `migrated` would write: those of the segments, and then the rest."""
    older = OlderStore(snapshot)
    manifest = snapshot.manifest
    return [
        *(OlderSegment(older, segment) for segment in manifest.segments),
        *(_OlderReading(older, counted) for counted in manifest.readings),
    ]


class OlderStore:
    """What the volumes of an older store share: the numbers, origins and metadata of documents."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.documents_numbered = 0
        self._numbers = defaultdict[tuple[str | None, ...], int](self._next_number)

    @cached_property
    def counted(self) -> set[tuple[str, str]]:
        """The key and the corpus of each file that a reading has counted."""
        root = self.snapshot.root
        tables = (read_table(root, each.passages) for each in self.snapshot.manifest.readings)
        return {pair for table in tables for pair in distinct_tuples(table.select(_FILE))}

    def completed(self, passages: pa.Table) -> pa.Table:
        """Give passages their origins, what tables have said of them, and any missing numbers."""
        documents, document_of = distinct_rows(passages.select(_DOCUMENT))
        keys = list(zip(*documents.to_pydict().values(), strict=True))
        if "number" not in passages.column_names:
            numbers = np.array([self._numbers[key] for key in keys], np.int64)[document_of]
            listed = np.flatnonzero(passages["is_listed"].to_numpy())
            numbers[listed] = self.documents_numbered + np.arange(len(listed))
            self.documents_numbered += len(listed)
            passages = passages.append_column("number", [numbers])
        origins = [str(self._origin(source, corpus)) for source, corpus, _ in keys]
        passages = passages.append_column("origin", pa.array(origins).take(document_of))
        rows, annotations = self._annotations
        given = annotations.take(pa.array(map(rows.get, keys), pa.int64()).take(document_of))
        return overlaid(passages, given)

    def _next_number(self) -> int:
        self.documents_numbered += 1
        return self.documents_numbered - 1

    def _origin(self, source: str, corpus: str) -> Origin:
        # A file whose rows name their corpora is on record under the default one.
        record = self._records.get((source, corpus)) or self._records.get((source, DEFAULT_CORPUS))
        if record is None:
            return Origin(corpus)
        return Origin(record.corpus, record.name, "", record.place, record.nearby, record.content)

    @cached_property
    def _records(self) -> dict[tuple[str, str], _SourceRecord]:
        part = self.snapshot.manifest.sources
        if part is None:
            return {}
        with reading(self.snapshot.root, part) as path:
            records = msgspec.json.decode(path.read_bytes(), type=list[_SourceRecord])
        return {(record.key, record.corpus): record for record in records}

    @cached_property
    def _annotations(self) -> tuple[dict[tuple[str | None, ...], int], pa.Table]:
        """The row of each annotated document, and the fields in those rows."""
        part = self.snapshot.manifest.annotations
        if part is None:
            return {}, pa.table({GIVEN + "date": pa.array([], pa.string())})
        table = read_table(self.snapshot.root, part)
        keys = zip(*table.select(_DOCUMENT).to_pydict().values(), strict=True)
        fields = table.drop_columns(_DOCUMENT)
        fields = fields.rename_columns([GIVEN + name for name in fields.column_names])
        return {key: row for row, key in enumerate(keys)}, fields


class _InMemory(OpenVolume):
    """A volume that is worked out from other parts: its `_passages`, and then its `tables`."""

    _passages: pa.Table

    def __init__(self, older: OlderStore, rows: int) -> None:
        self.root = older.snapshot.root
        self.rows = rows
        self.has_text = False
        self._older = older

    def read(
        self,
        kind: Kind,
        names: Sequence[str] | None = None,
        rows: Rows | None = None,
        coded: Sequence[str] = (),
    ) -> pa.Table:
        # Many queries need only the passages, which take far less work than the rest.
        table = self._passages if kind == "passages" else getattr(self.tables(), kind)
        table = table.select([name for name in table.column_names if not names or name in names])
        return table if rows is None else table.take(rows)

    def marks(self) -> Rows:
        return word_marks(self.tables(), self._older.snapshot.manifest.language)


class _OlderReading(_InMemory):
    """The volume of a reading's counts, which has no sentences."""

    def __init__(self, older: OlderStore, counted: Reading) -> None:
        super().__init__(older, 0)
        self._reading = counted
        self.words = pa.schema({"word": pa.string(), "end": pa.int64()}).empty_table()
        self.targets = None
        if counted.targets:
            self.targets = frozenset(read_table(self.root, counted.targets)["word"].to_pylist())

    @cached_property
    def _passages(self) -> pa.Table:
        table = read_table(self.root, self._reading.passages)
        nothing = np.zeros(len(table), np.int64)
        others = pa.table({"is_listed": nothing > 0, "usages": nothing, "size": nothing})
        return as_passages(self._older.completed(overlaid(table, others)))

    def counts(self) -> pa.Table:
        return as_schema(read_table(self.root, self._reading.counts), COUNTS)

    def tables(self) -> VolumeTables:
        return VolumeTables(
            passages=self._passages,
            sentences=SENTENCES.empty_table(),
            texts=TEXTS.empty_table(),
            usages=INDEX.empty_table().append_column("word", words_of_rows(self.words)),
            counts=self.counts(),
            targets=self.targets,
            is_encoded=True,
        )


class OlderSegment(_InMemory):
    """The volume of a segment's own sentences. A repair makes one too, if the text is lost."""

    def __init__(self, older: OlderStore, segment: Segment) -> None:
        super().__init__(older, segment.rows)
        self._segment = segment
        self.words = read_table(self.root, segment.words)
        self.targets = frozenset()  # what it has of a running text, a reading has counted

    def migrated_segment(self) -> Segment:
        """Write the segment with its usages' places in this volume, and no context."""
        tables = self.tables()
        sentences = tables.sentences.take(tables.usages["sentence"])
        numbers = tables.passages["number"].take(sentences["passage"])
        usages = read_table(self.root, self._segment.usages).append_column("number", numbers)
        usages = usages.append_column("position", sentences["position"])
        in_use = np.unique(usages["text"].to_numpy())
        texts = read_table(self.root, self._segment.texts, rows=in_use)
        return replace(
            self._segment,
            usages=write_table(self.root, "usages", renumbered(usages, "text", in_use)),
            texts=write_table(self.root, "texts", texts),
            context=None,
            numbers=number_range(usages),
        )

    def counts(self) -> pa.Table:
        """Count the usages of the files that no reading has counted."""
        passages, passage_of = self._grouped
        is_uncounted = passages["tokens"].is_null().to_numpy()[passage_of]
        usages = pa.table({"word": words_of_rows(self.words), "passage": passage_of})
        groups = usages.filter(is_uncounted).group_by(["word", "passage"], use_threads=False)
        counts = groups.aggregate([([], "count_all")]).rename_columns({"count_all": "count"})
        return as_schema(counts, COUNTS)

    def tables(self) -> VolumeTables:
        """Work out the whole volume."""
        return self._tables

    @property
    def _passages(self) -> pa.Table:
        return self._grouped[0]

    @cached_property
    def _grouped(self) -> tuple[pa.Table, Rows]:
        """The passages, and each usage's."""
        segment = self._segment
        names = [*_PASSAGE, "line", "id", "metadata", "number"]
        usages = read_table(self.root, segment.usages, names, coded=_PASSAGE)
        files, file_of = distinct_rows(usages.select(_FILE))
        pairs = zip(*files.to_pydict().values(), strict=True)
        is_counted = np.array([pair in self._older.counted for pair in pairs])[file_of]
        is_listed = _look_listed(usages, file_of) & ~is_counted

        keys = usages.drop_columns(["line", "id"])
        keys = keys.append_column("row", [np.where(is_listed, np.arange(len(usages)), -1)])
        _, passage_of = distinct_rows(keys)
        _, firsts, sizes = np.unique(passage_of, return_index=True, return_counts=True)
        passages = usages.take(firsts)
        if segment.metadata:
            metadata = read_table(self.root, segment.metadata).take(passages["metadata"])
            passages = overlaid(passages, metadata)
        others = {
            "is_listed": is_listed[firsts],
            "tokens": pa.array(np.zeros(len(firsts), np.int64), mask=~is_counted[firsts]),
            "usages": sizes,
        }
        passages = as_passages(self._older.completed(overlaid(passages, pa.table(others))))
        ids = pc.if_else(passages["is_listed"], passages["id"], None)
        passages = with_column(passages, "id", ids)
        # The usages of an export are named after their own files.
        sources = pc.coalesce(sources_named_by(passages["id"]), passages["source"])
        return with_column(passages, "source", sources), passage_of

    @cached_property
    def _tables(self) -> VolumeTables:
        # The index has the senses that files gave, and a segment can't tell those from labels.
        names = ["source", *(name for name in USAGES.names if name not in (*_PASSAGE, "sense"))]
        usages = read_table(self.root, self._segment.usages, names, coded=["source"])
        passages, passage_of = self._grouped
        usages = usages.append_column("passage", [passage_of])
        sentences, sentence_of = self._sentences(usages)
        texts = read_table(self.root, self._segment.texts, ["text"]).cast(TEXTS)
        digests = digests_of(texts["text"].to_pylist())[sentences["text"].to_numpy()]
        is_raw = np.zeros(len(sentences), np.bool_)
        sentences = overlaid(sentences, pa.table({"digest": digests, "is_raw": is_raw}))

        lines_down = usages["line"].to_numpy() - sentences["line"].to_numpy()[sentence_of]
        usages = overlaid(usages, pa.table({"sentence": sentence_of, "lines_down": lines_down}))
        # A listed row is whole, so it gets the digest by which it is known again in any table.
        spans = hashed(usages["start"].to_numpy(), usages["end"].to_numpy())
        of_rows = np.zeros(len(passages), np.uint64)
        of_rows[passage_of] = mixed(digests[sentence_of], spans)
        is_running = ~passages["is_listed"].to_numpy()
        return VolumeTables(
            passages=with_column(passages, "digest", pa.array(of_rows, mask=is_running)),
            sentences=as_schema(sentences.drop_columns("source"), SENTENCES),
            texts=texts,
            usages=as_schema(usages, INDEX).append_column("word", words_of_rows(self.words)),
            counts=self.counts(),
            targets=self.targets,
            is_encoded=True,
        ).measured()

    def _sentences(self, usages: pa.Table) -> tuple[pa.Table, Rows]:
        """Return the usages' sentences and those around them, and each usage's own."""
        place = ["passage", "text", "source", "line", "offset"]
        usages = with_column(usages, "source", coded_column(usages["source"]))
        if "position" in usages.column_names:  # in a repair
            _, sentence_of = distinct_rows(usages.select(["passage", "position"]))
            _, firsts = np.unique(sentence_of, return_index=True)
            return usages.select([*place, "position"]).take(firsts), sentence_of

        in_runs, sentence_of = self._runs(usages)
        alone = np.flatnonzero(sentence_of < 0)
        others, other_of = distinct_rows(usages.select(place).take(alone))
        sentence_of[alone] = len(in_runs) + other_of
        schema = pa.schema([*(SENTENCES.field(name) for name in place), ("starts_run", pa.bool_())])
        sentences = pa.concat_tables([as_schema(in_runs, schema), as_schema(others, schema)])
        steps = 1 + sentences["starts_run"].fill_null(True).to_numpy()  # a gap between runs
        first = self._older.snapshot.manifest.segments.index(self._segment) << _SEGMENT_BITS
        return sentences.append_column("position", [first + np.cumsum(steps)]), sentence_of

    def _runs(self, usages: pa.Table) -> tuple[pa.Table, Rows]:
        """Return the runs of context, once for each document, and each usage's row there or -1."""
        rows = np.full(len(usages), -1)
        if self._segment.context is None:
            return SENTENCES.empty_table(), rows
        context = read_table(self.root, self._segment.context)
        own = rows_in_context(context, usages)
        found = np.flatnonzero(own >= 0)
        own = own[found]
        passage = usages["passage"].to_numpy()[found]

        # Copy each run for each document that has a usage in it.
        bounds = np.append(np.flatnonzero(context["starts_run"].to_numpy()), len(context))
        run = np.searchsorted(bounds, own, side="right") - 1
        numbers = self._passages["number"].to_numpy()[passage]
        _, firsts, copy_of = np.unique(hashed(run, numbers), return_index=True, return_inverse=True)
        starts = bounds[run[firsts]]
        lengths = bounds[run[firsts] + 1] - starts
        rows[found] = (np.cumsum(lengths) - lengths - starts)[copy_of] + own

        # A sentence without a usage is taken to be of the passage of its run's first.
        passages = np.repeat(passage[firsts], lengths)
        passages[rows[found]] = passage
        copies = context.take(ranges(starts, starts + lengths))
        return copies.append_column("passage", [passages]), rows


def rows_in_context(context: pa.Table, usages: pa.Table) -> Rows:
    """Return the row of each usage's sentence in its segment's context, or -1.

    A file may repeat a sentence. The usage is in the last that starts no later than it does.
    """
    return last_not_after(context, usages, ["source", "text"], ["line", "offset"])


def _look_listed(usages: pa.Table, files: Rows) -> Mask:
    """Mark the usages that have an id or a line to themselves, as no word of running text has."""
    lines = usages["line"].to_numpy()
    is_listed = np.array(usages["id"].is_valid(), np.bool_)
    # In a repair, few words of a line may be encoded. A row is then known again by its place.
    if lines.any() and "number" not in usages.column_names:
        _, line_of, sizes = np.unique(hashed(files, lines), return_inverse=True, return_counts=True)
        is_listed |= (sizes[line_of] == 1) & (lines > 0)
    return is_listed


def older_spellings(snapshot: Snapshot) -> dict[str, str]:
    """Map each word that format 1 spelt otherwise to its commonest stored spelling."""
    counts = snapshot.vocabulary.counts
    spellings = {}
    for word in sorted(counts, key=counts.__getitem__):
        today = _COMPOUND_MARK.sub("", word)
        if word == normalise_word(word.casefold()):  # and so not a lemma such as Fuß
            today = fold_word(today, snapshot.manifest.language)
        if today not in counts:
            spellings[today] = word
    return spellings
