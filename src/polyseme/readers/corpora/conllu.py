"""CoNLL-U and CoNLL-U Plus, with their lemmas, parts of speech and multi-word tokens."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.usage_files import TABLE_SUFFIXES
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED, open_text
from polyseme.readers.limits import TOO_LONG, bounded_lines
from polyseme.readers.records import BadRowError, Dialect, Items, Record, Skip
from polyseme.readers.spelled_dates import date_of_file, read_date
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Span

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_PLUS_HEADER = re.compile(r"\ufeff?#\s*global\.columns\s*=(.*)")
_COMPOUND_MARK = re.compile(r"(?<=[\w-])#(?=[\w-])")
_NO_VALUE = ("_", "")


@dataclass
class _Word:
    line: int
    id: str
    form: str
    lemma: str
    pos: str
    goes_with: str | None  # the id of the word that this is a stray piece of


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
        columns = _columns(path, next(bounded_lines(file), None))
        file.seek(0)
        numbered = enumerate(bounded_lines(file), 1)
        for is_blank, block in groupby(numbered, lambda own: bool(own[1] and own[1].isspace())):
            if is_blank:
                continue
            sentence = _Sentence(columns)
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


def _columns(path: Path, first_line: str | None) -> Sequence[str]:
    """Return the ten usual columns, or those that a CoNLL-U Plus file names."""
    if not (header := _PLUS_HEADER.match(first_line or "")):
        return _COLUMNS
    columns = header[1].upper().split()
    if not {"ID", "FORM"} <= set(columns):
        raise InputError(f"{path} needs the columns ID and FORM. Its global.columns lacks one.")
    return columns


class _Sentence:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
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
        row = dict.fromkeys(_COLUMNS, "_") | dict(zip(self._columns, cells, strict=False))
        id = _ID.fullmatch(row["ID"])
        if len(cells) != len(self._columns) or not id or not row["FORM"]:
            raise BadRowError(
                f"the line is not {len(self._columns)} tab-separated columns with an id and a form"
            )
        if id[1] == "1" and id[2] != "." and any(token.words for token in self.tokens):
            raise BadRowError("a new sentence starts without a blank line")
        token = _Token(row["FORM"], "SpaceAfter=No" not in row["MISC"].split("|"))
        pos = row["XPOS"] if row["UPOS"] == "_" else row["UPOS"]
        goes_with = row["HEAD"] if row["DEPREL"] == "goeswith" else None
        word = _Word(number, row["ID"], row["FORM"], row["LEMMA"], pos, goes_with)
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
        placed = (
            (word, span)
            for token, start in zip(self.tokens, starts or (), strict=True)
            for word, span in zip(token.words, _spans(token, start), strict=True)
        )
        for pieces, spans in _whole_words(placed):
            head = pieces[0]
            form = "".join(piece.form for piece in pieces)
            if head.pos != "PUNCT" and any(map(str.isalpha, form)):
                lemma = _lemma(pieces, form)
                word = lemma if "#" in form else _COMPOUND_MARK.sub("", lemma)
                yield Record(
                    text,
                    ((spans[0][0], spans[-1][1]),),
                    head.line,
                    word=word,
                    marked_word=None if word == lemma else lemma,
                    pos=None if head.pos in _NO_VALUE else head.pos,
                    date=date,
                    document=document,
                    former_span=spans[0] if spans[1:] else None,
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


def _whole_words(placed: Iterator[tuple[_Word, Span]]) -> list[tuple[list[_Word], list[Span]]]:
    """Group the pieces of words that were written apart by mistake, as in `with out`."""
    words: list[tuple[list[_Word], list[Span]]] = []
    head_id = None
    for word, span in placed:
        if word.goes_with is None or word.goes_with != head_id:
            head_id = word.id
            words.append(([], []))
        pieces, spans = words[-1]
        pieces.append(word)
        spans.append(span)
    return words


def _lemma(pieces: list[_Word], form: str) -> str:
    head = pieces[0]
    if head.lemma in _NO_VALUE:
        return fold_word(form)
    if len(pieces) == 1 or fold_word(head.lemma) != fold_word(head.form):
        return normalise_word(head.lemma)
    # The first piece should have the whole lemma, but older treebanks give each piece its own.
    lemmas = [piece.form if piece.lemma in _NO_VALUE else piece.lemma for piece in pieces]
    whole = [lemma for lemma in lemmas if fold_word(lemma) == fold_word(form)]
    return normalise_word(whole[0] if whole else "".join(lemmas))


def _spans(token: _Token, start: int) -> Iterator[Span]:
    """Words that spell their token each get their own part of it, and others all of it."""
    is_spelled = "".join(word.form for word in token.words) == token.form
    for word in token.words:
        yield start, start + len(word.form if is_spelled else token.form)
        start += len(word.form) * is_spelled


_SUFFIXES = (".conllu", ".conllup", ".cupt")
_FIRST_WORDS = re.compile(rb"(?m)\A\W*global\.columns\s*=|^1\t([^\t\n]+\t){8}[^\t\n]+\n2[\t-]")


def _is_conllu(file: Preview) -> bool:
    if file.suffix in _SUFFIXES:
        return True
    return file.suffix not in TABLE_SUFFIXES and _FIRST_WORDS.search(file.start) is not None


FORMAT = Format(name="CoNLL-U", recognises=_is_conllu, read=read_conllu, may_split_tokens=True)
