"""The stored words that a query is about: a form by itself, or all the forms of its lemma.

A stored word has one lemma, for all its usages. `Lemmatiser` gives every word that one usage may
belong to, for a choice among their senses.
"""

import hashlib
import logging
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyseme.query.subsets import Coded
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.runtime.supervision import checkpoint, holding
from polyseme.store.cache import Arrays, cached, cached_files
from polyseme.store.parts import Part
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.lemmas import CAPITALISING_NOUNS, MISREAD_BY_WORDNET, function_words, lemma_of
from polyseme.text.words import OPEN_CLASSES, fold_word, word_class
from polyseme.types import Mask, Rows, Usage

log = logging.getLogger(__name__)

Forms = dict[str, tuple[str, ...]]  # for each word, the stored words that count as it

FUNCTION_WORD = "function word"  # a word class that stands for all but the open ones

_ENGLISH_VERB_ENDING = re.compile("(ed|ing)$")
_LEMMA_RULES = 4  # in the cache's key. Raise it with any change to `_find_lemmas`.

# What is kept between commits, so that an append costs only its own segments and new words.
_SEGMENTS_KEPT = 128
_FORMS_KEPT = 1 << 17
_counted_segments: dict[tuple[Path, Part], tuple[Rows, Rows]] = {}
_finding_lemmas = threading.Lock()


def find_word(snapshot: Snapshot, word: str, lemmatise: bool) -> tuple[str, tuple[str, ...]]:
    """Return what the store calls one word, and its forms."""
    found, _ = named_forms(snapshot, [word], lemmatise)
    return found.popitem()


def named_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool
) -> tuple[Forms, list[str]]:
    """Return the forms of those `words` that the store has, and a list of those that it lacks.

    With `lemmatise`, any form of a lemma names the lemma. It is an error if the store lacks all
    the words, and a warning if it lacks some.
    """
    found: Forms = {}
    unknown = []
    for word in dict.fromkeys(words):
        if forms := forms_of(snapshot, word, lemmatise):
            found[_name(snapshot, forms)] = forms
        else:
            unknown.append(word)
    if unknown and not found:
        raise snapshot.vocabulary.unknown(unknown)
    if unknown:
        log.warning("%s", snapshot.vocabulary.unknown(unknown))
    return dict(sorted(found.items())), unknown


def forms_of(snapshot: Snapshot, word: str, lemmatise: bool) -> tuple[str, ...]:
    """Return the stored words that count as `word`, which are none if the store lacks it."""
    stored = snapshot.vocabulary.find(word)
    if not lemmatise:
        return (stored,) if stored else ()
    language = snapshot.manifest.language
    by_lemma = _forms_by_lemma(snapshot)
    if not stored and (forms := by_lemma.get(fold_word(word, language))):
        return forms
    # A store of lemmas has `go`, and no `went`.
    stored = stored or snapshot.vocabulary.find(lemma_of(word, language) or word)
    return by_lemma[lemmas_of(snapshot)[stored]] if stored else ()


def all_forms(snapshot: Snapshot, lemmatise: bool, min_count: int = 1) -> Forms:
    """Return the forms of each word that has `min_count` usages, in the order of the words."""
    counts = snapshot.vocabulary.counts
    groups = _forms_by_lemma(snapshot).values() if lemmatise else ((word,) for word in counts)
    frequent = (forms for forms in groups if sum(map(counts.__getitem__, forms)) >= min_count)
    return dict(sorted((_name(snapshot, forms), forms) for forms in frequent))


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
    language = snapshot.manifest.language
    listed = function_words(language)
    commonest = max(forms, key=snapshot.vocabulary.counts.__getitem__)
    # Only the English list has every form, so that `mines` can keep `mine` in.
    judged = [commonest] if language == "en" else [commonest, word]
    if any(fold_word(each, language) in listed for each in judged):
        return True
    is_letter = len(word) == 1 and word.upper() != word.lower()  # and not a Chinese word
    return is_letter or word[0].isdigit() or not any(map(str.isalpha, word))


def lemmas_of(snapshot: Snapshot) -> dict[str, str]:
    """Return the lemma of each stored word. It is slow to find, so the store's cache keeps it."""

    def compute() -> Arrays:
        for earlier in cached_files(snapshot.root, "lemmas-*"):
            with suppress(OSError):
                earlier.unlink()
        # One text, since an array of strings would pad each to the longest. No word has a newline.
        text = "\n".join(_find_lemmas(snapshot).values())
        return {"lemmas": np.frombuffer(text.encode(), np.uint8)}

    def load() -> dict[str, str]:
        parts = [segment.words for segment in snapshot.manifest.segments]
        key = (_LEMMA_RULES, version("simplemma"), snapshot.manifest.language, parts)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        text = cached(snapshot.root, "lemmas", digest, compute)["lemmas"].tobytes().decode()
        return dict(zip(snapshot.vocabulary.counts, text.split("\n"), strict=True))

    def load_in_turn() -> dict[str, str]:
        with holding(_finding_lemmas):  # or after a commit each of a server's threads would
            return snapshot.memoised("loaded lemmas", load)

    return snapshot.memoised("lemmas", load_in_turn) if len(snapshot) else {}


def _name(snapshot: Snapshot, forms: Sequence[str]) -> str:
    """Call several forms by their lemma. A word of one form keeps its spelling."""
    return lemmas_of(snapshot)[forms[0]] if len(forms) > 1 else forms[0]


def _forms_by_lemma(snapshot: Snapshot) -> Forms:
    def gather() -> Forms:
        by_lemma: Forms = {}
        for form, lemma in sorted(lemmas_of(snapshot).items()):
            by_lemma[lemma] = (*by_lemma.get(lemma, ()), form)
        return by_lemma

    return snapshot.memoised("forms by lemma", gather)


def _find_lemmas(snapshot: Snapshot) -> dict[str, str]:
    """Return the lemma of each stored word, in the vocabulary's order.

    A lemma that the input gave is its own lemma, as is any form in a language without a lemmatiser.
    A form that is the lemma of another stays a word, as `found` does beside `founded`.
    """
    language = snapshot.manifest.language
    words = list(snapshot.vocabulary.counts)
    is_capitalised, was_shorter, is_given = _how_words_were_read(snapshot).tolist()
    # No folded form has a capital, so a word that has one was given too.
    given = {
        word for word, flag in zip(words, is_given, strict=True) if flag or word != word.lower()
    }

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


def _how_words_were_read(snapshot: Snapshot) -> Mask:
    """Mark in three rows what holds for most usages of each word, in the vocabulary's order.

    They have a capital; they are shorter in the text, as folding turns ß into ss; and they are from
    files that gave lemmas.
    """
    vocabulary = snapshot.vocabulary
    counts = np.zeros((3, len(vocabulary)))
    for segment, first_row in zip(snapshot.manifest.segments, snapshot.offsets, strict=False):
        checkpoint()
        key = snapshot.root, segment.words
        if key not in _counted_segments:
            _counted_segments[key] = _count_marks(snapshot.of([segment]))
        starts, marks = _counted_segments[key]
        counts[:, vocabulary.numbers_at(first_row + starts)] += marks
    for key in list(_counted_segments)[:-_SEGMENTS_KEPT]:  # the oldest
        del _counted_segments[key]
    return 2 * counts > np.array(list(vocabulary.counts.values()))


def _count_marks(segment: Snapshot) -> tuple[Rows, Rows]:
    """Return the first row of each of one segment's words, and its usages with each such mark."""
    sizes = np.array(list(segment.vocabulary.counts.values()))
    starts = np.cumsum(sizes) - sizes
    rows = np.arange(len(segment))
    table = segment.table(rows, ["file", "start", "end", "capital"], coded=["file"])
    files = Coded.of(table["file"]).codes
    lengths = np.repeat([len(word) for word in segment.vocabulary.counts], sizes)
    growth = lengths - (table["end"].to_numpy() - table["start"].to_numpy())
    with_lemmas = _files_with_lemmas(segment, rows[growth != 0], files[growth != 0])
    marks = [table["capital"].to_numpy(), growth > 0, np.isin(files, with_lemmas)]
    return starts, np.add.reduceat(np.array(marks), starts, axis=1, dtype=np.int32)


def _files_with_lemmas(snapshot: Snapshot, rows: Rows, files: Rows) -> Rows:
    """Return which `files` gave lemmas, given the `rows` whose word and form differ in length.

    The store does not record that. In a file of plain forms such a row differs only by a hyphen, a
    ligature or the like, and in a file with lemmas it is mostly inflected. So a few rows tell.
    """
    language = snapshot.manifest.language

    def is_inflected(usage: Usage) -> bool:
        written = "".join(usage.text[start:end] for start, end in usage.target.spans)
        word, form = (
            filter(str.isalpha, fold_word(each, language)) for each in (usage.word, written)
        )
        return list(word) != list(form)

    distinct, sizes = np.unique(files, return_counts=True)
    by_file = rows[np.argsort(files, kind="stable")]
    ends = np.cumsum(sizes)
    quartiles = (ends - sizes)[:, None] + sizes[:, None] * np.array([1, 2, 3]) // 4
    usages = (
        usage for block in in_blocks(by_file[quartiles.ravel()]) for usage in snapshot.usages(block)
    )
    votes = np.fromiter(map(is_inflected, usages), np.bool_).reshape(-1, 3)
    return np.asarray(distinct[votes.sum(axis=1) >= 2])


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
