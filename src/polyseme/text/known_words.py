"""Whether a spelling is a word of a language, by simplemma's dictionaries."""


def is_known_word(form: str, language: str) -> bool:
    """Say whether the language's dictionary has a form. Without a dictionary, none is known."""
    import simplemma

    try:
        return simplemma.is_known(form, lang=language)
    except ValueError:
        return False
