"""A form's lemma, by simplemma's dictionaries or by the rules of English."""

import re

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
