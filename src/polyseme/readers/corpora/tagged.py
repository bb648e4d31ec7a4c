"""A tagger's output: vertical text with a token on each line, and running `word_TAG` text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.tagged_layout import (
    NO_TOKEN,
    STRUCTURE,
    Columns,
    Layout,
    has_token_on_each_line,
    is_table_of_tokens,
    is_vertical,
    tagged_layout,
    vertical_layout,
)
from polyseme.readers.dates.names import file_record
from polyseme.readers.dates.written import date_in_fields
from polyseme.readers.decoding import read_lines
from polyseme.readers.prose.cleaning import without_references
from polyseme.readers.prose.passages import (
    LOST_TEXT,
    Passage,
    Word,
    passage_records,
    split_sentences,
)
from polyseme.readers.records import Dialect, Items, NotACorpusError, Record, Skip
from polyseme.readers.tables import TABLE_SUFFIXES
from polyseme.readers.tables.fields import ExtraColumns

_DOCUMENTS = ("text", "doc", "document", "article", "file")
_SPEECHES = ("u", "sp", "speech")
_DESCRIBED = (*_DOCUMENTS, *_SPEECHES, "corpus")  # whose attributes are metadata
_SENTENCES = ("s", "sentence")
_BLOCKS = frozenset([*_DESCRIBED, *_SENTENCES, "p", "paragraph", "head", "div", "chapter", "lg"])
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_LEMMA_WITH_CLASS = re.compile(r".+-[a-zA-Z]")
_QUOTED_QUOTATION_MARK = '""""'  # as spreadsheets and pandas save that token
_FORM_ALONE = Columns()
_UNREADABLE_DATE = "the date can't be read, so its text goes without it"


class _Run(NamedTuple):
    """Tokens with no boundary among them."""

    number: int
    shared: Record
    is_one_sentence: bool


def read_passages(
    path: Path, name: str, dialect: Dialect, lines: Iterable[str | Skip], layout: Layout
) -> Iterator[Passage | Skip]:
    """Yield the sentences among a file's lines, each with the fields of the tags around it."""
    reader = _Reader(file_record(path, name, dialect), dialect, layout)
    for run, pairs in groupby(reader.words(lines), itemgetter(0)):
        words = map(itemgetter(1), pairs)
        for sentence in split_sentences(words, is_one_sentence=run.is_one_sentence):
            yield Passage(run.shared, sentence)
            yield from reader.take_skips()
    yield from reader.take_skips()
    reader.extra_columns.warn(name)


class _Reader:
    """The state of the tags that are open, as a file's lines go by."""

    def __init__(self, of_file: Record, dialect: Dialect, layout: Layout) -> None:
        self._file_name = of_file.document
        self._dialect = dialect
        self._layout = layout
        self._open = [("", of_file)]
        self._run = _Run(0, of_file, is_one_sentence=False)
        self._has_documents = False
        self._is_joined = False
        self._skips: list[Skip] = []
        self.extra_columns = ExtraColumns()

    def take_skips(self) -> list[Skip]:
        """Return the skips since the last call."""
        skips = self._skips
        self._skips = []
        return skips

    def words(self, lines: Iterable[str | Skip]) -> Iterator[tuple[_Run, Word]]:
        """Yield each token with its run."""
        layout = self._layout
        for number, line in enumerate(lines, 1):
            if isinstance(line, Skip):
                self._skips.append(line)
                yield self._run, Word(LOST_TEXT)
                continue
            line = line.strip().lstrip("\ufeff")
            if not line or line == layout.header:
                self._end_run(is_one_sentence=self._run.is_one_sentence)
            elif line[0] not in "<#@" or not self._take_markup(line, number):
                for cells in layout.rows(line):
                    if word := self._word(cells, number):
                        yield self._run, word
                if layout.has_sentence_on_each_line:
                    self._end_run()

    def _word(self, cells: list[str], line: int) -> Word | None:
        columns = self._layout.columns
        if len(cells) == 1:  # a token that the tagger left bare
            columns = _FORM_ALONE
        if columns.document is not None:
            self._enter_document(_cell(cells, columns.document))
        form = _cell(cells, columns.form)
        if not form or (form[0] in "<@" and self._take_markup(form, line)):
            return None
        form = '"' if form == _QUOTED_QUOTATION_MARK else without_references(form)
        lemma = _without_class(without_references(_cell(cells, columns.lemma)), form)
        word = Word(form, lemma, _cell(cells, columns.tag), self._is_joined)
        self._is_joined = False
        return word

    def _take_markup(self, text: str, line: int) -> bool:
        """Act on text that is no token, and say whether it was such."""
        if other := NO_TOKEN.fullmatch(text):
            if other["document"]:
                self._enter_document(other["document"])
            return True
        tag = STRUCTURE.fullmatch(text)
        if tag is None:
            return False
        name = tag["name"].lower()
        if name == "g":
            self._is_joined = True
        if name in _DESCRIBED:
            self._close(name)  # some files leave out the end tags
            if not tag["end"]:
                self._start(name, _attributes(tag["attributes"]), line)
        if name in _BLOCKS:
            self._end_run(is_one_sentence=name in _SENTENCES and not tag["end"])
        return True

    def _start(self, tag: str, fields: dict[str, str], line: int) -> None:
        shared = self._open[-1][1]
        spelled = fields.get("date") or fields.get("year", "")
        if date := date_in_fields(fields, self._dialect):
            shared = replace(shared, date=date, dated_by="the attributes of texts")
        elif any(map(str.isdecimal, spelled)):
            self._skips.append(Skip(_UNREADABLE_DATE, line, spelled))
        fields.pop("date", None)
        given_id = fields.pop("id", "") or fields.pop("xml:id", "")
        if tag in _DOCUMENTS:
            shared = replace(shared, document=given_id or self._unnamed_document(line))
            self._has_documents = True
        if tag in _SPEECHES and "who" in fields:
            fields.setdefault("speaker", fields.pop("who").lstrip("#"))
        metadata = self.extra_columns.metadata({**(shared.metadata or {}), **fields}.items())
        self._open.append((tag, replace(shared, metadata=metadata)))

    def _unnamed_document(self, line: int) -> str | None:
        if not self._has_documents or any(tag in _DOCUMENTS for tag, _ in self._open):
            return self._open[-1][1].document
        return f"{self._file_name}, line {line}"

    def _close(self, tag: str) -> None:
        tags = [name for name, _ in self._open]
        if tag in tags:
            del self._open[tags.index(tag) :]

    def _enter_document(self, document: str) -> None:
        tag, shared = self._open[-1]
        if document and document != shared.document:
            self._open[-1] = (tag, replace(shared, document=document))
            self._end_run()

    def _end_run(self, *, is_one_sentence: bool = False) -> None:
        self._run = _Run(self._run.number + 1, self._open[-1][1], is_one_sentence)


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at].strip() if at is not None and at < len(cells) else ""


def _attributes(text: str) -> dict[str, str]:
    pairs = _ATTRIBUTE.findall(text.removesuffix("/"))
    return {name.lower(): without_references("".join(values)).strip() for name, *values in pairs}


def _without_class(lemma: str, form: str) -> str:
    """Return `crane` for Sketch Engine's `crane-n`, but `vitamin-c` as it is."""
    if not _LEMMA_WITH_CLASS.fullmatch(lemma):
        return lemma
    is_in_form = lemma[-2:].lower() in form.lower() and lemma.count("-") <= form.count("-")
    return lemma if is_in_form else lemma[:-2]


_VERTICAL_SUFFIXES = (".vrt", ".vert", ".wlp")


def read_vertical(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file with a token on each line."""
    return _read(path, name, dialect, vertical_layout)


def read_tagged(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file whose words each have a tag attached, without the tags."""
    return _read(path, name, dialect, tagged_layout)


def _read(
    path: Path, name: str, dialect: Dialect, layout_of: Callable[[list[str]], Layout | None]
) -> Items:
    lines = read_lines(path, dialect.encoding)
    first_lines = _first_lines(lines)
    layout = layout_of([line for line in first_lines if isinstance(line, str)])
    if layout is None:
        raise NotACorpusError(f"{path} starts like tagged text, but its tags can't be read.")
    passages = read_passages(path, name, dialect, chain(first_lines, lines), layout)
    yield from passage_records(passages, dialect)


def _first_lines(lines: Iterator[str | Skip]) -> list[str | Skip]:
    """Take at least the lines that the format was recognised by."""
    first_lines = []
    size = 0
    for line in lines:
        first_lines.append(line)
        size += len(line) if isinstance(line, str) else 1
        if size > 4 * PREVIEW_BYTES:
            break
    return first_lines


def _is_vertical(file: Preview) -> bool:
    if file.suffix in _VERTICAL_SUFFIXES:
        return has_token_on_each_line(file.lines)
    if file.suffix == ".tsv":  # a table never starts with a tag
        return is_vertical(file.lines) if file.xml_root else is_table_of_tokens(file.lines)
    return file.suffix not in TABLE_SUFFIXES and is_vertical(file.lines)


def _is_tagged(file: Preview) -> bool:
    return file.suffix not in TABLE_SUFFIXES and tagged_layout(file.lines) is not None


VERTICAL_FORMAT = Format(name="vertical text", recognises=_is_vertical, read=read_vertical)
TAGGED_FORMAT = Format(name="tagged text", recognises=_is_tagged, read=read_tagged)
