"""Scanned pages in ALTO, and the METS file that describes their issue or book."""

import json
import logging
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.dates import catalogue_date
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import format_suffix, unpacked_name
from polyseme.readers.prose import ProsePassage, passage_records
from polyseme.readers.records import MOST_CHARACTERS, TOO_LONG, Dialect, Items, Record, Skip
from polyseme.readers.tables.columns import ExtraColumns
from polyseme.readers.xml_events import Attributes, read_xml_events, skip_element, whole_element
from polyseme.types import PAGES_OF

log = logging.getLogger(__name__)

_PATH_OF_FIELD = {
    "title": "titleInfo/title",
    "author": "name[@type='personal']/displayForm",
    "place": "originInfo/place/placeTerm[@type='text']",
    "publisher": "originInfo/publisher",
}

_MARGINS = ("TopMargin", "BottomMargin")  # which hold running heads and page numbers
_LONGEST_TITLE = 80  # characters, in the name of a document
_HYPHENS = "-\xad¬‐‑⸗="


def is_named_as_mets(path: Path) -> bool:
    """Say whether a file is named as libraries name METS files."""
    return "mets" in path.name.lower() and format_suffix(path) in (".xml", ".mets")


def _read_alto(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a page, as part of the issue or book whose METS file lists it."""
    shared = file_record(path, name, dialect)
    if issue := _issue_of_page(path):
        columns = ExtraColumns()
        metadata = columns.metadata(issue.fields.items())
        shared = replace(shared, document=issue.name, metadata=metadata)
        columns.warn(name)
        if date := catalogue_date(issue.dates, dialect):
            shared = replace(shared, date=date, dated_by="METS files")
    return passage_records(_passages(path, shared, dialect), dialect)


def _passages(path: Path, shared: Record, dialect: Dialect) -> Iterator[ProsePassage | Skip]:
    block = _Block()
    events = read_xml_events(path, dialect.encoding)
    for kind, tag, attributes in events:
        if kind == "start":
            if tag == "String":
                block.add_string(attributes)
            elif tag == "HYP":
                block.add_hyphen()
            elif tag in _MARGINS:
                skip_element(events)
        elif kind == "end":
            if tag == "TextLine":
                block.end_line()
            elif tag == "TextBlock" and not block.is_inside_word:
                yield block.passage(shared)
                block = _Block()
    yield block.passage(shared)


class _Block:
    """The words of a text block, or of several if a word runs from one into the next.

    Attributes:
        is_inside_word: Whether the last string was the first part of a word.
    """

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._size = 0
        self._whole_word = ""  # as the file spells out the word that the last string began
        self.is_inside_word = False

    def add_string(self, attributes: Attributes) -> None:
        """Add a word, or a part of one."""
        content = " ".join(attributes.get("CONTENT", "").split())
        part = attributes.get("SUBS_TYPE")
        whole_word = " ".join(attributes.get("SUBS_CONTENT", "").split())
        self._size += len(content) + len(whole_word) + 1
        if not content or self._size > MOST_CHARACTERS:
            return
        if self.is_inside_word and (part == "HypPart2" or not self._whole_word):
            first_part = self._pieces.pop().rstrip(_HYPHENS)
            # The parts may have punctuation that the whole word lacks.
            are_whole = self._whole_word in first_part + content
            self._pieces += [first_part, content] if are_whole else [self._whole_word]
        elif part != "HypPart2" or not whole_word:  # or else it was read with its first part
            self._end_word()
            self._pieces += ["" if self._is_at_line_start() else " ", content]
        self.is_inside_word = part == "HypPart1"
        self._whole_word = whole_word if self.is_inside_word else ""

    def add_hyphen(self) -> None:
        """Note that the last word goes on in the next line."""
        self.is_inside_word = not self._is_at_line_start()

    def end_line(self) -> None:
        """End a line. If its last word has a plain hyphen, the rules for raw text judge that."""
        if not self.is_inside_word and not self._is_at_line_start():
            self._pieces.append("\n")

    def passage(self, shared: Record) -> ProsePassage | Skip:
        """Return the block's text."""
        if self._size > MOST_CHARACTERS:
            return Skip(TOO_LONG, 0)
        self._end_word()
        return ProsePassage(shared, "".join(self._pieces))

    def _end_word(self) -> None:
        """Complete a word whose second part lies elsewhere, as on the next page."""
        if self.is_inside_word and self._whole_word:
            self._pieces[-1] = self._whole_word

    def _is_at_line_start(self) -> bool:
        return not self._pieces or self._pieces[-1] == "\n"


@dataclass
class _Issue:
    """What a METS file describes.

    Attributes:
        path: The file.
        pages: The names of the files that it lists.
        dates: Its date, as the file spells it.
        fields: Its metadata.
    """

    path: Path
    pages: set[str] = field(default_factory=set)
    dates: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Its name as a document, which is the same however its pages are given."""
        title = self.fields.get("title", self.path.parent.name)[:_LONGEST_TITLE]
        return f"{' '.join([title, *self.dates[:1]])} {PAGES_OF}{self.path.name})"


def _issue_of_page(page: Path) -> _Issue | None:
    """Return the issue whose METS file lists a page, from the page's folder or the one above."""
    for folder in page.absolute().parents[:2]:
        # One folder may hold many issues, so only those next to the page by name are read.
        names = _mets_names(folder, _changed_at(folder))
        position = bisect(names, page.name)
        for name in names[max(0, position - 1) : position + 1]:
            issue = _read_issue(folder / name, _changed_at(folder / name))
            if unpacked_name(page).name in issue.pages:
                return issue
    return None


def _description(page: Path) -> str:
    """Return all that a page's records take from its METS file."""
    issue = _issue_of_page(page)
    return json.dumps([issue.dates, issue.fields]) if issue else ""


def _changed_at(path: Path) -> int:
    """Return the time of a file's last change, by which the caches below stay fresh."""
    return path.stat().st_mtime_ns if path.exists() else 0


@lru_cache(maxsize=8)
def _mets_names(folder: Path, changed_at: int) -> list[str]:
    paths = folder.glob("*[mM][eE][tT][sS]*")
    return sorted(path.name for path in paths if is_named_as_mets(path) and path.is_file())


@lru_cache(maxsize=8)
def _read_issue(path: Path, changed_at: int) -> _Issue:
    issue = _Issue(path)
    events = read_xml_events(path, None)
    try:
        for kind, tag, attributes in events:
            if kind == "start" and tag == "FLocat":
                links = [link for name, link in attributes.items() if name.endswith("href")]
                # A Windows path may have either kind of slash.
                names = (Path(PureWindowsPath(link).name) for link in links)
                issue.pages.update(unpacked_name(name).name for name in names)
            elif kind == "start" and tag == "mods" and not issue.dates:  # later ones are articles
                _describe(issue, whole_element(path, tag, attributes, events))
    except InputError as error:
        log.warning("%s Its pages are read without it.", error)
        return _Issue(path)
    return issue


def _describe(issue: _Issue, description: Element) -> None:
    for origin in description.findall("originInfo"):
        edition = origin.get("eventType", "") + origin.findtext("edition", "")
        if "digit" in edition.lower() or "electronic" in edition.lower():
            description.remove(origin)
    issue.dates = [date.text or "" for date in description.findall("originInfo/dateIssued")]
    for column, path in _PATH_OF_FIELD.items():
        if value := " ".join(description.findtext(path, "").split()):
            issue.fields.setdefault(column, value)


def _is_alto(file: Preview) -> bool:
    return file.xml_root == "alto"


ALTO = Format(
    name="ALTO",
    recognises=_is_alto,
    read=_read_alto,
    description=_description,
    is_one_document=True,
)
