"""Raw text, split into sentences."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import regex
import sentencex

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED, open_text
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.spelled_dates import date_of_file
from polyseme.text.tokens import UNSPACED
from polyseme.types import Span

_BLOCK = 1 << 19
_LONG_SENTENCE, _LONGEST_SENTENCE = 600, 5000
_UNQUOTE = dict.fromkeys(map(ord, "\"'`‘’‚“”„«»‹›()[]{}「」『』（）"), " ")
_BREAK, _ODD_GAP = re.compile("\r\n|[\n\r\x85\u2028]"), re.compile(r"\s{2,}|[^\S ]")
_WIDE = rf"(?:{UNSPACED}|[\u3001-\u303f\u30fc\uff01-\uff60])"
_WRAP = r"[ \t]*+(?:\r\n|[\n\r])[ \t\u3000]*+"
_WRAP_WITHOUT_SPACE = regex.compile(
    rf"(?<={_WIDE}){_WRAP}(?={_WIDE})|(?<=\w[-\xad]|\w--){_WRAP}(?=\w)"
)
_REPLACEMENT = "\ufffd"


def read_text(path: Path, name: str, dialect: Dialect) -> Items:
    date, bad_lines = date_of_file(path, name, dialect.date_order), deque[int]()
    with open_text(path, lenient=True) as file:
        for offset, sentence in sentences(_blocks(file, bad_lines), dialect.language):
            lines = [bad_lines.popleft() for _ in range(sentence.count(_REPLACEMENT))]
            if any(lines):
                yield Skip(NOT_UNICODE, next(filter(None, lines)))
            else:
                yield Record(sentence, offset=offset, date=date, document=name)


def _blocks(file: IO[str], bad_lines: deque[int]) -> Iterator[str]:
    """Each bad byte becomes U+FFFD and adds its line. A U+FFFD that was there adds a 0."""
    line = 1
    while block := file.read(_BLOCK):
        done = 0
        for found in re.finditer(f"{_REPLACEMENT}|{UNDECODED.pattern}", block):
            line, done = line + block.count("\n", done, found.start()), found.start()
            bad_lines.append(0 if found[0] == _REPLACEMENT else line)
        line += block.count("\n", done)
        yield UNDECODED.sub(_REPLACEMENT, block)


def sentences(blocks: Iterable[str], language: str) -> Iterator[tuple[int, str]]:
    """Offsets and sentences, in the composed text with each run of white space made one space."""
    offset, in_gap = 0, True
    for piece in (part for whole in _pieces(blocks, language) for part in _cut(whole)):
        squeezed = re.sub(r"\s+", " ", piece)
        squeezed = squeezed.lstrip() if in_gap else squeezed
        if squeezed.strip():
            yield offset + squeezed.startswith(" "), squeezed.strip()
        if squeezed:
            offset, in_gap = offset + len(squeezed), squeezed.endswith(" ")


def _pieces(blocks: Iterable[str], language: str) -> Iterator[str]:
    unfinished = ""
    for block in blocks:
        text = unfinished + block
        gap = text[len(text.rstrip()) :]  # the next block may add to it
        pieces = _split(_unwrapped(text.rstrip()), language)
        # The last boundary was decided on half a sentence, so it waits for the next block too.
        pieces, unfinished = pieces[:-2], "".join(pieces[-2:])
        if len(unfinished) > _BLOCK:  # text with no sentence ends must not fill the memory
            *done, unfinished = _cut(unfinished)
            pieces += _split("".join(done), language)
        unfinished += gap if len(gap) < _BLOCK else _unwrapped(gap)
        yield from pieces
    yield from _split(_unwrapped(unfinished), language)


def _unwrapped(text: str) -> str:
    """Only a blank line is left as a break, so that wrapping can't move a sentence's end."""
    if "\n" in text or "\r" in text or not text.isascii():
        text = _WRAP_WITHOUT_SPACE.sub("", unicodedata.normalize("NFC", text))
    return _ODD_GAP.sub(lambda gap: "\n\n" if _BREAK.findall(gap[0])[1:] else " ", text)


def _cut(text: str) -> Iterator[str]:
    """Each word of a sentence is shown with all of it, so that must be of some sane length."""
    start = 0
    while len(text) - start > _LONGEST_SENTENCE:
        end = start + _LONGEST_SENTENCE
        end = text.rfind(" ", start, end) + 1 or end
        yield text[start:end]
        start = end
    yield text[start:]


def _split(text: str, language: str) -> list[str]:
    """sentencex never splits inside quotation marks, so a stray one swallows whole pages."""
    pieces = []
    for start, end in _boundaries(text, language):
        piece = text[start:end]
        if len(piece) <= _LONG_SENTENCE:
            pieces.append(piece)
        else:
            pieces += (piece[a:b] for a, b in _boundaries(piece.translate(_UNQUOTE), language))
    return pieces


def _boundaries(text: str, language: str) -> list[Span]:
    found = sentencex.get_sentence_boundaries(language, text)
    return [(piece["start_index"], piece["end_index"]) for piece in found]


TEXT_SUFFIXES = ("", ".txt", ".text", ".md")


def _is_text(file: Preview) -> bool:
    return file.suffix in TEXT_SUFFIXES


FORMAT = Format(name="raw text", recognises=_is_text, read=read_text)
