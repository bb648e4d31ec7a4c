"""All the usages of some words, with or without vectors, in the order that samples take them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.query.words import Forms
from polyseme.store.priorities import priorities
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import coded_column, hashed, places_in
from polyseme.store.text import NO_ROW, Text, stored_rows, text_of
from polyseme.types import Digests, Mask, Rows


class Population:
    """The usages by word, and then by priority. Each attribute but `words` has an entry for each.

    Of the usages that went with a store's text, one entry stands for all those of a form in a
    passage. It has the lowest of their priorities, which is where a fair sample has to stop.

    Attributes:
        words: The words.
        word: The usage's word, as a place among those.
        form: A number for its form.
        passage: Its passage.
        amount: How many usages the entry stands for.
        row: Its row in the segments, or `NO_ROW`.
        has_vector: Whether it has such a row.
        is_unencoded: Whether it has none, but could be encoded.
        is_removed: Whether it has none, and its text has gone.
    """

    def __init__(self, snapshot: Snapshot, forms_by_word: Forms) -> None:
        text = text_of(snapshot)
        forms = [form for own in forms_by_word.values() for form in own]
        self.words = list(forms_by_word)
        self._usages = usages = text.find(forms)
        form = coded_column(usages["word"]).indices.to_numpy().astype(np.int64)
        passage = text.passages_of(usages["sentence"].to_numpy())
        priority = priorities(text, usages, snapshot.manifest.draw)
        gone = _removed(text, forms, hashed(form, passage))
        amount = np.concatenate([np.ones_like(form), gone.amount])
        form = np.concatenate([form, gone.form])
        passage = np.concatenate([passage, gone.passage])
        priority = np.concatenate([priority, gone.priority])
        rows = np.full(len(form), NO_ROW)
        rows[: len(usages)] = stored_rows(snapshot, text, usages)

        sizes = list(map(len, forms_by_word.values()))
        word = np.repeat(np.arange(len(sizes)), sizes)[form]
        order = np.argsort(priority)
        self._order = order = order[np.argsort(word[order], kind="stable")]
        self.word: Rows = word[order]
        self.form: Rows = form[order]
        self.passage: Rows = passage[order]
        self.amount: Rows = amount[order]
        self.row: Rows = rows[order]
        self.has_vector: Mask = self.row != NO_ROW
        self.is_removed: Mask = order >= len(usages)
        self.is_unencoded: Mask = ~(self.has_vector | self.is_removed)

    def in_text(self, chosen: Rows | Mask) -> pa.Table:
        """Return some usages as the text has them."""
        return self._usages.take(np.sort(self._order[chosen]))

    def stored(self, chosen: Rows) -> Rows:
        """Return the rows of those among some usages that have a vector."""
        return self.row[chosen[self.has_vector[chosen]]]

    def per_word(self, chosen: Rows | Mask) -> Rows:
        """Count some usages by their word."""
        return np.bincount(self.word[chosen], self.amount[chosen], len(self.words)).astype(np.int64)

    def word_has(self, chosen: Rows | Mask) -> Mask:
        """Mark every usage of the words that have one of these."""
        return (self.per_word(chosen) > 0)[self.word]


class _Removed(NamedTuple):
    form: Rows
    passage: Rows
    priority: Digests
    amount: Rows


def _removed(text: Text, forms: list[str], kept: Digests) -> _Removed:
    """Return what has gone of some forms, given the form and passage of each `kept` usage."""
    removed = text.removed_usages
    form = pc.index_in(removed["word"], pa.array(forms, pa.string()))
    removed = removed.filter(form.is_valid())
    form = form.drop_null().to_numpy().astype(np.int64)
    passage = removed["passage"].to_numpy().astype(np.int64)
    amount = removed["count"].to_numpy()
    if len(removed):  # whose counts are of all that a passage had
        places = places_in(kept, hashed(form, passage))
        amount = amount - np.bincount(places[places >= 0], minlength=len(removed))
    return _Removed(form, passage, removed["first_missing"].to_numpy(), amount.clip(1))
