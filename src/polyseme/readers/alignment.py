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
_LEAST_SIMILARITY = 0.5


def align(text: str, lemma_line: str) -> list[tuple[str, Span | None]]:
    """Return each lemma that is a word, with its token's span or None if it has no clear one."""
    spans = [match.span(1) for match in _WORD_IN_TOKEN.finditer(text)]
    forms = [fold_word(text[start:end]) for start, end in spans]
    lemmas = [lemma for lemma in lemma_line.split() if _WORD_IN_TOKEN.match(lemma)]
    stems = [fold_word(_TAG.sub("", lemma)) for lemma in lemmas]

    found: list[Span | None] = []
    for stem_indices, candidates in _stretches(stems, forms):
        for position, stem_index in enumerate(stem_indices):
            stem = stems[stem_index]
            if len(stem_indices) == len(candidates):
                token = _token_opposite(stem, forms, candidates, position)
            else:
                token = _most_similar_token(stem, forms, candidates, position, _LEAST_SIMILARITY)
            found.append(None if token is None else spans[token])
    return list(zip(lemmas, found, strict=True))


def _stretches(stems: list[str], forms: list[str]) -> list[tuple[range, range]]:
    """Pair stretches of lemmas with stretches of tokens. Uninflected words anchor the rest."""
    if _are_in_step(stems, forms):
        return [(range(len(stems)), range(len(forms)))]
    blocks = SequenceMatcher(None, stems, forms, autojunk=False).get_opcodes()
    return [
        (range(stems_start, stems_end), range(forms_start, forms_end))
        for _, stems_start, stems_end, forms_start, forms_end in blocks
    ]


def _are_in_step(stems: list[str], forms: list[str]) -> bool:
    """Say whether the lines are of one length, and no lemma matches a neighbour of its token."""
    if len(stems) != len(forms):
        return False
    for index, stem in enumerate(stems):
        if stem != forms[index] and stem in forms[max(0, index - 1) : index + 2]:
            return False
    return True


def _token_opposite(stem: str, forms: list[str], candidates: range, position: int) -> int | None:
    """Return the token in the same position, as `went` is for `go`.

    A split and a dropped word cancel out in the count, so a token with no letter in common gives
    way to a neighbour that is similar.
    """
    token = candidates[position]
    if not set(stem).isdisjoint(forms[token]):
        return token
    neighbours = candidates[max(0, position - 1) : position + 2]
    least = _LEAST_SIMILARITY / 2 if forms[token].isdigit() else _LEAST_SIMILARITY
    neighbour = _most_similar_token(stem, forms, neighbours, 1, least)
    return token if neighbour is None else neighbour


def _most_similar_token(
    stem: str, forms: list[str], candidates: range, position: int, least: float
) -> int | None:
    """Return the candidate most like the stem and, of equals, the nearest to `position`."""
    ranks = {}
    for token in candidates:
        similarity = SequenceMatcher(None, stem, forms[token]).ratio()
        distance = abs(token - candidates[0] - position)
        if similarity >= least:
            ranks[token] = (similarity, -distance)
    return max(ranks, key=ranks.__getitem__, default=None)
