"""A definition tower: the map from a definition to the sense axes, where usages lie too."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from polyseme.errors import ModelError
from polyseme.errors.wording import first_line
from polyseme.files.durable import replacing
from polyseme.store.axes import read_arrays
from polyseme.types import EncoderSpec, Vectors

# Training multiplies each cosine of a usage with a definition by this, before a softmax.
COSINE_SCALE = 10

_WEIGHTS = ("linear", "hidden", "hidden_bias", "output", "bias")


@dataclass(frozen=True)
class Tower:
    """A small network over the vectors that a frozen sentence model gives definitions.

        tower(x) = x linear + max(0, x hidden + hidden_bias) output + bias

    Like the sense axes, its outputs are nested: any number of leading ones serve by themselves.
    """

    encoder: EncoderSpec  # the sentence model
    linear: Vectors  # (encoder's axes, sense axes)
    hidden: Vectors  # (encoder's axes, hidden units)
    hidden_bias: Vectors  # (hidden units,)
    output: Vectors  # (hidden units, sense axes)
    bias: Vectors  # (sense axes,)

    def project(self, encoded: Vectors) -> Vectors:
        """Return the places of encoded definitions in the sense axes."""
        hidden = np.maximum(encoded @ self.hidden + self.hidden_bias, 0)
        return np.asarray(encoded @ self.linear + hidden @ self.output + self.bias)

    def save(self, path: Path) -> None:
        """Write a tower file, with the weights in float16."""
        arrays = {name: getattr(self, name).astype(np.float16) for name in _WEIGHTS}
        arrays["encoder"] = np.frombuffer(msgspec.json.encode(self.encoder), np.uint8)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Tower":
        """Read a tower file, which may be anyone's."""
        try:
            arrays = read_arrays(path)
            encoder = msgspec.json.decode(arrays["encoder"].tobytes(), type=EncoderSpec)
            tower = cls(encoder, **{name: arrays[name].astype(np.float32) for name in _WEIGHTS})
            if not np.isfinite(tower.project(np.ones(len(tower.linear), np.float32))).all():
                raise ValueError("it has impossible values")
        except Exception as error:  # zipfile, zlib and NumPy raise many kinds
            raise ModelError(
                f"Can't read the definition tower {path} ({first_line(error)}). Copy it again."
            ) from error
        return tower
