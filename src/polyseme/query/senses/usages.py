"""All that a word's senses are found from: its usages' vectors, labels and tags."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.query.subsets import Coded
from polyseme.runtime.supervision import checkpoint
from polyseme.store.inventories import keys_of
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace
from polyseme.store.tables import sentence_hashes
from polyseme.types import Doubles, Mask, Rows, Vectors

VALUES_AT_ONCE = 1 << 22  # a word that has more is not held, but read as it is needed
_USAGES_AT_ONCE = 4096
_NO_VALUE = pa.nulls(1, pa.string())


@dataclass(frozen=True)
class WordUsages:
    """All the usages of one word. A place is an index into these arrays.

    Attributes:
        space: Where their vectors are from.
        word: The word.
        forms: The stored words that count as it.
        rows: Its rows in the store, ascending.
        sentences: A hash of each usage's text and start, which is the same for its copies.
        fields: Each usage's `pos` and `tag`.
        labels: Each usage's label.
        weights: How many of the text's usages each stands for. It is 0 outside the word's core,
            the sample that clusters are fitted on and numbered by.
        vectors_at: Returns the vectors at some places.
    """

    space: VectorSpace
    word: str
    forms: tuple[str, ...]
    rows: Rows
    sentences: Rows
    fields: pa.Table
    labels: Coded
    weights: Doubles
    vectors_at: Callable[[Rows], Vectors]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_core(self) -> Mask:
        """Whether each usage is in the word's core."""
        return self.weights > 0

    @property
    def is_labelled(self) -> Mask:
        """Whether each usage has a label."""
        return np.asarray(self.labels.codes != self.labels.null)

    @property
    def is_held(self) -> bool:
        """Whether its vectors are few enough to keep in memory."""
        return _fit_in_memory(self.space, self.rows)

    @cached_property
    def keys(self) -> Rows:
        """What a saved sense knows each usage by, in any view and after any change to the text."""
        return keys_of(self.space.snapshot, self.rows, self.sentences)

    @cached_property
    def cases(self) -> Coded:
        """Each usage's form and part of speech, with a tab between them."""
        forms = self.space.snapshot.vocabulary.words_at(self.rows)
        return Coded.of(pc.binary_join_element_wise(forms, self.fields["pos"].fill_null(""), "\t"))

    @property
    def label_names(self) -> list[str]:
        """The labels that its usages have, in the order of their codes."""
        return list(self.labels.values.drop_null().to_pylist())

    def sample(self, places: Rows, most: int) -> Rows:
        """Draw some `places`, each of another sentence, whatever the store's layout."""
        _, firsts = np.unique(self.keys[places], return_index=True)
        return places[firsts[:most]]

    def with_keys(self, keys: Sequence[int]) -> Rows:
        """Return a place for each of some keys that a usage has, in the order of a sample."""
        if not keys:
            return np.empty(0, np.int64)
        return self.sample(np.flatnonzero(np.isin(self.keys, keys)), len(keys))

    def blocks(self, places: Rows | None = None) -> Iterator[tuple[Rows, Vectors]]:
        """Yield some places, or all, with their vectors, a few thousand at a time."""
        for block in in_blocks(range(len(self)) if places is None else places, _USAGES_AT_ONCE):
            checkpoint()
            yield block, self.vectors_at(block)

    def unheld(self) -> "WordUsages":
        """Return usages that read vectors as they need them, so that many words fit in memory."""
        return replace(self, vectors_at=partial(_read_vectors, self.space, self.rows))

    def held(self) -> "WordUsages":
        """Return usages whose vectors are read once, if they fit in memory."""
        if not self.is_held:
            return self
        return replace(self, vectors_at=self.space.vectors(self.rows).__getitem__)

    def unlabelled(self) -> "WordUsages":
        """Return the usages as if none had a label."""
        return replace(self, labels=Coded(np.zeros(len(self), np.int64), _NO_VALUE))


def read_words(
    space: VectorSpace, words: Sequence[tuple[tuple[str, Sequence[str]], Rows]], hold: bool = True
) -> Iterator[WordUsages]:
    """Read many words at once. Each comes as its name and forms, and its rows.

    Without `hold`, vectors are read only when they are asked for.
    """
    checkpoint()
    snapshot = space.snapshot
    rows = np.concatenate([its_rows for _, its_rows in words])
    table = snapshot.table(rows, ["digest", "start", "pos", "tag"], coded=["tag"])
    sentences = sentence_hashes(table)
    labels = Coded(np.zeros(len(rows), np.int64), _NO_VALUE)
    if snapshot.labelled:
        labels = Coded.of(snapshot.table(rows, ["sense"], ["sense"])["sense"])
    are_held = [hold and _fit_in_memory(space, its_rows) for _, its_rows in words]
    held = space.vectors(rows[np.repeat(are_held, [len(its_rows) for _, its_rows in words])])
    weights = snapshot.fair.weights_of(rows)

    start = 0
    for ((word, forms), its_rows), is_held in zip(words, are_held, strict=True):
        span = slice(start, start + len(its_rows))
        start = span.stop
        vectors_at: Callable[[Rows], Vectors] = partial(_read_vectors, space, its_rows)
        if is_held:
            vectors_at = held[: len(its_rows)].__getitem__
            held = held[len(its_rows) :]
        used = np.union1d(labels.codes[span], [labels.null])
        yield WordUsages(
            space=space,
            word=word,
            forms=tuple(forms),
            rows=its_rows,
            sentences=sentences[span],
            fields=table.select(["pos", "tag"])[span],
            labels=Coded(np.searchsorted(used, labels.codes[span]), labels.values.take(used)),
            weights=weights[span] if weights[span].any() else np.ones(len(its_rows)),
            vectors_at=vectors_at,
        )


def _fit_in_memory(space: VectorSpace, rows: Rows) -> bool:
    return len(rows) * space.width <= VALUES_AT_ONCE


def _read_vectors(space: VectorSpace, rows: Rows, places: Rows) -> Vectors:
    checkpoint()
    return space.vectors(rows[places])
