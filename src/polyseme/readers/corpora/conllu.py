"""CoNLL-U and CoNLL-U Plus, with their lemmas, parts of speech and multi-word tokens."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.dates import date_in_fields, read_date
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import read_lines
from polyseme.readers.prose.cleaning import without_references
from polyseme.readers.records import BadRowError, Dialect, Items, Record, Skip
from polyseme.readers.tables import TABLE_SUFFIXES
from polyseme.readers.tables.columns import MOST_COLUMNS, ExtraColumns
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Span

_SUFFIXES = (".conllu", ".conllup", ".cupt")
# The header of CoNLL-U Plus, or word 1 in ten columns with word 2 below it.
_TYPICAL_START = re.compile(rb"(?m)\A\W*global\.columns\s*=|^1\t([^\t\n]+\t){8}[^\t\n]+\n2[\t-]")
_SIGNS = (b"global.columns", b"\n2\t", b"\n2-")  # of that start, and far quicker to look for
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_PLUS_HEADER = re.compile(r"\ufeff?#\s*global\.columns\s*=(.*)")
# 5 is a word, 5-6 a token of several words, and 5.1 a word that was left unsaid.
_ID = re.compile(r"(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9})|\.(?P<unsaid>[0-9]{1,9}))?")
_COMPOUND_MARK = re.compile(r"(?<=[\w-])#(?=[\w-])")
_NO_VALUE = ("_", "", "__UNDEF__")
_DOCUMENT_PREFIX = re.compile(r"^(meta::|newdoc[ _])")
_NOT_METADATA = ("newdoc", "newdoc id", "date", "meta::date")


def _read_conllu(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the words. A document's header and a `date` hold for the sentences after them too."""
    of_file = file_record(path, name, dialect)
    shared = of_file
    header: dict[str, str] = {}
    columns = ExtraColumns()
    for number, sentence in enumerate(_sentences(path, dialect.encoding)):
        line = sentence.line
        if sentence.fault:
            yield Skip(f"{sentence.fault}, which costs its sentence", line)
        comments = sentence.comments
        is_new_document = "newdoc" in comments or "newdoc id" in comments
        if is_new_document:
            shared = replace(of_file, document=comments.get("newdoc id") or f"{name}, line {line}")
            header = {}
        if fields := _header_fields(comments, header, is_first=is_new_document or number == 0):
            header |= fields
            shared = replace(shared, metadata=columns.metadata(header.items()))
            header = dict(islice(header.items(), MOST_COLUMNS))
        date = (fields and date_in_fields(fields, dialect)) or shared.date
        if (spelled := comments.get("date", comments.get("meta::date"))) is not None:
            try:
                date = read_date(spelled, dialect.date_order)
            except BadRowError as error:
                date = None
                yield Skip(f"{error.reason}, so its text has none", line, error.detail)
        if date != shared.date:
            shared = replace(shared, date=date, dated_by="CoNLL-U comments")
        if not sentence.fault:
            yield from _usages(sentence, shared, dialect.language)
    columns.warn(name)


def _header_fields(
    comments: Mapping[str, str], header: Mapping[str, str], *, is_first: bool
) -> dict[str, str]:
    """Return the comments that describe the document, and new values for those that did before."""
    fields = {}
    is_in_header = is_first
    for key, value in comments.items():
        column = _DOCUMENT_PREFIX.sub("", key).lower()
        if key in ("sent_id", "text") or key.startswith("newpar"):
            is_in_header = False
        elif key.startswith("global.") or key in _NOT_METADATA:
            continue
        elif value and (is_in_header or column in header or _DOCUMENT_PREFIX.match(key)):
            fields[column] = value
    return fields


@dataclass(slots=True)
class _Token:
    """A word, or what stands in the text for several, as `don't` and `du` do."""

    line: int
    id: str  # that of the word which it is a stray piece of, if it is
    form: str
    lemma: str
    pos: str
    has_space: bool
    last_word: int  # its number, in a token of several
    words: list["_Token"] = field(default_factory=list)


class _Sentence:
    """The lines between two blank ones, read up to the first that has a `fault`."""

    def __init__(self, columns: Sequence[str], lines: Iterable[tuple[int, str | Skip]]) -> None:
        self.tokens: list[_Token] = []
        self.comments: dict[str, str] = {}
        for self.line, text in lines:
            self.fault = text.reason if isinstance(text, Skip) else self._add(text, columns)
            if self.fault:
                break

    def _add(self, line: str, columns: Sequence[str]) -> str | None:
        line = unicodedata.normalize("NFC", line).strip().lstrip("\ufeff")
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            self.comments[key.strip()] = without_references(value).strip()
            return None
        cells = map(without_references, line.split("\t")) if "&" in line else line.split("\t")
        row = dict(zip(columns, map(str.strip, cells), strict=False))
        numbers = _ID.fullmatch(row.get("ID", ""))
        if line.count("\t") != len(columns) - 1 or not numbers or not row["FORM"]:
            return f"the line is not {len(columns)} tab-separated columns with an id and a form"
        if numbers["unsaid"]:
            return None
        if numbers["first"] == "1" and any(own.words or not own.last_word for own in self.tokens):
            return "a new sentence starts without a blank line"
        token = _Token(
            self.line,
            row.get("HEAD", "") if row.get("DEPREL") == "goeswith" else row["ID"],
            row["FORM"],
            row.get("LEMMA", ""),
            row.get("XPOS" if row.get("UPOS", "_") == "_" else "UPOS", ""),
            "SpaceAfter=No" not in row.get("MISC", "").split("|"),
            int(numbers["last"] or 0),
        )
        is_held = self.tokens and int(numbers["first"]) <= self.tokens[-1].last_word
        (self.tokens[-1].words if is_held else self.tokens).append(token)
        return None


def _sentences(path: Path, encoding: str | None) -> Iterator[_Sentence]:
    lines = read_lines(path, encoding)
    first_line = next(lines, "\n")
    header = _PLUS_HEADER.match(first_line) if isinstance(first_line, str) else None
    columns = header[1].upper().split() if header else _COLUMNS
    if "ID" not in columns or "FORM" not in columns:
        raise InputError(f"{path} needs the columns ID and FORM. Its global.columns lacks one.")
    blocks = groupby(enumerate(chain([first_line], lines), 1), lambda pair: str(pair[1]).isspace())
    return (_Sentence(columns, block) for is_blank, block in blocks if not is_blank)


def _usages(sentence: _Sentence, shared: Record, language: str) -> Iterator[Record]:
    """Yield a record for each word that has a letter, even one written apart as `with out`."""
    text = sentence.comments.get("text", "")
    if not (placed := _placed(sentence.tokens, text)):
        text = "".join(token.form + " " * token.has_space for token in sentence.tokens).rstrip()
        placed = _placed(sentence.tokens, text)
    for _, parts in groupby(placed, lambda pair: pair[0].id):
        pieces, spans = zip(*parts, strict=True)
        form = "".join([piece.form for piece in pieces])
        if pieces[0].pos == "PUNCT" or not any(map(str.isalpha, form)):
            continue
        lemma = _lemma(pieces, form, language)
        yield Record(
            text,
            ((spans[0][0], spans[-1][1]),),
            pieces[0].line,
            word=lemma if "#" in form else _COMPOUND_MARK.sub("", lemma),
            pos=None if pieces[0].pos in _NO_VALUE else pieces[0].pos,
            date=shared.date,
            document=shared.document,
            metadata=shared.metadata,
            dated_by=shared.dated_by,
            former_span=spans[0] if len(spans) > 1 else None,
        )


def _placed(tokens: Iterable[_Token], text: str) -> list[tuple[_Token, Span]]:
    """Return the words with their spans, unless more than white space lies between the tokens."""
    placed = []
    end = 0
    for token in tokens:
        start = text.find(token.form, end)
        if start < 0 or text[end:start].strip():
            return []
        end = start + len(token.form)
        # Its words each get a part of it if they spell it, and else all of it.
        is_spelled = token.words and "".join(word.form for word in token.words) == token.form
        for word in token.words or [token]:
            placed.append((word, (start, start + len(word.form) if is_spelled else end)))
            start += len(word.form) if is_spelled else 0
    return placed


def _lemma(pieces: Sequence[_Token], form: str, language: str) -> str:
    """Return the lemma of a whole word, or its form if the file gives none."""
    head = pieces[0]
    if head.lemma in _NO_VALUE:
        return fold_word(form, language)
    if len(pieces) == 1 or fold_word(head.lemma, language) != fold_word(head.form, language):
        return normalise_word(head.lemma)
    # The first piece should have the whole lemma, but older treebanks give each piece its own.
    lemmas = [piece.form if piece.lemma in _NO_VALUE else piece.lemma for piece in pieces]
    whole = [lemma for lemma in lemmas if fold_word(lemma, language) == fold_word(form, language)]
    return normalise_word(whole[0] if whole else "".join(lemmas))


def _is_conllu(file: Preview) -> bool:
    if file.suffix in _SUFFIXES:
        return True
    if file.suffix in TABLE_SUFFIXES or not any(sign in file.start for sign in _SIGNS):
        return False
    return _TYPICAL_START.search(file.start) is not None


CONLLU = Format(name="CoNLL-U", recognises=_is_conllu, read=_read_conllu)
