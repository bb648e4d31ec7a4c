"""A word's usages in two dimensions, as plain data."""

from dataclasses import dataclass

from polyseme.results.base import Table
from polyseme.results.history import Status
from polyseme.types import Usage


@dataclass(frozen=True, kw_only=True)
class MapPoint(Usage):
    """A usage on a map. It has all the attributes of `Usage`, and these.

    Attributes:
        x: Its place along the first principal axis of the usages on the map.
        y: Its place along the second.
        period: The period that it is in.
        sense_name: Its sense as `explain` names it, which may be a label, a tag or a cluster.
        sense_number: That sense's number.
    """

    x: float
    y: float
    period: str
    sense_name: str
    sense_number: int


@dataclass(frozen=True, kw_only=True)
class UsageMap(Table[MapPoint]):
    """A word's usages, placed so that similar ones lie close together.

    Attributes:
        rows: The usages, or a random 2,000 of them, period by period.
        word: The word.
        forms: The forms that were counted as the word.
        view: The view whose vectors were placed.
        status: "ok", or "not enough data" if there are too few usages to cluster.
        periods: The names of the periods, in order.
        total: The word's usages in all the periods.
        variance_kept: The share of the usages' variance that the two axes show.
    """

    rows: tuple[MapPoint, ...]
    word: str
    forms: tuple[str, ...]
    view: str
    status: Status
    periods: tuple[str, ...]
    total: int
    variance_kept: float | None
