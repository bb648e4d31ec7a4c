"""What every method's fit is given and returns, and the principal axes that several start from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from polyseme.compress.methods import Method, axes_kept, method_name
from polyseme.errors import InputError
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import ViewSpec
from polyseme.store.space import VectorSpace
from polyseme.store.vectors import INT8_DEVIATIONS, Masks, Transform
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Rows, Vectors

_FLOAT16_EPSILON = float(np.finfo(np.float16).eps)

SAMPLE_SIZE = 10_000
_TASK_VALUES = 1 << 24
_INT8_STEPS = 127  # on each side of the centre
# However many the usages, a model's normalisation takes away an axis or so for each layer.
_NEARLY_ALL = 0.98


@dataclass(frozen=True)
class FitData:
    """The vectors to fit on: their description for messages, their rows, and how to read them."""

    description: str
    rows: Rows | range
    read: Callable[[Rows], Vectors]

    @classmethod
    def of_store(cls, full: VectorSpace) -> "FitData":
        """Return all the full vectors of a store."""
        count = len(full.snapshot)
        return cls(f"the store's {counted(count)}", range(count), full.vectors)

    @classmethod
    def of_array(cls, vectors: Vectors) -> "FitData":
        """Return the vectors that an evaluation holds in memory."""
        description = f"the {counted(len(vectors), 'scored vector')}"
        return cls(description, range(len(vectors)), vectors.__getitem__)


@dataclass(frozen=True)
class Fitted:
    """A view that is fitted, but not saved.

    Attributes:
        spec: What the manifest will say of the view.
        transform: How its vectors follow from the full ones.
        masks: Its sense masks, if it has those in place of vectors of its own.
        is_cut: Whether the data had fewer axes than were asked for.
        warning: What the user should know about the fit, if anything.
    """

    spec: ViewSpec
    transform: Transform = field(default_factory=Transform)
    masks: Masks | None = None
    is_cut: bool = False
    warning: str | None = None


@dataclass(frozen=True)
class Moments:
    """The first two moments of some vectors x, in float64.

    Attributes:
        count: n, the number of vectors.
        mean: m = Σ x / n, of shape (axes,).
        scatter: S = Σ (x - m)(x - m)ᵀ, of shape (axes, axes).
    """

    count: int
    mean: Doubles
    scatter: Doubles

    @classmethod
    def of(cls, vectors: Vectors) -> "Moments":
        """Return the moments of `vectors`, of shape (count, axes)."""
        mean = vectors.mean(axis=0, dtype=np.float64)
        centred = vectors - mean
        return cls(len(vectors), mean, centred.T @ centred)

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of both sets together, by Chan, Golub and LeVeque's exact update.

        With n = n₁ + n₂ and d = m₂ - m₁:

            m = m₁ + d n₂ / n
            S = S₁ + S₂ + d dᵀ n₁ n₂ / n
        """
        count = self.count + other.count
        shift = other.mean - self.mean
        mean = self.mean + shift * (other.count / count)
        between = np.outer(shift, shift) * (self.count * other.count / count)
        return Moments(count, mean, self.scatter + other.scatter + between)


@dataclass(frozen=True)
class PrincipalAxes:
    """The eigenvectors of the covariance, by falling variance: S / (n - 1) = V diag(λ) Vᵀ.

    Attributes:
        mean: The mean vector, of shape (axes,).
        directions: V, of shape (axes, axes), with one unit column for each principal axis.
        variances: λ, of shape (axes,): the variance along each of those columns.
    """

    mean: Doubles
    directions: Doubles
    variances: Doubles

    @classmethod
    def of(cls, moments: Moments) -> "PrincipalAxes":
        """Return the principal axes of the vectors that have these moments."""
        covariance = moments.scatter / max(1, moments.count - 1)
        variances, directions = np.linalg.eigh(covariance)  # by rising variance
        return cls(moments.mean, with_fixed_signs(directions[:, ::-1]), variances[::-1].clip(0))

    @property
    def rank(self) -> int:
        """The number of axes along which the vectors differ by more than rounding to float16."""
        mean_square = (self.mean**2).mean() + self.variances.mean()
        rounding_variance = mean_square * _FLOAT16_EPSILON**2
        return int((self.variances > rounding_variance).sum())

    def projection(self) -> Doubles:
        """Return the directions that have variance, of shape (axes, rank)."""
        return self.directions[:, : self.rank]

    def whitening(self) -> Doubles:
        """Return V diag(λ)^-½, of shape (axes, rank), which gives each axis a variance of one."""
        return self.projection() / np.sqrt(self.variances[: self.rank])


@dataclass
class FitContext:
    """The data to fit on, with what fits of any method and size can share.

    The data is read once at most, when a fit first asks for its principal axes or its sample.

    Attributes:
        data: The vectors that unsupervised methods are fitted on.
        full: The store's full vectors, whose labels the supervised methods learn from.
        progress: Where to show progress.
        executor: Where tasks run.
        cut_to_rank: Whether a view may have far fewer axes than were asked for, if the data
            has no more. An evaluation allows that, and a saved view does not.
    """

    data: FitData
    full: VectorSpace
    progress: Progress
    executor: Executor = IN_PROCESS
    cut_to_rank: bool = True
    ica_by_seed: dict[int, Any] = field(default_factory=dict, init=False)  # the fits so far

    @property
    def full_axes(self) -> int:
        """The number of axes before compression."""
        return self.full.spec.axes

    @property
    def principal_axes(self) -> PrincipalAxes:
        """The principal axes of all the data."""
        return self._axes_and_sample[0]

    @property
    def sample(self) -> Vectors:
        """A random sample of the data, of at most `SAMPLE_SIZE` vectors."""
        return self._axes_and_sample[1]

    def require_variance(self) -> None:
        """Refuse data whose vectors are all the same."""
        if not self.principal_axes.rank:
            raise InputError(
                f"No axes can be fitted on {self.data.description}: their vectors are all the "
                "same. Use more, and more varied, usages."
            )

    def require_rank(self, axes: int) -> None:
        """Refuse data that varies along too few axes for a view of `axes`, unless it may be cut."""
        rank = self.principal_axes.rank
        if not self.cut_to_rank and rank < min(axes, _NEARLY_ALL * self.full_axes):
            raise InputError(
                f"The store's {counted(len(self.data.rows), 'vector')} differ along only "
                f"{counted(rank, 'axis', 'axes')}, too few for {axes}. "
                "Ask for fewer axes, or index more usages."
            )

    def linear_view(self, method: Method, name: str, mean: Doubles, matrix: Doubles) -> Fitted:
        """Return the view `(full - mean) @ matrix`, in the size and dtype that `method` asks for.

        `matrix` is (full axes, new axes), best axis first. Columns past the size are dropped.
        """
        wanted = axes_kept(method, self.full_axes)
        matrix = matrix[:, :wanted]
        axes = matrix.shape[1]
        transform = Transform(mean.astype(np.float32), matrix.astype(np.float32))
        if method.dtype == "int8":
            transform = _quantised(transform, self.sample)
        spec = ViewSpec(
            name=name,
            method=method_name(method),
            axes=axes,
            dtype=method.dtype,
            fitted_on=self.data.description,
        )
        return Fitted(spec, transform, is_cut=axes < wanted)

    @cached_property
    def _axes_and_sample(self) -> tuple[PrincipalAxes, Vectors]:
        count = len(self.data.rows)
        if not count:
            raise InputError(
                "The store has no usages to fit on. Run `polyseme index` first, or "
                "`polyseme encode` if it has only their text."
            )
        summarise = partial(_summarise_block, self.data.read)
        moments = None
        samples = []
        with self.progress.bar("Fitting", count) as advance:
            for block_moments, block_sample in self.executor.map(summarise, self._blocks()):
                moments = block_moments if moments is None else moments.merge(block_moments)
                samples.append(block_sample)
                advance(block_moments.count)
        assert moments is not None
        return PrincipalAxes.of(moments), np.concatenate(samples)

    def _blocks(self) -> Iterator[tuple[Rows | range, Rows]]:
        """Yield the rows of each task, with the places among them that belong to the sample."""
        count = len(self.data.rows)
        sampled = np.random.default_rng(0).choice(count, min(count, SAMPLE_SIZE), replace=False)
        sampled.sort()
        size = _TASK_VALUES // self.full_axes
        for start in range(0, count, size):
            stop = start + size
            in_block = (start <= sampled) & (sampled < stop)
            yield self.data.rows[start:stop], sampled[in_block] - start


def with_fixed_signs(directions: Doubles) -> Doubles:
    """Flip each column so that its largest entry is positive.

    An eigenvector's sign is arbitrary, and every machine should get the same view.
    """
    largest_rows = np.abs(directions).argmax(axis=0)
    largest = directions[largest_rows, np.arange(directions.shape[1])]
    return np.asarray(directions * np.sign(largest))


def _summarise_block(
    read: Callable[[Rows], Vectors], block: tuple[Rows | range, Rows]
) -> tuple[Moments, Vectors]:
    """Read one block of rows, and return its moments and its part of the sample."""
    rows, sampled = block
    if isinstance(rows, range):
        rows = np.arange(rows.start, rows.stop)
    vectors = read(rows)
    return Moments.of(vectors), vectors[sampled]


def _quantised(transform: Transform, sample: Vectors) -> Transform:
    """Give `transform` a centre and a step for each axis, so that it stores int8.

    The steps span the sample's whole range, since ICA's axes have their meaning in long tails.
    """
    projected = transform.project(sample)
    centre = projected.mean(axis=0)
    furthest = np.abs(projected - centre).max(axis=0)
    reach = np.maximum(furthest, INT8_DEVIATIONS * projected.std(axis=0))
    step = np.where(reach > 0, reach, 1) / _INT8_STEPS
    return replace(transform, centre=centre, step=step.astype(np.float32))
