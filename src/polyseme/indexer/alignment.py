"""Which token of a sentence each of its lemmas stands for.

The two lines of a parallel corpus are rarely of one length: lemma lines drop punctuation, and
split or join words.
"""

import re
from difflib import SequenceMatcher

import regex

from polyseme.types import Span
from polyseme.words import fold

_WORD_IN_TOKEN = regex.compile(r"(?<!\S)[^\w\s]*+(\w(?:\S*\w)?)")
_TAG = re.compile(r"(?<=.)(_[a-z]+|#\d+)$")  # English plane_nn, Latin dico#2
_LEAST_LIKENESS = 0.5


def align(text: str, lemma_line: str) -> list[tuple[str, Span | None]]:
    """Each lemma that is a word, with the span of its token or None if it has no clear one."""
    spans = [match.span(1) for match in _WORD_IN_TOKEN.finditer(text)]
    forms = [fold(text[start:end]) for start, end in spans]
    lemmas = [lemma for lemma in lemma_line.split() if _WORD_IN_TOKEN.match(lemma)]
    stems = [fold(_TAG.sub("", lemma)) for lemma in lemmas]
    places: list[int | None] = list(range(len(lemmas)))
    if len(stems) != len(forms) or not _is_in_step(stems, forms):
        # Words that are their own lemma anchor the rest.
        blocks = SequenceMatcher(None, stems, forms, autojunk=False).get_opcodes()
        for _, first, last, first_form, last_form in blocks:
            between = range(first_form, last_form)
            for step, index in enumerate(range(first, last)):
                is_even = last - first == len(between)
                place = between[step] if is_even else _likest(stems[index], forms, between, step)
                places[index] = place
    return [
        (lemma, None if at is None else spans[at]) for lemma, at in zip(lemmas, places, strict=True)
    ]


def _is_in_step(stems: list[str], forms: list[str]) -> bool:
    """False if a split and a join have shifted the words between them by one."""
    return not any(
        stem != forms[n] and stem in forms[max(0, n - 1) : n + 2] for n, stem in enumerate(stems)
    )


def _likest(stem: str, forms: list[str], between: range, step: int) -> int | None:
    likeness = {n: SequenceMatcher(None, stem, forms[n]).ratio() for n in between}
    close = [n for n in between if likeness[n] >= _LEAST_LIKENESS]
    return max(close, key=lambda n: (likeness[n], -abs(n - between[0] - step)), default=None)
