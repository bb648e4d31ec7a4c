"""A usage's vector, steadied by the usages of its word that are most like it.

Those are mostly in its sense, so their mean has less of one sentence's accidents. The weights fall
so steeply that a usage which is like no other keeps its own vector.
"""

import numpy as np

from polyseme.query.backend import unit
from polyseme.types import Vectors

MOST_PEERS = 1000  # of a word's usages, that neighbours are looked for among

_NEIGHBOURS = 20
_REACH = 0.1  # the cosine distance at which a neighbour's weight has fallen to 1/e
_SAME = 0.9999  # the cosine of a usage with itself or a copy


def smoothed(usages: Vectors, peers: Vectors) -> Vectors:
    """Return unit vectors for `usages`. `peers` are usages of the same word, and may hold them."""
    usages = unit(usages)
    peers = unit(peers)
    cosines = usages @ peers.T
    weights = np.where(cosines < _SAME, np.exp((cosines - 1) / _REACH), 0)
    if len(peers) > _NEIGHBOURS:
        least = np.partition(weights, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS]
        weights[weights < least[:, None]] = 0
    return unit(usages + weights.astype(np.float32) @ peers)
