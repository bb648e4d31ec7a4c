"""The usages of some words in some periods, arranged for comparing the periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.query.periods import Period
from polyseme.store.snapshot import Snapshot
from polyseme.store.vocabulary import Runs
from polyseme.types import Mask, Rows


@dataclass(frozen=True)
class Sample:
    """Usages in order of word, period and document. A cell is one word in one period."""

    rows: Rows
    counts: Rows  # words by periods
    documents: Rows  # numbered by name, and -1 for none
    sentences: Rows  # the same for usages with the same text and start
    capitals: Mask
    shared: int = 0  # usages that are in more than one period

    @classmethod
    def draw(
        cls, snapshot: Snapshot, runs: Runs, periods: Sequence[Period], separate: bool = False
    ) -> "Sample":
        """Gather the usages of `runs`. With `separate`, periods that share one are refused."""
        rows, words = runs.rows()
        labels = sorted({"corpus", "document", *(period.column for period in periods)})
        table = snapshot.table(rows, [*labels, "digest", "start", "capital"], coded=labels)
        coded = {name: _codes(table[name]) for name in labels}
        members = np.empty((len(periods), len(rows)), np.bool_)
        for number, period in enumerate(periods):
            codes, values = coded[period.column]
            members[number] = period.holds(pa.table({period.column: values}))[codes]
        shared = int(np.count_nonzero(members) - np.count_nonzero(members.any(axis=0)))
        if shared and separate:  # before each period has got its own copy of them
            raise InputError(
                f"{shared:,} usages are in more than one period. Choose separate ones."
            )
        period_of, places = np.nonzero(members)
        cells = words[places] * len(periods) + period_of

        (corpus, _), (name, names) = coded["corpus"], coded["document"]
        documents = np.where(name == len(names) - 1, -1, corpus * len(names) + name)
        order = np.argsort(cells * (documents.max() + 2) + documents[places], kind="stable")
        places, counts = places[order], np.bincount(cells, minlength=runs.groups * len(periods))
        sentences = table["digest"].to_numpy() ^ table["start"].to_numpy().astype(np.uint32)
        return cls(
            rows[places],
            counts.reshape(runs.groups, len(periods)),
            documents[places],
            sentences[places].astype(np.int64),
            table["capital"].to_numpy()[places],
            shared,
        )

    def only(self, words: Mask) -> "Sample":
        kept = np.repeat(words, self.counts.sum(axis=1))
        rest = self.documents[kept], self.sentences[kept], self.capitals[kept]
        return Sample(self.rows[kept], self.counts[words], *rest, self.shared)

    @cached_property
    def cells(self) -> Rows:
        return np.repeat(np.arange(self.counts.size), self.counts.ravel())

    @cached_property
    def starts_document(self) -> Mask:
        """A usage without a document is one by itself, as is a document's part in each period."""
        is_new = (np.diff(self.documents, prepend=-1) != 0) | (self.documents < 0)
        return np.asarray(is_new | (np.diff(self.cells, prepend=-1) != 0))

    @cached_property
    def document_counts(self) -> Rows:
        return self.per_cell(self.starts_document & (self.documents >= 0))

    def per_cell(self, chosen: Mask) -> Rows:
        counts = np.bincount(self.cells[chosen], minlength=self.counts.size)
        return counts.reshape(self.counts.shape)

    def span(self, word: int, period: int | None = None) -> slice:
        """Where a word's usages are, in one period or in all."""
        first = word * self.counts.shape[1] + (period or 0)
        last = first + (self.counts.shape[1] if period is None else 1)
        return slice(self._bounds[first], self._bounds[last])

    @cached_property
    def _bounds(self) -> list[int]:
        return [0, *np.cumsum(self.counts).tolist()]


def _codes(column: pa.ChunkedArray) -> tuple[Rows, pa.Array]:
    """Each row's place among the sorted values, the last of which is null."""
    coded = column.unify_dictionaries().combine_chunks()
    values = pa.concat_arrays([coded.dictionary, pa.nulls(1, pa.string())])
    order = pc.sort_indices(values).to_numpy()
    codes = coded.indices.fill_null(len(values) - 1).to_numpy()
    return np.argsort(order)[codes], values.take(order)
