"""What is known of each sense, as one vector: its definition, examples and labelled usages.

A usage's score for a sense is a weighted mean of two cosines: that with the definition, and the
mean of those with the examples and labelled usages. Both are linear in the usage's unit vector, so
the score is one dot product and an offset.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from polyseme.encoder.base import Encoded
from polyseme.query.backend import unit
from polyseme.query.senses.meanings import Meanings
from polyseme.readers.dictionary import Entry
from polyseme.store.snapshot import in_blocks
from polyseme.types import Doubles, Mask, Rows, Target, Vectors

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
