"""The views that an evaluation scores: saved ones, and settings that are fitted on the spot."""

import re
from collections.abc import Sequence
from typing import Any

from polyseme.compress.methods import METHODS, PCA, WHITENED, Method, axes_kept
from polyseme.errors import InputError
from polyseme.store.manifest import FULL, Manifest

SWEPT_METHODS = ("pca", "ica")
SWEPT_PERCENTS = (5, 10, 20, 50, 100)

_SETTING = re.compile(rf"({'|'.join([*METHODS, WHITENED])}):(?:([\d]*\.?\d+)%|(\d+))(:int8)?")


def choose_settings(manifest: Manifest, views: Sequence[str] | None) -> dict[str, Method | None]:
    """Each name with the method to fit for it, or None for a saved view. `full` comes first."""
    full_axes = manifest.encoder.axes
    if views is None:
        percents = [percent for percent in SWEPT_PERCENTS if percent * full_axes >= 100]
        swept = (f"{method}:{percent}%" for method in SWEPT_METHODS for percent in percents)
        views = [*(view.name for view in manifest.views), *swept]
    settings: dict[str, Method | None] = {}
    for name in (FULL, *views):
        if ":" in name:
            settings[name] = method = _parse(name)
            axes_kept(method, full_axes)
        else:
            settings[manifest.view(name).name] = None
    return settings


def _parse(name: str) -> Method:
    match = _SETTING.fullmatch(name)
    if not match:
        raise InputError(
            f"Can't read the setting {name!r}. Write it as pca:10%, ica:32, random:10%:int8 or "
            f"{WHITENED}:10%."
        )
    kind, percent, axes, int8 = match.groups()
    size: dict[str, Any] = {"percent": float(percent)} if percent else {"axes": int(axes)}
    size["dtype"] = "int8" if int8 else "float16"
    return PCA(whiten=True, **size) if kind == WHITENED else METHODS[kind](**size)
