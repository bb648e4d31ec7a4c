"""How a view derives its vectors from the full ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import InputError
from polyseme.store.files import Part, new_part_path, reading, seal
from polyseme.types import Vectors

INT8_DEVIATIONS = 4  # an int8 axis reaches at least this many standard deviations


@dataclass(frozen=True)
class Transform:
    """`(full - mean) @ matrix`, as float16 or, with a `step`, as int8 steps from `centre`."""

    mean: Vectors | None = None
    matrix: Vectors | None = None
    centre: Vectors | None = None
    step: Vectors | None = None
    deviations: Vectors | None = None  # of sense axes, which hand them on to int8 views elsewhere

    def project(self, full: Vectors) -> Vectors:
        if self.matrix is None or self.mean is None:
            return full
        return (full - self.mean) @ self.matrix

    def encode(self, full: Vectors) -> NDArray[Any]:
        """The stored form of vectors that are already rounded as `full` stores them."""
        projected = self.project(full)
        if self.step is None or self.centre is None:
            return to_float16(projected)
        return np.asarray(np.rint((projected - self.centre) / self.step).clip(-127, 127), np.int8)

    def decode(self, stored: NDArray[Any]) -> Vectors:
        vectors = stored.astype(np.float32)
        if self.step is not None and self.centre is not None:
            vectors *= self.step
            vectors += self.centre
        return vectors

    def apply(self, full: Vectors) -> Vectors:
        return self.decode(self.encode(full))

    def equals(self, other: "Transform") -> bool:
        return all(np.array_equal(own, vars(other)[name]) for name, own in vars(self).items())

    def save(self, root: Path) -> Part:
        path = new_part_path(root, "transforms", "npz")
        np.savez(path, **{name: array for name, array in vars(self).items() if array is not None})
        return seal(path)

    @classmethod
    def load(cls, root: Path, part: Part | None) -> "Transform":
        if part is None:
            return cls()
        with reading(root, part) as path, np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)


def as_stored(encoded: Vectors) -> Vectors:
    """An encoder's output as `full` holds it. Views and queries both start from this."""
    return to_float16(encoded).astype(np.float32)


def to_float16(vectors: Vectors) -> NDArray[np.float16]:
    if vectors.size and not np.abs(vectors).max() <= np.finfo(np.float16).max:
        raise InputError(
            "Some vectors are not finite, or too large for float16. Choose other layers or "
            "another model."
        )
    return vectors.astype(np.float16)
