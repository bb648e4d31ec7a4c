"""What a TEI header says of its text: its date, its author, its title and its speakers."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import Element

from polyseme.readers.dates import catalogue_date, spelled_range
from polyseme.readers.records import Dialect
from polyseme.readers.xml_events import Events, whole_element
from polyseme.text.dates import year_of

_SOURCES = ("bibl", "biblStruct", "biblFull", "recording")
_DIGITAL = re.compile(
    r"digit|electronic|online|\be-?(book|text)|gutenberg|wikisource|internet archive|google"
    r"|text archive|access|retriev|download|encod|transcri",
    re.IGNORECASE,
)
_ORIGINAL = re.compile("first|orig", re.IGNORECASE)
_NOT_ABOUT_THE_SOURCE = (
    *_SOURCES,
    *("author", "editor", "respStmt", "persName", "name", "title", "series", "seriesStmt"),
    *("note", "notesStmt", "availability", "ref", "relatedItem", "sourceDesc"),
)
_EVENTS_OF_A_TEXT = ("written", "premiere", "print")
# Where a header says outright when the text came about.
_ORIGINS = (
    "profileDesc/correspDesc/correspAction[@type='sent']/date",
    "profileDesc/creation//date",
    "profileDesc/creation//origDate",
    "profileDesc/creation[@date]",
    "fileDesc/sourceDesc//origDate",
    "fileDesc/sourceDesc//origin//date",
)

_BESIDE_A_NAME = ("idno", "note", "affiliation", "email", "ptr", "birth", "death")
_EDITION_IN_TITLE = re.compile(r" ?: ELTeC edition$", re.IGNORECASE)


@dataclass
class Description:
    """The description of a text or a corpus.

    Attributes:
        fields: Its metadata.
        speakers: The metadata of each person's speeches, by the person's id.
        date: The date of the text.
    """

    fields: dict[str, str] = field(default_factory=dict)
    speakers: ChainMap[str, dict[str, str]] = field(default_factory=ChainMap)
    date: str | None = None

    def inherited(self) -> "Description":
        """Return what holds for each text of this corpus. Its title and its date are its own."""
        fields = {column: value for column, value in self.fields.items() if column != "title"}
        return Description(fields, self.speakers.new_child())

    def add(self, description: Element, dialect: Dialect) -> None:
        """Take in a <teiHeader>, or a list of events or people that stands beside one."""
        self.fields = self.fields | _fields(description)
        self.date = _date_of_text(description, dialect) or self.date
        for person in [*description.iter("person"), *description.iter("personGrp")]:
            if person_id := person.get("xml:id") or person.get("id"):
                self.speakers[person_id] = _speaker_fields(person, person_id)


def date_on_title_page(path: Path, front: Events, dialect: Dialect) -> str | None:
    """Return the first readable <docDate> among the events of a <front>, and use them all up."""
    date = None
    for kind, tag, attributes in front:
        if kind == "start" and tag == "docDate" and not date:
            date = _date(whole_element(path, tag, attributes, front), dialect)
    return date


def _date_of_text(description: Element, dialect: Dialect) -> str | None:
    """Return the earliest time that a description gives for writing, speaking or printing it."""
    settings = description.findall("profileDesc/settingDesc//date")
    elements = [date for date in settings if "parla." in date.get("ana", "")]  # a sitting
    elements += [element for path in _ORIGINS for element in description.findall(path)]
    events = description.iter("event")
    elements += [event for event in events if event.get("type") in _EVENTS_OF_A_TEXT]
    sources = _printed_sources(description)
    originals = [source for source in sources if _is_original(source)]
    printed = _dates_of(_own(originals, "date"), dialect)
    printed = printed or _dates_of(_own(sources, "date"), dialect)
    # A setting is when a speech was made, but may be when a story takes place. So it comes last.
    dates = _dates_of(elements, dialect) + printed or _dates_of(settings, dialect)
    return min(dates, key=year_of, default=None)


def _dates_of(elements: Iterable[Element], dialect: Dialect) -> list[str]:
    """Return the dates that elements give in their attributes or their text, where readable."""
    return [date for element in elements if (date := _date(element, dialect))]


def _date(element: Element, dialect: Dialect) -> str | None:
    if _DIGITAL.search(element.get("type", "")):
        return None
    first = element.get("from") or element.get("notBefore")
    last = element.get("to") or element.get("notAfter")
    spellings = [element.get(name, "") for name in ("when", "when-iso", "value", "date")]
    if first and last:
        spellings.append(spelled_range(first, last))
    spellings.append("".join(element.itertext()))
    return catalogue_date(spellings, dialect)


def _printed_sources(header: Element) -> list[Element]:
    """Return the sources of a text that are not digital editions, with a first edition first."""
    described = header.iterfind("fileDesc/sourceDesc//*")
    sources = [source for source in described if source.tag in _SOURCES and not _is_digital(source)]
    return sorted(sources, key=_is_original, reverse=True)


def _is_original(source: Element) -> bool:
    return _ORIGINAL.search(source.get("type", "")) is not None


def _is_digital(source: Element) -> bool:
    signs = [source.get("type", ""), source.text or ""]
    signs += [child.tail or "" for child in source]
    for tag in ("publisher", "distributor", "edition"):
        signs += ["".join(element.itertext()) for element in _own([source], tag)]
    return not _is_original(source) and any(map(_DIGITAL.search, signs))


def _own(sources: Iterable[Element], tag: str) -> Iterator[Element]:
    """Yield the elements that describe sources, and not their authors or their own sources."""
    for child in chain.from_iterable(sources):
        if child.tag == tag:
            yield child
        elif child.tag not in _NOT_ABOUT_THE_SOURCE:
            yield from _own([child], tag)


def _fields(header: Element) -> dict[str, str]:
    source = next(iter(_printed_sources(header)), Element("bibl"))
    titles = header.findall("fileDesc/titleStmt/title")
    titles = [title for title in titles if title.get("type", "main") == "main"] or titles
    title = " ".join("".join(titles[0].itertext()).split()) if titles else ""
    terms = header.findall("profileDesc/textClass/keywords//term")
    genres = {term for term in terms if "genre" in term.get("type", "").lower()}
    letter = "profileDesc/correspDesc/correspAction"
    fields = {
        "author": _names(header.findall("fileDesc/titleStmt/author") or source.iter("author")),
        "author-gender": _attribute(header, "profileDesc/textDesc/authorGender", "key"),
        "title": _EDITION_IN_TITLE.sub("", title),
        "genre": _names(term for term in terms if term in genres),
        "keywords": _names(term for term in terms if term not in genres),
        "language": _attribute(header, "profileDesc/langUsage/language", "ident"),
        "publisher": _names(source.iter("publisher")),
        "place": _names(source.iter("pubPlace")),
        "sender": _names(header.findall(f"{letter}[@type='sent']/persName")),
        "recipient": _names(header.findall(f"{letter}[@type='received']/persName")),
    }
    return {column: value for column, value in fields.items() if value}


def _speaker_fields(person: Element, person_id: str) -> dict[str, str]:
    names = person.findall("persName") or person.findall("name")
    fields = {"speaker": _names(names[:1]) or person_id}
    gender = person.get("sex") or person.get("gender") or _attribute(person, "sex", "value")
    if gender.strip():
        fields["speaker-gender"] = gender.strip()
    return fields


def _attribute(parent: Element, path: str, name: str) -> str:
    element = parent.find(path)
    return "" if element is None else element.get(name, "").strip()


def _names(elements: Iterable[Element]) -> str:
    """Return the different names, without the punctuation that catalogues put after them."""
    spaced = (" ".join(_name(element).split()) for element in elements)
    names = (name.strip(" ,:;").replace(" ,", ",") for name in spaced)
    return "; ".join(dict.fromkeys(filter(None, names)))


def _name(element: Element) -> str:
    """Return a name with spaces between its parts. Of several forms of it, take the first."""
    forms = element.findall("persName")
    if len(forms) > 1:
        return _name(forms[0])
    parts = [element.text or ""]
    for child in element:
        if child.tag not in _BESIDE_A_NAME:
            parts.append(_name(child))
        parts.append(child.tail or "")
    return " ".join(parts)
