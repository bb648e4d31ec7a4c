"""What every source of labelled usages is read into."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from polyseme.readers.dictionaries import Entry
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.pairs import read_pairs
from polyseme.readers.records import Dialect
from polyseme.train.examples import Examples, Label, read_training_examples
from polyseme.types import Target

SPACE_OF_TOKENISING = re.compile(r" (?=[.,;:?!)]|'s\b|n't\b|'')|(?<=[(`]) ")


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
    """

    usages: list[Labelled] = field(default_factory=list)
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    translations: dict[tuple[str, str], str] = field(default_factory=dict)

    def define(self, source: str, entry: Entry) -> Label:
        """Add a sense to its word, and return the label of its usages."""
        label = Label(f"{source}/{entry.word}", entry.word_class, entry.sense)
        senses = self.entries.setdefault(label.word, [])
        if entry not in senses:
            senses.append(entry)
        return label

    def examples(self, share: float, left_out: set[str]) -> Examples:
        """Return a share of the sentences, but none whose `letters` are `left_out`."""
        texts = list(dict.fromkeys(usage.target.text for usage in self.usages))
        rng = random.Random(0)
        drawn = {text for text in texts if rng.random() < share and letters(text) not in left_out}
        kept = [usage for usage in self.usages if usage.target.text in drawn]
        return Examples(*map(list, zip(*kept, strict=True)))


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
