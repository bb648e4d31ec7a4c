"""Which of a word's senses were gained or lost between two periods, and a test of that."""

import zlib
from typing import NamedTuple

import numpy as np

from polyseme.history.discovery.filters import Flags, flag_words
from polyseme.query.backend import unit
from polyseme.query.change.control import standardised_shares
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import PermutationTest
from polyseme.query.senses.grouping import WordSenses
from polyseme.types import Doubles, Mask, Permute, Rows, Vectors

# A sense is gained or lost if it is common in one period and rare in the other.
_FEWEST_USAGES = 5  # where it is common
_LEAST_SHARE = 0.05  # there too
_MOST_RARE_SHARE = 0.25
_LEAST_RATIO = 3  # of the two shares

_MOST_COMPARED = 500  # usages, for the centre of a sense


class Shift(NamedTuple):
    """A sense whose share has changed.

    Attributes:
        sense: Its index among the word's senses.
        counts: Its usages in each period.
        shares: Its share of each.
        score: The change in its share, times its distance from the word's other usages.
        flags: Reasons to doubt it, from its usages in the period where it is common.
    """

    sense: int
    counts: Rows
    shares: Doubles
    score: float
    flags: Flags

    @property
    def common_in(self) -> int:
        """The number of the period in which the sense is common: 1 if it was gained."""
        return int(self.shares.argmax())


def find_shifts(
    sample: Sample, grouped: WordSenses, language: str, permute: Permute
) -> list[Shift]:
    """Return the senses that were gained or lost, the clearest first. `sample` has one word."""
    places = grouped.places_of(sample.rows)
    senses = grouped.indices[places]
    shifts = []
    for sense in np.unique(senses).tolist():
        is_member = senses == sense
        counts = sample.per_cell(is_member)[0]
        shares = counts / sample.counts[0]
        if sample.values is not None:
            shares = standardised_shares(sample, is_member)
        if not _is_gained_or_lost(counts, shares):
            continue
        common_in = int(shares.argmax())
        is_there = sample.cells == common_in
        centre = _centre(grouped, places[is_member & is_there])
        centre_of_rest = _centre(grouped, places[~is_member & ~is_there])
        score = float(np.ptp(shares) * (1 - centre @ centre_of_rest))
        (flags,) = flag_words(sample.without_uncompared(is_member & is_there), language, permute)
        shifts.append(Shift(sense, counts, shares, score, flags))
    return sorted(shifts, key=lambda shift: -shift.score)


def test_of_shares(
    sample: Sample, grouped: WordSenses, permute: Permute, seed: list[int]
) -> PermutationTest:
    """Return a test of whether the senses' shares differ by more than documents do.

    Each usage stands as the indicator of its sense, over the root of that sense's share. The
    test's separation is then Pearson's chi-squared. The senses were found without the periods.
    """
    senses = grouped.indices[grouped.places_of(sample.rows)]
    _, senses, sizes = np.unique(senses, return_inverse=True, return_counts=True)
    indicators = np.diag(np.sqrt(len(senses) / sizes)).astype(np.float32)[senses]
    starts = starts_unit(sample, permute)
    return PermutationTest.of(indicators, sample.counts[0], starts, seed, sample.values)


def starts_unit(sample: Sample, permute: Permute) -> Mask:
    """Mark the first usage of each independent unit: each document, or each usage."""
    return sample.starts_document | (permute == "usages")


def seed_of(word: str, seed: int) -> list[int]:
    """Return a seed whose draws do not depend on the other words."""
    return [seed, zlib.crc32(word.encode())]


def _is_gained_or_lost(counts: Rows, shares: Doubles) -> bool:
    rare, common = sorted(shares.tolist())
    is_common = counts[shares.argmax()] >= _FEWEST_USAGES and common >= _LEAST_SHARE
    return bool(is_common and rare <= _MOST_RARE_SHARE and common >= _LEAST_RATIO * rare)


def _centre(grouped: WordSenses, places: Rows) -> Vectors:
    some = places[:: len(places) // _MOST_COMPARED + 1]
    return unit(unit(grouped.usages.vectors_at(some)).mean(axis=0))
