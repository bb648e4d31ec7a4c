"""Plain spelling, in which words that differ only in their typography are alike."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex

from polyseme.text.tokens import ODD_APOSTROPHES, SPACED_LETTER, UNSPACED
from polyseme.types import Span, Target

# All of NFKC would also change ordinary text, such as …, ½ and Chinese commas.
_VARIANTS = (
    "\u017f\u1e9b\ua75b"  # long s, and r rotunda
    "\u0132\u0133\ufb00-\ufb4f"  # ligatures, and Hebrew presentation forms
    "\u0640\ufb50-\ufdcf\ufdf2\ufe70-\ufefc"  # tatweel, and Arabic presentation forms
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"  # full and half width
    "\U0001d400-\U0001d7ff"  # bold and italic letters
    "\u1100-\u11ff"  # Hangul that is not composed
)
_ACCENTS = "\u0300-\u036f\u3099\u309a"
_INVISIBLE = "\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_BEYOND_UNICODES_RULES = str.maketrans({"\u0640": None, "\ua75b": "r"})
_E_ABOVE_VOWEL = re.compile("(?<=[aouAOU])\u0364")  # an umlaut in early German print

_VARIANT = regex.compile(
    rf"\p{{L}}[{_ACCENTS}]+|[\uff66-\uff9d][\uff9e\uff9f]|[\u1100-\u11ff]+|[{_VARIANTS}]"
)
_IRREGULARITY = regex.compile(
    rf"(?P<variant>{_VARIANT.pattern})"
    rf"|(?P<apostrophe>(?<={SPACED_LETTER}\p{{M}}*)[{ODD_APOSTROPHES}](?={SPACED_LETTER}))"
    rf"|[{_INVISIBLE}]"
    # Elsewhere these belong to the spelling: of Persian, of Indian scripts, of Khmer.
    rf"|(?<=[\p{{Latin}}\p{{Greek}}\p{{Cyrillic}}])[\u200c\u200d]|(?<!{UNSPACED})\u200b",
    regex.V1,
)
_MAYBE_IRREGULAR = re.compile(f"[{_VARIANTS}{_ACCENTS}{_INVISIBLE}{ODD_APOSTROPHES}\u200b-\u200d]")


def plain_letters(text: str) -> str:
    """Replace the long s, ligatures and other variants of letters by the usual ones."""
    return str(_VARIANT.sub(lambda variant: _plain(variant[0]), text))


def plain_targets(targets: Sequence[Target]) -> list[Target]:
    """Return targets as a model should read them. Those in ordinary text stay as they are."""
    texts = {target.text for target in targets}
    respelt = {text: _Respelling(text) for text in texts if _MAYBE_IRREGULAR.search(text)}
    return [
        respelt[target.text].target(target.spans) if target.text in respelt else target
        for target in targets
    ]


def _plain(variant: str) -> str:
    usual = unicodedata.normalize("NFKC", variant)
    composed = unicodedata.normalize("NFC", _E_ABOVE_VOWEL.sub("\u0308", usual))
    return composed.translate(_BEYOND_UNICODES_RULES).lstrip()  # NFKC puts lone marks on a space


class _Respelling:
    """A text in plain spelling, and the way to it from the offsets of the text as written."""

    def __init__(self, written: str) -> None:
        self._starts: list[int] = []  # of each replaced stretch, as written
        self._ends: list[int] = []
        self._growth = [0]  # of the text, after each number of replacements
        self._text = _IRREGULARITY.sub(self._replace, written)

    def target(self, spans: Sequence[Span]) -> Target:
        """Return the target that has these spans in the text as written."""
        return Target(self._text, tuple(self._moved(start, end) for start, end in spans))

    def _replace(self, match: "regex.Match[str]") -> str:
        plain = "'" if match["apostrophe"] else _plain(match["variant"] or "")
        self._starts.append(match.start())
        self._ends.append(match.end())
        self._growth.append(self._growth[-1] + len(plain) - len(match[0]))
        return plain

    def _moved(self, start: int, end: int) -> Span:
        """Move a span, and widen it to the whole of any replaced stretch that it cuts."""
        first = bisect_right(self._ends, start)
        after_last = bisect_left(self._starts, end)
        if first < after_last:
            start = min(start, self._starts[first])
            end = max(end, self._ends[after_last - 1])
        return start + self._growth[first], end + self._growth[after_last]
