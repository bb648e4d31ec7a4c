"""A TEI paragraph, put together from the pieces of text between its tags."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polyseme.readers.limits import BYTES_PER_CELL, MOST_CHARACTERS
from polyseme.readers.tokenised import LOST_TEXT, Word, has_letter, split_sentences
from polyseme.readers.xml_events import Attributes

# What an empty or omitted element leaves in the text, as characters that XML can't hold.
JOIN = "\x01"  # the word goes on
LINE_END = "\x02"
PAGE_END = "\x03"  # which, unlike a line's end, is no space
WORD_END = "\x04"  # a space, if two words would touch without one
LOST_LETTERS = "\x05"
LOST_WORDS = "\x06"

_HYPHENS = "-\xad¬‐‑⸗"
_ONLY_AT_A_BREAK = ("\xad", "¬")
_ANY_MARK = re.compile(f"[{JOIN}-{LOST_WORDS}]")
_BREAK = re.compile(
    f"(?P<hyphen>[{_HYPHENS}]?)(?P<marks> ?[{JOIN}-{WORD_END}][ {JOIN}-{WORD_END}]*)"
)
_PART_OF_WORD = rf"[\w\u0300-\u036f{LOST_LETTERS}]"
_DAMAGED_WORD = re.compile(
    rf"(?<!{_PART_OF_WORD})[\w\u0300-\u036f]*+{LOST_LETTERS}{_PART_OF_WORD}*"
)
_UNIVERSAL_POS = re.compile(r"UPosTag=(\w+)")
_BEFORE_A_SPACE = tuple(",.;:!?")


class _Token(NamedTuple):
    """A <w> or <pc>, with the range of the paragraph's pieces that it holds."""

    first: int
    last: int
    lemma: str
    pos: str
    join: str


class Paragraph:
    """The text of a block, of which none is kept once it is too long."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._tokens: list[_Token] = []
        self._size = 0
        self._open_tokens = 0
        self._token_start = 0
        self._token_attributes: Attributes = {}

    @property
    def is_too_long(self) -> bool:
        """Whether it is past the limit on a record."""
        return self._size > MOST_CHARACTERS

    def add(self, text: str) -> None:
        """Add text, or one of the marks above."""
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
            self._tokens.append(_Token(self._token_start, len(self._pieces), lemma, pos, join))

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
        end = _Token(len(self._pieces), len(self._pieces), "", "", "")
        for first, last, lemma, pos, join in [*self._tokens, end]:
            between = "".join(self._pieces[position:first])
            position = last
            if between and not between.isspace() and (loose := _plain(between)):
                has_loose_words |= has_letter(loose)
                words.append(Word(loose, is_joined=_touches(words, between[0], loose)))
                between = between[-1]
            form = _plain("".join(self._pieces[first:last]).replace(LINE_END, JOIN)).replace(
                "-\n", ""
            )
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
    if not words or between.isspace() or LINE_END in between:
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
    text = " ".join(text.replace("-\n", f"-{LINE_END}").split())
    if not _ANY_MARK.search(text):
        return text
    text = _BREAK.sub(_mended_break, text)
    if LOST_LETTERS in text:  # what is left of such a word is no word
        text = _DAMAGED_WORD.sub(LOST_TEXT, text)
    if LOST_WORDS in text:
        text = re.sub(f" ?{LOST_WORDS}[ {LOST_WORDS}]*", f" {LOST_TEXT} ", text)
    return text.strip()


def _mended_break(found: re.Match[str]) -> str:
    hyphen = found["hyphen"]
    marks = found["marks"]
    following = found.string[found.end() : found.end() + 1]
    before = found.string[found.start() - 1 : found.start()]
    is_break = LINE_END in marks or PAGE_END in marks
    if JOIN in marks or (is_break and hyphen in _ONLY_AT_A_BREAK):
        is_compound = hyphen == "-" and before.islower() and following.isupper()
        return hyphen if is_compound else ""
    if hyphen and is_break:
        return f"{hyphen}\n"  # the rules for raw text say whether the word goes on
    would_touch = _needs_space(hyphen or before, following)
    is_space = " " in marks or LINE_END in marks or (WORD_END in marks and would_touch)
    return f"{hyphen} " if is_space else hyphen
