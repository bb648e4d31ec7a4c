"""A form's lemma, by simplemma's dictionaries."""


def lemma_of(form: str, language: str) -> str | None:
    """Return the lemma of `form`, or None if it is empty or its language has no dictionary."""
    import simplemma

    try:
        return simplemma.lemmatize(form, lang=language)
    except ValueError:
        return None
