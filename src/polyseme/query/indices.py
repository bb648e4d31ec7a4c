"""The corpus-wide search of one view: flat where it is small, and cached IVF where it is large.

An IVF (inverted file) index clusters the vectors into lists, and searches only the lists whose
centroids are nearest to a query.
"""

import logging
import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import numpy as np

from polyseme.query import distances, gpu
from polyseme.query import distances as openmp
from polyseme.query.distances import FAISS_METRICS, as_distances, for_faiss
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import holding
from polyseme.store.cache import current_indices, index_prefix, is_intact, keep
from polyseme.store.parts import Part
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows, Vectors

log = logging.getLogger(__name__)

_LISTS_PER_ROOT_OF_ROWS = 2
_PROBES_PER_ROOT_OF_LISTS = 1.25
_TRAINING_ROWS_PER_LIST = 40
_AXES_PER_REGISTER = 16  # codes that fill the vector registers scan far faster
_LISTS_IN_THE_FILE = b"ilar"  # FAISS's tag for lists that are not in some other file


def build_index(space: VectorSpace, rows: range, metric: Metric, progress: Progress) -> Any:
    """Train an index on a sample of `rows`, and add them all to it.

    There is no checkpoint here on purpose. If a build ended with its request, a client with a short
    timeout would never get an index.
    """
    index = _empty_index(len(rows), space.width, metric)
    count = min(len(rows), _TRAINING_ROWS_PER_LIST * index.nlist)
    places = np.random.default_rng(0).choice(len(rows), count, replace=False)
    training_rows = rows.start + np.sort(places)
    distances.limit_threads()
    with progress.bar("Building the search index", len(rows)) as advance:
        training_vectors = np.concatenate(list(space.blocks(training_rows)))
        index.train(padded(for_faiss(training_vectors, metric), index.d))
        for block in space.blocks(rows):
            index.add(padded(for_faiss(block, metric), index.d))
            advance(len(block))
    return index


def save_index(root: Path, parts: Sequence[Part], metric: Metric, index: Any) -> None:
    """Put `index` in the store's cache, under a name that says which arrays it covers."""
    keep(root, f"{index_prefix(parts)}-{metric}", ".faiss", faiss.serialize_index(index).data)


def open_index(path: Path, rows: int, axes: int, metric: Metric) -> Any:
    """Read a saved index. If it is damaged or not one of ours, delete it and return None."""
    with suppress(OSError, RuntimeError):
        if is_intact(path) and _has_our_layout(path, rows, axes, metric):
            return _read_index(path)
        path.unlink()
    return None


def padded(vectors: Vectors, width: int) -> Vectors:
    """Return `vectors` with zeros appended up to `width` axes, which changes no distance."""
    zeros = np.zeros((len(vectors), width - vectors.shape[1]), np.float32)
    return np.concatenate([vectors, zeros], axis=1)


def _read_index(path: Path) -> Any:
    try:
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
    except RuntimeError:  # on Windows, FAISS can't open a path with an accent
        return faiss.deserialize_index(np.fromfile(path, np.uint8))


def _empty_index(rows: int, axes: int, metric: Metric) -> Any:
    """Return an untrained index with the settings for so many rows and axes."""
    lists = 2 ** round(math.log2(_LISTS_PER_ROOT_OF_ROWS * math.sqrt(rows)))
    width = _AXES_PER_REGISTER * math.ceil(axes / _AXES_PER_REGISTER)
    faiss_metric = FAISS_METRICS[metric]
    centroids = faiss.IndexFlat(width, faiss_metric)
    # float16 codes need no training, lose next to nothing, and can be cloned to a GPU.
    codes = faiss.ScalarQuantizer.QT_fp16
    by_residual = False
    index = faiss.IndexIVFScalarQuantizer(centroids, width, lists, codes, faiss_metric, by_residual)
    index.nprobe = math.ceil(_PROBES_PER_ROOT_OF_LISTS * math.sqrt(lists))
    index.cp.min_points_per_centroid = 1  # or FAISS warns of a small sample
    return index


def _has_our_layout(path: Path, rows: int, axes: int, metric: Metric) -> bool:
    """Return whether the file starts as an index of ours would, whatever its centroids.

    Other kinds of index can name a file anywhere, which FAISS would open.
    """
    # A template, with centroids that are easy to find among its bytes.
    template = _empty_index(rows, axes, metric)
    centroids = np.full((template.nlist, template.d), np.pi, np.float32)
    template.quantizer.add(centroids)
    template.ntotal = rows
    template.is_trained = True
    before, _, rest = faiss.serialize_index(template).tobytes().partition(centroids.tobytes())
    settings, tag, _ = rest.partition(_LISTS_IN_THE_FILE)
    after = settings + tag

    end_of_centroids = len(before) + centroids.nbytes
    with path.open("rb") as file:
        head = file.read(end_of_centroids + len(after))
    return bool(head.startswith(before) and head[end_of_centroids:] == after)


FEWEST_FOR_IVF = 50_000
MOST_AXES = 256  # the index of a wider view would be a second copy of most of the store
_SHARD_VALUES = 1 << 28  # an index is built in memory

_building = threading.Lock()


@dataclass
class Shard:
    """A FAISS index over consecutive segments.

    Attributes:
        first_row: The store's row for the index's row 0.
        index: A flat or an IVF index.
        metric: The distance that it was built for.
        centre: What `for_faiss` has moved the vectors of a flat index by.
    """

    first_row: int
    index: Any
    metric: Metric
    centre: Vectors | None = None
    _on_gpu: Any = field(default=None, init=False)

    def __del__(self) -> None:
        if self._on_gpu is not None:
            with gpu.lock:
                self._on_gpu = None

    @property
    def is_exact(self) -> bool:
        """Whether a search compares a query with every row."""
        return isinstance(self.index, faiss.IndexFlat)

    def search(self, queries: Vectors, k: int) -> tuple[Doubles, Rows]:
        """Return the distances to each query's `k` nearest rows, and those rows of the store.

        Where the probed lists hold too few rows, the remaining distances are infinite.
        """
        index = self.index
        k = min(k, index.ntotal)
        queries = padded(for_faiss(queries, self.metric, self.centre), index.d)
        share_searched = 1 if self.is_exact else index.nprobe / index.nlist
        openmp.limit_threads()

        def on_gpu(resources: Any, number: int) -> Any:
            return self._gpu_copy(resources, number).search(queries, k)

        found = None
        if gpu.should_use(int(queries.size * index.ntotal * share_searched), k):
            found = gpu.attempt(on_gpu)
        if found is None:
            found = index.search(queries, k)
        values, rows = found
        distances = np.where(rows < 0, np.inf, as_distances(values, self.metric))
        return distances, rows + self.first_row

    def _gpu_copy(self, resources: Any, number: int) -> Any:
        if self._on_gpu is None:
            try:
                self._on_gpu = faiss.index_cpu_to_gpu(resources, number, self.index)
            except RuntimeError as error:
                if gpu.device.get() != "cuda":
                    raise
                log.warning("An index does not fit on the GPU (%s). The CPU searches it.", error)
                self._on_gpu = self.index
        return self._on_gpu


class _SavedIndex(NamedTuple):
    path: Path
    segments: range


def shards_of(space: VectorSpace, metric: Metric, progress: Progress) -> list[Shard]:
    """Return shards that cover the view, building those that are missing.

    One thread builds at a time, and finishes even if its work is cancelled. Others can be cancelled
    while they wait for it.
    """
    snapshot = space.snapshot
    key = ("shards", space.spec.name, metric)

    def load_in_turn() -> list[Shard]:
        with holding(_building):
            # Ask again, since the thread that held the lock may have built these very shards.
            return snapshot.memoised(key, lambda: _load_shards(space, metric, progress))

    return snapshot.memoised(key, load_in_turn)


def _load_shards(space: VectorSpace, metric: Metric, progress: Progress) -> list[Shard]:
    """Open or build each shard. Saved ones go on serving, so an append costs only its own rows."""
    saved = _saved_indices(space, metric)
    shards = []
    first = 0
    while first < len(space.snapshot.manifest.segments):
        shard = None
        if first in saved:
            path, segments = saved[first]
            shard = _open_shard(space, path, segments, metric)
        if shard is None:
            segments = _segments_of_new_shard(space, first)
            shard = _build_shard(space, segments, metric, progress)
        shards.append(shard)
        first = segments.stop
    return shards


def _saved_indices(space: VectorSpace, metric: Metric) -> dict[int, _SavedIndex]:
    """Return the cached indices of this view and metric, by their first segment."""
    saved = {}
    for path, view, segments in current_indices(space.snapshot.root, space.snapshot.manifest):
        if view == space.spec.name and f"-{metric}-" in path.name:
            saved[segments.start] = _SavedIndex(path, segments)
    return saved


def _open_shard(space: VectorSpace, path: Path, segments: range, metric: Metric) -> Shard | None:
    rows = _rows_of(space, segments)
    index = open_index(path, len(rows), space.width, metric)
    return None if index is None else Shard(rows.start, index, metric)


def _segments_of_new_shard(space: VectorSpace, first: int) -> range:
    """Return as many segments from `first` on as fill a shard, or all that are left."""
    offsets = space.snapshot.offsets
    enough_rows = max(FEWEST_FOR_IVF, _SHARD_VALUES // space.width)
    stop = int(np.searchsorted(offsets, offsets[first] + enough_rows))
    return range(first, min(stop, len(space.snapshot.manifest.segments)))


def _build_shard(space: VectorSpace, segments: range, metric: Metric, progress: Progress) -> Shard:
    rows = _rows_of(space, segments)
    if len(rows) < FEWEST_FOR_IVF:
        return _flat_shard(space, rows, metric)
    index = build_index(space, rows, metric, progress)
    parts = [space.snapshot.manifest.segments[n].vectors[space.spec.name] for n in segments]
    save_index(space.snapshot.root, parts, metric, index)
    return Shard(rows.start, index, metric)


def _flat_shard(space: VectorSpace, rows: range, metric: Metric) -> Shard:
    vectors = np.concatenate(list(space.blocks(rows)))
    centre = vectors.mean(axis=0)
    index = faiss.IndexFlat(space.width, FAISS_METRICS[metric])
    index.add(for_faiss(vectors, metric, centre))
    return Shard(rows.start, index, metric, centre)


def _rows_of(space: VectorSpace, segments: range) -> range:
    offsets = space.snapshot.offsets
    return range(offsets[segments.start], offsets[segments.stop])
