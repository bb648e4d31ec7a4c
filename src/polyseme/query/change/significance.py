"""Whether periods differ by more than their documents would if they were dealt at random."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Mask, Rows, Vectors

_MOST_DOCUMENTS = 1000  # of a period. A random sample keeps the test exact and bounds its cost.
_VALUES_AT_ONCE = 1 << 20
_FEW_CUTS = 8  # up to here, a dense product for each cut is quicker than one sparse one for all
_FIRST_DRAWS, _FEWEST_DRAWS = 249, 999
_ENOUGH_BEATEN, _SETTLED_Q = 20, 0.005


@dataclass(frozen=True)
class PermutationTest:
    """One word's documents, in order of period."""

    sums: Vectors  # about the mean of all usages
    counts: Vectors
    cuts: Rows  # how many come before each boundary between periods

    @classmethod
    def of(
        cls, vectors: Vectors, counts: Rows, starts_document: Mask, seed: list[int]
    ) -> "PermutationTest":
        """`counts` has the usages of each period."""
        starts, rng = np.flatnonzero(starts_document), np.random.default_rng(seed)
        periods = np.split(np.arange(len(starts)), np.searchsorted(starts, np.cumsum(counts)[:-1]))
        periods = [rng.permutation(own)[:_MOST_DOCUMENTS] for own in periods]
        chosen = np.concatenate(periods)
        sums = np.add.reduceat(vectors - vectors[0], starts)[chosen]
        sizes = np.diff(starts, append=len(vectors))[chosen].astype(np.float32)
        sums -= sizes[:, None] * (sums.sum(axis=0) / sizes.sum())
        if sums.shape[1] > 2 * len(sums):  # the same lengths and angles in fewer axes
            sums = np.asarray(np.linalg.qr(sums.T, mode="r")).T
        return cls(sums, sizes, np.cumsum([len(own) for own in periods[:-1]]))

    def separations(self, orders: Rows | None = None) -> Vectors:
        """For each cut and order, the squared distance between the two means, weighted by size."""
        orders = np.arange(len(self.counts))[None] if orders is None else orders
        add_up = self._cut_by_cut if len(self.cuts) <= _FEW_CUTS else self._period_by_period
        return np.array(
            [
                (sums**2).sum(axis=1) / (count * (self.counts.sum() - count))
                for sums, count in add_up(orders)
            ]
        )

    def count_exceedances(self, draws: int, seed: list[int]) -> int:
        """In how many random deals the best cut is at least as good as the real one."""
        rng, count = np.random.default_rng([*seed, draws]), len(self.counts)
        observed = self.separations().max() * (1 - 1e-4)  # the same deal may round differently
        values_per_deal = max(count, len(self.cuts) * self.sums.shape[1])
        step = _VALUES_AT_ONCE // values_per_deal + 1
        beaten = 0
        for done in range(0, draws, step):
            checkpoint()
            orders = np.tile(np.arange(count), (min(step, draws - done), 1))
            separations = self.separations(rng.permuted(orders, axis=1, out=orders))
            beaten += int((separations.max(axis=0) >= observed).sum())
        return beaten

    def _cut_by_cut(self, orders: Rows) -> Iterator[tuple[Vectors, Vectors]]:
        """For each cut, the sum and the count of the usages that each order puts before it."""
        for cut in self.cuts:
            is_before = (orders < cut).astype(np.float32)
            yield is_before @ self.sums, is_before @ self.counts

    def _period_by_period(self, orders: Rows) -> Iterator[tuple[Vectors, Vectors]]:
        """The same as running totals over the periods, which visit each document only once."""
        from scipy.sparse import csc_array

        deals, documents = orders.shape
        sizes = np.diff(self.cuts, prepend=0, append=documents)
        period_at = np.repeat(np.arange(len(sizes)), sizes)
        # A row for each period of each deal, with a 1 for each document that it is dealt.
        rows = (period_at[orders.T] * deals + np.arange(deals)).ravel()
        dealt = csc_array(
            (np.ones(len(rows), np.float32), rows, deals * np.arange(documents + 1)),
            shape=(len(sizes) * deals, documents),
        )
        sums = (dealt @ self.sums).reshape(len(sizes), deals, -1)
        counts = (dealt @ self.counts).reshape(len(sizes), deals)
        return zip(sums[:-1].cumsum(axis=0), counts[:-1].cumsum(axis=0), strict=True)


def least_p(before: int, after: int) -> float:
    """The chance that so many documents are dealt just as they really fall, or the reverse."""
    before, after = min(before, _MOST_DOCUMENTS), min(after, _MOST_DOCUMENTS)
    return (2 if before == after else 1) / math.comb(before + after, before)


def sequential_p_and_q(
    count: int, count_exceedances: Callable[[Rows, int], list[int]]
) -> tuple[Doubles, Doubles]:
    """Draw ever more deals, but only for the tests whose q could still be held up by too few."""
    beaten, drawn = np.zeros(count), np.zeros(count)
    unsettled, draws = np.arange(count), _FIRST_DRAWS
    p = q = np.ones(count)
    while len(unsettled):
        beaten[unsettled] += count_exceedances(unsettled, draws)
        drawn[unsettled] += draws
        p = (beaten + 1) / (drawn + 1)
        q, so_far = false_discovery_rates(p), int(drawn.max())
        is_coarse = (so_far < _FEWEST_DRAWS) | ((q > _SETTLED_Q) & (count / so_far > _SETTLED_Q))
        unsettled = unsettled[(is_coarse & (beaten < _ENOUGH_BEATEN))[unsettled]]
        draws = 3 * (so_far + 1)
    return p, q


def false_discovery_rates(p: Doubles) -> Doubles:
    """Benjamini and Hochberg's."""
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p))
