"""What a TEI header says of its text: its date, its author, its title and its speakers."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from xml.etree.ElementTree import Element

from polyseme.readers.dates import catalogue_date, spelled_range
from polyseme.readers.dates.names import BY_FILE
from polyseme.readers.records import Dialect, Record
from polyseme.readers.xml_events import Attributes
from polyseme.text.dates import DateRange, date_range, day_range, year_of

_SOURCES = ("bibl", "biblStruct", "biblFull", "recording")
_DIGITAL = re.compile(
    r"digit|electronic|online|\be-?(book|text)|proje[ck]t gutenberg|wikisource|internet archive"
    r"|google|text archive|access(ed|_?date|$)|retriev|download|encod|transcri(bed|ption)",
    re.IGNORECASE,
)
_FIRST_DIGITAL_YEAR = 1971
_ORIGINAL = re.compile("first|orig", re.IGNORECASE)
_FIRST_PUBLISHED = re.compile(
    r"(?:(?:first|originally) (?:published|printed|edition)|erst(?:druck|ausgabe)|première édition)"
    r"[^\d.]{0,40}(1\d{3})\b",
    re.IGNORECASE,
)
_NOT_ABOUT_THE_SOURCE = (
    *_SOURCES,
    *("author", "editor", "respStmt", "persName", "name", "title", "series", "seriesStmt"),
    *("note", "notesStmt", "availability", "ref", "relatedItem", "sourceDesc"),
)
_EVENTS_OF_A_TEXT = ("written", "premiere", "print")
# Where a header says outright when the text came about.
_ORIGINS = (
    "profileDesc/creation//date",
    "profileDesc/creation//origDate",
    "profileDesc/creation[@date]",
    "fileDesc/sourceDesc//origDate",
    "fileDesc/sourceDesc//origin//date",
)
_LETTER = "profileDesc/correspDesc/correspAction"

_BESIDE_A_NAME = ("idno", "note", "affiliation", "email", "ptr", "birth", "death")
_EDITION_IN_TITLE = re.compile(r" ?: ELTeC edition$", re.IGNORECASE)


@dataclass
class Description:
    """The description of a text or a corpus."""

    fields: dict[str, str] = field(default_factory=dict)  # its metadata
    speakers: ChainMap[str, dict[str, str]] = field(default_factory=ChainMap)  # theirs, by id
    own_date: str | None = None  # when it was written, spoken or first published
    print_date: str | None = None  # of its source, which may be a later edition
    setting: str | None = None  # when a speech was made, or else when a story takes place
    has_source: bool = False  # whether its body sets a source apart from what is said of it
    has_letters: bool = False  # with dates of their own

    def inherited(self) -> "Description":
        """Return what holds for each text of this corpus. Its title and its date are its own."""
        fields = {column: value for column, value in self.fields.items() if column != "title"}
        return Description(fields, self.speakers.new_child())

    def add(self, header: Element, dialect: Dialect) -> None:
        """Take in a <teiHeader>, or a list of events or people that stands beside one."""
        self.fields = self.fields | _fields(header)
        for person in [*header.iter("person"), *header.iter("personGrp")]:
            if person_id := person.get("xml:id") or person.get("id"):
                self.speakers[person_id] = _speaker_fields(person, person_id)

        settings = header.findall("profileDesc/settingDesc//date")
        own = [date for date in settings if "parla." in date.get("ana", "")]  # a sitting
        own += [element for path in _ORIGINS for element in header.findall(path)]
        own += [event for event in header.iter("event") if event.get("type") in _EVENTS_OF_A_TEXT]
        own += [plain for plain in header.findall("profileDesc/creation") if not len(plain)]
        own += filter(_is_original, header.findall("fileDesc/sourceDesc//date"))
        sources = [source for source in _printed_sources(header) if not _is_edited(source, header)]
        originals = _dates_of(_own(filter(_is_original, sources), "date"), dialect)
        dates = [self.own_date, *_dates_of(own, dialect), *originals]
        if sent := _dates_of(header.findall(f"{_LETTER}[@type='sent']/date"), dialect):
            dates.append(date_range(min(sent, key=day_range), max(sent, key=day_range)))
        self.own_date = _first_to_end(dates)
        printed = [] if originals else _dates_of(_own(sources, "date"), dialect)
        printed += _FIRST_PUBLISHED.findall(" ".join(_texts(sources)))
        self.print_date = _first_to_end([self.print_date, *printed])
        self.setting = _first_to_end([self.setting, *_dates_of(settings, dialect)])

    def dated(self, of_file: Record, title_page: str | None, *, is_whole_file: bool) -> Record:
        """Give a file's record the text's date, unless the file's name has an earlier print's."""
        is_named = is_whole_file and of_file.dated_by == BY_FILE and not self.own_date
        printed = _first_to_end([self.print_date, title_page])
        if printed and is_named and _first_to_end([printed, of_file.date]) != printed:
            return of_file
        date = min(filter(None, [self.own_date, printed]), key=year_of, default=self.setting)
        return replace(of_file, date=date, dated_by="TEI headers") if date else of_file

    def may_hold(self, date: str) -> bool:
        """Say whether a letter of this date may be a part of it, and not merely of its story."""
        span = self.own_date and DateRange.parse(self.own_date)
        return not span or (date != self.own_date and span.contains(*day_range(date)))

    def speaker_fields(self, who: str) -> dict[str, str]:
        """Return the metadata of a speech, given its label or the ids of its speakers."""
        ids = who.split()
        if all(one in self.speakers for one in ids):
            who = "; ".join(self.speakers[one]["speaker"] for one in ids)
        return self.speakers.get(" ".join(ids), {"speaker": who.strip()})


def date_of(attributes: Attributes, texts: Iterable[str], dialect: Dialect) -> str | None:
    """Return the date in an element's attributes or its text. Of one bound alone, that bound."""
    given = {name.removesuffix("-iso"): value for name, value in attributes.items()}
    first = given.get("from") or given.get("notBefore", "")
    last = given.get("to") or given.get("notAfter", "")
    spellings = [given.get(name, "") for name in ("when", "value", "date")]
    if first and last:
        spellings.append(spelled_range(first, last))
    return catalogue_date([*spellings, *texts, last, first], dialect)


def _dates_of(elements: Iterable[Element], dialect: Dialect) -> list[str]:
    """Return the dates that elements give, where they are readable and not of a digital copy."""
    kept = (own for own in elements if not _DIGITAL.search(own.get("type", "")))
    return [date for own in kept if (date := date_of(own.attrib, _texts([own]), dialect))]


def _texts(elements: Iterable[Element]) -> list[str]:
    return [" ".join("".join(element.itertext()).split()) for element in elements]


def _first_to_end(dates: Iterable[str | None]) -> str | None:
    """Return the earliest date. An exact one thus goes before a range that holds it."""
    known = sorted(filter(None, dates), key=day_range, reverse=True)
    return min(known, key=lambda date: day_range(date)[1], default=None)


def _printed_sources(header: Element) -> list[Element]:
    """Return the sources of a text that are not digital editions, with a first edition first."""
    described = header.iterfind("fileDesc/sourceDesc//*")
    sources = [source for source in described if source.tag in _SOURCES and not _is_digital(source)]
    return sorted(sources, key=_is_original, reverse=True)


def _is_original(source: Element) -> bool:
    return _ORIGINAL.search(source.get("type", "")) is not None


def _is_digital(source: Element) -> bool:
    signs = [source.get("type", ""), source.text or "", *(child.tail or "" for child in source)]
    signs += _texts(_own([source], "publisher", "distributor", "edition"))
    dates = _dates_of(_own([source], "date"), Dialect())
    is_old = any(year_of(date) < _FIRST_DIGITAL_YEAR for date in dates)
    return not (_is_original(source) or is_old) and any(map(_DIGITAL.search, signs))


def _is_edited(source: Element, header: Element) -> bool:
    """Say whether a source is an editor's edition of an author, and is not said to be the first."""
    has_editor = any(own.get("role", "editor") == "editor" for own in _own([source], "editor"))
    is_first = _is_original(source) or any(own.get("n") == "1" for own in _own([source], "edition"))
    authors = [*_own([source], "author"), *header.findall("fileDesc/titleStmt/author")]
    return has_editor and not is_first and bool(authors)


def _own(sources: Iterable[Element], *tags: str) -> Iterator[Element]:
    """Yield the elements that describe sources, and not their authors or their own sources."""
    for child in chain.from_iterable(sources):
        if child.tag in tags:
            yield child
        elif child.tag not in _NOT_ABOUT_THE_SOURCE:
            yield from _own([child], *tags)


def _fields(header: Element) -> dict[str, str]:
    source = next(iter(_printed_sources(header)), Element("bibl"))
    titles = header.findall("fileDesc/titleStmt/title")
    titles = [title for title in titles if title.get("type", "main") == "main"] or titles
    terms = header.findall("profileDesc/textClass/keywords//term")
    genres = {term for term in terms if "genre" in term.get("type", "").lower()}
    fields = {
        "author": _names(header.findall("fileDesc/titleStmt/author") or source.iter("author")),
        "author-gender": _attribute(header, "profileDesc/textDesc/authorGender", "key"),
        "title": _EDITION_IN_TITLE.sub("", "".join(_texts(titles[:1]))),
        "genre": _names(term for term in terms if term in genres),
        "keywords": _names(term for term in terms if term not in genres),
        "language": _attribute(header, "profileDesc/langUsage/language", "ident"),
        "publisher": _names(source.iter("publisher")),
        "place": _names(source.iter("pubPlace")),
        "sender": _names(header.findall(f"{_LETTER}[@type='sent']/persName")),
        "recipient": _names(header.findall(f"{_LETTER}[@type='received']/persName")),
    }
    return {column: value for column, value in fields.items() if value}


def _speaker_fields(person: Element, person_id: str) -> dict[str, str]:
    names = person.findall("persName") or person.findall("name")
    gender = person.get("sex") or person.get("gender") or _attribute(person, "sex", "value")
    return {"speaker": _names(names[:1]) or person_id, "speaker-gender": gender.strip()}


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
    parts = [("" if own.tag in _BESIDE_A_NAME else _name(own), own.tail or "") for own in element]
    return " ".join([element.text or "", *chain.from_iterable(parts)])
