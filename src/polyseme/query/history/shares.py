"""Each sense's share of each period, how sure that is, and a test of whether the shares differ.

An interval joins two errors. Other documents would give other shares: that is a Bayesian bootstrap
over documents, with one unseen document that counts against the sense for the lower end, and for
it for the upper. With a line to a document, this is Clopper and Pearson's interval. And lines may
be in the wrong sense: that is how far the share moves in draws from the model of the senses.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from polyseme.query.change.control import standardising_weights
from polyseme.query.change.evidence import Evidence
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import PermutationTest, UnorderedTest
from polyseme.query.history.dating import Dating
from polyseme.query.senses.model import WordSenses
from polyseme.runtime.supervision import checkpoint
from polyseme.store.tables import turns_of
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Permute, Rows

_TAIL = 0.025
_RESAMPLINGS = 1000
_MOST_DOCUMENTS = 1000  # of a period. More are resampled in so many groups.
_DRAWS_OF_SENSES = 200
_LINES_DRAWN = 300  # of a period
_FEW = 10  # documents of a group
_PLENTY = 25  # documents of a group, for a test


class Shares(NamedTuple):
    """Figures in the shape (senses, periods). A period without usages has shares of 0."""

    counts: Rows
    shares: Doubles
    low: Doubles
    high: Doubles


def _plain_shares(
    sample: Sample, indices: Rows, senses: int, weights: Doubles
) -> tuple[Rows, Doubles]:
    """Return each sense's counts and shares. `indices` has the sense of each usage of one word."""
    periods = sample.counts.size
    counts = _totals(indices, senses, sample.cells, periods, np.ones(len(indices)))
    totals = _totals(indices, senses, sample.cells, periods, weights)
    wholes = totals.sum(axis=0)
    return counts[:-1].astype(np.int64), totals[:-1] / np.where(wholes, wholes, 1)


def shares_with_intervals(
    sample: Sample, dating: Dating, permute: Permute, seed: int, weights: Doubles | int = 1
) -> Shares:
    """Return the shares of one word's senses. Lines that are too early count in none.

    A sample that is not uniform has `weights`.
    """
    found = dating.found
    senses = len(found.senses)
    places = found.places_of(sample.rows)
    indices = dating.indices[places]
    weights = weights * standardising_weights(sample)
    counts, shares = _plain_shares(sample, indices, senses, weights)
    low = np.zeros_like(shares)
    high = np.ones_like(shares)
    units = np.cumsum(sample.starts_unit(permute))
    for period in np.flatnonzero(sample.per_cell(sample.is_original)[0]).tolist():
        checkpoint()
        span = np.flatnonzero((sample.cells == period) & sample.is_original)
        rng = np.random.default_rng(seed)  # so that no period's interval depends on the others
        documents = np.unique(units[span], return_inverse=True)[1] % _MOST_DOCUMENTS
        totals = _totals(indices[span], senses, documents, documents.max() + 1, weights[span])
        least, most = _resampled(totals, rng)
        errors = np.resize(_errors(found, places[span], weights[span], rng), least.shape)
        low[:, period] = np.quantile(least + errors, _TAIL, axis=0)
        high[:, period] = np.quantile(most + errors, 1 - _TAIL, axis=0)
    return Shares(counts, shares, low.clip(0, shares), high.clip(shares, 1))


def permutation_test_of_shares(
    sample: Sample, senses: Rows, permute: Permute, seed: list[int]
) -> PermutationTest:
    """Return a test of whether the senses' shares differ by more than documents do.

    Each usage stands as the indicator of its sense, over the root of that sense's share, as in
    Pearson's chi-squared. The senses must be found without the periods.
    """
    _, senses, sizes = np.unique(senses, return_inverse=True, return_counts=True)
    indicators = np.diag(np.sqrt(len(senses) / sizes)).astype(np.float32)[senses]
    evidence = Evidence.of(sample, indicators, permute)
    units = evidence.sample.per_cell(evidence.starts_unit)
    if units[units > 0].min() < _FEW:
        # So few can't show their scatter, where a line is all or nothing. Thin all to one length.
        length = np.ceil((evidence.sample.counts / units.clip(1))[units > 0].min())
        order = np.random.default_rng(seed).permutation(len(evidence.vectors))
        turns = turns_of(evidence.starts_unit.cumsum(dtype=np.int64)[order])[np.argsort(order)]
        evidence = Evidence.of(evidence.sample, evidence.vectors, permute, turns < length)
    return evidence.test(0, seed, np.flatnonzero(units).tolist(), UnorderedTest)


def can_differ(sample: Sample, permute: Permute) -> bool:
    """Say whether there are enough ways to deal out the documents for a test to be significant."""
    originals = sample.without_uncompared(sample.is_original)
    units = originals.per_cell(originals.starts_unit(permute)).ravel()
    sizes = units[units > 0].clip(max=_PLENTY).tolist()
    # Groups of one size can change places, which leaves the statistic as it is.
    alike = math.prod(map(math.factorial, [*sizes, *Counter(sizes).values()]))
    return alike / math.factorial(sum(sizes)) < SIGNIFICANCE_LEVEL


def _totals(indices: Rows, senses: int, groups: Rows, count: int, weights: Doubles) -> Doubles:
    """Add up weights in the shape (senses + 1, groups). The last row has the unsure usages."""
    keys = indices % (senses + 1) * count + groups
    totals = np.bincount(keys, weights, (senses + 1) * count)
    return np.asarray(totals, np.float64).reshape(senses + 1, count)


def _resampled(totals: Doubles, rng: np.random.Generator) -> tuple[Doubles, Doubles]:
    """Draw the least and the most that other documents might give each sense."""
    sizes = totals.sum(axis=0)
    sums = rng.exponential(size=(_RESAMPLINGS, len(sizes))) @ totals.T
    unseen = rng.exponential(size=(_RESAMPLINGS, 1)) * np.average(sizes, weights=sizes)
    wholes = sums.sum(axis=1, keepdims=True) + unseen
    counted, unsure = np.split(sums, [-1], axis=1)
    return counted / wholes, (counted + unsure + unseen) / wholes


def _errors(found: WordSenses, places: Rows, weights: Doubles, rng: np.random.Generator) -> Doubles:
    """Draw by how much the senses' true shares of some usages may differ from the model's."""
    # By their keys, so that the draws don't depend on the store's layout.
    some = np.argsort(found.usages.keys[places], kind="stable")[:_LINES_DRAWN]
    places = places[some]
    weights = weights[some] / weights[some].sum()
    senses = len(found.senses)
    draws = found.draws(places, _DRAWS_OF_SENSES, rng)
    drawn = np.array([np.bincount(draw, weights, senses) for draw in draws])
    errors = drawn - np.bincount(found.indices[places], weights, senses)
    # Doubt only ever evens shares out, but the truth is as often further from even.
    return np.concatenate([errors, -errors])
