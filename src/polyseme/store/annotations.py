"""Labels, tags and documents' metadata, which are set without writing any vector again.

The store keeps documents' annotations, so that usages which a later run finds there get them too.
"""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError, listing, option
from polyseme.results.store import LabelResult
from polyseme.store.manifest import Manifest, Reading, Segment
from polyseme.store.parts import Part
from polyseme.store.readings import write_passages
from polyseme.store.segments import with_usages
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    coded_tags,
    concatenated,
    distinct_rows,
    distinct_tuples,
    joined_keys,
    metadata_field,
    metadata_fields,
    read_table,
    read_tags,
    with_column,
    with_columns,
    with_tags,
    write_table,
)
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Labels, Rows

log = logging.getLogger(__name__)

DOCUMENT_KEY = ["source", "corpus", "document"]
_NAMED_DOCUMENT = [*DOCUMENT_KEY, "file"]
_OUR_FIELDS = ("date", "grouping")

Document = tuple[str, str, str | None]  # the key of its file, its corpus, and its name
NamedDocument = tuple[str, str, str | None, str]  # and the name of its file


def set_labels(writer: Writer, labels: Labels, corpus: str | None) -> LabelResult:
    """Set all of `labels` or none, and warn of the senses that they overwrite."""
    snapshot = writer.snapshot()
    senses, missing = find_labelled_rows(snapshot, labels, corpus)
    if missing:
        raise NotFoundError(
            f"{len(missing):,} of {len(labels):,} ids were not found: {listing(missing)}. "
            "No label was set. `polyseme export` lists the ids."
        )
    before = snapshot.table(np.array(list(senses), np.int64), ["id", "sense"]).to_pydict()
    differing = {}
    overwritten = []
    for (row, sense), name, old in zip(senses.items(), before["id"], before["sense"], strict=True):
        if sense != old:
            differing[row] = sense
            if old is not None:
                overwritten.append(f"{name} from {old} to {sense or 'none'}")
    if differing:
        _commit_senses(writer, differing)
    if overwritten:
        usages = counted(len(overwritten))
        log.warning("Changed the sense of %s that had one: %s.", usages, listing(overwritten, 3))
    return LabelResult(labelled=len(senses), changed=len(overwritten))


def find_labelled_rows(
    snapshot: Snapshot, labels: Labels, corpus: str | None
) -> tuple[dict[int, str | None], list[str]]:
    """Return the sense that `labels` gives each row, in order of row, and the ids not found.

    An id that names several usages is refused.
    """
    candidates = snapshot.rows_with_ids([name for _, name in labels], corpus)
    stored = snapshot.table(candidates, ["corpus", "id"]).to_pydict()
    senses = {}
    found = Counter[tuple[str | None, str]]()
    for row, its_corpus, name in zip(candidates.tolist(), *stored.values(), strict=True):
        given = (its_corpus, name) if (its_corpus, name) in labels else (None, name)
        if given in labels:
            senses[row] = labels[given]
            found[given] += 1
    if shared := [name for (_, name), count in found.items() if count > 1]:
        raise InputError(
            f"Several corpora have the id {listing(shared)}. Name one with {option('corpus')}."
        )
    return senses, [":".join(filter(None, key)) for key in labels if key not in found]


def set_tags(writer: Writer, rows: Rows, tags: pa.Table) -> None:
    """Replace the tags of `rows` in one commit, or make none if they are as they were.

    Args:
        writer: The store's writer, whose snapshot numbers the rows.
        rows: Distinct rows, in any order.
        tags: A row for each, with the columns of `tables.TAGS`. A null `tag` clears all five.
            For many rows the texts should be dictionary-encoded. `fit` and `confidence` lie
            between 0 and 1, and keep four decimals.
    """
    snapshot = writer.snapshot()
    order = np.argsort(rows, kind="stable")
    ascending = rows[order]
    _require_valid(ascending, tags, len(snapshot))
    tags = coded_tags(tags).unify_dictionaries().combine_chunks()

    retagged = {}
    start = 0
    for segment, within in snapshot.split(ascending):
        own = tags.take(order[start : start + len(within)])
        retagged[segment.words] = _retagged(writer.root, segment, within, own)
        start += len(within)
    segments = tuple(retagged.get(old.words, old) for old in writer.manifest.segments)
    if segments != writer.manifest.segments:
        writer.commit(segments=segments)


class Annotations:
    """A table with a row for each document, in which null leaves a field as it is."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self._keys = joined_keys(table, DOCUMENT_KEY)

    def __len__(self) -> int:
        return len(self.table)

    @classmethod
    def of(cls, documents: Mapping[Document, Mapping[str, str]]) -> "Annotations":
        """Return the annotations that give these documents a date, a grouping or other columns."""
        columns = {name: [key[n] for key in documents] for n, name in enumerate(DOCUMENT_KEY)}
        for name in dict.fromkeys(name for fields in documents.values() for name in fields):
            field = name if name in _OUR_FIELDS else metadata_field(name)
            columns[field] = [fields.get(name) for fields in documents.values()]
        return cls(pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))))

    @classmethod
    def stored(cls, root: Path, manifest: Manifest) -> "Annotations":
        """Return all that the store has been given."""
        if manifest.annotations is None:
            return cls.of({})
        return cls(read_table(root, manifest.annotations))

    def updated(self, newer: "Annotations") -> "Annotations":
        """Return these annotations with the newer ones, which win where both have a field."""
        corrected = newer.applied_to(self.table)
        added = newer.table.filter(self.rows_for(newer.table) < 0)
        return Annotations(concatenated([corrected, added]))

    def rows_for(self, table: pa.Table) -> Rows:
        """Return our row for the document of each of the table's rows, or -1."""
        found = pc.index_in(joined_keys(table, DOCUMENT_KEY), self._keys)
        return np.asarray(found.fill_null(-1), np.int64)

    def values_for(self, rows: Rows) -> pa.Table:
        """Return the fields in these rows of ours, which are null for -1."""
        return self.table.drop_columns(DOCUMENT_KEY).take(pa.array(rows, mask=rows < 0))

    def applied_to(self, table: pa.Table) -> pa.Table:
        """Return a table of usages or passages with their documents' annotations."""
        return _overlaid(table, self.values_for(self.rows_for(table)))


def stage_annotations(writer: Writer, newer: Annotations) -> int:
    """Have the next commit annotate what the store holds. Return how many usages it changes."""
    manifest = writer.manifest
    segments = []
    changed = 0
    for segment in manifest.segments:
        annotated, count = _annotated_segment(writer.root, segment, newer)
        segments.append(annotated)
        changed += count
    readings = [_annotated_reading(writer.root, reading, newer) for reading in manifest.readings]
    writer.stage(segments=tuple(segments), readings=tuple(readings))

    older = Annotations.stored(writer.root, manifest)
    both = older.updated(newer)
    if len(both) and not both.table.equals(older.table):
        writer.stage(annotations=write_table(writer.root, "annotations", both.table))
    return changed


def documents_in(table: pa.Table) -> set[NamedDocument]:
    """Return the documents of a table of usages or passages."""
    return distinct_tuples(table.select(_NAMED_DOCUMENT))


def document_parts(snapshot: Snapshot) -> list[Part]:
    """Return the tables that name documents: those of usages, and those of passages."""
    usages = [segment.usages for segment in snapshot.manifest.segments]
    return [*usages, *(reading.passages for reading in snapshot.manifest.readings)]


def stored_documents(snapshot: Snapshot) -> set[NamedDocument]:
    """Return each document that the store has usages of, or has counted."""
    found: set[NamedDocument] = set()
    for part in document_parts(snapshot):
        found |= documents_in(read_table(snapshot.root, part, _NAMED_DOCUMENT))
    return found


def _commit_senses(writer: Writer, senses: dict[int, str | None]) -> None:
    rewritten = {}
    new_senses = iter(senses.values())
    for segment, rows in writer.snapshot().split(np.array(list(senses), np.int64)):
        table = read_table(writer.root, segment.usages)
        column = table["sense"].to_pylist()
        for row in rows:
            column[row] = next(new_senses)
        array = pa.array(column, pa.string())
        usages = write_table(writer.root, "usages", with_column(table, "sense", array))
        labelled = len(array) - array.null_count
        rewritten[segment.usages] = replace(segment, usages=usages, labelled=labelled)
    segments = writer.manifest.segments
    writer.commit(segments=tuple(rewritten.get(segment.usages, segment) for segment in segments))


def _require_valid(ascending: Rows, tags: pa.Table, usages: int) -> None:
    """Refuse what would put a tag on the wrong usage, or be read back as another number."""
    is_in_store = not len(ascending) or (ascending[0] >= 0 and ascending[-1] < usages)
    if len(tags) != len(ascending) or not is_in_store or not np.diff(ascending).all():
        raise ValueError("Each tag needs a row of the store to itself.")
    for name in ("fit", "confidence"):
        shares = tags[name].cast(pa.float64()).fill_null(0).to_numpy().round(4)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError(f"A tag's {name} must lie between 0 and 1.")


def _retagged(root: Path, segment: Segment, rows: Rows, tags: pa.Table) -> Segment:
    """Return the segment with these tags for its `rows`, or as it is if it has them already."""
    places = np.arange(segment.rows)
    places[rows] = segment.rows + np.arange(len(rows))
    is_cleared = np.zeros(segment.rows, np.bool_)
    is_cleared[rows] = pc.is_null(tags["tag"]).to_numpy()
    both = pa.concat_tables([read_tags(root, segment), tags])
    new = with_tags(root, segment, both.take(pa.array(places, mask=is_cleared)))
    is_same = new.tags and segment.tags and new.tags.sha256 == segment.tags.sha256
    return segment if is_same else new


def _annotated_segment(root: Path, segment: Segment, newer: Annotations) -> tuple[Segment, int]:
    """Return the segment with the annotations, and how many of its usages they change."""
    rows = newer.rows_for(read_table(root, segment.usages, DOCUMENT_KEY))
    if (rows < 0).all():
        return segment, 0
    usages = read_table(root, segment.usages)
    # A million usages have few different cases, and only those are spelt out.
    deciding = [name for name in (*_OUR_FIELDS, "metadata") if name in usages.column_names]
    cases, case_of_usage = distinct_rows(usages.select(deciding).append_column("row", [rows]))
    old = cases.select(_OUR_FIELDS)
    if segment.metadata:
        metadata = read_table(root, segment.metadata).take(cases["metadata"])
        old = _overlaid(old, metadata)
    new = _overlaid(old, newer.values_for(cases["row"].to_numpy()))

    fields = new.column_names
    differs = pc.not_equal(joined_keys(with_columns(old, fields), fields), joined_keys(new, fields))
    changed = int(np.asarray(differs, np.bool_)[case_of_usage].sum())
    if not changed:
        return segment, 0
    for name in _OUR_FIELDS:
        usages = with_column(usages, name, new[name].take(case_of_usage))
    metadata = new.select(metadata_fields(fields))
    return with_usages(root, segment, usages, metadata, case_of_usage), changed


def _annotated_reading(root: Path, reading: Reading, newer: Annotations) -> Reading:
    old = read_table(root, reading.passages)
    new = newer.applied_to(old)
    if new.equals(with_columns(old, new.column_names)):
        return reading
    return replace(reading, passages=write_passages(root, new))


def _overlaid(table: pa.Table, values: pa.Table) -> pa.Table:
    """Return `table` with the columns of `values`, wherever those are not null."""
    for name in values.column_names:
        if name in table.column_names:
            table = with_column(table, name, pc.coalesce(values[name], table[name]))
        else:
            table = table.append_column(name, values[name])
    return table
