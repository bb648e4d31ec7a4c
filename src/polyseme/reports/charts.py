"""The geometry of the pages' charts. The templates draw it as SVG."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from polyseme.results.history import Timeline

_MOST_LABELS, _LEAST_ROOM = 7, 0.2


@dataclass(frozen=True)
class Frame:
    """Periods side by side, under values from `low` to `high`."""

    periods: Sequence[str]
    low: float = 0
    high: float = 1
    left: int = 48
    top: int = 16
    width: int = 470
    height: int = 200

    @classmethod
    def around(cls, timeline: Timeline) -> "Frame":
        values = [v for row in timeline for v in (row.score, row.low, row.high) if v is not None]
        top_score = max(row.score or 0 for row in timeline)
        # A band from two documents can be so wide that it would flatten the line.
        low, high = min(values), min(max(values), 2 * top_score + _LEAST_ROOM)
        return cls([row.period for row in timeline], low, low + 1.08 * (high - low or 1))

    @property
    def slot(self) -> float:
        return self.width / len(self.periods)

    def x(self, place: float) -> float:
        """The middle of a period's slot."""
        return round(self.left + (place + 0.5) * self.slot, 1)

    def y(self, value: float) -> float:
        below_top = max(0, self.high - value) / (self.high - self.low)
        return round(self.top + self.height * below_top, 1)

    def ticks(self) -> list[float]:
        span = self.high - self.low
        power = 10 ** math.floor(math.log10(span / 5))
        step = next(n * power for n in (1, 2, 5, 10) if span / (n * power) <= 5)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [round(n * step, 12) for n in range(first, last + 1)]

    def labels(self) -> Iterator[tuple[int, str]]:
        """As many as fit. 1920..1959 is shortened to 1920-59."""
        for place in range(0, len(self.periods), math.ceil(len(self.periods) / _MOST_LABELS)):
            name = re.sub(r"^(\d\d)(\d\d)\.\.\1(\d\d)$", r"\1\2–\3", self.periods[place])
            yield place, name if len(name) <= 11 else f"{name[:10]}…"

    def line(self, timeline: Timeline) -> str:
        scores = enumerate(row.score for row in timeline)
        return " ".join(f"{self.x(n)},{self.y(v)}" for n, v in scores if v is not None)
