"""The axes that each sense keeps. A view of masks has no vectors of its own: it reads `full`."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme.store.files import Part, new_part_path, reading, seal
from polyseme.types import Mask, SenseKey


class Masks:
    """For each sense, which of the full axes it keeps."""

    def __init__(self, senses: Sequence[SenseKey], kept: Mask) -> None:
        self.senses = senses
        self.kept = kept  # (senses, axes)
        self._numbers = {sense: number for number, sense in enumerate(senses)}

    def of(self, senses: Sequence[SenseKey]) -> Mask:
        """Return a row for each of `senses`. One that has no mask keeps every axis."""
        numbers = np.array([self._numbers.get(sense, -1) for sense in senses], np.int64)
        masks = np.ones((len(senses), self.kept.shape[1]), np.bool_)
        has_mask = numbers >= 0
        masks[has_mask] = self.kept[numbers[has_mask]]
        return masks

    def save(self, root: Path) -> Part:
        """Write the masks as a new part, at one bit an axis."""
        path = new_part_path(root, "transforms", "npz")
        senses = np.frombuffer(json.dumps(list(self.senses)).encode(), np.uint8)
        np.savez_compressed(path, senses=senses, bits=np.packbits(self.kept, axis=1))
        return seal(path)

    @classmethod
    def load(cls, root: Path, part: Part, axes: int) -> "Masks":
        """Read the masks of a view whose full vectors have so many axes."""
        with reading(root, part) as path, np.load(path, allow_pickle=False) as arrays:
            senses = [(word, sense) for word, sense in json.loads(arrays["senses"].tobytes())]
            return cls(senses, np.unpackbits(arrays["bits"], axis=1, count=axes).astype(np.bool_))
