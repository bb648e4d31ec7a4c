"""Regular nouns and verbs from WordNet, and how closely two of them are related."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

CLASSES = {"1": "noun", "2": "verb"}  # as sense keys number them
LEAST_IN_ITS_CLASS = 0.9  # of a word's uses in SemCor
# Not `arms` or `building`, which are forms of other words too, nor the nouns `while` and `might`.
PLAIN_LEMMA = re.compile("(?!(while|might|must)$)[a-z]{4,}(?<![^s]s)(?<!ing)")


class Word(NamedTuple):
    """A word of one class. Its fields are WordNet's lexicographer files, such as noun.artifact."""

    lemma: str
    word_class: str
    forms: tuple[str, ...]
    synsets: set[str]
    fields: set[str]
    main_field: str
    main_hypernyms: set[str]


def regular_words(folder):
    """Yield the words that inflect by rule, and that are nearly always of one class."""
    hypernyms = {}
    irregular = set()
    for word_class in CLASSES.values():
        for line in (folder / f"data.{word_class}").read_text("utf-8").splitlines():
            hypernyms[word_class, line[:8]] = set(re.findall(r" @ (\d{8}) ", line))
        irregular.update((folder / f"{word_class}.exc").read_text("utf-8").split())

    senses = defaultdict(list)
    uses = defaultdict(Counter)
    for line in (folder / "index.sense").read_text("utf-8").splitlines():
        lemma, kind, field, *_, synset, number, count = re.split("[%: ]", line)
        senses[lemma, kind].append((int(number), synset, field))
        uses[lemma][kind] += int(count) + 0.1  # a sense that SemCor lacks counts a little

    for (lemma, kind), own in senses.items():
        is_regular = PLAIN_LEMMA.fullmatch(lemma) and lemma not in irregular
        is_pure = uses[lemma][kind] >= LEAST_IN_ITS_CLASS * uses[lemma].total()
        if kind in CLASSES and is_regular and is_pure:
            word_class = CLASSES[kind]
            _, synsets, fields = zip(*sorted(own), strict=True)
            forms = inflections(lemma, word_class)
            main = hypernyms[word_class, synsets[0]]
            yield Word(lemma, word_class, forms, set(synsets), set(fields), fields[0], main)


def inflections(lemma, word_class):
    stem = re.sub("(?<=[^aeiou])y$", "ie", lemma)
    with_s = stem + ("es" if re.search("(s|x|z|ch|sh)$", stem) else "s")
    if word_class == "noun":
        return lemma, with_s
    return lemma, with_s, stem.removesuffix("e") + "ed", lemma.removesuffix("e") + "ing"


def relatedness(target, donor):
    """Say how the donor's main sense is related to the target. A synonym would add no sense."""
    if target.word_class != donor.word_class or target.synsets & donor.synsets:
        return None
    if target.main_hypernyms & donor.main_hypernyms:
        return "sisters"
    if target.main_field == donor.main_field:
        return "same field"
    return None if donor.main_field in target.fields else "unrelated"
