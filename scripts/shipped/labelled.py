"""Running text with sense labels: SemCor, WordNet's own sentences, and MASC."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from polyseme.readers.dictionaries.wordnet import WordNet, lemma_in_key
from polyseme.readers.records import Dialect
from polyseme.text.words import WORDNET_CLASSES, loose_key
from polyseme.train.examples import Label, read_training_examples
from polyseme.types import Span, Target
from shipped.sources import SPACE_OF_TOKENISING, Labelled, Source, as_sentence

_FULLY_TAGGED_PARTS = ("brown1", "brown2")
_PART_OF_VERBS = "brownv"
_EXAMPLE = re.compile(r'"([^"]+)"')
_WORD = re.compile(r"\w+(?:[-']\w+)*")
_MOST_WORDS_IN_A_LEMMA = 3
_FEWEST_WORDS_IN_AN_EXAMPLE = 2


def princeton(data: Path, wordnet: WordNet) -> Source:
    """Read the fully tagged parts of SemCor, WordNet's examples and the gloss corpus."""
    usages = [
        *_semcor([data / "semcor3.0" / part for part in _FULLY_TAGGED_PARTS]),
        *_wordnet_examples(data / "wordnet3.0", wordnet),
        *_tagged_definitions(data / "wngc", wordnet),
    ]
    return Source(usages)


def semcor_verbs(data: Path, _: WordNet) -> Source:
    """Read SemCor's third part, which has a fifth as many labels for each piece encoded."""
    return Source(list(_semcor([data / "semcor3.0" / _PART_OF_VERBS])))


def masc(data: Path, wordnet: WordNet) -> Source:
    """Read MASC. Its senses are coarser than WordNet's, so the commonest of each stands for it."""
    source = Source()
    labels = {}
    for line in (data / "masc/manual_map.txt").read_text(encoding="utf-8").splitlines():
        sense, keys = line.split("\t")
        word = lemma_in_key(keys)
        if entry := next((own for own in wordnet.entries(word) if own.sense in keys), None):
            labels[sense] = source.define("masc", entry)
    for path in sorted((data / "masc").rglob("*.xml")):
        for text, tags in _sentences_of_masc(path):
            known = [(span, labels[sense]) for span, sense in tags if sense in labels]
            source.usages += [Labelled(Target(text, (span,)), own, text) for span, own in known]
    return source


def keys_by_synset(folder: Path) -> dict[tuple[str | None, str], list[str]]:
    """Return WordNet's sense keys by their word class and offset."""
    keys: dict[tuple[str | None, str], list[str]] = {}
    for line in (folder / "index.sense").read_text(encoding="utf-8").splitlines():
        key, offset, *_ = line.split()
        keys.setdefault((_label(key).word_class, offset), []).append(key)
    return keys


def _sentences_of_masc(path: Path) -> Iterator[tuple[str, list[tuple[Span, str | None]]]]:
    text = ""
    tags = []
    for word in ElementTree.parse(path).iter("word"):
        gap = word.get("break_level")
        if gap in ("SENTENCE_BREAK", "PARAGRAPH_BREAK"):
            yield text, tags
            text = ""
            tags = []
        elif text and gap != "NO_BREAK":
            text += " "
        start = len(text)
        text += word.get("text")
        tags.append(((start, len(text)), word.get("sense")))
    yield text, tags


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
    keys_of = keys_by_synset(folder)
    for word_class in ("NOUN", "VERB", "ADJ", "ADV"):
        synsets = (folder / f"data.{word_class.lower()}").read_text(encoding="utf-8")
        for line in synsets.splitlines():
            offset, _, rest = line.partition(" ")
            _, _, gloss = rest.partition(" | ")
            keys = keys_of.get((word_class, offset), [])
            for example in _EXAMPLE.findall(gloss):
                for key in keys:
                    span = _only_occurrence(_label(key), example, wordnet)
                    if span and _is_ambiguous(_label(key), wordnet):
                        yield Labelled(Target(as_sentence(example), (span,)), _label(key), example)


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
                    yield Labelled(Target(as_sentence(text), (span,)), _label(key), text)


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
