"""Where each lemma of a parallel line is in its text."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

import regex

from polyseme.text.words import fold_word
from polyseme.types import Span

if TYPE_CHECKING:
    from rapidfuzz.distance import MatchingBlock

_WORD_IN_TOKEN = regex.compile(r"[^\w\s]*+(\w(?:\S*\w)?)")
_WHITE_SPACE = re.compile(r"\s")
_TAG = re.compile(r"(?<=.)(_[a-z]+|#\d+)$")  # English plane_nn, Latin dico#2
_LEAST_SIMILARITY = 0.5


def align(text: str, lemma_line: str) -> list[tuple[str, Span | None]]:
    """Return each lemma that is a word, with its token's span or None if it has no clear one.

    The two lines are rarely of one length: lemma lines drop punctuation, and split or join words.
    """
    spans: list[Span] = []
    forms = []
    offset = 0
    for token in (text if text.isprintable() else _WHITE_SPACE.sub(" ", text)).split(" "):
        if word := _word_in(token):
            start, end, form = word
            spans.append((offset + start, offset + end))
            forms.append(form)
        offset += len(token) + 1
    lemmas = list(filter(_word_in, lemma_line.split()))
    stems = list(map(_stem, lemmas))

    found: list[Span | None] = []
    next_stem = next_form = 0
    for run in _runs(stems, forms):
        if run.a - next_stem == run.b - next_form == 1:  # as most inflected words are
            found.append(spans[next_form])
        elif run.a > next_stem:
            matches = _tokens_of(stems[next_stem : run.a], forms, range(next_form, run.b))
            found += [None if match is None else spans[match] for match in matches]
        next_stem = run.a + run.size
        next_form = run.b + run.size
        found += spans[run.b : next_form]
    return list(zip(lemmas, found, strict=True))


@lru_cache(maxsize=1 << 17)
def _word_in(token: str) -> tuple[int, int, str] | None:
    """Return the span and the folded form of a token without the punctuation around it."""
    word = _WORD_IN_TOKEN.match(token)
    return (word.start(1), word.end(1), fold_word(word[1])) if word else None


@lru_cache(maxsize=1 << 16)
def _stem(lemma: str) -> str:
    return fold_word(_TAG.sub("", lemma))


def _runs(stems: list[str], forms: list[str]) -> list["MatchingBlock"]:
    """Return the runs of uninflected words, which anchor the rest. The last run is empty."""
    from rapidfuzz.distance import Indel, Levenshtein

    # Lines of one length are most likely in step, so there a changed word costs less than a shift.
    distance = Levenshtein if len(stems) == len(forms) else Indel
    return list(distance.editops(stems, forms).as_matching_blocks())


def _tokens_of(stems: list[str], forms: list[str], candidates: range) -> list[int | None]:
    """Return the token of each lemma between two runs."""
    find = _token_opposite if len(stems) == len(candidates) else _most_similar_token
    return [find(stem, forms, candidates, position) for position, stem in enumerate(stems)]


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
    stem: str, forms: list[str], candidates: range, position: int, least: float = _LEAST_SIMILARITY
) -> int | None:
    """Return the candidate most like the stem and, of equals, the nearest to `position`."""
    from rapidfuzz.distance import Indel

    ranks = {}
    for place, token in enumerate(candidates):
        similarity = Indel.normalized_similarity(stem, forms[token])
        if similarity >= least:
            ranks[token] = (similarity, -abs(place - position))
    return max(ranks, key=ranks.__getitem__, default=None)
