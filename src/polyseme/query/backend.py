"""Every distance computation: through FAISS, on the GPU where that pays."""

from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np

from polyseme.query import gpu, openmp
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Metric, Rows, Vectors

FAISS_METRICS = {"cosine": faiss.METRIC_INNER_PRODUCT, "euclidean": faiss.METRIC_L2}
_CPU_TILE, _GPU_TILE = 500, 8192  # the first stays in the processor's cache


def unit(vectors: Vectors) -> Vectors:
    units = np.array(vectors, np.float32, order="C")
    normalise(units.reshape(-1, units.shape[-1]))
    return units


def normalise(vectors: Vectors) -> None:
    """Scale each row to unit length, in place."""
    openmp.limit_threads()
    faiss.normalize_L2(vectors)


def normalise_if_cosine(vectors: Vectors, metric: Metric) -> Vectors:
    """Return `vectors`, after scaling them to unit length in place if the metric is cosine."""
    if metric == "cosine":
        normalise(vectors)
    return vectors


def prepared(vectors: Vectors, metric: Metric, centre: Vectors | None = None) -> Vectors:
    """As FAISS must get them to compute `metric`."""
    if metric == "cosine":
        return unit(vectors)
    return vectors if centre is None else vectors - centre


def as_distances(values: Vectors, metric: Metric) -> Doubles:
    exact = values.astype(np.float64)
    found = np.maximum(1 - exact, 0) if metric == "cosine" else np.sqrt(np.maximum(exact, 0))
    return np.asarray(found)


def nearest(queries: Vectors, base: Vectors, k: int, metric: Metric) -> tuple[Doubles, Rows]:
    """Each query's distances to its nearest rows of `base`, and those rows. Exact."""
    checkpoint()
    # FAISS expands the square, which cancels far from the origin.
    centre = None if metric == "cosine" else base.mean(axis=0)
    queries, base = prepared(queries, metric, centre), prepared(base, metric, centre)
    # Past the last row FAISS pads with -1, which NumPy would read as a row.
    k, kind = min(k, len(base)), FAISS_METRICS[metric]
    openmp.limit_threads()

    def on_gpu(resources: Any, number: int) -> Any:
        return faiss.knn_gpu(resources, queries, base, k, metric=kind, device=number)

    found = gpu.attempt(on_gpu) if gpu.should_use(queries.size * len(base), k) else None
    values, rows = found or faiss.knn(queries, base, k, metric=kind)
    return by_distance(as_distances(values, metric), rows)


def by_distance(distances: Doubles, rows: Rows) -> tuple[Doubles, Rows]:
    """Sort each line, with ties to the earlier row."""
    order = np.arange(len(rows))[:, None], np.lexsort((rows, distances))
    return distances[order], rows[order]


def paired_distances(first: Vectors, second: Vectors, metric: Metric) -> Doubles:
    """The distance from each row of `first` to the same row of `second`."""
    if metric == "cosine":
        return np.asarray(1 - (unit(first) * unit(second)).sum(axis=1, dtype=np.float64))
    return np.asarray(np.linalg.norm(first - second, axis=1), np.float64)


def distance_tiles(
    first: Vectors, second: Vectors | None = None
) -> Iterator[tuple[slice, slice, Vectors]]:
    """Euclidean distances in tiles. Within one set, those below the diagonal are left out."""
    is_within, second = second is None, first if second is None else second
    on_gpu = gpu.should_use(first.size * len(second))
    size = _GPU_TILE if on_gpu else _CPU_TILE
    right = second if on_gpu else _right_factor(second)
    for i in range(0, len(first), size):
        rows = slice(i, i + size)
        left = _left_factor(first[rows])
        for j in range(i if is_within else 0, len(second), size):
            checkpoint()
            columns = slice(j, j + size)
            if on_gpu:
                tile = _squares_on_gpu(first[rows], second[columns])
            else:
                tile = left @ right[columns].T
            if is_within and i == j:
                np.fill_diagonal(tile, 0)
            # Rounding can leave a square a little below zero.
            yield rows, columns, np.sqrt(np.abs(tile, out=tile), out=tile)


def _left_factor(vectors: Vectors) -> Vectors:
    """With two more columns on each side, one product gives |a|^2 + |b|^2 - 2ab."""
    return np.column_stack([-2 * vectors, (vectors**2).sum(1), np.ones_like(vectors[:, 0])])


def _right_factor(vectors: Vectors) -> Vectors:
    return np.column_stack([vectors, np.ones_like(vectors[:, 0]), (vectors**2).sum(1)])


def _squares_on_gpu(first: Vectors, second: Vectors) -> Vectors:
    """Squared distances. The CPU takes over if the GPU fails."""
    squares: Vectors | None = gpu.attempt(
        lambda resources, number: faiss.pairwise_distance_gpu(
            resources, first, second, device=number
        )
    )
    return _left_factor(first) @ _right_factor(second).T if squares is None else squares
