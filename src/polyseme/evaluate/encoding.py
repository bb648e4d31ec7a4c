"""Encoding evaluation data. It is cached, and never joins the store's usages."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import msgspec
import numpy as np

from polyseme.encoder.base import Encoded
from polyseme.encoder.factory import load_encoder
from polyseme.runtime.progress import Progress
from polyseme.store.cache import Arrays, cached
from polyseme.store.snapshot import Snapshot
from polyseme.store.transform import to_float16
from polyseme.types import Device, Target


@dataclass(frozen=True)
class CachingEncoder:
    snapshot: Snapshot
    device: Device
    progress: Progress

    def encode(self, targets: Sequence[Target]) -> Encoded:
        spec = self.snapshot.manifest.encoder

        def compute() -> Arrays:
            encoder = load_encoder(spec, self.device)
            with self.progress.bar("Encoding the evaluation data", len(targets)) as advance:
                vectors, found = encoder.encode(targets, advance)
            return {"vectors": to_float16(vectors), "found": found}

        # Unset settings stay out of the key, so that a new one does not outdate every cache.
        settings = asdict(replace(spec, model=""))
        settings = {name: value for name, value in settings.items() if value is not None}
        key = msgspec.json.encode([settings, targets])
        arrays = cached(self.snapshot.root, "encoded", hashlib.sha256(key).hexdigest(), compute)
        return Encoded(arrays["vectors"].astype(np.float32), arrays["found"])
