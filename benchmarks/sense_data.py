"""Stores without labels, with dictionaries and gold senses, for `tagging.py` and `reviewing.py`.

The definitions of DWUG EN's development words and of the UN words are model-written. So are the
telling phrases that give UN lines their gold, and those lines are easier than most.
"""

import csv
import json
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from harness import SHIPPED, WORDNET, WSD_TEST_SET, arguments

from polyseme import Store
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.text.words import word_class

MODEL_WRITTEN = Path(__file__).parents[1] / "scripts" / "calibration"
LEAST_OF_A_CLUSTER = 5  # usages, for it to count as a sense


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


def read_own(name):
    with (MODEL_WRITTEN / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_tsv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def indexed(options, name, language, source):
    path = options.stores / f"{name}-{options.model}"
    model = f"polyseme:{options.model}"
    store = Store.create(path, model=model, language=language, exist_ok=True, progress=False)
    store.index(source)
    assert not store.info().labelled
    return store


def stored_lines(store):
    """Return the usages that have a vector, with their stored tags."""
    with tempfile.TemporaryDirectory() as folder:
        store.view().export(Path(folder, "usages.parquet"))
        table = pq.read_table(Path(folder, "usages.parquet")).drop_columns("vector")
    names = [name.removeprefix("polyseme.") for name in table.column_names]
    return table.rename_columns(names).to_pylist()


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


def dwug_en(options):
    """Return the development words: every other one, from the first."""
    folder = options.data / "dwug_en"
    senses = defaultdict(list)
    gold = {}
    for row in read_own("dwug_en_senses.csv"):
        word, clusters = row["word"], row["clusters"].split()
        senses[word, ""].append(Sense(word, "", f"cluster {clusters[0]}", row["definition"]))
        for use in read_tsv(folder / "clusters" / "opt" / f"{word}.csv"):
            if use["cluster"] in clusters:
                gold[use["identifier"]] = ((word, ""), {f"cluster {clusters[0]}"})
    return DataSet(indexed(options, "dwug_en", "en", folder), senses, gold)


def dwug_en_undefined(options):
    """Return the other words, whose senses are their gold clusters and have no definitions."""
    folder = options.data / "dwug_en"
    gold = {}
    for path in sorted((folder / "clusters" / "opt").glob("*.csv"))[1::2]:
        uses = [use for use in read_tsv(path) if use["cluster"] != "-1"]
        sizes = Counter(use["cluster"] for use in uses)
        large = {cluster for cluster, size in sizes.items() if size >= LEAST_OF_A_CLUSTER}
        for use in uses:
            if len(large) > 1 and use["cluster"] in large:
                gold[use["identifier"]] = ((path.stem, ""), {f"cluster {use['cluster']}"})
    return DataSet(indexed(options, "dwug_en", "en", folder), {}, gold)


def un_debates(half, options):
    """Return half of the UN words, in a text-only store of `fast` with its default samples."""
    path = options.stores / "un_debates-fast"
    store = Store.create(path, model="polyseme:fast", exist_ok=True, progress=False)
    if not store.info().corpora:
        store.index(options.data / "un_debates" / "TXT", text_only=True)
    senses = defaultdict(list)
    phrases = defaultdict(dict)
    for row in read_own("un_senses.csv"):
        if row["half"] == half:
            senses[row["word"], ""].append(Sense(row["word"], "", row["sense"], row["definition"]))
            phrases[row["word"]][row["sense"]] = re.compile(row["phrases"], re.IGNORECASE)
    data = DataSet(store, senses, {})
    tag(data.store, all_senses(data))  # which encodes a sample
    for word in phrases:
        store.view().senses(word)  # which adds the word's core, as `review` would
        for line in store.view().usages(word, encoded=True):
            # A phrase has _ for the word, and _s for its plural. Those of `party` take both alike.
            is_plural = line.text[: line.end].lower().endswith("s") and word != "party"
            text = f"{line.text[: line.start]}_{'s' * is_plural}{line.text[line.end :]}"
            told = {sense for sense, phrase in phrases[word].items() if phrase.search(text)}
            if len(told) == 1:
                data.gold[line.id] = ((word, ""), told)
    return data


DATA_SETS = {
    "DWUG EN, development": dwug_en,
    "UN, development": partial(un_debates, "development"),
    "DWUG EN, no dictionary": dwug_en_undefined,
    "DWUG DE Sense": dwug_de_sense,
    "UN, test": partial(un_debates, "test"),
    "ALL": all_words,
    "ELEXIS en": partial(elexis, "en"),
    "ELEXIS es": partial(elexis, "es"),
    "ELEXIS it": partial(elexis, "it"),
}


def arguments_for(description, sets):
    """Return a parser that also takes the model, and some of these data sets."""
    parser = arguments(description)
    parser.add_argument(
        "--model", choices=SHIPPED, default="accurate", help="the UN words have fast"
    )
    parser.add_argument("--sets", nargs="*", choices=sets, default=list(sets))
    return parser


def all_senses(data):
    return [sense for senses in data.senses.values() for sense in senses]


def tag(store, senses, **settings):
    """Tag afresh with these senses."""
    if store.info().usages:
        store.clear_tags()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dictionary.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([Sense._fields, *senses])
        store.tag(dictionary=path, **settings)


def usable_gold(data):
    """Return the gold of the usages whose sense is defined, for words of several senses."""
    if not data.senses:
        return data.gold
    gold = {}
    for name, (word, right) in data.gold.items():
        defined = {sense.sense for sense in data.senses[word] if sense.definition}
        if len(defined) > 1 and right & defined:
            gold[name] = (word, right & defined)
    return gold


def means_over_words(gold, answers):
    """Return the accuracy and the mean recall of a sense, each averaged over the words."""
    marks = defaultdict(lambda: defaultdict(list))
    for name, (word, right) in gold.items():
        marks[word][min(right)].append(answers[name] in right)
    by_word = [list(by_sense.values()) for by_sense in marks.values()]
    accuracy = np.mean([np.concatenate(senses).mean() for senses in by_word])
    return accuracy, np.mean([np.mean(list(map(np.mean, senses))) for senses in by_word])
