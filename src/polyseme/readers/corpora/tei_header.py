"""What a TEI header says of its text: its date, its author, its title and its speakers."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from polyseme.readers.dates.written import first_readable_date, spelled_range
from polyseme.readers.records import Dialect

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
_FIRST_YEAR = re.compile(r"-?\d+")


def date_of_text(description: Element, dialect: Dialect) -> str | None:
    """Return the earliest time that a description gives for writing, speaking or printing it."""
    settings = description.findall("profileDesc/settingDesc//date")
    elements = [date for date in settings if "parla." in date.get("ana", "")]  # a sitting
    elements += [element for path in _ORIGINS for element in description.findall(path)]
    events = description.iter("event")
    elements += [event for event in events if event.get("type") in _EVENTS_OF_A_TEXT]
    sources = printed_sources(description)
    originals = [source for source in sources if _is_original(source)]
    printed = _printing_dates(originals, dialect) or _printing_dates(sources, dialect)
    # A setting is when a speech was made, but may be when a story takes place. So it comes last.
    dates = dates_of(elements, dialect) + printed or dates_of(settings, dialect)
    return min(dates, key=_first_year, default=None)


def dates_of(elements: Iterable[Element], dialect: Dialect) -> list[str]:
    """Return the dates that elements give in their attributes or their text, where readable."""
    return [date for element in elements if (date := _date(element, dialect))]


def printed_sources(header: Element) -> list[Element]:
    """Return the sources of a text that are not digital editions, with a first edition first."""
    described = header.iterfind("fileDesc/sourceDesc//*")
    sources = [source for source in described if source.tag in _SOURCES and not _is_digital(source)]
    return sorted(sources, key=_is_original, reverse=True)


def _printing_dates(sources: Iterable[Element], dialect: Dialect) -> list[str]:
    return dates_of((date for source in sources for date in _own(source, "date")), dialect)


def _is_original(source: Element) -> bool:
    return _ORIGINAL.search(source.get("type", "")) is not None


def _is_digital(source: Element) -> bool:
    signs = [source.get("type", ""), source.text or ""]
    signs += [child.tail or "" for child in source]
    for tag in ("publisher", "distributor", "edition"):
        signs += ["".join(element.itertext()) for element in _own(source, tag)]
    return not _is_original(source) and any(map(_DIGITAL.search, signs))


def _own(source: Element, tag: str) -> Iterator[Element]:
    """Yield the elements of a source that describe it, and not its author or its own source."""
    for child in source:
        if child.tag == tag:
            yield child
        elif child.tag not in _NOT_ABOUT_THE_SOURCE:
            yield from _own(child, tag)


def _date(element: Element, dialect: Dialect) -> str | None:
    if _DIGITAL.search(element.get("type", "")):
        return None
    first = element.get("from") or element.get("notBefore")
    last = element.get("to") or element.get("notAfter")
    spellings = [element.get(name, "") for name in ("when", "when-iso", "value", "date")]
    if first and last:
        spellings.append(spelled_range(first, last))
    spellings.append("".join(element.itertext()))
    return first_readable_date(spellings, dialect)


def _first_year(date: str) -> int:
    year = _FIRST_YEAR.search(date)
    return int(year[0]) if year else 0


_BESIDE_A_NAME = ("idno", "note", "affiliation", "email", "ptr", "birth", "death")
_EDITION_IN_TITLE = re.compile(r" ?: ELTeC edition$", re.IGNORECASE)


@dataclass
class Header:
    """The description of a text or a corpus.

    Attributes:
        fields: Its metadata.
        speakers: The metadata of each person's speeches, by the person's id.
        date: The date of the text.
    """

    fields: dict[str, str] = field(default_factory=dict)
    speakers: ChainMap[str, dict[str, str]] = field(default_factory=ChainMap)
    date: str | None = None

    def inherited(self) -> "Header":
        """Return what holds for each text of this corpus. Its title and its date are its own."""
        fields = {column: value for column, value in self.fields.items() if column != "title"}
        return Header(fields, self.speakers.new_child())

    def add(self, description: Element, dialect: Dialect) -> None:
        """Take in a <teiHeader>, or a list of events or people that stands beside one."""
        self.fields = self.fields | _fields(description)
        self.date = date_of_text(description, dialect) or self.date
        for person in [*description.iter("person"), *description.iter("personGrp")]:
            if person_id := person.get("xml:id") or person.get("id"):
                self.speakers[person_id] = _speaker_fields(person, person_id)


def _fields(header: Element) -> dict[str, str]:
    sources = printed_sources(header)
    authors = header.findall("fileDesc/titleStmt/author") or _in_first(sources, "author")
    terms = header.findall("profileDesc/textClass/keywords//term")
    letter = "profileDesc/correspDesc/correspAction"
    fields = {
        "author": _names(authors),
        "author-gender": _attribute(header, "profileDesc/textDesc/authorGender", "key"),
        "title": _title(header),
        "genre": _names(filter(_is_genre, terms)),
        "keywords": _names(term for term in terms if not _is_genre(term)),
        "language": _attribute(header, "profileDesc/langUsage/language", "ident"),
        "publisher": _names(_in_first(sources, "publisher")),
        "place": _names(_in_first(sources, "pubPlace")),
        "sender": _names(header.findall(f"{letter}[@type='sent']/persName")),
        "recipient": _names(header.findall(f"{letter}[@type='received']/persName")),
    }
    return {column: value for column, value in fields.items() if value}


def _is_genre(term: Element) -> bool:
    return "genre" in term.get("type", "").lower()


def _speaker_fields(person: Element, person_id: str) -> dict[str, str]:
    names = person.findall("persName") or person.findall("name")
    fields = {"speaker": _names(names[:1]) or person_id}
    gender = person.get("sex") or person.get("gender") or _attribute(person, "sex", "value")
    if gender.strip():
        fields["speaker-gender"] = gender.strip()
    return fields


def _title(header: Element) -> str:
    titles = header.findall("fileDesc/titleStmt/title")
    main_titles = [title for title in titles if title.get("type", "main") == "main"] or titles
    if not main_titles:
        return ""
    return _EDITION_IN_TITLE.sub("", " ".join("".join(main_titles[0].itertext()).split()))


def _in_first(sources: list[Element], tag: str) -> list[Element]:
    return list(sources[0].iter(tag)) if sources else []


def _attribute(parent: Element, path: str, name: str) -> str:
    element = parent.find(path)
    return "" if element is None else element.get(name, "").strip()


def _names(elements: Iterable[Element]) -> str:
    """Return the different names, without the punctuation that catalogues put after them."""
    names = [
        " ".join(_name(element).split()).strip(" ,:;").replace(" ,", ",") for element in elements
    ]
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
