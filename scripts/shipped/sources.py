"""What every source of usages is read into."""

import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from polyseme.readers.dictionaries import Entry
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.pairs import read_pairs
from polyseme.readers.records import Dialect
from polyseme.text.targets import every_word
from polyseme.train.examples import Examples, Label, read_training_examples
from polyseme.types import Target

SPACE_OF_TOKENISING = re.compile(r" (?=[.,;:?!)]|'s\b|n't\b|'')|(?<=[(`]) ")
_COMMON = 300  # usages. Beyond that, a word's number of targets grows only as the square root.


class Labelled(NamedTuple):
    """A usage, with the document or sentence that it is held out with."""

    target: Target
    label: Label
    unit: str


@dataclass
class Source:
    """Labelled usages, and what their labels mean unless they are WordNet's.

    Attributes:
        entries: The senses of each word, whose name starts with the source's.
        translations: Other wordings of a definition, by its `Entry.text` and their language.
        language: That by whose rules the labelled sentences are cut into words.
        unlabelled: Other sentences, each with its language.
    """

    usages: list[Labelled] = field(default_factory=list)
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    translations: dict[tuple[str, str], str] = field(default_factory=dict)
    language: str = "en"
    unlabelled: dict[str, str] = field(default_factory=dict)

    def define(self, source: str, entry: Entry) -> Label:
        """Add a sense to its word, and return the label of its usages."""
        label = Label(f"{source}/{entry.word}", entry.word_class, entry.sense)
        senses = self.entries.setdefault(label.word, [])
        if entry not in senses:
            senses.append(entry)
        return label

    def examples(self, share: float, left_out: set[str]) -> Examples:
        """Return a share of the sentences, but none whose `letters` are `left_out`.

        Their words without a label are usages too, for a teacher to answer. Of a common word only
        some are.
        """
        labelled = defaultdict(list)
        for usage in self.usages:
            labelled[usage.target.text].append(usage)
        rng = random.Random(0)
        words_of = {
            text: list(every_word(text, language))
            for text, language in (dict.fromkeys(labelled, self.language) | self.unlabelled).items()
            if rng.random() < share and letters(text) not in left_out
        }
        counts = Counter(word for words in words_of.values() for _, word in words)
        usages = []
        for text, words in words_of.items():
            own = labelled[text]
            taken = {usage.target.spans for usage in own}
            usages += own
            usages += [
                (Target(text, (span,)), None, own[0].unit if own else text)
                for span, word in words
                if (span,) not in taken and rng.random() < (_COMMON / counts[word]) ** 0.5
            ]
        return Examples(*map(list, zip(*usages, strict=True)))


class Senses(NamedTuple):
    """The senses of all the sources, as one dictionary."""

    wordnet: WordNet
    others: dict[str, list[Entry]]

    def entries(self, word: str) -> list[Entry]:
        """Return the senses of a label's word."""
        return self.others.get(word) or self.wordnet.entries(word)


def sentences_of_tests(data: Path) -> set[str]:
    """Return the `letters` of WiC and of the WSD sets, which share some sentences with sources."""
    paths = [data / "wic" / part / f"{part}.data.txt" for part in ("train", "dev", "test")]
    pairs = [pair for path in paths for pair in read_pairs(path, gold=None)]
    targets = [usage for pair in pairs for usage in (pair.first, pair.second)]
    wsd = data / "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"
    targets += read_training_examples([wsd], Dialect(), True).targets
    return {letters(target.text) for target in targets}


def letters(text: str) -> str:
    """Return what is left of a sentence however it is tokenised, capitalised and punctuated."""
    return "".join(filter(str.isalnum, text.lower()))


def as_sentence(text: str) -> str:
    """Add the capital and the full stop that a dictionary leaves out, and that real text has."""
    return text[0].upper()[0] + text[1:] + ("." if text[-1].isalnum() else "")
