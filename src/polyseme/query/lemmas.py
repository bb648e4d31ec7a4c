"""The words that an inflected form may stand for. Its neighbours then decide among them."""

from contextlib import suppress

from polyseme.query.wordnet import WordNet


def possible_words(form: str, pos: str | None, language: str, wordnet: WordNet | None) -> list[str]:
    """The form itself comes first: `saw` may be a tool, or the past of `see`."""
    if wordnet and language == "en":
        return list(dict.fromkeys([form, *wordnet.lemmas(form, pos)]))
    import simplemma

    with suppress(ValueError):  # a language that it does not know, or an empty form
        return list(dict.fromkeys([form, simplemma.lemmatize(form, lang=language)]))
    return [form]
