"""The stored words that a query is about: a form by itself, or all the forms of its lemma.

A stored word has one lemma, for all its usages. `Lemmatiser` gives every word that one usage may
belong to, for a choice among their senses.
"""

import hashlib
import logging
import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from polyseme.errors import NotFoundError
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.runtime.supervision import checkpoint, holding
from polyseme.store.cache import Arrays, cached
from polyseme.store.lookup import Vocabulary
from polyseme.store.manifest import FORMAT
from polyseme.store.migration import older_spellings
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import Text, text_of
from polyseme.store.volumes import MARKS
from polyseme.text.lemmas import (
    CAPITALISING_NOUNS,
    MISREAD_BY_WORDNET,
    function_words,
    lemma_of,
    spelling_keys,
)
from polyseme.text.words import OPEN_CLASSES, fold_word, word_class
from polyseme.types import Mask

log = logging.getLogger(__name__)

Forms = dict[str, tuple[str, ...]]  # for each word, the stored words that count as it

FUNCTION_WORD = "function word"  # a word class that stands for all but the open ones

_ENGLISH_VERB_ENDING = re.compile("(ed|ing)$")
_LEMMA_RULES = 5  # in the cache's key. Raise it with any change to `_find_lemmas`.

_FORMS_KEPT = 1 << 17  # between commits, so that an append costs only its new words
_finding_lemmas = threading.Lock()


def lexicon(snapshot: Snapshot) -> Vocabulary:
    """Return the words of the text with their counts, and the phrases that have vectors."""

    def gather() -> Vocabulary:
        if snapshot.manifest.is_encoded:
            return snapshot.vocabulary
        return text_of(snapshot).vocabulary.beside(snapshot.vocabulary)

    return snapshot.memoised("lexicon", gather, lasting=True)


def find_word(
    snapshot: Snapshot, word: str, lemmatise: bool, *, in_text: bool = False
) -> tuple[str, tuple[str, ...]]:
    """Return what the store calls one word, and its forms."""
    found, _ = named_forms(snapshot, [word], lemmatise, in_text=in_text)
    return found.popitem()


def named_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool, *, in_text: bool = False
) -> tuple[Forms, list[str]]:
    """Return the forms of those `words` that the store has, and a list of those that it lacks.

    With `lemmatise`, any form of a lemma names the lemma. It is an error if the store lacks all
    the words, and a warning if it lacks some. Where the user has chosen which of its forms get
    vectors, a word has only those, unless all that are `in_text` are wanted.
    """
    found = known_forms(snapshot, words, lemmatise, in_text=in_text)
    unknown = [word for word in dict.fromkeys(words) if not forms_of(snapshot, word, lemmatise)]
    if unknown and not found:
        raise unknown_words(snapshot, unknown)
    if unknown:
        log.warning("%s", unknown_words(snapshot, unknown))
    return found, unknown


def unknown_words(snapshot: Snapshot, words: Sequence[str]) -> NotFoundError:
    """Return the error for words that the store lacks, perhaps only with some of its text."""
    error = lexicon(snapshot).unknown(words)
    if not any(own.targets for own in snapshot.manifest.volumes or snapshot.manifest.readings):
        return error
    return NotFoundError(f"{error} It lacks some of its text, which indexing the files supplies.")


def known_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool, *, in_text: bool = False
) -> Forms:
    """Do the same without a word on those that the store lacks."""
    known = filter(None, (forms_of(snapshot, word, lemmatise) for word in words))
    groups = (forms if in_text else _chosen(snapshot, forms) or forms for forms in known)
    return dict(sorted((name_of(snapshot, forms), forms) for forms in groups))


def forms_of(snapshot: Snapshot, word: str, lemmatise: bool) -> tuple[str, ...]:
    """Return the words of the text that count as `word`, which are none if the store lacks it."""
    manifest = snapshot.manifest
    words = lexicon(snapshot)
    folded = fold_word(word, manifest.language)
    named = manifest.forms.get(folded, folded)
    stored = words.find(word) or words.find(named)
    if lemmatise and not named.isalpha() and folded.isprintable():
        by_lemma_of = partial(forms_of, snapshot, lemmatise=True)
        if phrases := text_of(snapshot).inflections(stored or named, by_lemma_of):
            return phrases
    if not stored and folded.isprintable():
        if manifest.format < FORMAT:
            stored = older_spellings(snapshot).get(folded)
        elif text_of(snapshot).count(named):  # as a phrase has
            return (named,)
    if not lemmatise:
        return (stored,) if stored else ()
    by_lemma = _forms_by_lemma(snapshot)
    if not stored and (forms := by_lemma.get(folded)):
        return forms
    # A store of lemmas has `go`, and no `went`.
    stored = stored or words.find(lemma_of(word, manifest.language) or word)
    return by_lemma[lemmas_of(snapshot)[stored]] if stored else ()


def all_forms(snapshot: Snapshot, lemmatise: bool, min_count: int = 1) -> Forms:
    """Return the forms of each word that has `min_count` vectors, in the order of the words."""
    count = snapshot.vocabulary.counts.__getitem__
    groups = _groups(snapshot, lemmatise)
    frequent = (forms for forms in groups if sum(map(count, forms)) >= max(1, min_count))
    return dict(sorted((name_of(snapshot, forms), forms) for forms in frequent))


def forms_by_spelling(snapshot: Snapshot) -> list[tuple[str, ...]]:
    """Return the forms of each word of the text in all its spellings, the commonest first."""
    lemmas = lemmas_of(snapshot)
    forms = [form for form, _ in lexicon(snapshot).counts.most_common()]
    keys = spelling_keys([lemmas[form] for form in forms], snapshot.manifest.language)
    by_key: Forms = {}
    for form, key in zip(forms, keys, strict=False):
        by_key[key] = (*by_key.get(key, ()), form)
    return list(by_key.values())


def commonest_words(snapshot: Snapshot, lemmatise: bool, unfiltered: bool, most: int) -> Forms:
    """Return the text's commonest words, of those that the user has chosen if there are any."""
    counts = lexicon(snapshot).counts
    groups = _groups(snapshot, lemmatise)
    ranked = sorted(groups, key=lambda forms: (-sum(map(counts.__getitem__, forms)), forms))
    named = ((name_of(snapshot, forms), forms) for forms in ranked)
    kept = (pair for pair in named if unfiltered or not is_function_word(snapshot, *pair))
    return dict(islice(kept, most))


def words_to_scan(
    snapshot: Snapshot, lemmatise: bool, min_count: int, unfiltered: bool
) -> tuple[Forms, int]:
    """Return the words that a scan reads, and the number of function words that it leaves out."""
    frequent = all_forms(snapshot, lemmatise, min_count)
    kept = {
        word: forms
        for word, forms in frequent.items()
        if unfiltered or not is_function_word(snapshot, word, forms)
    }
    return kept, len(frequent) - len(kept)


def is_function_word(snapshot: Snapshot, word: str, forms: Sequence[str]) -> bool:
    """Say whether a word only carries grammar, or is a number or a single letter."""
    # Not by its lemma, so that `mines` can keep `mine` in, and `stato` is not `essere`.
    commonest = max(forms, key=lexicon(snapshot).counts.__getitem__)
    return lacks_content(word, commonest, snapshot.manifest.language)


def lacks_content(word: str, form: str, language: str) -> bool:
    """Say the same of a word in one form."""
    if fold_word(form, language) in function_words(language):
        return True
    is_letter = len(word) == 1 and word.upper() != word.lower()  # and not a Chinese word
    return is_letter or word[0].isdigit() or not any(map(str.isalpha, word))


def lemmas_of(snapshot: Snapshot) -> dict[str, str]:
    """Return the lemma of each word. It is slow to find, so the store's cache keeps it."""

    def compute() -> Arrays:
        # One text, since an array of strings would pad each to the longest. No word has a newline.
        text = "\n".join(chain.from_iterable(_find_lemmas(text_of(snapshot)).items()))
        return {"lemmas": np.frombuffer(text.encode(), np.uint8)}

    def load() -> dict[str, str]:
        manifest = snapshot.manifest
        parts = [own.words.sha256 for own in manifest.volumes or manifest.segments]
        key = (_LEMMA_RULES, version("simplemma"), manifest.language, manifest.forms, parts)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        arrays = cached(snapshot.root, "lemmas", digest, compute, is_sole=True)
        lines = arrays["lemmas"].tobytes().decode().split("\n")
        lemmas = dict(zip(lines[::2], lines[1::2], strict=False))
        return {word: _lemma_in(lemmas, word) for word in lexicon(snapshot).counts}

    def load_in_turn() -> dict[str, str]:
        with holding(_finding_lemmas):  # or after a commit each of a server's threads would
            return snapshot.memoised("loaded lemmas", load, lasting=True)

    return snapshot.memoised("lemmas", load_in_turn) if len(lexicon(snapshot)) else {}


def _groups(snapshot: Snapshot, lemmatise: bool) -> Iterable[tuple[str, ...]]:
    """Yield the chosen forms of each word that has any."""
    groups = _forms_by_lemma(snapshot).values() if lemmatise else zip(lexicon(snapshot).counts)
    return filter(None, (_chosen(snapshot, forms) for forms in groups))


def _chosen(snapshot: Snapshot, forms: tuple[str, ...]) -> tuple[str, ...]:
    """Keep the forms that have vectors, if the user has chosen which do."""
    if snapshot.manifest.is_selective and len(snapshot):
        return tuple(form for form in forms if form in snapshot.vocabulary)
    return forms


def name_of(snapshot: Snapshot, forms: Sequence[str]) -> str:
    """Call several forms by their lemma. A word of one form keeps its spelling."""
    lemma = _lemma_in(lemmas_of(snapshot), forms[0]) if len(forms) > 1 else forms[0]
    if len(forms) > 1 and (text := text_of(snapshot)).phrases_of(forms[0]):
        # Or by the commonest, if the lemmas are rare: `united nations` is seldom `unite nation`.
        return max(forms, key=lambda form: text.count(form) * (10 if form == lemma else 1))
    return lemma


def _lemma_in(lemmas: dict[str, str], word: str) -> str:
    """Return a word's lemma, or those of a phrase's words."""
    return lemmas.get(word) or re.sub(r"\w+", lambda own: lemmas.get(own[0], own[0]), word)


def _forms_by_lemma(snapshot: Snapshot) -> Forms:
    def gather() -> Forms:
        by_lemma: Forms = {}
        for form, lemma in sorted(lemmas_of(snapshot).items()):
            by_lemma[lemma] = (*by_lemma.get(lemma, ()), form)
        return by_lemma

    return snapshot.memoised("forms by lemma", gather, lasting=True)


def _find_lemmas(text: Text) -> dict[str, str]:
    """Return the lemma of each stored word, in the vocabulary's order.

    A lemma that the input gave is its own lemma, as is any form in a language without a lemmatiser.
    A form that is the lemma of another stays a word, as `found` does beside `founded`.
    """
    language = text.manifest.language
    words = list(text.vocabulary.counts)
    is_capitalised, was_shorter, is_given = _how_words_were_read(text).tolist()
    # No folded form has a capital, so a word that has one was given too.
    given = {
        word for word, flag in zip(words, is_given, strict=True) if flag or word != word.lower()
    }
    given.update(text.manifest.forms.values())

    lemmas = {word: word for word in words}
    for word, has_capital, is_shorter in zip(words, is_capitalised, was_shorter, strict=True):
        checkpoint()
        if word not in given:
            written = word.replace("ss", "ß") if is_shorter else word
            lemma = _lemma_as_written(written, has_capital, language)
            if has_capital and lemma.capitalize() in given:
                lemma = lemma.capitalize()
            # A given name, such as `Hope`, takes in no form that is written in lower case.
            may_join = has_capital or lemma.islower() or language in CAPITALISING_NOUNS
            lemmas[word] = lemma if may_join and lemma in given else fold_word(lemma, language)
    headwords = set(lemmas.values())
    return {word: word if word in headwords else lemma for word, lemma in lemmas.items()}


@lru_cache(_FORMS_KEPT)
def _lemma_as_written(form: str, has_capital: bool, language: str) -> str:
    """Return the lemma of a form in lower case, which the text may mostly write with a capital.

    In German the capital decides, as `Arbeit` is a noun and `arbeit` a verb. Elsewhere it is a
    second try: `states` is of `state` however it is written, and `Americans` of `American`.
    """
    lemma = lemma_of(form, language) or form
    if has_capital and (language in CAPITALISING_NOUNS or lemma.lower() == form):
        return lemma_of(form.capitalize(), language) or form
    return lemma


def _how_words_were_read(text: Text) -> Mask:
    """Mark which of `volumes.MARKS` hold for most usages of each word, in their order."""
    vocabulary = text.vocabulary
    counts = np.zeros((len(MARKS), len(vocabulary)))
    for volume, first_row in zip(text.volumes, text.first_rows, strict=False):
        checkpoint()
        words = vocabulary.numbers_at(first_row + volume.words["end"].to_numpy() - 1)
        np.add.at(counts.T, words, volume.marks().T)
    return 2 * counts > np.array(list(vocabulary.counts.values()))


class Lexeme(NamedTuple):
    """A word that a form may stand for, and its word class, or None if that may be any."""

    word: str
    word_class: str | None

    def admits(self, its_class: str | None) -> bool:
        """Return whether a usage of `its_class` can be of this lexeme. An untagged one can."""
        if self.word_class == FUNCTION_WORD:
            return its_class not in OPEN_CLASSES
        return self.word_class is None or its_class in (None, self.word_class)


@dataclass(frozen=True)
class Lemmatiser:
    """A source of lexemes: `wordnet` for English if there is one, and otherwise simplemma."""

    language: str
    wordnet: WordNet | None

    def lexemes(self, form: str, pos: str | None) -> list[Lexeme]:
        """Return the lexemes of `form` that fit the tag `pos`.

        The form itself comes first: `saw` may be a tool, or the past of `see`.
        """
        given_class = word_class(pos)
        if self._is_english and given_class is None and form in MISREAD_BY_WORDNET:
            return [Lexeme(form, FUNCTION_WORD)]
        without_possessive = form.removesuffix("'s") if self._is_english else form
        lexemes = [Lexeme(form, given_class), Lexeme(without_possessive, given_class)]
        for lemma in self._lemmas(without_possessive):
            if lemma.admits(given_class):
                lexemes.append(Lexeme(lemma.word, given_class or lemma.word_class))
        return list(dict.fromkeys(lexemes))

    @property
    def _is_english(self) -> bool:
        return self.language == "en"

    def _lemmas(self, form: str) -> list[Lexeme]:
        if not (self.wordnet and self._is_english):
            return self._by_simplemma(form)
        return [Lexeme(word, its_class) for word, its_class in self.wordnet.lemmas(form)]

    def _by_simplemma(self, form: str) -> list[Lexeme]:
        # A phrase inflects its first word: took place.
        first_word, gap, rest = form.partition(" ")
        lemma = lemma_of(first_word, self.language)
        if lemma is None:
            return []
        is_verb = self._is_english and _ENGLISH_VERB_ENDING.search(first_word)
        return [Lexeme(lemma + gap + rest, "VERB" if is_verb else None)]
