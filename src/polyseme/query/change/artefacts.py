"""Signs that a change score comes from the corpus's make-up and not from a word's meaning."""

from itertools import compress

import numpy as np

from polyseme.query.change.samples import SENTENCE_BITS, Sample
from polyseme.types import Mask

FEW_DOCUMENTS = "few documents"

_FEWEST_DOCUMENTS = 3  # the effective number, in each period
_MOST_REPEATS = 0.25  # as a share of a period's usages
_MOST_CAPITAL_SHIFT = 0.4  # between two periods' shares of capitalised usages


def flags_of(sample: Sample) -> list[tuple[str, ...]]:
    """Return for each word the names of the artefacts that it shows."""
    shown_by = {
        FEW_DOCUMENTS: _has_few_documents(sample),
        "repeated sentences": _has_repeated_sentences(sample),
        "capitalisation": _has_capital_shift(sample),
    }
    by_word = np.column_stack(list(shown_by.values())).tolist()
    return [tuple(compress(shown_by, shows)) for shows in by_word]


def _has_few_documents(sample: Sample) -> Mask:
    """Mark the words that have a period with few documents, by their effective number.

    Where document d has n_d of a period's n usages, that is n^2 / sum(n_d^2): the inverse Simpson
    index. Equal documents count fully, and one with most of the usages hides any number of others.
    """
    counts = sample.counts
    starts = np.flatnonzero(sample.starts_document)
    sizes = np.diff(starts, append=len(sample.rows))
    squares = np.bincount(sample.cells[starts], weights=sizes**2, minlength=counts.size)
    has_few = counts**2 < _FEWEST_DOCUMENTS * squares.reshape(counts.shape)
    names_documents = sample.document_counts > 0
    return np.asarray((has_few & names_documents).any(axis=1))


def _has_repeated_sentences(sample: Sample) -> Mask:
    """Mark the words that have a period in which many usages are copies of another."""
    # A key has the cell in its high bits and the sentence in its low bits. So one sort brings the
    # copies within each cell together, and leaves every cell in its place.
    keys = np.sort((sample.cells << SENTENCE_BITS) | sample.sentences)
    is_copy = np.diff(keys, prepend=-1) == 0
    has_many = sample.per_cell(is_copy) > _MOST_REPEATS * sample.counts
    return np.asarray(has_many.any(axis=1))


def _has_capital_shift(sample: Sample) -> Mask:
    """Mark the words that are capitalised far more often in one period than in another."""
    shares = sample.per_cell(sample.capitals) / sample.counts.clip(1)
    in_used_periods = np.ma.masked_array(shares, mask=sample.counts == 0)
    shift = in_used_periods.max(axis=1) - in_used_periods.min(axis=1)
    return np.asarray(shift.filled(0) >= _MOST_CAPITAL_SHIFT)
