"""METS: the description of a newspaper's issue or of a book, beside its ALTO pages."""

import logging
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from polyseme.errors import InputError
from polyseme.readers.compression import unpacked_name
from polyseme.readers.decoding import format_suffix
from polyseme.readers.xml_events import read_xml_events, whole_element

log = logging.getLogger(__name__)

_PATH_OF_FIELD = {
    "title": "titleInfo/title",
    "author": "name[@type='personal']/displayForm",
    "place": "originInfo/place/placeTerm[@type='text']",
    "publisher": "originInfo/publisher",
}


@dataclass
class Issue:
    """What a METS file describes.

    Attributes:
        pages: The names of the files that it lists.
        dates: Its date, as the file spells it.
        fields: Its metadata.
    """

    pages: set[str] = field(default_factory=set)
    dates: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


def is_named_as_mets(path: Path) -> bool:
    """Say whether a file is named as libraries name METS files."""
    return "mets" in path.name.lower() and format_suffix(path) in (".xml", ".mets")


def issue_of_page(page: Path) -> Issue | None:
    """Return the issue whose METS file lists a page, from the page's folder or the one above."""
    for path in _nearest_mets_files(page.absolute()):
        issue = _read_issue(path, _changed_at(path))
        if unpacked_name(page).name in issue.pages:
            return issue
    return None


def _nearest_mets_files(page: Path) -> Iterator[Path]:
    """Yield those that are next to a page by name, since one folder may hold many issues."""
    for folder in page.parents[:2]:
        names = _mets_names(folder, _changed_at(folder))
        position = bisect(names, page.name)
        for name in names[max(0, position - 1) : position + 1]:
            yield folder / name


def _changed_at(path: Path) -> int:
    """Return the time of a file's last change, by which the caches below stay fresh."""
    return path.stat().st_mtime_ns if path.exists() else 0


@lru_cache(maxsize=8)
def _mets_names(folder: Path, changed_at: int) -> list[str]:
    paths = folder.glob("*[mM][eE][tT][sS]*")
    return sorted(path.name for path in paths if is_named_as_mets(path) and path.is_file())


@lru_cache(maxsize=8)
def _read_issue(path: Path, changed_at: int) -> Issue:
    issue = Issue()
    events = read_xml_events(path, None)
    try:
        for kind, tag, attributes in events:
            if kind == "start" and tag == "FLocat":
                links = [link for name, link in attributes.items() if name.endswith("href")]
                # A Windows path may have either kind of slash.
                issue.pages.update(
                    unpacked_name(Path(PureWindowsPath(link).name)).name for link in links
                )
            elif kind == "start" and tag == "mods" and not issue.dates:  # later ones are articles
                _describe(issue, whole_element(path, tag, attributes, events))
    except InputError as error:
        log.warning("%s Its pages are read without it.", error)
        return Issue()
    return issue


def _describe(issue: Issue, description: Element) -> None:
    for origin in description.findall("originInfo"):
        edition = origin.get("eventType", "") + origin.findtext("edition", "")
        if "digit" in edition.lower() or "electronic" in edition.lower():
            description.remove(origin)
    issue.dates = [date.text or "" for date in description.findall("originInfo/dateIssued")]
    for column, path in _PATH_OF_FIELD.items():
        if value := " ".join(description.findtext(path, "").split()):
            issue.fields.setdefault(column, value)
