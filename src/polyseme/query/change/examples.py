"""The usages that show best how one period differs from another."""

import numpy as np

from polyseme.query.backend import unit
from polyseme.query.change.strata import centred_by_value
from polyseme.types import Rows, Vectors


def most_distinctive(
    vectors: Vectors, first_count: int, values: Rows | None, count: int
) -> tuple[Rows, Rows]:
    """Return the places of each period's `count` vectors most like it and least like the other.

    The first `first_count` vectors are one period. A vector ranks by its mean cosine with its own
    period minus that with the other, once what the `values` of a control explain is taken out.
    """
    units = unit(vectors)
    if values is not None:
        units = centred_by_value(units, values)
    first, second = np.split(units, [first_count])
    towards_second = second.mean(axis=0) - first.mean(axis=0)
    of_first = np.argsort(first @ towards_second, kind="stable")[:count]
    of_second = np.argsort(second @ -towards_second, kind="stable")[:count]
    return of_first, first_count + of_second
