"""What the commands that make or trim a store need beside `Store`, so as to ask and to tidy up."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyseme.api.store import Store
from polyseme.store.manifest import FULL, read_manifest
from polyseme.store.removal import views_without
from polyseme.store.writer import discard_if_empty, is_vacant


@contextmanager
def creating(path: Path, *, rehearse: bool = False, **arguments: Any) -> Iterator[Store]:
    """Open or create a store for one command. If that fails, leave no empty store behind.

    To `rehearse`, a new store is made in a temporary folder. The rest is as for `Store.create`.
    """
    is_new = is_vacant(path)
    had_folder = path.exists()
    if is_new and rehearse:
        with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
            yield Store.create(folder, **arguments)
        return
    store = Store.create(path, exist_ok=True, **arguments)
    try:
        yield store
    except BaseException:
        if is_new:
            discard_if_empty(path, keep_folder=had_folder)
        raise


def is_irreplaceable(root: Path, view: str) -> bool:
    """Return whether only encoding the corpus again could bring back the view.

    A view that can't be removed at all raises here, so that nobody is asked about it first.
    """
    manifest = read_manifest(root)
    views_without(manifest, view)
    return view == FULL or not manifest.has_full


def bytes_freed_by(root: Path, remove: Callable[[], object]) -> int:
    """Call `remove`, and return by how much the store has shrunk."""
    before = _bytes_on_disk(root)
    remove()
    return max(0, before - _bytes_on_disk(root))


def _bytes_on_disk(root: Path) -> int:
    return sum(part.bytes for part in read_manifest(root).parts())
