"""Labels, tags and documents' metadata, which are set without writing any vector again."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError, listing, option
from polyseme.results.store import LabelResult
from polyseme.store.lines import usages_with_ids
from polyseme.store.manifest import Segment
from polyseme.store.segments import with_usages
from polyseme.store.set_aside import LabelRow
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    coded_column,
    coded_tags,
    distinct_rows,
    joined_keys,
    metadata_fields,
    overlaid,
    places_in,
    read_table,
    read_tags,
    take_or_null,
    with_column,
    with_columns,
    with_tags,
    write_table,
)
from polyseme.store.text import NO_ROW, may_hold, stored_rows, text_of
from polyseme.store.volumes import (
    GIVEN,
    OWN_FIELDS,
    OpenVolume,
    Origin,
    as_passages,
    as_shown,
    field_names,
)
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Labels, Mask, Rows

log = logging.getLogger(__name__)


def rows_to_label(snapshot: Snapshot, labels: Labels, corpus: str | None) -> dict[int, str | None]:
    """Return the sense that `labels` gives each row, provided that all their ids are found."""
    senses, missing = find_labelled_rows(snapshot, labels, corpus)
    if missing:
        raise NotFoundError(
            f"{len(missing):,} of {len(labels):,} ids were not found: {listing(missing)}. "
            "No label was set. `polyseme usages` lists the ids."
        )
    return senses


def set_labels(writer: Writer, senses: dict[int, str | None]) -> LabelResult:
    """Set the labels of ascending rows, and warn of the senses that they overwrite."""
    before = writer.snapshot().table(np.array(list(senses), np.int64), ["id", "sense"]).to_pydict()
    differing = {}
    overwritten = []
    for (row, sense), name, old in zip(senses.items(), before["id"], before["sense"], strict=True):
        if sense != old:
            differing[row] = sense
            if old is not None:
                overwritten.append(f"{name} from {old} to {sense or 'none'}")
    if differing:
        stage_senses(writer, differing)
    writer.commit_if_changed()
    if overwritten:
        usages = counted(len(overwritten))
        log.warning("Changed the sense of %s that had one: %s.", usages, listing(overwritten, 3))
    return LabelResult(labelled=len(senses), changed=len(overwritten))


def restore_labels(writer: Writer, labels: Sequence[LabelRow]) -> None:
    """Set labels by id, but for those that a person has set otherwise in this store."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    senses = {(label["corpus"], label["id"]): label["sense"] for label in labels}
    usages = usages_with_ids(text, [name for _, name in senses])
    rows = stored_rows(snapshot, text, usages)
    of_files = dict(zip(rows.tolist(), usages["sense"].to_pylist(), strict=True))
    rows = np.sort(rows[rows != NO_ROW])
    stored = snapshot.table(rows, ["corpus", "id", "sense"]).to_pydict().values()
    changes = {}
    for row, corpus, name, sense in zip(rows.tolist(), *stored, strict=True):
        label = senses.pop((corpus, name), sense)
        if sense in (None, of_files[row]) and label != sense:
            changes[row] = label
    if changes:
        stage_senses(writer, changes)
        writer.commit()
    if senses:
        ids = listing(name for _, name in senses)
        log.warning("No usage here has the id of %s: %s.", counted(len(senses), "label"), ids)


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


def stage_annotations(writer: Writer, given: pa.Table) -> int:
    """Have the next commit give documents these fields. Return how many usages that changes.

    The table has a row for each document, with its `number`. A null leaves a field as it is.
    """
    numbers = given["number"].to_numpy()
    fields = given.drop_columns("number")
    kept = fields.rename_columns([GIVEN + name for name in fields.column_names])
    volumes = []
    changed = 0
    for volume in writer.manifest.volumes:
        if may_hold(volume.numbers, numbers):
            opened = OpenVolume(writer.root, volume)
            old = opened.passages()
            rows = places_in(old["number"].to_numpy(), numbers)
            new = as_passages(overlaid(old, take_or_null(kept, rows)))
            if not new.equals(old):
                volume = opened.with_other_passages(new)
                differs = fields_differ(as_shown(old), as_shown(new))
                changed += int(old["usages"].to_numpy()[differs].sum())
        volumes.append(volume)
    segments = [
        _annotated_segment(writer.root, segment, numbers, fields)
        if changed and may_hold(segment.numbers, numbers)
        else segment
        for segment in writer.manifest.segments
    ]
    writer.stage(volumes=tuple(volumes), segments=tuple(segments))
    return changed


def stage_origins(writer: Writer, change: Callable[[Origin], Origin]) -> None:
    """Have the next commit change what the store knows of its documents' files."""
    volumes = []
    for volume in writer.manifest.volumes:
        opened = OpenVolume(writer.root, volume)
        origins = coded_column(opened.passages(["origin"], coded=["origin"])["origin"])
        old = origins.dictionary.to_pylist()
        new = [str(change(Origin.parse(origin))) for origin in old]
        if new != old:
            changed = pa.array(new).take(origins.indices)
            volume = opened.with_other_passages(with_column(opened.passages(), "origin", changed))
        volumes.append(volume)
    writer.stage(volumes=tuple(volumes))


def fields_differ(old: pa.Table, new: pa.Table) -> Mask:
    """Mark the rows that have another date, grouping or metadata in the second table."""
    names = field_names(old, new)
    keys = (joined_keys(with_columns(table, names), names) for table in (old, new))
    return np.asarray(pc.not_equal(*keys), np.bool_)


def stage_senses(writer: Writer, senses: dict[int, str | None]) -> None:
    """Have the next commit set the labels of ascending rows."""
    rewritten = {}
    new_senses = iter(senses.values())
    for segment, rows in writer.snapshot().split(np.array(list(senses), np.int64)):
        table = read_table(writer.root, segment.usages)
        is_set = np.isin(np.arange(segment.rows), rows)
        given = pa.array(list(islice(new_senses, len(rows))), pa.string())
        array = pc.replace_with_mask(table["sense"].combine_chunks(), is_set, given)
        usages = write_table(writer.root, "usages", with_column(table, "sense", array))
        labelled = len(array) - array.null_count
        rewritten[segment.usages] = replace(segment, usages=usages, labelled=labelled)
    segments = writer.manifest.segments
    writer.stage(segments=tuple(rewritten.get(segment.usages, segment) for segment in segments))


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


def _annotated_segment(root: Path, segment: Segment, numbers: Rows, fields: pa.Table) -> Segment:
    """Return the segment with these fields for the usages of these documents."""
    usages = read_table(root, segment.usages)
    rows = places_in(usages["number"].to_numpy(), numbers)
    # A million usages have few different cases, and only those are spelt out.
    deciding = [name for name in (*OWN_FIELDS, "metadata") if name in usages.column_names]
    cases, case_of_usage = distinct_rows(usages.select(deciding).append_column("row", [rows]))
    old = cases.select(OWN_FIELDS)
    if segment.metadata:
        old = overlaid(old, read_table(root, segment.metadata).take(cases["metadata"]))
    new = overlaid(old, take_or_null(fields, cases["row"].to_numpy()))
    if not fields_differ(old, new).any():
        return segment
    for name in OWN_FIELDS:
        usages = with_column(usages, name, new[name].take(case_of_usage))
    metadata = new.select(metadata_fields(new.column_names))
    return with_usages(root, segment, usages, metadata, case_of_usage)
