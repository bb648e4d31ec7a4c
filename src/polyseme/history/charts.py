"""The geometry of the pages' charts. The templates draw it as SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from polyseme.history.results import Timeline

_MOST_LABELS = 7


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
        low, high = min(values), max(values)
        return cls([row.period for row in timeline], low, low + 1.08 * (high - low or 1))

    @property
    def slot(self) -> float:
        return self.width / len(self.periods)

    def x(self, place: float) -> float:
        """The middle of a period's slot."""
        return round(self.left + (place + 0.5) * self.slot, 1)

    def y(self, value: float) -> float:
        return round(self.top + self.height * (self.high - value) / (self.high - self.low), 1)

    def ticks(self) -> list[float]:
        span = self.high - self.low
        power = 10 ** math.floor(math.log10(span / 5))
        step = next(n * power for n in (1, 2, 5, 10) if span / (n * power) <= 5)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [round(n * step, 12) for n in range(first, last + 1)]

    def labels(self) -> Iterator[tuple[int, str]]:
        """As many as fit. A range of years is named by its first."""
        for place in range(0, len(self.periods), math.ceil(len(self.periods) / _MOST_LABELS)):
            first, _, last = self.periods[place].partition("..")
            name = first or f"..{last}"
            yield place, name if len(name) <= 11 else f"{name[:10]}…"

    def line(self, timeline: Timeline) -> str:
        return self._points([(n, row.score) for n, row in enumerate(timeline)])

    def band(self, timeline: Timeline) -> str:
        """It narrows to the line where there is no interval."""
        rows = list(enumerate(timeline))
        upper = [(n, row.score if row.high is None else row.high) for n, row in rows]
        lower = [(n, row.score if row.low is None else row.low) for n, row in rows]
        return self._points(upper + lower[::-1])

    def _points(self, values: list[tuple[int, float | None]]) -> str:
        return " ".join(f"{self.x(n)},{self.y(v)}" for n, v in values if v is not None)
