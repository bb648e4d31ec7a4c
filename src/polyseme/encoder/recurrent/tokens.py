"""Cutting text into whole tokens, as the training text of ELMo and Flair was cut.

Punctuation and English clitics become tokens of their own. Tokenised text passes unchanged.
"""

from itertools import zip_longest

import regex

from polyseme.encoder.windows import Pieces, Splitter
from polyseme.types import Span

_MOST_TOKENS = 512

# A chunk is what stands between two spaces.
_OPENING = r"""(?P<opening>["“‘(\[]*+)"""
_WORD = r"(?P<word>\w.*?)"
_CLITIC = r"(?P<clitic>n['’]t|['’](?:s|re|ve|ll|d|m))?"
_CLOSING = r"""(?P<closing>[,;:!?"”’)\]]*)"""
_CLOSING_OR_STOP = r"""(?P<closing>[.,;:!?"”’)\]]*)"""
_INNER_CHUNK = regex.compile(_OPENING + _WORD + _CLITIC + _CLOSING, regex.IGNORECASE)
_FINAL_CHUNK = regex.compile(_OPENING + _WORD + _CLITIC + _CLOSING_OR_STOP, regex.IGNORECASE)
_LOWER_CASE_WORD_AND_STOP = regex.compile(r"\p{Ll}{3,}\.")


class TokenSplitter(Splitter):
    """A `Splitter` whose pieces are whole tokens, numbered as it first meets them."""

    def __init__(self) -> None:
        super().__init__(_MOST_TOKENS)
        self._ids_by_token: dict[str, int] = {}

    def pieces(self, text: str) -> Pieces:
        spans = token_spans(text)
        ids = []
        for start, end in spans:
            next_id = len(self._ids_by_token)
            ids.append(self._ids_by_token.setdefault(text[start:end], next_id))
        return Pieces(ids, spans)

    def vocabulary(self) -> list[str]:
        """Return the tokens met so far, in the order of their ids."""
        return list(self._ids_by_token)


def token_spans(text: str) -> list[Span]:
    """Return where each token of a text starts and ends."""
    spans: list[Span] = []
    chunks = list(regex.finditer(r"\S+", text))
    for chunk, following in zip_longest(chunks, chunks[1:]):
        # Inside a sentence, a full stop belongs to an abbreviation.
        is_final = following is None or _ends_sentence(chunk.group(), following.group())
        pattern = _FINAL_CHUNK if is_final else _INNER_CHUNK
        parts = pattern.fullmatch(text, chunk.start(), chunk.end())
        if parts is None:
            spans.append(chunk.span())
            continue
        spans.extend(_each_character(parts.span("opening")))
        spans.append(parts.span("word"))
        spans.extend(parts.spans("clitic"))
        spans.extend(_each_character(parts.span("closing")))
    return spans


def _ends_sentence(chunk: str, following: str) -> bool:
    """Tell whether a chunk is a plain word with a full stop, before a capital."""
    return bool(_LOWER_CASE_WORD_AND_STOP.fullmatch(chunk)) and following[0].isupper()


def _each_character(span: Span) -> list[Span]:
    start, end = span
    return [(offset, offset + 1) for offset in range(start, end)]
