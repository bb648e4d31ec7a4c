"""The sense axes, as the place where stored usages meet definitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polyseme.encoder.base import Encoded
from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.store.axes import Axes
from polyseme.store.manifest import FULL, SENSE, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.store.tower import Tower
from polyseme.types import EncoderSpec, Target, Vectors

Encode = Callable[[EncoderSpec, Sequence[Target]], Encoded]


@dataclass(frozen=True)
class Meanings:
    """Usages and definitions in the same axes, to be compared by cosine.

    Attributes:
        space: Reads the store's usages in those axes.
        tower: Maps definitions into them.
        encode: Runs the tower's sentence model.
    """

    space: VectorSpace
    tower: Tower
    encode: Encode

    def place(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of definitions, each as `tower_text` lays it out."""
        if not texts:
            return np.empty((0, self.space.width), np.float32)
        encoded = self.encode(self.tower.encoder, list(map(Target.whole, texts)))
        return self.tower.project(encoded.vectors)[:, : self.space.width]


def lies_in(axes: Axes, snapshot: Snapshot, view: ViewSpec) -> bool:
    """Say whether a saved view's vectors are the leading `axes`, or can be projected to them."""
    if view.name == FULL:
        return True
    if view.method != SENSE:
        return False
    return np.array_equal(Axes.of_view(snapshot, view).matrix, axes.matrix[:, : view.axes])


def space_in(axes: Axes, snapshot: Snapshot, view: str | None = None) -> VectorSpace:
    """Return the store's usages in `axes`: as `view` has them if it lies there, or else at best."""
    manifest = snapshot.manifest
    suitable = [spec for spec in manifest.views if lies_in(axes, snapshot, spec)]
    if not suitable:
        raise InputError(
            "Definitions lie in the sense axes that come with the model, and the store keeps "
            f"other axes ({listing(spec.name for spec in manifest.views)}). Index the text into "
            f"a new store, without {option('axes_from')}."
        )
    best = max(suitable, key=lambda spec: (spec.name == view, spec.name == FULL, spec.axes))
    space = VectorSpace(snapshot, best.name)
    if best.name != FULL:
        return space
    return UnsavedVectorSpace(space, replace(best, axes=len(axes)), axes.project)
