"""The usages that show best how one period differs from another."""

import numpy as np

from polyseme.query.backend import unit
from polyseme.types import Rows, Vectors


def most_distinctive(vectors: Vectors, others: Vectors, count: int) -> Rows:
    """Return the places of the `count` vectors most like their period and least like `others`.

    A vector ranks by its mean cosine with `vectors` minus its mean cosine with `others`.
    """
    units = unit(vectors)
    towards_others = unit(others).mean(axis=0) - units.mean(axis=0)
    return np.argsort(units @ towards_others, kind="stable")[:count]
