"""TEI, in P5 or P4: the paragraphs of each text's body, and who speaks them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.tei_header import Description, date_on_title_page
from polyseme.readers.dates.names import file_record
from polyseme.readers.prose import (
    LOST_TEXT,
    ProsePassage,
    Word,
    has_letter,
    passage_records,
    split_sentences,
)
from polyseme.readers.records import (
    BYTES_PER_CELL,
    MOST_CHARACTERS,
    TOO_LONG,
    Dialect,
    Items,
    NotACorpusError,
    Record,
    Skip,
)
from polyseme.readers.tables.columns import ExtraColumns
from polyseme.readers.xml_events import (
    Attributes,
    Events,
    read_xml_events,
    rest_of_element,
    skip_element,
    whole_element,
)

# What an empty or omitted element leaves in the text, as characters that XML can't hold.
_JOIN = "\x01"  # the word goes on
_LINE_END = "\x02"
_PAGE_END = "\x03"  # which, unlike a line's end, is no space
_WORD_END = "\x04"  # a space, if two words would touch without one
_LOST_LETTERS = "\x05"
_LOST_WORDS = "\x06"

_HYPHENS = "-\xad¬‐‑⸗"
_ONLY_AT_A_BREAK = ("\xad", "¬")
_ANY_MARK = re.compile(f"[{_JOIN}-{_LOST_WORDS}]")
_BREAK = re.compile(
    f"(?P<hyphen>[{_HYPHENS}]?)(?P<marks> ?[{_JOIN}-{_WORD_END}][ {_JOIN}-{_WORD_END}]*)"
)
_PART_OF_WORD = rf"[\w\u0300-\u036f{_LOST_LETTERS}]"
_DAMAGED_WORD = re.compile(
    rf"(?<!{_PART_OF_WORD})[\w\u0300-\u036f]*+{_LOST_LETTERS}{_PART_OF_WORD}*"
)
_UNIVERSAL_POS = re.compile(r"UPosTag=(\w+)")
_BEFORE_A_SPACE = tuple(",.;:!?")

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
    **dict.fromkeys(["quote", "q", "said", "cit", "bibl"], _WORD_END),
}
_TOKENS = frozenset({"w", "pc"})
_BREAKS = {"lb": _LINE_END, "cb": _PAGE_END, "pb": _PAGE_END, "milestone": ""}
# Each element that is no part of the text, and what it leaves in its place.
_OMITTED = {
    **dict.fromkeys(["fw", "del", "surplus", "metamark", "am", "index", "rt", "desc"], ""),
    **dict.fromkeys(["note", "noteGrp", "figure", "front", "back", "witDetail"], _WORD_END),
    **dict.fromkeys(["incident", "kinesic", "vocal", "pause", "space"], _WORD_END),
    **dict.fromkeys(["interp", "interpGrp", "spanGrp", "linkGrp", "fs", "binaryObject"], ""),
    "formula": _LOST_WORDS,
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

_TEXTS = ("TEI", "TEI.2", "tei", "tei.2")
_HEADED = (*_TEXTS, "teiCorpus", "teiCorpus.2")
# The lists lie in <standOff>, whose other content may be as long as the text.
_DESCRIPTIONS = ("teiHeader", "listEvent", "listPerson")


def _read_tei(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of the bodies in a file, with their tokens if it marks them."""
    return passage_records(_passages(path, name, dialect), dialect)


def _passages(path: Path, name: str, dialect: Dialect) -> Iterator[ProsePassage | Skip]:
    """Yield the paragraphs and tokenised sentences of each body in a file."""
    of_file = file_record(path, name, dialect)
    document = name
    headers = [Description()]  # one for each corpus or text that is open, after an empty one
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
                given_id = attributes.get("xml:id") or attributes.get("id", "")
                document = given_id.strip() or f"{name}, text {inner_texts}"
            headers.append(headers[-1].inherited())
        elif tag in _DESCRIPTIONS:
            headers[-1].add(whole_element(path, tag, attributes, events), dialect)
        elif tag == "front" and not headers[-1].date:
            headers[-1].date = date_on_title_page(path, rest_of_element(events), dialect)
        elif tag in ("front", "back"):
            skip_element(events)
        elif tag == "body":
            header = headers[-1]
            shared = replace(of_file, document=document)
            shared.metadata = columns.metadata(header.fields.items())
            if header.date:
                shared = replace(shared, date=header.date, dated_by="TEI headers")
            body = _Body(shared, header.speakers, columns)
            for passage in body.passages(rest_of_element(events)):
                has_text = True
                yield passage
    columns.warn(name)
    if not has_text:
        raise NotACorpusError(f"{path} is TEI, but has no text in a <body>.")


def _is_tei(file: Preview) -> bool:
    return file.xml_root in ("tei", "tei.2", "teicorpus", "teicorpus.2")


TEI = Format(name="TEI", recognises=_is_tei, read=_read_tei)


@dataclass(slots=True)
class _Open:
    """An element that has started, with the fields of the text that it holds."""

    tag: str
    shared: Record
    edge: str = ""
    is_block: bool = False
    has_chosen: bool = False


class _Body:
    """A reader of one <body>, given the fields of its text and those of each speaker's id."""

    def __init__(
        self, shared: Record, speakers: Mapping[str, Mapping[str, str]], columns: ExtraColumns
    ) -> None:
        self._shared = shared
        self._speakers = speakers
        self._columns = columns
        self._spoken_by = lru_cache(maxsize=_SPEAKERS_KEPT)(self._with_speaker)
        self._open = [_Open("body", shared)]
        self._paragraph = _Paragraph()

    def passages(self, events: Events) -> Iterator[ProsePassage | Skip]:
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
                shared = self._shared if value == "stage" else parent.shared
                if value in _SPEECHES:
                    shared = self._spoken_by(attributes.get("who", "").replace("#", "").strip())
                self._open.append(_Open(value, shared, is_block=True))
            else:
                edge = _WORD_END if _is_utterance(value, parent) else _EDGES.get(value, "")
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
                return _JOIN
            return _LINE_END if attributes.get("break") == "yes" else _BREAKS[tag]
        if tag == "gap":
            size = " ".join(attributes.get(name, "") for name in ("unit", "extent", "reason"))
            return _LOST_WORDS if _MORE_THAN_LETTERS.search(size) else _LOST_LETTERS
        if tag == "g" and attributes.get("ref") in ("char:EOLhyphen", "char:EOLunhyphen"):
            return _JOIN
        if tag.startswith("div") and _NOTES.fullmatch(attributes.get("type", "")):
            return _WORD_END
        return _OMITTED.get(tag)

    def _end_paragraph(self) -> Iterator[ProsePassage | Skip]:
        paragraph = self._paragraph
        self._paragraph = _Paragraph()
        if paragraph.is_too_long:
            yield Skip(TOO_LONG, 0)
            return
        holder = self._open[-1]
        for content in paragraph.contents(is_one_sentence=holder.tag == "s"):
            yield ProsePassage(holder.shared, content)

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
        ids = who.split()
        name = " ".join(ids)
        if all(one in self._speakers for one in ids):
            name = "; ".join(self._speakers[one]["speaker"] for one in ids)
        fields = {**(self._shared.metadata or {}), **self._speakers.get(who, {"speaker": name})}
        return replace(self._shared, metadata=self._columns.metadata(fields.items()))


def _is_utterance(tag: str, parent: _Open) -> bool:
    """Say whether an element is a part of a speech. Parliaments mark paragraphs so, with ids."""
    return tag == "seg" and parent.tag == "u"


class _TokenElement(NamedTuple):
    """A <w> or <pc>, with the range of the paragraph's pieces that it holds."""

    first: int
    last: int
    lemma: str
    pos: str
    join: str


class _Paragraph:
    """The text of a block, of which none is kept once it is too long."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._tokens: list[_TokenElement] = []
        self._size = 0
        self._open_tokens = 0
        self._token_start = 0
        self._token_attributes: Attributes = {}

    @property
    def is_too_long(self) -> bool:
        """Whether it is past the limit on a record."""
        return self._size > MOST_CHARACTERS

    def add(self, text: str) -> None:
        """Add text, or one of the marks for an element."""
        self._size += len(text)
        if self._size <= MOST_CHARACTERS:
            self._pieces.append(text)

    def start_token(self, attributes: Attributes) -> None:
        """Start a token. One that holds others, as `del` does `de` and `el`, stays whole."""
        if not self._open_tokens:
            self._token_start = len(self._pieces)
        if not self._open_tokens or "lemma" not in self._token_attributes:
            outer = self._token_attributes if self._open_tokens else None
            self._token_attributes = {**attributes, **outer} if outer else attributes
        self._open_tokens += 1

    def end_token(self) -> None:
        """End the token that was started last."""
        if not self._open_tokens:  # a block inside it has ended its paragraph
            return
        self._open_tokens -= 1
        attributes = self._token_attributes
        lemma = attributes.get("lemma", "")
        pos = _part_of_speech(attributes)
        self._size += BYTES_PER_CELL + len(lemma) + len(pos)
        if not self._open_tokens and not self.is_too_long:
            join = attributes.get("join", "")
            self._tokens.append(
                _TokenElement(self._token_start, len(self._pieces), lemma, pos, join)
            )

    def contents(self, *, is_one_sentence: bool) -> Iterator[str | Sequence[Word]]:
        """Yield its sentences if all its words are tokens, or else its text, if it has any."""
        if not self._tokens:
            text = _plain("".join(self._pieces))
            if text and text != LOST_TEXT:
                yield text
            return
        words, has_loose_words = self._words()
        if has_loose_words:
            yield "".join(word.form if word.is_joined else f" {word.form}" for word in words)
        else:
            yield from split_sentences(words, is_one_sentence=is_one_sentence)

    def _words(self) -> tuple[list[Word], bool]:
        """Return the tokens and what lies between them, and whether that holds letters."""
        words: list[Word] = []
        has_loose_words = False
        position = 0
        is_joined = False
        end = _TokenElement(len(self._pieces), len(self._pieces), "", "", "")
        for first, last, lemma, pos, join in [*self._tokens, end]:
            between = "".join(self._pieces[position:first])
            position = last
            if between and not between.isspace() and (loose := _plain(between)):
                has_loose_words |= has_letter(loose)
                words.append(Word(loose, is_joined=_touches(words, between[0], loose)))
                between = between[-1]
            marked = "".join(self._pieces[first:last]).replace(_LINE_END, _JOIN)
            form = _plain(marked).replace("-\n", "")
            if not form:
                continue
            if LOST_TEXT in form:
                form = LOST_TEXT
            is_joined |= join in ("left", "both") or _touches(words, between, form)
            words.append(Word(form, lemma, pos, is_joined))
            is_joined = join in ("right", "both")
        return words, has_loose_words


def _touches(words: Sequence[Word], between: str, form: str) -> bool:
    """Say whether a token follows without a space. Some files have none between any tokens."""
    if not words or between.isspace() or _LINE_END in between:
        return False
    return not _needs_space(words[-1].form[-1], form[0])


def _needs_space(before: str, after: str) -> bool:
    return after.isalnum() and (before.isalnum() or before in _BEFORE_A_SPACE)


def _part_of_speech(attributes: Attributes) -> str:
    if "pos" in attributes:
        return attributes["pos"].strip()
    universal = _UNIVERSAL_POS.search(attributes.get("msd", ""))
    return universal[1] if universal else attributes.get("type", "").strip()


def _plain(text: str) -> str:
    """Return text without marks, and on one line except where a hyphen ends a line."""
    if text.isalpha():
        return text
    text = " ".join(text.replace("-\n", f"-{_LINE_END}").split())
    if not _ANY_MARK.search(text):
        return text
    text = _BREAK.sub(_mended_break, text)
    if _LOST_LETTERS in text:  # what is left of such a word is no word
        text = _DAMAGED_WORD.sub(LOST_TEXT, text)
    if _LOST_WORDS in text:
        text = re.sub(f" ?{_LOST_WORDS}[ {_LOST_WORDS}]*", f" {LOST_TEXT} ", text)
    return text.strip()


def _mended_break(found: re.Match[str]) -> str:
    hyphen = found["hyphen"]
    marks = found["marks"]
    following = found.string[found.end() : found.end() + 1]
    before = found.string[found.start() - 1 : found.start()]
    is_break = _LINE_END in marks or _PAGE_END in marks
    if _JOIN in marks or (is_break and hyphen in _ONLY_AT_A_BREAK):
        is_compound = hyphen == "-" and before.islower() and following.isupper()
        return hyphen if is_compound else ""
    if hyphen and is_break:
        return f"{hyphen}\n"  # the rules for raw text say whether the word goes on
    would_touch = _needs_space(hyphen or before, following)
    is_space = " " in marks or _LINE_END in marks or (_WORD_END in marks and would_touch)
    return f"{hyphen} " if is_space else hyphen
