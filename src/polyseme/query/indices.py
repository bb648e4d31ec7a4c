"""The corpus-wide search of one view: flat where it is small, and cached IVF where it is large.

An IVF (inverted file) index clusters the vectors into lists, and searches only the lists whose
centroids are nearest to a query.
"""

import logging
import math
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from polyseme.query import gpu
from polyseme.query.distances import FAISS_METRICS, as_distances, for_faiss, limit_threads
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import holding
from polyseme.store.cache import current_indices, index_prefix, is_intact, keep
from polyseme.store.manifest import ViewSpec
from polyseme.store.segments import MOST_SMALL_ROWS
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Mask, Metric, Rows, Vectors

log = logging.getLogger(__name__)

FEWEST_FOR_IVF = 50_000
MOST_AXES = 256  # the index of a wider view would be a second copy of most of the store
_SHARD_BYTES = 1 << 29  # of vectors, since an index is built in memory

_LISTS_PER_ROOT_OF_ROWS = 2
_PROBES = (20, 64, 192)
_MARGIN = 1.75  # a search ends at a list this many times as far as its last neighbour, in squares
_PROBES_PER_ROOT_OF_LISTS = 1.25  # on a GPU, which probes once
_MOST_PROBES = 64
# A list that a filter thins counts as its share to this power of a probe. So more lists are probed
# where the matches are sparse, and those with none cost nothing.
_POWER_OF_SHARE = 0.25
_TRAINING_ROWS_PER_LIST = 40
_AXES_PER_REGISTER = 16  # codes that fill the vector registers scan far faster
_LISTS_IN_THE_FILE = b"ilar"  # FAISS's tag for lists that are not in some other file

_building = threading.Lock()


@dataclass
class Shard:
    """A FAISS index over some of the store's rows.

    Attributes:
        first_row: The store's row for the index's row 0.
        index: A flat or an IVF index.
        metric: The distance that it was built for.
        centre: What `for_faiss` has moved the vectors of a flat index by.
        rows: The store's row for each of a flat index's.
        selector: Which rows of an IVF index are searched, if not all.
        worth: What share of a probe each of its lists counts as then.
    """

    first_row: int
    index: Any
    metric: Metric
    centre: Vectors | None = None
    rows: Rows | None = None
    selector: Any = None
    worth: Doubles = field(default_factory=lambda: np.empty(0))
    _on_gpu: Any = field(default=None, init=False)

    @classmethod
    def flat(cls, space: VectorSpace, rows: Rows, metric: Metric) -> "Shard":
        """Return an exact index of `rows`."""
        vectors = space.vectors(rows)
        centre = vectors.mean(axis=0)
        index = faiss.IndexFlat(space.width, FAISS_METRICS[metric])
        index.add(for_faiss(vectors, metric, centre))
        return cls(int(rows[0]), index, metric, centre, rows)

    def __del__(self) -> None:
        if self._on_gpu is not None:
            with gpu.lock:
                self._on_gpu = None

    @property
    def is_exact(self) -> bool:
        """Whether a search compares a query with every row."""
        return self.rows is not None

    def narrowed(self, matches: Mask) -> "Shard":
        """Return the IVF index, to search only those of its own rows that `matches` marks."""
        lists = self.index.invlists
        shares = np.zeros(self.index.nlist)
        for number in range(len(shares)):
            if size := lists.list_size(number):
                rows = faiss.rev_swig_ptr(lists.get_ids(number), size)
                shares[number] = np.count_nonzero(matches.take(rows)) / size
        return replace(self, selector=_selector(matches), worth=shares**_POWER_OF_SHARE)

    def search(self, queries: Vectors, k: int) -> tuple[Doubles, Rows]:
        """Return the distances to each query's `k` nearest rows, and those rows of the store.

        Where the probed lists hold too few rows, the remaining distances are infinite.
        """
        index = self.index
        k = min(k, index.ntotal)
        queries = _padded(for_faiss(queries, self.metric, self.centre), index.d)
        share_searched = 1 if self.is_exact else index.nprobe / index.nlist
        limit_threads()

        def on_gpu(resources: Any, number: int) -> Any:
            return self._gpu_copy(resources, number).search(queries, k)

        multiplications = int(queries.size * index.ntotal * share_searched)
        # On a GPU, FAISS would ignore a filter.
        is_for_gpu = self.selector is None and gpu.should_use(multiplications, k)
        found = gpu.attempt(on_gpu) if is_for_gpu else None
        values, places = found or (self._scan if self.is_exact else self._widening)(queries, k)
        if index.metric_type != FAISS_METRICS[self.metric]:
            values = 1 - values / 2  # the cosine of unit vectors
        distances = np.where(places < 0, np.inf, as_distances(values, self.metric))
        return distances, places + self.first_row if self.rows is None else self.rows[places]

    def _scan(self, queries: Vectors, k: int) -> Any:
        """Search a flat index. For one query, waking other threads takes longer than it saves."""
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(min(threads, len(queries)))
        try:
            return self.index.search(queries, k)
        finally:
            faiss.omp_set_num_threads(threads)

    def _widening(self, queries: Vectors, k: int, step: int = 0) -> tuple[Vectors, Rows]:
        """Probe a few lists, and more for the queries whose neighbours lie almost as far away."""
        values, rows, reach = self._probe(queries, k, _PROBES[step])
        is_unsure = values[:, -1] > reach / _MARGIN
        if step + 1 < len(_PROBES) and is_unsure.any():
            values[is_unsure], rows[is_unsure] = self._widening(queries[is_unsure], k, step + 1)
        return values, rows

    def _probe(self, queries: Vectors, k: int, probes: int) -> tuple[Vectors, Rows, Vectors]:
        """Search each query's nearest lists. Also return how far away the last of those is."""
        index = self.index
        settings = faiss.SearchParametersIVF()
        settings.nprobe = min(probes, index.nlist)
        if self.selector is None:
            gaps, lists = index.quantizer.search(queries, settings.nprobe)
        else:
            useful, least_worth = self._useful_lists
            settings.sel = self.selector
            settings.nprobe = int(np.searchsorted(least_worth[:-1], probes)) + 1
            gaps, lists = index.quantizer.search(queries, settings.nprobe, params=useful)
            worth = self.worth[lists]
            lists[worth.cumsum(axis=1) - worth >= probes] = -1  # which FAISS skips
        values = np.empty((len(queries), k), np.float32)
        rows = np.empty((len(queries), k), np.int64)
        # FAISS's Python wrapper of this call takes no settings.
        start, *arrays = map(faiss.swig_ptr, (queries, lists, gaps, values, rows))
        index.search_preassigned_c(len(queries), start, k, *arrays, False, settings)
        return values, rows, gaps.max(axis=1, where=lists >= 0, initial=0)

    @cached_property
    def _useful_lists(self) -> tuple[Any, Doubles]:
        """The choice of the lists that have matches, and the least that so many are worth."""
        useful = faiss.SearchParameters()
        useful.sel = _selector(self.worth > 0)
        return useful, np.sort(self.worth[self.worth > 0]).cumsum()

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


def shards_of(space: VectorSpace, metric: Metric, progress: Progress) -> list[Shard]:
    """Return shards that cover the view, building those that are missing.

    One thread builds at a time, and finishes even if its work is cancelled. Others can be cancelled
    while they wait for it.
    """
    memoised = partial(space.snapshot.memoised, ("shards", space.spec.name, metric), lasting=True)

    def load_in_turn() -> list[Shard]:
        with holding(_building):
            # Ask again, since the thread that held the lock may have built these very shards.
            return memoised(partial(_load_shards, space, metric, progress))

    return memoised(load_in_turn)


def _load_shards(space: VectorSpace, metric: Metric, progress: Progress) -> list[Shard]:
    """Open or build each shard. Saved ones go on serving, so an append costs only its own rows."""
    snapshot = space.snapshot
    offsets = snapshot.offsets
    count = len(snapshot.manifest.segments)
    saved = {
        segments.start: (path, segments.stop)
        for path, view, segments in current_indices(snapshot.root, snapshot.manifest)
        if view == space.spec.name and f"-{metric}-" in path.name
    }
    settled = int(max(np.flatnonzero(np.diff(offsets) > MOST_SMALL_ROWS) + 1, default=0))
    shards = []
    first = 0  # of a shard's segments
    while first < count:
        shard = None
        if first in saved:
            path, stop = saved[first]
            shard = _open_shard(path, range(offsets[first], offsets[stop]), space.spec, metric)
        if shard is None:
            enough_rows = max(FEWEST_FOR_IVF, _SHARD_BYTES // space.spec.bytes_per_vector)
            stop = min(count, int(np.searchsorted(offsets, offsets[first] + enough_rows)))
            # An append may merge the small segments at the end, which must outdate no large index.
            stop = min(stop, settled) if first < settled else stop
            shard = _build_shard(space, first, stop, metric, progress)
        shards.append(shard)
        first = stop
    return shards


def _open_shard(path: Path, rows: range, view: ViewSpec, metric: Metric) -> Shard | None:
    """Read a saved index. If it is damaged or not one of ours, delete it and return None."""
    with suppress(OSError, RuntimeError):
        if _is_sound(path, path.lstat().st_ctime_ns, len(rows), view, metric):
            try:
                index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
            except RuntimeError:  # on Windows, FAISS can't open a path with an accent
                index = faiss.deserialize_index(np.fromfile(path, np.uint8))
            return Shard(rows.start, index, metric)
        path.unlink()
    return None


def _build_shard(
    space: VectorSpace, first: int, stop: int, metric: Metric, progress: Progress
) -> Shard:
    """Index these segments. An IVF index is cached, under a name that says what it covers."""
    snapshot = space.snapshot
    rows = range(snapshot.offsets[first], snapshot.offsets[stop])
    if len(rows) < FEWEST_FOR_IVF:
        return Shard.flat(space, np.arange(rows.start, rows.stop), metric)
    index = build_index(space, rows, metric, progress)
    parts = [segment.vectors[space.spec.name] for segment in snapshot.manifest.segments[first:stop]]
    content = faiss.serialize_index(index).data
    path = keep(snapshot.root, f"{index_prefix(parts)}-{metric}", ".faiss", content)
    # Once it is mapped, the index takes no memory of this process's own.
    return _open_shard(path, rows, space.spec, metric) or Shard(rows.start, index, metric)


def build_index(space: VectorSpace, rows: range, metric: Metric, progress: Progress) -> Any:
    """Train an index on a sample of `rows`, and add them all to it.

    There is no checkpoint here on purpose. If a build ended with its request, a client with a short
    timeout would never get an index.
    """
    index = _empty_index(len(rows), space.spec, metric)
    count = min(len(rows), _TRAINING_ROWS_PER_LIST * index.nlist)
    places = np.random.default_rng(0).choice(len(rows), count, replace=False)
    training_rows = rows.start + np.sort(places)
    limit_threads()
    with progress.bar("Building the search index", len(rows)) as advance:
        training_vectors = np.concatenate(list(space.blocks(training_rows)))
        index.train(_padded(for_faiss(training_vectors, metric), index.d))
        for block in space.blocks(rows):
            index.add(_padded(for_faiss(block, metric), index.d))
            advance(len(block))
    return index


def index_bytes(view: ViewSpec) -> int | None:
    """Return what an IVF index takes for each vector, its row included, if the view gets one."""
    if view.masked_bytes or view.axes > MOST_AXES:
        return None
    return _padded_width(view) * np.dtype(view.dtype).itemsize + np.dtype(np.int64).itemsize


def _padded_width(view: ViewSpec) -> int:
    return _AXES_PER_REGISTER * math.ceil(view.axes / _AXES_PER_REGISTER)


def _empty_index(rows: int, view: ViewSpec, metric: Metric) -> Any:
    """Return an untrained index with the settings for so many rows of a view."""
    lists = 2 ** round(math.log2(_LISTS_PER_ROOT_OF_ROWS * math.sqrt(rows)))
    width = _padded_width(view)
    # L2 for cosine too: between near unit vectors, rounding shifts it far less than a product.
    faiss_metric = faiss.METRIC_L2
    centroids = faiss.IndexFlat(width, faiss_metric)
    kinds = faiss.ScalarQuantizer  # both of which can be cloned to a GPU
    codes = kinds.QT_8bit if view.dtype == "int8" else kinds.QT_fp16
    by_residual = False
    index = faiss.IndexIVFScalarQuantizer(centroids, width, lists, codes, faiss_metric, by_residual)
    index.nprobe = min(_MOST_PROBES, math.ceil(_PROBES_PER_ROOT_OF_LISTS * math.sqrt(lists)))
    index.cp.spherical = metric == "cosine"
    index.cp.min_points_per_centroid = 1  # or FAISS warns of a small sample
    return index


@lru_cache(256)  # or each commit would have a server read the whole file again
def _is_sound(path: Path, _changed_at: int, rows: int, view: ViewSpec, metric: Metric) -> bool:
    """Return whether the file is intact, and starts as an index of ours would.

    Other kinds of index can name a file anywhere, which FAISS would open.
    """
    if not is_intact(path):
        return False
    # A template, in which all that training decides is NaN with every bit set.
    template = _empty_index(rows, view, metric)
    learnt = np.full((template.nlist, template.d), -1, np.int32).view(np.float32)
    template.quantizer.add(learnt)
    if view.dtype == "int8":
        faiss.copy_array_to_vector(learnt[:2].ravel(), template.sq.trained)  # each axis's range
    template.ntotal = rows
    template.is_trained = True
    settings, tag, _ = faiss.serialize_index(template).tobytes().partition(_LISTS_IN_THE_FILE)
    pattern = re.sub(rb"\xff{64,}", lambda run: b".{%d}" % len(run[0]), re.escape(settings + tag))
    with path.open("rb") as file:
        return bool(re.fullmatch(pattern, file.read(len(settings + tag)), re.DOTALL))


def _selector(mask: Mask) -> Any:
    bitmap: Any = faiss.IDSelectorBitmap  # whose stub lacks the form that keeps its array alive
    return bitmap(np.packbits(mask, bitorder="little"))


def _padded(vectors: Vectors, width: int) -> Vectors:
    """Return `vectors` with zeros appended up to `width` axes, which changes no distance."""
    zeros = np.zeros((len(vectors), width - vectors.shape[1]), np.float32)
    return np.concatenate([vectors, zeros], axis=1)
