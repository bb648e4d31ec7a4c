"""How a view derives its vectors from the full ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import InputError
from polyseme.store.files import Part, new_part_path, reading, seal
from polyseme.types import Vectors


@dataclass(frozen=True)
class Transform:
    """`(full - mean) @ matrix`, rounded for storage. With no matrix, the full vector itself."""

    mean: Vectors | None = None
    matrix: Vectors | None = None

    def encode(self, full: Vectors) -> NDArray[Any]:
        """The stored form. A query takes the same steps, so it meets a stored copy of itself."""
        rounded = _to_float16(full)
        if self.matrix is None or self.mean is None:
            return rounded
        return _to_float16((rounded.astype(np.float32) - self.mean) @ self.matrix)

    def decode(self, stored: NDArray[Any]) -> Vectors:
        return stored.astype(np.float32)

    def save(self, root: Path) -> Part:
        path = new_part_path(root, "transforms", "npz")
        np.savez(path, **{name: array for name, array in vars(self).items() if array is not None})
        return seal(path)

    @classmethod
    def load(cls, root: Path, part: Part | None) -> "Transform":
        if part is None:
            return cls()
        with reading(root / part.path), np.load(root / part.path, allow_pickle=False) as arrays:
            return cls(**arrays)


def _to_float16(vectors: Vectors) -> NDArray[np.float16]:
    if vectors.size and not np.abs(vectors).max() <= np.finfo(np.float16).max:
        raise InputError(
            "Some vectors are not finite, or too large for float16. Choose other layers or "
            "another model."
        )
    return vectors.astype(np.float16)
