"""TEI, in P5 or P4: the paragraphs of each text's body, who speaks them, and where they stand."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, count, pairwise
from pathlib import Path

from polyseme.readers import xml_events
from polyseme.readers.corpora.base import Format
from polyseme.readers.corpora.tei_header import Description, date_of
from polyseme.readers.corpora.tei_paragraph import QUOTATIONS, Content, Paragraph, Place, Turns
from polyseme.readers.dates.names import file_record
from polyseme.readers.prose import ProsePassage, passage_records
from polyseme.readers.records import Dialect, NotACorpusError, Record, Skip
from polyseme.readers.tables.columns import ExtraColumns
from polyseme.readers.xml_events import Attributes, Events, rest_of_element

_HEADED = ("TEI", "TEI.2", "tei", "tei.2", "teiCorpus", "teiCorpus.2")
# The lists lie in <standOff>, whose other content may be as long as the text.
_DESCRIPTIONS = ("teiHeader", "listEvent", "listPerson")
_DIVISIONS = frozenset(["floatingText", "div", *(f"div{level}" for level in range(8))])
_BLOCKS = _DIVISIONS | {
    *(*_HEADED, "text", "body", "p", "ab", "s", "head", "trailer", "byline", "dateline", "salute"),
    *("signed", "opener", "closer", "postscript", "argument", "epigraph", "lg", "list", "item"),
    *("label", "table", "cell", "castItem", "stage", "sp", "u", "front"),
}
_WITHOUT_OWN_TEXT = _DIVISIONS | {"body", "lg", "sp"}
# The editor's version goes before any other, and a remark is none.
_RANKS = {"lem": -1, "corr": -1, "reg": -1, "expan": -1, "sic": 1, "orig": 1, "abbr": 1}
_REMARKS = ("note", "noteGrp", "wit", "witDetail")
# The types of division.
_LETTER = re.compile("letter|lettre|brief|carta|epist|entry|diary|tagebuch|day$")
_SOURCE = re.compile("edition|original|transcription|textpart")
_COMMENT = re.compile("[ck]omment|translat|introduction|summary|regest|history|description")
_IN_A_PLAY = ("act", "scene")
# The elements whose date is that of the text around them.
_IMPRINTS = ("docDate", "docImprint")
_DATELINES = (*_IMPRINTS, "dateline", "opener", "closer")

_NOT_INCLUDED = "an included file is no whole XML file of its own in the input's folder"
_YEAR = re.compile("[0-9]{4}")
_ROMAN_YEAR = re.compile(r"\bM[. ]*(D[. ]*[CLXVI]|C)[MDCLXVI. ]*$")  # and no doctor's M.D.
_NUMERALS = {"M": 1000, "D": 500, "C": 100, "L": 50, "X": 10, "V": 5, "I": 1}
_FIRST_PRINTED_YEAR = 1450
_LONGEST_DATE = 7  # words
_PIECES_OF_A_LEMMA = 9
_LOOKAHEAD = 1000  # passages, since a letter may be dated at its end, and a comment come first


@dataclass(eq=False, slots=True)
class _Division:
    """A text, or a part of one that may turn out to be a document, or an editor's comment."""

    text: Description
    parent: "_Division | None" = None
    name: str | None = None
    is_letter: bool = False
    is_comment: bool = False
    is_story: bool = False  # whose dates are only told of, as those in a novel's chapter are
    date: str | None = None  # on its title page, or in its dateline
    parts: Counter[str] = field(default_factory=Counter)  # by type
    shared: Record | None = None  # which is settled when its first text is passed on


@dataclass(slots=True)
class _Open:
    """An element that has started, with what holds for the text in it."""

    tag: str
    attributes: Attributes
    division: _Division
    who: str = ""
    is_read: bool = False
    first_piece: int | None = None  # in its paragraph, unless it is a block


class _Reader:
    """The state of a file, as its events go by."""

    def __init__(self, path: Path, name: str, dialect: Dialect) -> None:
        self._path = path
        self._dialect = dialect
        self._of_file = file_record(path, name, dialect)
        self._names = (f"{name}, text {number}" for number in count(1))
        self._open = [_Open("", {}, _Division(Description()))]
        self._paragraph = Paragraph(())
        self._waiting = deque[tuple[_Open, Content, Turns]]()
        self._fields = lru_cache(maxsize=_LOOKAHEAD)(self._find_fields)
        self._columns = ExtraColumns()
        self._has_text = False
        self._has_norms = False

    def __iter__(self) -> Iterator[ProsePassage | Skip]:
        """Yield the paragraphs and tokenised sentences of each body."""
        yield from self._read(xml_events.with_includes([self._path], self._dialect.encoding, set()))
        yield from self._pass_on(keep=0)
        self._columns.warn(str(self._of_file.document))
        if not self._has_text:
            raise NotACorpusError(f"{self._path} is TEI, but has no text in a <body>.")

    def _read(self, events: Events) -> Iterator[ProsePassage | Skip]:
        for kind, value, attributes in events:
            if kind == "text":
                self._paragraph.add(value)
            elif kind == "end":
                self._end()
                if len(self._waiting) > 2 * _LOOKAHEAD:
                    yield from self._pass_on(keep=_LOOKAHEAD)
            elif value in ("app", "choice", "subst"):
                yield from self._read(self._reading(value, attributes, rest_of_element(events)))
            elif value in _DESCRIPTIONS:
                header = xml_events.whole_element(self._path, value, attributes, events)
                self._open[-1].division.text.add(header, self._dialect)
            elif value == "speaker":
                label = "".join(own for kind, own, _ in rest_of_element(events) if kind == "text")
                if (speech := self._open[-1]).tag in ("sp", "u"):
                    speech.who = speech.who or " ".join(label.split()).strip(" .:,")
            elif self._paragraph.add_in_place_of(value, attributes):
                if value == "include":
                    yield Skip(_NOT_INCLUDED, 0, attributes.get("href", ""))
                xml_events.skip_element(events)
            else:
                self._start(value, attributes)

    def _reading(self, tag: str, attributes: Attributes, held: Events) -> Events:
        """Return the version of a text that an editor has chosen among some, or else the first."""
        versions = (
            xml_events.element_events(self._path, name, own_attributes, held)
            for kind, name, own_attributes in held
            if kind == "start" and name != "rdgGrp"
        )
        if tag == "subst":
            return chain.from_iterable(versions)
        # An apparatus may only point at the text, which then stands outside it.
        unread = (*_REMARKS, "rdg") if "loc" in attributes else _REMARKS
        wanted = (own for own in versions if own[0][1] not in unread)
        chosen = min(wanted, key=lambda own: _RANKS.get(own[0][1], 0), default=[])
        is_pointer = "from" in attributes or "to" in attributes
        if "loc" in attributes:  # its lemma may repeat the text, right after it or between blocks
            lemma = "".join(value for kind, value, _ in chosen if kind == "text").strip()
            is_pointer |= self._paragraph.text(-_PIECES_OF_A_LEMMA).endswith(lemma)
            is_pointer |= self._open[-1].tag in _WITHOUT_OWN_TEXT
        return iter([] if is_pointer else chosen)

    def _start(self, tag: str, attributes: Attributes) -> None:
        parent = self._open[-1]
        own = _Open(tag, attributes, parent.division, parent.who, parent.is_read)
        is_utterance = tag == "seg" and parent.tag == "u"  # with an id, a parliament's paragraph
        if tag in _BLOCKS or (is_utterance and "xml:id" in attributes):
            self._end_paragraph()
            if tag in ("sp", "u", "stage"):
                own.who = "" if tag == "stage" else attributes.get("who", "").replace("#", "")
            elif tag in _DIVISIONS and own.is_read:
                own.division = self._start_division(own)
            elif tag in ("front", "body"):
                own.is_read = tag == "body" and (own.is_read or parent.tag != "floatingText")
            elif tag in _HEADED or (tag == "text" and parent.tag == "group"):
                own.division = self._start_text(own)
        else:
            own.tag = "q" if is_utterance else tag  # which likewise has whole words
            if "reg" in attributes and tag == "w":  # as EarlyPrint calls it
                attributes.setdefault("norm", attributes["reg"])
            self._has_norms |= "norm" in attributes
            own.first_piece = self._paragraph.start(own.tag, attributes)
        self._open.append(own)

    def _start_text(self, element: _Open) -> _Division:
        outer = element.division
        name = None
        if len(self._open) > 1 and "Corpus" not in element.tag:
            given_id = element.attributes.get("xml:id") or element.attributes.get("id", "")
            unnamed = next(self._names)
            name = given_id.strip() or unnamed
        if element.tag == "text":
            return _Division(outer.text, outer, name)
        self._paragraph = Paragraph(())
        return _Division(outer.text.inherited(), name=name)

    def _start_division(self, element: _Open) -> _Division:
        outer = element.division
        kind = element.attributes.get("type", "").lower()
        outer.parts[kind] += 1
        if kind in _IN_A_PLAY:
            self._paragraph.turn(kind, element.attributes.get("n") or str(outer.parts[kind]))
        is_story = outer.is_story or kind in ("chapter", *_IN_A_PLAY) or "div" not in element.tag
        is_comment = outer.is_comment or bool(_COMMENT.match(kind))
        if outer.is_letter and not (is_story or is_comment):  # a postscript or the like
            return outer
        is_letter = not is_story and bool(_LETTER.match(kind))
        is_source = not is_comment and (is_letter or bool(_SOURCE.match(kind)))
        outer.text.has_source |= is_source or (is_comment and "resp" in element.attributes)
        return _Division(outer.text, outer, None, is_letter, is_comment, is_story)

    def _end(self) -> None:
        own = self._open[-1]
        if own.tag in ("date", "docDate", "dateline", "head") and not own.division.date:
            own.division.date = self._date_in(own)
            own.division.text.has_letters |= own.division.is_letter and bool(own.division.date)
        if own.first_piece is not None:
            self._paragraph.end(own.tag)
        else:
            self._end_paragraph()
            if (kind := own.attributes.get("type", "").lower()) in _IN_A_PLAY:
                self._paragraph.turn(kind, "")
        self._open.pop()

    def _date_in(self, element: _Open) -> str | None:
        """Return the date that an element gives its division, as on a title page or a letter."""
        division = element.division
        tags = {outer.tag for outer in self._open}
        is_framed = not tags.isdisjoint(_DATELINES if element.is_read else _IMPRINTS)
        if division.is_letter:
            is_first = not (self._waiting and self._waiting[-1][0].division is division)
            is_framed |= is_first and not self._paragraph.text(0, element.first_piece or 0)
            is_framed |= "head" in tags or self._open[-2].tag in _DIVISIONS
        if division.is_story or not is_framed or not tags.isdisjoint(QUOTATIONS):
            return None
        words = self._paragraph.text(element.first_piece).split()
        end = max((at for at, word in enumerate(words, 1) if _YEAR.search(word)), default=0)
        endings = (" ".join(words[start:end]) for start in range(end)[-_LONGEST_DATE:])
        texts = [*endings, _roman_year(words)]
        date = date_of(element.attributes, texts, self._dialect)
        return date if date and (not element.is_read or division.text.may_hold(date)) else None

    def _end_paragraph(self) -> None:
        paragraph = self._paragraph
        self._paragraph = Paragraph(paragraph.turns[-1][1])
        holder = self._open[-1]
        if holder.is_read and not paragraph.is_blank:
            contents = paragraph.contents(self._path, is_one_sentence=holder.tag == "s")
            self._waiting += [(holder, content, turns) for content, turns in contents]

    def _pass_on(self, keep: int) -> Iterator[ProsePassage | Skip]:
        """Yield the passages that have waited longest, but for an editor's comments on a source."""
        while len(self._waiting) > keep:
            holder, content, turns = self._waiting.popleft()
            division = holder.division
            if division.is_comment and division.text.has_source:
                continue
            self._has_text = True
            cited = [(at, self._fields(division, holder.who, place)) for at, place in turns]
            if isinstance(content, str):
                yield ProsePassage(self._fields(division, holder.who, ()), content, cited)
            elif isinstance(content, Skip):
                yield content
            else:  # if any word has a norm, all need a lemma
                normed = (word._replace(norm=word.norm or word.form) for word in content)
                yield ProsePassage(cited[0][1], list(normed) if self._has_norms else content)

    def _find_fields(self, division: _Division, who: str, place: Place) -> Record:
        fields = division.text.fields | division.text.speaker_fields(who) | dict(place)
        return replace(self._document_of(division), metadata=self._columns.metadata(fields.items()))

    def _document_of(self, division: _Division) -> Record:
        text = division.text
        if division.shared:
            return division.shared
        if division.parent is None:
            shared = text.dated(self._of_file, division.date, is_whole_file=not division.name)
        else:
            shared = self._document_of(division.parent)
            if division.date or (division.is_letter and text.has_letters):  # never the edition's
                shared = replace(shared, date=division.date or text.own_date, dated_by="TEI texts")
                division.name = division.name or next(self._names)
        division.shared = replace(shared, document=division.name or shared.document)
        return division.shared


def _roman_year(words: list[str]) -> str:
    """Return the year that ends some words, as `M. DC. XXV.` does, or else nothing."""
    found = _ROMAN_YEAR.search(" ".join(words[-_LONGEST_DATE:]))
    values = [_NUMERALS[letter] for letter in found[0] if letter in _NUMERALS] if found else []
    year = sum(-value if value < after else value for value, after in pairwise([*values, 0]))
    return str(year) if year >= _FIRST_PRINTED_YEAR else ""


TEI = Format(
    name="TEI",
    recognises=lambda file: file.xml_root in ("tei", "tei.2", "teicorpus", "teicorpus.2"),
    read=lambda path, name, dialect: passage_records(_Reader(path, name, dialect), dialect),
    partners=lambda path: list(xml_events.included_files([path], set())),
)
