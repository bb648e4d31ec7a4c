"""Words that the end of a line has broken in two."""

import re
import unicodedata
from collections import Counter
from functools import cached_property

import regex

from polyseme.text.known_words import is_known_word
from polyseme.text.words import fold_word

SOFT_HYPHEN = "\xad"
_HYPHENS = "-\xad\u2010\u2011\u2e17¬="  # the last three are Fraktur's, and OCR's
_HALF = r"\p{L}[\p{L}\p{M}]{0,39}"
_WRAP = r"[ \t]*+(?:\r\n|[\n\r])[ \t]*+"
# It starts with the hyphen, which spares looking behind at every other character.
_BREAK = regex.compile(
    rf"(?P<hyphen>[{_HYPHENS}])(?:(?=\s)|(?<=\s\xad))(?P<gap>\s{{0,200}}+)"
    rf"(?<=(?P<left>{_HALF})(?P<gap_before>\s{{0,200}}).(?P=gap))(?=(?P<right>{_HALF}))"
)
_ONE_WRAP = regex.compile(_WRAP)
_LINE_END = re.compile("[\n\r]")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_HYPHENATED_PAIR = regex.compile(rf"-(?<=({_HALF})-)({_HALF})")
_SHORTEST_FREE_WORD = 3  # letters: dictionaries know most syllables of two


def mend_broken_words(text: str, language: str) -> str:
    """Join the halves of each broken word by a soft hyphen. A compound keeps its own hyphen."""
    evidence = _Evidence(text, language)
    parts = []
    position = 0
    for found in _BREAK.finditer(text):
        if joint := _joint(found, evidence):
            parts += [text[position : found.end("left")], joint]
            position = found.end()
    return "".join([*parts, text[position:]])


def _joint(found: "regex.Match[str]", evidence: "_Evidence") -> str | None:
    """Return what to put between the halves, or None to leave them as they are."""
    left, gap_before, hyphen, gap, right = found.group(
        "left", "gap_before", "hyphen", "gap", "right"
    )
    if hyphen == SOFT_HYPHEN:
        is_at_break = _LINE_END.search(gap_before) or (gap and not gap_before)
    else:
        is_at_break = _LINE_END.search(gap) and not gap_before
    if not is_at_break:
        return None

    if gap_before or not _ONE_WRAP.fullmatch(gap) or hyphen == "=":
        # Such as the end of a page, which may as well be a dash at the end of a paragraph.
        return SOFT_HYPHEN if right.islower() and evidence.is_one_word(left, right) else None
    if hyphen in (SOFT_HYPHEN, "¬") or evidence.is_one_word(left, right):
        return (
            f"{SOFT_HYPHEN}{gap}"  # of the same length, so that the blocks of a file stay the same
        )
    return None if hyphen == "-" else hyphen


class _Evidence:
    """How a text spells its words where they are not broken, and what the dictionary has."""

    def __init__(self, text: str, language: str) -> None:
        self._text = text
        self._language = language

    def is_one_word(self, left: str, right: str) -> bool:
        """Say whether the halves are a word such as settle-ment, not a compound: well-known."""
        closed = self._counts[_key(left + right)]
        hyphenated = self._counts[_key(f"{left}-{right}")]
        if closed != hyphenated:
            return closed > hyphenated
        if right[0].isupper() and not (left + right).isupper():
            return False
        if not self._is_known(left + right):
            return not (self._is_free_word(left) and self._is_free_word(right))
        is_compound = self._is_known(f"{left}-{right}") and len(left) >= _SHORTEST_FREE_WORD
        return not is_compound

    def _is_known(self, form: str) -> bool:
        spellings = {form, form.lower(), fold_word(form, self._language)}
        return any(is_known_word(spelling, self._language) for spelling in spellings)

    def _is_free_word(self, half: str) -> bool:
        return len(half) >= _SHORTEST_FREE_WORD and self._is_known(half)

    @cached_property
    def _counts(self) -> Counter[str]:
        """For each word, and each pair with a hyphen, the number of ways in which it is written.

        Those differ by case and punctuation. They are far quicker to count than occurrences.
        """
        written = _key(" ".join(set(self._text.split())))
        pairs = [f"{left}-{right}" for left, right in _HYPHENATED_PAIR.findall(written)]
        return Counter(_WORD.findall(written) + pairs)


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace(SOFT_HYPHEN, "").casefold())
