"""What a TEI header says of its text: who wrote it, what it is called, and who speaks in it."""

import re
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from polyseme.readers.corpora.tei.dates import date_of_text, printed_sources
from polyseme.readers.records import Dialect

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
