"""The date of a TEI text, among the dates of its encoding, its editions and its author."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from polyseme.readers.header_fields import date_range, first_readable_date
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
        spellings.append(date_range(first, last))
    spellings.append("".join(element.itertext()))
    return first_readable_date(spellings, dialect)


def _first_year(date: str) -> int:
    year = _FIRST_YEAR.search(date)
    return int(year[0]) if year else 0
