"""Varied text without labels, on which a small model learns its teacher's answers."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from defusedxml import ElementTree

from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.prose.sentences import find_sentences
from polyseme.text.targets import every_word
from shipped.sources import SPACE_OF_TOKENISING, Source

_LANGUAGE_OF_FILE = {
    "als": "sq",
    "arb": "ar",
    "bul": "bg",
    "cat": "ca",
    "ces": "cs",
    "cmn_hans": "zh",
    "cmn_hant": "zh",
    "dan": "da",
    "deu": "de",
    "ell_monotonic": "el",
    "est": "et",
    "fin": "fi",
    "fra": "fr",
    "heb": "he",
    "hin": "hi",
    "hrv": "hr",
    "hun": "hu",
    "ind": "id",
    "ita": "it",
    "jpn": "ja",
    "kat": "ka",
    "kor": "ko",
    "lat": "la",
    "lav": "lv",
    "lit": "lt",
    "nld": "nl",
    "nob": "nb",
    "pes_1": "fa",
    "pol": "pl",
    "por_PT": "pt",
    "ron": "ro",
    "rus": "ru",
    "slk": "sk",
    "slv": "sl",
    "spa": "es",
    "srp_cyrl": "sr",
    "swe": "sv",
    "tur": "tr",
    "ukr": "uk",
    "urd": "ur",
    "vie": "vi",
}

_LANGUAGE_OF_DEBATES = {
    "danish": "da",
    "dutch": "nl",
    "finnish": "fi",
    "french": "fr",
    "german": "de",
    "greek": "el",
    "italian": "it",
    "portuguese": "pt",
    "spanish": "es",
    "swedish": "sv",
}

_SENTENCE_CHARACTERS = range(40, 400)
_ENGLISH_WORDS = 1_200_000
_FEWEST_IN_THE_SOURCES = 8  # rarer words are mostly names and misprints
_ENOUGH_USAGES = 25
_LEAST_SHARE_OF_WANTED_WORDS = 0.15
_PARAGRAPH = "{http://www.tei-c.org/ns/1.0}p"


def declaration(data: Path, _: WordNet) -> Source:
    """Read the Universal Declaration of Human Rights, in NLTK's corpus `udhr2`."""
    source = Source()
    for name, language in _LANGUAGE_OF_FILE.items():
        for line in (data / "udhr2" / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            for _, text in find_sentences([line], language):
                source.unlabelled[text.strip()] = language
    return source


def debates(data: Path, _: WordNet) -> Source:
    """Read the European Parliament's debates in ten languages, in NLTK's `europarl_raw`."""
    source = Source()
    for name, language in _LANGUAGE_OF_DEBATES.items():
        for path in sorted((data / "europarl_raw" / name).iterdir()):
            for line in path.read_text(encoding="utf-8").splitlines():
                if len(line) in _SENTENCE_CHARACTERS:
                    source.unlabelled[SPACE_OF_TOKENISING.sub("", line.strip())] = language
    return source


def novels_and_speeches(data: Path, _: WordNet) -> Source:
    """Draw English sentences, each rich in words that those before it have seldom had."""
    texts = sorted({text for text in _english_sentences(data) if len(text) in _SENTENCE_CHARACTERS})
    random.Random(0).shuffle(texts)
    words_of = [[word for _, word in every_word(text, "en")] for text in texts]
    in_the_sources = Counter(word for words in words_of for word in words)
    counts: Counter[str] = Counter()
    source = Source()
    room = _ENGLISH_WORDS
    for text, words in zip(texts, words_of, strict=True):
        wanted = sum(
            counts[word] < _ENOUGH_USAGES and in_the_sources[word] >= _FEWEST_IN_THE_SOURCES
            for word in words
        )
        if wanted > _LEAST_SHARE_OF_WANTED_WORDS * len(words) and len(words) <= room:
            counts.update(words)
            room -= len(words)
            source.unlabelled[text] = "en"
    return source


def _english_sentences(data: Path) -> Iterator[str]:
    passages = [path.read_text(encoding="utf-8") for path in (data / "sotu").glob("*.txt")]
    for path in (data / "eltec_eng/level1").glob("*.xml"):
        paragraphs = ElementTree.parse(path).find("{*}text").iter(_PARAGRAPH)
        passages += [" ".join("".join(paragraph.itertext()).split()) for paragraph in paragraphs]
    for passage in passages:
        for _, text in find_sentences([passage], "en"):
            yield text.strip()
