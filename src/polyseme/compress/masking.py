"""From labelled usages to sense masks. Batches of senses are trained as Dask tasks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from polyseme.compress.methods import SWT, axes_kept
from polyseme.compress.swt_solvers import Schedule, solve_directly, train
from polyseme.errors import InputError
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.labelled import labelled_usages
from polyseme.store.manifest import ViewSpec
from polyseme.store.masks import Masks
from polyseme.store.space import VectorSpace, batches
from polyseme.text.formatting import counted
from polyseme.types import Rows, SenseKey, Vectors

_TASK_VALUES = 1 << 23
# Every epoch reads a block of senses twice, so it should fit in the processor's cache.
_BLOCK_VALUES = 1 << 18
_FLOAT16_BYTES = 2
_SMALLEST_NORM = 1e-12  # so that a row of padding stays zero


@dataclass(frozen=True)
class SenseWeights:
    """How much each axis matters to each sense.

    Attributes:
        senses: The senses, each as its word and its label.
        weights: Of shape (senses, axes).
        usages: The number of usages that they were trained on.
    """

    senses: list[SenseKey]
    weights: Vectors
    usages: int

    def masks(self, method: SWT) -> Masks:
        """Keep each sense's heaviest axes: a number of them, or those that reach a threshold."""
        if method.threshold is None:
            count = axes_kept(method, self.weights.shape[1])
            return Masks(self.senses, self.ranks() < count)
        heaviest = self.weights.max(axis=1, keepdims=True)
        thresholds = np.minimum(method.threshold, heaviest)  # no sense loses every axis
        return Masks(self.senses, self.weights >= thresholds)

    def ranks(self) -> Rows:
        """Rank each sense's axes, from 0 for its heaviest."""
        heaviest_first = np.argsort(-self.weights, axis=1, kind="stable")
        return np.argsort(heaviest_first, axis=1)


def mask_spec(name: str, method: str, masks: Masks, weights: SenseWeights, usages: int) -> ViewSpec:
    """Describe a view of masks over so many `usages`.

    Masks save no space: the full vectors stay, and each is charged its share of the masks' bits.
    """
    senses, axes = masks.kept.shape
    mean_axes_kept = round(masks.kept.sum() / max(1, senses))
    mask_bytes = senses * math.ceil(axes / 8)
    return ViewSpec(
        name=name,
        method=method,
        axes=mean_axes_kept or axes,
        masked_bytes=_FLOAT16_BYTES * axes + math.ceil(Fraction(mask_bytes, usages)),
        fitted_on=f"{counted(weights.usages, 'labelled usage')} of {counted(senses, 'sense')}",
    )


def trainable_senses(
    full: VectorSpace, words: Iterable[str], excluded: Rows | None = None
) -> dict[SenseKey, Rows]:
    """Return the rows of each sense of `words` that has two usages, not counting `excluded`.

    A sense with one usage has no pair to learn from, and stays unmasked.
    """
    if not full.snapshot.labelled:
        raise InputError(
            "Sense masks need labelled usages, and the store has none. Index some with a `sense`, "
            "or set senses with `polyseme label`."
        )
    senses = {}
    for word in labelled_usages(full.snapshot, words, excluded):
        for sense, rows in word.by_sense().items():
            if len(rows) > 1:
                senses[sense] = rows
    return senses


def weigh_senses(
    full: VectorSpace,
    senses: dict[SenseKey, Rows],
    method: SWT,
    progress: Progress,
    executor: Executor = IN_PROCESS,
) -> SenseWeights:
    """Weigh every axis for each of `senses`, with the solver that `method` names."""
    tasks = batches(senses.items(), _TASK_VALUES // full.width)
    parts = [np.empty((0, full.width), np.float32)]
    with progress.bar("Training sense weights", len(senses)) as advance:
        for weights in executor.map(partial(_weigh_batch, full, method), tasks):
            parts.append(weights)
            advance(len(weights))
    usages = sum(len(rows) for rows in senses.values())
    return SenseWeights(list(senses), np.concatenate(parts), usages)


def _weigh_batch(full: VectorSpace, method: SWT, senses: list[tuple[SenseKey, Rows]]) -> Vectors:
    """Return the weights of one task's senses, of shape (senses, axes)."""
    groups = [vectors for _, vectors in full.grouped(senses)]
    axes = groups[0].shape[1]
    weights = np.empty((len(groups), axes), np.float32)
    for block in _blocks_of_like_size([len(group) for group in groups], axes):
        units = _padded_units([groups[number] for number in block])
        if method.solver == "direct":
            weights[block] = solve_directly(units)
        else:
            weights[block] = train(units, method.seed, Schedule())
    return weights


def _blocks_of_like_size(sizes: Sequence[int], axes: int) -> Iterator[list[int]]:
    """Yield the numbers of senses to solve together, largest first, so that little is padding."""
    waiting = sorted(range(len(sizes)), key=lambda number: -sizes[number])
    while waiting:
        largest = sizes[waiting[0]]
        count = max(1, _BLOCK_VALUES // (largest * axes))
        yield waiting[:count]
        waiting = waiting[count:]


def _padded_units(groups: Sequence[Vectors]) -> Vectors:
    """Stack groups of vectors as (groups, usages, axes), at unit length and padded with zeros."""
    largest = max(len(group) for group in groups)
    padded = np.zeros((len(groups), largest, groups[0].shape[1]), np.float32)
    for number, group in enumerate(groups):
        padded[number, : len(group)] = group
    norms = np.linalg.norm(padded, axis=2, keepdims=True)
    return np.asarray(padded / norms.clip(_SMALLEST_NORM))
