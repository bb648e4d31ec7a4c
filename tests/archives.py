"""Made-up documents, and a store whose encoder is a checksum: quick, and telling of any mix-up."""

import csv
import random
import zlib
from dataclasses import dataclass

import numpy as np

from polyseme import Store
from polyseme.encoder.base import Encoded
from polyseme.errors import NotFoundError
from polyseme.indexer.tasks import Trial, UnitEncoder
from polyseme.store.writer import create_store
from polyseme.types import EncoderSpec

SPEC = EncoderSpec(
    model="checksum",
    revision="1",
    layers=(1,),
    combine="mean",
    pooling="span",
    precision="float32",
    axes=4,
)
WORDS = [first + vowel + last for first in "dfgklmnprst" for vowel in "aeiou" for last in "kmpx"]


@dataclass
class Document:
    name: str
    date: str
    sentences: list[str]


def sentence(rng):
    """Return a sentence like no other, which has the word `bank` once."""
    return "The bank {} {} {} {}.".format(*rng.sample(WORDS, 4))


def mended(text):
    """Return a sentence with one more word."""
    return text.removesuffix(".") + " too."


def documents(count, sentences=5, seed=0):
    rng = random.Random(seed)
    return [
        Document(
            f"{WORDS[seed * 20 + n]}", str(1850 + n), [sentence(rng) for _ in range(sentences)]
        )
        for n in range(count)
    ]


def vector_of(text, start):
    return list(zlib.crc32(f"{start} {text}".encode()).to_bytes(4))


class Checksums:
    """An encoder that notes the sentences which it is given."""

    spec = SPEC

    def __init__(self):
        self._texts = []

    def encode(self, targets, advance=None):
        self._texts += [target.text for target in targets]
        vectors = [vector_of(target.text, target.spans[0][0]) for target in targets]
        return Encoded(np.array(vectors, np.float32), np.ones(len(targets), np.bool_))

    def take(self):
        """Return the sentences since the last call."""
        texts, self._texts = self._texts, []
        return set(texts)

    def install(self, monkeypatch):
        monkeypatch.setattr(UnitEncoder, "_load_encoder", lambda _: self)
        monkeypatch.setattr(UnitEncoder, "try_out", lambda *_, **__: Trial(SPEC, 1e6, 0, None))
        monkeypatch.setattr("os.fsync", lambda descriptor: None)
        return self


def checksum_store(path):
    create_store(path, SPEC, "en")
    return Store.open(path, progress=False)


def lines_of(store, word="bank", **options):
    try:
        return list(store.view().usages(word, lemmatise=False, **options))
    except NotFoundError:
        return []


def labels_set_aside(store):
    """Return the text and the sense of each."""
    found = set()
    for path in store.path.glob("set-aside/*/labels.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            found |= {(row["text"], row["sense"]) for row in csv.DictReader(file)}
    return found
