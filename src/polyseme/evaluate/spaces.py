"""From settings to their vectors. A setting that is not a saved view is fitted, but not stored."""

from dataclasses import dataclass, field

import numpy as np

from polyseme.compress.dispatch import fit_view
from polyseme.compress.fitting import FitContext, FitData
from polyseme.compress.methods import SWT
from polyseme.evaluate.settings import Setting, layer_columns
from polyseme.evaluate.tasks.base import Task
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.types import FitOn, Vectors


@dataclass(frozen=True)
class SettingSpaces:
    """The vectors of each setting, and what came up in fitting them.

    Attributes:
        spaces: A space for each setting, in their order.
        cut_to_rank: The settings that got fewer axes than they asked for.
        warnings: Each different warning that a fit gave.
    """

    spaces: list[VectorSpace]
    cut_to_rank: set[str] = field(default_factory=set)
    warnings: tuple[str, ...] = ()


def make_spaces(
    snapshot: Snapshot, settings: dict[str, Setting], task: Task, fit_on: FitOn, progress: Progress
) -> SettingSpaces:
    """Open each saved view, and fit each other setting."""
    if all(setting.is_saved for setting in settings.values()):
        # Nothing is fitted, so this serves a store that has no full vectors too.
        return SettingSpaces([VectorSpace(snapshot, name) for name in settings])

    full = VectorSpace(snapshot, FULL)
    data = FitData.of_store(full) if fit_on == "store" else task.scored_vectors()
    context = FitContext(data, full, progress)
    spaces = []
    cut_to_rank = set()
    warnings = []
    for name, setting in settings.items():
        base = full if setting.layer is None else _layer_space(full, setting.layer)
        if setting.is_saved:
            spaces.append(VectorSpace(snapshot, name))
        elif setting.method is None:
            spaces.append(base)
        elif isinstance(setting.method, SWT):
            spaces.append(task.masked_space(base, setting.method, name))
        else:
            fitted = fit_view(setting.method, name, context)
            spaces.append(UnsavedVectorSpace(full, fitted.spec, fitted.transform.apply))
            if fitted.is_cut:
                cut_to_rank.add(name)
            if fitted.warning and fitted.warning not in warnings:
                warnings.append(fitted.warning)
    return SettingSpaces(spaces, cut_to_rank, tuple(warnings))


def _layer_space(full: VectorSpace, layer: int) -> VectorSpace:
    """Return the part of the full vectors that came from one of the concatenated layers."""
    columns = layer_columns(full.snapshot.manifest.encoder, layer)
    spec = ViewSpec(name=f"layer:{layer}", method="layer", axes=columns.stop - columns.start)

    def take_layer(vectors: Vectors) -> Vectors:
        return np.ascontiguousarray(vectors[:, columns])

    return UnsavedVectorSpace(full, spec, take_layer)
