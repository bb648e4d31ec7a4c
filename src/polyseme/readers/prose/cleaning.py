"""What is mended in running text: broken words, markup, added spaces and Gutenberg's frame."""

import html
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from html.entities import html5
from itertools import islice
from statistics import median_low

import regex

from polyseme.readers.prose.sentences import Sentence
from polyseme.readers.records import Token
from polyseme.text.targets import every_word
from polyseme.text.words import UNSPACED, fold_word, has_unspaced_script, is_known_word

log = logging.getLogger(__name__)

_SOFT_HYPHEN = "\xad"
_HYPHENS = "-\xad\u2010\u2011\u2e17¬="  # the last three are Fraktur's, and OCR's
_HALF = r"\p{L}[\p{L}\p{M}]{0,39}"
_AFTER_A_HYPHEN = (
    r"(?:(?=\s)|(?<=\s\xad))(?P<gap>\s{0,200}+)"
    rf"(?<=(?P<left>{_HALF})(?P<gap_before>\s{{0,200}}).(?P=gap))(?=(?P<right>{_HALF}))"
)
_BREAKS = {mark: regex.compile(f"(?P<hyphen>{mark}){_AFTER_A_HYPHEN}") for mark in _HYPHENS}
_ONE_WRAP = regex.compile(r"[ \t]*+(?:\r\n|[\n\r])[ \t]*+")
_LINE_END = re.compile("[\n\r]")
_WORD = re.compile(r"[^\W\d_]+")
_HYPHENATED_PAIR = regex.compile(rf"-(?<=({_HALF})-)({_HALF})")
_SHORTEST_FREE_WORD = 3  # letters: dictionaries know most syllables of two

# Only HTML's own tags and references are taken for such, so that `a <b and c> d`, `<illegible>` and
# `&c;` stay text.
_INLINE_TAGS = (
    "a abbr b big cite code del em font i img ins mark nobr rb ruby s small span strike strong "
    "sub sup time tt u wbr"
)
_BLOCK_TAGS = (
    "article aside blockquote body button center dd div dl dt figcaption figure footer form h1 h2 "
    "h3 h4 h5 h6 head header hr html iframe input label li link main meta nav ol option p pre "
    "section select table tbody td tfoot th thead title tr ul"
)
_TEXT_OF_TAG = {
    **dict.fromkeys(_INLINE_TAGS.split(), ""),
    **dict.fromkeys(_BLOCK_TAGS.split(), "\n\n"),
    "br": "\n",
}
_TAG = re.compile(r"</?(?P<name>\w++)(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>(?P<line_end>[ \t]*\r?\n)?")
_NOT_TEXT = re.compile(
    r"<!doctype html[^<>]*>|<!--(?:(?!<!--).)*?-->|<(script|style|rt|rp)\b(?:(?!<\1).)*?</\1>",
    re.IGNORECASE | re.DOTALL,
)
_REFERENCE = re.compile(
    r"&(?:amp;|AMP;|#0{0,3}38;|#[xX]0{0,3}26;)*"  # its own ampersand may have been escaped
    r"(?P<name>#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,32};)"
)

_READING = "《[\u3041-\u30ff／″＼ ]{1,50}》"  # in kana, since Chinese has titles in these marks
_RUBY = re.compile(
    rf"(?<=[\w］〕]){_READING}|｜(?=[^｜《\n]{{1,99}}{_READING})"
    r"|［＃(?:［[^［］\n]*+］|[^［］\n])*+］"
    r"|(?s:-{20,99}\s【テキスト中に現れる記号について】.{0,2000}?-{20,}|\n底本：.{0,3000}\Z)"
)

_LETTER = rf"[{UNSPACED}--\p{{P}}]"
_RUN = regex.compile(
    rf"(?P<run>{_LETTER}+)(?P<space>[ \t\u3000\u200b]+(?={_LETTER}|[\p{{P}}--\p{{Ps}}]))?", regex.V1
)
WRAP_BETWEEN_WORDS = regex.compile(
    rf"(?<={_LETTER})[ \t]*+(?:\r\n|[\n\r])[ \t\u3000]*+(?={_LETTER})", regex.V1
)
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_RUNS_SAMPLED = 1000
# The longest median word. Phrases and verses between spaces are longer.
_HAN_WORD = 3
_ALPHABETIC_WORD = 7
_LEAST_SHARE_SPACED = 0.4

# These are matched against sentences, with one on each line.
_CREDIT = (
    r"\W{0,3}(Produced by|(Transcribed|Scanned|Digiti[sz]ed) (and \w+ )?(by|from)|Credits?:"
    r"|(Th(is|e) )?(Project Gutenberg )?(e-?text|e-?book|file) (was |has been )?"
    r"(produced|prepared|created|transcribed|scanned) (by|from|for|at))"
)
_MORE_CREDIT = (
    r"(special )?thanks to|.*?(proof-?read|proofed by|pgdp|project gutenberg|internet archive"
    r"|https?://|www\.|\w@\w|html version|\be-?(text|book)\b"
    r"|(produced|prepared) from (\w+ ){0,2}(images|scans))"
)
_REST_OF_NAME = r"(?-i:(?<=\b[A-Z]\.\n)(?=.*[a-z]))"  # an initial may seem to end a sentence
_END = (
    r"(?i:\*{3,9} ?END OF (THE|THIS) (COPYRIGHTED )?PROJECT GUTENBERG)"
    r"|(?-i:End of ((the|this|The) )?Project Gutenberg)('s|’s| (?i:e-?book|e-?text))"
)
_UP_TO_BOOK = (
    r"(?s:.*?)(\*{3} ?START OF (THE|THIS) (COPYRIGHTED )?PROJECT GUTENBERG|\*END\*? ?THE SMALL "
    r"PRINT)((?s:.{0,500}?)(\*{3,}|\*END\*))?\s*"
    rf"((?={_CREDIT})((?!.*({_END}))({_CREDIT}|{_MORE_CREDIT}|{_REST_OF_NAME}).*\n?)*)?"
)
_LONGEST_HEADER = 22_000  # characters, with the credits
_LONGEST_LICENCE = 50_000  # with the header of a book that may follow
_END_OF_BOOK = re.compile(_END)
_HEADER = re.compile(rf"(?s:(?=.{{0,1000}}?project gutenberg)){_UP_TO_BOOK}", re.IGNORECASE)
# It ends at the next book, at the text's end, or where Project Gutenberg is no longer spoken of.
_LICENCE = re.compile(
    rf"{_UP_TO_BOOK}|(?s:.{{0,{_LONGEST_LICENCE - 1}}}\Z)|(?s:.*project gutenberg)?.*",
    re.IGNORECASE,
)


def mend_broken_words(text: str, language: str) -> str:
    """Join the halves of each broken word by a soft hyphen. A compound keeps its own hyphen."""
    evidence = _Evidence(text, language)
    parts = []
    position = 0
    # One character is many times quicker to find than any of several.
    breaks = (own for mark in _HYPHENS if mark in text for own in _BREAKS[mark].finditer(text))
    for found in sorted(breaks, key=lambda found: found.start()):
        if joint := _joint(found, evidence):
            parts += [text[position : found.end("left")], joint]
            position = found.end()
    return "".join([*parts, text[position:]])


class _Evidence:
    """How a text spells its words where they are not broken, and what the dictionary has."""

    def __init__(self, text: str, language: str) -> None:
        self._text = text
        self._language = language

    def is_one_word(self, left: str, right: str) -> bool:
        """Say whether the halves are a word such as settle-ment, not a compound: well-known."""
        closed = self._spellings[_key(left + right)]
        hyphenated = self._spellings[_key(f"{left}-{right}")]
        if closed != hyphenated:
            return closed > hyphenated
        if right[0].isupper() and not (left + right).isupper():
            return False
        if not self._is_known(left + right):
            is_short = min(len(left), len(right)) < _SHORTEST_FREE_WORD
            return is_short or not (self._is_known(left) and self._is_known(right))
        is_compound = self._is_known(f"{left}-{right}") and len(left) >= _SHORTEST_FREE_WORD
        return not is_compound

    def _is_known(self, form: str) -> bool:
        spellings = {form, form.lower(), fold_word(form, self._language)}
        return any(is_known_word(spelling, self._language) for spelling in spellings)

    @cached_property
    def _spellings(self) -> Counter[str]:
        """In how many ways each word, and each pair with a hyphen, is written.

        Those differ by case and punctuation. They are far quicker to count than occurrences.
        """
        written = _key(" ".join(set(self._text.split())))
        return Counter([*_WORD.findall(written), *map("-".join, _HYPHENATED_PAIR.findall(written))])


def _joint(found: "regex.Match[str]", evidence: _Evidence) -> str | None:
    """Return what to put between the halves, or None to leave them as they are."""
    hyphen, gap, left, gap_before, right = found.groups()
    if hyphen == _SOFT_HYPHEN:
        is_at_break = _LINE_END.search(gap_before) or (gap and not gap_before)
    else:
        is_at_break = _LINE_END.search(gap) and not gap_before
    if not is_at_break:
        return None

    if gap_before or not _ONE_WRAP.fullmatch(gap) or hyphen == "=":
        # Such as the end of a page, which may as well be a dash at the end of a paragraph.
        return _SOFT_HYPHEN if right.islower() and evidence.is_one_word(left, right) else None
    if hyphen in (_SOFT_HYPHEN, "¬") or evidence.is_one_word(left, right):
        return f"{_SOFT_HYPHEN}{gap}"  # as long as before, so that a file's blocks stay the same
    return None if hyphen == "-" else hyphen


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace(_SOFT_HYPHEN, "").casefold())


def without_html(text: str) -> str:
    """Return text as a browser would show it, with a blank line between blocks."""
    text = _without_tags(text)
    return _without_tags(without_references(text)) if "&" in text else text  # feeds escape tags


def without_references(text: str) -> str:
    """Return text with the character for each reference, however often that was escaped."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _without_tags(text: str) -> str:
    return _TAG.sub(_text_of_tag, _NOT_TEXT.sub("", text)) if "<" in text else text


def _text_of_tag(tag: re.Match[str]) -> str:
    text = _TEXT_OF_TAG.get(tag["name"].lower())
    return tag[0] if text is None else text or tag["line_end"] or ""


def _character(reference: re.Match[str]) -> str:
    name = reference["name"]
    if not name.startswith("#") and name not in html5:
        return f"&{name}"
    return html.unescape(f"&{name}").replace("\ufffd", " ")


def without_ruby(text: str) -> str:
    """Return Japanese text without the readings and notes that Aozora Bunko's typists add."""
    return _RUBY.sub("", text) if "《" in text or "［＃" in text else text


def is_segmented(text: str) -> bool:
    """Say whether a text's scripts without spaces come in short runs with spaces between them."""
    runs = list(islice(_RUN.finditer(text), _RUNS_SAMPLED))
    spaced = sum(bool(run["space"]) for run in runs)
    if not spaced or spaced < _LEAST_SHARE_SPACED * len(runs):
        return False
    longest = _HAN_WORD if _HAN_OR_KANA.match(runs[0]["run"]) else _ALPHABETIC_WORD
    return median_low(len(run["run"]) for run in runs) <= longest


def words_of_segmented(sentence: str, language: str) -> list[Token] | None:
    """Return the words of a segmented sentence, or None if it is in some other script."""
    if not has_unspaced_script(sentence):
        return None
    return [Token(*span) for span, _ in every_word(sentence, language, is_segmented=True)]


def without_gutenbergs_text(sentences: Iterator[Sentence]) -> Iterator[Sentence]:
    """Yield the sentences between the markers of each book, and all those of any other text.

    The frame is dropped after the text is split, so that the book's sentences keep their offsets.
    """
    ahead = _past(_HEADER, _LONGEST_HEADER, [], sentences)
    while sentence := (ahead.pop() if ahead else next(sentences, None)):
        offset, text = sentence
        end = _END_OF_BOOK.search(text) if "utenberg" in text or "UTENBERG" in text else None
        if end is None:
            yield sentence
            continue
        if last_words := text[: end.start()].rstrip():
            yield offset, last_words
        licence = [(offset + end.end(), text[end.end() :]), *reversed(ahead)]
        ahead = _past(_LICENCE, _LONGEST_LICENCE, licence, sentences)


def _past(
    frame: re.Pattern[str], longest: int, ahead: list[Sentence], sentences: Iterator[Sentence]
) -> list[Sentence]:
    """Read `ahead` as far as a frame may reach, and return what follows it, the last first."""
    while (not ahead or ahead[-1][0] - ahead[0][0] < longest) and (more := next(sentences, None)):
        ahead.append(more)
    found = frame.match("\n".join([text for _, text in ahead]))
    kept = []
    cut = found.end() if found else 0
    for offset, text in ahead:
        if rest := text[max(cut, 0) :].lstrip():
            kept.append((offset + len(text) - len(rest), rest))
        cut -= len(text) + 1
    return kept[::-1]
