"""Where a dictionary's example has its headword: in brackets, or in any of its forms."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial

from polyseme.readers.records import EDITORIAL, BadRowError
from polyseme.text.formatting import unmark
from polyseme.text.lemmas import lemma_as_written, regular_english_bases
from polyseme.text.targets import skeleton
from polyseme.text.words import is_known_word, normalise_word, tokens
from polyseme.types import Span, Target

_Occurrence = tuple[Span, ...]  # several spans, if other words part it
_Lemmas = Callable[[str], Collection[str]]  # the words that a folded form may stand for

_LONGEST_GAP = 3  # in tokens, as in `gave the whole thing up`
_LONGEST_ENDING = 3
_SHORTEST_STEM = 2
_LEAST_SIMILARITY = 0.5
_SEPARATING_LANGUAGES = ("de", "nl")
_END_OF_CLAUSE = re.compile(r"\s*($|[^\w\s]|(und|oder|aber|en|of|maar)\b)")
_DOUBLED_CONSONANT = re.compile(r"([^aeiou])\1(?=(ed|ing)$)")
_SWUNG_DASH = re.compile("[~\u2053\u223c\uff5e]")  # stands for the headword
_BETWEEN_EXAMPLES = re.compile(r"[;\n]")


def read_examples(cell: str, word: str, language: str) -> list[Target]:
    """Return a cell's example or, if each of its lines or clauses has the word, all of those.

    Raises:
        BadRowError: It is not clear where the word is.
    """
    try:
        parts = filter(str.strip, _BETWEEN_EXAMPLES.split(cell))
        return [example for part in parts for example in _examples(part, word, language)]
    except BadRowError:
        return _examples(cell, word, language)


def occurrences(text: str, word: str, language: str, lemmas: _Lemmas) -> list[_Occurrence]:
    """Find each form of a word or phrase. Only if there is none is it sought in parts."""
    parts = [skeleton(word[start:end], language) for start, end in tokens(word, language)]
    spans = tokens(text, language)
    forms = [skeleton(text[start:end], language) for start, end in spans]
    readings = [{form, *lemmas(form)} for form in forms]
    if not parts:
        return []

    found = list(_in_order(parts, readings, longest_gap=0))
    if not found and len(parts) > 1:
        found = list(_in_order(parts, readings, _LONGEST_GAP))
    if not found and len(parts) == 1 and language in _SEPARATING_LANGUAGES:
        ends_clause = [_END_OF_CLAUSE.match(text, end) is not None for _, end in spans]
        found = _separated_verb(parts[0], forms, readings, ends_clause)
    return [_joined(spans, places) for places in found]


def _examples(marked: str, word: str, language: str) -> list[Target]:
    whole = normalise_word(marked)
    text, marks = unmark(whole)
    marks = tuple(
        (end - len(form.lstrip()), start + len(form.rstrip()))
        for start, end in marks
        if not EDITORIAL.fullmatch((form := text[start:end]).strip())
    )
    if marks:
        return _marked_examples(text, marks, word, language)

    found = find_word(whole, word, language)
    if not found and _SWUNG_DASH.search(whole):
        whole = word.join(_SWUNG_DASH.split(whole))
        found = find_word(whole, word, language)
    if not found:
        raise BadRowError("the example does not have its word (put that in [brackets])")
    if len(found) > 1:
        raise BadRowError("the example has its word more than once (put one in [brackets])")
    return [Target(whole, found[0])]


def _marked_examples(text: str, marks: _Occurrence, word: str, language: str) -> list[Target]:
    """Tell the brackets that mark the word from those of an editor: `[He] [wired] back`."""
    forms = [text[start:end] for start, end in marks]
    of_the_word = [
        mark for mark, form in zip(marks, forms, strict=True) if find_word(form, word, language)
    ]
    if of_the_word:
        return [Target(text, (mark,)) for mark in of_the_word]
    together = " ".join(forms)
    similarity = SequenceMatcher(None, together.casefold(), word.casefold()).ratio()
    is_old_spelling = similarity >= _LEAST_SIMILARITY and not is_known_word(together, language)
    unmarked = find_word(text, word, language)
    if is_old_spelling or find_word(together, word, language) or not unmarked:
        return [Target(text, marks)]
    # One word in brackets may be a form that the lemmatiser lacks. Several are an editor's.
    if len(unmarked) == 1 and " " not in word and all(" " in form for form in forms):
        return [Target(text, unmarked[0])]
    raise BadRowError("the example's word and its brackets are in different places")


def find_word(text: str, word: str, language: str) -> list[_Occurrence]:
    """Ask the lemmatiser first. Rules would also take `bed` for a form of `be`."""
    found = occurrences(text, word, language, partial(_lemmas, language, by_rule=False))
    return found or occurrences(text, word, language, partial(_lemmas, language, by_rule=True))


def _lemmas(language: str, form: str, *, by_rule: bool) -> list[str]:
    """Return a form's lemmas, with and without a capital. Rules add what lacks an ending."""
    lemmas = [skeleton(lemma_as_written(form, each, language), language) for each in (False, True)]
    stems = []
    if by_rule and language == "en":
        stems += regular_english_bases(form, "NOUN") + regular_english_bases(form, "VERB")
        stems += regular_english_bases(_DOUBLED_CONSONANT.sub(r"\1", form), "VERB")
    elif by_rule and not is_known_word(form, language):
        stems += [form[:-length] for length in range(1, _LONGEST_ENDING + 1)]
    return lemmas + [stem for stem in stems if len(stem) >= _SHORTEST_STEM]


def _in_order(
    parts: Sequence[str], readings: Sequence[set[str]], longest_gap: int
) -> Iterator[list[int]]:
    """Yield the places of tokens that stand for the parts of a phrase, one after the other."""
    for first, its_readings in enumerate(readings):
        if parts[0] not in its_readings:
            continue
        places = [first]
        for part in parts[1:]:
            following = range(places[-1] + 1, min(places[-1] + 2 + longest_gap, len(readings)))
            places += [place for place in following if part in readings[place]][:1]
        if len(places) == len(parts):
            yield places


def _separated_verb(
    verb: str, forms: Sequence[str], readings: Sequence[set[str]], ends_clause: Sequence[bool]
) -> list[list[int]]:
    """Find the likes of `rief ... an` for `anrufen`. Within a clause, `an` is a preposition."""
    found = []
    last_place: dict[str, int] = {}  # of each lemma so far
    for place, form in enumerate(forms):
        base = verb.removeprefix(form)
        if ends_clause[place] and base != verb and base in last_place:
            found.append([last_place.pop(base), place])
        last_place |= dict.fromkeys(readings[place], place)
    return found


def _joined(spans: Sequence[Span], places: Sequence[int]) -> _Occurrence:
    """Return a span for each run of neighbouring tokens."""
    starts = [spans[place][0] for place in places if place - 1 not in places]
    ends = [spans[place][1] for place in places if place + 1 not in places]
    return tuple(zip(starts, ends, strict=True))
