"""Public-domain text in other languages: the Universal Declaration of Human Rights."""

from collections.abc import Iterator
from pathlib import Path

from polyseme.readers.sentences import sentences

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


def sentences_in_other_languages(data: Path) -> Iterator[tuple[str, str]]:
    """Yield each sentence of NLTK's corpus `udhr2` with its language."""
    for name, language in _LANGUAGE_OF_FILE.items():
        for line in (data / "udhr2" / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            for _, text in sentences([line], language):
                yield text.strip(), language
