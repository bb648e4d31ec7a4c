"""Carrying vectors, labels and tags over to the new versions of their documents.

A stored usage follows its sentence. It goes only if that sentence, or its own marking, has changed.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.revising import ANCHOR, Revision
from polyseme.store.manifest import Segment
from polyseme.store.segments import with_changed_usages, without_rows
from polyseme.store.set_aside import LABEL_FIELDS, LabelRow
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    coded_column,
    hashed,
    metadata_fields,
    overlaid,
    places_in,
    read_table,
    take_or_null,
)
from polyseme.store.text import SENTENCE, may_hold, place_keys
from polyseme.store.volumes import OWN_FIELDS, as_shown
from polyseme.types import Mask, Rows


class Carrying:
    """Moves the usages of a snapshot to the sentences that a revision has found.

    Attributes:
        segments: The store's segments afterwards.
        lost_usages: How many rows they lack.
        lost_labels: The labels that those had, or that a file has overwritten.
        relabelled: Those of them whose usage is only encoded again, and then gets them back.
        forms: The words that an older store's targets gave some forms to.
        words: The stored word of some rows of the drafts' index, where that still has another.
    """

    def __init__(
        self, snapshot: Snapshot, revision: Revision, passages: pa.Table, anchors: pa.Table
    ) -> None:
        self.lost_labels: list[LabelRow] = []
        self.relabelled: list[LabelRow] = []
        self._respelt: list[tuple[int, str, str, bool]] = []  # row, form, word, and if by targets
        self._snapshot = snapshot
        self._revision = revision
        self._text = revision.text
        self._passages = passages
        self._anchors = anchors
        self._lost_rows = [np.empty(0, np.int64)]

        numbers = np.array([old.number for old in revision.going], np.int64)
        places = self._text.fields(pa.table({"sentence": revision.old}), SENTENCE)
        self._places = place_keys(places, SENTENCE)
        segments = [
            self._moved(segment, rows) if may_hold(segment.numbers, numbers) else segment
            for segment, rows in snapshot.segments()
        ]
        lost_rows = np.sort(np.concatenate(self._lost_rows))
        self.segments = without_rows(snapshot.of(segments), lost_rows)
        self.lost_usages = len(lost_rows)

        # Unlike a respelt row, a form holds for usages without vectors too, and hides no phrase.
        taken = {*snapshot.vocabulary.counts, *snapshot.manifest.forms.values()}
        self.forms = {
            form: word
            for _, form, word, by_targets in self._respelt
            if by_targets and form not in taken
        }
        self.words = {
            row: word for row, form, word, _ in self._respelt if self.forms.get(form) != word
        }

    def _moved(self, segment: Segment, rows: Rows) -> Segment:
        """Return the segment that has these `rows` of the snapshot, with its usages moved."""
        usages = read_table(self._snapshot.root, segment.usages)
        places = places_in(place_keys(usages, SENTENCE), self._places)
        stored = usages.append_column("row", [rows])
        is_found = np.append(self._revision.new, -1)[places] >= 0
        self._lose(stored.filter((places >= 0) & ~is_found))
        if not is_found.any():
            return segment

        places = places[is_found]
        words = self._snapshot.vocabulary.words_at(rows[is_found])
        changes = self._changes(stored.filter(is_found).append_column("word", words), places)
        passages = self._text.passages_of(self._revision.new[places])
        in_use, pointers = np.unique(passages, return_inverse=True)
        shown = as_shown(self._passages.take(in_use))
        for name in ("number", "file", "document", *OWN_FIELDS):
            changes[name] = shown[name].take(pointers)
        metadata = shown.select(metadata_fields(shown.column_names))
        root = self._snapshot.root
        return with_changed_usages(root, segment, is_found, pa.table(changes), metadata, pointers)

    def _changes(self, stored: pa.Table, places: Rows) -> dict[str, pa.ChunkedArray]:
        """Return the new columns of usages, given their sentences' places among the old ones."""
        revision = self._revision
        old, new = revision.old[places], revision.new[places]
        was, now = self._in_index(stored, old), self._in_index(stored, new)
        is_indexed = now["row"].is_valid().to_numpy()
        is_incomplete = revision.is_incomplete[places]
        fields = self._text.fields(pa.table({"sentence": new}), ["position", "is_raw", *ANCHOR])
        anchors = places_in(new, self._anchors["sentence"].to_numpy())
        fields = overlaid(fields, take_or_null(self._anchors.select(ANCHOR), anchors))

        # Our own rules for words, and older ones, take nothing from a stored usage.
        is_ours = fields["is_raw"].to_numpy() | is_incomplete | was["row"].is_null().to_numpy()
        has_other_word = _differ(now["word"], stored["word"])
        respelt = is_ours & has_other_word & is_indexed
        by_targets = pc.and_(fields["is_raw"], is_incomplete)
        columns = now["row"], now["word"], stored["word"], by_targets
        self._respelt += zip(*(own.filter(respelt).to_pylist() for own in columns), strict=True)
        vectors = (self._passages["vector"].take(self._text.passages_of(own)) for own in (old, new))
        is_spoilt = (has_other_word & ~is_ours) | pc.not_equal(*vectors).fill_null(False).to_numpy()
        self._lose(stored.filter(is_spoilt))

        has_other_sense = _differ(now["sense"], was["sense"]) & is_indexed
        has_other_sense &= ~revision.keeps_senses[places]
        is_label = _differ(stored["sense"], was["sense"]) & _differ(stored["sense"], now["sense"])
        self.lost_labels += self._labels(stored.filter(has_other_sense & is_label & ~is_spoilt))
        self.relabelled += self._labels(stored.filter(is_spoilt & is_indexed & ~has_other_sense))
        follows_index = is_indexed & ~is_incomplete
        return {
            **{name: fields[name] for name in ("position", "source", "offset")},
            **{name: pc.if_else(follows_index, now[name], stored[name]) for name in ("id", "pos")},
            "line": pc.add(fields["line"], pc.coalesce(now["lines_down"], was["lines_down"], 0)),
            "sense": pc.if_else(has_other_sense, now["sense"], stored["sense"]),
        }

    def _in_index(self, stored: pa.Table, sentences: Rows) -> pa.Table:
        """Return what the index has at each stored usage's place in these sentences, or nulls."""
        indexed = self._text.usages_in(sentences)
        words = coded_column(indexed["word"])
        codes = pc.index_in(stored["word"], words.dictionary).fill_null(-1).to_numpy()
        ours = hashed(sentences, stored["start"].to_numpy(), stored["end"].to_numpy())
        theirs = place_keys(indexed, ["sentence", "start", "end"])
        # The words of one token have the same span.
        rows = places_in(hashed(ours, codes), hashed(theirs, words.indices.to_numpy()))
        return take_or_null(indexed, np.where(rows >= 0, rows, places_in(ours, theirs)))

    def _lose(self, usages: pa.Table) -> None:
        self._lost_rows.append(usages["row"].to_numpy())
        self.lost_labels += self._labels(usages)

    def _labels(self, usages: pa.Table) -> list[LabelRow]:
        rows = usages["row"].filter(usages["sense"].is_valid()).to_numpy()
        return list(self._snapshot.table(rows, [*LABEL_FIELDS, "number"]).to_pylist())


def _differ(one: pa.ChunkedArray, other: pa.ChunkedArray) -> Mask:
    """Compare two columns of text, in which null equals null."""
    filled = (side.cast(pa.string()).fill_null("") for side in (one, other))
    return np.asarray(pc.not_equal(*filled))
