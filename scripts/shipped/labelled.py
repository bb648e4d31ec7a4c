"""The sense-labelled usages that shipped models learn from: SemCor, and WordNet's own sentences."""

import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from polyseme.readers.dictionaries.wordnet import WordNet, lemma_in_key
from polyseme.readers.pairs import read_pairs
from polyseme.readers.records import Dialect
from polyseme.text.words import WORDNET_CLASSES, loose_key
from polyseme.train.examples import Examples, Label, read_training_examples
from polyseme.types import Span, Target

_FULLY_TAGGED_PARTS = ("brown1", "brown2")
_PART_OF_VERBS = "brownv"
SPACE_OF_TOKENISING = re.compile(r" (?=[.,;:?!)]|'s\b|n't\b|'')|(?<=[(`]) ")
_EXAMPLE = re.compile(r'"([^"]+)"')
_WORD = re.compile(r"\w+(?:[-']\w+)*")
_MOST_WORDS_IN_A_LEMMA = 3
_FEWEST_WORDS_IN_AN_EXAMPLE = 2


class Labelled(NamedTuple):
    """A usage, with the document or sentence that it is held out with."""

    target: Target
    label: Label
    unit: str


def labelled_examples(data: Path, wordnet: WordNet) -> Examples:
    """Read the fully tagged parts of SemCor, WordNet's examples and the gloss corpus."""
    usages = [
        *_semcor([data / "semcor3.0" / part for part in _FULLY_TAGGED_PARTS]),
        *_wordnet_examples(data / "wordnet3.0", wordnet),
        *_tagged_definitions(data / "wngc", wordnet),
    ]
    return _without_wic(usages, data)


def labelled_verbs(data: Path) -> Examples:
    """Read SemCor's third part, which has a fifth as many labels for each piece encoded."""
    return _without_wic(_semcor([data / "semcor3.0" / _PART_OF_VERBS]), data)


def _without_wic(usages: Iterable[Labelled], data: Path) -> Examples:
    in_wic = _sentences_of_wic(data / "wic")
    kept = [usage for usage in usages if _letters(usage.target.text) not in in_wic]
    targets, labels, units = map(list, zip(*kept, strict=True))
    return Examples(targets, labels, units)


def _sentences_of_wic(folder: Path) -> set[str]:
    pairs = [pair for path in folder.glob("*/*.data.txt") for pair in read_pairs(path, gold=None)]
    if not pairs:
        raise FileNotFoundError(f"{folder} must hold WiC, whose sentences are left out.")
    return {_letters(usage.text) for pair in pairs for usage in (pair.first, pair.second)}


def _letters(text: str) -> str:
    """Return what is left of a sentence however it is tokenised, capitalised and punctuated."""
    return "".join(filter(str.isalnum, text.lower()))


def _label(key: str) -> Label:
    lemma, _, rest = key.partition("%")
    return Label(lemma, WORDNET_CLASSES[rest[0]], key)


def _semcor(parts: list[Path]) -> Iterator[Labelled]:
    """Yield SemCor's usages. Half of its documents lose the spaces around their punctuation."""
    read = read_training_examples(parts, Dialect(), False)
    untokenised = set(sorted(set(read.units))[::2])
    for target, label, document in zip(read.targets, read.labels, read.units, strict=True):
        as_written = _untokenised(target) if document in untokenised else target
        yield Labelled(as_written, label, document)


def _untokenised(target: Target) -> Target:
    removed = [match.start() for match in SPACE_OF_TOKENISING.finditer(target.text)]

    def moved(offset: int) -> int:
        return offset - sum(place < offset for place in removed)

    spans = tuple((moved(start), moved(end)) for start, end in target.spans)
    return Target(SPACE_OF_TOKENISING.sub("", target.text), spans)


def _wordnet_examples(folder: Path, wordnet: WordNet) -> Iterator[Labelled]:
    """Yield each example in which a word of its synset occurs, if that word has other senses."""
    keys_by_synset: dict[tuple[str | None, str], list[str]] = {}
    for line in (folder / "index.sense").read_text(encoding="utf-8").splitlines():
        key, offset, *_ = line.split()
        keys_by_synset.setdefault((_label(key).word_class, offset), []).append(key)

    for word_class in ("NOUN", "VERB", "ADJ", "ADV"):
        synsets = (folder / f"data.{word_class.lower()}").read_text(encoding="utf-8")
        for line in synsets.splitlines():
            offset, _, rest = line.partition(" ")
            _, _, gloss = rest.partition(" | ")
            keys = keys_by_synset.get((word_class, offset), [])
            for example in _EXAMPLE.findall(gloss):
                for key in keys:
                    span = _only_occurrence(_label(key), example, wordnet)
                    if span and _is_ambiguous(_label(key), wordnet):
                        yield Labelled(Target(_as_sentence(example), (span,)), _label(key), example)


def _only_occurrence(label: Label, text: str, wordnet: WordNet) -> Span | None:
    """Find the label's lemma in any of its forms, unless the text has it twice or nothing else."""
    words = [match.span() for match in _WORD.finditer(text)]
    length = label.word.count("_") + 1
    if length > _MOST_WORDS_IN_A_LEMMA or len(words) < _FEWEST_WORDS_IN_AN_EXAMPLE:
        return None
    found = []
    for (start, _), (_, end) in zip(words, words[length - 1 :], strict=False):
        form = text[start:end]
        if loose_key(form) == label.word or (label.word, label.word_class) in wordnet.lemmas(form):
            found.append((start, end))
    return found[0] if len(found) == 1 else None


def _is_ambiguous(label: Label, wordnet: WordNet) -> bool:
    return sum(entry.word_class == label.word_class for entry in wordnet.entries(label.word)) > 1


def _as_sentence(text: str) -> str:
    """Add the capital and the full stop that WordNet leaves out, and that real text has."""
    return text[0].upper() + text[1:] + ("." if text[-1].isalnum() else "")


def _tagged_definitions(folder: Path, wordnet: WordNet) -> Iterator[Labelled]:
    """Yield the tagged single words in the gloss corpus's definitions."""
    for path in sorted(folder.glob("*.xml.gz")):
        with gzip.open(path) as file:
            definitions = list(ElementTree.parse(file).iter("def"))
        for definition in definitions:
            text, tags = _text_and_tags(definition)
            known = [(span, key) for span, key in tags if wordnet.gloss(key)]
            if any(_is_ambiguous(_label(key), wordnet) for _, key in known):
                for span, key in known:
                    yield Labelled(Target(_as_sentence(text), (span,)), _label(key), text)


def _text_and_tags(definition: Element) -> tuple[str, list[tuple[Span, str]]]:
    text = ""
    tags = []
    for token in definition.iter():
        if token.tag not in ("wf", "cf"):
            continue
        form = "".join(token.itertext()).strip()
        keys = [tag.get("sk", "") for tag in token.findall("id")]
        if len(keys) == 1 and form and lemma_in_key(keys[0]):
            tags.append(((len(text), len(text) + len(form)), keys[0]))
        text += form + token.get("sep", " ")
    return text.rstrip("; "), tags
