"""What recipes learn from. Each part is read once, and kept in the working folder."""

import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyseme.encoder.factory import load_encoder
from polyseme.files import replacing
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.train.examples import UNLABELLED, Examples, Inventory, take_inventory
from polyseme.types import EncoderSpec, Mask, Target, Vectors
from shipped import dictionaries, labelled, unlabelled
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
    "novels-and-speeches": unlabelled.novels_and_speeches,
    "debates": unlabelled.debates,
    "declaration": unlabelled.declaration,
}


class Lesson(NamedTuple):
    """All that one recipe learns from."""

    examples: Examples
    inventory: Inventory
    is_held_out: Mask

    @property
    def is_labelled(self) -> Mask:
        """Whether each usage has a sense."""
        return self.inventory.senses != UNLABELLED


class Material:
    """Reads the folder `data`, and keeps any result in `work`, so that a stopped run resumes."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data = data
        self.work = work
        self._wordnet = find_wordnet(data / "wordnet3.0")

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

    @cache  # noqa: B019 - there is one, for the whole run
    def source(self, name: str) -> Source:
        """Return one of the `SOURCES`."""
        return self.kept(name, lambda: SOURCES[name](self.data, self._wordnet))

    def parts(self, shares: Mapping[str, float]) -> list[Examples]:
        """Return the usages in a share of each source's sentences."""
        return [self._part(name, share) for name, share in shares.items()]

    def lesson(self, shares: Mapping[str, float]) -> Lesson:
        """Return the `parts` in one. Only the first has rows that are held out."""
        return self._lesson(tuple(shares.items()))

    @lru_cache(maxsize=1)  # noqa: B019 - there is one, for the whole run
    def _lesson(self, items: tuple[tuple[str, float], ...]) -> Lesson:
        shares = dict(items)
        parts = self.parts(shares)
        examples = Examples(
            targets=[target for part in parts for target in part.targets],
            labels=[label for part in parts for label in part.labels],
            units=[unit for part in parts for unit in part.units],
        )
        entries = {word: own for name in shares for word, own in self.source(name).entries.items()}
        inventory = take_inventory(examples.labels, Senses(self._wordnet, entries))
        added = len(examples.targets) - len(parts[0].targets)
        return Lesson(examples, inventory, np.pad(parts[0].held_out(SEED), (0, added)))

    def translations(self, names: Iterable[str]) -> dict[tuple[str, str], str]:
        """Return the `Source.translations` of some sources."""
        return {key: own for name in names for key, own in self.source(name).translations.items()}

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

    @cache  # noqa: B019 - there is one, for the whole run
    def _part(self, name: str, share: float) -> Examples:
        return self.source(name).examples(share, self._left_out)

    def _keep(self, name: str, value: object) -> None:
        with replacing(self.work / f"{name}.pickle") as draft:
            draft.write_bytes(pickle.dumps(value))

    @cached_property
    def _left_out(self) -> set[str]:
        return sentences_of_tests(self.data)
