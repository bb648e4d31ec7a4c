"""What recipes learn from. Each part is read once, and kept in the working folder."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from polyseme.encoder.factory import load_encoder
from polyseme.files import replacing
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.train.examples import Examples
from polyseme.types import EncoderSpec, Mask, Target, Vectors
from shipped import dictionaries, labelled
from shipped.development import Development
from shipped.sources import Senses, Source, sentences_of_tests

SEED = 0

SOURCES = {
    "princeton": labelled.princeton,
    "semcor-verbs": labelled.semcor_verbs,
    "masc": labelled.masc,
    "webster": dictionaries.webster,
    "littre": dictionaries.littre,
    "wordnets": dictionaries.wordnets,
    "wic-tsv": dictionaries.wic_tsv,
}


class Material:
    """Reads the folder `data`, and keeps any result in `work`, so that a stopped run resumes."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data = data
        self.work = work
        self._wordnet = find_wordnet(data / "wordnet3.0")
        self._sources: dict[str, Source] = {}

    def kept(self, name: str, compute: Callable):
        """Return what is kept under a name, and first compute it if nothing is."""
        path = self.work / f"{name}.pickle"
        if not path.exists():
            self._keep(name, compute())
        return pickle.loads(path.read_bytes())

    @cached_property
    def development(self) -> Development:
        """The sets on which recipes are compared."""
        return Development(self.data, self._wordnet)

    def source(self, name: str) -> Source:
        """Return one of the `SOURCES`."""
        if name not in self._sources:
            self._sources[name] = self.kept(name, lambda: SOURCES[name](self.data, self._wordnet))
        return self._sources[name]

    def labelled(self, name: str, share: float) -> Examples:
        """Return the usages in a share of a source's sentences."""
        return self.source(name).examples(share, self._left_out)

    def senses(self, names: Iterable[str]) -> Senses:
        """Return the senses of some sources' labels."""
        entries = {word: own for name in names for word, own in self.source(name).entries.items()}
        return Senses(self._wordnet, entries)

    def read(self, reader: EncoderSpec, definitions: Sequence[str]) -> Vectors:
        """Return a sentence model's vectors. Recipes share most definitions, so all are kept."""
        name = f"definitions-{reader.revision[-12:]}"
        known, vectors = self.kept(name, lambda: ([], np.empty((0, reader.axes), np.float16)))
        if new := sorted(set(definitions) - set(known)):
            encoded = load_encoder(reader, "cpu").encode(list(map(Target.whole, new))).vectors
            known += new
            vectors = np.concatenate([vectors, encoded], dtype=np.float16)
            self._keep(name, (known, vectors))
        row_of = {text: row for row, text in enumerate(known)}
        return vectors[[row_of[text] for text in definitions]].astype(np.float32)

    def _keep(self, name: str, value: object) -> None:
        with replacing(self.work / f"{name}.pickle") as draft:
            draft.write_bytes(pickle.dumps(value))

    @cached_property
    def _left_out(self) -> set[str]:
        return sentences_of_tests(self.data)


def joined(parts: list[Examples]) -> tuple[Examples, Mask]:
    """Return the parts in one, and which rows are held out. Only the first part has any."""
    examples = Examples(
        targets=[target for part in parts for target in part.targets],
        labels=[label for part in parts for label in part.labels],
        units=[unit for part in parts for unit in part.units],
    )
    added = len(examples.targets) - len(parts[0].targets)
    return examples, np.pad(parts[0].held_out(SEED), (0, added))
