"""The sense axes and the definition tower that come with an encoder.

Those of the default models are in the package. Those of a tuned model are in its folder.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from polyseme.encoder.models.locating import confirm_files, is_local
from polyseme.encoder.models.names import full_name
from polyseme.encoder.models.shipped import ACCURATE, FAST
from polyseme.encoder.models.tuned import AXES_FILE, TOWER_FILE, confirm_heads, tuned_file
from polyseme.encoder.spec import describe_encoder, fingerprint
from polyseme.errors import ModelError
from polyseme.errors.wording import option
from polyseme.store.axes import Axes
from polyseme.store.tower import Tower
from polyseme.types import EncoderSpec

AXES_FOLDER = Path(__file__).with_name("bundled")
TOWERS_FOLDER = AXES_FOLDER / "towers"  # a tower's file has the name of its axes' file


class _Bundle(NamedTuple):
    axes: Axes
    tower_path: Path


def has_bundled_axes(encoder: EncoderSpec) -> bool:
    """Say whether sense axes come with this encoder."""
    return _find(encoder) is not None


def has_bundled_tower(encoder: EncoderSpec) -> bool:
    """Say whether a definition tower comes with this encoder."""
    bundle = _find(encoder)
    return bundle is not None and bundle.tower_path.is_file()


def bundled_axes(encoder: EncoderSpec) -> Axes:
    """Return the axes that come with this encoder, or say which encoders have some."""
    bundle = _find(encoder)
    if bundle is None:
        raise _not_bundled(
            encoder,
            "are no bundled sense axes",
            "Index labelled usages such as SemCor's with this encoder, and give that store as "
            f"{option('axes_from')}.",
        )
    return bundle.axes


def bundled_tower(encoder: EncoderSpec) -> Tower:
    """Return the tower that maps definitions into the encoder's bundled axes."""
    remedy = "`polyseme train` makes one for a model, from labelled usages and a dictionary."
    bundle = _find(encoder)
    if bundle is None:
        raise _not_bundled(encoder, "is no definition tower", remedy)
    if not bundle.tower_path.is_file():
        raise ModelError(f"{describe_encoder(encoder)} has no definition tower. {remedy}")
    return Tower.load(bundle.tower_path)


def _find(encoder: EncoderSpec) -> _Bundle | None:
    suitable = (bundle for bundle in _bundles(encoder) if _suits(bundle.axes, encoder))
    return next(suitable, None)


def _bundles(encoder: EncoderSpec) -> Iterator[_Bundle]:
    """Yield the bundle in the encoder's own folder, if it has one, and then the package's."""
    if path := tuned_file(encoder, AXES_FILE):
        axes = Axes.load(path)
        confirm_heads(path.parent, axes.mean, axes.matrix)
        yield _Bundle(axes, path.with_name(TOWER_FILE))
    for path in sorted(AXES_FOLDER.glob("*.npz")):
        yield _Bundle(Axes.load(path), TOWERS_FOLDER / path.name)


def _suits(bundled: Axes, encoder: EncoderSpec) -> bool:
    # On the hub, a new model card is a new revision of the same weights.
    if not is_local(bundled.encoder) and full_name(encoder.model) == bundled.encoder.model:
        encoder = replace(encoder, revision=bundled.encoder.revision)
    return fingerprint(encoder) == fingerprint(bundled.encoder)


def _not_bundled(encoder: EncoderSpec, lack: str, remedy: str) -> ModelError:
    confirm_files(encoder)  # a tuned model that has moved has taken its bundle along
    known = " and for ".join(describe_encoder(bundle.axes.encoder) for bundle in _bundles(encoder))
    return ModelError(
        f"There {lack} for {describe_encoder(encoder)}: only for {known}, and for {FAST} and "
        f"{ACCURATE} with their own layers. {remedy}"
    )
