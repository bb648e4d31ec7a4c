"""How well `tag` chooses senses from definitions alone, and how well `fit` finds missing senses.

The stores hold no labels. A usage counts if it has a gold sense that the dictionary defines.
"""

import csv
import json
import random
import shutil
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from harness import WORDNET, WSD_TEST_SET, arguments, markdown_table, without_leading_zero
from sklearn.metrics import roc_auc_score

from polyseme import Store
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.text.words import word_class
from polyseme.types import NONE_OF_THESE

DRAWS = 5  # of the hidden senses


class Sense(NamedTuple):
    word: str
    pos: str
    sense: str
    definition: str


class DataSet(NamedTuple):
    """A store, its dictionary by word and part of speech, and the right senses by id."""

    store: Store
    senses: dict[tuple[str, str], list[Sense]]
    gold: dict[str, tuple[tuple[str, str], set[str]]]


def read_tsv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def indexed(options, name, language, source):
    path = options.stores / f"{name}-{options.model}"
    model = f"polyseme:{options.model}"
    store = Store.create(path, model=model, language=language, exist_ok=True)
    store.index(source)
    assert not store.info().labelled
    return store


def stored_lines(store):
    snapshot = store._handle.snapshot()
    rows = np.arange(len(snapshot))
    return snapshot.table(rows, ["id", "word", "pos", "tag", "fit"]).to_pylist()


def dwug_de_sense(options):
    folder = options.data / "dwug_de_sense"
    senses = {}
    gold = {}
    for path in sorted((folder / "data").glob("*/senses.csv")):
        word = path.parent.name
        senses[word, ""] = [
            Sense(word, "", row["identifier_sense"], row["description_sense"])
            for row in read_tsv(path)
            if row["description_sense"] != "andere"  # "other"
        ]
        for row in read_tsv(folder / "clusters" / "maj_3" / f"{word}.csv"):
            gold[row["identifier"]] = ((word, ""), {row["cluster"]})
    return DataSet(indexed(options, "dwug_de_sense", "de", folder), senses, gold)


def elexis(language, options):
    prefix = f"{options.data}/elexis_wsd/elexis-wsd-{language}"
    senses = defaultdict(list)
    for row in read_tsv(options.data / f"{prefix}_sense-inventory.tsv"):
        sense = Sense(row["lemma"], row["upos"], row["sense_id"], row["definition"])
        senses[sense.word, sense.pos].append(sense)

    usages = []
    gold = {}
    corpus = (options.data / f"{prefix}_corpus.conllu").read_text(encoding="utf-8")
    for sentence in corpus.strip().split("\n\n"):
        rows = [line.split("\t") for line in sentence.splitlines()]
        tokens = [row for row in rows if row[0].isdigit()]
        text = " ".join(token[1] for token in tokens)
        start = 0
        for _, form, lemma, pos, *_, notes in tokens:
            _, _, sense = notes.partition("WSD=")
            if (lemma, pos) in senses:
                name = str(len(usages))
                span = {"start": start, "end": start + len(form)}
                usages.append({"id": name, "word": lemma, "pos": pos, "text": text, **span})
                gold[name] = ((lemma, pos), {sense.partition("|")[0]})
            start += len(form) + 1
    path = options.stores / f"elexis_{language}.jsonl"
    path.write_text("".join(json.dumps(usage) + "\n" for usage in usages), encoding="utf-8")
    return DataSet(indexed(options, f"elexis_{language}", language, path), senses, gold)


def all_words(options):
    xml = options.data / WSD_TEST_SET
    # Away from its key file, the data is read without labels.
    store = indexed(options, "all", "en", shutil.copy(xml, options.stores))
    keys = (line.split() for line in xml.with_name("ALL.gold.key.txt").read_text().splitlines())
    right = {name: set(its_keys) for name, *its_keys in keys}
    wordnet = find_wordnet(options.data / WORDNET)
    senses = {}
    gold = {}
    for line in stored_lines(store):
        word, pos = line["word"], word_class(line["pos"])
        entries = [entry for entry in wordnet.entries(word) if entry.word_class == pos]
        senses[word, pos] = [Sense(word, pos, entry.sense, entry.definition) for entry in entries]
        gold[line["id"]] = ((word, pos), right[line["id"]])
    return DataSet(store, senses, gold)


def tag(data, senses, folder, **settings):
    """Tag afresh with these senses, and return the stored lines by id."""
    path = folder / "dictionary.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Sense._fields, *senses])
    data.store.clear_tags()
    data.store.tag(dictionary=path, **settings)
    return {line["id"]: line for line in stored_lines(data.store)}


def usable_gold(data):
    """Return the gold of the usages whose sense is defined, for words of several senses."""
    gold = {}
    for name, (word, right) in data.gold.items():
        defined = {sense.sense for sense in data.senses[word] if sense.definition}
        if len(defined) > 1 and right & defined:
            gold[name] = (word, right & defined)
    return gold


def accuracy_cells(data, gold, folder):
    counts = defaultdict(Counter)
    for word, right in gold.values():
        counts[word].update(sorted(right))
    everything = [sense for senses in data.senses.values() for sense in senses]
    by_default = tag(data, everything, folder)
    always = tag(data, everything, folder, min_fit=0)
    answers = [
        {name: data.senses[word][0].sense for name, (word, _) in gold.items()},
        {name: counts[word].most_common(1)[0][0] for name, (word, _) in gold.items()},
        {name: by_default[name]["tag"] for name in gold},
        {name: always[name]["tag"] for name in gold},
    ]
    shares = [np.mean([each[name] in gold[name][1] for name in gold]) for each in answers]
    shares.append(np.mean([by_default[name]["tag"] == NONE_OF_THESE for name in gold]))
    return [f"{100 * share:.1f}" for share in shares]


def hidden_sense_cells(data, gold, folder):
    """Hide one of each word's attested senses at random, and see if `fit` marks its usages."""
    attested = defaultdict(set)
    for word, right in gold.values():
        attested[word] |= right
    figures = []
    for draw in range(DRAWS):
        rng = random.Random(draw)
        hidden = {word: rng.choice(sorted(senses)) for word, senses in sorted(attested.items())}
        left = [s for word in hidden for s in data.senses[word] if s.sense != hidden[word]]
        lines = tag(data, left, folder)
        is_hidden = np.array([right == {hidden[word]} for word, right in gold.values()])
        fits = np.array([lines[name]["fit"] or 0 for name in gold])
        is_flagged = np.array([lines[name]["tag"] == NONE_OF_THESE for name in gold])
        found = [is_flagged[is_hidden].mean(), is_flagged[~is_hidden].mean()]
        figures.append([roc_auc_score(is_hidden, -fits), *found])
    areas, found, false = np.transpose(figures)
    mean, low, high = map(without_leading_zero, (areas.mean(), areas.min(), areas.max()))
    return [f"{mean} ({low} to {high})", f"{found.mean():.0%}", f"{false.mean():.0%}"]


DATA_SETS = {
    "DWUG DE Sense": dwug_de_sense,
    "ALL": all_words,
    "ELEXIS en": partial(elexis, "en"),
    "ELEXIS es": partial(elexis, "es"),
    "ELEXIS it": partial(elexis, "it"),
}
WITH_HIDDEN_SENSES = ("DWUG DE Sense", "ALL")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", choices=["accurate", "fast"], default="accurate")
    parser.add_argument("--sets", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    options = parser.parse_args()
    options.stores.mkdir(parents=True, exist_ok=True)
    accuracies = []
    hidden = []
    for name in options.sets:
        data = DATA_SETS[name](options)
        gold = usable_gold(data)
        accuracies.append([name, f"{len(gold):,}", *accuracy_cells(data, gold, options.stores)])
        if name in WITH_HIDDEN_SENSES:
            hidden.append([name, *hidden_sense_cells(data, gold, options.stores)])
    baselines = ["first listed", "most frequent"]
    ours = ["`tag`", "with `--min-fit 0`", "none of these"]
    print(markdown_table(["data", "usages", *baselines, *ours], accuracies), end="\n\n")
    print(markdown_table(["data", "AUC", "hidden usages flagged", "others flagged"], hidden))


if __name__ == "__main__":
    main()
