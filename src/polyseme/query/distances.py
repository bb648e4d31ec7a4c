"""Every distance computation: through FAISS, on the GPU where that pays."""

import sys
from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np

from polyseme.query import gpu
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Metric, Rows, Vectors

FAISS_METRICS = {"cosine": faiss.METRIC_INNER_PRODUCT, "euclidean": faiss.METRIC_L2}
# The side of a square tile of distances.
_CPU_TILE = 500  # stays in the processor's cache
_GPU_TILE = 8192
_COST_OF_A_COPY = 128  # of a distance from the GPU and of its root, in multiplications


def unit(vectors: Vectors) -> Vectors:
    """Return a copy of `vectors` that has unit length along the last axis."""
    units = np.array(vectors, np.float32, order="C")
    normalise_if_cosine(units.reshape(-1, units.shape[-1]), "cosine")
    return units


def normalise_if_cosine(vectors: Vectors, metric: Metric) -> Vectors:
    """Return `vectors`, after scaling them to unit length in place if the metric is cosine."""
    if metric == "cosine":
        limit_threads()
        faiss.normalize_L2(vectors)
    return vectors


def for_faiss(vectors: Vectors, metric: Metric, centre: Vectors | None = None) -> Vectors:
    """Return `vectors` as FAISS needs them: of unit length for cosine, or else less `centre`.

    FAISS computes |a - b|^2 as |a|^2 + |b|^2 - 2 a.b, which cancels far from the origin. Moving
    all vectors by their centre prevents that, and changes no distance.
    """
    if metric == "cosine":
        return unit(vectors)
    return vectors if centre is None else vectors - centre


def as_distances(values: Vectors, metric: Metric) -> Doubles:
    """Turn FAISS's inner products or squared distances into distances."""
    doubles = values.astype(np.float64)
    if metric == "cosine":
        return np.asarray(np.maximum(1 - doubles, 0))
    return np.asarray(np.sqrt(np.maximum(doubles, 0)))


def limit_threads() -> None:
    """On macOS, keep FAISS to one thread: its copy of OpenMP can crash beside torch's.

    The setting holds for the calling thread only, so call this before each parallel call of FAISS.
    """
    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)


def nearest(queries: Vectors, base: Vectors, k: int, metric: Metric) -> tuple[Doubles, Rows]:
    """Find each query's `k` nearest rows of `base`, exactly.

    Returns:
        The distances and the rows, nearest first, each of shape (queries, min(k, rows of base)).
    """
    checkpoint()
    centre = None if metric == "cosine" else base.mean(axis=0)
    queries = for_faiss(queries, metric, centre)
    base = for_faiss(base, metric, centre)
    k = min(k, len(base))  # past the last row FAISS pads with -1, which NumPy would read as a row
    faiss_metric = FAISS_METRICS[metric]
    limit_threads()

    def on_gpu(resources: Any, number: int) -> Any:
        return faiss.knn_gpu(resources, queries, base, k, metric=faiss_metric, device=number)

    found = gpu.attempt(on_gpu) if gpu.should_use(queries.size * len(base), k) else None
    values, rows = found or faiss.knn(queries, base, k, metric=faiss_metric)
    return by_distance(as_distances(values, metric), rows)


def by_distance(distances: Doubles, rows: Rows) -> tuple[Doubles, Rows]:
    """Sort each query's `distances` and `rows`, nearest first, with ties to the earlier row."""
    queries = np.arange(len(rows))[:, None]
    order = np.lexsort((rows, distances))
    return distances[queries, order], rows[queries, order]


def paired_distances(first: Vectors, second: Vectors, metric: Metric) -> Doubles:
    """Return the distance from each row of `first` to the same row of `second`."""
    if metric == "cosine":
        cosines = (unit(first) * unit(second)).sum(axis=1, dtype=np.float64)
        return np.asarray(1 - cosines)
    return np.asarray(np.linalg.norm(first - second, axis=1), np.float64)


def distance_tiles(
    first: Vectors, second: Vectors | None = None
) -> Iterator[tuple[slice, slice, Vectors]]:
    """Yield the matrix of Euclidean distances in tiles, each after its rows and its columns.

    Without `second`, the distances are those within `first`, and the tiles below the diagonal are
    left out. The vectors should lie near the origin, for the reason that `for_faiss` gives.
    """
    is_within = second is None
    if second is None:
        second = first
    on_gpu = gpu.should_use((first.size - _COST_OF_A_COPY * len(first)) * len(second))
    size = _GPU_TILE if on_gpu else _CPU_TILE
    right = second if on_gpu else _right_factor(second)
    for top in range(0, len(first), size):
        rows = slice(top, top + size)
        left = _left_factor(first[rows])
        first_column = top if is_within else 0
        for column in range(first_column, len(second), size):
            checkpoint()
            columns = slice(column, column + size)
            if on_gpu:
                tile = _squares_on_gpu(first[rows], second[columns])
            else:
                tile = left @ right[columns].T
            if is_within and rows == columns:
                np.fill_diagonal(tile, 0)
            np.abs(tile, out=tile)  # rounding can leave a square a little below zero
            np.sqrt(tile, out=tile)
            yield rows, columns, tile


def _left_factor(vectors: Vectors) -> Vectors:
    """Return [-2a, |a|^2, 1] for each row a. Its product with a right factor is |a - b|^2."""
    squares = (vectors**2).sum(axis=1)
    return np.column_stack([-2 * vectors, squares, np.ones_like(squares)])


def _right_factor(vectors: Vectors) -> Vectors:
    """Return [b, 1, |b|^2] for each row b."""
    squares = (vectors**2).sum(axis=1)
    return np.column_stack([vectors, np.ones_like(squares), squares])


def _squares_on_gpu(first: Vectors, second: Vectors) -> Vectors:
    """Return the squared distances. The CPU takes over if the GPU fails."""

    def on_gpu(resources: Any, number: int) -> Any:
        return faiss.pairwise_distance_gpu(resources, first, second, device=number)

    squares: Vectors | None = gpu.attempt(on_gpu)
    if squares is None:
        return _left_factor(first) @ _right_factor(second).T
    return squares
