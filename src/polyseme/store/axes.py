"""Sense axes apart from any store, and the tower that maps a definition into them."""

import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from polyseme.errors import InputError, ModelError, first_line, option
from polyseme.files import output_file, replacing
from polyseme.store.manifest import SENSE, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.vectors import INT8_DEVIATIONS, Transform
from polyseme.types import Dtype, EncoderSpec, Target, Vectors

SUFFIX = ".npz"
_MOST_UNPACKED_BYTES = 1 << 30

# Training multiplies each cosine of a usage with a definition by this, before a softmax.
COSINE_SCALE = 10

_AXES_ARRAYS = ("mean", "matrix", "deviations")
_TOWER_ARRAYS = ("linear", "hidden", "hidden_bias", "output", "bias", "headword")


@dataclass(frozen=True)
class Axes:
    """Sense axes of one encoder. The best come first, so any number of leading ones make a view."""

    encoder: EncoderSpec
    fitted_on: str
    mean: Vectors  # (full axes,)
    matrix: Vectors  # (full axes, sense axes)
    deviations: Vectors  # (sense axes,): the standard deviation of the fitted usages along each

    def __len__(self) -> int:
        return len(self.deviations)

    def project(self, full: Vectors) -> Vectors:
        """Return full vectors on all the axes, unrounded."""
        return (full - self.mean) @ self.matrix

    def transform(self, count: int, dtype: Dtype) -> Transform:
        """Return the transform of a view of the first `count` axes."""
        matrix = np.ascontiguousarray(self.matrix[:, :count])
        deviations = self.deviations[:count]
        if dtype != "int8":
            return Transform(self.mean, matrix, deviations=deviations)
        centre = np.zeros_like(deviations)
        step = deviations * (INT8_DEVIATIONS / 127)
        return Transform(self.mean, matrix, centre, step, deviations)

    @classmethod
    def of_view(cls, snapshot: Snapshot, view: ViewSpec) -> "Axes":
        """Read the axes of a saved view, which must be one of sense axes."""
        saved = Transform.load(snapshot.root, view.transform)
        if saved.mean is None or saved.matrix is None or saved.deviations is None:
            raise InputError(
                f"The view {view.name} has no sense axes. "
                f"Name one made with {option('method', SENSE)}."
            )
        encoder = snapshot.manifest.encoder
        return cls(encoder, view.fitted_on or "", saved.mean, saved.matrix, saved.deviations)

    def save(self, path: Path) -> None:
        """Write an axes file."""
        if path.suffix.lower() != SUFFIX:
            raise InputError(f"End the name of an axes file in {SUFFIX}, not {path.name}.")
        provenance = msgspec.json.encode(_Provenance(self.encoder, self.fitted_on))
        arrays = {name: getattr(self, name) for name in _AXES_ARRAYS}
        with output_file(path) as draft, draft.open("wb") as file:
            np.savez(file, about=np.frombuffer(provenance, np.uint8), **arrays)

    @classmethod
    def load(cls, path: Path) -> "Axes":
        """Read an axes file, which may be anyone's."""
        try:
            arrays = _read_arrays(path)
            about = msgspec.json.decode(arrays["about"].tobytes(), type=_Provenance)
            mean, matrix, deviations = (arrays[name].astype(np.float32) for name in _AXES_ARRAYS)
            if mean.shape != (about.encoder.axes,) or matrix.shape != mean.shape + deviations.shape:
                raise ValueError("its arrays differ in size")
            is_finite = all(np.isfinite(array).all() for array in (mean, matrix, deviations))
            if not is_finite or deviations.min() <= 0:
                raise ValueError("it has impossible values")
        except Exception as error:  # zipfile, zlib and NumPy raise many kinds
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"Can't read sense axes from {path} ({cause}). "
                f"`polyseme export STORE axes{SUFFIX}` writes such a file."
            ) from error
        return cls(about.encoder, about.fitted_on, mean, matrix, deviations)


@dataclass(frozen=True)
class Tower:
    """A small network over the vector x that a model, its reader, gives a definition.

        tower(x) = x linear + max(0, x hidden + hidden_bias) output + bias

    Some add `h headword`, where h is the vector of the defined words in that same text.
    Like the sense axes, its outputs are nested: any number of leading ones serve by themselves.
    """

    encoder: EncoderSpec  # the reader
    linear: Vectors  # (encoder's axes, sense axes)
    hidden: Vectors  # (encoder's axes, hidden units)
    hidden_bias: Vectors  # (hidden units,)
    output: Vectors  # (hidden units, sense axes)
    bias: Vectors  # (sense axes,)
    headword: Vectors | None = None  # (encoder's axes, sense axes)

    def place(
        self, texts: Sequence[str], encode: Callable[[EncoderSpec, list[Target]], Iterable[Any]]
    ) -> Vectors:
        """Return the places in the sense axes of definitions, as `tower_text` lays them out.

        `encode` gives the vectors of targets, and which it has found.
        """
        if self.headword is None:
            vectors, _ = encode(self.encoder, list(map(Target.whole, texts)))
            return self.project(vectors)
        targets = [
            Target(text, ((0, end),)) for text in texts for end in (len(text), text.index(": "))
        ]
        vectors, found = encode(self.encoder, targets)
        wholes = vectors[::2]
        words = np.where(found[1::2, None], vectors[1::2], wholes)
        return np.asarray(self.project(wholes) + words @ self.headword)

    def project(self, encoded: Vectors) -> Vectors:
        """Return tower(x) for each row x."""
        hidden = np.maximum(encoded @ self.hidden + self.hidden_bias, 0)
        return np.asarray(encoded @ self.linear + hidden @ self.output + self.bias)

    def save(self, path: Path) -> None:
        """Write a tower file, with the weights in float16."""
        weights = {name: getattr(self, name) for name in _TOWER_ARRAYS}
        arrays = {name: own.astype(np.float16) for name, own in weights.items() if own is not None}
        arrays["encoder"] = np.frombuffer(msgspec.json.encode(self.encoder), np.uint8)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Tower":
        """Read a tower file, which may be anyone's."""
        try:
            arrays = _read_arrays(path)
            encoder = msgspec.json.decode(arrays.pop("encoder").tobytes(), type=EncoderSpec)
            tower = cls(encoder, **{name: own.astype(np.float32) for name, own in arrays.items()})
            ones = np.ones((2, len(tower.linear)), np.float32)
            if not np.isfinite(tower.place(["a: b"], lambda *_: (ones, ones[:, 0]))).all():
                raise ValueError("it has impossible values")
        except Exception as error:  # zipfile, zlib and NumPy raise many kinds
            raise ModelError(
                f"Can't read the definition tower {path} ({first_line(error)}). Copy it again."
            ) from error
        return tower


@dataclass(frozen=True)
class _Provenance:
    """The JSON that an axes file holds under the name `about`."""

    encoder: EncoderSpec
    fitted_on: str


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Read an .npz file, unless it holds a pickle or unpacks too far."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise ValueError("it is over 1 GB")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)
