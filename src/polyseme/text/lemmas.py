"""A form's lemma and modern spelling, and whether it is a function word."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from polyseme.text.words import dictionary_of, fold_word, is_known_word

CAPITALISING_NOUNS = ("de", "lb")  # where a capital is no sign of a name

_LONGEST_OLD_WORD = 30  # which bounds the rules that can apply together


def standard_code(language: str) -> str:
    """Return the usual code of a language, as `de` is for `deu` and `ger`."""
    return str(dict(re.findall(r"(\w+)>(\w+)", _facts()["codes"])).get(language, language))


def lemma_of(form: str, language: str) -> str | None:
    """Return the lemma of `form`, or None if it is empty or its language has no dictionary."""
    import simplemma

    if not (dictionary := form and dictionary_of(language)):
        return None
    lemma = simplemma.lemmatize(form, lang=dictionary)
    mended = (old.sub(new, lemma) for old, new in _rules("wrong_lemmas", language))
    return next((each for each in mended if form != lemma != each), lemma)


@lru_cache(1 << 17)  # so that an append costs only its new words
def lemma_as_written(form: str, has_capital: bool, language: str) -> str:
    """Return the lemma of a form in lower case, which the text may write with a capital.

    In German the capital decides, as `Arbeit` is a noun and `arbeit` a verb. Elsewhere it is a
    second try: `states` is of `state` however it is written, and `Americans` of `American`.
    """
    form = _modern_spelling(form, language, has_capital)
    lemma = lemma_of(form, language) or form
    if has_capital and (language in CAPITALISING_NOUNS or lemma.lower() == form):
        return lemma_of(form.capitalize(), language) or form
    return lemma


def _modern_spelling(form: str, language: str, has_capital: bool) -> str:
    """Return the dictionary's spelling of an old form in lower case, or else the form itself."""
    listed = _rules("listed_as_modern", language)

    def is_modern(each: str) -> bool:
        return is_known_word(each, language) and not any(old.search(each) for old, _ in listed)

    if is_modern(form) or len(form) > _LONGEST_OLD_WORD:
        return form
    endings = [] if has_capital else _rules("old_endings", language)
    spellings = {form: None}  # a set that keeps its order
    for old, new in _rules("old_spellings", language) + endings:
        spellings |= {old.sub(new, each): None for each in spellings if old.search(each)}
    return next(filter(is_modern, spellings), form)


def regular_english_bases(form: str, word_class: str) -> list[str]:
    """Return what `form` would be an inflection of, whether or not those are words."""
    endings = _rules("english_endings", word_class)
    return [old.sub(new, form) for old, new in endings if old.search(form)]


@cache
def function_words(language: str) -> frozenset[str]:
    """Return a language's function words, folded. There are none for a language without a list."""
    lists = _facts()["function_words"]
    listed = lists.get(language, "") + lists.get(f"{language}_misread", "")
    return frozenset(fold_word(word, language) for word in listed.split())


def spelling_keys(words: Sequence[str], language: str) -> list[str]:
    """Return keys under which the regular variants of a word meet, as `colour` and `color` do."""
    text = "\n".join(words).lower().replace("-", "")
    for variant, usual in _rules("spellings", language):
        text = variant.sub(usual, text)
    return text.split("\n")


@cache
def _rules(table: str, key: str) -> list[tuple[re.Pattern[str], str]]:
    rules = (rule.partition(">") for rule in _facts()[table].get(key, "").split())
    return [(re.compile(old, re.MULTILINE), new) for old, _, new in rules]


@cache
def _facts() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
