"""The evidence that a sense turns from rare to common at some cut in time, or the other way.

A unit is read until it first shows the sense, so a book that is full of it counts once. With O such
units on each side of a cut, and E expected there in proportion to the text that was read,

    ratio = the sum over both sides of O ln(O / E)

That is the log-likelihood ratio of two rates against one. It is taken again with each side's text
weighed by how common the word's other senses are there, and the lesser counts. So a sense must
outgrow both the text and its word. docs/methods/change.md says how the figures were chosen.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from polyseme.query.change.chronology import NOWHERE, Chronology
from polyseme.types import Doubles, Mask, Rows, Vectors

Figures = TypeVar("Figures", Doubles, Vectors)

STANDS_OUT = 5.0  # the ratio from which a part of a cluster is a sense of its own
ALMOST = 1 - 1e-4  # of some evidence, so that rounding breaks no tie

# A sense is gained or lost if it is common on one side and rare on the other.
_FEWEST_UNITS = (3, 5)  # where it is common: a tenth of all, within these bounds
_FEWEST_USAGES = 5  # there too
_LEAST_SHARE = 0.04  # there too
_MOST_RARE_SHARE = 0.25
_LEAST_RATIO = 3  # of the two shares

_PART_AGAINST_THE_WORD = 0.8  # of the ratio, since a new sense often lifts its word too
_LEAST_RATIO_OF_SHARES = 4.5  # of likelihoods, line by line, which is a p of .003
_TEMPER = 2  # of the ratios, as they are averaged over the cuts
_TINY = 1e-6


class Lines(NamedTuple):
    """Some lines of a word: the unit of each, or `NOWHERE`, and how many lines it stands for."""

    units: Rows
    weights: Doubles


def likelihood_ratios(
    chronology: Chronology, sides: Vectors, lines: Lines, members: Mask, min_count: int
) -> Vectors:
    """Return each sense's ratio at each cut, in the shape (senses, orders, cuts).

    It is negative for a loss, and 0 where the sense is neither gained nor lost.

    Args:
        chronology: The units.
        sides: Some orders of them, from `Chronology.sides`.
        lines: The word's lines.
        members: Which of those each sense has. Senses may overlap.
        min_count: The lines that the word needs on each side.
    """
    senses = len(members)
    tally = _tally(chronology, lines, members).astype(np.float32)
    after = (tally @ sides.reshape(len(sides), -1)).reshape(len(tally), *sides.shape[1:])
    sums = np.stack([(tally.sum(axis=1)[:, None, None] - after).clip(0), after], axis=1)
    text, usages = sums[:2]
    counts, present, shown, expected = sums[2:].reshape(4, senses, *sums.shape[1:]).swapaxes(1, 2)

    shares = counts / usages.clip(_TINY)[:, None]
    is_gain = shares[1] > shares[0]
    turns = is_gained_or_lost(counts, shares) & (usages.min(axis=0) > min_count - 1 / 2)
    fewest = np.clip(len(sides) // 10, *_FEWEST_UNITS)
    turns &= np.where(is_gain, present[1], present[0]) > fewest - 1 / 2

    # Few senses turn at any one cut, so only those are worked out.
    _, order, cut = places = np.nonzero(turns)
    counts, shown, expected = (each[:, *places] for each in (counts, shown, expected))
    rates_of_others = (usages[:, order, cut] - counts + 1) / text[:, order, cut]
    signs = np.where(is_gain[places], 1, -1)
    against_text = signs * _ratio(shown, expected)
    against_word = signs * _ratio(shown, expected * rates_of_others) / _PART_AGAINST_THE_WORD
    # Shuffles spread a word evenly, so they can't show how a side with few of its lines scatters.
    totals = usages[:, order, cut]
    of_shares = sum(np.abs(_ratio(each.clip(0), totals)) for each in (counts, totals - counts))
    against_word[of_shares < _LEAST_RATIO_OF_SHARES] = 0
    ratios = np.zeros(turns.shape, np.float32)
    ratios[places] = signs * np.minimum(against_text, against_word).clip(0)
    return ratios


def evidence_of(ratios: Vectors) -> Vectors:
    """Join the ratios of all cuts. A real turn shows at several, so their mean beats the best."""
    sizes = np.abs(ratios) / _TEMPER
    best = sizes.max(axis=-1, keepdims=True)
    return np.asarray(_TEMPER * (best[..., 0] + np.log(np.exp(sizes - best).mean(axis=-1))))


def is_gained_or_lost(counts: Figures | Rows, shares: Figures) -> Mask:
    """Mark the senses that are common on one side and rare on the other. The sides come first."""
    rare = np.minimum(*shares)
    common = np.maximum(*shares)
    is_common = np.where(shares[1] > shares[0], counts[1], counts[0]) > _FEWEST_USAGES - 1 / 2
    is_rare = (rare <= _MOST_RARE_SHARE) & (common >= _LEAST_RATIO * rare)
    return np.asarray(is_common & (common >= _LEAST_SHARE) & is_rare)


def _tally(chronology: Chronology, lines: Lines, members: Mask) -> Doubles:
    """Return rows of figures by unit: the text's length, the word's lines, and four for a sense.

    Those are its lines, whether there are any, the chance that one is read, and what one rate for
    each value of the control would give. A sense's lines are taken to lie anywhere in their unit.
    """
    lengths = chronology.lengths
    is_counted = lines.units != NOWHERE
    units = lines.units[is_counted]
    usages = np.bincount(units, minlength=len(lengths))
    senses, places = np.nonzero(members[:, is_counted])
    counts = np.bincount(senses * len(lengths) + units[places], None, len(members) * len(lengths))
    counts = counts.reshape(len(members), -1)

    unread = 1 - chronology.read_lengths / lengths
    shown = 1 - unread**counts
    # A sample may take more of one time's text than of another's.
    sampled = _by_step(chronology, units, 1 / lines.weights[is_counted]) * lengths
    read = sampled * (1 - unread ** (counts + 1)) / (counts + 1)
    starts = np.flatnonzero(np.diff(chronology.values, prepend=-1))
    rates = np.add.reduceat(shown, starts, axis=1) / np.add.reduceat(read, starts, axis=1)
    expected = read * rates[:, chronology.values]
    return np.vstack([sampled, usages, counts, counts > 0, shown, expected])


def _by_step(chronology: Chronology, units: Rows, figures: Doubles) -> Doubles:
    """Give each unit the mean figure of its step's lines, or else one between those around it."""
    steps = chronology.steps[units]
    sizes = np.bincount(steps)
    used = np.flatnonzero(sizes)
    return np.interp(chronology.steps, used, np.bincount(steps, figures)[used] / sizes[used])


def _ratio(shown: Vectors, expected: Vectors) -> Vectors:
    """Return the ratio of two sides, which is negative if the first has the higher rate."""
    due = expected * (shown.sum(axis=0) / (expected.sum(axis=0) + _TINY))
    size = (shown * np.log((shown + _TINY) / (due + _TINY))).sum(axis=0)
    return np.asarray(size * np.sign(shown[1] - due[1]))
