"""The stored words that a query is about: each by itself, or gathered under its lemma."""

import logging
from collections.abc import Sequence
from functools import partial

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.text.lemmatising import lemma_of
from polyseme.text.words import fold_word

log = logging.getLogger(__name__)

Forms = dict[str, tuple[str, ...]]  # for each word to score, the stored words that it stands for


def can_lemmatise(snapshot: Snapshot) -> bool:
    """Say whether there is a lemmatiser for the store's language."""
    return lemma_of("a", snapshot.manifest.language) is not None


def all_forms(snapshot: Snapshot, lemmatise: bool, min_count: int = 1) -> Forms:
    """Return the forms of every lemma, or else each stored word that has `min_count` usages."""
    if lemmatise:
        return dict(snapshot.memoised("lemmas", partial(_forms_by_lemma, snapshot)))
    counts = snapshot.vocabulary.counts
    frequent = sorted(word for word, count in counts.items() if count >= min_count)
    return {word: (word,) for word in frequent}


def named_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool
) -> tuple[Forms, list[str]]:
    """Return the forms of those `words` that the store has, and a list of those that it lacks.

    With `lemmatise`, any form of a lemma names the lemma. It is an error if the store lacks all
    the words, and a warning if it lacks some.
    """
    vocabulary = snapshot.vocabulary
    by_lemma = all_forms(snapshot, lemmatise) if lemmatise else {}
    lemmas = {form: lemma for lemma, forms in by_lemma.items() for form in forms}
    found: Forms = {}
    unknown = []
    for word in dict.fromkeys(words):
        stored = vocabulary.find(word)
        folded = fold_word(word, snapshot.manifest.language)
        lemma = folded if folded in by_lemma else lemmas.get(stored or "")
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


def _forms_by_lemma(snapshot: Snapshot) -> Forms:
    language = snapshot.manifest.language
    by_lemma: dict[str, list[str]] = {}
    for word in snapshot.vocabulary.words():
        checkpoint()
        lemma = lemma_of(word, language)
        if lemma is None:
            raise InputError(
                f"There is no lemmatiser for the language {language}. Index lemmatised input, or "
                f"list each word's forms with {option('targets')}."
            )
        by_lemma.setdefault(fold_word(lemma, language), []).append(word)
    return {lemma: tuple(forms) for lemma, forms in sorted(by_lemma.items())}
