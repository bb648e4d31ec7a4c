"""The line that dates a sense."""

from typing import NamedTuple

import numpy as np

from polyseme.query.columns import read_columns
from polyseme.query.evidence.ordering import by_date
from polyseme.query.senses.grouping import Basis, WordSenses
from polyseme.query.subsets import Subset, select
from polyseme.store.snapshot import Snapshot
from polyseme.types import Rows

_LONE_GAP = 10  # times the usual wait for the sense's next line, in usages of the word
_MOST_STRAYS = 3
_FOLLOWERS = 5  # the lines that the usual wait is taken from


class FirstLines(NamedTuple):
    """The start of a sense, as places among its word's usages.

    Attributes:
        confident: The lines that are confidently in it, in order, from the one that dates it.
        doubtful: Its lines before that one, in order. If none is confident, these are all.
    """

    confident: Rows
    doubtful: Rows


def in_date_order(snapshot: Snapshot, grouped: WordSenses, within: Subset | None) -> Rows:
    """Return the places of a word's dated usages, in `within` if given, the earliest first."""
    rows = select(snapshot, grouped.usages.rows, within).rows
    dates = read_columns(snapshot, rows, ["date"])["date"]
    dated = rows[dates.codes != dates.null]
    return grouped.places_of(dated[by_date(snapshot, dated)])


def first_lines(grouped: WordSenses, index: int, in_order: Rows) -> FirstLines:
    """Find the first line that is confidently in a sense, and the doubtful ones before it.

    A few guesses that stand alone, long before the sense is next seen, are doubtful however sure.

    Args:
        grouped: The word's senses.
        index: The sense's index among them.
        in_order: What `in_date_order` gives. So a sense's date does not depend on any periods.
    """
    is_member = grouped.indices[in_order] == index
    steps = np.flatnonzero(is_member & grouped.is_confident[in_order])
    while strays := _count_strays(steps, grouped.bases[in_order[steps[:_MOST_STRAYS]]]):
        steps = steps[strays:]
    start = steps[0] if len(steps) else len(in_order)
    return FirstLines(in_order[steps], in_order[:start][is_member[:start]])


def _count_strays(steps: Rows, first_bases: Rows) -> int:
    """Return how many of the first lines are guesses that a long gap parts from the rest."""
    for count, basis in enumerate(first_bases, start=1):
        if basis == Basis.LABEL:
            break
        if _is_lone(steps[count - 1 :]):
            return count
    return 0


def _is_lone(steps: Rows) -> bool:
    """Say whether the first of some lines is much further from the next than those are apart."""
    gaps = np.diff(steps[: _FOLLOWERS + 2])
    return len(gaps) > 1 and bool(gaps[0] > _LONE_GAP * gaps[1:].mean())
