"""When a word's senses are first seen, and which lines are too early to count in them.

A sense is dated by its first line that has a label, or is sure enough. The lines before that one
count in no sense, so a date never contradicts a share. Neither depends on any periods.
"""

import math
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from polyseme.query.lines import by_date
from polyseme.query.senses.model import UNLABELLED, WordSenses
from polyseme.query.senses.review import Question
from polyseme.query.subsets import Subset, date_ranks, read_columns, select
from polyseme.types import Doubles, Rows, Usage, Vectors

UNSURE = -1  # in place of a sense's index

_SURE_ODDS = 50  # to one. docs/methods/senses.md says how these figures were chosen.
_FOLLOWERS = 3  # the sense's next lines, up to which its share so far is taken
_ODD_LINE = 1e-6  # what is left of the odds of a line that is unlike its sense's others
_MOST_LEAD = 20
_OLD_SHARE = 0.5  # of its share over all time

# A line's place on the way from the word's older use, at 0, to its sense's later lines, at 1.
_ARRIVED = 0.9
_LAGGING = 0.85  # midway between leaked lines and real ones. A leak ends where they stop lagging.
_LAG_BEYOND_CHANCE = 2.5  # standard errors, of the mean place of a sense's first lines
_LINES_TO_A_STRAY = 5  # one leaked line in so many may arrive by chance
_FEWEST_ARRIVED = 3  # that are never chance
_MOST_COMPARED = 1000  # lines
_TINY = 1e-9


class FirstLines(NamedTuple):
    """The dated lines of a sense, in order, as places among its word's usages.

    Attributes:
        doubtful: Those of an earlier date than the one that dates it.
        counted: The one that dates it, and then the others.
    """

    doubtful: Rows
    counted: Rows


class Dating:
    """The first lines of a word's senses, in a subset if one is given.

    Attributes:
        found: The word's senses.
        in_order: The places of its dated usages, the earliest first.
        ranks: The rank of each usage's date, or -1 if it is not among those.
    """

    def __init__(self, found: WordSenses, within: Subset | None, *, core: bool = False) -> None:
        usages = found.usages
        self.found = found
        self._snapshot = usages.space.snapshot
        rows = select(self._snapshot, usages.rows[usages.is_core | (not core)], within).rows
        self._dates = read_columns(self._snapshot, usages.rows, ["date"])["date"]
        places = found.places_of(rows)
        places = places[self._dates.codes[places] != self._dates.null]
        self.in_order = places[by_date(self._snapshot, usages.rows[places])]
        self.ranks = np.full(len(usages), -1)
        self.ranks[places] = date_ranks(self._dates)[places]

    @cached_property
    def starts(self) -> list[FirstLines]:
        """The first lines of each sense."""
        return [self._start(index) for index in range(len(self.found.senses))]

    @cached_property
    def indices(self) -> Rows:
        """The index of the sense that each usage counts in, or `UNSURE`."""
        indices = self.found.indices.copy()
        for start in self.starts:
            indices[start.doubtful] = UNSURE
        return indices

    def lines(self, places: Rows) -> tuple[Usage, ...]:
        """Read the usages at some places."""
        return tuple(self._snapshot.usages(self.found.usages.rows[places]))

    def dates(self, places: Rows) -> list[str]:
        """Return the distinct dates of some usages."""
        return list(self._dates.values.take(np.unique(self._dates.codes[places])).to_pylist())

    def first_date(self, places: Rows) -> str | None:
        """Return the date of the first of some usages, if there is one."""
        return self._dates.values[self._dates.codes[places[0]]].as_py() if len(places) else None

    def questions(self) -> list[Question]:
        """Ask about each sense's dating line, and then about the earlier ones, likeliest first."""
        by_sense = []
        for index, (doubtful, counted) in enumerate(self.starts):
            chances = self.found.probabilities[doubtful, index]
            places = np.append(counted[:1], doubtful[np.argsort(-chances, kind="stable")])
            by_sense.append(places[self.found.answers[places] == UNLABELLED].tolist())
        in_turns = chain.from_iterable(zip_longest(*by_sense))
        return [Question(place, "earliest") for place in in_turns if place is not None]

    def _start(self, index: int) -> FirstLines:
        steps = np.flatnonzero(self.found.indices[self.in_order] == index)
        members = self.in_order[steps]
        if not len(members):
            return FirstLines(members, members)
        odds = self._odds(index, steps)
        odds[self._leaked(steps)] = 0
        # The surer half of a sense's lines can date it, or it might have a share and no date.
        is_sure = odds >= min(_SURE_ODDS, np.median(odds[odds > 0]))
        sure = int((is_sure | (self.found.answers[members] == index)).argmax())
        # A sense that was about as common before that line is an old one, and has not leaked in.
        is_old = sure >= _OLD_SHARE * steps[sure] * len(steps) / len(self.in_order)
        first = members[0 if is_old else sure]
        is_earlier = self.ranks[members] < self.ranks[first]
        return FirstLines(
            members[is_earlier], np.append(first, members[~is_earlier & (members != first)])
        )

    def _odds(self, index: int, steps: Rows) -> Doubles:
        """Return the odds that each of a sense's lines is in it, given how rare it was so far.

        The model's own odds take a sense to be as common at any date. So a line that stands alone
        among the many usages of its time needs more evidence.
        """
        members = self.in_order[steps]
        # Against the next sense alone, so that splitting or merging others moves no date.
        odds = np.exp(self.found.leads[members].astype(np.float64).clip(max=_MOST_LEAD))
        odds[~self.found.is_near[members]] *= _ODD_LINE
        followers = np.minimum(np.arange(len(steps)) + _FOLLOWERS, len(steps) - 1)
        shares_so_far = (followers + 1) / (steps[followers] + 1)
        return np.asarray(odds * np.minimum(1, shares_so_far * len(self.in_order) / len(steps)))

    def _leaked(self, steps: Rows) -> Rows:
        """Return which of a sense's first lines have leaked in from the word's older use.

        Each may be sure enough, but together they lie nearer to that use than the later lines do.
        """
        half = len(steps) // 2
        older = np.setdiff1d(np.arange(steps[half]), steps)
        if half < _FOLLOWERS or not len(older):
            return steps[:0]
        origin = self._points(older).mean(axis=0)
        later = self._points(steps[half:]) - origin
        way = later.mean(axis=0) / ((later.mean(axis=0) ** 2).sum() + _TINY)
        places = (self._points(steps[: min(half, _MOST_COMPARED)]) - origin) @ way
        lags = np.cumsum(1 - places) / np.sqrt(np.arange(len(places)) + 1)
        if lags.max() <= _LAG_BEYOND_CHANCE * (later @ way).std():
            return steps[:0]
        has_arrived = places[: np.cumsum(_LAGGING - places).argmax() + 1] >= _ARRIVED
        is_chance = has_arrived.sum() < min(_FEWEST_ARRIVED, len(has_arrived) / _LINES_TO_A_STRAY)
        return np.flatnonzero(~has_arrived | is_chance)

    def _points(self, steps: Rows) -> Vectors:
        return self.found.points(self.in_order[steps[:: math.ceil(len(steps) / _MOST_COMPARED)]])
