"""The stored words that a query is about: each by itself, or gathered under its lemma."""

import logging
from collections.abc import Sequence

from polyseme.errors import InputError
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.text.words import fold_word

log = logging.getLogger(__name__)

Forms = dict[str, tuple[str, ...]]


def all_forms(snapshot: Snapshot, lemmatise: bool, min_count: int = 1) -> Forms:
    """The lemmas, or else the words that have `min_count` usages."""
    if not lemmatise:
        frequent = (word for word, n in snapshot.vocabulary.counts.items() if n >= min_count)
        return {word: (word,) for word in sorted(frequent)}

    def gather() -> Forms:
        by_lemma: Forms = {}
        for word in snapshot.vocabulary.words():
            checkpoint()
            lemma = _lemma(word, snapshot.manifest.language)
            by_lemma[lemma] = (*by_lemma.get(lemma, ()), word)
        return dict(sorted(by_lemma.items()))

    return dict(snapshot.memoised("lemmas", gather))


def named_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool
) -> tuple[Forms, list[str]]:
    """And the words that the store does not have. It must have at least one."""
    vocabulary, found, unknown = snapshot.vocabulary, Forms(), []
    by_lemma = all_forms(snapshot, lemmatise) if lemmatise else {}
    lemma_of = {form: lemma for lemma, forms in by_lemma.items() for form in forms}
    for word in dict.fromkeys(words):
        stored = vocabulary.find(word)
        lemma = fold_word(word) if fold_word(word) in by_lemma else lemma_of.get(stored or "")
        if lemma:
            found[lemma] = by_lemma[lemma]
        elif stored:
            found[stored] = (stored,)
        else:
            unknown.append(word)
    if unknown and not found:
        raise vocabulary.unknown(unknown)
    if unknown:
        log.warning("%s", vocabulary.unknown(unknown))
    return dict(sorted(found.items())), unknown


def _lemma(word: str, language: str) -> str:
    import simplemma

    try:
        return fold_word(simplemma.lemmatize(word, lang=language))
    except ValueError:
        raise InputError(
            f"There is no lemmatiser for the language {language}. Index lemmatised input, or list "
            "each word's forms with --targets."
        ) from None
