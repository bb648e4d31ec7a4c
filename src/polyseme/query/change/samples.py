"""The usages of some words in some periods, and signs that the corpus's make-up sets them apart."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from polyseme.errors import InputError
from polyseme.query.subsets import (
    Subset,
    coded_columns,
    fields_of,
    roughly_dated,
    undated,
)
from polyseme.query.units import NO_DOCUMENT, are_reprints, author_field, shared_units
from polyseme.store.lookup import Runs
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import batches
from polyseme.store.tables import sentence_hashes
from polyseme.text.formatting import counted
from polyseme.types import Mask, Permute, Rows

log = logging.getLogger(__name__)

NO_VALUE = -1  # in `Sample.values`
_SENTENCE_BITS = 32  # of each number in `Sample.sentences`
_ROWS_AT_ONCE = 1 << 20

OTHER_FORMS = "other forms"
_MOST_FORM_SHIFT = 0.7  # the share of a period's usages that would have to take another form
FEW_DOCUMENTS = "few documents"
_FEWEST_DOCUMENTS = 3  # the effective number, in each period
_MOST_REPEATS = 0.25  # as a share of a period's usages
_MOST_CAPITAL_SHIFT = 0.4  # between two periods' shares of capitalised usages


@dataclass(frozen=True)
class Sample:
    """Usages in order of word, period, author and document.

    A cell is one word in one period, and has the number word * periods + period. A usage that is
    in several periods appears once for each.

    Attributes:
        rows: Each usage's row in the store.
        counts: The usages of each cell, in the shape (words, periods).
        documents: Each usage's document, numbered in order of corpus and name, or -1 for none.
        authors: The same for its author, or else its document. None unless authors are units.
        sentences: A hash of each usage's text and start, which is the same for its copies.
        capitals: Whether each usage is capitalised.
        values: Each usage's value of the control column, as a number. None without a control.
        shared: How many times a usage appears again in a further period.
        undated: For each word, the usages that are in no period for lack of a date.
        roughly_dated: For each word, those that are in none because none holds all of their date.
        uncompared: The usages that the control has left out of each cell, in the shape of `counts`.
        are_reprints: Marks the reprints among some rows.
    """

    rows: Rows
    counts: Rows
    documents: Rows
    authors: Rows | None
    sentences: Rows
    capitals: Mask
    values: Rows | None
    shared: int
    undated: Rows
    roughly_dated: Rows
    uncompared: Rows
    are_reprints: Callable[[Rows], Mask]

    @classmethod
    def draw(
        cls,
        snapshot: Snapshot,
        runs: Runs,
        periods: Sequence[Subset],
        separate: bool = False,
        control: str | None = None,
    ) -> "Sample":
        """Gather the usages of `runs`, with their values of the field `control`.

        With `separate`, periods that share a usage are refused.
        """
        rows, words = runs.rows()
        author = author_field(snapshot, "authors", periods, control)
        labels = sorted(filter(None, {"corpus", "document", author, control, *fields_of(periods)}))
        table = snapshot.table(rows, [*labels, "digest", "start", "capital"], coded=labels)
        coded = coded_columns(table, labels)

        members = np.array([period.holds(coded) for period in periods])
        is_held = np.asarray(members.any(axis=0))
        shared = int(np.count_nonzero(members) - np.count_nonzero(is_held))
        if shared and separate:  # before each period has got its own copy of them
            verb = "is" if shared == 1 else "are"
            raise InputError(
                f"{counted(shared)} {verb} in more than one period. Choose separate ones."
            )

        def per_word(chosen: Mask) -> Rows:
            return np.bincount(words[chosen], minlength=runs.groups)

        for is_member, period in zip(members, periods, strict=True):
            if period in snapshot.fair.unfair:
                is_member &= ~np.isin(rows, snapshot.fair.unfair[period])
        period_numbers, places = np.nonzero(members)
        cells = words[places] * len(periods) + period_numbers
        counts = np.bincount(cells, minlength=runs.groups * len(periods))
        documents = shared_units(coded)
        authors = shared_units(coded, author) if author else None
        units = [own[places] for own in (documents, authors) if own is not None]
        places = places[np.lexsort([*units, cells])]
        values = None
        if control:
            column = coded[control]
            values = np.where(column.codes == column.null, NO_VALUE, column.codes)[places]
        return cls(
            rows=rows[places],
            counts=counts.reshape(runs.groups, len(periods)),
            documents=documents[places],
            authors=None if authors is None else authors[places],
            sentences=sentence_hashes(table)[places],
            capitals=table["capital"].to_numpy()[places],
            values=values,
            shared=shared,
            undated=per_word(undated(periods, coded, is_held)),
            roughly_dated=per_word(roughly_dated(periods, coded, is_held)),
            uncompared=np.zeros((runs.groups, len(periods)), np.int64),
            are_reprints=partial(are_reprints, snapshot, periods=periods),
        )

    def only(self, words: Mask) -> "Sample":
        """Return the sample of the marked `words`."""
        return replace(
            self._with_usages(np.repeat(words, self.counts.sum(axis=1))),
            counts=self.counts[words],
            undated=self.undated[words],
            roughly_dated=self.roughly_dated[words],
            uncompared=self.uncompared[words],
        )

    def without_uncompared(self, is_compared: Mask) -> "Sample":
        """Return the sample of the marked usages, with a count of the others."""
        counts = self.per_cell(is_compared)
        uncompared = self.counts - counts
        return replace(self._with_usages(is_compared), counts=counts, uncompared=uncompared)

    def _with_usages(self, is_kept: Mask) -> "Sample":
        """Drop the other usages, and leave it to the caller to mend the counts."""
        return replace(
            self,
            rows=self.rows[is_kept],
            documents=self.documents[is_kept],
            authors=None if self.authors is None else self.authors[is_kept],
            sentences=self.sentences[is_kept],
            capitals=self.capitals[is_kept],
            values=self.values_at(is_kept),
        )

    def values_at(self, places: slice | Rows | Mask) -> Rows | None:
        """Return the control's values of some usages, or None without a control."""
        return None if self.values is None else self.values[places]

    @cached_property
    def cells(self) -> Rows:
        """Each usage's cell."""
        return np.repeat(np.arange(self.counts.size), self.counts.ravel())

    @cached_property
    def is_original(self) -> Mask:
        """Whether each usage is evidence of its own, and no reprint."""
        return ~self.are_reprints(self.rows)

    def unit(self, permute: Permute) -> Permute:
        """Return what is in fact shuffled: documents, where the authors won't do."""
        return "documents" if permute == "authors" and self.authors is None else permute

    def starts_unit(self, permute: Permute) -> Mask:
        """Mark the first usage of each independent unit.

        A usage with no document or author is one by itself, as is a unit's part in each period.
        """
        units = self.documents if self.authors is None or permute != "authors" else self.authors
        is_new = (np.diff(self.cells, prepend=-1) != 0) | (np.diff(units, prepend=NO_DOCUMENT) != 0)
        return np.asarray(is_new | (units == NO_DOCUMENT) | (permute == "usages"))

    @cached_property
    def document_counts(self) -> Rows:
        """The named documents of each cell, in the shape (words, periods)."""
        return self.per_cell(self.starts_unit("documents") & (self.documents != NO_DOCUMENT))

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


def rows_by_period(
    snapshot: Snapshot, words: Sequence[str], periods: Sequence[Subset]
) -> Iterator[tuple[str, Rows, Rows]]:
    """Yield each stored word with its rows in two periods. Warn of overlap and of rough dates."""
    vocabulary = snapshot.vocabulary
    shared = 0
    too_rough = 0
    for batch in batches(((word, vocabulary.rows(word)) for word in words), _ROWS_AT_ONCE):
        sample = Sample.draw(snapshot, vocabulary.runs([[word] for word, _ in batch]), periods)
        shared += sample.shared
        too_rough += int(sample.roughly_dated.sum())
        for number, (word, _) in enumerate(batch):
            yield word, sample.rows[sample.span(number, 0)], sample.rows[sample.span(number, 1)]
    warn_of_overlap(shared)
    if too_rough:
        log.warning("Usages left out because no period holds all of their date: %d.", too_rough)


def warn_of_overlap(shared: int) -> None:
    """Warn of the usages that two periods share, if there are any."""
    if shared:
        verb = "counts" if shared == 1 else "count"
        log.warning("The periods overlap: %s %s in both.", counted(shared), verb)


def flags_of(sample: Sample, permute: Permute) -> list[tuple[str, ...]]:
    """Return for each word the names of the artefacts that it shows."""
    shown_by = {
        FEW_DOCUMENTS: _has_few_documents(sample, "documents" if permute == "usages" else permute),
        "repeated sentences": _has_repeated_sentences(sample),
        "capitalisation": _has_capital_shift(sample),
    }
    by_word = np.column_stack(list(shown_by.values())).tolist()
    return [tuple(compress(shown_by, shows)) for shows in by_word]


def has_other_forms(sample: Sample, forms: Rows) -> Mask:
    """Mark the words whose two periods have different forms, as `disadvantaged` is new.

    `forms` numbers each usage's. The measure is the total variation distance of the forms' shares.
    """
    signed_shares = (np.array([1, -1]) / sample.counts.clip(1)).ravel()[sample.cells]
    shifts = np.abs(np.bincount(forms, signed_shares))
    word_of_form = np.zeros(len(shifts), np.int64)
    word_of_form[forms] = sample.cells // 2
    return np.bincount(word_of_form, shifts, len(sample.counts)) / 2 >= _MOST_FORM_SHIFT


def _has_few_documents(sample: Sample, permute: Permute) -> Mask:
    """Mark the words that have a period with few documents or authors, by their effective number.

    Where document d has n_d of a period's n usages, that is n^2 / sum(n_d^2): the inverse Simpson
    index. Equal documents count fully, and one with most of the usages hides any number of others.
    """
    counts = sample.counts
    starts = np.flatnonzero(sample.starts_unit(permute))
    sizes = np.diff(starts, append=len(sample.rows))
    squares = np.bincount(sample.cells[starts], weights=sizes**2, minlength=counts.size)
    has_few = counts**2 < _FEWEST_DOCUMENTS * squares.reshape(counts.shape)
    names_units = (sample.document_counts > 0) | (sample.unit(permute) == "authors")
    return np.asarray((has_few & names_units).any(axis=1))


def _has_repeated_sentences(sample: Sample) -> Mask:
    """Mark the words that have a period in which many usages are copies of another."""
    # A key has the cell in its high bits and the sentence in its low bits. So one sort brings the
    # copies within each cell together, and leaves every cell in its place.
    keys = np.sort((sample.cells << _SENTENCE_BITS) | sample.sentences)
    is_copy = np.diff(keys, prepend=-1) == 0
    has_many = sample.per_cell(is_copy) > _MOST_REPEATS * sample.counts
    return np.asarray(has_many.any(axis=1))


def _has_capital_shift(sample: Sample) -> Mask:
    """Mark the words that are capitalised far more often in one period than in another."""
    shares = sample.per_cell(sample.capitals) / sample.counts.clip(1)
    in_used_periods = np.ma.masked_array(shares, mask=sample.counts == 0)
    shift = in_used_periods.max(axis=1) - in_used_periods.min(axis=1)
    return np.asarray(shift.filled(0) >= _MOST_CAPITAL_SHIFT)
