"""Fit each model's `Calibration`, for the table in `query/senses/calibration.py`.

It uses development data only: every other word of DWUG EN, for whose larger gold clusters
`calibration/dwug_en_senses.csv` has model-written definitions, and for a multilingual model
AXOLOTL's development sets too. Those two together weigh as much as DWUG EN.

`midpoint` and `slope`: each sense in turn is hidden, and a logistic regression tells its usages
from the others by their best score among the senses left. `sharpness`: the one under which the gold
senses are likeliest, from definitions alone. `cut`: the one whose clusters agree best with those of
DWUG EN. The script then tries the old and the new calibration, before and after ten answers.
"""

import argparse
import csv
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from polyseme import Store
from polyseme.api.senses import grouping_of
from polyseme.query.distances import unit
from polyseme.query.senses.calibration import CALIBRATIONS, Calibration, calibration_of
from polyseme.query.senses.clusters import linked
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.review import questions
from polyseme.query.subsets import Coded
from polyseme.store.space import VectorSpace
from shipped.development import axolotl_words

DEFINITIONS = Path(__file__).with_name("calibration") / "dwug_en_senses.csv"
LANGUAGES = {
    "polyseme:fast-en-1": ["en"],
    "polyseme:accurate-en-2": ["en"],
    "polyseme:fast-multilingual-1": ["en", "fi", "ru"],
    "polyseme:accurate-multilingual-1": ["en", "fi", "ru"],
    "polyseme:large-1": ["en", "fi", "ru"],
    "google-bert/bert-base-uncased": ["en"],
    "FacebookAI/xlm-roberta-base": ["en", "fi", "ru"],
}
WEIGHTS = {"en": 2, "fi": 1, "ru": 1}
AXOLOTL_USAGES = 1200  # about, of each language
SHORTEST_SENTENCE = 30  # characters. Less is a mere phrase.
USAGES_OF_A_WORD = 200  # at most, as in DWUG
USAGES_OF_A_SENSE = 40  # more weigh no more, in the regression
UNKNOWN_SHARE = 0.25  # of usages, that are taken to be in a sense which the dictionary lacks
ANSWERS = 10
DRAWS = 5  # of the half of the lines that the answers come from
BINS = 10  # of confidence
CUTS = np.arange(0.2, 0.8, 0.05)
NOISE = "-1"  # as a gold cluster


class Word(NamedTuple):
    """A tagged word, with each usage's id and its gold sense, or "" without one."""

    grouping: Grouping
    found: WordSenses
    ids: list[str]
    gold: np.ndarray

    def again(self, branches=None, labels=None):
        """Return its senses under the present calibration, with other definitions or labels."""
        usages, inventory = self.found.usages, self.found.inventory
        if labels:
            column = [labels.get(place) for place in range(len(usages))]
            usages = replace(usages, labels=Coded.of(pa.chunked_array([column], pa.string())))
        inventory = replace(inventory, branches=branches or inventory.branches)
        return self.grouping.by_inventory(usages, inventory)


def read_tsv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def usage(name, word, text, span):
    start, end = map(int, span)
    return {"id": name, "word": word, "text": text, "start": start, "end": end}


def gold_clusters(data, word):
    """Return the cluster of each of a word's usages in DWUG EN, by its id."""
    rows = read_tsv(data / "dwug_en" / "clusters" / "opt" / f"{word}.csv")
    return {row["identifier"]: row["cluster"] for row in rows if row["cluster"] != NOISE}


def dwug_en(data):
    """Yield each word, its definitions, and its usages, each with its definition or None."""
    defined = defaultdict(dict)
    with DEFINITIONS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            defined[row["word"]] |= dict.fromkeys(row["clusters"].split(), row["definition"])
    for word, of_cluster in defined.items():
        gold = {name: of_cluster.get(own) for name, own in gold_clusters(data, word).items()}
        usages = []
        for row in read_tsv(data / "dwug_en" / "data" / word / "uses.csv"):
            name, span = row["identifier"], row["indexes_target_token"].split(":")
            usages.append((usage(name, word, row["context"], span), gold.get(name)))
        yield word, list(dict.fromkeys(of_cluster.values())), usages


def axolotl(language, data):
    """Return the same for evenly spaced words of an AXOLOTL set."""
    words = []
    for word, senses in axolotl_words(data, language).items():
        found = [(target, gloss) for gloss, own in senses.items() for target in own]
        usages = [
            (usage(f"{word} {number}", word, text, span), gloss)
            for number, ((text, (span, *_)), gloss) in enumerate(found)
            if len(text) >= max(span[1], SHORTEST_SENTENCE)
        ]
        if len(usages) > 1:
            words.append((word, list(senses), usages[:: -(-len(usages) // USAGES_OF_A_WORD)]))
    return words[:: max(1, round(sum(len(usages) for *_, usages in words) / AXOLOTL_USAGES))]


DATA_SETS = {"en": dwug_en, "fi": partial(axolotl, "fi"), "ru": partial(axolotl, "ru")}


def tagged_words(options, model, language):
    """Index a data set, and tag it from its definitions."""
    words = list(DATA_SETS[language](options.data))
    path = options.stores / f"calibration_{language}-{re.split('[:/]', model)[-1]}"
    store = Store.create(path, model=model, language=language, exist_ok=True, progress=False)
    store.index([row for *_, usages in words for row, _ in usages])
    dictionary = path.with_suffix(".csv")
    with dictionary.open("w", encoding="utf-8", newline="") as file:
        rows = ((word, *sense) for word, senses, _ in words for sense in enumerate(senses))
        csv.writer(file).writerows([("word", "sense", "definition"), *rows])
    store.tag(dictionary=dictionary)
    gold = {
        row["id"]: str(senses.index(definition))
        for _, senses, usages in words
        for row, definition in usages
        if definition
    }
    snapshot = store._handle.snapshot()
    grouping = grouping_of(VectorSpace(snapshot))
    tagged = []
    for found in grouping.of_words({word: (word,) for word, *_ in words}):
        ids = snapshot.table(found.usages.rows, ["id"])["id"].to_pylist()
        tagged.append(Word(grouping, found, ids, np.array([gold.get(name, "") for name in ids])))
    return tagged


def names_of(found):
    return np.array([sense.name for sense in found.senses])


def hidden_sense_trials(words, old, total_weight):
    """Return best scores with each sense hidden, whether the usage's is left, and weights."""
    trials = []
    for word in words:
        gold = word.gold[word.gold != ""]
        _, inverse, counts = np.unique(gold, return_inverse=True, return_counts=True)
        weights = np.minimum(1, USAGES_OF_A_SENSE / counts[inverse])
        for sense in word.found.senses:
            if sense.name in gold:
                left = (own for own in word.found.inventory.branches if own.sense != sense.number)
                fits = word.again(branches=tuple(left)).fits[word.gold != ""]
                trials.append((old.midpoint + logit(fits) / old.slope, gold != sense.name, weights))
    scores, is_known, weights = map(np.concatenate, zip(*trials, strict=True))
    weights[is_known] *= (1 - UNKNOWN_SHARE) / weights[is_known].sum()
    weights[~is_known] *= UNKNOWN_SHARE / weights[~is_known].sum()
    return scores, is_known, total_weight * weights


def fit_curve(sets, old):
    """Return the midpoint and the slope of `fit`, and its AUC."""
    trials = (hidden_sense_trials(sets[name], old, WEIGHTS[name]) for name in sets)
    scores, is_known, weights = map(np.concatenate, zip(*trials, strict=True))
    fitted = LogisticRegression(C=np.inf, tol=1e-8).fit(scores[:, None], is_known, weights)
    slope = fitted.coef_[0, 0]
    area = roc_auc_score(is_known, scores, sample_weight=weights)
    return -fitted.intercept_[0] / slope, slope, area


def fit_sharpness(sets, old):
    """Without labels, log-odds are in proportion to the sharpness, so one factor is fitted."""

    def loss(words, factor):
        losses = []
        for word in words:
            chances = word.found.probabilities.astype(float).clip(1e-30)
            is_gold = word.gold[:, None] == names_of(word.found)
            losses.append(-log_softmax(factor * np.log(chances), axis=1)[is_gold])
        return np.concatenate(losses).mean()

    def total_loss(factor):
        return sum(WEIGHTS[name] * loss(sets[name], factor) for name in sets)

    return old.sharpness * minimize_scalar(total_loss, bounds=(0.1, 10)).x


def fit_cut(data, words):
    """Return the best cut, and the mean ARI of each. A cut is judged with its two neighbours."""
    scores = []
    for word in words:
        usages = word.found.usages
        gold = gold_clusters(data, usages.word)
        places = [place for place, name in enumerate(word.ids) if name in gold]
        points = unit(usages.vectors_at(np.arange(len(usages))))
        truth = [gold[word.ids[place]] for place in places]
        scores.append([adjusted_rand_score(truth, linked(points, cut)[0][places]) for cut in CUTS])
    means = np.mean(scores, axis=0)
    return CUTS[np.convolve(means, [1, 2, 1], "same").argmax()], means


def answered(word, is_known):
    """Return a word's senses once `review` has had its answers, among the lines that are known."""
    labels = {}
    found = word.again()
    for _ in range(ANSWERS):
        asked = (question.place for question in questions(found, len(word.gold)))
        if (place := next((place for place in asked if is_known[place]), None)) is not None:
            labels[place] = word.gold[place]
            found = word.again(labels=labels)
    return found


def trial(words, with_answers):
    """Say how often one half of the lines is right, and how far its confidence is from that."""
    rng = np.random.default_rng(0)
    marks = []
    for word in words * DRAWS:
        is_known = (rng.random(len(word.gold)) < 0.5) & (word.gold != "")
        if with_answers and is_known.sum() < ANSWERS:
            continue
        found = answered(word, is_known) if with_answers else word.again()
        are_right = names_of(found)[found.indices] == word.gold
        both = np.stack([found.probabilities.max(axis=1), are_right])
        marks.append(both[:, ~is_known & (word.gold != "")])
    confidences, are_right = np.hstack(marks)
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    error = np.abs(np.bincount(bins, confidences - are_right)).sum() / len(bins)
    return f"{are_right.mean():.1%} right, confidence {confidences.mean():.1%}, error {error:.1%}"


def calibrate(options, model):
    sets = {language: tagged_words(options, model, language) for language in LANGUAGES[model]}
    old = calibration_of(sets["en"][0].grouping.space)
    cut, agreements = fit_cut(options.data, sets["en"])
    sets["en"] = [word for word in sets["en"] if len(set(word.gold) - {""}) > 1]
    midpoint, slope, area = fit_curve(sets, old)
    sharpness = fit_sharpness(sets, old)
    print(f'"{model}": Calibration({midpoint:.2f}, {slope:.1f}, {sharpness:.1f}, {cut:.2f}),')
    print(f"  fit finds hidden senses with an AUC of {area:.3f}")
    print(f"  ARI at cuts from {CUTS[0]} to {CUTS[-1]:.2f}: {agreements.round(3)}")
    new = Calibration(midpoint, slope, sharpness, cut)
    for name, calibration in {"old": old, "new": new}.items():
        CALIBRATIONS[model] = calibration
        for language, words in sets.items():
            before, after = trial(words, with_answers=False), trial(words, with_answers=True)
            print(f"  {language}, {name}: {before}. After answers: {after}.", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder (see docs/methods/results.md)")
    parser.add_argument("--models", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    parser.add_argument(
        "--stores", type=Path, default=Path.home() / ".cache" / "polyseme-benchmarks"
    )
    options = parser.parse_args()
    options.stores.mkdir(parents=True, exist_ok=True)
    for model in options.models:
        calibrate(options, model)


if __name__ == "__main__":
    main()
