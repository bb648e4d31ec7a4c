"""How sure a change is: a permutation test and a jackknife interval, both over documents.

Usages of one document are alike, so whole documents are permuted between the periods. Here a
document is any unit of `query/units.py`. One of n usages weighs w = n / (1 + (n - 1) r), for a
likeness r among them, and has the residual s = w * (its mean vector - the weighted mean of all).
A cut is a boundary between two periods. With a share k of the weight before it,

    separation = |the sum of s before the cut|^2 / V
    V = (1 - k)^2 * the sum of |s|^2 before + k^2 * the sum of |s|^2 after

V is what chance would give, judged by each side's own scatter. So the statistic is studentised,
which keeps the test sound where the periods' documents differ in length, and so in variance. A few
short documents may agree by luck, so V is at least a part of k (1 - k) * the sum of all |s|^2.

The test's statistic is the largest separation of any cut. An exceedance is a permutation whose
statistic is at least the observed one, and p = (exceedances + 1) / (permutations + 1).

Under a control, documents change places only with those of the same value. Residuals are taken from
the mean of their value, and V is added up over the values, so a shift in their mix adds nothing.

The interval is a stratified delete-a-group jackknife. The documents of period h are put into G_h
groups, and the score is computed again without each group in turn. Then

    v_h = (G_h - 1) * the variance of those G_h scores
    df = (v_1 + v_2)^2 / (v_1^2 / (G_1 - 1) + v_2^2 / (G_2 - 1))    (Welch-Satterthwaite)
    interval = score +- t(0.975, df) * sqrt(v_1 + v_2)

Likeness within a few long documents lifts a score, so the lower end allows for the jackknife's
estimate of that bias: the sum of (G_h - 1) * (the mean of those G_h scores - the score).
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polyseme.query.change.control import (
    POOLED_MEASURES,
    Arrangements,
    WeightedMean,
    centred_by_value,
    places_by_value,
    pooled_scores,
    stratum_weights,
)
from polyseme.query.change.measures import Comparison, compare_unions, has_interval
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Mask, Measure, Metric, Rows, Vectors

Orders = NDArray[np.int32 | np.int64]

_MOST_DOCUMENTS = 1000  # of a period. A random sample keeps the test exact and bounds its cost.
_VALUES_AT_ONCE = 1 << 20
_FEW_CUTS = 8  # up to here, a dense product for each cut is quicker than one sparse one for all
_LIKENESS = 0.3  # r. It errs on the high side, so that a few long documents are not overrated.
_LEAST_VARIANCE = 0.5  # as a part of what documents of one variance would give
_NEXT_TO_NOTHING = 1e-6
_ROUNDING = 1e-4  # the observed arrangement may round differently when it is drawn again

# The rules of sequential stopping. `sequential_p_and_q` explains them.
_FIRST_PERMUTATIONS = 249
_GROWTH = 4
_FEWEST_PERMUTATIONS = 999
_ENOUGH_EXCEEDANCES = 20
_SMALL_Q = 0.005

_MOST_GROUPS = 32  # in each period
_QUANTILE = 0.975  # of Student's t, for a two-sided 95% interval
_TINY = 1e-30  # keeps a ratio defined where nothing varies


@dataclass(frozen=True)
class PermutationTest:
    """One word's documents, in order of period.

    Attributes:
        terms: What each document adds to its side of a cut, in a row. That is its residual s, then
            its w in a column for each stratum, and then likewise its |s|^2.
        cuts: How many documents come before each cut.
        strata: Each document's value of the control, numbered from 0. A document with several
            values stays whole, and counts under its commonest.
    """

    terms: Vectors
    cuts: Rows
    strata: Rows

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        counts: Rows,
        starts_document: Mask,
        seed: list[int],
        values: Rows | None = None,
    ) -> "PermutationTest":
        """Sum up a word's `vectors` by document. `counts` has the usages of each period."""
        if not len(vectors):  # all were reprints, and a single document gives a p of 1
            return cls(np.ones((1, 3), np.float32), counts[:-1], np.zeros(1, np.int64))
        starts = np.flatnonzero(starts_document)
        by_period = _sample_documents(starts, counts, seed)
        chosen = np.concatenate(by_period)
        cuts = np.cumsum([len(documents) for documents in by_period[:-1]])

        strata = np.zeros(len(chosen), np.int64)
        if values is not None:
            vectors = centred_by_value(vectors, values)
            commonest = _commonest_by_document(values, starts_document)[chosen]
            _, strata = np.unique(commonest, return_inverse=True)

        sizes = np.diff(starts, append=len(vectors))[chosen, None].astype(np.float32)
        # Subtracting any one vector first keeps float32 sums accurate far from the origin.
        means = np.add.reduceat(vectors - vectors[0], starts)[chosen] / sizes
        weights = sizes / (1 + (sizes - 1) * _LIKENESS)
        is_in = strata[:, None] == np.arange(strata.max() + 1)
        by_stratum = weights * is_in
        centres = (by_stratum / by_stratum.sum(axis=0)).T @ means
        residuals = weights * (means - centres[strata])

        documents, axes = residuals.shape
        if axes > 2 * documents:
            # The R of a QR decomposition has the same lengths and angles in fewer axes.
            residuals = np.asarray(np.linalg.qr(residuals.T, mode="r")).T
        squares = (residuals**2).sum(axis=1, keepdims=True)
        return cls(np.hstack([residuals, by_stratum, squares * is_in]), cuts, strata)

    def separations(self, orders: Orders | None = None) -> Vectors:
        """Return the separation at each cut under each order, in the shape (cuts, orders).

        `orders` has the shape (orders, documents), and gives each document's new position. By
        default there is one, the observed order.
        """
        if orders is None:
            orders = np.arange(len(self.terms))[None]
        return self._studentised(self._before_cuts(orders))

    def least_p(self, cut: int) -> float:
        """Return the lowest p that the cut of that number can have."""
        totals = np.bincount(self.strata)
        before = np.bincount(self.strata[: self.cuts[cut]], minlength=len(totals))
        return least_p(before.tolist(), (totals - before).tolist())

    @cached_property
    def layout(self) -> tuple[int, bytes]:
        """What tests must have in common to be permuted alike: their size, and their strata."""
        documents, columns = self.terms.shape
        return max(documents, len(self.cuts) * columns), self.strata.tobytes()

    def draw_orders(self, permutations: int, seed: int) -> Iterator[Orders]:
        """Yield random orders, as `separations` takes them, a few at a time."""
        documents = len(self.terms)
        # Each round of a sequential test has another size, and so gets new draws.
        rng = np.random.default_rng([seed, documents, permutations])
        values_per_permutation, _ = self.layout
        at_once = _VALUES_AT_ONCE // values_per_permutation + 1
        for done in range(0, permutations, at_once):
            orders = np.empty((min(at_once, permutations - done), documents), np.int32)
            for places in places_by_value(self.strata):
                orders[:, places] = rng.permuted(np.tile(places, (len(orders), 1)), axis=1)
            yield orders

    def exceedances(self, orders: Orders) -> int:
        """Count the orders whose statistic reaches the observed one."""
        checkpoint()
        return int(np.count_nonzero(self.separations(orders).max(axis=0) >= self._observed))

    @cached_property
    def _observed(self) -> float:
        return float(self.separations().max() * (1 - _ROUNDING) - _ROUNDING)

    @cached_property
    def _totals(self) -> Vectors:
        """The weights of the strata, and their squares."""
        columns = 2 * (self.strata.max() + 1)
        return np.asarray(self.terms[:, -columns:].sum(axis=0).reshape(2, -1))

    def _studentised(self, sides: Vectors) -> Vectors:
        """Return the separation of some documents from the rest. `sides` has their summed terms."""
        weights, squares = self._totals
        strata = len(weights)
        sums = sides[..., : -2 * strata]
        shares = sides[..., -2 * strata : -strata] / weights
        its_squares = sides[..., -strata:]
        variance = ((1 - 2 * shares) * its_squares + shares**2 * squares).sum(axis=-1)
        least = _LEAST_VARIANCE * (shares * (1 - shares)) @ squares
        # Where no stratum has documents on both sides, both figures are only errors of rounding.
        variance = np.maximum(variance, least).clip(_NEXT_TO_NOTHING * squares.sum() + _TINY)
        return np.asarray(np.einsum("...i,...i", sums, sums) / variance)

    def _before_cuts(self, orders: Orders) -> Vectors:
        """Add up the terms before each cut, in the shape (cuts, orders, columns)."""
        if len(self.cuts) > _FEW_CUTS:
            return self._by_period(orders)[:-1].cumsum(axis=0)
        is_before = orders < self.cuts[:, None, None].astype(orders.dtype)
        return np.asarray(is_before.astype(np.float32) @ self.terms)

    def _by_period(self, orders: Orders) -> Vectors:
        """Add up the terms of each period, which visits a document only once."""
        from scipy.sparse import csc_array

        permutations, documents = orders.shape
        period_sizes = np.diff(self.cuts, prepend=0, append=documents)
        periods = len(period_sizes)
        period_at = np.repeat(np.arange(periods), period_sizes)

        # A row for each period of each permutation, with a 1 for each document that it gets.
        rows = (period_at[orders.T] * permutations + np.arange(permutations)).ravel()
        column_starts = permutations * np.arange(documents + 1)
        ones = np.ones(len(rows), np.float32)
        members = csc_array((ones, rows, column_starts), shape=(periods * permutations, documents))
        return np.asarray(members @ self.terms).reshape(periods, permutations, -1)


class UnorderedTest(PermutationTest):
    """The test for groups that have no order, such as regions."""

    def separations(self, orders: Orders | None = None) -> Vectors:
        """Add up each group's separation from the rest, in the shape (1, orders)."""
        if orders is None:
            orders = np.arange(len(self.terms))[None]
        return np.asarray(self._studentised(self._by_period(orders)).sum(axis=0, keepdims=True))


def seed_of(word: str, seed: int) -> list[int]:
    """Return the seed for a word's sample of documents, which depends on no other word."""
    return [seed, zlib.crc32(word.encode())]


def least_p(before: Sequence[int], after: Sequence[int]) -> float:
    """Return the lowest p that a cut can have, with so many documents of each stratum on each side.

    That is the chance of drawing the observed arrangement, 1 / C(before + after, before) in each
    stratum. With equal numbers, its mirror image has the same separation, which doubles the chance.
    """
    arrangements = 1
    is_symmetrical = True
    for earlier, later in zip(before, after, strict=True):
        earlier = min(earlier, _MOST_DOCUMENTS)
        later = min(later, _MOST_DOCUMENTS)
        arrangements *= math.comb(earlier + later, earlier)
        is_symmetrical &= earlier == later or not (earlier and later)
    return min(1.0, (2 if is_symmetrical else 1) / arrangements)


def count_exceedances(tests: Sequence[PermutationTest], permutations: int, seed: int) -> list[int]:
    """Count for each test how many random permutations part its periods as well as they are.

    Drawing costs far more than comparing, so tests of as many documents share their draws. Those
    depend on nothing else, and so a word's count is the same among any other words.
    """
    alike = defaultdict(list)
    for number, test in enumerate(tests):
        alike[test.layout].append(number)
    exceedances = [0] * len(tests)
    for numbers in alike.values():
        for orders in tests[numbers[0]].draw_orders(permutations, seed):
            for number in numbers:
                exceedances[number] += tests[number].exceedances(orders)
    return exceedances


def opening_rounds(tests: Sequence[PermutationTest], seed: int) -> list[dict[int, int]]:
    """Draw the rounds that no other test has a say in, while the words' vectors are at hand.

    Returns:
        For each test, its exceedances by the size of the round.
    """
    first = count_exceedances(tests, _FIRST_PERMUTATIONS, seed)
    rounds = [{_FIRST_PERMUTATIONS: count} for count in first]
    running = [number for number, count in enumerate(first) if count < _ENOUGH_EXCEEDANCES]
    size = _next_round(_FIRST_PERMUTATIONS)
    second = count_exceedances([tests[number] for number in running], size, seed)
    for number, count in zip(running, second, strict=True):
        rounds[number][size] = count
    return rounds


def sequential_p_and_q(
    tests: int, run_round: Callable[[Rows, int], list[int]]
) -> tuple[Doubles, Doubles]:
    """Return the p and q of many permutation tests, drawing for each only as long as it needs.

    This is sequential Monte Carlo testing, in rounds. After each, permutations + 1 has grown
    fourfold: 250, 1,000, 4,000 and so on. A test stops once it has 20 exceedances, since its p is
    then known well enough. From 999 permutations on, it also stops once its q is at most .005, or
    once a test without any exceedance would reach that q by itself.

    Args:
        tests: How many tests there are.
        run_round: Takes the numbers of some tests and how many new permutations to draw,
            and gives the exceedances of each.
    """
    exceedances = np.zeros(tests)
    permutations = np.zeros(tests)
    p = np.ones(tests)
    q = np.ones(tests)
    running = np.arange(tests)
    in_this_round = _FIRST_PERMUTATIONS
    while len(running):
        exceedances[running] += run_round(running, in_this_round)
        permutations[running] += in_this_round
        p = (exceedances + 1) / (permutations + 1)
        q = false_discovery_rates(p)

        so_far = int(permutations.max())
        goes_on = exceedances < _ENOUGH_EXCEEDANCES
        if so_far >= _FEWEST_PERMUTATIONS:
            least_q_alone = tests / so_far
            goes_on &= (q > _SMALL_Q) & (least_q_alone > _SMALL_Q)
        running = running[goes_on[running]]
        in_this_round = _next_round(so_far)
    return p, q


def p_alone(test: PermutationTest, seed: int) -> float:
    """Return the p of a test that is not one of many."""
    p, _ = sequential_p_and_q(1, lambda _, draws: count_exceedances([test], draws, seed))
    return float(p[0])


def false_discovery_rates(p: Doubles) -> Doubles:
    """Adjust p for the number m of tests, by the Benjamini-Hochberg procedure.

    With the p in ascending order, q_i is the least m p_j / j for any j >= i.
    """
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p))


def jackknife_interval(
    vectors: Vectors,
    first_count: int,
    starts_document: Mask,
    metric: Metric,
    measure: Measure,
    values: Rows | None = None,
) -> tuple[float, float] | tuple[None, None]:
    """Return the 95% interval of the score between the first `first_count` vectors and the rest.

    `starts_document` marks the first usage of each document, and `values` are those of a control.
    There is no interval if leaving out a group leaves too few usages, or if the measure has none.
    """
    from scipy.special import stdtrit

    if not has_interval(measure) or first_count in (0, len(vectors)):
        return None, None
    # Each period's documents go to its groups in turn.
    first_groups, second_groups = (
        (np.cumsum(starts) - 1) % _MOST_GROUPS
        for starts in np.split(starts_document, [first_count])
    )
    group_counts = np.array([first_groups.max() + 1, second_groups.max() + 1])
    groups = np.concatenate([first_groups, second_groups + group_counts[0]])

    members = _leave_one_out(group_counts)
    if values is None:
        comparison, _ = _compare(vectors, groups, members, metric, measure)
        scores = comparison.scores[:, 0, 1]
    else:
        scores = _controlled_scores(vectors, first_count, groups, members, values, metric, measure)
    if np.isnan(scores).any():
        return None, None

    score = scores[-1]
    by_period = np.split(scores[:-1], [group_counts[0]])
    freedom = group_counts - 1
    bias = max(0, freedom @ [own.mean() - score for own in by_period])
    variances = freedom * [own.var() for own in by_period] + _TINY
    welch_freedom = variances.sum() ** 2 / (variances**2 / freedom).sum()
    margin = stdtrit(welch_freedom, _QUANTILE) * np.sqrt(variances.sum())
    # The interval stops at zero, unless the score itself is below it, as an energy distance can be.
    return float(max(score - bias - margin, min(score, 0))), float(score + margin)


def _sample_documents(starts: Rows, counts: Rows, seed: list[int]) -> list[Rows]:
    """Return for each period the numbers of its documents, or of a random sample of them."""
    first_documents = np.searchsorted(starts, np.cumsum(counts)[:-1])
    by_period = np.split(np.arange(len(starts)), first_documents)
    if len(starts) <= _MOST_DOCUMENTS:
        return by_period
    rng = np.random.default_rng(seed)
    return [rng.permutation(documents)[:_MOST_DOCUMENTS] for documents in by_period]


def _commonest_by_document(values: Rows, starts_document: Mask) -> Rows:
    """Return the value that most of each document's usages have."""
    documents = np.cumsum(starts_document) - 1
    width = values.max() + 1
    pairs, sizes = np.unique(documents * width + values, return_counts=True)
    by_size = pairs[np.argsort(-sizes, kind="stable")]
    _, firsts = np.unique(by_size // width, return_index=True)
    commonest: Rows = by_size[firsts] % width
    return commonest


def _next_round(so_far: int) -> int:
    return (_GROWTH - 1) * (so_far + 1)


def _compare(
    vectors: Vectors, groups: Rows, members: Doubles, metric: Metric, measure: Measure
) -> tuple[Comparison, Doubles]:
    """Compare the periods in each arrangement, and count their usages: (arrangements, 2)."""
    checkpoint()
    its_groups, counts = np.unique(groups, return_counts=True)
    its_members = members[:, :, its_groups]
    by_group = vectors[np.argsort(groups, kind="stable")]
    return compare_unions(by_group, counts, its_members, metric, measure), its_members @ counts


def _controlled_scores(
    vectors: Vectors,
    first_count: int,
    groups: Rows,
    members: Doubles,
    values: Rows,
    metric: Metric,
    measure: Measure,
) -> Doubles:
    """Return the score of each arrangement, with the weights that its own counts give."""
    numbers = np.arange(len(members))
    over_strata = WeightedMean((len(members),))
    counts = []
    within = []
    for places in places_by_value(values):
        comparison, sizes = _compare(vectors[places], groups[places], members, metric, measure)
        weights = stratum_weights(sizes[:, 0], sizes[:, 1])
        over_strata.add(comparison.scores[:, 0, 1], weights, at=numbers)
        counts.append(sizes)
        within.append(comparison.within)
    if measure not in POOLED_MEASURES:
        return over_strata.result()

    _, strata = np.unique(values, return_inverse=True)
    arrangements = Arrangements(
        strata=strata,
        first_count=first_count,
        is_kept=np.asarray(members.any(axis=1))[:, groups],
        counts=np.stack(counts, axis=1),
        within=np.stack(within, axis=1),
    )
    return pooled_scores(vectors, arrangements, metric, measure)


def _leave_one_out(group_counts: Rows) -> Doubles:
    """Return which groups make up each period, in the shape (groups + 1, periods, groups).

    Arrangement g leaves out group g, and the last one leaves out nothing.
    """
    groups = group_counts.sum()
    is_kept = 1 - np.eye(groups + 1, groups)
    is_in_period = np.repeat(np.eye(2), group_counts, axis=1)
    return np.asarray(is_kept[:, None] * is_in_period)
