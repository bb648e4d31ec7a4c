"""The vectors in which a view's usages are clustered."""

from functools import partial

from polyseme.compress.bundle import bundled_axes, has_bundled_axes
from polyseme.compress.fits.sense_axes import view_of_axes
from polyseme.compress.fitting import Fitted
from polyseme.compress.methods import SenseAxes
from polyseme.store.manifest import FULL
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.types import EncoderSpec

_SENSE_AXES = SenseAxes(axes=32, dtype="int8")


def clustering_space(space: VectorSpace) -> VectorSpace:
    """Return `space` itself, or for `full` the encoder's bundled sense axes, if it has some.

    Those keep the name `full`. They cost no storage, and clusters in them are nearer to senses.
    """
    if space.spec.method != FULL:
        return space
    snapshot = space.snapshot
    fitted = snapshot.memoised("sense axes", partial(_bundled_view, snapshot.manifest.encoder))
    return UnsavedVectorSpace(space, fitted.spec, fitted.transform.apply) if fitted else space


def _bundled_view(encoder: EncoderSpec) -> Fitted | None:
    if not has_bundled_axes(encoder):
        return None
    return view_of_axes(_SENSE_AXES, FULL, bundled_axes(encoder))
