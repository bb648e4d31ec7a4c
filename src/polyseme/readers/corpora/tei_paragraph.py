"""The text of a TEI paragraph: what its elements leave in it, its broken words and its tokens."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import itemgetter
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.prose import LOST_TEXT, Word, has_letter, split_sentences, stored_length
from polyseme.readers.prose.lookalikes import BETA_CODE
from polyseme.readers.records import BYTES_PER_CELL, MOST_CHARACTERS, TOO_LONG, Skip
from polyseme.readers.xml_events import Attributes

Content = str | Sequence[Word] | Skip
Place = tuple[tuple[str, str], ...]  # the page, the act and the scene, where they are known
Turns = list[tuple[int, Place]]  # the place from each position on

# What an empty or omitted element leaves in the text, as characters that XML can't hold.
_JOIN = "\x01"  # the word goes on
_LINE_END = "\x02"
_PAGE_END = "\x03"  # which, unlike a line's end, is no space
_WORD_END = "\x04"  # a space, if two words would touch without one
_LOST_LETTERS = "\x05"
_LOST_WORDS = "\x06"

QUOTATIONS = ("quote", "q", "said", "cit", "bibl")
# What stands at both edges of an element that may lie inside a sentence, but never inside a word.
_EDGES = {"l": " ", "addrLine": " ", **dict.fromkeys(QUOTATIONS, _WORD_END)}
_BREAKS = {"lb": _LINE_END, "cb": _PAGE_END, "pb": _PAGE_END, "milestone": ""}
# Each element that is no part of the text, and what it leaves in its place.
_OMITTED = {
    **dict.fromkeys(["fw", "del", "surplus", "metamark", "am", "index", "rt", "desc"], ""),
    **dict.fromkeys(["note", "noteGrp", "figure", "back", "witDetail"], _WORD_END),
    **dict.fromkeys(["listApp", "listWit", "listBibl", "include"], _WORD_END),
    **dict.fromkeys(["incident", "kinesic", "vocal", "pause", "space"], _WORD_END),
    **dict.fromkeys(["interp", "interpGrp", "spanGrp", "linkGrp", "fs", "binaryObject"], ""),
    "formula": _LOST_WORDS,
}
_MENDED_BY = {"sic": "corr", "orig": "reg", "abbr": "expan"}  # the attribute that is P4's <choice>
# The types of a division that is the editor's, or of the mark that points to one.
_EDITORS = re.compile("(foot|end)?note(s|_?anchor|_?ref)?|apparatus|bibliography|editorial.*", re.I)
_MORE_THAN_LETTERS = re.compile(
    "word|line|para|page|sentence|chapter|span|foreign|sampling|irrelevant|editorial|duplicate"
)

_BREAK = re.compile(f"([-\xad¬‐‑⸗]?)( ?[{_JOIN}-{_WORD_END}][ {_JOIN}-{_WORD_END}]*)")
_PART_OF_WORD = rf"[\w\u0300-\u036f{_LOST_LETTERS}]"
_DAMAGED_WORD = re.compile(
    rf"(?<!{_PART_OF_WORD})[\w\u0300-\u036f]*+{_LOST_LETTERS}{_PART_OF_WORD}*"
)
_UNIVERSAL_POS = re.compile(r"UPosTag=(\w+)")
# One word is enough if it starts with a breathing and an accent, or ends with a grave one.
_BETA_CODE = re.compile(
    r"(?<![^ ])(?<![-+] )([aehiouw]{1,2}[()][/\\=][a-z]{2}|[a-z()*]{0,20}[aehiouw][()]?\\[nsr]? )"
    f"|{BETA_CODE}",
    re.IGNORECASE,
)


class Paragraph:
    """The text of a block, of which none is kept once it is too long."""

    def __init__(self, place: Place) -> None:
        self._pieces: list[str] = []
        self.turns: Turns = [(0, place)]  # by piece
        self._tokens: list[tuple[int, int, Attributes]] = []  # each with its range of pieces
        self._open_tokens = 0
        self._size = 0
        self.is_blank = True  # as it is between two blocks

    def add(self, text: str) -> None:
        """Add text, or one of the marks for an element."""
        self._size += len(text)
        self.is_blank = self.is_blank and text.isspace()
        if self._size <= MOST_CHARACTERS:
            self._pieces.append(text)

    def add_in_place_of(self, tag: str, attributes: Attributes) -> bool:
        """Add what an element leaves in the text, and say whether its content goes unread."""
        mark = _OMITTED.get(tag)
        if tag in _BREAKS:
            mark = _LINE_END if attributes.get("break") == "yes" else _BREAKS[tag]
            if attributes.get("break") == "no" or attributes.get("type") == "inWord":
                mark = _JOIN
            unit = "page" if tag == "pb" else attributes.get("unit")
            if unit in ("page", "act", "scene"):
                self.turn(unit, attributes.get("n", ""))
        elif tag == "gap":
            size = " ".join(attributes.get(name, "") for name in ("unit", "extent", "reason"))
            mark = _LOST_WORDS if _MORE_THAN_LETTERS.search(size) else _LOST_LETTERS
        elif tag == "g" and attributes.get("ref") in ("char:EOLhyphen", "char:EOLunhyphen"):
            mark = _JOIN
        elif tag.startswith(("div", "ref")) and _EDITORS.fullmatch(attributes.get("type", "")):
            mark = _WORD_END
        elif tag in _MENDED_BY:
            mark = attributes.get(_MENDED_BY[tag])
        if mark:
            self.add(mark)
        return mark is not None

    def turn(self, unit: str, number: str) -> None:
        """Go on to another page, act or scene, which may have no number."""
        place = dict(self.turns[-1][1]) | {unit: number.strip()}
        if self.turns[-1][0] == len(self._pieces):
            self.turns.pop()
        self.turns.append((len(self._pieces), tuple(sorted(place.items()))))

    def start(self, tag: str, attributes: Attributes) -> int:
        """Start an element, and return its first piece."""
        first = len(self._pieces)
        if tag in _EDGES:
            self.add(_EDGES[tag])
        elif tag in ("w", "pc") and self._size <= MOST_CHARACTERS:
            self._size += BYTES_PER_CELL + sum(map(len, attributes.values()))
            if self._open_tokens or attributes.get("part") in ("M", "F"):
                first, attributes = self._reopen(first, attributes)
            self._tokens.append((first, first, attributes))
            self._open_tokens += 1
        return first

    def _reopen(self, first: int, attributes: Attributes) -> tuple[int, Attributes]:
        """Take up the token that holds this one, or that began its word, perhaps with a hyphen."""
        for back, (start, end, earlier) in enumerate(self._tokens[:-3:-1], 1):
            if not self._open_tokens:
                if earlier.get("part") not in ("I", "M") or has_letter("".join(self._pieces[end:])):
                    continue
                self._pieces[end:] = [_JOIN] * (first - end)
            del self._tokens[-back:]
            return start, {**attributes, **earlier}
        return first, attributes

    def end(self, tag: str) -> None:
        """End an element. A block inside a token has ended the token's paragraph before."""
        if tag in _EDGES:
            self.add(_EDGES[tag])
        elif tag in ("w", "pc") and self._open_tokens:
            self._open_tokens -= 1
            first, _, attributes = self._tokens[-1]
            self._tokens[-1] = (first, len(self._pieces), attributes)

    def text(self, first: int | None = None, last: int | None = None) -> str:
        """Return the text of some pieces."""
        return _plain("".join(self._pieces[first:last]))

    def contents(self, file: Path, *, is_one_sentence: bool) -> Iterator[tuple[Content, Turns]]:
        """Yield its sentences if all its words are tokens, or else its text, if it has any."""
        if self._size > MOST_CHARACTERS:
            yield Skip(TOO_LONG, 0), []
            return
        if self._tokens and (placed := self._words()):
            words, pieces = placed
            _refuse_beta_code(" ".join([word.form for word in words]), file)
            done = 0
            for sentence in split_sentences(words, is_one_sentence=is_one_sentence):
                turn = bisect(self.turns, pieces[done + len(sentence) // 2], key=itemgetter(0))
                yield sentence, [self.turns[turn - 1]]
                done += len(sentence)
            return
        for first, last, attributes in self._tokens:  # a norm is then read as a <reg> is
            word = f"{_WORD_END}{attributes.get('norm') or self._form(first, last)}{_WORD_END}"
            self._pieces[first:last] = [word, *[""] * (last - first)][: last - first]
        text = self.text()
        _refuse_beta_code(text, file)
        if text in ("", LOST_TEXT):
            return
        if len(self.turns) == 1:
            yield text, self.turns
        else:
            firsts, places = zip(*self.turns, strict=True)
            lengths = (stored_length(self.text(first, last)) for first, last in pairwise(firsts))
            yield text, list(zip(accumulate(lengths, initial=0), places, strict=True))

    def _form(self, first: int, last: int) -> str:
        marked = "".join(self._pieces[first:last]).replace(_LINE_END, _JOIN)
        form = _plain(marked).replace("-\n", "")
        return LOST_TEXT if LOST_TEXT in form else form

    def _words(self) -> tuple[list[Word], list[int]] | None:
        """Return the tokens and the marks between them, each with its piece, unless words are."""
        words: list[Word] = []
        pieces = []
        position = 0
        is_joined = False
        for first, last, attributes in [*self._tokens, (len(self._pieces), len(self._pieces), {})]:
            between = "".join(self._pieces[position:first])
            position = last
            if between and not between.isspace() and (loose := _plain(between)):
                if has_letter(loose):
                    return None
                words.append(Word(loose, is_joined=_touches(words, between[0], loose)))
                pieces.append(first - 1)
                between = between[-1]
            if form := self._form(first, last):
                join = attributes.get("join")
                is_joined |= join in ("left", "both") or _touches(words, between, form)
                lemma, norm = attributes.get("lemma", ""), attributes.get("norm", "")
                words.append(Word(form, lemma, _pos(attributes), is_joined, norm))
                pieces.append(first)
                is_joined = join in ("right", "both")
        return words, pieces


def _refuse_beta_code(text: str, file: Path) -> None:
    if ("/" in text or "\\" in text or "=" in text) and (found := _BETA_CODE.search(text)):
        raise InputError(f"{file} has Greek in Beta Code ({found[0]}). Convert it to Unicode.")


def _touches(words: Sequence[Word], between: str, form: str) -> bool:
    """Say whether a token follows without a space. Some files have none between any tokens."""
    is_apart = not words or between.isspace() or _LINE_END in between
    return not (is_apart or _needs_space(words[-1].form[-1], form[0]))


def _needs_space(before: str, after: str) -> bool:
    return after.isalnum() and (before.isalnum() or before in tuple(",.;:!?"))


def _pos(attributes: Attributes) -> str:
    universal = "msd" in attributes and _UNIVERSAL_POS.search(attributes["msd"])
    return attributes.get("pos", universal[1] if universal else attributes.get("type", "")).strip()


def _plain(text: str) -> str:
    """Return text without marks, and on one line except where a hyphen ends a line."""
    if text.isalpha():
        return text
    text = " ".join(text.replace("-\n", f"-{_LINE_END}").split())
    if text.isprintable():  # as no mark is
        return text
    text = _BREAK.sub(_mended_break, text)
    if _LOST_LETTERS in text:  # what is left of such a word is no word
        text = _DAMAGED_WORD.sub(LOST_TEXT, text)
    if _LOST_WORDS in text:
        text = re.sub(f" ?{_LOST_WORDS}[ {_LOST_WORDS}]*", f" {LOST_TEXT} ", text)
    return text.strip()


def _mended_break(found: re.Match[str]) -> str:
    hyphen, marks = found.groups()
    following = found.string[found.end() : found.end() + 1]
    before = found.string[found.start() - 1 : found.start()]
    is_break = _LINE_END in marks or _PAGE_END in marks
    if _JOIN in marks or (is_break and hyphen in ("\xad", "¬")):
        is_compound = hyphen == "-" and before.islower() and following.isupper()
        return hyphen if is_compound else ""
    if hyphen and is_break:
        return f"{hyphen}\n"  # the rules for raw text say whether the word goes on
    would_touch = _needs_space(hyphen or before, following)
    is_space = " " in marks or _LINE_END in marks or (_WORD_END in marks and would_touch)
    return f"{hyphen} " if is_space else hyphen
