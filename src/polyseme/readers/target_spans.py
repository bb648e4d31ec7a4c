"""Where a row's target is, when its offsets are missing or were counted in another text."""

import re
import unicodedata
from dataclasses import replace
from typing import NamedTuple

from polyseme.errors.wording import option
from polyseme.readers.records import BadRowError, Dialect, Record
from polyseme.readers.targets import Targets
from polyseme.text.marking import unmark
from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word

# What editors put in brackets: these words, or numbers and marks alone.
EDITORIAL = re.compile(r"[\W\d]*(sic|applause|laughter|illegible|inaudible)?\W*", re.IGNORECASE)
_STEM_LETTERS = 4
_FIRST_LETTERS = 3


class _Fit(NamedTuple):
    """How well a record's offsets suit its text. The weightier signs come first."""

    is_valid: bool
    is_on_token_edges: bool
    starts_like_its_word: bool


def has_marked_target(text: str) -> bool:
    """Say whether a text has one pair of brackets, around something other than an editor's note."""
    plain, spans = unmark(text)
    if len(spans) != 1:
        return False
    start, end = spans[0]
    return not EDITORIAL.fullmatch(plain[start:end])


def locate_target(record: Record, dialect: Dialect) -> Record:
    """Give a record without offsets the span of its brackets, or else that of its word."""
    whole = unicodedata.normalize("NFC", record.text)
    text, spans = (whole, ()) if dialect.brackets == "text" else unmark(whole)
    if record.word:
        found = Targets({record.word: ()}, dialect.language).find(whole, dialect.language)
        word_spans = tuple(span for span, _ in found)
        bracketed = [fold_word(text[start:end], dialect.language) for start, end in spans]
        stem = fold_word(record.word, dialect.language)[:_STEM_LETTERS]
        is_word_bracketed = any(form.startswith(stem) for form in bracketed)
        if word_spans and all(map(EDITORIAL.fullmatch, bracketed)):
            text = whole
            spans = word_spans
        elif word_spans and dialect.brackets == "auto" and not is_word_bracketed:
            raise BadRowError(
                f"its word and its brackets are in different places (give {option('brackets')})"
            )
    if len(spans) != 1:
        raise BadRowError("there are no offsets, and no single target in [brackets] or by its word")
    return replace(record, text=text, spans=spans)


def with_text_as_counted(record: Record, language: str, *, is_csv: bool) -> Record:
    """Return the record with the text that its offsets were counted in.

    Saving a file can lengthen line breaks and accents, or add quotation marks. So the text as it
    stands and the text with all that undone are compared by how well the offsets fit.
    """
    text = unicodedata.normalize("NFC", record.text.replace("\r\n", "\n"))
    if is_csv and len(text) > 2 and text[0] == text[-1] == '"':
        text = text[1:-1]
    if text == record.text:
        return record
    restored = replace(record, text=text)
    if fold_word(restored.form) == fold_word(record.form):
        return record

    restored_fit = _fit(restored, language)
    if not restored_fit.is_on_token_edges:
        return record
    given_fit = _fit(record, language)
    if restored_fit == given_fit and is_csv and "\r\n" in record.text and not record.word:
        detail = f"{record.form!r} or {restored.form!r}"
        raise BadRowError("line breaks make the offsets ambiguous (add its word)", detail)
    return restored if restored_fit > given_fit else record


def _fit(record: Record, language: str) -> _Fit:
    token_spans = tokens(record.text, language)
    starts = {start for start, _ in token_spans}
    ends = {end for _, end in token_spans}
    form = fold_word(record.form, language)
    word = fold_word(record.word or "", language)
    return _Fit(
        is_valid=record.fault() is None,
        is_on_token_edges=all(start in starts and end in ends for start, end in record.spans),
        starts_like_its_word=form[:_FIRST_LETTERS] == word[:_FIRST_LETTERS],
    )
