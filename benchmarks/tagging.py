"""How well `tag` chooses senses from definitions alone, and how well `fit` finds missing senses.

The stores hold no labels. A usage counts if it has a gold sense that the dictionary defines.
"""

import random
from collections import Counter, defaultdict

import numpy as np
from harness import markdown_table, without_leading_zero
from sense_data import (
    DATA_SETS,
    all_senses,
    arguments_for,
    means_over_words,
    stored_lines,
    tag,
    usable_gold,
)
from sklearn.metrics import roc_auc_score

from polyseme.types import GOOD_FIT

SETS = [name for name in DATA_SETS if name != "DWUG EN, no dictionary"]
WITH_HIDDEN_SENSES = ("DWUG DE Sense", "ALL")
DRAWS = 5  # of the hidden senses


def tagged(data, senses, field):
    """Tag by default with these senses, and return a field of the stored lines by id."""
    tag(data.store, senses)
    return {line["id"]: line[field] for line in stored_lines(data.store)}


def accuracy_cells(data, gold):
    counts = defaultdict(Counter)
    for word, right in gold.values():
        counts[word].update(sorted(right))
    tags = tagged(data, all_senses(data), "tag")
    answers = [
        {name: data.senses[word][0].sense for name, (word, _) in gold.items()},
        {name: counts[word].most_common(1)[0][0] for name, (word, _) in gold.items()},
        tags,
    ]
    shares = [np.mean([each[name] in gold[name][1] for name in gold]) for each in answers]
    shares += means_over_words(gold, tags)
    return [f"{len(gold):,}", *(f"{100 * share:.1f}" for share in shares)]


def hidden_sense_cells(data, gold):
    """Hide one of each word's attested senses at random, and see if `fit` marks its usages."""
    attested = defaultdict(set)
    for word, right in gold.values():
        attested[word] |= right
    figures = []
    for draw in range(DRAWS):
        rng = random.Random(draw)
        hidden = {word: rng.choice(sorted(senses)) for word, senses in sorted(attested.items())}
        left = [s for word in hidden for s in data.senses[word] if s.sense != hidden[word]]
        fit_by_id = tagged(data, left, "fit")
        is_hidden = np.array([right == {hidden[word]} for word, right in gold.values()])
        fits = np.array([fit_by_id[name] or 0 for name in gold])
        is_flagged = fits < GOOD_FIT
        found = [is_flagged[is_hidden].mean(), is_flagged[~is_hidden].mean()]
        figures.append([roc_auc_score(is_hidden, -fits), *found])
    areas, found, false = np.transpose(figures)
    mean, low, high = map(without_leading_zero, (areas.mean(), areas.min(), areas.max()))
    return [f"{mean} ({low} to {high})", f"{found.mean():.0%}", f"{false.mean():.0%}"]


def main():
    options = arguments_for(__doc__, SETS).parse_args()
    options.stores.mkdir(parents=True, exist_ok=True)
    sets = {name: DATA_SETS[name](options) for name in options.sets}
    accuracies = [[name, *accuracy_cells(data, usable_gold(data))] for name, data in sets.items()]
    baselines = ["first listed", "most frequent"]
    ours = ["`tag`", "its mean over words", "mean recall"]
    print(markdown_table(["data", "usages", *baselines, *ours], accuracies), end="\n\n", flush=True)
    hidden = [
        [name, *hidden_sense_cells(data, usable_gold(data))]
        for name, data in sets.items()
        if name in WITH_HIDDEN_SENSES
    ]
    flagged = [f"hidden usages with a fit below {GOOD_FIT}", "others"]
    print(markdown_table(["data", "AUC", *flagged], hidden))


if __name__ == "__main__":
    main()
