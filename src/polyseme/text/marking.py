"""Sentences that mark their target in square brackets."""

import re

from polyseme.errors import InputError
from polyseme.types import Span

_MARK = re.compile(r"\\(?P<escaped>[\[\]])|\[(?P<target>[^\[\]]+)\]")
_HALF_A_SURROGATE_PAIR = re.compile("[\ud800-\udfff]")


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
    if _HALF_A_SURROGATE_PAIR.search(text):
        raise InputError("The sentence is not valid Unicode. Check your terminal's encoding.")
    return text, spans
