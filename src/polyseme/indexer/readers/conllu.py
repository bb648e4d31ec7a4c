"""CoNLL-U, with its lemmas, parts of speech and multi-word tokens."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from polyseme.indexer.readers.decoding import NOT_UNICODE, UNDECODED, open_text
from polyseme.indexer.readers.limits import TOO_LONG, bounded_lines
from polyseme.indexer.readers.spelled_dates import date_of_file, read_date
from polyseme.indexer.records import BadRowError, Dialect, Items, Record, Skip
from polyseme.types import Span
from polyseme.words import fold, tidy

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_COLUMNS = 10


@dataclass
class _Word:
    line: int
    form: str
    lemma: str
    pos: str


@dataclass
class _Token:
    """What stands in the text. `don't` and `du` each hold two words."""

    form: str
    has_space: bool
    last: int = 0  # the number of the last word of a multi-word token
    words: list[_Word] = field(default_factory=list)


def read_conllu(path: Path, name: str, dialect: Dialect) -> Items:
    document, date = name, (file_date := date_of_file(path, name, dialect.date_order))
    with open_text(path, lenient=True) as file:
        numbered = enumerate(bounded_lines(file), 1)
        for is_blank, block in groupby(numbered, lambda own: bool(own[1] and own[1].isspace())):
            if is_blank:
                continue
            sentence = _Sentence()
            try:
                for number, line in block:
                    sentence.add(number, line)
            except BadRowError as error:
                yield Skip(f"{error}, which costs its sentence", number)
                sentence.tokens.clear()
            if {"newdoc", "newdoc id"} & sentence.comments.keys():
                document = sentence.comments.get("newdoc id") or f"{name}, line {number}"
                date = file_date
            if "date" in sentence.comments:
                try:
                    date = read_date(sentence.comments["date"], dialect.date_order)
                except BadRowError as error:
                    date = None
                    yield Skip(f"{error.args[0]}, so its text has none", number, *error.args[1:])
            yield from sentence.usages(document, date)


class _Sentence:
    def __init__(self) -> None:
        self.comments: dict[str, str] = {}
        self.tokens: list[_Token] = []

    def add(self, number: int, line: str | None) -> None:
        if line is None or UNDECODED.search(line):
            raise BadRowError(TOO_LONG if line is None else NOT_UNICODE)
        line = unicodedata.normalize("NFC", line).strip().lstrip("\ufeff")
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            self.comments[key.strip()] = value.strip()
            return
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) != _COLUMNS or not (id := _ID.fullmatch(cells[0])) or not cells[1]:
            raise BadRowError("the line is not an id and nine more tab-separated columns")
        if id[1] == "1" and id[2] != "." and any(token.words for token in self.tokens):
            raise BadRowError("a new sentence starts without a blank line")
        token = _Token(cells[1], "SpaceAfter=No" not in cells[9].split("|"))
        word = _Word(number, cells[1], cells[2], cells[4] if cells[3] == "_" else cells[3])
        if id[2] == "-":
            token.last = int(id[3])
            self.tokens.append(token)
        elif not id[2]:  # 5.1 is a word that was left unsaid
            if not (self.tokens and int(id[1]) <= self.tokens[-1].last):
                self.tokens.append(token)
            self.tokens[-1].words.append(word)

    def usages(self, document: str, date: str | None) -> Iterator[Record]:
        text = self.comments.get("text", "")
        if (starts := self._starts_in(text)) is None:
            text = "".join(token.form + " " * token.has_space for token in self.tokens).rstrip()
            starts = self._starts_in(text)
        for token, start in zip(self.tokens, starts or (), strict=True):
            for word, span in zip(token.words, _spans(token, start), strict=True):
                if word.pos != "PUNCT" and any(map(str.isalpha, word.form)):
                    lemma = fold(word.form) if word.lemma in ("_", "") else tidy(word.lemma)
                    pos = None if word.pos in ("_", "") else word.pos
                    yield Record(
                        text, (span,), word.line, word=lemma, pos=pos, date=date, document=document
                    )

    def _starts_in(self, text: str) -> list[int] | None:
        """None unless the tokens follow each other in `text`, with only white space between."""
        starts, end = [], 0
        for token in self.tokens:
            start = text.find(token.form, end)
            if start < 0 or text[end:start].strip():
                return None
            starts.append(start)
            end = start + len(token.form)
        return starts


def _spans(token: _Token, start: int) -> Iterator[Span]:
    """Words that spell their token each get their own part of it, and others all of it."""
    is_spelled = "".join(word.form for word in token.words) == token.form
    for word in token.words:
        yield start, start + len(word.form if is_spelled else token.form)
        start += len(word.form) * is_spelled
