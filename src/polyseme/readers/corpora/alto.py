"""ALTO: the words that were recognised on a scanned page, in any version of the schema."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.mets import issue_of_page
from polyseme.readers.corpora.passages import Passage, passage_records
from polyseme.readers.extra_columns import ExtraColumns
from polyseme.readers.file_dates import file_record
from polyseme.readers.header_fields import first_readable_date
from polyseme.readers.limits import MOST_CHARACTERS, TOO_LONG
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.xml_events import Attributes, read_xml_events, skip_element

_MARGINS = ("TopMargin", "BottomMargin")  # which hold running heads and page numbers
_HYPHENS = "-\xad¬‐‑⸗="


def read_alto(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a page, dated by the METS file that lists it or else by its name."""
    shared = file_record(path, name, dialect)
    if issue := issue_of_page(path):
        columns = ExtraColumns()
        shared = replace(shared, metadata=columns.metadata(issue.fields.items()))
        columns.warn(name)
        if date := first_readable_date(issue.dates, dialect):
            shared = replace(shared, date=date, dated_by="METS files")
    return passage_records(_passages(path, shared, dialect), dialect)


def _passages(path: Path, shared: Record, dialect: Dialect) -> Iterator[Passage | Skip]:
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

    def passage(self, shared: Record) -> Passage | Skip:
        """Return the block's text."""
        if self._size > MOST_CHARACTERS:
            return Skip(TOO_LONG, 0)
        self._end_word()
        return Passage(shared, "".join(self._pieces))

    def _end_word(self) -> None:
        """Complete a word whose second part lies elsewhere, as on the next page."""
        if self.is_inside_word and self._whole_word:
            self._pieces[-1] = self._whole_word

    def _is_at_line_start(self) -> bool:
        return not self._pieces or self._pieces[-1] == "\n"


def _is_alto(file: Preview) -> bool:
    return file.xml_root == "alto"


FORMAT = Format(name="ALTO", recognises=_is_alto, read=read_alto)
