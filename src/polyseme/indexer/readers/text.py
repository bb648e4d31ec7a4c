"""Raw text, split into sentences."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import sentencex

from polyseme.dates import date_in_name
from polyseme.indexer.readers.decoding import open_text
from polyseme.indexer.records import Items, Record

_BLOCK = 1 << 19


def read_text(path: Path, name: str, language: str) -> Items:
    date = date_in_name(path)
    with open_text(path) as file:
        for sentence in sentences(iter(lambda: file.read(_BLOCK), ""), language):
            yield Record(sentence, date=date, document=name)


def sentences(blocks: Iterable[str], language: str) -> Iterator[str]:
    """Sentences with each run of white space made one space, so that wrapping does not matter."""
    unfinished = ""
    for block in blocks:
        found = sentencex.get_sentence_boundaries(language, unfinished + block)
        pieces = [piece["text"] for piece in found] or [unfinished + block]
        unfinished = pieces.pop()
        if len(unfinished) > _BLOCK:  # text with no sentence ends must not fill the memory
            cut = max(unfinished.rfind(" "), unfinished.rfind("\n")) + 1 or len(unfinished)
            pieces.append(unfinished[:cut])
            unfinished = unfinished[cut:]
        yield from filter(None, (" ".join(piece.split()) for piece in pieces))
    if unfinished.strip():
        yield " ".join(unfinished.split())
