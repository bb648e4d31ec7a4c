"""What is slow to compute, kept in the store's `cache` folder. It can always be deleted."""

import zipfile
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from polyseme.store.files import Part, replacing

CACHE = "cache"
Arrays = dict[str, Any]


def cached(root: Path, kind: str, digest: str, compute: Callable[[], Arrays]) -> Arrays:
    """`digest` must cover everything that `compute` depends on."""
    path = root / CACHE / f"{kind}-{digest[:32]}.npz"
    damage = OSError, ValueError, EOFError, zipfile.BadZipFile
    with suppress(*damage), path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
        return dict(saved)
    arrays = compute()
    with suppress(OSError):  # a read-only store works without its cache
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as output:
            np.savez(output, **arrays)
    return arrays


def index_prefix(first: Part, last: Part) -> str:
    """How the name of an index over these arrays, and those between them, starts."""
    return f"index-{Path(first.path).stem}-{Path(last.path).stem}"


def stale_indices(root: Path, parts: Set[str]) -> Iterator[Path]:
    for path in (root / CACHE).glob("index-*.faiss"):
        if not all(f"vectors/{stem}.zarr" in parts for stem in path.name.split("-")[1:3]):
            yield path
