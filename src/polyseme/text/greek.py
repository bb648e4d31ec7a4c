"""Greek, whose capitals drop their accents and have only one sigma."""

import re
import unicodedata

import regex

from polyseme.text.known_words import is_known_word

_SIGMA_AT_WORDS_END = regex.compile(r"(?<=\p{Greek}\p{M}*)σ(?![\p{L}\p{M}])")
_GREEK_LETTER = re.compile("[\u0370-\u03ff\u1f00-\u1fff]")
_MARK = re.compile("[\u0300-\u036f]")
_VOWEL = re.compile("[αεηιουωϊϋ]")
_TONOS = "\u0301"
_LONGEST_WORD = 40


def with_final_sigma(folded: str) -> str:
    """Give back the final sigmas that case-folding has turned into middle ones."""
    return str(_SIGMA_AT_WORDS_END.sub("ς", folded))


def is_in_greek_capitals(form: str) -> bool:
    """Say whether a form's case hides its accent. A single capital, as in Ή, would show it."""
    return form.isupper() and len(_GREEK_LETTER.findall(form)) > 1


def without_greek_accents(word: str) -> str:
    """Return a Greek word without accents and breathings, and any other word as it is."""
    if not _GREEK_LETTER.search(word):
        return word
    return _MARK.sub("", unicodedata.normalize("NFD", word))


def accented_readings(folded: str) -> list[str]:
    """Return the words of modern Greek that a form, folded from capitals, may stand for."""
    if len(folded) > _LONGEST_WORD:
        return []
    spellings = {folded, without_greek_accents(folded)}  # Μάιος is ΜΑΪΟΣ
    accented = {
        unicodedata.normalize("NFC", spelling[: vowel.end()] + _TONOS + spelling[vowel.end() :])
        for spelling in spellings
        for vowel in _VOWEL.finditer(spelling)
    }
    return sorted(word for word in {folded, *accented} if is_known_word(word, "el"))
