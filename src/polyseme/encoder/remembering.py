"""The vectors of texts that come again and again, such as a dictionary's."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache

from polyseme.encoder.base import Encoded
from polyseme.types import EncoderSpec, Target, Vectors

_MOST_TARGETS = 30_000  # which is 100 MB at 768 axes


class Remembered:
    """The latest targets' vectors. They go by their text, so an edited one is encoded afresh."""

    def __init__(self) -> None:
        self._latest = LRUCache[tuple[EncoderSpec, Target], tuple[Vectors, bool]](_MOST_TARGETS)
        self._lock = threading.Lock()

    def encode(
        self,
        encode: Callable[[EncoderSpec, Sequence[Target]], Encoded],
        spec: EncoderSpec,
        targets: Sequence[Target],
    ) -> Encoded:
        """Return what `encode` would, and run it only on the targets that are new."""
        with self._lock:
            known = {target: self._latest.get((spec, target)) for target in targets}
        ready = {target: pair for target, pair in known.items() if pair}
        if new := [target for target in known if target not in ready]:
            encoded = encode(spec, new)
            with self._lock:
                for target, vector, found in zip(new, encoded.vectors, encoded.found, strict=True):
                    # A copy, or one row would keep its whole batch alive.
                    ready[target] = self._latest[spec, target] = vector.copy(), found
        vectors, are_found = zip(*map(ready.__getitem__, targets), strict=True)
        return Encoded(np.array(vectors), np.array(are_found))
