"""IVF indices over runs of segments, kept in the store's cache and mapped into memory."""

import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from polyseme.progress import Progress
from polyseme.query.backend import FAISS_METRICS, prepared
from polyseme.store.cache import CACHE, index_prefix
from polyseme.store.files import Part, replacing
from polyseme.store.space import Space
from polyseme.types import Metric, Vectors

_SAMPLE_PER_LIST = 40
_BLOCK_BYTES = 1 << 22


def build_index(space: Space, rows: range, metric: Metric, progress: Progress) -> Any:
    lists = 2 ** round(math.log2(2 * math.sqrt(len(rows))))
    width = _padded_width(space.width)
    coarse = faiss.IndexFlat(width, FAISS_METRICS[metric])
    # float16 codes need no training, lose next to nothing, and can be cloned to a GPU.
    index = faiss.IndexIVFScalarQuantizer(
        coarse, width, lists, faiss.ScalarQuantizer.QT_fp16, FAISS_METRICS[metric], False
    )
    index.nprobe, index.cp.min_points_per_centroid = math.ceil(1.25 * math.sqrt(lists)), 1
    count = min(len(rows), _SAMPLE_PER_LIST * lists)
    sample = np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))
    with progress.bar("Building the search index", len(rows)) as advance:
        drawn = np.concatenate([*space.blocks(sample + rows.start)])
        index.train(padded(prepared(drawn, metric), width))
        for block in space.blocks(rows):
            index.add(padded(prepared(block, metric), width))
            advance(len(block))
    return index


def save_index(root: Path, parts: Sequence[Part], metric: Metric, index: Any) -> None:
    """FAISS does not notice a flipped byte, so the file's name carries its checksum."""
    content = faiss.serialize_index(index).data
    name = f"{index_prefix(parts)}-{metric}-{zlib.crc32(content):08x}.faiss"
    with suppress(OSError):  # a read-only store works without its cache
        (root / CACHE).mkdir(exist_ok=True)
        with replacing(root / CACHE / name) as draft:
            draft.write_bytes(content)


def open_index(path: Path, rows: int, axes: int) -> Any:
    """None if the file is damaged, or is not an index of that size."""
    with suppress(OSError, RuntimeError):
        if is_intact(path):
            index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
            if (index.ntotal, index.d) == (rows, _padded_width(axes)):
                return index
        path.unlink()
    return None


def is_intact(path: Path) -> bool:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return path.stem.endswith(f"-{checksum:08x}")


def padded(vectors: Vectors, width: int) -> Vectors:
    zeros = np.zeros((len(vectors), width - vectors.shape[1]), np.float32)
    return np.concatenate([vectors, zeros], axis=1)


def _padded_width(axes: int) -> int:
    """FAISS scans codes several times faster when they fill its vector registers."""
    return 16 * math.ceil(axes / 16)
