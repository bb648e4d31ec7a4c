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
from polyseme.text.spelling import plain_targets
from polyseme.types import Device, EncoderSpec, Target


@dataclass(frozen=True)
class CachingEncoder:
    """A store's encoder, which is loaded only for data that it has not encoded before."""

    snapshot: Snapshot
    device: Device
    progress: Progress

    def encode(self, targets: Sequence[Target]) -> Encoded:
        """Return the targets' vectors, rounded to float16 as the store's own are."""
        return self.encode_with(self.snapshot.manifest.encoder, targets)

    def encode_with(self, spec: EncoderSpec, targets: Sequence[Target]) -> Encoded:
        """Do the same with another model than the store's, such as one that reads definitions."""

        def compute() -> Arrays:
            encoder = load_encoder(spec, self.device)
            with self.progress.bar("Encoding the evaluation data", len(targets)) as advance:
                vectors, found = encoder.encode(targets, advance)
            return {"vectors": to_float16(vectors), "found": found}

        arrays = cached(self.snapshot.root, "encoded", _cache_key(spec, targets), compute)
        return Encoded(arrays["vectors"].astype(np.float32), arrays["found"])


def _cache_key(spec: EncoderSpec, targets: Sequence[Target]) -> str:
    # A model may move, and its revision says which one it is.
    settings = asdict(replace(spec, model=""))
    # Unset settings stay out of the key, so that a new one does not outdate every cache.
    settings = {name: value for name, value in settings.items() if value is not None}
    return hashlib.sha256(msgspec.json.encode([settings, plain_targets(targets)])).hexdigest()
