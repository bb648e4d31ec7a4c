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
from functools import cache, partial
from importlib.metadata import version
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np

from polyseme.errors import NotFoundError
from polyseme.readers.decoding import has_undecoded
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.runtime.supervision import checkpoint, holding
from polyseme.store.cache import Arrays, cached
from polyseme.store.lookup import Vocabulary
from polyseme.store.manifest import FORMAT
from polyseme.store.migration import older_spellings
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import Text, text_of
from polyseme.store.volumes import MARKS
from polyseme.text.lemmas import CAPITALISING_NOUNS, function_words, lemma_as_written, spelling_keys
from polyseme.text.words import OPEN_CLASSES, fold_word, loose_key, word_class

log = logging.getLogger(__name__)

Forms = dict[str, tuple[str, ...]]  # for each word, the stored words that count as it

FUNCTION_WORD = "function word"  # a word class that stands for all but the open ones

_LEMMA_RULES = 8  # in the cache's key. Raise it with any change to what `_find_lemmas` gives.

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
    report_unknown(snapshot, unknown, is_error=not found)
    for word in found:
        spellings = filter(lexicon(snapshot).__contains__, (word.lower(), word.capitalize()))
        for other in set(spellings).difference(forms_of(snapshot, word, lemmatise)):
            log.warning("The store also has %r, which counts as another word.", other)
    return found, unknown


def report_unknown(snapshot: Snapshot, words: Sequence[str], is_error: bool) -> None:
    """Tell of any words that the store lacks, perhaps only with some of its text."""
    if not words:
        return
    message = lexicon(snapshot).unknown(words)
    if any(own.targets for own in snapshot.manifest.volumes or snapshot.manifest.readings):
        message += " It lacks some of its text, which indexing the files supplies."
    if is_error:
        raise NotFoundError(message)
    log.warning("%s", message)


def known_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool, *, in_text: bool = False
) -> Forms:
    """Do the same without a word on those that the store lacks."""
    known = filter(None, (forms_of(snapshot, word, lemmatise) for word in words))
    groups = (forms if in_text else _chosen(snapshot, forms) or forms for forms in known)
    return dict(sorted((name_of(snapshot, forms, lemmatise), forms) for forms in groups))


def forms_of(snapshot: Snapshot, word: str, lemmatise: bool) -> tuple[str, ...]:
    """Return the words of the text that count as `word`, which are none if the store lacks it."""
    if has_undecoded(word):
        return ()
    manifest = snapshot.manifest
    words = lexicon(snapshot)
    folded = fold_word(word, manifest.language)
    named = manifest.forms.get(folded, folded)
    stored = words.find(word) or words.find(named)
    if lemmatise and not named.isalpha():
        by_lemma_of = partial(forms_of, snapshot, lemmatise=True)
        if phrases := text_of(snapshot).inflections(stored or named, by_lemma_of):
            return phrases
    if not stored:
        if manifest.format < FORMAT:
            stored = older_spellings(snapshot).get(folded)
        elif text_of(snapshot).count(named):  # as a phrase has
            return (named,)
    if not lemmatise:
        return capitalisations(snapshot).get(stored, (stored,)) if stored else ()
    by_lemma = _forms_by_lemma(snapshot)
    if forms := by_lemma.get(word) or (not stored and by_lemma.get(folded)):
        return forms
    # A store of lemmas has `go`, and no `went`.
    lemma = stored or lemma_as_written(word.lower(), word != word.lower(), manifest.language)
    stored = words.find(lemma)
    return by_lemma[lemmas_of(snapshot)[stored]] if stored else by_lemma.get(lemma, ())


def all_forms(snapshot: Snapshot, lemmatise: bool, min_count: int = 1) -> Forms:
    """Return the forms of each word that has `min_count` vectors, in the order of the words."""
    count = snapshot.vocabulary.counts.__getitem__
    groups = _groups(snapshot, lemmatise)
    frequent = (forms for forms in groups if sum(map(count, forms)) >= max(1, min_count))
    return dict(sorted((name_of(snapshot, forms, lemmatise), forms) for forms in frequent))


def forms_by_spelling(snapshot: Snapshot) -> list[tuple[str, ...]]:
    """Return the forms of each word of the text in all its spellings, the commonest first."""
    lemmas = lemmas_of(snapshot)
    forms = [form for form, _ in lexicon(snapshot).counts.most_common()]
    keys = spelling_keys([lemmas[form] for form in forms], snapshot.manifest.language)
    return list(_grouped(zip(forms, keys, strict=False)).values())


def commonest_words(snapshot: Snapshot, lemmatise: bool, unfiltered: bool, most: int) -> Forms:
    """Return the text's commonest words, of those that the user has chosen if there are any."""
    counts = lexicon(snapshot).counts
    groups = _groups(snapshot, lemmatise)
    ranked = sorted(groups, key=lambda forms: (-sum(map(counts.__getitem__, forms)), forms))
    named = ((name_of(snapshot, forms, lemmatise), forms) for forms in ranked)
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
    joined = {} if lemmatise else capitalisations(snapshot)
    spellings = (joined.get(word, (word,)) for word in lexicon(snapshot).counts)
    groups = _forms_by_lemma(snapshot).values() if lemmatise else dict.fromkeys(spellings)
    return filter(None, (_chosen(snapshot, forms) for forms in groups))


def capitalisations(snapshot: Snapshot) -> Forms:
    """Return all the spellings of each word that is stored under several, as `Bank` and `bank`."""

    def gather() -> Forms:
        words = lexicon(snapshot)
        cased = (words.spellings(word) for word in words.counts if word != word.lower())
        alike = {word for spellings in cased if len(spellings) > 1 for word in spellings}
        keys = ((word, f"{loose_key(word)} {lemmas_of(snapshot)[word]}") for word in sorted(alike))
        return {word: forms for forms in _grouped(keys).values() for word in forms}

    return snapshot.memoised("capitalisations", gather, lasting=True)


def _chosen(snapshot: Snapshot, forms: tuple[str, ...]) -> tuple[str, ...]:
    """Keep the forms that have vectors, if the user has chosen which do."""
    if snapshot.manifest.is_selective and len(snapshot):
        return tuple(form for form in forms if form in snapshot.vocabulary)
    return forms


def name_of(snapshot: Snapshot, forms: Sequence[str], lemmatise: bool = True) -> str:
    """Call several forms by their lemma. One form keeps its spelling, but for a noun's capital."""
    form, *others = forms
    lemma = _lemma_in(lemmas_of(snapshot), form) if lemmatise or others else form
    if not (lemmatise and others):
        return lemma if lemma.casefold() == form.casefold() else form
    if (text := text_of(snapshot)).phrases_of(form):
        # Or by the commonest, if the lemmas are rare: `united nations` is seldom `unite nation`.
        return max(forms, key=lambda own: text.count(own) * (10 if own == lemma else 1))
    return lemma


def _lemma_in(lemmas: dict[str, str], word: str) -> str:
    """Return a word's lemma, or those of a phrase's words."""
    return lemmas.get(word) or re.sub(r"\w+", lambda own: lemmas.get(own[0], own[0]), word)


def _forms_by_lemma(snapshot: Snapshot) -> Forms:
    def gather() -> Forms:
        return _grouped(sorted(lemmas_of(snapshot).items()))

    return snapshot.memoised("forms by lemma", gather, lasting=True)


def _grouped(keyed_forms: Iterable[tuple[str, str]]) -> Forms:
    by_key: Forms = {}
    for form, key in keyed_forms:
        by_key[key] = (*by_key.get(key, ()), form)
    return by_key


def _find_lemmas(text: Text) -> dict[str, str]:
    """Return the lemma of each stored word.

    A lemma that the input gave is its own lemma, as is any form in a language without a lemmatiser.
    A form that is the lemma of another stays a word, as `found` does beside `founded`.
    """
    language = text.manifest.language
    fold = cache(partial(fold_word, language=language))
    counts = text.vocabulary.counts
    capitalised, shorter, lemmatised = _how_words_were_read(text)
    cased = {word for word in counts if word != word.lower()}  # which no folded form is
    given = {word for word in cased if fold(word) not in counts}
    given.update(lemmatised, text.manifest.forms.values())
    # A capital parts two words only where it was meant, and the text has it: Hope, hope.
    meant = cased if language in CAPITALISING_NOUNS else cased & lemmatised
    parted = set(map(fold, meant & capitalised))

    def key(spelling: str, word: str) -> tuple[str, bool]:
        has_capital = word in capitalised or spelling.istitle()
        return fold(spelling), has_capital and fold(spelling) in parted

    lemmas = {word: word for word in counts}
    for word in counts.keys() - given:
        checkpoint()
        written = fold(word).replace("ss", "ß") if word in shorter else fold(word)
        lemma = lemma_as_written(written, word in capitalised, language)
        if lemma.lower().replace("ß", "ss") == written:  # the dictionary has Fluß for Fluss
            lemma = lemma.replace("ß", "ss")
        lemmas[word] = lemma if language in CAPITALISING_NOUNS else fold(lemma)
    # The last names them all: one that was given, else the lemma's own form, else the commonest.
    bare = {word for word in counts if fold(lemmas[word]) == word}
    in_order = sorted(counts, key=lambda word: (word in given, word in bare, counts[word], word))
    names = {key(lemmas[word], word): lemmas[word] for word in in_order}
    for word, lemma in lemmas.items():
        own = names.get(key(word, word))
        # The plural `Arbeiten` goes with `Arbeit`, though `arbeitet` makes it a verb's lemma.
        is_plural = own and own.islower() and lemma.istitle() and fold(lemma) in counts
        lemmas[word] = own if own and not is_plural else names[key(lemma, word)]
    return lemmas


def _how_words_were_read(text: Text) -> list[set[str]]:
    """Return, for each of `volumes.MARKS`, the words for most of whose usages it holds."""
    vocabulary = text.vocabulary
    counts = np.zeros((len(MARKS), len(vocabulary)))
    for volume, first_row in zip(text.volumes, text.first_rows, strict=False):
        checkpoint()
        words = vocabulary.numbers_at(first_row + volume.words["end"].to_numpy() - 1)
        np.add.at(counts.T, words, volume.marks().T)
    holds = 2 * counts > np.array(list(vocabulary.counts.values()))
    return [set(compress(vocabulary.counts, row)) for row in holds.tolist()]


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
        is_english = self.language == "en"
        if is_english and given_class is None and form in function_words("en_misread"):
            return [Lexeme(form, FUNCTION_WORD)]
        without_possessive = form.removesuffix("'s") if is_english else form
        lexemes = [Lexeme(form, given_class), Lexeme(without_possessive, given_class)]
        fitting = (lemma for lemma in self._lemmas(without_possessive) if lemma.admits(given_class))
        lexemes += (Lexeme(word, given_class or its_class) for word, its_class in fitting)
        return list(dict.fromkeys(lexemes))

    def _lemmas(self, form: str) -> list[Lexeme]:
        language = self.language
        if self.wordnet and language == "en":
            found = self.wordnet.lemmas(form)
            if found or self.wordnet.first_sense([(form, None)]):
                return list(map(Lexeme._make, found))
        # A phrase inflects its first word: took place. A folded form may be a noun: Kriege, kriege.
        first_word, gap, rest = form.partition(" ")
        capitals = (False, True) if language in CAPITALISING_NOUNS else (False,)
        lemmas = (lemma_as_written(first_word, has_capital, language) for has_capital in capitals)
        is_verb = language == "en" and first_word.endswith(("ed", "'d", "ing"))
        return [Lexeme(lemma + gap + rest, "VERB" if is_verb else None) for lemma in lemmas]
