"""Sense axes apart from any store: what one fit hands on to other corpora."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from polyseme.errors import InputError
from polyseme.files.outputs import output_file
from polyseme.store.manifest import SENSE, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.transform import INT8_DEVIATIONS, Transform
from polyseme.types import Dtype, EncoderSpec, Vectors

SUFFIX = ".npz"
_LARGEST_FILE = 1 << 30


@dataclass(frozen=True)
class _About:
    encoder: EncoderSpec
    fitted_on: str


@dataclass(frozen=True)
class Axes:
    """The best axes come first, so any number of leading ones make a view."""

    encoder: EncoderSpec
    fitted_on: str
    mean: Vectors
    matrix: Vectors
    deviations: Vectors  # of the fitted usages, along each axis

    def __len__(self) -> int:
        return len(self.deviations)

    def transform(self, count: int, dtype: Dtype) -> Transform:
        deviations, is_int8 = self.deviations[:count], dtype == "int8"
        return Transform(
            self.mean,
            np.ascontiguousarray(self.matrix[:, :count]),
            centre=np.zeros_like(deviations) if is_int8 else None,
            step=deviations * (INT8_DEVIATIONS / 127) if is_int8 else None,
            deviations=deviations,
        )

    @classmethod
    def of_view(cls, snapshot: Snapshot, view: ViewSpec) -> "Axes":
        found = Transform.load(snapshot.root, view.transform)
        if found.mean is None or found.matrix is None or found.deviations is None:
            raise InputError(
                f"The view {view.name} has no sense axes. Name one made with --method {SENSE}."
            )
        about = snapshot.manifest.encoder, view.fitted_on or ""
        return cls(*about, found.mean, found.matrix, found.deviations)

    def save(self, path: Path) -> None:
        if path.suffix.lower() != SUFFIX:
            raise InputError(f"End the name of an axes file in {SUFFIX}, not {path.name}.")
        about = np.frombuffer(msgspec.json.encode(_About(self.encoder, self.fitted_on)), np.uint8)
        with output_file(path) as draft, draft.open("wb") as file:
            np.savez(
                file, about=about, mean=self.mean, matrix=self.matrix, deviations=self.deviations
            )

    @classmethod
    def load(cls, path: Path) -> "Axes":
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_FILE:
                    raise ValueError("it is over 1 GB")
            with np.load(path, allow_pickle=False) as arrays:
                about = msgspec.json.decode(arrays["about"].tobytes(), type=_About)
                found = [arrays[key].astype(np.float32) for key in ("mean", "matrix", "deviations")]
            mean, matrix, deviations = found
            if matrix.shape != (*mean.shape, *deviations.shape) or mean.shape != (
                about.encoder.axes,
            ):
                raise ValueError("its arrays differ in size")
            if not (all(np.isfinite(array).all() for array in found) and deviations.min() > 0):
                raise ValueError("it has impossible values")
        except Exception as error:  # zipfile, zlib and NumPy raise many kinds
            raise InputError(
                f"Can't read sense axes from {path} ({getattr(error, 'strerror', None) or error}). "
                f"`polyseme export STORE axes{SUFFIX}` writes such a file."
            ) from error
        return cls(about.encoder, about.fitted_on, mean, matrix, deviations)
