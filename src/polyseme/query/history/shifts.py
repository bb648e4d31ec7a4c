"""A sense that a test has picked out: when it turned, by how much, and any reasons to doubt it."""

from dataclasses import dataclass

import numpy as np

from polyseme.query.change.chronology import Chronology
from polyseme.query.change.control import draw_sample, stratum_weights
from polyseme.query.change.samples import FEW_DOCUMENTS, OTHER_FORMS, Sample, flags_of
from polyseme.query.change.turns import is_gained_or_lost
from polyseme.query.distances import unit
from polyseme.query.history.dating import UNSURE, Dating
from polyseme.query.history.shares import Shares, shares_with_intervals
from polyseme.query.names import NAME, are_names
from polyseme.query.senses.model import WordSenses
from polyseme.query.subsets import Subset
from polyseme.text.dates import date_range, day_range
from polyseme.types import Doubles, Mask, Rows, Vectors

# A change that no single form shows, as from `striking` to `strikes`, is one of grammar.
_LEAST_PART_WITHIN_FORMS = 0.25
_MOST_IN_ONE_FORM = 0.9  # of a sense's lines, beyond which it is that form's own
_FAR = 0.22  # the cosine distance from which a sense is more than grammar or wording

_MOST_COMPARED = 500  # usages, for the centre of a sense


@dataclass(frozen=True, kw_only=True)
class Shift:
    """A sense whose share has changed.

    Attributes:
        sense: Its index among the word's senses.
        common_in: The number of the period in which it is common: 1 if it was gained.
        when: The date from which, or until which, it is common.
        periods: Those that were asked for, or else the times on each side of that date.
        sample: The word's usages in those.
        senses: The sense of each of these usages.
        shares: The figures of all the word's senses there.
        score: Its distance from the word's other usages, times the root of the change in its share.
        is_far: Whether that distance is enough for a meaning of its own.
        has_own_forms: Whether the change is mostly one of forms, as a noun gets a past tense.
        flags: Reasons to doubt it, from its usages in the period where it is common.
    """

    sense: int
    common_in: int
    when: str | None
    periods: tuple[Subset, Subset]
    sample: Sample
    senses: Rows
    shares: Shares
    score: float
    is_far: bool
    has_own_forms: bool
    flags: tuple[str, ...]

    def rows_of(self, sense: int, period: int) -> Rows:
        """Return the rows that any of the word's senses has in one of the periods."""
        return np.asarray(self.sample.rows[(self.senses == sense) & (self.sample.cells == period)])


def find_shift(
    dating: Dating, sense: int, is_gained: bool, chronology: Chronology, min_count: int, seed: int
) -> Shift | None:
    """Describe a sense that has turned, unless that does not show without the unsure lines."""
    found = dating.found
    usages = found.usages
    snapshot = usages.space.snapshot
    common_in = int(is_gained)
    turn = _turn(dating, sense, is_gained, min_count)
    has_periods = len(chronology.periods) > 1
    if not (has_periods or turn):
        return None
    first, second = chronology.periods if has_periods else _sides(chronology.periods[0], turn)
    runs = snapshot.vocabulary.runs([usages.forms])
    sample = draw_sample(snapshot, runs, [first, second], chronology.control)
    weights = np.ones(len(sample.rows))
    if not has_periods:
        weights = usages.weights[found.places_of(sample.rows)]
        sample = sample.without_uncompared(weights > 0)
        weights = weights[weights > 0]
    if not sample.counts.all():
        return None
    figures = shares_with_intervals(sample, dating, chronology.permute, seed, weights)
    shares = figures.shares[sense]
    if not is_gained_or_lost(figures.counts[sense], shares) or shares.argmax() != common_in:
        return None

    places = found.places_of(sample.rows)
    is_member = found.indices[places] == sense
    is_there = sample.cells == common_in
    centre = _centre(found, places[is_member & is_there])
    distance = 1 - centre @ _centre(found, places[~is_member & ~is_there])
    forms = snapshot.vocabulary.words_at(sample.rows).dictionary_encode().indices.to_numpy()
    within_forms = _change_within_forms(forms, is_member, is_there)
    has_own_forms = bool(within_forms < _LEAST_PART_WITHIN_FORMS * np.ptp(shares))
    is_one_form = np.bincount(forms[is_member]).max() > _MOST_IN_ONE_FORM * is_member.sum()

    its_usages = sample.without_uncompared(is_member & is_there)
    flags = [NAME] if are_names(snapshot, [np.sort(its_usages.rows)])[0] else []
    # The test itself knows how many documents there are.
    flags += [flag for flag in flags_of(its_usages, "usages")[0] if flag != FEW_DOCUMENTS]
    flags += [OTHER_FORMS] if has_own_forms and (is_one_form or distance < _FAR) else []
    return Shift(
        sense=sense,
        common_in=common_in,
        when=turn[common_in] if turn and _runs_forward(dating.ranks[places], sample) else None,
        periods=(first, second),
        sample=sample,
        senses=found.indices[places],
        shares=figures,
        score=float(distance * np.sqrt(np.ptp(shares))),
        is_far=bool(distance >= _FAR),
        has_own_forms=has_own_forms,
        flags=tuple(flags),
    )


def _turn(dating: Dating, sense: int, is_gained: bool, min_count: int) -> list[str]:
    """Return the dates on each side of the likeliest turn, or none. Each side keeps some lines."""
    # Backwards in time, a lost sense is a gained one.
    in_order = dating.in_order[:: 1 if is_gained else -1]
    in_order = in_order[(dating.found.usages.is_core & (dating.indices != UNSURE))[in_order]]
    is_member = dating.indices[in_order] == sense
    starts_date = np.diff(dating.ranks[in_order], prepend=-1) != 0
    first_of_date = np.maximum.accumulate(starts_date * np.arange(len(in_order)))
    starts = np.unique(first_of_date[is_member & dating.found.is_confident[in_order]])
    starts = starts[(starts >= min_count) & (starts <= len(in_order) - min_count)]
    before = np.cumsum(is_member)[starts - 1]
    counts = np.array([before, is_member.sum() - before])
    sizes = np.array([starts, len(in_order) - starts])
    shares = counts / sizes
    misfits = (sizes * _entropy(shares)).sum(axis=0)
    rising = np.flatnonzero(shares[1] > shares[0])
    if not len(rising):
        return []
    # The dates at which it is a gain come before all others.
    falls_short = ~is_gained_or_lost(counts, shares)
    best = starts[min(rising, key=lambda each: (falls_short[each], misfits[each]))]
    earlier, later = map(dating.dates, np.split(in_order, [best])[:: 1 if is_gained else -1])
    start = min(later, key=day_range)
    # A rough date that reaches beyond the turn is on neither side.
    ended = [date for date in earlier if day_range(date)[1] < day_range(start)[0]]
    return [max(ended, key=lambda date: day_range(date)[::-1]), start] if ended else []


def _sides(span: Subset, turn: list[str]) -> list[Subset]:
    """Divide the whole span of dates between two of them."""
    ranges = date_range(span.name, turn[0]), date_range(turn[1], span.name)
    return [Subset.where("date", str(each)).within(span) for each in ranges]


def _runs_forward(ranks: Rows, sample: Sample) -> bool:
    """Say whether the second period is the later, so that a change between them has a date."""
    first, second = (ranks[(sample.cells == each) & (ranks >= 0)] for each in (0, 1))
    return bool(len(first) and len(second) and np.median(first) < second.min())


def _entropy(shares: Doubles) -> Doubles:
    """Return the negative log-likelihood of one usage, under each share of a sense."""
    from scipy.special import entr

    return np.asarray(entr(shares) + entr(1 - shares))


def _change_within_forms(forms: Rows, is_member: Mask, is_there: Mask) -> float:
    """Return by how much a sense's share is higher in one period, comparing each form with itself.

    The weights are those of a control. A form that only one period has counts as no change.
    """
    counts = [np.bincount(forms, chosen) for chosen in (is_there, ~is_there)]
    members = [np.bincount(forms, chosen & is_member) for chosen in (is_there, ~is_there)]
    changes = members[0] / counts[0].clip(1) - members[1] / counts[1].clip(1)
    return float(stratum_weights(*counts) @ changes / stratum_weights(*np.sum(counts, axis=1)))


def _centre(found: WordSenses, places: Rows) -> Vectors:
    some = places[:: len(places) // _MOST_COMPARED + 1]
    return unit(unit(found.usages.vectors_at(some)).mean(axis=0))
