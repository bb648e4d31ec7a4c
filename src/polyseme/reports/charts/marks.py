"""What the parts of a chart stand for."""

from typing import NamedTuple


class Mark(NamedTuple):
    """A title for a part of a chart, and its sense by number, its period, or both."""

    title: str
    sense: int | None = None
    period: str | None = None
