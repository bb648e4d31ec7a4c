"""Scanned pages in ALTO, and the METS file that describes their issue or book."""

import json
import logging
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree.ElementTree import Element

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format
from polyseme.readers.dates import catalogue_date
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import format_suffix, unpacked_name
from polyseme.readers.prose import ProsePassage, passage_records
from polyseme.readers.records import MOST_CHARACTERS, TOO_LONG, Dialect, Items, Record, Skip
from polyseme.readers.tables.columns import ExtraColumns
from polyseme.readers.xml_events import read_xml_events, skip_element, whole_element
from polyseme.types import PAGES_OF

log = logging.getLogger(__name__)

_PATH_OF_FIELD = {
    "title": "titleInfo/title",
    "author": "name[@type='personal']/displayForm",
    "place": "originInfo/place/placeTerm[@type='text']",
    "publisher": "originInfo/publisher",
}

_MARGINS = ("TopMargin", "BottomMargin")  # which hold running heads and page numbers
_BLOCKS = ("TextBlock", "ComposedBlock")
_PARTS = ("HypPart1", "HypPart2")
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
    paragraphs = _paragraphs(path, dialect.encoding)
    return passage_records((_passage(strings, shared) for strings in paragraphs), dialect)


@dataclass(slots=True)
class _String:
    """A word, or a part of one."""

    space: str  # before it
    content: str
    whole: str  # the word, if the file spells it out
    is_rest: bool
    goes_on: bool


def _paragraphs(path: Path, encoding: str | None) -> Iterator[list[_String]]:
    """Yield the strings of each block in reading order, with any that its last word runs into."""
    blocks: list[list[_String]] = [[]]
    opened: list[tuple[str, int]] = []  # the id and the first block of each open element
    held = {"": range(1)}  # the blocks in each element, by its id
    order = Element("ReadingOrder")
    sequels: dict[str, str] = {}
    space = " "
    events = read_xml_events(path, encoding)
    for kind, tag, attributes in events:
        if kind != "start":
            if kind == "end" and tag in _BLOCKS:
                name, first = opened.pop()
                held[f"#{len(held)}" if name in held else name] = range(first, len(blocks))
        elif tag == "String" and (content := " ".join(attributes.get("CONTENT", "").split())):
            part = attributes.get("SUBS_TYPE")
            whole = " ".join(attributes.get("SUBS_CONTENT", "").split()) if part in _PARTS else ""
            blocks[-1].append(_String(space, content, whole, part == _PARTS[1], part == _PARTS[0]))
            space = " "
        elif tag == "HYP" and blocks[-1] and space == " ":
            blocks[-1][-1].goes_on = True
        elif tag == "TextLine":
            space = "\n"  # after a plain hyphen, the rules for raw text say if the word goes on
        elif tag in _BLOCKS:
            opened.append((attributes.get("ID", ""), len(blocks)))
            blocks.append([])
            sequels.setdefault(attributes.get("ID", "#"), attributes.get("IDNEXT", "#"))
        elif tag == "ReadingOrder":
            order = whole_element(path, tag, attributes, events)
        elif tag in _MARGINS:
            skip_element(events)

    strings: list[_String] = []
    for number, is_sequel in _in_order(held, order, sequels):
        if block := blocks[number]:
            if not (strings and strings[-1].goes_on and (is_sequel or block[0].is_rest)):
                yield strings
                strings = []
            strings += block
            block.clear()  # since an element around it holds it too
    yield strings


def _in_order(
    held: dict[str, range], order: Element, sequels: dict[str, str]
) -> Iterator[tuple[int, bool]]:
    """Yield the blocks, and whether the file says of each that it continues the one before."""
    for group in order.iter("OrderedGroup"):
        sequels.update(pairwise(" ".join(ref.get("REF", "#") for ref in group).split()))
    stated = " ".join(ref.get("REF", "") for ref in order.iter("ElementRef")).split()
    followers = set(sequels.values())
    firsts = [name for name in held if len(held[name]) == 1 or sequels.get(name) in held]
    for first in [*stated, *(name for name in firsts if name not in followers), *held]:
        name = first
        while name in held:
            yield from ((number, name != first) for number in held.pop(name))
            name = sequels.get(name, "#")


def _passage(strings: list[_String], shared: Record) -> ProsePassage | Skip:
    """Join the parts of each word. One whose rest lies elsewhere is as the file spells it out."""
    pieces = [""]
    for before, string in pairwise([_String("", "", "", False, False), *strings]):
        begun = "" if before.is_rest else before.whole
        if before.goes_on and (string.is_rest or not begun):
            first_part = (before.content if begun else pieces[-1]).rstrip(_HYPHENS)
            if begun in first_part + string.content:  # with any punctuation that it lacks
                pieces[-1:] = [first_part, string.content]
        elif not (string.is_rest and string.whole):  # or else it was read with its first part
            pieces += [string.space, string.whole or string.content]
    is_cut = bool(strings) and strings[-1].goes_on and not strings[-1].whole
    text = "".join(pieces).lstrip() + "-" * is_cut  # so that only a dictionary joins it to the next
    return Skip(TOO_LONG, 0) if len(text) > MOST_CHARACTERS else ProsePassage(shared, text)


class _Issue(NamedTuple):
    """What a METS file describes, and the names of the files that it lists."""

    name: str  # as a document, which is the same however its pages are given
    dates: list[str]
    fields: dict[str, str]
    pages: set[str]


def _issue_of_page(page: Path) -> _Issue | None:
    """Return the issue whose METS file lists a page, from the page's folder or the one above."""
    for folder in page.absolute().parents[:2]:
        # One folder may hold many issues, so only those next to the page by name are read.
        names = _mets_names(folder, _changed_at(folder))
        position = bisect(names, page.name)
        for name in names[max(0, position - 1) : position + 1]:
            issue = _read_issue(folder / name, _changed_at(folder / name))
            if issue and unpacked_name(page).name in issue.pages:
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
    return sorted(own.name for own in folder.glob("*") if is_named_as_mets(own) and own.is_file())


@lru_cache(maxsize=8)
def _read_issue(path: Path, changed_at: int) -> _Issue | None:
    pages: set[str] = set()
    dates: list[str] = []
    fields: dict[str, str] = {}
    events = read_xml_events(path, None)
    try:
        for kind, tag, attributes in events:
            if kind == "start" and tag == "FLocat":
                links = [link for name, link in attributes.items() if name.endswith("href")]
                # A Windows path may have either kind of slash.
                pages.update(unpacked_name(Path(PureWindowsPath(own).name)).name for own in links)
            elif kind == "start" and tag == "mods" and not dates:  # later ones are articles
                dates = _describe(whole_element(path, tag, attributes, events), fields)
    except InputError as error:
        log.warning("%s Its pages are read without it.", error)
        return None
    title = fields.get("title", path.parent.name)[:_LONGEST_TITLE]
    return _Issue(f"{' '.join([title, *dates[:1]])} {PAGES_OF}{path.name})", dates, fields, pages)


def _describe(description: Element, fields: dict[str, str]) -> list[str]:
    """Add to `fields` what they lack, and return the dates of issue."""
    for origin in description.findall("originInfo"):
        edition = origin.get("eventType", "") + origin.findtext("edition", "")
        if "digit" in edition.lower() or "electronic" in edition.lower():
            description.remove(origin)
    for column, path in _PATH_OF_FIELD.items():
        if value := " ".join(description.findtext(path, "").split()):
            fields.setdefault(column, value)
    return [date.text or "" for date in description.findall("originInfo/dateIssued")]


ALTO = Format(
    name="ALTO",
    recognises=lambda file: file.xml_root == "alto",
    read=_read_alto,
    description=_description,
    is_one_document=True,
)
