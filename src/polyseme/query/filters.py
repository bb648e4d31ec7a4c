"""A subset as the shards that search it: exactly if it is narrow, and else through the index."""

from functools import partial
from typing import NamedTuple

import numpy as np

from polyseme.query.indices import Shard, shards_of
from polyseme.query.subsets import Subset, all_rows, select
from polyseme.runtime.progress import Progress
from polyseme.store.space import VectorSpace
from polyseme.types import Metric

MOST_NARROW_VALUES = 1 << 20  # of all its vectors, which are as quick to compare as to probe
MOST_BYTES = 1 << 26  # of the filters that a snapshot keeps
_OVERHEAD = 1 << 17  # bytes of a filter, beside its bits and vectors


class Filtered(NamedTuple):
    """The `shards` of so many `rows`, and how many others have dates too rough to tell."""

    shards: list[Shard]
    rows: int
    roughly_dated: int = 0


def filtered(
    space: VectorSpace, subset: Subset | None, metric: Metric, progress: Progress
) -> Filtered:
    """Return what searches a subset, or all. That takes a pass over every row, so it is kept."""
    if subset is None:
        return Filtered(shards_of(space, metric, progress), len(space.snapshot))
    key = (space.spec.name, metric, subset.values, subset.dates)
    compute = partial(_filter, space, subset, metric, progress)
    return space.snapshot.recent("filters", MOST_BYTES, _bytes_of, lasting=True)(key, compute)


def _filter(space: VectorSpace, subset: Subset, metric: Metric, progress: Progress) -> Filtered:
    matches = np.zeros(len(space.snapshot), np.bool_)
    roughly_dated = 0
    for block in all_rows(space.snapshot):
        selected = select(space.snapshot, block, subset)
        matches[selected.rows] = True
        roughly_dated += selected.roughly_dated
    count = int(np.count_nonzero(matches))
    shards = []
    is_broad = count * space.width > MOST_NARROW_VALUES
    for shard in shards_of(space, metric, progress) if is_broad else []:
        own = matches[shard.first_row :][: shard.index.ntotal]
        if own.any() and not shard.is_exact:
            shards.append(shard.narrowed(own))
            own[:] = False
    if matches.any():
        shards.append(Shard.flat(space, np.flatnonzero(matches), metric))
    return Filtered(shards, count, roughly_dated)


def _bytes_of(kept: Filtered) -> int:
    bytes_of_rows = (
        shard.index.ntotal * (shard.index.code_size + 8 if shard.is_exact else 1 / 8)
        for shard in kept.shards
    )
    return _OVERHEAD + int(sum(bytes_of_rows))
