"""Where the words of a text are."""

from functools import lru_cache
from typing import Any

import numpy as np
import regex

from polyseme.types import Span

# In scripts without spaces each character is a token, and a target is a phrase of them.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# What keyboards and OCR put for an apostrophe, besides the straight and the curly one.
ODD_APOSTROPHES = "`´‘‛′\u02bc\uff07"
_APOSTROPHE = f"['’{ODD_APOSTROPHES}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]&&[^{_APOSTROPHE}]]"
SPACED_LETTER = rf"[\p{{L}}&&[^{_APOSTROPHE}{UNSPACED}]]"
_INVISIBLE_JOINERS = "\u00ad\u200c-\u200f\u2060\ufeff"  # such as the soft hyphen
_ZERO_WIDTH_SPACE = "\u200b"
_NOT_A_POSSESSIVE_S = rf"(?!(?<=\w{_APOSTROPHE})[sSſ]\b)"
_ELIDING_LANGUAGES = ("ca", "fr", "it")
_FIRST_UNSPACED = 0x0E00  # Thai
_UNSPACED = regex.compile(UNSPACED)


@lru_cache
def _token_pattern(language: str) -> Any:
    letter = f"[{_LETTER}&&[^{UNSPACED}]]"
    word = _word(language, letter, _INVISIBLE_JOINERS + _ZERO_WIDTH_SPACE)
    return regex.compile(rf"{UNSPACED}\p{{M}}*|{word}", regex.V1)


@lru_cache
def _segmented_token_pattern(language: str) -> Any:
    return regex.compile(_word(language, _LETTER, _INVISIBLE_JOINERS), regex.V1)


def _word(language: str, letter: str, joiners: str) -> str:
    """Return the pattern of a run of letters and digits, with their accents.

    An apostrophe joins (don't), except before a possessive s, and in languages that elide (l'eau).
    """
    run = rf"{letter}(?:\p{{M}}|[{joiners}]*{letter})*"
    joined = "" if language in _ELIDING_LANGUAGES else rf"(?:{_APOSTROPHE}(?![sSſ]\b){run})*"
    return f"{_NOT_A_POSSESSIVE_S}{run}{joined}"


def tokens(text: str, language: str) -> list[Span]:
    """Return the span of each word and number in `text`."""
    return [match.span() for match in _token_pattern(language).finditer(text)]


def segmented_tokens(text: str, language: str) -> list[Span]:
    """Do the same for text that has spaces between its words in every script."""
    return [match.span() for match in _segmented_token_pattern(language).finditer(text)]


def has_unspaced_script(text: str) -> bool:
    """Say whether a text has any character of a script that is written without spaces."""
    if text.isascii():
        return False
    # Comparing code points is far quicker than looking up their scripts.
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    suspects = codes[codes >= _FIRST_UNSPACED]
    return bool(_UNSPACED.search("".join(map(chr, np.unique(suspects).tolist()))))
