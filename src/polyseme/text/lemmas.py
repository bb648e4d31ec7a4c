"""A form's lemma, and whether it is a function word."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from polyseme.text.words import fold_word

CAPITALISING_NOUNS = ("de", "lb")  # where a capital is no sign of a name

_FINAL_SIGMA = re.compile("\N{GREEK SMALL LETTER SIGMA}$")
# WordNet's rules for regular inflections (Morphy): an ending, and what the lemma has in its place.
_ENGLISH_ENDINGS: dict[str, list[tuple[str, str]]] = {
    "NOUN": [
        ("s", ""),
        ("ses", "s"),
        ("xes", "x"),
        ("zes", "z"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("men", "man"),
        ("ies", "y"),
    ],
    "VERB": [
        ("s", ""),
        ("ies", "y"),
        ("es", "e"),
        ("es", ""),
        ("ed", "e"),
        ("ed", ""),
        ("ing", "e"),
        ("ing", ""),
    ],
    "ADJ": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "ADV": [],
}


# WordNet knows these function words only as something else: `he` is helium, and `or` is Oregon.
_MISREAD = """
a an the this that these those i me my he him his she her it its we us our you your they them their
who whom whose which what at as by for from in into of on to with and or but nor if so than can
could may might must shall should will would
"""
MISREAD_BY_WORDNET = frozenset(_MISREAD.split())


def lemma_of(form: str, language: str) -> str | None:
    """Return the lemma of `form`, or None if it is empty or its language has no dictionary."""
    import simplemma

    # Case-folding has turned a Greek final sigma into a middle one, and ß into ss.
    spellings = [_FINAL_SIGMA.sub("ς", form), form.replace("ss", "ß")]
    try:
        known = (spelling for spelling in spellings if simplemma.is_known(spelling, lang=language))
        return simplemma.lemmatize(next(known, form), lang=language)
    except ValueError:
        return None


def regular_english_bases(form: str, word_class: str) -> list[str]:
    """Return what `form` would be an inflection of, whether or not those are words."""
    return [
        form.removesuffix(ending) + replacement
        for ending, replacement in _ENGLISH_ENDINGS[word_class]
        if form.endswith(ending)
    ]


@cache
def function_words(language: str) -> frozenset[str]:
    """Return a language's function words, folded. There are none for a language without a list."""
    listed = _facts("function_words").get(language, "")
    return frozenset(fold_word(word, language) for word in listed.split())


def spelling_keys(words: Sequence[str], language: str) -> list[str]:
    """Return keys under which the regular variants of a word meet, as `colour` and `color` do."""
    text = "\n".join(words).replace("-", "")
    for variant, usual in _facts("spellings").get(language, ()):
        text = re.sub(variant, usual, text, flags=re.MULTILINE)
    return text.split("\n")


@cache
def _facts(table: str) -> Any:
    return tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))[table]
