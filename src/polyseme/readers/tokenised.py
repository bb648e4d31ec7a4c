"""Tokenised text, whatever file it comes from, as a record for each sentence."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from polyseme.readers.records import Record, Token
from polyseme.readers.web_text import without_references
from polyseme.text.words import normalise_word

LOST_TEXT = "[…]"

_LONGEST_SENTENCE = 5000  # characters, since each of its words is shown with all of it
_LETTER = re.compile(r"[^\W\d_]")
_SENTENCE_END = re.compile(r"[.!?。！？؟।]+")
_CLOSING_MARKS = frozenset([")", "]", "”", "’", "''", "」", "』"])
_NO_VALUE = frozenset(["", "_", "-", "--", "<unknown>", "unknown_lemma", "@card@", "@ord@"])


class Word(NamedTuple):
    """A token as its file gives it, which may be a punctuation mark.

    Attributes:
        is_joined: Whether it follows the token before it without a space.
    """

    form: str
    lemma: str = ""
    pos: str = ""
    is_joined: bool = False


def has_letter(text: str) -> bool:
    """Say whether text holds a letter of any script."""
    return text.isalpha() or _LETTER.search(text) is not None


def sentence_record(words: Iterable[Word], shared: Record, line: int, offset: int) -> Record:
    """Return a sentence with the other fields of `shared`. Its tokens are those with a letter."""
    pieces: list[str] = []
    tokens = []
    end = 0
    for form, lemma, pos, is_joined in words:
        if pieces and not is_joined:
            pieces.append(" ")
            end += 1
        form = without_references(form)
        if not form.isascii():
            form = unicodedata.normalize("NFC", form)
        pieces.append(form)
        start = end
        end += len(form)
        if pos != "PUNCT" and has_letter(form):
            tokens.append(Token(start, end, _lemma(lemma), None if pos in _NO_VALUE else pos))
    return replace(shared, text="".join(pieces), tokens=tokens, line=line, offset=offset)


def split_sentences(words: Iterable[Word], *, is_one_sentence: bool) -> Iterator[list[Word]]:
    """Split tokens after each full stop, unless the file marks them as one sentence."""
    sentence: list[Word] = []
    length = 0
    has_ended = False
    is_in_quotes = False
    for word in words:
        form = word.form
        is_end = not is_one_sentence and _SENTENCE_END.fullmatch(form) is not None
        is_closing = is_end or form in _CLOSING_MARKS or (form == '"' and is_in_quotes)
        if sentence and ((has_ended and not is_closing) or length + len(form) > _LONGEST_SENTENCE):
            yield sentence
            sentence = []
            length = 0
            has_ended = False
        sentence.append(word)
        length += len(form) + 1
        has_ended |= is_end
        is_in_quotes ^= form == '"'
    if sentence:
        yield sentence


def _lemma(lemma: str) -> str | None:
    """Return a tagger's lemma or, of several as in `lie|lay` and `|lie|lay|`, the first."""
    lemma = without_references(lemma).strip("|").partition("|")[0]
    return None if lemma in _NO_VALUE else normalise_word(lemma) or None
