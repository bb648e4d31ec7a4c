"""Corpus text for the terminal. It is only ever text: no markup and no escape codes."""

import re

from rich.text import Text

from polyseme.results import Sense
from polyseme.types import Usage

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def highlighted(usage: Usage | Sense, context: int = 90) -> Text:
    """The words around the target, which is in colour and in the brackets that a query takes."""
    text = plain(usage.text)
    first, last = max(0, usage.start - context), usage.end + context
    if first:
        first = text.find(" ", first, usage.start) + 1 or first
    if last < len(text) and (gap := text.rfind(" ", usage.end, last)) >= 0:
        last = gap
    shown = Text("… " if first else "")
    for start, end in usage.spans or [(usage.start, usage.end)]:
        shown.append(text[first:start]).append(f"[{text[start:end]}]", style="bold cyan")
        first = end
    return shown.append(text[first:last] + (" …" if last < len(text) else ""))


def cited(usage: Usage, context: int = 90) -> Text:
    """The sentence above a line with its source, date, sense and id."""
    facts = (usage.document or usage.file, usage.date, usage.sense, f"id {usage.id}")
    origin = plain(" · ".join(filter(None, facts)))
    return highlighted(usage, context).append(f"\n{origin}", style="dim")
