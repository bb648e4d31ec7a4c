"""Headwords as dictionaries print them: with variants, homograph numbers and word classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from polyseme.readers.dictionaries import SenseRow
from polyseme.text.words import OPEN_CLASSES, plain_letters, word_class

# What dictionaries print and taggers don't. To WordNet `s` is an adjective, and to others a noun.
_ABBREVIATIONS = {"name": "NOUN", "m": "NOUN", "f": "NOUN", "s": None}
_FINAL_MARKS = ".,:;\uff0e\u3002 "
_RAISED = "[¹²³⁴⁵⁶⁷⁸⁹]"
_HOMOGRAPH_NUMBERS = (
    re.compile(rf"(?P<number>{_RAISED}) ?(?P<word>.{{2,}})"),
    re.compile(rf"(?P<word>.{{2,}}?) ?(?P<number>{_RAISED})"),
    re.compile(r"(?P<word>.+?) ?[(\[](?P<number>[1-9])[)\]]"),
    re.compile(r"(?P<word>.+[^\W\d])[#_^](?P<number>[1-9])"),
    re.compile(r"(?P<word>.*[^\W\dA-Z]{3}\.?)(?P<number>[1-9])"),  # but not CO2 or mp3
)
# This may as well be part of the word, as in `formula 1`.
_DOUBTFUL_NUMBER = re.compile(r"(?P<word>\w+) (?P<number>[1-9]|I{1,3})")
_CLASS_AFTER_WORD = re.compile(
    r"(?P<word>.+?)(?:, ?| ?\()(?P<label>[nmfv]|vb|sb|adj|adv|noun|verb|adjective|adverb)\.?\)?"
)
# What a language sets beside a headword, and the word class that this shows.
_CITATION_FORMS = (
    ("en", r"^[Tt]o (?!and )|^\(to\) |, to$| \(to\)$", "VERB"),
    ("de", r"^d(er|ie|as) (?=[A-ZÄÖÜ]\w+$)|, d(er|ie|as)$", "NOUN"),
    ("de fr nl", r"^\(?(([sz]ich|se)\)? |s['’])(?=\w+$)|(, | \()([sz]ich|se|s['’])\)?$", "VERB"),
)
# Between syllables, before a stressed one, or after a prefix. Catalan's l·l is a spelling.
_DIVISIONS = re.compile(r"(?<=\w)[·‧•|¦]+(?=\w)|[\u02c8\u02cc]")
_OPTIONAL_LETTERS = re.compile(r"(?<=\w)\(([^\W\d]+)\)|\(([^\W\d]+)\)(?=\w)")
_ENDINGS = re.compile(r"(, ?| \(?(?=.\w))[-\u2013~].*")  # and whatever follows: virtus, -utis, f.
_BETWEEN_VARIANTS = re.compile(r" ?[,;/] ?(?=[^\W\d]|\()")
_LEAST_LIKENESS = 0.5  # gaol, jail
_LIKENESS_OF_ONE_LETTER = 0.85  # Centrum/Zentrum, and not male/female


class HeadwordReader:
    """Reads the headwords of one dictionary, all of which are given at the start."""

    def __init__(self, printed_words: Iterable[str], language: str) -> None:
        self._language = language
        self._numbers: dict[str, set[str]] = defaultdict(set)
        for printed in map(_without_final_marks, printed_words):
            match = _DOUBTFUL_NUMBER.fullmatch(printed)
            word, number = match.groups() if match else (printed, "1")
            self._numbers[word].add(number)

    def read(self, row: SenseRow) -> SenseRow:
        """Return the row with its headword taken apart."""
        printed = row.word or ""
        its_class = printed_class(row.pos)
        undivided = printed if self._language == "ca" else _DIVISIONS.sub("", printed)
        word, number = self._split_number(_without_final_marks(undivided))
        if match := _CLASS_AFTER_WORD.fullmatch(word):
            its_class = its_class or printed_class(match["label"])
            word, number_before_class = self._split_number(match["word"])
            number = number or number_before_class
        word = _ENDINGS.sub("", word) or word
        for languages, addition, shown_class in _CITATION_FORMS:
            match = re.search(addition, word) if self._language in languages.split() else None
            if match and its_class in (None, shown_class):  # the adverb `to date` keeps its `to`
                word = re.sub(addition, "", word)
                its_class = shown_class
                if self._language != "en":  # `der See` is not `die See`
                    number = number or match[0].strip(" ,()")
        spellings = _spellings(_without_final_marks(word) or printed)
        words, numbers = zip(*map(self._split_number, spellings), strict=True)
        return row._replace(
            word=words[0],
            pos=its_class,
            homograph=row.homograph or number or numbers[0],
            variants=words[1:] + row.variants,
            printed=f"{words[0]} ({row.homograph})" if row.homograph else printed,
        )

    def _split_number(self, printed: str) -> tuple[str, str | None]:
        for pattern in _HOMOGRAPH_NUMBERS:
            if match := pattern.fullmatch(printed):
                return match["word"], unicodedata.normalize("NFKC", match["number"])
        match = _DOUBTFUL_NUMBER.fullmatch(printed)
        if match and len(self._numbers[match["word"]]) > 1:
            return match["word"], match["number"]
        return printed, None


def _spellings(printed: str) -> list[str]:
    """Return the words in `blöd(e)`, `colour, color` or `Thür/Tür`. `and/or` is one."""
    first, *others = parts = _BETWEEN_VARIANTS.split(printed)
    for other in others:
        likeness = SequenceMatcher(None, first.lower(), other.lower()).ratio()
        # A slash also joins words that are alike in their ends, as in import/export.
        may_be_pair = f"/{other}" in printed and first[:1].lower() != other[:1].lower()
        least = _LIKENESS_OF_ONE_LETTER if may_be_pair else _LEAST_LIKENESS
        if likeness < least or other == first or " " in first:  # easy come, easy go
            parts = [printed]
    spellings = (_OPTIONAL_LETTERS.sub(kept, part) for part in parts for kept in ("", r"\1\2"))
    return list(dict.fromkeys(spellings))


def _without_final_marks(printed: str) -> str:
    """Return a word in plain letters, without a full stop that is not its own, as in `U.S.`."""
    plain = plain_letters(printed)
    bare = plain.rstrip(_FINAL_MARKS)
    return plain if "." in bare or not bare else bare


@lru_cache
def printed_class(pos: str | None) -> str | None:
    """Return the word class of a tag, or of a label such as `n.`, `v. t.` or `transitive verb`."""
    if pos is None:
        return None
    parts = re.findall(r"\w+", unicodedata.normalize("NFKC", pos))
    named = {_ABBREVIATIONS.get(part.lower(), word_class(part)) for part in parts}
    open_classes = named & OPEN_CLASSES.keys()
    return open_classes.pop() if len(open_classes) == 1 else pos.rstrip(".").upper()
