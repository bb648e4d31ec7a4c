"""Splitting raw text into sentences, a block at a time."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import regex
import sentencex

from polyseme.text.tokens import UNSPACED
from polyseme.types import Span

BLOCK_CHARACTERS = 1 << 19
_LONG_SENTENCE = 600  # characters, beyond which a stray quotation mark is suspected
_LONGEST_SENTENCE = 5000
_QUOTES_TO_SPACES = dict.fromkeys(map(ord, "\"'`‘’‚“”„«»‹›()[]{}「」『』（）"), " ")
_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028]")
_GAP_OTHER_THAN_A_SPACE = re.compile(r"\s{2,}|[^\S ]")
_UNSPACED_CHARACTER = rf"(?:{UNSPACED}|[\u3001-\u303f\u30fc\uff01-\uff60])"
_WRAP = r"[ \t]*+(?:\r\n|[\n\r])[ \t\u3000]*+"
# A line that is wrapped inside a script without spaces, or after a hyphen.
_WRAP_WITHOUT_SPACE = regex.compile(
    rf"(?<={_UNSPACED_CHARACTER}){_WRAP}(?={_UNSPACED_CHARACTER})|(?<=\w[-\xad]|\w--){_WRAP}(?=\w)"
)


def sentences(blocks: Iterable[str], language: str) -> Iterator[tuple[int, str]]:
    """Yield each sentence of a text after its offset.

    Both are those of the text with its accents composed and each run of white space made one space.
    """
    offset = 0
    follows_space = True
    for piece in _pieces(blocks, language):
        for part in _cut_to_length(piece):
            squeezed = re.sub(r"\s+", " ", part)
            if follows_space:
                squeezed = squeezed.lstrip()
            if not squeezed:
                continue
            if sentence := squeezed.strip():
                start = offset + 1 if squeezed.startswith(" ") else offset
                yield start, sentence
            offset += len(squeezed)
            follows_space = squeezed.endswith(" ")


def _pieces(blocks: Iterable[str], language: str) -> Iterator[str]:
    """Yield the sentences with the white space around them, wherever the blocks end."""
    unfinished = ""
    for block in blocks:
        text = unfinished + block
        last_gap = text[len(text.rstrip()) :]  # the next block may add to it
        pieces = _split(_unwrapped(text.rstrip()), language)
        # The last boundary was decided on half a sentence, so it waits for the next block too.
        unfinished = "".join(pieces[-2:])
        yield from pieces[:-2]
        if len(unfinished) > BLOCK_CHARACTERS:  # text without full stops must not fill the memory
            *finished, unfinished = _cut_to_length(unfinished)
            yield from _split("".join(finished), language)
        unfinished += last_gap if len(last_gap) < BLOCK_CHARACTERS else _unwrapped(last_gap)
    yield from _split(_unwrapped(unfinished), language)


def _unwrapped(text: str) -> str:
    """Leave only blank lines as breaks, so that wrapping can't move a sentence's end."""
    if "\n" in text or "\r" in text or not text.isascii():
        text = _WRAP_WITHOUT_SPACE.sub("", unicodedata.normalize("NFC", text))
    return _GAP_OTHER_THAN_A_SPACE.sub(_blank_line_or_space, text)


def _blank_line_or_space(gap: re.Match[str]) -> str:
    return "\n\n" if len(_LINE_BREAK.findall(gap[0])) > 1 else " "


def _cut_to_length(text: str) -> Iterator[str]:
    """Cut an endless sentence at spaces, since each of its words is shown with all of it."""
    start = 0
    while len(text) - start > _LONGEST_SENTENCE:
        limit = start + _LONGEST_SENTENCE
        last_space = text.rfind(" ", start, limit)
        end = limit if last_space < 0 else last_space + 1
        yield text[start:end]
        start = end
    yield text[start:]


def _split(text: str, language: str) -> list[str]:
    """Split text into sentences, and the long ones again as if they had no quotation marks.

    sentencex never splits inside quotation marks, so a stray one swallows whole pages.
    """
    pieces = []
    for start, end in _boundaries(text, language):
        piece = text[start:end]
        if len(piece) <= _LONG_SENTENCE:
            pieces.append(piece)
            continue
        for inner_start, inner_end in _boundaries(piece.translate(_QUOTES_TO_SPACES), language):
            pieces.append(piece[inner_start:inner_end])
    return pieces


def _boundaries(text: str, language: str) -> list[Span]:
    found = sentencex.get_sentence_boundaries(language, text)
    return [(piece["start_index"], piece["end_index"]) for piece in found]
