"""Raw text, split into sentences."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import sentencex

from polyseme.dates import date_in_name
from polyseme.indexer.readers.decoding import open_text
from polyseme.indexer.records import Items, Record
from polyseme.types import Span

_BLOCK = 1 << 19
_LONG_SENTENCE = 600
_UNQUOTE = dict.fromkeys(map(ord, "\"'`‘’‚“”„«»‹›()[]{}「」『』（）"), " ")


def read_text(path: Path, name: str, language: str) -> Items:
    date = date_in_name(path)
    with open_text(path) as file:
        for offset, sentence in sentences(iter(lambda: file.read(_BLOCK), ""), language):
            yield Record(sentence, offset=offset, date=date, document=name)


def sentences(blocks: Iterable[str], language: str) -> Iterator[tuple[int, str]]:
    """Offsets and sentences, in the text with each run of white space made one space."""
    offset, in_gap = 0, True
    for piece in _pieces(blocks, language):
        squeezed = re.sub(r"\s+", " ", piece)
        squeezed = squeezed.lstrip() if in_gap else squeezed
        if squeezed.strip():
            yield offset + squeezed.startswith(" "), squeezed.strip()
        if squeezed:
            offset, in_gap = offset + len(squeezed), squeezed.endswith(" ")


def _pieces(blocks: Iterable[str], language: str) -> Iterator[str]:
    unfinished = ""
    for block in blocks:
        pieces = _split(unfinished + block, language)
        # The last boundary was decided on half a sentence, so it waits for the next block too.
        pieces, unfinished = pieces[:-2], "".join(pieces[-2:])
        if len(unfinished) > _BLOCK:  # text with no sentence ends must not fill the memory
            cut = max(unfinished.rfind(" "), unfinished.rfind("\n")) + 1 or len(unfinished)
            pieces, unfinished = pieces + _split(unfinished[:cut], language), unfinished[cut:]
        yield from pieces
    yield from _split(unfinished, language)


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
