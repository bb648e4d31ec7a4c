"""What is mended in running text: broken words, markup, added spaces and Gutenberg's frame."""

import html
import logging
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property
from html.entities import html5
from itertools import islice, takewhile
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

_ONE_WRAP = regex.compile(r"[ \t]*+(?:\r\n|[\n\r])[ \t]*+")
_LINE_END = re.compile("[\n\r]")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_HYPHENATED_PAIR = regex.compile(rf"-(?<=({_HALF})-)({_HALF})")
_SHORTEST_FREE_WORD = 3  # letters: dictionaries know most syllables of two

# Only HTML's own tags and references are taken for such, so that `a <b and c> d`, `<illegible>` and
# `&c;` stay text.
_INLINE_TAGS = (
    "a abbr b big cite code del em font i img ins mark nobr s small span strike strong sub sup "
    "time tt u wbr"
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
# U+FFFD may stand for a bad byte, which has to be reported. So none is removed, and none added.
_REPLACEMENT = "\ufffd"
_TAG = re.compile(
    r"</?(?P<name>\w++)(?:\s[^<>=\ufffd]*+=[^<>\ufffd]*+|\s*+/?)>(?P<line_end>[ \t]*\r?\n)?"
)
_NOT_TEXT = re.compile(
    r"<!doctype html[^<>\ufffd]*>"
    r"|<!--(?:(?!<!--)[^\ufffd])*?-->"
    r"|<(script|style)\b(?:(?!<\1)[^\ufffd])*?</\1>",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"&(?:amp;|AMP;|#0{0,3}38;|#[xX]0{0,3}26;)*"  # its own ampersand may have been escaped
    r"(?P<name>#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,32};)"
)

_LETTER = rf"[{UNSPACED}--\p{{P}}]"
_RUN = regex.compile(
    rf"(?P<run>{_LETTER}+)(?P<space>[ \t\u3000\u200b]+(?={_LETTER}|[\p{{P}}--\p{{Ps}}]))?", regex.V1
)
_WRAP_BETWEEN_WORDS = regex.compile(
    rf"(?<={_LETTER})[ \t]*+(?:\r\n|[\n\r])[ \t\u3000]*+(?={_LETTER})", regex.V1
)
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_RUNS_SAMPLED = 1000
# The longest median word. Phrases and verses between spaces are longer.
_HAN_WORD = 3
_ALPHABETIC_WORD = 7
_LEAST_SHARE_SPACED = 0.4

_GUTENBERG = re.compile("project gutenberg", re.IGNORECASE)
_START_OF_BOOK = re.compile(
    r"\*{3} ?START OF (THE|THIS) (COPYRIGHTED )?PROJECT GUTENBERG|\*END\*? ?THE SMALL PRINT",
    re.IGNORECASE,
)
_CLOSE_OF_START = re.compile(r"\*{3,}|\*END\*")
_CREDIT = re.compile(
    r"\W{0,3}(Produced by|(Transcribed|Scanned|Digiti[sz]ed) (and \w+ )?(by|from)|Credits?:"
    r"|(Th(is|e) )?(Project Gutenberg )?(e-?text|e-?book|file) (was |has been )?"
    r"(produced|prepared|created|transcribed|scanned) (by|from|for|at))",
    re.IGNORECASE,
)
_MORE_CREDIT = re.compile(
    r"proof-?read|proofed by|pgdp|project gutenberg|internet archive|https?://|www\.|\w@\w"
    r"|^(special )?thanks to"
    r"|html version|\be-?(text|book)\b|(produced|prepared) from (\w+ ){0,2}(images|scans)",
    re.IGNORECASE,
)
_LAST_INITIAL = re.compile(r"\b[A-Z]\.$")  # which may be taken for the end of a sentence
_END_OF_BOOK = re.compile(
    r"\*{3,9} ?(?i:END OF (THE|THIS) (COPYRIGHTED )?PROJECT GUTENBERG)"
    r"|End of ((the|this|The) )?Project Gutenberg('s|’s| (?i:e-?book|e-?text))"
)
# All in characters.
_LONGEST_TITLE = 500
_LONGEST_CREDITS = 2000
_LONGEST_HEADER = 20_000
_LONGEST_LICENCE = 50_000  # with the header of a book that may follow


def mend_broken_words(text: str, language: str) -> str:
    """Join the halves of each broken word by a soft hyphen. A compound keeps its own hyphen."""
    evidence = _Evidence(text, language)
    parts = []
    position = 0
    for found in _breaks(text):
        if joint := _joint(found, evidence):
            parts += [text[position : found.end("left")], joint]
            position = found.end()
    return "".join([*parts, text[position:]])


def _breaks(text: str) -> list["regex.Match[str]"]:
    """Return each hyphen with a gap between two runs of letters, in order."""
    # One character is many times quicker to find than any of several.
    patterns = (_break_at(hyphen) for hyphen in _HYPHENS if hyphen in text)
    found = (match for pattern in patterns for match in pattern.finditer(text))
    return sorted(found, key=lambda match: match.start())


@cache
def _break_at(hyphen: str) -> "regex.Pattern[str]":
    return regex.compile(f"(?P<hyphen>{hyphen}){_AFTER_A_HYPHEN}")


class _Evidence:
    """How a text spells its words where they are not broken, and what the dictionary has."""

    def __init__(self, text: str, language: str) -> None:
        self._text = text
        self._language = language

    def is_one_word(self, left: str, right: str) -> bool:
        """Say whether the halves are a word such as settle-ment, not a compound: well-known."""
        closed = self._count(_key(left + right))
        hyphenated = self._count(_key(f"{left}-{right}"))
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

    def _count(self, form: str) -> int:
        """Count the ways in which a word, or a pair with a hyphen, is written.

        Those differ by case and punctuation. They are far quicker to count than occurrences.
        """
        written = self._written
        holders = []
        end = 0
        while (found := written.find(form, end)) >= 0:
            end = written.index(" ", found)
            holders.append(written[written.rfind(" ", 0, found) + 1 : end])
        near = " ".join(holders)
        if "-" in form:
            return ["-".join(pair) for pair in _HYPHENATED_PAIR.findall(near)].count(form)
        return int(_WORD.findall(near).count(form))

    @cached_property
    def _written(self) -> str:
        """Each distinct run of characters between spaces, with a space after it."""
        return _key(" ".join(set(self._text.split()))) + " "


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
    if "&" in text:
        text = _without_tags(without_references(text))  # feeds escape their tags
    return text


def without_references(text: str) -> str:
    """Return text with the character for each reference, however often that was escaped."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _without_tags(text: str) -> str:
    if "<" not in text:
        return text
    return _TAG.sub(_text_of_tag, _NOT_TEXT.sub("", text))


def _text_of_tag(tag: re.Match[str]) -> str:
    text = _TEXT_OF_TAG.get(tag["name"].lower())
    if text is None:
        return tag[0]
    return text or tag["line_end"] or ""


def _character(reference: re.Match[str]) -> str:
    name = reference["name"]
    if not name.startswith("#") and name not in html5:
        return f"&{name}"
    character = html.unescape(f"&{name}")
    return " " if character == _REPLACEMENT else character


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
    return [Token(*span) for span, _ in every_word(sentence, language, is_segmented=True)]


def without_gutenbergs_text(sentences: Iterator[Sentence]) -> Iterator[Sentence]:
    """Yield the sentences between the markers of each book, and all those of any other text.

    The frame is dropped after the text is split, so that the book's sentences keep their offsets.
    """
    ahead = deque[Sentence]()
    _read_ahead(ahead, sentences, _LONGEST_TITLE)
    if any(_GUTENBERG.search(text) for _, text in ahead):
        _read_ahead(ahead, sentences, _LONGEST_HEADER)
        _drop_through_start(ahead, sentences)

    while sentence := (ahead.popleft() if ahead else next(sentences, None)):
        offset, text = sentence
        end = _END_OF_BOOK.search(text) if "utenberg" in text or "UTENBERG" in text else None
        if end is None:
            yield sentence
            continue
        if last_words := text[: end.start()].rstrip():
            yield offset, last_words
        ahead.appendleft((offset + end.end(), text[end.end() :]))
        _drop_licence(ahead, sentences)


def _read_ahead(ahead: deque[Sentence], sentences: Iterator[Sentence], characters: int) -> bool:
    """Fill `ahead` with so many characters, and say whether the text has that many left."""
    while not ahead or ahead[-1][0] - ahead[0][0] < characters:
        sentence = next(sentences, None)
        if sentence is None:
            return False
        ahead.append(sentence)
    return True


def _drop_through_start(ahead: deque[Sentence], sentences: Iterator[Sentence]) -> bool:
    """Drop all up to the first words of a book, and say whether one starts in `ahead`."""
    if not _drop_through(ahead, _START_OF_BOOK, len(ahead)):
        return False
    _read_ahead(ahead, sentences, _LONGEST_TITLE)
    title = takewhile(lambda sentence: sentence[0] - ahead[0][0] < _LONGEST_TITLE, ahead)
    _drop_through(ahead, _CLOSE_OF_START, len(list(title)))
    _drop_credits(ahead, sentences)
    return True


def _drop_credits(ahead: deque[Sentence], sentences: Iterator[Sentence]) -> None:
    """Drop the sentences before a book's first words that say who made its file."""
    _read_ahead(ahead, sentences, _LONGEST_CREDITS)
    if not ahead or not _CREDIT.match(ahead[0][1]):
        return
    is_within_name = False
    while ahead and not _END_OF_BOOK.search(text := ahead[0][1]):
        is_rest_of_name = is_within_name and not text.isupper()  # as a title would be
        if not (is_rest_of_name or _CREDIT.match(text) or _MORE_CREDIT.search(text)):
            return
        is_within_name = _LAST_INITIAL.search(text) is not None
        ahead.popleft()


def _drop_licence(ahead: deque[Sentence], sentences: Iterator[Sentence]) -> None:
    is_more_than_a_licence = _read_ahead(ahead, sentences, _LONGEST_LICENCE)
    if _drop_through_start(ahead, sentences):
        return
    if not is_more_than_a_licence:
        ahead.clear()
        return
    # Some other text follows, from where Project Gutenberg is no longer spoken of.
    mentions = [number for number, (_, text) in enumerate(ahead) if _GUTENBERG.search(text)]
    for _ in range(max(mentions, default=0) + 1):
        ahead.popleft()


def _drop_through(ahead: deque[Sentence], marker: re.Pattern[str], within: int) -> bool:
    """Drop all up to the end of a marker in the first sentences, and say whether there is one."""
    for number, (offset, text) in enumerate(islice(ahead, within)):
        if found := marker.search(text):
            for _ in range(number + 1):
                ahead.popleft()
            if rest := text[found.end() :].lstrip():
                ahead.appendleft((offset + len(text) - len(rest), rest))
            return True
    return False
