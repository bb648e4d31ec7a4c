"""Corpus text for the terminal. It is only ever text: no markup and no escape codes."""

import re

from rich.text import Text

from polyseme.results.queries import Sense
from polyseme.text.formatting import excerpt
from polyseme.types import Usage

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def highlighted(usage: Usage | Sense, context: int = 90) -> Text:
    """The words around the target, which is in colour and in the brackets that a query takes."""
    pieces = excerpt(plain(usage.text), usage.spans or ((usage.start, usage.end),), context)
    return Text.assemble(*((f"[{t}]", "bold cyan") if is_target else t for t, is_target in pieces))


def cited(usage: Usage, context: int = 90) -> Text:
    """The sentence above a line with its source, date, sense and id."""
    facts = (usage.document or usage.file, usage.date, usage.sense, f"id {usage.id}")
    origin = plain(" · ".join(filter(None, facts)))
    return highlighted(usage, context).append(f"\n{origin}", style="dim")
