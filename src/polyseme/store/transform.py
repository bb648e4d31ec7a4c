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
    """The map from full vectors to a view's: `(full - mean) @ matrix`.

    The result is stored as float16 or, with a `step`, as int8 steps from `centre`. Without a matrix
    it is the view `full` itself.
    """

    mean: Vectors | None = None
    matrix: Vectors | None = None
    centre: Vectors | None = None
    step: Vectors | None = None
    deviations: Vectors | None = None  # of sense axes, which hand them on to int8 views elsewhere

    def project(self, full: Vectors) -> Vectors:
        """Return the view's vectors before they are rounded for storage."""
        if self.matrix is None or self.mean is None:
            return full
        return (full - self.mean) @ self.matrix

    def encode(self, full: Vectors) -> NDArray[Any]:
        """Return the stored form of vectors that are already rounded as `full` stores them."""
        projected = self.project(full)
        if self.step is None or self.centre is None:
            return to_float16(projected)
        steps = np.rint((projected - self.centre) / self.step)
        return np.asarray(steps.clip(-127, 127), np.int8)

    def decode(self, stored: NDArray[Any]) -> Vectors:
        """Return stored vectors as float32."""
        vectors = stored.astype(np.float32)
        if self.step is not None and self.centre is not None:
            vectors *= self.step
            vectors += self.centre
        return vectors

    def apply(self, full: Vectors) -> Vectors:
        """Return the very vectors that storing and reading would give."""
        return self.decode(self.encode(full))

    def equals(self, other: "Transform") -> bool:
        """Say whether both have the same arrays."""
        theirs = vars(other)
        return all(np.array_equal(array, theirs[name]) for name, array in vars(self).items())

    def save(self, root: Path) -> Part:
        """Write the arrays as a new part."""
        path = new_part_path(root, "transforms", "npz")
        np.savez(path, **{name: array for name, array in vars(self).items() if array is not None})
        return seal(path)

    @classmethod
    def load(cls, root: Path, part: Part | None) -> "Transform":
        """Read a view's transform. `full` has no part, and gets the identity."""
        if part is None:
            return cls()
        with reading(root, part) as path, np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)


def as_stored(encoded: Vectors) -> Vectors:
    """Round an encoder's output as `full` holds it. Views and queries both start from this."""
    return to_float16(encoded).astype(np.float32)


def to_float16(vectors: Vectors) -> NDArray[np.float16]:
    """Round to float16, and refuse what would overflow it."""
    if vectors.size and not np.abs(vectors).max() <= np.finfo(np.float16).max:
        raise InputError(
            "Some vectors are not finite, or too large for float16. Choose other layers or "
            "another model."
        )
    return vectors.astype(np.float16)
