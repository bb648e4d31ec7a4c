"""Vectors from models that do not learn: the base as it starts, a teacher, and a sentence model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from polyseme.encoder.factory import load_encoder
from polyseme.encoder.models.locating import locate
from polyseme.encoder.models.names import small_model
from polyseme.encoder.spec import Choices, new_spec
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.cache import Arrays, cached
from polyseme.store.transform import to_float16
from polyseme.text.spelling import plain_targets
from polyseme.types import Device, EncoderSpec, Mask, Target

_TARGETS_PER_PART = 10_000  # a minute's work or so, which is all that a stopped run loses


def definition_encoder(language: str) -> EncoderSpec:
    """Return the sentence model that a new tower reads the definitions of a language with."""
    model = locate(small_model(language))
    return new_spec(language, Choices(model=model.name, layers=model.depth))


@dataclass(frozen=True)
class FrozenEncoder:
    """Encodes targets in parts, and keeps each part in the cache under `folder`."""

    folder: Path
    device: Device
    progress: Progress

    def encode(
        self, title: str, spec: EncoderSpec, targets: Sequence[Target], axes: Axes | None = None
    ) -> tuple[NDArray[Any], Mask]:
        """Return the vectors in float16, on `axes` if those are given, and which were found."""
        vectors = np.empty((len(targets), len(axes) if axes else spec.axes), np.float16)
        found = np.empty(len(targets), np.bool_)
        with self.progress.bar(title, len(targets)) as advance:
            for start in range(0, len(targets), _TARGETS_PER_PART):
                rows = slice(start, start + _TARGETS_PER_PART)
                part = targets[rows]
                compute = partial(self._encode_part, spec, part, axes)
                arrays = cached(self.folder, "frozen", _key(spec, part, axes), compute)
                vectors[rows] = arrays["vectors"]
                found[rows] = arrays["found"]
                advance(len(part))
        return vectors, found

    def _encode_part(
        self, spec: EncoderSpec, targets: Sequence[Target], axes: Axes | None
    ) -> Arrays:
        vectors, found = load_encoder(spec, self.device).encode(targets)
        if axes:
            vectors = axes.project(vectors)
        return {"vectors": to_float16(vectors), "found": found}


def _key(spec: EncoderSpec, targets: Sequence[Target], axes: Axes | None) -> str:
    digest = hashlib.sha256(msgspec.json.encode([replace(spec, model=""), axes is not None]))
    for target in plain_targets(targets):
        digest.update(msgspec.json.encode(target))
    return digest.hexdigest()
