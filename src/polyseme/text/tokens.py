"""Where the words of a text are."""

from functools import lru_cache
from typing import Any

import regex

from polyseme.types import Span

# In scripts without spaces each character is a token, and a target is a phrase of them.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
_INVISIBLE_JOINERS = r"[\u00ad\u200c\u200d\u2060]*"  # such as the soft hyphen
_RUN = rf"{_LETTER}(?:\p{{M}}|{_INVISIBLE_JOINERS}{_LETTER})*"  # letters and digits, with accents
_NOT_A_POSSESSIVE_S = r"(?!(?<=\w['’])[sS]\b)"
_ELIDING_LANGUAGES = ("ca", "fr", "it")


@lru_cache
def _token_pattern(language: str) -> Any:
    """Compile the pattern of a token.

    An apostrophe joins (don't), except before a possessive s, and in languages that elide (l'eau).
    """
    joined = "" if language in _ELIDING_LANGUAGES else rf"(?:['’](?![sS]\b){_RUN})*"
    return regex.compile(rf"{UNSPACED}\p{{M}}*|{_NOT_A_POSSESSIVE_S}{_RUN}{joined}", regex.V1)


def tokens(text: str, language: str) -> list[Span]:
    """Return the span of each word and number in `text`."""
    return [match.span() for match in _token_pattern(language).finditer(text)]
