"""What is slow to compute, kept in the store's `cache` folder. It can always be deleted."""

import hashlib
import io
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from polyseme.files import replacing
from polyseme.store.manifest import CACHE, Manifest
from polyseme.store.parts import Part

Arrays = dict[str, Any]

_DRAFT_SECONDS = 3600
_BLOCK_BYTES = 1 << 22
# As `keep` names them. Any other file in the folder is someone else's.
_CACHED_NAME = re.compile(r"\w[\w-]*-[0-9a-f]{8}\.(faiss|npz|arrow)", re.ASCII)
_INDEX_NAME = re.compile(r"index-(?P<first_array>\w+)-(?P<arrays>[1-9]\d*)-")


def cached(
    root: Path, kind: str, digest: str, compute: Callable[[], Arrays], *, is_sole: bool = False
) -> Arrays:
    """Return the arrays kept under `digest`, or compute and keep them.

    The digest must cover everything that `compute` depends on. If the file `is_sole`, it
    takes the place of any others of its kind.
    """
    name = f"{kind}-{digest[:32]}"
    for path in cached_files(root, f"{name}-*.npz"):
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
            if is_intact(path):
                with np.load(path, allow_pickle=False) as saved:
                    return dict(saved)
            path.unlink()
    for earlier in cached_files(root, f"{kind}-*") if is_sole else ():
        with suppress(OSError):
            earlier.unlink()
    arrays = compute()
    content = io.BytesIO()
    np.savez(content, **arrays)
    keep(root, name, ".npz", content.getbuffer())
    return arrays


def keep(root: Path, name: str, suffix: str, content: memoryview) -> Path:
    """Write a file to the cache, if the store can be written, and return where it belongs.

    Its name ends in its checksum, since FAISS would not notice a flipped byte.
    """
    path = root / CACHE / f"{name}-{zlib.crc32(content):08x}{suffix}"
    with suppress(OSError):  # a read-only store works without its cache
        (root / CACHE).mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path


def cached_files(root: Path, pattern: str = "*") -> list[Path]:
    """List the files that Polyseme has put in the cache, in order of name."""
    found = (root / CACHE).glob(pattern)
    return sorted(path for path in found if _CACHED_NAME.fullmatch(path.name))


def is_intact(path: Path) -> bool:
    """Say whether a cached file still has the checksum in its name."""
    if path.is_symlink() or not path.is_file():
        return False
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return path.stem.endswith(f"-{checksum:08x}")


def copy_prefix(part: Part) -> str:
    """Return how the names of a part's unpacked copies start."""
    return f"copy-{part.sha256[:32]}"


def stale_copies(root: Path, manifest: Manifest) -> list[Path]:
    """List the copies of parts that the manifest does not have."""
    prefixes = tuple(map(copy_prefix, manifest.parts()))
    return [path for path in cached_files(root, "*.arrow") if not path.name.startswith(prefixes)]


def index_prefix(parts: Sequence[Part]) -> str:
    """Return how the name of a search index over exactly these arrays starts."""
    digest = hashlib.sha256("".join(part.path for part in parts).encode()).hexdigest()
    return f"index-{Path(parts[0].path).stem}-{len(parts)}-{digest[:16]}"


def current_indices(root: Path, manifest: Manifest) -> Iterator[tuple[Path, str, range]]:
    """Yield the saved indices whose arrays are all still there, each with its view and segments."""
    places = {
        Path(part.path).stem: (view, number)
        for number, segment in enumerate(manifest.segments)
        for view, part in segment.vectors.items()
    }
    for path in cached_files(root, "index-*.faiss"):
        match = _INDEX_NAME.match(path.name)
        if not match or match["first_array"] not in places:
            continue
        view, first = places[match["first_array"]]
        covered = manifest.segments[first : first + int(match["arrays"])]
        if path.name.startswith(index_prefix([segment.vectors[view] for segment in covered])):
            yield path, view, range(first, first + len(covered))


def sweep_cache(root: Path, manifest: Manifest) -> None:
    """Delete outdated indices and copies, and drafts that are too old to be in the making."""
    current = {path for path, _, _ in current_indices(root, manifest)}
    for path in {*cached_files(root, "*.faiss"), *stale_copies(root, manifest)} - current:
        with suppress(OSError):  # on Windows, a server may have it open
            path.unlink()
    for draft in (root / CACHE).glob(".*.draft"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _DRAFT_SECONDS:
                draft.unlink()
