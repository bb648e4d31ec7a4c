"""Text in other languages: the Universal Declaration of Human Rights, and Europarl."""

import random
from collections.abc import Iterator
from pathlib import Path

from polyseme.readers.prose.sentences import find_sentences
from shipped.sources import SPACE_OF_TOKENISING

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
_SENTENCES_PER_LANGUAGE = 2500
_SENTENCE_CHARACTERS = range(40, 300)


def sentences_of_the_declaration(data: Path) -> Iterator[tuple[str, str]]:
    """Yield each sentence of NLTK's corpus `udhr2` with its language."""
    for name, language in _LANGUAGE_OF_FILE.items():
        for line in (data / "udhr2" / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            for _, text in find_sentences([line], language):
                yield text.strip(), language


def sentences_of_debates(data: Path) -> Iterator[tuple[str, str]]:
    """Yield a sample of NLTK's corpus `europarl_raw`, each sentence with its language."""
    rng = random.Random(0)
    for name, language in _LANGUAGE_OF_DEBATES.items():
        lines = {
            SPACE_OF_TOKENISING.sub("", line.strip())
            for path in (data / "europarl_raw" / name).iterdir()
            for line in path.read_text(encoding="utf-8").splitlines()
            if len(line) in _SENTENCE_CHARACTERS
        }
        for text in rng.sample(sorted(lines), _SENTENCES_PER_LANGUAGE):
            yield text, language
