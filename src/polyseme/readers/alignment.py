"""Which token of a sentence each of its lemmas stands for.

The two lines of a parallel corpus are rarely of one length: lemma lines drop punctuation, and
split or join words.
"""

import re
from difflib import SequenceMatcher

import regex

from polyseme.text.words import fold_word
from polyseme.types import Span

_WORD_IN_TOKEN = regex.compile(r"(?<!\S)[^\w\s]*+(\w(?:\S*\w)?)")
_TAG = re.compile(r"(?<=.)(_[a-z]+|#\d+)$")  # English plane_nn, Latin dico#2
_LEAST_LIKENESS = 0.5


def align(text: str, lemma_line: str) -> list[tuple[str, Span | None]]:
    """Each lemma that is a word, with the span of its token or None if it has no clear one."""
    spans = [match.span(1) for match in _WORD_IN_TOKEN.finditer(text)]
    forms = [fold_word(text[start:end]) for start, end in spans]
    lemmas = [lemma for lemma in lemma_line.split() if _WORD_IN_TOKEN.match(lemma)]
    stems = [fold_word(_TAG.sub("", lemma)) for lemma in lemmas]
    found: list[Span | None] = []
    for own, candidates in _stretches(stems, forms):
        for step, index in enumerate(own):
            if len(own) == len(candidates):
                place = _opposite(stems[index], forms, candidates, step)
            else:
                place = _likest(stems[index], forms, candidates, step, _LEAST_LIKENESS)
            found.append(None if place is None else spans[place])
    return list(zip(lemmas, found, strict=True))


def _stretches(stems: list[str], forms: list[str]) -> list[tuple[range, range]]:
    """Stretches of lemmas with their tokens. Words that are their own lemma anchor the rest."""
    is_shifted = len(stems) != len(forms) or any(
        stem != forms[n] and stem in forms[max(0, n - 1) : n + 2] for n, stem in enumerate(stems)
    )
    if not is_shifted:
        return [(range(len(stems)), range(len(forms)))]
    blocks = SequenceMatcher(None, stems, forms, autojunk=False).get_opcodes()
    return [(range(first, last), range(start, end)) for _, first, last, start, end in blocks]


def _opposite(stem: str, forms: list[str], candidates: range, step: int) -> int | None:
    """The token in the same place, as `went` is for `go`.

    A split and a dropped word cancel out in the count, so a token with no letter in common gives
    way to a neighbour that is alike.
    """
    place = candidates[step]
    if set(stem).isdisjoint(forms[place]):
        beside = candidates[max(0, step - 1) : step + 2]
        least = _LEAST_LIKENESS / 2 if forms[place].isdigit() else _LEAST_LIKENESS
        neighbour = _likest(stem, forms, beside, 1, least)
        return place if neighbour is None else neighbour
    return place


def _likest(stem: str, forms: list[str], candidates: range, step: int, least: float) -> int | None:
    likeness = {n: SequenceMatcher(None, stem, forms[n]).ratio() for n in candidates}
    close = [n for n in candidates if likeness[n] >= least]
    return max(close, key=lambda n: (likeness[n], -abs(n - candidates[0] - step)), default=None)
