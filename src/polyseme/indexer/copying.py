"""A store as an input: its text for drafts, and its labels and choice of usages afterwards."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from msgspec import structs

from polyseme.indexer.choosing import Choice
from polyseme.indexer.drafts import DOCUMENT_BITS
from polyseme.indexer.encoding import EncodeJob
from polyseme.indexer.files import File, Standing
from polyseme.indexer.plan import Plan
from polyseme.indexer.reading import Draft
from polyseme.results.store import EncodeResult
from polyseme.store.inventories import Inventory, saved_forms, saved_inventories, stage_inventories
from polyseme.store.lines import unencoded
from polyseme.store.set_aside import LabelRow
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import joined_keys, places_in, with_column
from polyseme.store.text import NO_ROW, stored_rows, text_of
from polyseme.store.writer import Writer
from polyseme.types import NO_MODEL, Mask

log = logging.getLogger(__name__)

_NAME = ["corpus", "id"]


class StoreInput:
    """Another store, whose documents come with the files that it has read them from.

    Attributes:
        snapshot: That store, in the newest format.
        origins: Those files.
    """

    def __init__(self, snapshot: Snapshot, corpus: str | None) -> None:
        self.snapshot = snapshot
        self._corpus = corpus
        self._text = text_of(snapshot)
        origins, self._file_of = self._text.origins
        self.origins = [
            structs.replace(origin, corpus=corpus or origin.corpus, nearby="") for origin in origins
        ]

    def drafts(self, writer: Writer, files: Sequence[File]) -> Iterator[Draft]:
        """Copy the volumes, as if they had been read from `files`, which stand for `origins`."""
        text = self._text
        file_of = self._file_of
        # An excerpt has nothing to add to what is stored from the same bytes.
        for place in np.unique(file_of[text.passages(["digest"])["digest"].is_null()]):
            if files[place].is_unchanged:
                files[place].standing = Standing.KEPT
        has_model = writer.manifest.encoder.model != NO_MODEL
        for file in () if has_model else files:  # which must be read again for their vectors
            file.origin = structs.replace(file.origin, stamp="")
        orders = np.array([file.order for file in files], np.int64)[file_of]
        for volume, rows in zip(text.volumes, text.passage_ranges(), strict=True):
            tables = volume.tables()
            passages = self._in_our_corpus(tables.passages)
            numbers = orders[rows] << DOCUMENT_BITS | passages["number"].to_numpy()
            passages = with_column(passages, "number", pa.array(numbers))
            for name in ("origin", "vector") if has_model else ("origin",):
                passages = with_column(passages, name, pa.nulls(len(passages), passages[name].type))
            copy = replace(tables, passages=passages, is_encoded=False)
            yield copy.write(writer.root, writer.manifest.language), None

    def stage_forms_and_history(self, writer: Writer) -> None:
        """Have forms count as they do there, and tell a new store how its text was chosen."""
        ours = writer.manifest
        theirs = self.snapshot.manifest
        taken = {*writer.snapshot().vocabulary.counts, *ours.forms.values()}
        forms = {form: word for form, word in theirs.forms.items() if form not in taken}
        steps = tuple(step for step in theirs.history if step.command != "tag")
        writer.stage(forms=forms | ours.forms, history=ours.history or steps)

    def stage_senses(self, writer: Writer) -> None:
        """Save its senses of words that have none here. Definitions fit only their own model."""
        theirs = replace(
            self.snapshot.manifest.encoder, precision=writer.manifest.encoder.precision
        )
        taken = set(saved_forms(writer.snapshot()))
        inventories = [
            own for own in saved_inventories(self.snapshot) if taken.isdisjoint(own.forms)
        ]
        if theirs != writer.manifest.encoder and any(own.has_definitions for own in inventories):
            log.warning("Senses keep their names. Run `polyseme tag` again for their definitions.")
            inventories = list(map(_without_vectors, inventories))
        stage_inventories(writer, inventories)

    def labels(self) -> list[LabelRow]:
        """Return the corpus, id and sense of each usage whose sense is not what its file gave."""
        snapshot = self.snapshot
        given = self._text.having("sense")
        given_rows = stored_rows(snapshot, self._text, given)
        rows = [given_rows[given_rows != NO_ROW]]
        for segment, own in snapshot.segments():
            if segment.labelled:
                rows.append(own[snapshot.table(own, ["sense"])["sense"].is_valid()])
        labelled = np.unique(np.concatenate(rows))
        labels = self._in_our_corpus(snapshot.table(labelled, [*_NAME, "sense"])).to_pylist()
        of_files = dict(zip(given_rows.tolist(), given["sense"].to_pylist(), strict=True))
        pairs = zip(labelled.tolist(), labels, strict=True)
        return [label for row, label in pairs if label["sense"] != of_files.get(row)]

    def has_encoded(self, words: Sequence[str], names: pa.Table) -> Mask:
        """Mark those usages of some words, given by corpus and id, that have a vector there."""
        rows, _ = self.snapshot.vocabulary.runs([words]).rows()
        encoded = self._in_our_corpus(self.snapshot.table(rows, _NAME))
        return places_in(joined_keys(names, _NAME), joined_keys(encoded, _NAME)) >= 0

    def _in_our_corpus(self, table: pa.Table) -> pa.Table:
        if self._corpus is None:
            return table
        return with_column(table, "corpus", pa.repeat(self._corpus, len(table)))


def _without_vectors(inventory: Inventory) -> Inventory:
    senses = (
        replace(own, source="label") if own.source == "tag" else own for own in inventory.senses
    )
    branches = (replace(own, vector=()) for own in inventory.branches)
    return replace(inventory, senses=tuple(senses), branches=tuple(branches), held=())


def encode_as_in(stores: Sequence[StoreInput], job: EncodeJob, scope: Mask) -> EncodeResult:
    """Encode the usages that have vectors in other stores, among the passages in `scope`."""
    writer = job.writer
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    manifests = [store.snapshot.manifest for store in stores]
    for theirs in manifests:
        is_selective = writer.manifest.is_selective or theirs.is_selective
        writer.stage(is_selective=is_selective, draw=writer.manifest.draw or theirs.draw)

    plan = Plan(text)
    encoded = {word for store in stores for word in store.snapshot.vocabulary.counts}
    forms = writer.manifest.forms
    for words in text.batches(encoded):
        usages = text.find(list({forms.get(word, word) for word in words}))
        usages = usages.filter(scope[text.passages_of(usages["sentence"].to_numpy())])
        names = text.fields(usages, ["corpus"]).append_column("id", text.ids(usages))
        is_wanted = np.any([store.has_encoded(words, names) for store in stores], axis=0)
        plan.add(unencoded(snapshot, usages.filter(is_wanted)))
    result = job.encode(plan)
    volumes = [volume for theirs in manifests for volume in theirs.volumes]
    if all(own.is_encoded and not own.counts for own in volumes) and not job.dry_run:
        job.run(Choice(), scope, is_for_store=True)  # which notes that every word has its vector
    return result
