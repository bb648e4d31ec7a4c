"""The senses that training tells apart: each usage's own, and its rivals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.dictionary import Dictionary, Entry
from polyseme.readers.wordnet import lemma_in_key
from polyseme.text.formatting import counted
from polyseme.train.examples import Label
from polyseme.types import Mask, Rows

UNLABELLED = -1


@dataclass(frozen=True)
class Inventory:
    """Numbered senses. Synonyms that share a definition share a number.

    Attributes:
        size: How many senses there are.
        definitions: The text of each, or none at all if there is no dictionary.
        senses: Each usage's sense, or `UNLABELLED`.
        candidates: For each usage, the senses of its word, its own among them.
    """

    size: int
    definitions: list[str]
    senses: Rows
    candidates: list[Rows]

    @property
    def is_ambiguous(self) -> Mask:
        """Whether each usage has a label, and another sense to be told from."""
        return np.array([len(candidates) > 1 for candidates in self.candidates], np.bool_)


def take_inventory(labels: Sequence[Label | None], dictionary: Dictionary | None) -> Inventory:
    """Find each word's senses in the dictionary or, without one, among the labels."""
    distinct = list(dict.fromkeys(label for label in labels if label))
    if dictionary is None:
        return _numbered(labels, _labelled_senses(distinct), has_definitions=False)
    return _numbered(labels, _defined_senses(distinct, dictionary), has_definitions=True)


# For each label, what stands for its sense, and for all the senses of its word.
_Choices = Mapping[Label, tuple[Hashable, Sequence[Hashable]]]


def _labelled_senses(labels: Sequence[Label]) -> _Choices:
    of_word: dict[tuple[str, str | None], list[tuple[str, str]]] = {}
    choices = {}
    for label in labels:
        senses = of_word.setdefault((label.word, label.word_class), [])
        senses.append((label.word, label.sense))
        choices[label] = (senses[-1], senses)
    return choices


def _defined_senses(labels: Sequence[Label], dictionary: Dictionary) -> _Choices:
    choices = {}
    undefined = []
    for label in labels:
        entries = [entry for entry in dictionary.entries(label.word) if entry.definition]
        matches = [entry for entry in entries if _defines(entry, label)]
        if not matches:
            its_class = f" ({label.word_class})" if label.word_class else ""
            undefined.append(f"{label.sense} of {label.word}{its_class}")
            continue
        entry = _meant_by(label, matches)
        rivals = [rival.text for rival in entries if _may_be_alike(rival, entry.open_class)]
        choices[label] = (entry.text, rivals)
    if undefined:
        raise InputError(
            f"The dictionary has no definition of {counted(len(undefined), 'sense')} in the "
            f"input: {listing(undefined, 3)}. Add them, or train without a dictionary. If the "
            "words are inflected, give their lemmas in the input's column word."
        )
    return choices


def _meant_by(label: Label, matches: Sequence[Entry]) -> Entry:
    """Choose among homographs: a noun and a verb, or March and march, may each have a sense 1."""

    def likeness(entry: Entry) -> tuple[bool, bool]:
        return entry.open_class == label.word_class, entry.word == label.word

    best = max(matches, key=likeness)
    if any(likeness(entry) == likeness(best) and entry.text != best.text for entry in matches):
        raise InputError(
            f"The dictionary has several senses {label.sense} of {label.word}. Label them "
            "differently, or give the usages the same word and pos as the dictionary has."
        )
    return best


def _may_be_alike(entry: Entry, word_class: str | None) -> bool:
    return word_class is None or entry.open_class in (None, word_class)


def _defines(entry: Entry, label: Label) -> bool:
    if entry.sense != label.sense:
        return False
    # A WordNet key holds its own word class, whatever a corpus has tagged the usage.
    is_wordnet_key = lemma_in_key(label.sense) != label.sense
    return is_wordnet_key or _may_be_alike(entry, label.word_class)


def _numbered(
    labels: Sequence[Label | None], choices: _Choices, has_definitions: bool
) -> Inventory:
    numbers: dict[Hashable, int] = {}
    sense_of: dict[Label | None, int] = {None: UNLABELLED}
    candidates_of: dict[Label | None, Rows] = {None: np.empty(0, np.int64)}
    for label, (sense, candidates) in choices.items():
        its_numbers = [numbers.setdefault(candidate, len(numbers)) for candidate in candidates]
        candidates_of[label] = np.unique(its_numbers)
        sense_of[label] = numbers[sense]
    return Inventory(
        size=len(numbers),
        definitions=list(map(str, numbers)) if has_definitions else [],
        senses=np.array([sense_of[label] for label in labels], np.int64),
        candidates=[candidates_of[label] for label in labels],
    )
