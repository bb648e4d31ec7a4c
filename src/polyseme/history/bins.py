"""The periods of a word's history, chosen when it is asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.query.periods import Period, find_period
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import year_of
from polyseme.types import Rows

MOST_BINS, _USUAL_BINS = 120, 13
_ROUND_WIDTHS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000)


@dataclass(frozen=True)
class Bins:
    years: int | None = None
    names: Sequence[str] | None = None

    def periods(self, snapshot: Snapshot, rows: Rows) -> list[Period]:
        """`rows` are the word's usages. Bins of years span those."""
        if self.names is not None and self.years is not None:
            raise InputError("Give either the years of a bin or the periods, not both.")
        if self.names is not None:
            _check_count(len(self.names), "Name from 1 to {} periods.")
            return [find_period(snapshot, name) for name in self.names]
        dates = pc.unique(snapshot.table(rows, ["date"])["date"]).drop_null().to_pylist()
        years = [year_of(date) for date in dates]
        if self.years and not years:
            raise InputError("The word has no dated usages. Name its periods with --period.")
        labelled = labelled_periods(snapshot)
        if self.years or (years and (len(set(years)) > 1 or len(labelled) < 2)):
            return self._of_years(min(years), max(years))
        _check_count(len(labelled), "The store has over {} periods. Choose some with --period.")
        return labelled

    def _of_years(self, first: int, last: int) -> list[Period]:
        fitting = (n for n in _ROUND_WIDTHS if last // n - first // n < _USUAL_BINS)
        width = self.years or next(fitting)
        starts = range(first - first % width, last + 1, width)
        _check_count(len(starts), "That makes over {} bins. Give more --years.")
        edges = ((max(start, -9999), min(start + width - 1, 9999)) for start in starts)
        return [Period("date", f"{a}..{b}" if a < b else str(a)) for a, b in edges]


def labelled_periods(snapshot: Snapshot) -> list[Period]:
    """The groupings if there are several, else the corpora. `2` comes before `10`."""
    kind: Literal["groupings", "corpora"]
    kind = "groupings" if len(snapshot.counts("groupings")) > 1 else "corpora"
    names = sorted(snapshot.counts(kind), key=lambda n: re.sub(r"\d+", lambda m: m[0].zfill(20), n))
    return [Period("grouping" if kind == "groupings" else "corpus", name) for name in names]


def _check_count(count: int, message: str) -> None:
    if not 0 < count <= MOST_BINS:
        raise InputError(message.format(MOST_BINS))
