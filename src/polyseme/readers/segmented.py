"""Chinese, Japanese, Thai and the like, with spaces that someone has put between their words."""

import logging
from collections.abc import Mapping
from itertools import islice
from statistics import median_low

import regex

from polyseme.errors.wording import option
from polyseme.readers.records import Token
from polyseme.text.tokens import UNSPACED, has_unspaced_script, segmented_tokens

log = logging.getLogger(__name__)

_LETTER = rf"[[{UNSPACED}\u30fc]--\p{{P}}]"  # with the long vowel mark of both kana
_RUN = regex.compile(
    rf"(?P<run>{_LETTER}+)(?P<space>[ \t\u3000\u200b]+(?={_LETTER}|[\p{{P}}--\p{{Ps}}]))?", regex.V1
)
_WRAP_BETWEEN_WORDS = regex.compile(
    rf"(?<={_LETTER})[ \t]*+(?:\r\n|[\n\r])[ \t\u3000]*+(?={_LETTER})", regex.V1
)
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_UNSPACED = regex.compile(UNSPACED)
_ONE_CHARACTER = regex.compile(rf"{UNSPACED}\p{{M}}*")
_RUNS_SAMPLED = 1000
# The longest median word. Phrases and verses between spaces are longer.
_HAN_WORD = 3
_ALPHABETIC_WORD = 7
_LEAST_SHARE_SPACED = 0.4
_LEAST_SHARE_TO_WARN = 0.1


def is_segmented(text: str) -> bool:
    """Say whether a text's scripts without spaces come in short runs with spaces between them."""
    runs = list(islice(_RUN.finditer(text), _RUNS_SAMPLED))
    spaced = sum(bool(run["space"]) for run in runs)
    if not spaced or spaced < _LEAST_SHARE_SPACED * len(runs):
        return False
    longest = _HAN_WORD if _HAN_OR_KANA.match(runs[0]["run"]) else _ALPHABETIC_WORD
    return median_low(len(run["run"]) for run in runs) <= longest


def with_wraps_as_spaces(text: str) -> str:
    """Keep the end of a line from joining two words of a segmented text."""
    return str(_WRAP_BETWEEN_WORDS.sub(" ", text))


def words_of_segmented(sentence: str, language: str) -> list[Token] | None:
    """Return the words of a segmented sentence, or None if it is in some other script."""
    if not has_unspaced_script(sentence):
        return None
    spans = segmented_tokens(sentence, language)
    return [Token(start, end) for start, end in spans if not sentence[start:end].isdigit()]


def warn_if_unsegmented(counts: Mapping[str, int]) -> None:
    """Warn if the words found in raw text without targets, by these counts, are mere characters."""
    unspaced = {word: count for word, count in counts.items() if _UNSPACED.search(word)}
    characters = sum(count for word, count in unspaced.items() if _ONE_CHARACTER.fullmatch(word))
    are_all_characters = characters > (1 - _LEAST_SHARE_TO_WARN) * sum(unspaced.values())
    if are_all_characters and characters >= _LEAST_SHARE_TO_WARN * sum(counts.values()):
        log.warning(
            "The text has no spaces between its words, so each character counts as a word. List "
            "the words with %s, or segment the text first.",
            option("targets"),
        )
