"""Figures and sentences as tables and pages both show them."""

from collections.abc import Iterator

from polyseme.types import Measure, Span

CHANGE_MEASURE_NAMES: dict[Measure, str] = {
    "apd": "APD",
    "means": "distance between means",
    "energy": "energy distance",
}


def number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def counted(count: int, noun: str = "usage") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def probability(value: float | None) -> str:
    return "<.001" if value is not None and value < 0.001 else number(value).removeprefix("0")


def excerpt(text: str, spans: tuple[Span, ...], context: int) -> Iterator[tuple[str, bool]]:
    """The words around a target, in pieces that each say whether they are the target."""
    first, last = max(0, spans[0][0] - context), spans[-1][1] + context
    if first:
        first = text.find(" ", first, spans[0][0]) + 1 or first
        yield "… ", False
    if last < len(text) and (gap := text.rfind(" ", spans[-1][1], last)) >= 0:
        last = gap
    for start, end in spans:
        yield from ((text[first:start], False), (text[start:end], True))
        first = end
    yield text[first:last] + (" …" if last < len(text) else ""), False


def format_bytes(count: float) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count:.0f} bytes"


def format_seconds(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
