"""Taking passages out of a store, or all the text that has no vectors, so that no trace stays."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.results.store import Removal
from polyseme.store.cache import cached_files
from polyseme.store.manifest import Volume
from polyseme.store.priorities import priorities
from polyseme.store.segments import without_rows
from polyseme.store.set_aside import LabelRow, erase
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    distinct_tuples,
    places_in,
    read_table,
    with_column,
    write_table,
)
from polyseme.store.text import NO_ROW, Text, may_hold, place_keys, stored_rows, text_of
from polyseme.store.volumes import COUNTS, OpenVolume, as_passages, as_schema, word_list
from polyseme.store.writer import Writer
from polyseme.types import Mask, Rows

SENTENCE = ("number", "position")  # by which a segment's usage knows its sentence


def removal_of(snapshot: Snapshot, goes: Mask) -> tuple[Removal, Rows]:
    """Count what the marked passages of the text hold, and return their rows in the segments."""
    text = text_of(snapshot)
    numbers = np.unique(text.passages(["number"])["number"].to_numpy()[goes])
    sentences = np.flatnonzero(goes[text.sentences(["passage"])["passage"].to_numpy()])
    places = place_keys(text.fields(pa.table({"sentence": sentences}), SENTENCE), SENTENCE)
    rows = rows_of_documents(snapshot, numbers)
    rows = rows[places_in(place_keys(snapshot.table(rows, SENTENCE), SENTENCE), places) >= 0]
    labels = len(rows) - snapshot.table(rows, ["sense"])["sense"].null_count
    return Removal(documents=len(numbers), usages=len(rows), labels=labels), rows


def remove_passages(writer: Writer, goes: Mask) -> Removal:
    """Delete the marked passages of the text with their vectors, labels and metadata."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    gone = text.passages(["number", "corpus", "document", "file"]).filter(goes)
    removal, rows = removal_of(snapshot, goes)
    writer.stage(segments=without_rows(snapshot, rows), volumes=without_passages(text, goes))

    _stage_without_words_of_the_past(writer)
    writer.record("remove")
    names = distinct_tuples(gone.drop_columns("number"))
    documents = {(corpus, document or file) for corpus, document, file in names}
    corpora = {corpus for corpus, _ in documents}
    old_numbers = set(map(str, gone["number"].to_pylist()))

    def is_gone(label: LabelRow) -> bool:
        name = label.get("document") or label.get("file")
        if not name:  # as an older repair wrote it
            return label.get("corpus") in corpora
        return label.get("number") in old_numbers or (label.get("corpus"), name) in documents

    _commit_without_trace(writer, lambda label: None if is_gone(label) else label)
    return removal


def remove_text(writer: Writer) -> None:
    """Delete every sentence that has no encoded usage, and the counts of words without vectors."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    volumes = (_encoded_part(snapshot, Text(text.manifest, [own])) for own in text.volumes)
    writer.stage(volumes=tuple(filter(None, volumes)), is_selective=True)
    writer.record("remove", text=True)
    _commit_without_trace(writer, lambda label: {**label, "text": None})


def rows_of_documents(snapshot: Snapshot, numbers: Rows) -> Rows:
    """Return the rows of these documents in the segments."""
    found = [np.empty(0, np.int64)]
    for segment, rows in snapshot.segments():
        if may_hold(segment.numbers, numbers):
            own = read_table(snapshot.root, segment.usages, ["number"])["number"].to_numpy()
            found.append(rows[np.isin(own, numbers)])
    return np.concatenate(found)


def without_passages(text: Text, goes: Mask) -> tuple[Volume, ...]:
    """Return the text's volumes less the marked passages, writing those that change anew."""
    numbers = text.passages(["number"])["number"].to_numpy()
    is_cut = np.isin(numbers, numbers[goes]) & ~goes
    bounds = text.first_passages[1:-1]
    volumes = []
    for own, gone, cut in zip(
        text.volumes, np.split(goes, bounds), np.split(is_cut, bounds), strict=False
    ):
        if not (gone.any() or cut.any()):
            volumes.append(own.volume)
        elif not gone.all():
            tables = own.tables()
            tables = replace(tables, passages=_as_incomplete(tables.passages, cut))
            rest = tables.with_passages(~gone)
            rest = replace(rest, passages=as_passages(rest.passages))
            volumes.append(rest.write(own.root, text.manifest.language))
    return tuple(volumes)


def _as_incomplete(passages: pa.Table, lacks_text: Mask) -> pa.Table:
    return with_column(passages, "digest", pc.if_else(lacks_text, None, passages["digest"]))


def _encoded_part(snapshot: Snapshot, text: Text) -> Volume | None:
    """Return what stays of the text's one volume."""
    (opened,) = text.volumes
    words = snapshot.vocabulary.words()
    tables = opened.tables()
    usages = text.find(words)
    is_encoded = stored_rows(snapshot, text, usages) != NO_ROW

    places = place_keys(text.fields(_all_sentences(tables.sentences), SENTENCE), SENTENCE)
    rows = rows_of_documents(snapshot, tables.passages["number"].to_numpy())
    stays = places_in(places, place_keys(snapshot.table(rows, SENTENCE), SENTENCE)) >= 0
    indexed = usages["row"].to_numpy()[is_encoded]
    indexed = indexed[indexed != NO_ROW]
    if opened.has_text and stays.all() and len(indexed) == len(tables.usages):
        return opened.volume

    counts = tables.counts
    if counts is None:
        counts = _counts(snapshot, text, usages, is_encoded)
    counts = counts.filter(pc.is_in(counts["word"], pa.array(words, pa.string())))
    targets = frozenset(words) if tables.targets is None else tables.targets.intersection(words)
    rest = replace(tables, usages=tables.usages.take(indexed), counts=counts, targets=targets)
    rest = replace(rest.with_sentences(stays), is_encoded=True)

    lengths = pc.utf8_length(rest.texts["text"]).take(rest.sentences["text"]).to_numpy()
    passages = tables.passages
    sizes = np.bincount(rest.sentences["passage"].to_numpy(), lengths, len(passages))
    is_listed = passages["is_listed"].to_numpy()
    passages = with_column(passages, "size", pa.array(sizes.astype(np.int64)))
    rest = replace(rest, passages=_as_incomplete(passages, ~is_listed))
    rest = rest.with_passages(~is_listed | (sizes > 0))
    return rest.write(opened.root, text.manifest.language) if len(rest.passages) else None


def _all_sentences(sentences: pa.Table) -> pa.Table:
    return pa.table({"sentence": np.arange(len(sentences))})


def _counts(snapshot: Snapshot, text: Text, usages: pa.Table, is_encoded: Mask) -> pa.Table:
    """Count usages by word and passage, and note where each one's fair sample ends."""
    drawn = priorities(text, usages, snapshot.manifest.draw)
    columns = {
        "word": usages["word"].cast(pa.string()),
        "passage": text.passages_of(usages["sentence"].to_numpy()),
        "priority": pa.array(drawn, mask=is_encoded),
    }
    groups = pa.table(columns).group_by(["word", "passage"], use_threads=False)
    counts = groups.aggregate([([], "count_all"), ("priority", "min")])
    names = {"count_all": "count", "priority_min": "first_missing"}
    return as_schema(counts.rename_columns(names), COUNTS)


def _stage_without_words_of_the_past(writer: Writer) -> None:
    """Take out of the store's lists those words and names that only the removed text had."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    manifest = snapshot.manifest
    present = {*snapshot.vocabulary.counts, *text.vocabulary.counts}
    for own in text.volumes:
        if (counts := own.counts()) is not None:
            present.update(pc.unique(counts["word"]).to_pylist())

    def with_present_targets(own: OpenVolume) -> Volume:
        if own.targets is None or own.targets <= present:
            return own.volume
        targets = write_table(writer.root, "targets", word_list(own.targets & present))
        return replace(own.volume, targets=targets)

    corpora = set(pc.unique(text.passages(["corpus"])["corpus"]).to_pylist())
    history = []
    for step in manifest.history:
        options = {
            name: value if name != "within" else "a subset" for name, value in step.options.items()
        }
        if options.get("corpus") in corpora or "corpus" not in options:
            history.append(replace(step, options=options))
    writer.stage(
        volumes=tuple(map(with_present_targets, text.volumes)),
        forms={form: word for form, word in manifest.forms.items() if word in present},
        history=tuple(history) if text.volumes else (),
        is_selective=manifest.is_selective and bool(manifest.segments),
        draw=manifest.draw if manifest.segments else None,
    )


def _commit_without_trace(writer: Writer, cleaned: Callable[[LabelRow], LabelRow | None]) -> None:
    # Before the commit, after which running the command again would find nothing to remove.
    erase(writer.root, cleaned)
    for path in cached_files(writer.root, "*.npz"):
        with suppress(FileNotFoundError):
            path.unlink()
    writer.commit(retired={}, grace=False)
