"""Every distance computation, through FAISS."""

import faiss
import numpy as np

from polyseme.types import Doubles, Metric, Rows, Vectors

_TILE = 1024


def unit(vectors: Vectors) -> Vectors:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(norms > 0, norms, 1), np.float32)


def nearest(queries: Vectors, base: Vectors, k: int, metric: Metric) -> tuple[Doubles, Rows]:
    """Each query's distances to its nearest rows of `base`, and those rows. Exact."""
    if metric == "cosine":
        queries, base, kind = unit(queries), unit(base), faiss.METRIC_INNER_PRODUCT
    else:
        centre = base.mean(axis=0)  # FAISS expands the square, which cancels far from the origin
        queries, base, kind = queries - centre, base - centre, faiss.METRIC_L2
    # Past the last row FAISS pads with -1, which NumPy would read as a row.
    values, rows = faiss.knn(queries, base, min(k, len(base)), metric=kind)
    values = values.astype(np.float64)
    distances = (1 - values).clip(0, 2) if metric == "cosine" else np.sqrt(values.clip(0))
    order = np.lexsort((rows, distances))
    return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)


def paired_distances(first: Vectors, second: Vectors, metric: Metric) -> Doubles:
    """The distance from each row of `first` to the same row of `second`."""
    if metric == "cosine":
        return np.asarray(1 - (unit(first) * unit(second)).sum(axis=1, dtype=np.float64))
    return np.asarray(np.linalg.norm(first - second, axis=1), np.float64)


def average_pairwise_distance(first: Vectors, second: Vectors, metric: Metric) -> float:
    if metric == "cosine":
        return max(0.0, float(1 - _mean(unit(first)) @ _mean(unit(second))))
    centre = first.mean(axis=0)
    first, second, total = first - centre, second - centre, 0.0
    for i in range(0, len(first), _TILE):
        for j in range(0, len(second), _TILE):
            squares = faiss.pairwise_distances(first[i : i + _TILE], second[j : j + _TILE])
            total += np.sqrt(squares.clip(0, out=squares), out=squares).sum(dtype=np.float64)
    return float(total / (len(first) * len(second)))


def _mean(vectors: Vectors) -> Doubles:
    return np.asarray(vectors.mean(axis=0, dtype=np.float64))
