"""From labelled usages to sense masks. Batches of senses are trained as Dask tasks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from polyseme.compress.methods import SWT, axes_kept
from polyseme.compress.swt import Schedule, solve_directly, train
from polyseme.errors import InputError
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.labelled import labelled_usages
from polyseme.store.manifest import ViewSpec
from polyseme.store.masks import Masks
from polyseme.store.space import VectorSpace, batches
from polyseme.types import Rows, SenseKey, Vectors

_TASK_VALUES = 1 << 23
# Every epoch reads a block of senses twice, so it should fit in the processor's cache.
_BLOCK_VALUES = 1 << 18


@dataclass(frozen=True)
class SenseWeights:
    senses: list[SenseKey]
    weights: Vectors
    usages: int

    def masks(self, method: SWT) -> Masks:
        if method.threshold is not None:
            best = self.weights.max(axis=1, keepdims=True)  # no sense loses every axis
            return Masks(self.senses, self.weights >= np.minimum(method.threshold, best))
        return Masks(self.senses, self.ranks() < axes_kept(method, self.weights.shape[1]))

    def ranks(self) -> Rows:
        """0 for each sense's heaviest axis."""
        return np.argsort(np.argsort(-self.weights, axis=1, kind="stable"), axis=1)


def mask_spec(name: str, method: str, masks: Masks, weights: SenseWeights, usages: int) -> ViewSpec:
    """Masks save nothing: the full vectors stay, and each has its share of the masks' bits."""
    senses, axes = masks.kept.shape
    return ViewSpec(
        name=name,
        method=method,
        axes=round(masks.kept.sum() / max(1, senses)) or axes,
        masked_bytes=2 * axes + math.ceil(Fraction(senses * math.ceil(axes / 8), usages)),
        fitted_on=f"{weights.usages:,} labelled usages of {senses:,} senses",
    )


def trainable_senses(
    full: VectorSpace, words: Iterable[str], excluded: Rows | None = None
) -> dict[SenseKey, Rows]:
    """A sense with one usage has no pair to learn from, and stays unmasked."""
    if not full.snapshot.labelled:
        raise InputError(
            "Sense masks need labelled usages, and the store has none. Index some with a `sense`, "
            "or set senses with `polyseme label`."
        )
    found = labelled_usages(full.snapshot, words, excluded)
    return {key: rows for word in found for key, rows in word.by_sense().items() if len(rows) > 1}


def weigh_senses(
    full: VectorSpace,
    senses: dict[SenseKey, Rows],
    method: SWT,
    progress: Progress,
    executor: Executor = IN_PROCESS,
) -> SenseWeights:
    usages, parts = sum(map(len, senses.values())), [np.empty((0, full.width), np.float32)]
    tasks = batches(senses.items(), _TASK_VALUES // full.width)
    with progress.bar("Training sense weights", len(senses)) as advance:
        for weights in executor.map(partial(_weigh, full, method), tasks):
            parts.append(weights)
            advance(len(weights))
    return SenseWeights(list(senses), np.concatenate(parts), usages)


def _weigh(full: VectorSpace, method: SWT, senses: list[tuple[SenseKey, Rows]]) -> Vectors:
    groups = [vectors for _, vectors in full.grouped(senses)]
    axes = groups[0].shape[1]
    weights = np.empty((len(groups), axes), np.float32)
    waiting = sorted(range(len(groups)), key=lambda number: -len(groups[number]))
    while waiting:
        width = len(groups[waiting[0]])
        count = max(1, _BLOCK_VALUES // (width * axes))
        block, waiting = waiting[:count], waiting[count:]
        units = np.zeros((len(block), width, axes), np.float32)
        for own, number in zip(units, block, strict=True):
            own[: len(groups[number])] = groups[number]
        units = units / np.linalg.norm(units, axis=2, keepdims=True).clip(1e-12)
        is_direct = method.solver == "direct"
        weights[block] = (
            solve_directly(units) if is_direct else train(units, method.seed, Schedule())
        )
    return weights
