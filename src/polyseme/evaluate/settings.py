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
    axes_kept,
)
from polyseme.compress.sense_axes import bundled_axes, has_bundled_axes
from polyseme.errors import InputError, option
from polyseme.store.manifest import FULL, SENSE, Manifest
from polyseme.types import EncoderSpec

# What is scored when the user names no views.
SWEPT_METHODS = ("pca", "ica")
SWEPT_PERCENTS = (5, 10, 20, 50, 100)
SWEPT_SENSE_AXES = (16, 32, 64, 128)
SWEPT_MASKS = ("swt:95%", "swt:90%", "swt:85%", "swt:80%")

_METHOD_NAMES = "|".join([*METHODS, WHITENED, DIRECT])
_METHOD_SETTING = re.compile(
    rf"(?P<method>{_METHOD_NAMES}):"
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
        has_masks = _has_masks(manifest, name, setting)
        if has_masks and not masks:
            raise masks_not_scorable(name)
    return settings


def masks_not_scorable(name: str) -> InputError:
    """Return the error for sense masks on a task whose usages have no candidate senses."""
    return InputError(f"{name} is sense masks, which only `evaluate wsd` can score. Try pca:10%.")


def sense_settings(encoder: EncoderSpec) -> list[str]:
    """Name a range of sizes of the encoder's bundled sense axes."""
    available = len(bundled_axes(encoder))
    return [f"{SENSE}:{axes}:int8" for axes in SWEPT_SENSE_AXES if axes <= available]


def layer_settings(encoder: EncoderSpec) -> list[str]:
    """Name each layer as it is and with 5% masked, as in the SWT paper's Figures 1 and 2."""
    names = []
    for layer in encoder.layers:
        names += [f"layer:{layer}", f"layer:{layer}+swt:95%"]
    return names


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
        names += sense_settings(manifest.encoder)
    for method in SWEPT_METHODS:
        for percent in SWEPT_PERCENTS:
            keeps_an_axis = percent * manifest.encoder.axes >= 100
            if keeps_an_axis:
                names.append(f"{method}:{percent}%")
    if masks:
        names += SWEPT_MASKS
    return names


def _has_masks(manifest: Manifest, name: str, setting: Setting) -> bool:
    if setting.is_saved:
        return manifest.view(name).masks is not None
    return isinstance(setting.method, SWT)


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

    method = _build_method(match["method"], arguments)
    axes_kept(method, full_axes)  # refuses a size that the vectors can't give
    return method


def _build_method(name: str, arguments: dict[str, Any]) -> Method:
    if name == DIRECT:
        return SWT(solver="direct", **arguments)
    if name == WHITENED:
        return PCA(whiten=True, **arguments)
    if name == SENSE:
        # A store's own labels may be the very gold that is scored.
        arguments = arguments | {"axes_from": BUNDLED}
    return METHODS[name](**arguments)
