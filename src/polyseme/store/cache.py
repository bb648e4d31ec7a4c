"""Arrays that are slow to compute, kept in the store's `cache` folder. It can always be deleted."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from polyseme.store.files import replacing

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
