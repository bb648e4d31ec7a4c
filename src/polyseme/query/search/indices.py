"""The corpus-wide search of one view: flat where it is small, and IVF where it is large."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import faiss
import numpy as np

from polyseme.query import gpu, openmp
from polyseme.query.backend import FAISS_METRICS, as_distances, prepared
from polyseme.query.footprint import claim_usages
from polyseme.query.search.index_files import build_index, open_index, padded, save_index
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import holding
from polyseme.store.cache import current_indices
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows, Vectors

log = logging.getLogger(__name__)

FEWEST_FOR_IVF = 50_000
MOST_AXES = 256  # the index of a wider view would be a second copy of most of the store
_SHARD_VALUES = 1 << 28  # an index is built in memory

_building = threading.Lock()


@dataclass
class Shard:
    first_row: int
    index: Any
    metric: Metric
    centre: Vectors | None = None  # a flat index expands the square, which cancels far from zero
    _on_gpu: Any = field(default=None, init=False)

    def __del__(self) -> None:
        if self._on_gpu is not None:
            with gpu.lock:
                self._on_gpu = None

    @property
    def is_exact(self) -> bool:
        return isinstance(self.index, faiss.IndexFlat)

    def search(self, queries: Vectors, k: int) -> tuple[Doubles, Rows]:
        """Where the probed lists hold too few rows, the distance is infinite."""
        index, k = self.index, min(k, self.index.ntotal)
        queries = padded(prepared(queries, self.metric, self.centre), index.d)
        share = 1 if self.is_exact else index.nprobe / index.nlist
        openmp.limit_threads()
        found = None
        if gpu.should_use(int(queries.size * index.ntotal * share), k):
            found = gpu.attempt(lambda *place: self._cloned(*place).search(queries, k))
        values, rows = found or index.search(queries, k)
        return np.where(rows < 0, np.inf, as_distances(values, self.metric)), rows + self.first_row

    def _cloned(self, resources: Any, number: int) -> Any:
        """The index's copy on the GPU."""
        if self._on_gpu is None:
            try:
                self._on_gpu = faiss.index_cpu_to_gpu(resources, number, self.index)
            except RuntimeError as error:
                if gpu.device.get() != "cuda":
                    raise
                log.warning("An index does not fit on the GPU (%s). The CPU searches it.", error)
                self._on_gpu = self.index
        return self._on_gpu


def shards_of(space: VectorSpace, metric: Metric, progress: Progress) -> list[Shard]:
    key = ("shards", space.spec.name, metric)

    def load_in_turn() -> list[Shard]:
        with holding(_building):
            return space.snapshot.memoised(key, lambda: list(_shards(space, metric, progress)))

    return space.snapshot.memoised(key, load_in_turn)


def _shards(space: VectorSpace, metric: Metric, progress: Progress) -> Iterator[Shard]:
    """Saved indices go on serving their segments, so an append costs only its own rows."""
    root, offsets = space.snapshot.root, space.snapshot.offsets.tolist()
    parts = [segment.vectors[space.spec.name] for segment in space.snapshot.manifest.segments]
    saved = {
        covered.start: (path, covered[-1])
        for path, view, covered in current_indices(root, space.snapshot.manifest)
        if view == space.spec.name and f"-{metric}-" in path.name
    }
    first = 0
    while first < len(parts):
        index, start = None, offsets[first]
        if first in saved:
            path, last = saved[first]
            index = open_index(path, offsets[last + 1] - start, space.width, metric)
        if index is not None:
            yield Shard(start, index, metric)
        else:
            enough = start + max(FEWEST_FOR_IVF, _SHARD_VALUES // space.width)
            last = min(len(parts), int(np.searchsorted(offsets, enough))) - 1
            rows = range(start, offsets[last + 1])
            if len(rows) < FEWEST_FOR_IVF:
                yield _flat(space, rows, metric)
            else:
                index = build_index(space, rows, metric, progress)
                save_index(root, parts[first : last + 1], metric, index)
                yield Shard(start, index, metric)
        first = last + 1


def _flat(space: VectorSpace, rows: range, metric: Metric) -> Shard:
    claim_usages(space, len(rows))
    vectors = np.concatenate([*space.blocks(rows)])
    index, centre = faiss.IndexFlat(space.width, FAISS_METRICS[metric]), vectors.mean(axis=0)
    index.add(prepared(vectors, metric, centre))
    return Shard(rows.start, index, metric, centre)
