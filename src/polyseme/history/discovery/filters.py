"""The words that a reader would not thank us for: function words, names and artefacts."""

from collections.abc import Sequence

import numpy as np

from polyseme.query.change.artefacts import FEW_DOCUMENTS, flags_of
from polyseme.query.change.forms import Forms, all_forms, can_lemmatise
from polyseme.query.change.samples import Sample
from polyseme.store.snapshot import Snapshot
from polyseme.text.function_words import function_words
from polyseme.text.words import fold_word
from polyseme.types import Permute

FUNCTION_WORD = "function word"
NAME = "name"
ARTEFACT = "artefact"

Flags = tuple[str, ...]

_MOST_CAPITALS = 0.5  # as a share of the usages
_CAPITALISING_NOUNS = ("de", "lb")  # where a capital is no sign of a name


def frequent_words(snapshot: Snapshot, min_count: int) -> Forms:
    """Return the lemmas that have `min_count` usages. One of a single form keeps its spelling."""
    counts = snapshot.vocabulary.counts
    words = {}
    for lemma, forms in all_forms(snapshot, can_lemmatise(snapshot)).items():
        if sum(counts[form] for form in forms) >= min_count:
            words[lemma if len(forms) > 1 else forms[0]] = forms
    return words


def is_function_word(snapshot: Snapshot, word: str, forms: Sequence[str]) -> bool:
    """Say whether a word only carries grammar, or is a number or a single letter."""
    language = snapshot.manifest.language
    commonest = max(forms, key=snapshot.vocabulary.counts.__getitem__)
    if {fold_word(word, language), commonest} & function_words(language):
        return True
    is_letter = len(word) == 1 and word.upper() != word.lower()  # and not a Chinese word
    return is_letter or word[0].isdigit() or not any(map(str.isalpha, word))


def flag_words(sample: Sample, language: str, permute: Permute) -> list[Flags]:
    """Return for each of a sample's words whether it is a name, and the artefacts that it shows."""
    capitals = sample.per_cell(sample.capitals).sum(axis=1)
    is_name = capitals > _MOST_CAPITALS * sample.counts.sum(axis=1)
    is_name &= np.bool_(language not in _CAPITALISING_NOUNS)
    # Whoever permutes usages knows that the documents are few.
    ignored = FEW_DOCUMENTS if permute == "usages" else None
    return [
        (NAME,) * named + tuple(flag for flag in flags if flag != ignored)
        for named, flags in zip(is_name.tolist(), flags_of(sample), strict=True)
    ]


def reason_of(flags: Flags) -> str:
    """Return what a flagged word is counted as."""
    return flags[0] if flags[0] in (FUNCTION_WORD, NAME) else ARTEFACT
