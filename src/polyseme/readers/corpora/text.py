"""Raw text, split into sentences."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED, open_text
from polyseme.readers.file_dates import file_record
from polyseme.readers.raw_text import sentence_records
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.sentences import BLOCK_CHARACTERS, Sentence

TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_REPLACEMENT = "\ufffd"
_REPLACEMENT_OR_UNDECODED = re.compile(f"{_REPLACEMENT}|{UNDECODED.pattern}")


def read_text(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file, and a skip for each that has a bad byte."""
    shared = file_record(path, name, dialect)
    with open_text(path, dialect.encoding) as file:
        blocks = _Blocks(file)
        for record in sentence_records(blocks, shared, dialect, blocks.watch):
            bad_line = blocks.line_of_bad_byte(record)
            if bad_line is None:
                yield record
            else:
                yield Skip(NOT_UNICODE, bad_line)


class _Blocks:
    """A file's text with U+FFFD for each bad byte, since the sentence splitter takes none."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        # For each U+FFFD not yet seen in a sentence: its line, or None if the file itself has it.
        self._lines = deque[int | None]()
        self._bad_bytes = deque[tuple[int, int]]()  # the offset and line of those seen

    def __iter__(self) -> Iterator[str]:
        line = 1
        while block := self._file.read(BLOCK_CHARACTERS):
            if _is_clean(block):
                line += block.count("\n")
                yield block
                continue
            counted_to = 0
            for found in _REPLACEMENT_OR_UNDECODED.finditer(block):
                line += block.count("\n", counted_to, found.start())
                counted_to = found.start()
                self._lines.append(None if found[0] == _REPLACEMENT else line)
            line += block.count("\n", counted_to)
            yield UNDECODED.sub(_REPLACEMENT, block)

    def watch(self, sentences: Iterator[Sentence]) -> Iterator[Sentence]:
        """Pass on all of the file's sentences, and note where their bad bytes are."""
        for offset, sentence in sentences:
            if _REPLACEMENT in sentence:
                for found in re.finditer(_REPLACEMENT, sentence):
                    if line := self._lines.popleft():
                        self._bad_bytes.append((offset + found.start(), line))
            yield offset, sentence

    def line_of_bad_byte(self, record: Record) -> int | None:
        """Return the line of a sentence's first bad byte. Call this for the sentences in order."""
        while self._bad_bytes and self._bad_bytes[0][0] < record.offset + len(record.text):
            offset, line = self._bad_bytes.popleft()
            if offset >= record.offset:
                return line
        return None


def _is_clean(block: str) -> bool:
    """Say whether text has no bad byte. Encoding it shows that ten times as fast as a search."""
    try:
        block.encode()
    except UnicodeEncodeError:
        return False
    return _REPLACEMENT not in block


def _is_text(file: Preview) -> bool:
    return file.suffix in TEXT_SUFFIXES


FORMAT = Format(name="raw text", recognises=_is_text, read=read_text)
