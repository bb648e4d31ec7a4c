"""The development sets, on which recipes are compared. Every score is taken on 32 axes."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from polyseme.query.distances import unit
from polyseme.readers.dictionaries import tower_text
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.examples import find_word
from polyseme.readers.pairs import read_pairs
from polyseme.readers.records import Dialect
from polyseme.train.examples import read_training_examples
from polyseme.types import Target, Vectors

_AXES = 32
_MCL_WIC = "mcl_wic/MCL-WiC/dev/multilingual/dev.{0}-{0}.data"
_SEMEVAL_2007 = "wsd_eval/Evaluation_Datasets/semeval2007/semeval2007.data.xml"

_Pairs = list[tuple[Target, Target, float]]  # with how alike they are
_Choices = list[tuple[Target, list[str], str]]  # with their candidates, and the right one


class Development:
    """The sets of pairs and of choices among definitions. A score is a mean over languages."""

    def __init__(self, data: Path, wordnet: WordNet) -> None:
        languages = ("en", "ar", "fr", "ru", "zh")
        comedi = [data / "comedi_dev" / own for own in ("english", "german", "swedish", "chinese")]
        self._pairs = {
            "WiC": [_word_in_context(data / "wic/dev/dev.data.txt")],
            "MCL-WiC": [_word_in_context(data / _MCL_WIC.format(own)) for own in languages],
            "CoMeDi": list(map(_comedi, comedi)),
        }
        self._choices = {
            "SemEval-2007": [list(_semeval(data / _SEMEVAL_2007, wordnet, is_plain=False))],
            "without synonyms": [list(_semeval(data / _SEMEVAL_2007, wordnet, is_plain=True))],
            "AXOLOTL": [list(_axolotl(data, own)) for own in ("fi", "ru")],
        }

    def targets(self, language: str) -> list[Target]:
        """Return the usages that `scores` needs."""
        pairs, choices = self._sets(language)
        targets = [usage for _, own in pairs for pair in own for usage in pair[:2]]
        return list(dict.fromkeys(targets + [row[0] for _, own in choices for row in own]))

    def scores(
        self, language: str, usages: Vectors, place: Callable[[list[str]], Vectors]
    ) -> dict[str, float]:
        """Score the vectors of the `targets`, and a tower that can `place` definitions."""
        pairs, choices = self._sets(language)
        vector_of = dict(zip(self.targets(language), unit(usages[:, :_AXES]), strict=True))
        texts = sorted({text for _, own in choices for row in own for text in row[1]})
        place_of = dict(zip(texts, unit(place(texts)[:, :_AXES]), strict=True))
        scores = {}
        for name, own in pairs:
            cosines = [vector_of[first] @ vector_of[second] for first, second, _ in own]
            gold = [pair[2] for pair in own]
            is_graded = len(set(gold)) > 2
            score = (
                spearmanr(gold, cosines).statistic if is_graded else roc_auc_score(gold, cosines)
            )
            scores.setdefault(name, []).append(score)
        for name, own in choices:
            are_right = [
                max(candidates, key=lambda text: place_of[text] @ vector_of[usage]) == right
                for usage, candidates, right in own
            ]
            scores.setdefault(name, []).append(np.mean(are_right))
        return {name: float(mean(own)) for name, own in scores.items()}

    def _sets(self, language: str) -> tuple[list[tuple[str, _Pairs]], list[tuple[str, _Choices]]]:
        """Return the sets with their names. An English model gets the English ones, each first."""
        most = 1 if language == "en" else None
        return tuple(
            [
                (name, own)
                for name, sets in kind.items()
                for own in sets[:most]
                if not (most and name == "AXOLOTL")
            ]
            for kind in (self._pairs, self._choices)
        )


def _word_in_context(path: Path) -> _Pairs:
    return [(pair.first, pair.second, pair.same) for pair in read_pairs(path, gold=None)]


def _comedi(folder: Path) -> _Pairs:
    usages = {row["identifier"]: _target(row, "context") for row in _rows(folder / "uses.tsv")}
    return [
        (usages[row["identifier1"]], usages[row["identifier2"]], float(row["median_cleaned"]))
        for row in _rows(folder / "labels.tsv")
    ]


def _semeval(path: Path, wordnet: WordNet, *, is_plain: bool) -> Iterator[tuple]:
    examples = read_training_examples([path], Dialect(), False)
    for target, label in zip(examples.targets, examples.labels, strict=True):
        texts = {
            entry.sense: tower_text([entry.word], entry.definition) if is_plain else entry.text
            for entry in wordnet.entries(label.word)
            if entry.word_class == label.word_class
        }
        yield target, list(texts.values()), texts[label.sense]


def _axolotl(data: Path, language: str) -> Iterator[tuple]:
    """Yield only the first two usages of each sense."""
    for word, senses in axolotl_words(data, language).items():
        texts = {gloss: tower_text([word], gloss) for gloss in senses}
        for gloss, targets in senses.items():
            yield from ((target, list(texts.values()), texts[gloss]) for target in targets[:2])


def axolotl_words(data: Path, language: str) -> dict[str, dict[str, list[Target]]]:
    """Return the words that have several senses, with the usages under each definition."""
    words = {}
    for row in _rows(data / "axolotl_dev" / f"axolotl.dev.{language}.tsv"):
        own = words.setdefault(row["word"], {}).setdefault(row["gloss"], [])
        if row["indices_target_token"].replace(":", "", 1).isdigit():
            own.append(_target(row, "example"))
        elif found := find_word(row["example"], row["word"], language):
            own.append(Target(row["example"], found[0]))
    return {word: senses for word, senses in words.items() if len(senses) > 1}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _target(row: dict[str, str], column: str) -> Target:
    start, end = map(int, row["indices_target_token"].split(":"))
    return Target(row[column], ((start, end),))
