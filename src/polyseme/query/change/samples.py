"""The usages of some words in some periods, arranged for comparing the periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.query.periods import Period
from polyseme.store.snapshot import Snapshot
from polyseme.store.vocabulary import Runs
from polyseme.text.formatting import counted
from polyseme.types import Mask, Rows

SENTENCE_BITS = 32  # of each number in `Sample.sentences`
_NO_DOCUMENT = -1


@dataclass(frozen=True)
class Sample:
    """Usages in order of word, period and document.

    A cell is one word in one period, and has the number word * periods + period. A usage that is
    in several periods appears once for each.

    Attributes:
        rows: Each usage's row in the store.
        counts: The usages of each cell, in the shape (words, periods).
        documents: Each usage's document, numbered in order of corpus and name, or -1 for none.
        sentences: A hash of each usage's text and start, which is the same for its copies.
        capitals: Whether each usage is capitalised.
        shared: How many times a usage appears again in a further period.
    """

    rows: Rows
    counts: Rows
    documents: Rows
    sentences: Rows
    capitals: Mask
    shared: int = 0

    @classmethod
    def draw(
        cls, snapshot: Snapshot, runs: Runs, periods: Sequence[Period], separate: bool = False
    ) -> "Sample":
        """Gather the usages of `runs`. With `separate`, periods that share one are refused."""
        rows, words = runs.rows()
        labels = sorted({"corpus", "document"} | {period.column for period in periods})
        table = snapshot.table(rows, [*labels, "digest", "start", "capital"], coded=labels)
        coded = {name: _coded(table[name]) for name in labels}

        members = _members(periods, coded, len(rows))
        shared = int(np.count_nonzero(members) - np.count_nonzero(members.any(axis=0)))
        if shared and separate:  # before each period has got its own copy of them
            verb = "is" if shared == 1 else "are"
            raise InputError(
                f"{counted(shared)} {verb} in more than one period. Choose separate ones."
            )

        period_numbers, places = np.nonzero(members)
        cells = words[places] * len(periods) + period_numbers
        counts = np.bincount(cells, minlength=runs.groups * len(periods))
        documents = _document_numbers(coded["corpus"], coded["document"])
        places = places[_by_cell_and_document(cells, documents[places])]
        sentences = table["digest"].to_numpy() ^ table["start"].to_numpy().astype(np.uint32)
        return cls(
            rows=rows[places],
            counts=counts.reshape(runs.groups, len(periods)),
            documents=documents[places],
            sentences=sentences[places].astype(np.int64),
            capitals=table["capital"].to_numpy()[places],
            shared=shared,
        )

    def only(self, words: Mask) -> "Sample":
        """Return the sample of the marked `words`."""
        is_kept = np.repeat(words, self.counts.sum(axis=1))
        return Sample(
            rows=self.rows[is_kept],
            counts=self.counts[words],
            documents=self.documents[is_kept],
            sentences=self.sentences[is_kept],
            capitals=self.capitals[is_kept],
            shared=self.shared,
        )

    @cached_property
    def cells(self) -> Rows:
        """Each usage's cell."""
        return np.repeat(np.arange(self.counts.size), self.counts.ravel())

    @cached_property
    def starts_document(self) -> Mask:
        """Whether each usage is the first of its document.

        A usage without a document is one by itself, as is a document's part in each period.
        """
        starts_cell = np.diff(self.cells, prepend=-1) != 0
        changes_document = np.diff(self.documents, prepend=_NO_DOCUMENT) != 0
        has_no_document = self.documents == _NO_DOCUMENT
        return np.asarray(starts_cell | changes_document | has_no_document)

    @cached_property
    def document_counts(self) -> Rows:
        """The named documents of each cell, in the shape (words, periods)."""
        return self.per_cell(self.starts_document & (self.documents != _NO_DOCUMENT))

    def per_cell(self, chosen: Mask) -> Rows:
        """Count the `chosen` usages of each cell, in the shape (words, periods)."""
        counts = np.bincount(self.cells[chosen], minlength=self.counts.size)
        return counts.reshape(self.counts.shape)

    def span(self, word: int, period: int | None = None) -> slice:
        """Return where a word's usages are, in one period or in all."""
        periods = self.counts.shape[1]
        if period is None:
            return slice(self._cell_starts[word * periods], self._cell_starts[(word + 1) * periods])
        cell = word * periods + period
        return slice(self._cell_starts[cell], self._cell_starts[cell + 1])

    @cached_property
    def _cell_starts(self) -> list[int]:
        return [0, *np.cumsum(self.counts).tolist()]


class _Coded(NamedTuple):
    """A column as its sorted `values`, the last of which is null, and each row's place in them."""

    codes: Rows
    values: pa.Array


def _coded(column: pa.ChunkedArray) -> _Coded:
    encoded = column.unify_dictionaries().combine_chunks()
    values = pa.concat_arrays([encoded.dictionary, pa.nulls(1, pa.string())])
    codes = encoded.indices.fill_null(len(values) - 1).to_numpy()
    order = pc.sort_indices(values).to_numpy()
    sorted_places = np.argsort(order)
    return _Coded(sorted_places[codes], values.take(order))


def _members(periods: Sequence[Period], coded: dict[str, _Coded], usages: int) -> Mask:
    """Return which periods hold which usages, in the shape (periods, usages)."""
    members = np.empty((len(periods), usages), np.bool_)
    for number, period in enumerate(periods):
        codes, values = coded[period.column]
        holds_value = period.holds(pa.table({period.column: values}))
        members[number] = holds_value[codes]
    return members


def _document_numbers(corpora: _Coded, names: _Coded) -> Rows:
    """Number the documents. Two corpora may each have one of the same name."""
    null = len(names.values) - 1
    numbers = corpora.codes * len(names.values) + names.codes
    return np.where(names.codes == null, _NO_DOCUMENT, numbers)


def _by_cell_and_document(cells: Rows, documents: Rows) -> Rows:
    """Return the order that sorts usages by cell, and within a cell by document."""
    # Both are packed into one key, cell * base + document, so that a single sort is enough. The
    # base is the count of document numbers, from -1 up, and so no two cells' keys overlap.
    base = documents.max(initial=_NO_DOCUMENT) + 2
    return np.argsort(cells * base + documents, kind="stable")
