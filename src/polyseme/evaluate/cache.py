"""Encoded evaluation data. It lies apart from the store's usages and can always be deleted."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from polyseme.encoder import Encoded, load_encoder
from polyseme.progress import Progress
from polyseme.store.files import replacing
from polyseme.store.snapshot import Snapshot
from polyseme.store.transform import Transform
from polyseme.types import Device, Target


def encode_cached(
    snapshot: Snapshot, targets: Sequence[Target], device: Device, progress: Progress
) -> Encoded:
    spec = snapshot.manifest.encoder
    key = hashlib.sha256(msgspec.json.encode([replace(spec, model=""), targets])).hexdigest()
    path = snapshot.root / "cache" / f"encoded-{key[:32]}.npz"
    damage = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile
    with suppress(*damage), np.load(path, allow_pickle=False) as arrays:
        return Encoded(arrays["vectors"].astype(np.float32), arrays["found"])

    with progress.bar("Encoding the evaluation data", len(targets)) as advance:
        vectors, found = load_encoder(spec, device).encode(targets, advance)
    rounded = Transform().encode(vectors)
    with suppress(OSError):  # a read-only store is evaluated without a cache
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, vectors=rounded, found=found)
    return Encoded(rounded.astype(np.float32), found)
