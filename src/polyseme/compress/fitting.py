"""From vectors to transforms. One pass over the data, and one fit a method, serve every size."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from polyseme.compress.ica import ITERATIONS, IndependentAxes, fit_ica
from polyseme.compress.methods import (
    ICA,
    PCA,
    Method,
    RandomProjection,
    SenseAxes,
    axes_kept,
    method_name,
)
from polyseme.compress.moments import Moments
from polyseme.compress.pca import PrincipalAxes
from polyseme.compress.sense_sources import find_axes
from polyseme.errors import InputError
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.cache import cached
from polyseme.store.manifest import SENSE, ViewSpec
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace
from polyseme.store.transform import INT8_DEVIATIONS, Transform
from polyseme.types import Doubles, Rows, Vectors

SAMPLE_SIZE = 10_000
NOT_CONVERGED = f"ICA did not converge in {ITERATIONS} iterations, so its axes depend on the seed."
_TASK_VALUES = 1 << 24


@dataclass(frozen=True)
class FitData:
    description: str
    rows: Rows | range
    read: Callable[[Rows], Vectors]

    @classmethod
    def of_store(cls, full: VectorSpace) -> "FitData":
        count = len(full.snapshot)
        return cls(f"the store's {count:,} usages", range(count), full.vectors)

    @classmethod
    def of_array(cls, vectors: Vectors) -> "FitData":
        return cls(f"the {len(vectors):,} scored vectors", range(len(vectors)), vectors.__getitem__)


@dataclass(frozen=True)
class Fitted:
    spec: ViewSpec
    transform: Transform
    is_cut: bool = False  # the data has fewer axes than were asked for

    @classmethod
    def of_sense_axes(cls, axes: Axes, method: Method, name: str) -> "Fitted":
        count = axes_kept(method, axes.encoder.axes)
        spec = ViewSpec(
            name=name, method=SENSE, axes=count, dtype=method.dtype, fitted_on=axes.fitted_on
        )
        return cls(spec, axes.transform(count, method.dtype))


class Fitter:
    def __init__(
        self, data: FitData, full: VectorSpace, progress: Progress, executor: Executor = IN_PROCESS
    ) -> None:
        self._data, self._progress, self._executor = data, progress, executor
        self._snapshot = full.snapshot
        self._full_axes = full.spec.axes
        self._independent: dict[int, IndependentAxes] = {}

    @property
    def rank(self) -> int:
        return self._survey[0].rank

    @property
    def converged(self) -> bool:
        return all(axes.converged for axes in self._independent.values())

    def fit(self, method: Method, name: str) -> Fitted:
        if isinstance(method, SenseAxes):
            found = find_axes(method, self._snapshot, self._progress, self._executor)
            return Fitted.of_sense_axes(found, method, name)
        wanted = axes_kept(method, self._full_axes)
        is_random = isinstance(method, RandomProjection)
        if not is_random and not self.rank:
            raise InputError(
                f"No axes can be fitted on {self._data.description}: their vectors are all the "
                "same. Use more, and more varied, usages."
            )
        mean, matrix = self._axes(method, wanted)
        axes = matrix.shape[1]
        transform = Transform(mean.astype(np.float32), matrix.astype(np.float32))
        spec = ViewSpec(
            name=name,
            method=method_name(method),
            axes=axes,
            dtype=method.dtype,
            fitted_on=None if is_random and method.dtype != "int8" else self._data.description,
        )
        if isinstance(method, PCA):
            variances = self._survey[0].variances
            spec = replace(spec, variance_kept=float(variances[:axes].sum() / variances.sum()))
        if method.dtype == "int8":
            transform = self._quantised(transform)
        return Fitted(spec, transform, axes < wanted)

    def _axes(self, method: Method, count: int) -> tuple[Doubles, Doubles]:
        if isinstance(method, RandomProjection):
            noise = np.random.default_rng(method.seed).normal(size=(count, self._full_axes))
            # Not centred, and scaled so that distances keep their expected size.
            matrix = np.linalg.qr(noise.T)[0] * np.sqrt(self._full_axes / count)
            return np.zeros(self._full_axes), matrix
        if isinstance(method, ICA):
            independent = self._ica(method.seed)
            return independent.mean, independent.matrix[:, :count]
        principal = self._survey[0]
        whiten = isinstance(method, PCA) and method.whiten
        matrix = principal.whitening() if whiten else principal.directions[:, : principal.rank]
        return principal.mean, matrix[:, :count]

    @cached_property
    def _survey(self) -> tuple[PrincipalAxes, Vectors]:
        """The principal axes of all the data, and a bounded random sample of it."""
        count = len(self._data.rows)
        if not count:
            raise InputError("The store has no usages to fit on. Run `polyseme index` first.")
        chosen = np.random.default_rng(0).choice(count, min(count, SAMPLE_SIZE), replace=False)
        chosen.sort()
        size = _TASK_VALUES // self._full_axes
        tasks = (
            (self._data.rows[at : at + size], chosen[(at <= chosen) & (chosen < at + size)] - at)
            for at in range(0, count, size)
        )
        moments, sample = None, []
        with self._progress.bar("Fitting", count) as advance:
            for found, drawn in self._executor.map(partial(_survey_part, self._data.read), tasks):
                moments = moments.merge(found) if moments else found
                sample.append(drawn)
                advance(found.count)
        assert moments
        return PrincipalAxes.of(moments), np.concatenate(sample)

    def _ica(self, seed: int) -> IndependentAxes:
        def compute() -> dict[str, object]:
            self._progress.say(f"Fitting ICA on {len(sample):,} vectors")
            return fit_ica(sample, seed)._asdict()

        if seed not in self._independent:
            sample = self._survey[1]
            digest = hashlib.sha256(sample.tobytes()).hexdigest()
            self._independent[seed] = IndependentAxes(
                **cached(self._snapshot.root, f"ica{seed}", digest, compute)
            )
        return self._independent[seed]

    def _quantised(self, transform: Transform) -> Transform:
        """Steps that span the sample's range: ICA's axes have their meaning in their long tails."""
        projected = transform.project(self._survey[1])
        centre = projected.mean(axis=0)
        reach = np.maximum(
            np.abs(projected - centre).max(axis=0), INT8_DEVIATIONS * projected.std(axis=0)
        )
        step = (np.where(reach > 0, reach, 1) / 127).astype(np.float32)
        return replace(transform, centre=centre, step=step)


def _survey_part(
    read: Callable[[Rows], Vectors], part: tuple[Rows | range, Rows]
) -> tuple[Moments, Vectors]:
    rows, chosen = part
    vectors = read(next(in_blocks(rows, len(rows))))
    return Moments.of(vectors), vectors[chosen]
