"""The tags and ids that divide a file into documents, and running text that is so divided."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, islice, takewhile
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.dates import date_in_fields
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import read_lines
from polyseme.readers.prose import LOST_TEXT, ProsePassage, has_letter, passage_records
from polyseme.readers.prose.cleaning import without_references
from polyseme.readers.prose.lookalikes import kind_of_data
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.tables.columns import ExtraColumns

_DOCUMENTS = ("text", "doc", "document", "article", "file")
_SPEECHES = ("u", "sp", "speech")
_DESCRIBED = (*_DOCUMENTS, *_SPEECHES, "corpus")  # whose attributes are metadata
_SENTENCES = ("s", "sentence")
_BLOCKS = frozenset([*_DESCRIBED, *_SENTENCES, "p", "paragraph", "head", "div", "chapter", "lg"])
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_UNREADABLE_DATE = "the date can't be read, so its text goes without it"

# A tag, such as <text id="a">, </s> or <g/>. CWB writes each attribute as one: <text_id a>.
STRUCTURE = re.compile(
    r"<(?P<end>/?)(?P<name>[A-Za-z][\w.:-]*+)"
    r"""(?P<attributes>/|\s(?:="[^"]*+"|='[^']*+'|[^<>])*+|(?<=[a-z]) [^=\t/]*|)>"""
)
# Comments, declarations, and the line that starts a text in COHA.
NO_TOKEN = re.compile(
    r"<!--(?:(?!-->).)*+-->|<[!?][^>]*>|# [^\t]*|(?:@@|##)(?P<document>\d+)(?:\t.*)?"
)

# In running text. HTML's tags are left to the rules for that, and any others are no prose.
_MARK = re.compile(
    rf"""(<(?:/?(?:{"|".join(_DOCUMENTS)}|corpus|s|h)|\?xml)(?:\s(?:="[^"<]*+"|[^<>])*+)?>"""
    r"|^(?:(?:@@|##(?=\d{3}))\d+|textID\ttext)(?!\S))",
    re.IGNORECASE,
)
_LINE_ID = re.compile(
    r"(?!\d{4}-\d\d-\d\d\s|\d+\.\d+\s\d+\.\d)"  # a date or two times are a table's columns
    r"(?:(?=\S*?\d)\S*\w\t|\S[^\t]{0,30}\d>?\t|(?![\d.:]+ )\w[\w.:-]*\d )",
    re.ASCII,
)
_LEAST_SHARE_WITH_IDS = 0.8  # of lines, since a text may be empty, or go on in the next
_LINES_OF_A_HEADING = 2
_WITHHELD = " ".join("@" * 10)  # the words that COHA and its kin leave out for copyright


class Stretch(NamedTuple):
    """Tokens or text with no boundary in them."""

    number: int
    shared: Record
    is_one_sentence: bool


class Structure:
    """The state of the tags that are open, as a file's lines go by."""

    def __init__(self, of_file: Record, dialect: Dialect) -> None:
        self._file_name = of_file.document
        self._dialect = dialect
        self._open = [("", of_file)]
        self._run = Stretch(0, of_file, is_one_sentence=False)
        self._attributes: dict[str, dict[str, str]] = {}  # of the last tag of each name
        self._has_documents = False
        self._is_joined = False
        self._skips: list[Skip] = []
        self._extra_columns = ExtraColumns()

    def finish(self) -> list[Skip]:
        """Return the last skips, and warn of metadata that was left out."""
        self._extra_columns.warn(str(self._file_name))
        return self._skips

    def _take_markup(self, text: str, line: int) -> bool:
        """Act on text that is no token, and say whether it was such."""
        if other := NO_TOKEN.fullmatch(text):
            if other["document"]:
                self._enter_document(other["document"])
            return True
        tag = STRUCTURE.fullmatch(text)
        if tag is None:
            return False
        name, _, key = tag["name"].lower().partition("_")
        if name == "g":
            self._is_joined = True
        if name in _DESCRIBED:
            open_names = [open_name for open_name, _ in self._open]
            if name in open_names:  # even at a start tag, since some files leave out the end tags
                del self._open[open_names.index(name) :]
            spelled = tag["attributes"].removesuffix("/")
            pairs = [(key, spelled)] if key else _ATTRIBUTE.findall(spelled)
            fields = {own.lower(): without_references("".join(cut)).strip() for own, *cut in pairs}
            self._attributes[name] = self._attributes.get(name, {}) | fields if key else fields
            if key or not tag["end"]:
                self._start(name, dict(self._attributes[name]), line)
        if name in _BLOCKS:
            self._end_run(is_one_sentence=name in _SENTENCES and not tag["end"])
        return True

    def described(self, shared: Record, fields: dict[str, str], origin: str, line: int) -> Record:
        """Return a record with the date and the metadata that some fields add to it."""
        spelled = fields.get("date") or fields.get("year", "")
        if date := date_in_fields(fields, self._dialect):
            shared = replace(shared, date=date, dated_by=origin)
        elif any(map(str.isdecimal, spelled)):
            self._skips.append(Skip(_UNREADABLE_DATE, line, spelled))
        fields.pop("date", None)
        metadata = self._extra_columns.metadata({**(shared.metadata or {}), **fields}.items())
        return replace(shared, metadata=metadata)

    def _start(self, tag: str, fields: dict[str, str], line: int) -> None:
        shared = self._open[-1][1]
        given_id = fields.pop("id", "") or fields.pop("xml:id", "")
        if tag in _DOCUMENTS:
            is_next = self._has_documents and not any(name in _DOCUMENTS for name, _ in self._open)
            unnamed = f"{self._file_name}, line {line}" if is_next else shared.document
            shared = replace(shared, document=given_id or unnamed)
            self._has_documents = True
        if tag in _SPEECHES and "who" in fields:
            fields.setdefault("speaker", fields.pop("who").lstrip("#"))
        self._open.append((tag, self.described(shared, fields, "the attributes of texts", line)))

    def _enter_document(self, document: str) -> None:
        tag, shared = self._open[-1]
        if document and document != shared.document:
            self._open[-1] = (tag, replace(shared, document=document))
            self._end_run()

    def _end_run(self, *, is_one_sentence: bool = False) -> None:
        self._run = Stretch(self._run.number + 1, self._open[-1][1], is_one_sentence)


class _RunningText(Structure):
    """The prose among a file's tags."""

    def passages(self, path: Path, has_ids: bool) -> Iterator[ProsePassage | Skip]:
        """Yield the text between each two marks, with the fields of the tags around it."""
        for run, pairs in groupby(self._pieces(path, has_ids), itemgetter(0)):
            text = "".join(map(itemgetter(1), pairs))
            yield ProsePassage(run.shared, text.replace(_WITHHELD, LOST_TEXT))
        yield from self.finish()

    def _pieces(self, path: Path, has_ids: bool) -> Iterator[tuple[Stretch, str]]:
        prefix = None
        for number, line in enumerate(read_lines(path, self._dialect.encoding), 1):
            if isinstance(line, Skip):
                self._skips.append(line)
                line = f"{LOST_TEXT}\n"
            elif has_ids and (found := _LINE_ID.match(line)):
                if prefix is None:
                    is_count = found[0] in ("0\t", "1\t")  # as other files may have too
                    prefix = f"{self._file_name}, text " if is_count else ""
                self._enter_document(prefix + found[0].strip())
                line = line[found.end() :]
            for place, piece in enumerate(_MARK.split(line)):
                if place % 2:
                    self._take_markup(piece, number)
                yield self._run, " " if place % 2 else piece


def _read(path: Path, name: str, dialect: Dialect, ids: bool = False) -> Items:
    text = _RunningText(file_record(path, name, dialect), dialect)
    return passage_records(text.passages(path, has_ids=ids), dialect)


def _is_in_tags(file: Preview) -> bool:
    first_lines = islice(filter(None, map(str.strip, file.lines)), _LINES_OF_A_HEADING + 1)
    is_likely = (file.is_plain or file.xml_root == "doc") and any(map(_MARK.match, first_lines))
    return is_likely and not kind_of_data([_MARK.sub("", line) for line in file.lines])


def _has_ids(file: Preview) -> bool:
    lines = list(filter(str.strip, file.lines))
    start = lines[: _LINES_OF_A_HEADING + 1]
    heading = list(takewhile(lambda line: not _LINE_ID.match(line), start))
    if not file.is_plain or heading == start or "\t" in "".join(heading):  # as a header has
        return False
    found = list(filter(None, map(_LINE_ID.match, lines)))
    ids = [own for own, _ in groupby(own[0] for own in found)]
    texts = [own.string[own.end() :] for own in found]
    return (
        (len(ids) > 1 or "\t" in ids[0])  # prose may start with COVID-19
        and len(found) >= _LEAST_SHARE_WITH_IDS * max(len(lines) - 1, len(lines[:2]))
        and len(set(ids)) == len(ids)  # unlike the codes of speakers
        and any(map(has_letter, texts))
        and not kind_of_data(texts)
    )


TEXT_IN_TAGS = Format(name="text in tags or COHA", recognises=_is_in_tags, read=_read)
LINES_WITH_IDS = Format(name="lines with ids", recognises=_has_ids, read=partial(_read, ids=True))
