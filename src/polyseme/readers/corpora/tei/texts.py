"""The texts in a TEI file, each with its own header."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from polyseme.readers.corpora.passages import Passage
from polyseme.readers.corpora.tei.body import Body
from polyseme.readers.corpora.tei.dates import dates_of
from polyseme.readers.corpora.tei.header import Header
from polyseme.readers.extra_columns import ExtraColumns
from polyseme.readers.file_dates import file_record
from polyseme.readers.records import Dialect, NotACorpusError, Skip
from polyseme.readers.xml_events import (
    Attributes,
    Events,
    read_xml_events,
    rest_of_element,
    skip_element,
    whole_element,
)

_TEXTS = ("TEI", "TEI.2", "tei", "tei.2")
_HEADED = (*_TEXTS, "teiCorpus", "teiCorpus.2")
# The lists lie in <standOff>, whose other content may be as long as the text.
_DESCRIPTIONS = ("teiHeader", "listEvent", "listPerson")


def read_passages(path: Path, name: str, dialect: Dialect) -> Iterator[Passage | Skip]:
    """Yield the paragraphs and tokenised sentences of each body in a file."""
    of_file = file_record(path, name, dialect)
    document = name
    headers = [Header()]  # one for each corpus or text that is open, after an empty one
    columns = ExtraColumns()
    inner_texts = 0
    has_text = False
    events = read_xml_events(path, dialect.encoding)
    for kind, tag, attributes in events:
        if kind == "end" and tag in _HEADED:
            headers.pop()
        if kind != "start":
            continue
        if tag in _HEADED:
            if tag in _TEXTS and len(headers) > 1:
                inner_texts += 1
                document = _id(attributes) or f"{name}, text {inner_texts}"
            headers.append(headers[-1].inherited())
        elif tag in _DESCRIPTIONS:
            headers[-1].add(whole_element(path, tag, attributes, events), dialect)
        elif tag == "front" and not headers[-1].date:
            headers[-1].date = _date_on_title_page(path, rest_of_element(events), dialect)
        elif tag in ("front", "back"):
            skip_element(events)
        elif tag == "body":
            header = headers[-1]
            shared = replace(of_file, document=document)
            shared.metadata = columns.metadata(header.fields.items())
            if header.date:
                shared = replace(shared, date=header.date, dated_by="TEI headers")
            body = Body(shared, header.speakers, columns)
            for passage in body.passages(rest_of_element(events)):
                has_text = True
                yield passage
    columns.warn(name)
    if not has_text:
        raise NotACorpusError(f"{path} is TEI, but has no text in a <body>.")


def _id(attributes: Attributes) -> str:
    return (attributes.get("xml:id") or attributes.get("id", "")).strip()


def _date_on_title_page(path: Path, front: Events, dialect: Dialect) -> str | None:
    dates: list[str] = []
    for kind, tag, attributes in front:
        if kind == "start" and tag == "docDate" and not dates:
            dates = dates_of([whole_element(path, tag, attributes, front)], dialect)
    return dates[0] if dates else None
