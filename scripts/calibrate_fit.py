"""Print each model's calibration of `fit`, for `query/senses/definitions.py`.

    python scripts/calibrate_fit.py DATA

The development words are every other word of DWUG EN. `calibration/dwug_en_senses.csv` has a
model-written definition for each of their larger gold clusters. Each sense in turn is hidden, and a
logistic regression tells its usages from the others by their best score among the senses left.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.query.distances import unit
from polyseme.query.senses.definitions import smoothed
from polyseme.readers.dictionaries import tower_text
from polyseme.types import Target

DEFINITIONS = Path(__file__).with_name("calibration") / "dwug_en_senses.csv"
MODELS = [
    ("en", None),
    ("de", None),
    ("en", "polyseme:fast"),
    ("en", "polyseme:accurate"),
    ("de", "polyseme:fast"),
    ("de", "polyseme:accurate"),
]
USAGES_OF_A_SENSE = 40  # at most
AXES = 32  # as in a small store
UNKNOWN_SHARE = 0.25  # of usages, that are taken to be in a sense which the dictionary lacks


def read_tsv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_senses(dwug):
    """Return for each word of several senses the text and some usages of each."""
    senses = defaultdict(list)
    with DEFINITIONS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            word = row["word"]
            gold = read_tsv(dwug / "clusters" / "opt" / f"{word}.csv")
            ids = {use["identifier"] for use in gold if use["cluster"] in row["clusters"].split()}
            uses = read_tsv(dwug / "data" / word / "uses.csv")
            targets = [
                Target(use["context"], (tuple(map(int, use["indexes_target_token"].split(":"))),))
                for use in uses
                if use["identifier"] in ids
            ]
            step = -(-len(targets) // USAGES_OF_A_SENSE)
            lemma, _ = word.split("_")
            senses[word].append((tower_text([lemma], row["definition"]), targets[::step]))
    return [its_senses for its_senses in senses.values() if len(its_senses) > 1]


def best_scores(spec, words):
    """Return best scores with each sense hidden, and whether the usage's own sense is left."""
    axes = bundled_axes(spec)
    tower = bundled_tower(spec)
    trials = []
    for senses in words:
        texts = [Target.whole(text) for text, _ in senses]
        definitions = tower.project(load_encoder(tower.encoder, "cpu").encode(texts).vectors)
        targets = [target for _, its_targets in senses for target in its_targets]
        usages = axes.project(load_encoder(spec, "cpu").encode(targets).vectors)
        gold = np.repeat(np.arange(len(senses)), [len(its_targets) for _, its_targets in senses])
        cosines = smoothed(usages[:, :AXES], usages[:, :AXES]) @ unit(definitions[:, :AXES]).T
        for hidden in range(len(senses)):
            scores = np.delete(cosines, hidden, axis=1).max(axis=1)
            trials.append((scores, gold != hidden))
    return map(np.concatenate, zip(*trials, strict=True))


def main(data):
    words = read_senses(Path(data) / "dwug_en")
    for language, model in MODELS:
        spec = new_spec(language, Choices(model=model))
        scores, is_known = best_scores(spec, words)
        weights = np.where(is_known, (1 - UNKNOWN_SHARE) / is_known.mean(), 0)
        weights += np.where(is_known, 0, UNKNOWN_SHARE / (1 - is_known.mean()))
        fitted = LogisticRegression(C=np.inf).fit(scores[:, None], is_known, weights)
        slope = fitted.coef_[0, 0]
        midpoint = -fitted.intercept_[0] / slope
        print(
            f"{spec.model}: midpoint {midpoint:.2f}, slope {slope:.1f}, "
            f"AUC {roc_auc_score(is_known, scores):.3f}. Below the midpoint: "
            f"{(scores[is_known] < midpoint).mean():.0%} of known usages, and "
            f"{(scores[~is_known] < midpoint).mean():.0%} of hidden ones.",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1])
