"""IVF indices over runs of segments, kept in the store's cache and mapped into memory."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from polyseme.query import openmp
from polyseme.query.backend import FAISS_METRICS, prepared
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import claim_memory
from polyseme.store.cache import index_prefix, is_intact, keep
from polyseme.store.files import Part
from polyseme.store.space import VectorSpace
from polyseme.types import Metric, Vectors

_SAMPLE_PER_LIST = 40
_ID_BYTES = 8
_COPIES = 4  # the lists grow by doubling, and saving them copies them twice
_LISTS_IN_THE_FILE = b"ilar"


def build_index(space: VectorSpace, rows: range, metric: Metric, progress: Progress) -> Any:
    index = _empty_index(len(rows), space.width, metric)
    count = min(len(rows), _SAMPLE_PER_LIST * index.nlist)
    claim_memory(_COPIES * len(rows) * (index.code_size + _ID_BYTES))
    sample = np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))
    openmp.limit_threads()
    with progress.bar("Building the search index", len(rows)) as advance:
        drawn = np.concatenate([*space.blocks(sample + rows.start)])
        index.train(padded(prepared(drawn, metric), index.d))
        for block in space.blocks(rows):
            index.add(padded(prepared(block, metric), index.d))
            advance(len(block))
    return index


def save_index(root: Path, parts: Sequence[Part], metric: Metric, index: Any) -> None:
    keep(root, f"{index_prefix(parts)}-{metric}", ".faiss", faiss.serialize_index(index).data)


def open_index(path: Path, rows: int, axes: int, metric: Metric) -> Any:
    """None if the file is damaged, or is not the index that we would have built."""
    with suppress(OSError, RuntimeError):
        if is_intact(path) and _has_our_layout(path, rows, axes, metric):
            return _read_index(path)
        path.unlink()
    return None


def padded(vectors: Vectors, width: int) -> Vectors:
    zeros = np.zeros((len(vectors), width - vectors.shape[1]), np.float32)
    return np.concatenate([vectors, zeros], axis=1)


def _read_index(path: Path) -> Any:
    try:
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
    except RuntimeError:  # on Windows, FAISS can't open a path with an accent
        return faiss.deserialize_index(np.fromfile(path, np.uint8))


def _empty_index(rows: int, axes: int, metric: Metric) -> Any:
    lists = 2 ** round(math.log2(2 * math.sqrt(rows)))
    width = 16 * math.ceil(axes / 16)  # codes that fill the vector registers scan far faster
    coarse = faiss.IndexFlat(width, FAISS_METRICS[metric])
    # float16 codes need no training, lose next to nothing, and can be cloned to a GPU.
    index = faiss.IndexIVFScalarQuantizer(
        coarse, width, lists, faiss.ScalarQuantizer.QT_fp16, FAISS_METRICS[metric], False
    )
    index.nprobe, index.cp.min_points_per_centroid = math.ceil(1.25 * math.sqrt(lists)), 1
    return index


def _has_our_layout(path: Path, rows: int, axes: int, metric: Metric) -> bool:
    """Other kinds of index can name a file anywhere, which FAISS would open."""
    model = _empty_index(rows, axes, metric)
    centroids = np.full((model.nlist, model.d), np.pi, np.float32)
    model.quantizer.add(centroids)
    model.ntotal, model.is_trained = rows, True
    before, _, after = faiss.serialize_index(model).tobytes().partition(centroids.tobytes())
    after = b"".join(after.partition(_LISTS_IN_THE_FILE)[:2])
    with path.open("rb") as file:
        start = file.read(len(before) + centroids.nbytes + len(after))
    return bool(start.startswith(before) and start[len(before) + centroids.nbytes :] == after)
