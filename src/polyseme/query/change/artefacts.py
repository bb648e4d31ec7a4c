"""Signs that a change score comes from the corpus's make-up and not from a word's meaning."""

from itertools import compress

import numpy as np

from polyseme.query.change.samples import Sample

FLAGS = ("few documents", "repeated sentences", "capitalisation")
_FEWEST_DOCUMENTS, _MOST_REPEATS, _MOST_CAPITAL_SHIFT = 3, 0.25, 0.4


def flags_of(sample: Sample) -> list[tuple[str, ...]]:
    """Each word's flags."""
    counts, cells = sample.counts, sample.cells
    starts = np.flatnonzero(sample.starts_document)
    sizes = np.diff(starts, append=len(cells))
    squares = np.bincount(cells[starts], sizes**2, counts.size).reshape(counts.shape)
    # The effective number: a document with most of the usages hides any number of others.
    few = (counts**2 < _FEWEST_DOCUMENTS * squares) & (sample.document_counts > 0)

    keys = np.sort(cells << 32 | sample.sentences)
    repeated = sample.per_cell(np.diff(keys, prepend=-1) == 0) > _MOST_REPEATS * counts

    shares = np.ma.masked_array(sample.per_cell(sample.capitals) / counts.clip(1), counts == 0)
    shifted = (shares.max(axis=1) - shares.min(axis=1)).filled(0) >= _MOST_CAPITAL_SHIFT
    found = np.column_stack([few.any(axis=1), repeated.any(axis=1), shifted])
    return [tuple(compress(FLAGS, own)) for own in found.tolist()]
