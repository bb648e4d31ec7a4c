"""The usages on which a fast model learns its teacher's answers."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from defusedxml import ElementTree

from polyseme.readers.prose.sentences import find_sentences
from polyseme.text.targets import every_word
from polyseme.train.examples import Examples
from polyseme.types import Target
from shipped.other_languages import sentences_of_debates, sentences_of_the_declaration

_NEW_WORDS = 750_000  # of novels and speeches
_SENTENCE_CHARACTERS = range(40, 500)
_FEWEST_IN_THE_SOURCES = 8  # rarer words are mostly names and misprints
_ENOUGH_USAGES = 25
_LEAST_SHARE_OF_WANTED_WORDS = 0.1
_COMMON = 300  # usages. Beyond that, a word's number of targets grows only as the square root.
_PARAGRAPH = "{http://www.tei-c.org/ns/1.0}p"


def with_unlabelled(labelled: Examples, data: Path, is_multilingual: bool) -> Examples:
    """Add the other words of the labelled sentences, and sentences with words that they lack."""
    unit_of = {
        target.text: unit for target, unit in zip(labelled.targets, labelled.units, strict=True)
    }
    counts = Counter(word for text in unit_of for word in _words(text))
    language_of = dict.fromkeys(unit_of, "en")
    if is_multilingual:
        for text, language in sentences_of_the_declaration(data):
            language_of[text] = language
            counts.update(_words(text, language))
    else:
        language_of |= dict.fromkeys(_sentences_with_wanted_words(data, counts), "en")

    targets = _drawn_targets(language_of, counts, set(labelled.targets))
    return Examples(
        targets=labelled.targets + targets,
        labels=labelled.labels + [None] * len(targets),
        units=labelled.units + [unit_of.get(target.text, target.text) for target in targets],
    )


def debates(data: Path) -> Examples:
    """Return usages from the European Parliament's debates, in ten languages."""
    language_of = dict(sentences_of_debates(data))
    counts = Counter(word for text in language_of for word in _words(text, language_of[text]))
    targets = _drawn_targets(language_of, counts, set())
    return Examples(targets, [None] * len(targets), [target.text for target in targets])


def _drawn_targets(
    language_of: dict[str, str], counts: Counter[str], taken: set[Target]
) -> list[Target]:
    """Return the sentences' words that are not `taken`, but of a common word only some usages."""
    rng = random.Random(0)
    return [
        target
        for text, language in language_of.items()
        for span, word in every_word(text, language)
        if (target := Target(text, (span,))) not in taken
        and rng.random() < (_COMMON / counts[word]) ** 0.5
    ]


def _sentences_with_wanted_words(data: Path, counts: Counter[str]) -> Iterator[str]:
    """Draw sentences that are rich in words with too few `counts`, and add them to those."""
    candidates = sorted({text for text in _sentences(data) if len(text) in _SENTENCE_CHARACTERS})
    random.Random(0).shuffle(candidates)
    words_of = list(map(_words, candidates))
    in_the_sources = Counter(word for words in words_of for word in words)
    room = _NEW_WORDS
    for text, words in zip(candidates, words_of, strict=True):
        wanted = sum(
            counts[word] < _ENOUGH_USAGES and in_the_sources[word] >= _FEWEST_IN_THE_SOURCES
            for word in words
        )
        if wanted > _LEAST_SHARE_OF_WANTED_WORDS * len(words) and len(words) <= room:
            counts.update(words)
            room -= len(words)
            yield text


def _sentences(data: Path) -> Iterator[str]:
    passages = [path.read_text(encoding="utf-8") for path in (data / "sotu").glob("*.txt")]
    for path in (data / "eltec_eng/level1").glob("*.xml"):
        paragraphs = ElementTree.parse(path).find("{*}text").iter(_PARAGRAPH)
        passages += [" ".join("".join(paragraph.itertext()).split()) for paragraph in paragraphs]
    for passage in passages:
        for _, text in find_sentences([passage], "en"):
            yield text.strip()


def _words(text: str, language: str = "en") -> list[str]:
    return [word for _, word in every_word(text, language)]
