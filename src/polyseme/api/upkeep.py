"""The work behind the methods and commands that describe, check, repair and trim a store."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from polyseme.api.handle import StoreHandle, reads
from polyseme.results.store import Info, Verification
from polyseme.store.manifest import FULL, read_manifest
from polyseme.store.removal import remove_corpus, remove_view, views_without
from polyseme.store.repair import repair, verify
from polyseme.store.segments import compact
from polyseme.store.snapshot import describe_store
from polyseme.store.writer import writing


@reads
def describe(handle: StoreHandle) -> Info:
    """Return the store's counts, encoder and views."""
    return describe_store(handle.snapshot())


def compact_store(handle: StoreHandle) -> None:
    """Merge the store's segments."""
    with writing(handle.root) as writer:
        compact(writer, handle.progress)


def set_default_view(handle: StoreHandle, name: str) -> None:
    """Make the view of this name the default, if there is one."""
    with writing(handle.root) as writer:
        writer.commit(default_view=writer.manifest.view(name).name)


def verify_store(handle: StoreHandle) -> Verification:
    """Return the store's damaged files."""
    return verify(handle.root, handle.progress)


def repair_store(handle: StoreHandle) -> Verification:
    """Repair any damage, and return it with the folder where dropped files were set aside."""
    with writing(handle.root) as writer:
        found = verify_store(handle)
        if found.ok:
            return found
        folder = repair(writer, found)
    return replace(found, set_aside=str(folder) if folder else None)


def delete_view(handle: StoreHandle, name: str) -> None:
    """Delete a view."""
    with writing(handle.root) as writer:
        remove_view(writer, name)


def delete_corpus(handle: StoreHandle, name: str) -> int:
    """Delete a corpus, and return its number of usages."""
    with writing(handle.root) as writer:
        return remove_corpus(writer, name)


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
