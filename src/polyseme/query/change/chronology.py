"""A text's independent units in order of time, for a search for senses that come or go."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from polyseme.errors import InputError
from polyseme.query.change.control import Control
from polyseme.query.change.significance import least_p
from polyseme.query.subsets import (
    Columns,
    Subset,
    columns_like_passages,
    date_ranks,
    fields_of,
    passage_columns,
    roughly_dated,
    undated,
)
from polyseme.query.units import DOCUMENT, NO_DOCUMENT, author_field, shared_units
from polyseme.store.counts import Catalogue
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import hashed, places_in, turns_of
from polyseme.types import SIGNIFICANCE_LEVEL, Digests, Doubles, Mask, Permute, Rows, Vectors

NOWHERE = -1  # in place of a unit

_MOST_STEPS = 17
_MOST_UNITS = 600  # beyond which those of a step are pooled, so that the cost stays bounded
_SHUFFLES = (49, 999)  # the fewest and the most
_MOST_SIDES = 1 << 25  # of all units, in all orders and at all cuts
_PIECES_OF_A_LINE = 4  # without a document, so that few such lines share a unit by chance
_LONG = 0.9  # as a quantile of the units' lengths


class Chronology:
    """The units of two periods, which are two steps, or of one, which its dates divide into steps.

    A cut lies between two steps. Under a control, a unit has one value. Only the part of
    each passage that is among the `originals` counts towards its length.

    Attributes:
        periods: The periods.
        control: The control, if any.
        permute: What the units are.
        fields: What `units_at` reads.
        steps: Each unit's step.
        values: Each unit's value of the control, numbered from 0, and ascending.
        lengths: The usages of all words in each unit.
        undated: The text's usages that are in no period for lack of a date.
        roughly_dated: Those that are in none because none holds all of their date.
        uncompared: Those that the control can't compare.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        periods: Sequence[Subset],
        control: Control | None = None,
        permute: Permute = "authors",
        originals: Doubles | int = 1,
    ) -> None:
        self.periods = periods
        self.control = control
        self.permute = permute
        column = control.field if control else None
        self._author = author_field(snapshot, permute, periods, column)
        named = {*DOCUMENT, "date", self._author, column, *fields_of(periods)}
        self.fields = sorted(filter(None, named))

        columns = passage_columns(snapshot, self.fields)
        catalogue = Catalogue.beside(snapshot)
        lengths = catalogue.weights(np.arange(len(catalogue))).astype(np.float64)
        members = np.array([period.holds(columns) for period in periods])
        if (members.sum(axis=0) > 1).any():
            raise InputError("The two periods share usages. Choose separate ones.")
        is_held = np.asarray(members.any(axis=0))
        times = members[1] * 1 if len(periods) > 1 else date_ranks(columns["date"])
        values = columns[column].codes if column else np.zeros_like(times)
        is_compared = is_held
        if column:
            is_compared = _recurs(values, times, is_held) & (values != columns[column].null)
        self.undated = int(lengths[undated(periods, columns, is_held)].sum())
        self.roughly_dated = int(lengths[roughly_dated(periods, columns, is_held)].sum())
        self.uncompared = int(lengths[is_held & ~is_compared].sum())

        # Whoever wrote all along has no one place in time, and is a unit in each quarter of it.
        quarters = np.digitize(times, np.quantile(np.unique(times[is_held]), [0.25, 0.5, 0.75]))
        self._quarter_of_date = np.zeros(len(columns["date"].values), np.int64)
        self._quarter_of_date[columns["date"].codes] = quarters
        units = shared_units(columns, self._author)
        self._lasting = np.intersect1d(*(units[is_held & (quarters == end)] for end in (0, 3)))

        lengths = lengths * originals
        kept = is_compared & (lengths > 0)
        keys, is_named = self._keys(columns)
        self._known, firsts, owners = np.unique(keys[kept], True, True)
        sizes = np.bincount(owners, lengths[kept])
        # An author may have written for decades, and stands at the middle of those.
        middles = np.bincount(owners, (times * lengths)[kept]) / sizes
        is_loose = ~is_named[kept][firsts]
        rate = min(_PIECES_OF_A_LINE, _MOST_UNITS / max(1, sizes[is_loose].sum()))
        self._pieces = np.where(is_loose, np.ceil(sizes * rate), 1).astype(np.int64)
        self._first_pieces = np.cumsum(self._pieces) - self._pieces
        of_pieces = (middles.round(6), values[kept][firsts], sizes / self._pieces)
        self._pool(*(np.repeat(each, self._pieces) for each in of_pieces))

    def units_at(self, snapshot: Snapshot, rows: Rows) -> Rows:
        """Return the unit of each row, or `NOWHERE` if it does not count."""
        columns = columns_like_passages(snapshot, rows, self.fields)
        owners = places_in(self._keys(columns)[0], self._known)
        is_counted = np.any([period.holds(columns) for period in self.periods], axis=0)
        is_counted &= owners >= 0
        owners = owners[is_counted]
        spread = (hashed(rows[is_counted]) >> 1).astype(np.int64) % self._pieces[owners]
        units = np.full(len(rows), NOWHERE)
        units[is_counted] = self._unit_of_piece[self._first_pieces[owners] + spread]
        return units

    @cached_property
    def cuts(self) -> Rows:
        """The first step after each cut."""
        return np.unique(self.steps)[1:]

    @cached_property
    def read_lengths(self) -> Doubles:
        """How much of each unit counts. Every side of every cut has some units that long.

        Nobody knows how often a short text would have shown a sense, had it gone on.
        """
        sides = [side for cut in self.cuts for side in (self.steps < cut, self.steps >= cut)]
        longest = [np.quantile(self.lengths[side], _LONG) for side in sides]
        return self.lengths.clip(max=min(longest, default=np.inf))

    @property
    def is_testable(self) -> bool:
        """Whether there are enough ways to deal out the units for any cut to be significant."""
        before = [np.bincount(self.values, self.steps < cut).astype(int) for cut in self.cuts]
        totals = np.bincount(self.values)
        chances = (least_p(own.tolist(), (totals - own).tolist()) for own in before)
        return min(chances, default=1) < SIGNIFICANCE_LEVEL

    def fitting(self, shuffles: int) -> int:
        """Bound a number of shuffles. A control of many values leaves many units, so fewer fit."""
        return int(np.clip(min(shuffles, _MOST_SIDES // max(1, self.sides().size)), *_SHUFFLES))

    def sides(self, shuffles: int = 0, seed: int = 0) -> Vectors:
        """Return 1 for the units after a cut, in the shape (units, 1 + shuffles, cuts).

        The first order is the real one. In the others, units of one value have changed places.
        """
        draws = np.random.default_rng([seed % 2**63, shuffles]).random((shuffles, len(self.steps)))
        steps = np.tile(self.steps, (1 + shuffles, 1))
        in_place = np.argsort(self.values, kind="stable")
        steps[1:, in_place] = self.steps[np.argsort(self.values + draws, axis=1)]
        return np.ascontiguousarray(steps.T[:, :, None] >= self.cuts, np.float32)

    def _keys(self, columns: Columns) -> tuple[Digests, Mask]:
        """Hash the unit of some passages or rows, and say which have one by name.

        The others go by their date, and are later spread over pieces.
        """
        units = shared_units(columns, self._author)
        is_named = (units != NO_DOCUMENT) & (self.permute != "usages")
        parts = [np.where(is_named, units, NO_DOCUMENT - columns["date"].codes)]
        if len(self.periods) > 1:
            parts.append(self.periods[1].holds(columns))
        elif len(self._lasting):
            quarters = self._quarter_of_date[columns["date"].codes]
            parts.append(quarters * np.isin(units, self._lasting))
        parts += [columns[self.control.field].codes] if self.control else []
        return hashed(*parts), is_named

    def _pool(self, times: Doubles, values: Rows, lengths: Doubles) -> None:
        """Divide the pieces into steps of about as many, and make units of them."""
        distinct, steps, counts = np.unique(times, return_inverse=True, return_counts=True)
        if len(distinct) > _MOST_STEPS:
            middles = np.cumsum(counts) - counts / 2
            steps = (middles * _MOST_STEPS // len(times)).astype(np.int64)[steps]
        _, values = np.unique(values, return_inverse=True)
        groups = values * _MOST_STEPS + steps
        pools = turns_of(groups) // (len(times) // _MOST_UNITS + 1)
        _, firsts, self._unit_of_piece = np.unique(groups * len(times) + pools, True, True)
        self.steps: Rows = steps[firsts]
        self.values: Rows = values[firsts]
        self.lengths: Doubles = np.bincount(self._unit_of_piece, lengths).astype(np.float64)


def _recurs(values: Rows, times: Rows, is_held: Mask) -> Mask:
    """Mark the held passages whose value is found at more than one time."""
    values = np.where(is_held, values, -1)
    return np.asarray(np.isin(values, values[times != times[places_in(values, values)]]) & is_held)
