"""Raw text, and the parallel `token/` and `lemma/` files of SemEval-2020 Task 1."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import IO

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED, open_text, read_lines
from polyseme.readers.prose import sentence_records
from polyseme.readers.prose.sentences import BLOCK_CHARACTERS, Sentence
from polyseme.readers.records import Dialect, Items, Record, Skip

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_REPLACEMENT = "\ufffd"
_REPLACEMENT_OR_UNDECODED = re.compile(f"{_REPLACEMENT}|{UNDECODED.pattern}")

_CHARACTERS_TO_JUDGE_BY = 1 << 20


def _read_text(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file, and a skip for each that has a bad byte."""
    shared = file_record(path, name, dialect)
    with open_text(path, dialect.encoding) as file:
        blocks = _Blocks(file)
        for record in sentence_records(blocks, shared, dialect, blocks.watch):
            bad_line = blocks.line_of_bad_byte(record) if blocks.bad_bytes else None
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
        self.bad_bytes = deque[tuple[int, int]]()  # the offset and line of those seen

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
        for sentence in sentences:
            if self._lines:
                offset, text = sentence
                for found in re.finditer(_REPLACEMENT, text):
                    if line := self._lines.popleft():
                        self.bad_bytes.append((offset + found.start(), line))
            yield sentence

    def line_of_bad_byte(self, record: Record) -> int | None:
        """Return the line of a sentence's first bad byte. Call this for the sentences in order."""
        while self.bad_bytes and self.bad_bytes[0][0] < record.offset + len(record.text):
            offset, line = self.bad_bytes.popleft()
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
    return file.suffix in _TEXT_SUFFIXES


RAW_TEXT = Format(name="raw text", recognises=_is_text, read=_read_text, is_one_document=True)


def _read_semeval(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield each sentence with its lemmas. The folder `corpus1` is their corpus and grouping 1."""
    lemma_path = _lemma_file(path) or path
    corpus = _corpus_folder(path).name
    numbered = re.fullmatch(r"corpus(\d+)", corpus)
    grouping = numbered[1] if numbered else None

    token_lines = _lines(path, dialect.encoding)
    lemma_lines = _lines(lemma_path, dialect.encoding)
    for line, (text, lemmas) in enumerate(zip_longest(token_lines, lemma_lines), 1):
        if text is None or lemmas is None:
            extra = text or lemmas
            if isinstance(extra, Skip) or (extra or "").strip():
                raise InputError(
                    f"{path} and {lemma_path} are not parallel: only one has a line {line}."
                )
        if isinstance(text, Skip):
            yield text
        elif isinstance(lemmas, Skip):
            yield lemmas
        else:
            sentence = unicodedata.normalize("NFC", (text or "").strip())
            yield Record(sentence, line=line, lemmas=lemmas or "", corpus=corpus, grouping=grouping)


def _lines(path: Path, encoding: str | None) -> Iterator[str | Skip]:
    """Yield a file's lines. A stray carriage return ends none, unless the file has no other end."""
    with open_text(path, encoding, newline="") as file:
        has_line_feeds = "\n" in file.read(_CHARACTERS_TO_JUDGE_BY)
    return read_lines(path, encoding, newline="\n" if has_line_feeds else None)


def _corpus_folder(path: Path) -> Path:
    return path.absolute().parent.parent


def _lemma_file(path: Path) -> Path | None:
    """Return the partner of a token file, if `path` is one."""
    if path.absolute().parts[-2] != "token":
        return None
    lemma_folder = _corpus_folder(path) / "lemma"
    return lemma_folder / path.name if lemma_folder.is_dir() else None


def _is_semeval(file: Preview) -> bool:
    return file.suffix in _TEXT_SUFFIXES and _lemma_file(file.path) is not None


def _semeval_root(path: Path) -> Path:
    """Return the folder above `corpus1/token/<file>`, or else the one that holds `token/`."""
    corpus = _corpus_folder(path)
    return corpus.parent if corpus.name.startswith("corpus") else corpus


SEMEVAL = Format(
    name="SemEval-2020 Task 1",
    recognises=_is_semeval,
    read=_read_semeval,
    partners=lambda path: [_lemma_file(path) or path],
    data_set_root=_semeval_root,
)
