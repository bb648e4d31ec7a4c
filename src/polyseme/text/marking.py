"""Sentences that mark their target in square brackets."""

import re

from polyseme.errors import InputError
from polyseme.types import Span

_MARK = re.compile(r"\\([\[\]])|\[([^\[\]]+)\]")


def unmark(marked: str) -> tuple[str, tuple[Span, ...]]:
    r"""The text without its marks, and the marked spans. `\[` and `\]` are literal brackets."""
    text, spans, done = "", [], 0
    for match in _MARK.finditer(marked):
        text += marked[done : match.start()]
        if match[2]:
            spans.append((len(text), len(text) + len(match[2])))
        text += match[1] or match[2]
        done = match.end()
    return text + marked[done:], tuple(spans)


def read_marked(marked: str) -> tuple[str, tuple[Span, ...]]:
    text, spans = unmark(marked)
    if not spans:
        raise InputError('Mark the target in square brackets, as in "She sat on the river [bank]."')
    if re.search("[\ud800-\udfff]", text):
        raise InputError("The sentence is not valid Unicode. Check your terminal's encoding.")
    return text, spans
