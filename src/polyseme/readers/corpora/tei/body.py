"""The body of a TEI text: which elements are read, which end a paragraph, and who speaks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from polyseme.readers.corpora.passages import Passage
from polyseme.readers.corpora.tei import paragraph as marks
from polyseme.readers.corpora.tei.paragraph import Paragraph
from polyseme.readers.extra_columns import ExtraColumns
from polyseme.readers.limits import TOO_LONG
from polyseme.readers.records import Record, Skip
from polyseme.readers.xml_events import Attributes, Events, rest_of_element, skip_element

_SPEECHES = ("sp", "u")
_BLOCKS = frozenset(
    {
        *("div", *(f"div{level}" for level in range(8)), "body", "floatingText", "p", "ab", "s"),
        *("head", "trailer", "byline", "dateline", "salute", "signed", "opener", "closer"),
        *("postscript", "argument", "epigraph", "lg", "list", "item", "label", "table", "cell"),
        *("castItem", "stage", *_SPEECHES),
    }
)
# What stands at both edges of an element that may lie inside a sentence, but never inside a word.
_EDGES = {
    **dict.fromkeys(["l", "addrLine"], " "),
    **dict.fromkeys(["quote", "q", "said", "cit", "bibl"], marks.WORD_END),
}
_TOKENS = frozenset({"w", "pc"})
_BREAKS = {"lb": marks.LINE_END, "cb": marks.PAGE_END, "pb": marks.PAGE_END, "milestone": ""}
# Each element that is no part of the text, and what it leaves in its place.
_OMITTED = {
    **dict.fromkeys(["fw", "del", "surplus", "metamark", "am", "index", "rt", "desc"], ""),
    **dict.fromkeys(["note", "noteGrp", "figure", "front", "back", "witDetail"], marks.WORD_END),
    **dict.fromkeys(["incident", "kinesic", "vocal", "pause", "space"], marks.WORD_END),
    **dict.fromkeys(["interp", "interpGrp", "spanGrp", "linkGrp", "fs", "binaryObject"], ""),
    "formula": marks.LOST_WORDS,
}
_NOTES = re.compile("(foot|end)?notes?", re.IGNORECASE)
# These hold versions of one text. Of the first kind, only one version is read.
_ALTERNATIVES = ("choice", "app")
_WITHOUT_OWN_TEXT = (*_ALTERNATIVES, "subst")
_UNEDITED = ("sic", "orig", "abbr")
_MORE_THAN_LETTERS = re.compile(
    "word|line|para|page|sentence|chapter|span|foreign|sampling|irrelevant|editorial|duplicate"
)
_LONGEST_LABEL = 200
_SPEAKERS_KEPT = 1000


@dataclass(slots=True)
class _Open:
    """An element that has started, with the fields of the text that it holds."""

    tag: str
    shared: Record
    edge: str = ""
    is_block: bool = False
    has_chosen: bool = False


class Body:
    """A reader of one <body>, given the fields of its text and those of each speaker's id."""

    def __init__(
        self, shared: Record, speakers: Mapping[str, Mapping[str, str]], columns: ExtraColumns
    ) -> None:
        self._shared = shared
        self._speakers = speakers
        self._columns = columns
        self._spoken_by = lru_cache(maxsize=_SPEAKERS_KEPT)(self._with_speaker)
        self._open = [_Open("body", shared)]
        self._paragraph = Paragraph()

    def passages(self, events: Events) -> Iterator[Passage | Skip]:
        """Yield the paragraphs and tokenised sentences among the events of the body."""
        for kind, value, attributes in events:
            parent = self._open[-1]
            if kind == "text":
                if parent.tag not in _WITHOUT_OWN_TEXT or not value.isspace():
                    self._paragraph.add(value)
            elif kind == "end":
                if parent.is_block:
                    yield from self._end_paragraph()
                elif value in _TOKENS:
                    self._paragraph.end_token()
                elif parent.edge:
                    self._paragraph.add(parent.edge)
                self._open.pop()
            elif (mark := self._mark_in_place_of(value, attributes)) is not None:
                self._paragraph.add(mark)
                skip_element(events)
            elif value == "speaker":
                self._take_label(events)
            elif value in _BLOCKS or (_is_utterance(value, parent) and "xml:id" in attributes):
                yield from self._end_paragraph()
                self._open.append(_Open(value, self._shared_in(value, attributes), is_block=True))
            else:
                edge = marks.WORD_END if _is_utterance(value, parent) else _EDGES.get(value, "")
                if edge:
                    self._paragraph.add(edge)
                elif value in _TOKENS:
                    self._paragraph.start_token(attributes)
                self._open.append(_Open(value, parent.shared, edge))
        yield from self._end_paragraph()

    def _mark_in_place_of(self, tag: str, attributes: Attributes) -> str | None:
        """Return what an element leaves in the text, or None if its content is read."""
        parent = self._open[-1]
        if parent.tag in _ALTERNATIVES:
            if parent.has_chosen or tag in _UNEDITED:
                return ""
            parent.has_chosen = True
        if tag in _BREAKS:
            if attributes.get("break") == "no" or attributes.get("type") == "inWord":
                return marks.JOIN
            return marks.LINE_END if attributes.get("break") == "yes" else _BREAKS[tag]
        if tag == "gap":
            size = " ".join(attributes.get(name, "") for name in ("unit", "extent", "reason"))
            return marks.LOST_WORDS if _MORE_THAN_LETTERS.search(size) else marks.LOST_LETTERS
        if tag == "g" and attributes.get("ref") in ("char:EOLhyphen", "char:EOLunhyphen"):
            return marks.JOIN
        if tag.startswith("div") and _NOTES.fullmatch(attributes.get("type", "")):
            return marks.WORD_END
        return _OMITTED.get(tag)

    def _end_paragraph(self) -> Iterator[Passage | Skip]:
        paragraph = self._paragraph
        self._paragraph = Paragraph()
        if paragraph.is_too_long:
            yield Skip(TOO_LONG, 0)
            return
        holder = self._open[-1]
        for content in paragraph.contents(is_one_sentence=holder.tag == "s"):
            yield Passage(holder.shared, content)

    def _shared_in(self, tag: str, attributes: Attributes) -> Record:
        if tag in _SPEECHES:
            return self._spoken_by(attributes.get("who", "").replace("#", "").strip())
        return self._shared if tag == "stage" else self._open[-1].shared

    def _take_label(self, events: Events) -> None:
        """Read a <speaker>, which names the speaker of a speech that has no `who`."""
        label = ""
        for kind, value, _ in rest_of_element(events):
            if kind == "text" and len(label) < _LONGEST_LABEL:
                label += value
        speech = self._open[-1]
        if speech.tag in _SPEECHES and speech.shared is self._shared:
            speech.shared = self._spoken_by(" ".join(label.split()).strip(" .:,"))

    def _with_speaker(self, who: str) -> Record:
        if not who:
            return self._shared
        fields = {**(self._shared.metadata or {}), **self._speaker_fields(who)}
        return replace(self._shared, metadata=self._columns.metadata(fields.items()))

    def _speaker_fields(self, who: str) -> Mapping[str, str]:
        if who in self._speakers:
            return self._speakers[who]
        ids = who.split()
        if all(one in self._speakers for one in ids):
            return {"speaker": "; ".join(self._speakers[one]["speaker"] for one in ids)}
        return {"speaker": " ".join(ids)}


def _is_utterance(tag: str, parent: _Open) -> bool:
    """Say whether an element is a part of a speech. Parliaments mark paragraphs so, with ids."""
    return tag == "seg" and parent.tag == "u"
