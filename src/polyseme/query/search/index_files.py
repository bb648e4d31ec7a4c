"""IVF indices over runs of segments, kept in the store's cache and mapped into memory.

An IVF (inverted file) index clusters the vectors into lists, and searches only the lists whose
centroids are nearest to a query.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from polyseme.query import openmp
from polyseme.query.backend import FAISS_METRICS, for_faiss
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import claim_memory
from polyseme.store.cache import index_prefix, is_intact, keep
from polyseme.store.files import Part
from polyseme.store.space import VectorSpace
from polyseme.types import Metric, Vectors

_LISTS_PER_ROOT_OF_ROWS = 2
_PROBES_PER_ROOT_OF_LISTS = 1.25
_TRAINING_ROWS_PER_LIST = 40
_AXES_PER_REGISTER = 16  # codes that fill the vector registers scan far faster
_ID_BYTES = 8
_COPIES = 4  # the lists grow by doubling, and saving them copies them twice
_LISTS_IN_THE_FILE = b"ilar"  # FAISS's tag for lists that are not in some other file


def build_index(space: VectorSpace, rows: range, metric: Metric, progress: Progress) -> Any:
    """Train an index on a sample of `rows`, and add them all to it.

    There is no checkpoint here on purpose. If a build ended with its request, a client with a short
    timeout would never get an index.
    """
    index = _empty_index(len(rows), space.width, metric)
    claim_memory(_COPIES * len(rows) * (index.code_size + _ID_BYTES))
    count = min(len(rows), _TRAINING_ROWS_PER_LIST * index.nlist)
    places = np.random.default_rng(0).choice(len(rows), count, replace=False)
    training_rows = rows.start + np.sort(places)
    openmp.limit_threads()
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
