"""The geometry of the word pages' charts, in pixels. The templates draw it as SVG."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from polyseme.results.history import Timeline

_MOST_LABELS = 7
_LONGEST_LABEL = 11
_MOST_STEPS = 5  # between the ticks of the vertical axis
_ROOM_FOR_BANDS = 0.2  # above twice the highest score
_HEADROOM = 1.08
_LIGHTEST_SHADE = 0.06
_YEARS_OF_ONE_CENTURY = re.compile(r"^(\d\d)(\d\d)\.\.\1(\d\d)$")


@dataclass(frozen=True)
class Frame:
    """The area of a chart: a slot for each period across, and values from `low` to `high` up."""

    periods: Sequence[str]
    low: float = 0
    high: float = 1
    left: int = 48
    top: int = 16
    width: int = 470
    height: int = 200

    @classmethod
    def around(cls, timeline: Timeline) -> "Frame":
        """Return a frame that holds a timeline's scores and, within reason, their bands."""
        values = []
        for row in timeline:
            values += [value for value in (row.score, row.low, row.high) if value is not None]
        top_score = max(row.score or 0 for row in timeline)
        low = min(values)
        # A band from two documents can be so wide that it would flatten the line.
        high = min(max(values), 2 * top_score + _ROOM_FOR_BANDS)
        span = (high - low) or 1
        return cls([row.period for row in timeline], low, low + _HEADROOM * span)

    @property
    def right(self) -> int:
        """The right edge."""
        return self.left + self.width

    @property
    def bottom(self) -> int:
        """The lower edge."""
        return self.top + self.height

    @property
    def slot(self) -> float:
        """The width of one period."""
        return self.width / len(self.periods)

    def x(self, place: float) -> float:
        """Return the middle of the slot at `place`. Half a place less is its left edge."""
        return round(self.left + (place + 0.5) * self.slot, 1)

    def y(self, value: float) -> float:
        """Return where `value` is drawn. One above the frame is drawn at its top."""
        below_top = max(0, self.high - value) / (self.high - self.low)
        return round(self.top + self.height * below_top, 1)

    def x_between(self, before: str, after: str) -> float:
        """Return the point halfway between two periods."""
        return self.x((self.periods.index(before) + self.periods.index(after)) / 2)

    def ticks(self) -> list[float]:
        """Return round values for the vertical axis, 1, 2 or 5 times a power of ten apart."""
        span = self.high - self.low
        power = 10 ** math.floor(math.log10(span / _MOST_STEPS))
        round_steps = [factor * power for factor in (1, 2, 5, 10)]
        step = next(step for step in round_steps if span / step <= _MOST_STEPS)
        first = math.ceil(self.low / step)
        last = math.floor(self.high / step)
        return [round(multiple * step, 12) for multiple in range(first, last + 1)]

    def labels(self) -> Iterator[tuple[int, str]]:
        """Yield the places and short names of as many evenly spaced periods as fit."""
        stride = math.ceil(len(self.periods) / _MOST_LABELS)
        for place in range(0, len(self.periods), stride):
            yield place, _short_name(self.periods[place])

    def line(self, timeline: Timeline) -> str:
        """Return the points of an SVG polyline through a timeline's scores."""
        points = [
            f"{self.x(place)},{self.y(row.score)}"
            for place, row in enumerate(timeline)
            if row.score is not None
        ]
        return " ".join(points)


@dataclass(frozen=True)
class HeatMap:
    """A square for every two periods, shaded by their score, from `least` to `most`."""

    frame: Frame
    least: float
    most: float

    @classmethod
    def of(cls, timeline: Timeline) -> "HeatMap":
        """Return the heat map of a timeline that has scores."""
        scores = [score for line in timeline.distances for score in line if score is not None]
        frame = Frame([row.period for row in timeline], left=76, width=200, height=200)
        return cls(frame, min(scores), max(scores))

    def y(self, place: float) -> float:
        """Return the middle of the row at `place`. Half a place less is its upper edge."""
        return self.frame.x(place) - self.frame.left + self.frame.top

    def opacity(self, score: float | None) -> float:
        """Return the opacity of a square. One without a score is opaque, and drawn in white."""
        if score is None:
            return 1
        share = (score - self.least) / ((self.most - self.least) or 1)
        return round(_LIGHTEST_SHADE + (1 - _LIGHTEST_SHADE) * share, 3)


def _short_name(period: str) -> str:
    """Shorten a period's name for an axis. The second year of 1920..1959 loses its century."""
    name = _YEARS_OF_ONE_CENTURY.sub(r"\1\2–\3", period)
    if len(name) > _LONGEST_LABEL:
        return f"{name[: _LONGEST_LABEL - 1]}…"
    return name
