"""A form's lemma, by simplemma's dictionaries."""

import re

_FINAL_SIGMA = re.compile("\N{GREEK SMALL LETTER SIGMA}$")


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
