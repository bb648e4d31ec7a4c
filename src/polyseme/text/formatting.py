"""Figures and sentences as messages, tables and pages show them, and targets in [brackets]."""

import re
from collections.abc import Iterator

from rich.filesize import decimal

from polyseme.errors import InputError
from polyseme.types import Measure, Span

CHANGE_MEASURE_NAMES: dict[Measure, str] = {
    "apd": "APD",
    "means": "distance between means",
    "energy": "energy distance",
    "match": "matching distance",
}

_MARK = re.compile(r"\\(?P<escaped>[\[\]])|\[(?P<target>[^\[\]]+)\]")
_HALF_A_SURROGATE_PAIR = re.compile("[\ud800-\udfff]")


def number(value: float | None, style: str = ".3f") -> str:
    """Format a figure, or a dash for one that is undefined."""
    return "-" if value is None else format(value, style)


def counted(count: int, noun: str = "usage", plural: str | None = None) -> str:
    """Put a count before its noun: "1 usage" or "1,200 usages"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def probability(value: float | None) -> str:
    """Format p or q as papers do: .042, or <.001."""
    if value is not None and value < 0.001:
        return "<.001"
    return number(value).removeprefix("0")


def format_bytes(count: float) -> str:
    """Format a size in decimal units, such as 4.5 MB."""
    return decimal(round(count))


def format_seconds(seconds: float) -> str:
    """Format a rough duration, in a unit that keeps it below 100."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    minutes = seconds / 60
    return f"{minutes:.0f} min" if minutes < 100 else f"{minutes / 60:.1f} h"


def excerpt(text: str, spans: tuple[Span, ...], context: int) -> Iterator[tuple[str, bool]]:
    """Yield a target with about `context` characters on each side, cut between words.

    Each piece comes with whether it is part of the target.
    """
    target_start = spans[0][0]
    target_end = spans[-1][1]
    position = max(0, target_start - context)
    if position > 0:
        space = text.find(" ", position, target_start)
        if space >= 0:
            position = space + 1
        yield "… ", False
    for start, end in spans:
        yield text[position:start], False
        yield text[start:end], True
        position = end
    stop = target_end + context
    if stop >= len(text):
        yield text[position:], False
        return
    space = text.rfind(" ", target_end, stop)
    if space >= 0:
        stop = space
    yield f"{text[position:stop]} …", False


def unmark(marked: str) -> tuple[str, tuple[Span, ...]]:
    r"""Return the text without its marks, and the marked spans. `\[` and `\]` are literal."""
    text = ""
    spans = []
    position = 0
    for match in _MARK.finditer(marked):
        text += marked[position : match.start()]
        if target := match["target"]:
            spans.append((len(text), len(text) + len(target)))
        text += target or match["escaped"]
        position = match.end()
    return text + marked[position:], tuple(spans)


def read_marked(marked: str) -> tuple[str, tuple[Span, ...]]:
    """Unmark a sentence that a user asks about, and refuse one without a target."""
    text, spans = unmark(marked)
    if not spans:
        raise InputError('Mark the target in square brackets, as in "She sat on the river [bank]."')
    require_unicode(text)
    return text, spans


def require_unicode(text: str) -> None:
    """Refuse a text that no tokeniser can read."""
    if _HALF_A_SURROGATE_PAIR.search(text):
        raise InputError("The sentence is not valid Unicode. Check your terminal's encoding.")
