"""Corpus text for the terminal. It is only ever text: no markup and no escape codes."""

import re

from rich.text import Text

from polyseme.results.queries import Sense
from polyseme.text.formatting import excerpt
from polyseme.types import Usage

# Control characters, line separators, changes of writing direction, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTEXT_CHARACTERS = 90


def plain(text: str) -> str:
    """Replace the characters that a terminal would obey, or could not show."""
    return _UNSAFE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def bold(text: str) -> Text:
    """Return the text as a heading."""
    return Text(plain(text), style="bold")


def highlighted(usage: Usage | Sense, context: int = _CONTEXT_CHARACTERS) -> Text:
    """Show the words around the target, which is in colour and in the brackets of a query."""
    spans = usage.spans or ((usage.start, usage.end),)
    line = Text()
    for piece, is_target in excerpt(plain(usage.text), spans, context):
        if is_target:
            line.append(f"[{piece}]", style="bold cyan")
        else:
            line.append(piece)
    return line


def cited(usage: Usage) -> Text:
    """Show the sentence above a line with its source, date, sense and id."""
    return highlighted(usage).append(f"\n{citation(usage)}", style="dim")


def citation(usage: Usage) -> str:
    """Return a usage's source, date, sense and id."""
    facts = (usage.document or usage.file, usage.date, usage.sense, f"id {usage.id}")
    return plain(" · ".join(fact for fact in facts if fact))
