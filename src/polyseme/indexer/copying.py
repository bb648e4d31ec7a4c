"""A store as an input: its text for drafts, and its labels and choice of usages afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from polyseme.indexer.drafts import DOCUMENT_BITS
from polyseme.indexer.plan import Plan
from polyseme.indexer.reading import Draft
from polyseme.store.lines import unencoded
from polyseme.store.set_aside import LabelRow
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import coded_column, overlaid, with_column
from polyseme.store.text import text_of
from polyseme.store.volumes import Origin
from polyseme.store.writer import Writer
from polyseme.types import Mask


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
        self._own_origins = list(self._text.sizes_by_origin())
        self.origins = [
            structs.replace(origin, corpus=corpus or origin.corpus) for origin in self._own_origins
        ]

    @property
    def is_selective(self) -> bool:
        """Whether it has vectors, and others than encoding every word would give."""
        has_phrases = any(map(self._text.phrases_of, self.snapshot.vocabulary.counts))
        return has_phrases or (len(self.snapshot) > 0 and not self.snapshot.manifest.is_encoded)

    def drafts(self, writer: Writer, first_input: int) -> Iterator[Draft]:
        """Copy the volumes, with their documents numbered as a reading of `origins` would."""
        inputs = {origin: first_input + n for n, origin in enumerate(self._own_origins)}
        forms = self.snapshot.manifest.forms
        for volume in self._text.volumes:
            tables = volume.tables()
            passages = tables.passages
            origins = coded_column(passages["origin"])
            files = np.array([inputs[Origin.parse(own)] for own in origins.dictionary.to_pylist()])
            numbers = (
                files[origins.indices.to_numpy()] << DOCUMENT_BITS | passages["number"].to_numpy()
            )
            passages = with_column(passages, "number", pa.array(numbers))
            for name in ("origin", "vector"):
                passages = with_column(passages, name, pa.nulls(len(passages), passages[name].type))
            if self._corpus:
                passages = overlaid(passages, pa.table({"corpus": [self._corpus] * len(passages)}))
            copy = replace(tables, passages=passages, is_encoded=False)
            yield copy.write(writer.root, writer.manifest.language), None
        stored = writer.snapshot().vocabulary
        forms = {form: word for form, word in forms.items() if form not in stored}
        writer.stage(forms=forms | writer.manifest.forms)

    def labels(self) -> list[LabelRow]:
        """Return the corpus, id and sense of each usage that has a label."""
        snapshot = self.snapshot
        labels: list[LabelRow] = []
        for segment, rows in snapshot.segments():
            if segment.labelled:
                table = snapshot.table(rows, ["corpus", "id", "sense"])
                labels += table.filter(table["sense"].is_valid()).to_pylist()
        return [{**label, "corpus": self._corpus or label["corpus"]} for label in labels]


def plan_as_in(stores: Sequence[StoreInput], writer: Writer, scope: Mask) -> Plan:
    """Plan the usages that have vectors in other stores, among the passages that `scope` marks."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    plan = Plan(text)
    for store in stores:
        theirs = store.snapshot
        writer.stage(is_selective=theirs.manifest.is_selective, draw=theirs.manifest.draw)
        for words in text.batches(theirs.vocabulary.counts):
            rows, _ = theirs.vocabulary.runs([words]).rows()
            ids = theirs.table(rows, ["id"])["id"].combine_chunks()
            usages = text.find(words)
            is_wanted = np.asarray(pc.is_in(text.ids(usages), ids), np.bool_)
            is_wanted &= scope[text.passages_of(usages["sentence"].to_numpy())]
            plan.add(unencoded(snapshot, usages.filter(is_wanted)))
    return plan
