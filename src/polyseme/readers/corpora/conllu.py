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
_NO_VALUE = ("_", "")
_DOCUMENT_PREFIX = re.compile(r"^(meta::|newdoc[ _])")
_NOT_METADATA = ("newdoc", "newdoc id", "date", "meta::date")


def _read_conllu(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the words. A document's header and a `date` hold for the sentences after them too."""
    of_file = file_record(path, name, dialect)
    shared = of_file
    header: dict[str, str] = {}
    columns = ExtraColumns()
    for number, sentence in enumerate(_sentences(path, dialect.encoding)):
        line = sentence.last_line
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
            if date := date_in_fields(fields, dialect):
                shared = _dated(shared, date)
        if spelled := comments.get("date", comments.get("meta::date")):
            try:
                shared = _dated(shared, read_date(spelled, dialect.date_order))
            except BadRowError as error:
                shared = _dated(shared, None)
                yield Skip(f"{error.reason}, so its text has none", line, error.detail)
        elif "date" in comments:
            shared = _dated(shared, None)
        if not sentence.fault:
            yield from sentence.usages(shared, dialect.language)
    columns.warn(name)


def _dated(shared: Record, date: str | None) -> Record:
    return replace(shared, date=date, dated_by="CoNLL-U comments" if date else None)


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


@dataclass
class _Word:
    """A line with a plain number for its id."""

    line: int
    id: str
    form: str
    lemma: str
    pos: str
    goes_with: str | None  # the id of the word that this is a stray piece of


@dataclass
class _TokenLine:
    """What stands in the text. `don't` and `du` each hold two words."""

    form: str
    has_space: bool
    last_word: int = 0  # its number, in a multi-word token
    words: list[_Word] = field(default_factory=list)


class _Sentence:
    """The lines between two blank ones, read up to the first that is bad.

    Attributes:
        comments: The value of each comment of the form `# key = value`.
        fault: What is wrong with the last line read, if anything.
        last_line: The number of the last line read.
    """

    def __init__(self, columns: Sequence[str], lines: Iterable[tuple[int, str | Skip]]) -> None:
        self._columns = columns
        self._tokens: list[_TokenLine] = []
        self.comments: dict[str, str] = {}
        self.fault: str | None = None
        self.last_line = 0
        try:
            for number, line in lines:
                self.last_line = number
                self._add_line(number, line)
        except BadRowError as error:
            self.fault = error.reason

    def usages(self, shared: Record, language: str) -> Iterator[Record]:
        """Yield a record for each word that has a letter and is not punctuation."""
        text = self.comments.get("text", "")
        starts = self._token_starts(text)
        if starts is None:
            forms = (f"{token.form} " if token.has_space else token.form for token in self._tokens)
            text = "".join(forms).rstrip()
            starts = self._token_starts(text) or []
        placed_words: list[tuple[_Word, Span]] = []
        for token, start in zip(self._tokens, starts, strict=True):
            placed_words += zip(token.words, _word_spans(token, start), strict=True)

        for pieces, spans in _whole_words(placed_words):
            head = pieces[0]
            form = "".join(piece.form for piece in pieces)
            if head.pos == "PUNCT" or not any(map(str.isalpha, form)):
                continue
            lemma = _lemma(pieces, form, language)
            word = lemma if "#" in form else _COMPOUND_MARK.sub("", lemma)
            whole_span = (spans[0][0], spans[-1][1])
            yield Record(
                text,
                (whole_span,),
                head.line,
                word=word,
                pos=None if head.pos in _NO_VALUE else head.pos,
                date=shared.date,
                document=shared.document,
                metadata=shared.metadata,
                dated_by=shared.dated_by,
                former_span=spans[0] if len(spans) > 1 else None,
            )

    def _add_line(self, number: int, line: str | Skip) -> None:
        if isinstance(line, Skip):
            raise BadRowError(line.reason)
        line = unicodedata.normalize("NFC", line).strip().lstrip("\ufeff")
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            self.comments[key.strip()] = value.strip()
            return

        cells = [cell.strip() for cell in line.split("\t")]
        row = dict.fromkeys(_COLUMNS, "_") | dict(zip(self._columns, cells, strict=False))
        numbers = _ID.fullmatch(row["ID"])
        if len(cells) != len(self._columns) or not numbers or not row["FORM"]:
            raise BadRowError(
                f"the line is not {len(self._columns)} tab-separated columns with an id and a form"
            )
        if numbers["unsaid"]:
            return
        if numbers["first"] == "1" and any(token.words for token in self._tokens):
            raise BadRowError("a new sentence starts without a blank line")

        has_space = "SpaceAfter=No" not in row["MISC"].split("|")
        if numbers["last"]:
            self._tokens.append(_TokenLine(row["FORM"], has_space, int(numbers["last"])))
            return
        if not self._tokens or int(numbers["first"]) > self._tokens[-1].last_word:
            self._tokens.append(_TokenLine(row["FORM"], has_space))
        pos = row["XPOS"] if row["UPOS"] == "_" else row["UPOS"]
        goes_with = row["HEAD"] if row["DEPREL"] == "goeswith" else None
        word = _Word(number, row["ID"], row["FORM"], row["LEMMA"], pos, goes_with)
        self._tokens[-1].words.append(word)

    def _token_starts(self, text: str) -> list[int] | None:
        """Return where the tokens start, or None unless only white space lies between them."""
        starts = []
        end = 0
        for token in self._tokens:
            start = text.find(token.form, end)
            if start < 0 or text[end:start].strip():
                return None
            starts.append(start)
            end = start + len(token.form)
        return starts


def _sentences(path: Path, encoding: str | None) -> Iterator[_Sentence]:
    lines = read_lines(path, encoding)
    first_line = next(lines, "\n")
    header = _PLUS_HEADER.match(first_line) if isinstance(first_line, str) else None
    columns = header[1].upper().split() if header else _COLUMNS
    if "ID" not in columns or "FORM" not in columns:
        raise InputError(f"{path} needs the columns ID and FORM. Its global.columns lacks one.")
    numbered = enumerate(chain([first_line], lines), 1)
    for is_blank, block in groupby(numbered, lambda pair: str(pair[1]).isspace()):
        if not is_blank:
            yield _Sentence(columns, block)


def _word_spans(token: _TokenLine, start: int) -> Iterator[Span]:
    """Yield a part of the token for each word if they spell it, and else all of it for each."""
    words_spell_token = "".join(word.form for word in token.words) == token.form
    for word in token.words:
        if words_spell_token:
            yield start, start + len(word.form)
            start += len(word.form)
        else:
            yield start, start + len(token.form)


def _whole_words(placed: Iterable[tuple[_Word, Span]]) -> list[tuple[list[_Word], list[Span]]]:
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


def _lemma(pieces: list[_Word], form: str, language: str) -> str:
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
