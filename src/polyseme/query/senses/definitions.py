"""Senses as vectors in the sense axes, where usages meet definitions, and how well one fits.

A usage's score for a sense is a weighted mean of two cosines: that with the definition, and the
mean of those with the examples and labelled usages. Both are linear in the usage's unit vector, so
the score is one dot product and an offset.

It is a logistic function of the best sense's score. `scripts/calibrate_fit.py` gives the figures.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyseme.encoder.base import Encoded
from polyseme.encoder.models.shipped import full_name
from polyseme.errors import InputError, listing, option
from polyseme.query.distances import unit
from polyseme.readers.dictionaries.table import Entry
from polyseme.store.axes import Axes, Tower
from polyseme.store.manifest import FULL, SENSE, ViewSpec
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.types import Doubles, EncoderSpec, Mask, Rows, Target, Vectors

Encode = Callable[[EncoderSpec, Sequence[Target]], Encoded]


@dataclass(frozen=True)
class Meanings:
    """Usages and definitions in the same axes, to be compared by cosine.

    Attributes:
        space: Reads the store's usages in those axes.
        tower: Maps definitions into them.
        encode: Runs the tower's sentence model.
    """

    space: VectorSpace
    tower: Tower
    encode: Encode

    def place(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of definitions, each as `tower_text` lays it out."""
        if not texts:
            return np.empty((0, self.space.width), np.float32)
        encoded = self.encode(self.tower.encoder, list(map(Target.whole, texts)))
        return self.tower.project(encoded.vectors)[:, : self.space.width]


def lies_in(axes: Axes, snapshot: Snapshot, view: ViewSpec) -> bool:
    """Say whether a saved view's vectors are the leading `axes`, or can be projected to them."""
    if view.name == FULL:
        return True
    if view.method != SENSE:
        return False
    return np.array_equal(Axes.of_view(snapshot, view).matrix, axes.matrix[:, : view.axes])


def space_in(axes: Axes, snapshot: Snapshot, view: str | None = None) -> VectorSpace:
    """Return the store's usages in `axes`: as `view` has them if it lies there, or else at best."""
    manifest = snapshot.manifest
    suitable = [spec for spec in manifest.views if lies_in(axes, snapshot, spec)]
    if not suitable:
        raise InputError(
            "Definitions lie in the sense axes that come with the model, and the store keeps "
            f"other axes ({listing(spec.name for spec in manifest.views)}). Index the text into "
            f"a new store, without {option('axes_from')}."
        )
    best = max(suitable, key=lambda spec: (spec.name == view, spec.name == FULL, spec.axes))
    space = VectorSpace(snapshot, best.name)
    if best.name != FULL:
        return space
    return UnsavedVectorSpace(space, replace(best, axes=len(axes)), axes.project)


# Chosen on development words, as docs/tagging.md says.
_DEFINITION_WEIGHT = 3  # in examples
_MOST_EXAMPLE_WEIGHT = 10  # so that a definition always counts
_EXAMPLE_HANDICAP = 0.08  # two usages of a sense are this much nearer than a usage and a definition

_ROWS_AT_ONCE = 1 << 14


class Evidence(NamedTuple):
    """Some senses, each as a vector and an offset. `is_known` is false for one without evidence."""

    vectors: Vectors
    offsets: Doubles
    is_known: Mask

    def scores(self, usages: Vectors, senses: Rows) -> Doubles:
        """Return the score of each unit vector for each of these senses: (usages, senses)."""
        return np.asarray(usages @ self.vectors[senses].T + self.offsets[senses])


def gather_evidence(
    entries: Sequence[Entry],
    labelled: Mapping[Entry, Sequence[Rows]],
    meanings: Meanings,
    encode_usages: Callable[[Sequence[Target]], Encoded],
) -> Evidence:
    """Weigh up all that is known of `entries`. `encode_usages` runs the store's own model."""
    sums = np.zeros((len(entries), meanings.space.width), np.float32)
    counts = np.zeros(len(entries))

    def add(owners: Rows, vectors: Vectors) -> None:
        np.add.at(sums, owners, unit(vectors))
        np.add.at(counts, owners, 1)

    examples = [target for entry in entries for target in entry.examples]
    if examples:
        owners = np.repeat(np.arange(len(entries)), [len(entry.examples) for entry in entries])
        vectors, is_found = encode_usages(examples)
        add(owners[is_found], meanings.space.project(vectors)[is_found])

    rows, owners = _labelled_rows(entries, labelled)
    for block in in_blocks(np.argsort(rows), _ROWS_AT_ONCE):
        add(owners[block], meanings.space.vectors(rows[block]))

    has_definition = np.array([bool(entry.definition) for entry in entries], np.bool_)
    example_weights = counts.clip(max=_MOST_EXAMPLE_WEIGHT)
    all_weights = example_weights + _DEFINITION_WEIGHT * has_definition
    of_examples = example_weights / all_weights.clip(min=1)  # their share of the score
    vectors = (of_examples / counts.clip(min=1))[:, None] * sums
    vectors += (1 - of_examples)[:, None] * _definition_vectors(entries, meanings)
    return Evidence(vectors.astype(np.float32), -_EXAMPLE_HANDICAP * of_examples, all_weights > 0)


def _labelled_rows(
    entries: Sequence[Entry], labelled: Mapping[Entry, Sequence[Rows]]
) -> tuple[Rows, Rows]:
    """Return all labelled rows, and the number of each one's entry."""
    rows = [np.empty(0, np.int64)]
    owners = [np.empty(0, np.int64)]
    for number, entry in enumerate(entries):
        for its_rows in labelled.get(entry, ()):
            rows.append(its_rows)
            owners.append(np.full(len(its_rows), number))
    return np.concatenate(rows), np.concatenate(owners)


def _definition_vectors(entries: Sequence[Entry], meanings: Meanings) -> Vectors:
    """Return a unit vector for each entry, or zeros if it has no definition."""
    texts = sorted({entry.text for entry in entries if entry.definition})  # synonyms share one
    placed = dict(zip(texts, unit(meanings.place(texts)), strict=True))
    vectors = np.zeros((len(entries), meanings.space.width), np.float32)
    for number, entry in enumerate(entries):
        if entry.definition:
            vectors[number] = placed[entry.text]
    return vectors


class Calibration(NamedTuple):
    """The score at which the fit is one half, and the slope of its log-odds."""

    midpoint: float
    slope: float

    def fit(self, scores: Doubles) -> Doubles:
        """Return the fit of each score."""
        return np.asarray(1 / (1 + np.exp(-self.slope * (scores - self.midpoint))))


_BY_MODEL = {
    "google-bert/bert-base-uncased": Calibration(0.45, 7.4),
    "FacebookAI/xlm-roberta-base": Calibration(0.39, 5.6),
    "polyseme:fast-en-1": Calibration(0.59, 9.8),
    "polyseme:accurate-en-2": Calibration(0.53, 9.9),
    "polyseme:fast-multilingual-1": Calibration(0.51, 6.9),
    "polyseme:accurate-multilingual-1": Calibration(0.47, 7.8),
}
_OF_OTHER_MODELS = Calibration(0.53, 8.6)


def calibration_of(encoder: EncoderSpec) -> Calibration:
    """Return the calibration for a model, or for any other the mean of the tuned ones'."""
    return _BY_MODEL.get(full_name(encoder.model), _OF_OTHER_MODELS)
