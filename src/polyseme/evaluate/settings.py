"""The views that an evaluation scores: saved ones, and settings that are made on the spot.

A name with a colon is a setting, such as `pca:10%`, `sense:32:int8` or `layer:6+swt:95%`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polyseme.compress.methods import (
    BUNDLED,
    DIRECT,
    METHODS,
    PCA,
    SWT,
    WHITENED,
    Method,
    SenseAxes,
    axes_kept,
)
from polyseme.compress.sense_axes import bundled_axes, has_bundled_axes
from polyseme.errors import InputError, option
from polyseme.store.manifest import FULL, SENSE, Manifest
from polyseme.types import EncoderSpec

# What is scored when the user names no views.
_SWEPT_METHODS = ("pca", "ica")
_SWEPT_PERCENTS = (5, 10, 20, 50, 100)
_SWEPT_SENSE_AXES = (16, 32, 64, 128)
_SWEPT_MASKS = ("swt:95%", "swt:90%", "swt:85%", "swt:80%")

# The method that each name stands for, and the arguments that the name fixes.
_VARIANTS: dict[str, tuple[type[Method], dict[str, Any]]] = {
    **{name: (kind, {}) for name, kind in METHODS.items()},
    WHITENED: (PCA, {"whiten": True}),
    DIRECT: (SWT, {"solver": "direct"}),
    SENSE: (SenseAxes, {"axes_from": BUNDLED}),  # a store's own labels may be the scored gold
}
_METHOD_SETTING = re.compile(
    rf"(?P<method>{'|'.join(_VARIANTS)}):"
    r"(?:(?P<percent>\d*\.?\d+)%|(?P<axes>\d+))"
    r"(?P<int8>:int8)?"
)
_LAYER_SETTING = re.compile(r"layer:(?P<layer>0|[1-9]\d*)(?:\+(?P<masks>swt.*))?")


@dataclass(frozen=True)
class Setting:
    """How to get the vectors that are scored. With neither attribute, they are a saved view's.

    Attributes:
        method: The compression to apply.
        layer: One of a store's concatenated layers, to take by itself.
    """

    method: Method | None = None
    layer: int | None = None

    @property
    def is_saved(self) -> bool:
        """Whether the store holds these vectors as a view."""
        return self.method is None and self.layer is None


def choose_settings(
    manifest: Manifest, views: Sequence[str] | None, masks: bool
) -> dict[str, Setting]:
    """Return the settings by name, `full` first.

    `views` is None for the default sweep. `masks` says whether the task can score sense masks.
    """
    names = _default_names(manifest, masks) if views is None else list(views)
    if manifest.has_full:
        names.insert(0, FULL)
    if not names:
        names.append(manifest.view().name)

    settings = {name: _parse_setting(name, manifest.encoder) for name in names}
    for name, setting in settings.items():
        # This also refuses a view that does not exist, before any slow work.
        has_saved_masks = setting.is_saved and manifest.view(name).masks
        if (has_saved_masks or isinstance(setting.method, SWT)) and not masks:
            raise masks_not_scorable(name)
    return settings


def masks_not_scorable(name: str) -> InputError:
    """Return the error for sense masks on a task whose usages have no candidate senses."""
    return InputError(f"{name} is sense masks, which only `evaluate wsd` can score. Try pca:10%.")


def sense_settings(encoder: EncoderSpec) -> list[str]:
    """Name a range of sizes of the encoder's bundled sense axes."""
    available = len(bundled_axes(encoder))
    return [f"{SENSE}:{axes}:int8" for axes in _SWEPT_SENSE_AXES if axes <= available]


def layer_settings(encoder: EncoderSpec) -> list[str]:
    """Name each layer as it is and with 5% masked, as in the SWT paper's Figures 1 and 2."""
    return [f"layer:{layer}{masks}" for layer in encoder.layers for masks in ("", "+swt:95%")]


def layer_columns(encoder: EncoderSpec, layer: int) -> slice:
    """Return where one of the concatenated layers lies within a full vector."""
    if encoder.combine != "concat" or layer not in encoder.layers:
        raise InputError(
            f"The store does not hold layer {layer} by itself. Index with "
            f"{option('combine', 'concat')} and the {option('layers')} that you want to compare."
        )
    width = encoder.axes // len(encoder.layers)
    start = encoder.layers.index(layer) * width
    return slice(start, start + width)


def _default_names(manifest: Manifest, masks: bool) -> list[str]:
    if not manifest.has_full:  # there is nothing to make other settings from
        return [view.name for view in manifest.views]

    names = [view.name for view in manifest.views if masks or not view.masks]
    if has_bundled_axes(manifest.encoder):
        sense_axes = sense_settings(manifest.encoder)
        # At equal bytes, too.
        names += [name.replace(SENSE, method) for method in (SENSE, "pca") for name in sense_axes]
    keeping_an_axis = [each for each in _SWEPT_PERCENTS if each * manifest.encoder.axes >= 100]
    names += [f"{method}:{percent}%" for method in _SWEPT_METHODS for percent in keeping_an_axis]
    if masks:
        names += _SWEPT_MASKS
    return names


def _parse_setting(name: str, encoder: EncoderSpec) -> Setting:
    if ":" not in name:
        return Setting()
    match = _LAYER_SETTING.fullmatch(name)
    if not match:
        return Setting(method=_parse_method(name, encoder.axes))

    layer = int(match["layer"])
    columns = layer_columns(encoder, layer)
    if not match["masks"]:
        return Setting(layer=layer)
    return Setting(method=_parse_method(match["masks"], columns.stop - columns.start), layer=layer)


def _parse_method(name: str, full_axes: int) -> Method:
    match = _METHOD_SETTING.fullmatch(name)
    if not match:
        raise InputError(
            f"Can't read the setting {name!r}. Write it as pca:10%, ica:32, sense:32:int8, "
            f"{WHITENED}:10%, swt:95% or {DIRECT}:95%."
        )
    arguments: dict[str, Any] = {"dtype": "int8" if match["int8"] else "float16"}
    if match["percent"]:
        arguments["percent"] = float(match["percent"])
    else:
        arguments["axes"] = int(match["axes"])

    kind, of_variant = _VARIANTS[match["method"]]
    method = kind(**arguments, **of_variant)
    axes_kept(method, full_axes)  # refuses a size that the vectors can't give
    return method
