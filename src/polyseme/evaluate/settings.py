"""The views that an evaluation scores: saved ones, and settings that are made on the spot."""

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
from polyseme.compress.sense_sources import has_bundled_axes
from polyseme.errors import InputError
from polyseme.store.manifest import FULL, SENSE, Manifest
from polyseme.types import EncoderSpec

SWEPT_METHODS = ("pca", "ica")
SWEPT_PERCENTS = (5, 10, 20, 50, 100)
SWEPT_SENSE_AXES = tuple(f"sense:{axes}:int8" for axes in (16, 32, 64, 128))
SWEPT_MASKS = tuple(f"swt:{kept}%" for kept in (95, 90, 85, 80))

_METHOD = re.compile(rf"({'|'.join([*METHODS, WHITENED, DIRECT])}):(?:(\d*\.?\d+)%|(\d+))(:int8)?")
_LAYER = re.compile(r"layer:(0|[1-9]\d*)(?:\+(swt.*))?")


@dataclass(frozen=True)
class Setting:
    """With neither field, a saved view."""

    method: Method | None = None
    layer: int | None = None  # one of a store's concatenated layers

    @property
    def is_saved(self) -> bool:
        return self.method is None and self.layer is None


def choose_settings(
    manifest: Manifest, views: Sequence[str] | None, masks: bool
) -> dict[str, Setting]:
    """The settings by name, `full` first. `masks` says whether the task can score sense masks."""
    encoder = manifest.encoder
    if views is None and not manifest.has_full:
        views = [view.name for view in manifest.views]
    elif views is None:
        percents = [percent for percent in SWEPT_PERCENTS if percent * encoder.axes >= 100]
        swept = (f"{method}:{percent}%" for method in SWEPT_METHODS for percent in percents)
        saved = (view.name for view in manifest.views if masks or not view.masks)
        sense = SWEPT_SENSE_AXES if has_bundled_axes(encoder) else ()
        views = [*saved, *sense, *swept, *(SWEPT_MASKS if masks else ())]
    names = [*[FULL] * manifest.has_full, *views] or [manifest.view().name]
    settings = {name: _parse(name, encoder) if ":" in name else Setting() for name in names}
    for name, setting in settings.items():
        has_masks = (
            manifest.view(name).masks if setting.is_saved else isinstance(setting.method, SWT)
        )
        if has_masks and not masks:
            raise InputError(
                f"{name} is sense masks, which only `evaluate wsd` can score. Try pca:10%."
            )
    return settings


def layer_settings(encoder: EncoderSpec) -> list[str]:
    """Each layer as it is and with 5% masked, as in the SWT paper's Figures 1 and 2."""
    return [f"layer:{n}{masked}" for n in encoder.layers for masked in ("", f"+{SWEPT_MASKS[0]}")]


def layer_columns(encoder: EncoderSpec, layer: int) -> slice:
    if encoder.combine != "concat" or layer not in encoder.layers:
        raise InputError(
            f"The store does not hold layer {layer} by itself. Index with --combine concat and "
            "the --layers that you want to compare."
        )
    width, place = encoder.axes // len(encoder.layers), encoder.layers.index(layer)
    return slice(place * width, (place + 1) * width)


def _parse(name: str, encoder: EncoderSpec) -> Setting:
    if match := _LAYER.fullmatch(name):
        columns = layer_columns(encoder, int(match[1]))
        method = _parse_method(match[2], columns.stop - columns.start) if match[2] else None
        return Setting(method, int(match[1]))
    return Setting(_parse_method(name, encoder.axes))


def _parse_method(name: str, full_axes: int) -> Method:
    match = _METHOD.fullmatch(name)
    if not match:
        raise InputError(
            f"Can't read the setting {name!r}. Write it as pca:10%, ica:32, sense:32:int8, "
            f"{WHITENED}:10%, swt:95% or {DIRECT}:95%."
        )
    kind, percent, axes, int8 = match.groups()
    given: dict[str, Any] = {"percent": float(percent)} if percent else {"axes": int(axes)}
    given["dtype"] = "int8" if int8 else "float16"
    if kind == SENSE:  # a store's own labels may be the very gold that is scored
        given["axes_from"] = BUNDLED
    if kind == DIRECT:
        method: Method = SWT(solver="direct", **given)
    else:
        method = PCA(whiten=True, **given) if kind == WHITENED else METHODS[kind](**given)
    axes_kept(method, full_axes)
    return method
