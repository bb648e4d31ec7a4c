"""Taking passages out of a store, or all the text that has no vectors, so that no trace stays."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.results.store import Removal, Step
from polyseme.store.cache import cached_files, stale_copies
from polyseme.store.copies import release_copies
from polyseme.store.inventories import (
    DIVIDED,
    keys_of,
    saved_forms,
    saved_inventories,
    stage_inventories,
)
from polyseme.store.manifest import CACHE, ViewSpec, Volume
from polyseme.store.priorities import priorities
from polyseme.store.segments import without_rows
from polyseme.store.set_aside import LabelRow, erase
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import concatenated, distinct_tuples, write_table
from polyseme.store.text import (
    NO_ROW,
    SENTENCE,
    Text,
    are_among,
    rows_of_documents,
    stored_rows,
    text_of,
)
from polyseme.store.vectors import Masks
from polyseme.store.volumes import COUNTS, OpenVolume, as_passages, as_schema, word_list
from polyseme.store.writer import Writer
from polyseme.types import Mask, Rows

_HIDDEN = {"within": "a subset", "word": "a word"}  # in the history, as they may have been removed


def removal_of(snapshot: Snapshot, goes: Mask) -> tuple[Removal, Rows]:
    """Count what the marked passages of the text hold, and return their rows in the segments."""
    text = text_of(snapshot)
    numbers = np.unique(text.passages(["number"])["number"].to_numpy()[goes])
    sentences = np.flatnonzero(goes[text.sentences(["passage"])["passage"].to_numpy()])
    going = text.fields(pa.table({"sentence": sentences}), SENTENCE)
    rows = rows_of_documents(snapshot, numbers)
    rows = rows[are_among(snapshot.table(rows, SENTENCE), going)]
    labels = len(rows) - snapshot.table(rows, ["sense"])["sense"].null_count
    return Removal(documents=len(numbers), usages=len(rows), labels=labels), rows


def remove_passages(writer: Writer, goes: Mask) -> Removal:
    """Delete the marked passages of the text with their vectors, labels and metadata."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    removal, rows = removal_of(snapshot, goes)
    writer.stage(segments=without_rows(snapshot, rows), volumes=without_passages(text, goes))
    _stage_without_lost_words(writer, text)
    _stage_without_names(writer)
    _stage_senses_of_the_rest(writer)
    writer.record("remove")
    is_gone = _test_for_labels(text, goes)
    _commit_without_trace(writer, lambda label: None if is_gone(label) else label)
    return removal


def remove_text(writer: Writer) -> None:
    """Delete every sentence that has no encoded usage, and the counts of words without vectors."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    volumes = (_encoded_part(snapshot, Text(text.manifest, [own])) for own in text.volumes)
    writer.stage(volumes=tuple(filter(None, volumes)), is_selective=True)
    encoded = snapshot.vocabulary
    writer.stage(
        forms={form: word for form, word in text.manifest.forms.items() if word in encoded}
    )
    _stage_senses_of_the_rest(writer)
    writer.record("remove", text=True)
    _commit_without_trace(writer, lambda label: {**label, "text": None})


def without_passages(text: Text, goes: Mask) -> tuple[Volume, ...]:
    """Return the text's volumes less the marked passages, writing those that change anew."""
    numbers = text.passages(["number"])["number"].to_numpy()
    is_cut = np.isin(numbers, numbers[goes]) & ~goes
    volumes = []
    for own, rows in zip(text.volumes, text.passage_ranges(), strict=True):
        if not (goes[rows].any() or is_cut[rows].any()):
            volumes.append(own.volume)
        elif not goes[rows].all():
            rest = own.tables().as_incomplete(is_cut[rows])
            if not own.has_text:  # an older store can only guess whose the other sentences are
                rest = rest.with_used_sentences(others_stay=~is_cut[rows])
            rest = rest.with_passages(~goes[rows])
            rest = replace(rest, passages=as_passages(rest.passages))
            volumes.append(rest.write(own.root, text.manifest.language))
    return tuple(volumes)


def _encoded_part(snapshot: Snapshot, text: Text) -> Volume | None:
    """Return what stays of the text's one volume. Its index takes in the encoded phrases."""
    (opened,) = text.volumes
    words = snapshot.vocabulary.words()
    tables = opened.tables()
    usages = text.find(words)
    is_encoded = stored_rows(snapshot, text, usages) != NO_ROW
    encoded = usages.filter(is_encoded)
    has_every_word = (encoded["row"].to_numpy() != NO_ROW).sum() == len(tables.usages)
    has_every_sentence = len(pc.unique(encoded["sentence"])) == len(tables.sentences)
    if opened.has_text and has_every_word and has_every_sentence:
        return opened.volume

    if tables.counts is None:
        counts = _counts(snapshot, text, usages, is_encoded)
        targets = frozenset(words)
    else:
        counted = text.named(tables.counts["word"].combine_chunks())
        counts = tables.counts.filter(pc.is_in(counted, pa.array(words, pa.string())))
        targets = frozenset(words).intersection(words if tables.targets is None else tables.targets)
    encoded = encoded.drop_columns("row")
    rest = replace(tables, usages=encoded, counts=counts, targets=targets, is_encoded=True)
    rest = rest.with_used_sentences(others_stay=np.zeros(len(rest.passages), np.bool_))

    # A table's row is whole or gone. One that is gone stays only as a count of its word.
    is_listed = rest.passages["is_listed"].to_numpy()
    is_whole = is_listed & (rest.passages["size"].to_numpy() > 0)
    is_counted = np.isin(np.arange(len(is_listed)), counts["passage"].to_numpy())
    rest = rest.as_incomplete(~is_whole).with_passages(~is_listed | is_whole | is_counted)
    return rest.write(opened.root, text.manifest.language) if len(rest.passages) else None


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


def _stage_without_lost_words(writer: Writer, before: Text) -> None:
    """Take out of the store's lists those words that only the removed text had."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    present = {*snapshot.vocabulary.counts, *text.vocabulary.counts}
    counts = [own.read("counts", ["word"]) for own in text.volumes if not own.has_text]
    present.update(pc.unique(concatenated([COUNTS.empty_table(), *counts])["word"]).to_pylist())

    def with_present_targets(own: OpenVolume) -> Volume:
        if own.targets is None or own.targets <= present:
            return own.volume
        targets = write_table(writer.root, "targets", word_list(own.targets & present))
        return replace(own.volume, targets=targets)

    forms = {
        form: word
        for form, word in snapshot.manifest.forms.items()
        if word in present or text.count(word)
        if text.has_form(form) or not before.has_form(form)
    }
    writer.stage(volumes=tuple(map(with_present_targets, text.volumes)), forms=forms)


def _stage_without_names(writer: Writer) -> None:
    """Take out of the history and the views what may name the removed text, or its senses."""
    snapshot = writer.snapshot()
    manifest = snapshot.manifest
    corpora = {None, *pc.unique(text_of(snapshot).passages(["corpus"])["corpus"]).to_pylist()}
    steps = (step for step in manifest.history if step.options.get("corpus") in corpora)
    writer.stage(
        history=tuple(map(_anonymous, steps)) if manifest.volumes else (),
        views=tuple(_without_lost_senses(snapshot, view) for view in manifest.views),
    )
    if not manifest.segments:
        writer.stage(is_selective=False, draw=None)


def _stage_senses_of_the_rest(writer: Writer) -> None:
    """Take out of the saved senses the forms, lines and labels that have gone."""
    snapshot = writer.snapshot()
    inventories = []
    for old in saved_inventories(snapshot):
        forms = tuple(form for form in old.forms if text_of(snapshot).count(form))
        used = {branch.sense for branch in old.branches} - {DIVIDED}
        # A whole store that is tagged by WordNet needs no look at each word's lines.
        names_lines = any(own.anchors for own in old.branches) or len(used) < len(old.senses)
        rows, _ = snapshot.vocabulary.runs([forms if names_lines else ()]).rows()
        keys = set(keys_of(snapshot, rows).tolist())
        labels = set(snapshot.table(rows, ["sense"])["sense"].to_pylist())
        senses = (own for own in old.senses if own.number in used or own.name in labels)
        branches = (
            replace(
                branch,
                anchors=tuple(key for key in branch.anchors if key in keys),
                barred=tuple(case for case in branch.barred if case.partition("\t")[0] in forms),
            )
            for branch in old.branches
        )
        new = replace(old, forms=forms, senses=tuple(senses), branches=tuple(branches), held=())
        inventories += [new] if forms else []
    stage_inventories(writer, inventories, saved_forms(snapshot))


def _anonymous(step: Step) -> Step:
    hidden = {name: _HIDDEN[name] for name in _HIDDEN if name in step.options}
    return replace(step, options=step.options | hidden)


def _without_lost_senses(snapshot: Snapshot, view: ViewSpec) -> ViewSpec:
    if view.masks is None:
        return view
    masks = Masks.load(snapshot.root, view.masks, snapshot.manifest.encoder.axes)
    labelled = distinct_tuples(snapshot.table(np.arange(len(snapshot)), ["word", "sense"]))
    senses = [sense for sense in masks.senses if sense in labelled]
    return replace(view, masks=Masks(senses, masks.of(senses)).save(snapshot.root))


def _test_for_labels(text: Text, goes: Mask) -> Callable[[LabelRow], bool]:
    """Return a test of whether a label that was set aside is from the marked passages.

    Its own line has gone before, so its document's number or name must tell.
    """
    passages = text.passages(["corpus", "document", "file", "number"])
    numbers = set(map(str, passages["number"].filter(goes).to_pylist()))
    corpora = set(pc.unique(passages["corpus"].filter(goes)).to_pylist())
    gone = {}
    for name in ("document", "file"):
        pairs = passages.select(["corpus", name])
        gone[name] = distinct_tuples(pairs.filter(goes)) - distinct_tuples(pairs.filter(~goes))

    def is_gone(label: LabelRow) -> bool:
        corpus = label.get("corpus")
        if not label.get("file"):  # as an older repair wrote it
            return corpus in corpora
        is_named = any((corpus, label.get(name)) in names for name, names in gone.items())
        return is_named or label.get("number") in numbers

    return is_gone


def _commit_without_trace(writer: Writer, cleaned: Callable[[LabelRow], LabelRow | None]) -> None:
    # Before the commit, after which running the command again would find nothing to remove.
    erase(writer.root, cleaned)
    reports = [writer.root / "report.csv", *writer.root.glob("report-[0-9]*.csv")]
    release_copies()
    copies = [*stale_copies(writer.root, writer.manifest), *writer.root.glob(f"{CACHE}/.*.draft")]
    for path in [*cached_files(writer.root, "*.npz"), *copies, *reports]:
        path.unlink(missing_ok=True)
    writer.commit(retired={}, grace=False)
