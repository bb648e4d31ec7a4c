"""Usages with and without vectors as the rows of one snapshot, and the sentences around them."""

from collections.abc import Callable, Sequence
from operator import getitem
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.counts import Catalogue
from polyseme.store.lookup import WantedIds
from polyseme.store.manifest import FORMAT, Segment
from polyseme.store.migration import rows_in_context
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot
from polyseme.store.tables import TAGS, distinct_rows, hashed, last_not_after, places_in, read_table
from polyseme.store.text import NO_ROW, NO_USAGES, SENTENCE, Text, place_keys, stored_rows, text_of
from polyseme.text.words import fold_word, has_unspaced_script
from polyseme.types import Mask, Rows


class Surroundings(NamedTuple):
    """The sentences before and after a usage's own, in the order of the text."""

    before: tuple[str, ...]
    after: tuple[str, ...]


class WithUnencoded(Snapshot):
    """A snapshot whose rows are followed by some usages that have no vector."""

    def __init__(self, snapshot: Snapshot, usages: pa.Table) -> None:
        super().__init__(snapshot.root, snapshot.manifest)
        self._encoded = snapshot
        self._text = text_of(snapshot)
        self._usages = usages
        self.memoised("text", lambda: self._text, lasting=True)
        self.metadata_columns = self._text.metadata_columns

    @property
    def unencoded_rows(self) -> Rows:
        """The rows that were added."""
        return len(self) + np.arange(len(self._usages))

    def lacking(self, rows: Rows) -> pa.Table:
        """Return those of `rows` that have no vector, as the text has them."""
        return self._usages.take(np.sort(rows[rows >= len(self)]) - len(self))

    def table(
        self, rows: Rows, columns: Sequence[str] = USAGE_FIELDS, coded: Sequence[str] = ()
    ) -> pa.Table:
        """Read the named fields of `rows`, in the order given. Only `text` comes coded."""
        is_encoded = rows < len(self)
        encoded = self._encoded.table(rows[is_encoded], columns)
        usages = self._usages.take(rows[~is_encoded] - len(self))
        added = []
        for field in encoded.schema:
            if field.name in TAGS.names:
                column = pa.nulls(len(usages))
            elif field.name == "id":
                column = self._text.ids(usages)
            else:
                column = self._text.fields(usages, [field.name])[field.name]
            added.append(column.cast(field.type))
        both = pa.concat_tables([encoded, pa.table(added, encoded.schema)])
        return both.take(np.argsort(np.argsort(~is_encoded, kind="stable")))


def lines_of(snapshot: Snapshot, forms: Sequence[str]) -> tuple[Snapshot, Rows]:
    """Return all the usages of some words or phrases, and a snapshot that can read them."""
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    if not may_lack_vectors(snapshot, forms):
        return snapshot, rows
    text = text_of(snapshot)
    whole = WithUnencoded(snapshot, unencoded(snapshot, text.find(forms)))
    return whole, np.concatenate([rows, whole.unencoded_rows])


def lines_with_ids(
    snapshot: Snapshot, ids: Sequence[str], corpus: str | None
) -> tuple[Snapshot, Rows]:
    """Do the same for the usages with these ids, in one corpus or in any."""
    whole = WithUnencoded(snapshot, unencoded_with_ids(snapshot, ids))
    rows = np.concatenate([snapshot.rows_with_ids(ids), whole.unencoded_rows])
    if corpus is not None:
        rows = rows[pc.equal(whole.table(rows, ["corpus"])["corpus"], corpus).to_numpy()]
    return whole, rows


def unencoded_with_ids(snapshot: Snapshot, ids: Sequence[str]) -> pa.Table:
    """Return the usages with these ids that have no vector."""
    manifest = snapshot.manifest
    # An id that has a vector can lack one only in another corpus.
    if manifest.is_encoded or len(Catalogue.beside(snapshot).counts("corpora")) == 1:
        stored = (name for name, _ in snapshot.names(snapshot.rows_with_ids(ids)))
        ids = sorted(set(ids).difference(stored))
    if not ids or manifest.format < FORMAT:
        return NO_USAGES
    return unencoded(snapshot, usages_with_ids(text_of(snapshot), ids))


def usages_with_ids(text: Text, ids: Sequence[str]) -> pa.Table:
    """Return the text's usages that have one of these ids, in any corpus."""
    wanted = WantedIds(ids)
    usages = pa.concat_tables([_near_places(text, wanted), text.having("id", among=wanted.names)])
    return usages.filter(pc.is_in(text.ids(usages), wanted.names))


def unencoded(snapshot: Snapshot, usages: pa.Table) -> pa.Table:
    """Keep those usages of the snapshot's text that have no vector."""
    return usages.filter(stored_rows(snapshot, text_of(snapshot), usages) == NO_ROW)


def may_lack_vectors(snapshot: Snapshot, forms: Sequence[str]) -> bool:
    """Say, without reading the index, whether some usages of these words may have no vector."""
    manifest = snapshot.manifest
    if not manifest.is_encoded:
        return True
    # Encoding every word leaves out phrases, which no index has.
    are_words = all(form.isalpha() and form in snapshot.vocabulary for form in forms)
    are_words &= not any(map(has_unspaced_script, forms))
    if manifest.format < FORMAT or (are_words and not manifest.forms):
        return False
    return any(map(text_of(snapshot).phrases_of, forms))


def surroundings(snapshot: Snapshot, rows: Rows, count: int) -> list[Surroundings | None]:
    """Return up to `count` sentences on each side of each row, or None if the store lacks them."""
    if snapshot.manifest.format == FORMAT:
        return _in_volumes(text_of(snapshot), snapshot.table(rows, SENTENCE), count)
    distinct, places = np.unique(rows, return_inverse=True)
    found: list[Surroundings | None] = []
    for segment, within in snapshot.split(distinct):
        found += _in_older_segment(snapshot.root, segment, within, count)
    return [found[place] for place in places]


def _near_places(text: Text, wanted: WantedIds) -> pa.Table:
    """Return the usages at the places that derived ids name, and others of their sentences."""
    if not wanted.spans:
        return NO_USAGES
    names = ["source", "line", "offset"]
    sources, lines, starts, ends = map(np.array, zip(*wanted.spans, strict=True))
    places = text.of_sentences(names)
    rows = np.flatnonzero(pc.is_in(places["source"], pa.array(np.unique(sources))))
    places, place_of = distinct_rows(places.take(rows))

    # A usage is in the last sentence of its file that starts no later, in each corpus.
    found = last_not_after(places, pa.table([sources, lines, starts], names), names[:1], names[1:])
    named = np.flatnonzero(found >= 0)
    usages = text.usages_in(rows[np.isin(place_of, found)])
    texts = text.texts_of(rows[places_in(found[named], place_of)]).to_pylist()
    offsets = places["offset"].to_numpy()[found[named]]
    spans = map(slice, starts[named] - offsets, ends[named] - offsets)
    forms = {fold_word(written, text.manifest.language) for written in map(getitem, texts, spans)}
    words = {text.manifest.forms.get(form, form) for form in forms}
    return pa.concat_tables([usages.filter(usages["id"].is_null()), *map(text.unindexed, words)])


def _in_volumes(text: Text, usages: pa.Table, count: int) -> list[Surroundings | None]:
    wanted = usages["number"].to_numpy()
    text = text.holding(wanted)
    passages = text.passages(["number", "is_listed", "digest"])
    passage_of, positions = map(np.asarray, text.sentences(["passage", "position"]).columns)
    numbers = passages["number"].to_numpy()[passage_of]
    sentences = np.flatnonzero(np.isin(numbers, wanted))
    sentences = sentences[np.lexsort([positions[sentences], numbers[sentences]])]
    numbers = numbers[sentences]
    positions = positions[sentences]

    own = places_in(place_keys(usages, SENTENCE), hashed(numbers, positions))
    starts_run = (np.diff(positions, prepend=0) != 1) | (np.diff(numbers, prepend=0) != 0)
    found = _around(own, starts_run, count, lambda rows: text.texts_of(sentences[rows]))
    # A lone sentence may be a whole document, or all that is left of one.
    is_whole = passages["digest"].is_valid().to_numpy() & ~passages["is_listed"].to_numpy()
    pairs = zip(found, is_whole[passage_of[sentences[own]]], strict=True)
    return [around if is_known or any(around) else None for around, is_known in pairs]


def _in_older_segment(
    root: Path, segment: Segment, rows: Rows, count: int
) -> list[Surroundings | None]:
    if segment.context is None:
        return [None] * len(rows)
    context = read_table(root, segment.context)

    def texts_at(places: Rows) -> pa.ChunkedArray:
        return read_table(root, segment.texts, ["text"], context["text"].to_numpy()[places])["text"]

    own = rows_in_context(context, read_table(root, segment.usages, context.column_names, rows))
    found = iter(_around(own[own >= 0], context["starts_run"].to_numpy(), count, texts_at))
    return [next(found) if row >= 0 else None for row in own]


def _around(
    own: Rows, starts_run: Mask, count: int, texts_at: Callable[[Rows], pa.Array]
) -> list[Surroundings]:
    """Return the neighbours of some sentences, as far as their runs of sentences reach."""
    runs = np.cumsum(starts_run)
    count = min(count, len(runs))
    firsts = np.maximum(own - count, np.searchsorted(runs, runs[own], side="left"))
    ends = np.minimum(own + count + 1, np.searchsorted(runs, runs[own], side="right"))
    is_shown = np.zeros(len(runs), np.bool_)
    for first, end in zip(firsts, ends, strict=True):
        is_shown[first:end] = True
    shown = np.flatnonzero(is_shown)
    texts = texts_at(shown).to_pylist()
    return [
        Surroundings(tuple(texts[first:middle]), tuple(texts[middle + 1 : end]))
        for first, middle, end in np.searchsorted(shown, [firsts, own, ends]).T.tolist()
    ]
