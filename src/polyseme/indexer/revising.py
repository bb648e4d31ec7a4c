"""New versions of documents, which take over the ids, vectors, labels and metadata of the old.

A stored usage follows its sentence. It goes only if that sentence, or its own marking, has changed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, option
from polyseme.indexer.documents import Comparison, Document
from polyseme.indexer.files import File, Standing
from polyseme.store.manifest import Segment
from polyseme.store.priorities import ranks_within
from polyseme.store.segments import with_usages
from polyseme.store.set_aside import LABEL_FIELDS, LabelRow
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    coded_column,
    concatenated,
    distinct_rows,
    hashed,
    last_not_after,
    metadata_fields,
    overlaid,
    places_in,
    read_table,
    take_or_null,
    with_column,
    with_columns,
)
from polyseme.store.text import SENTENCE, may_hold, place_keys
from polyseme.store.volumes import GIVEN, OWN_FIELDS, as_shown, field_names
from polyseme.types import Digests, Mask, Rows

_ANCHOR = ("source", "line", "offset")


@dataclass
class Carried:
    """What moving the stored usages to their new versions gave.

    Attributes:
        segments: The store's segments, with the same rows.
        lost_rows: The rows that must go.
        lost_labels: The labels that those had, or that a file has overwritten.
        relabelled: Those of them whose usage is only encoded again, and then gets them back.
        words: The stored word of some rows of the drafts' index, where that has another.
    """

    segments: list[Segment] = field(default_factory=list)
    lost_rows: list[Rows] = field(default_factory=list)
    lost_labels: list[LabelRow] = field(default_factory=list)
    relabelled: list[LabelRow] = field(default_factory=list)
    words: dict[int, str] = field(default_factory=dict)


class Revision:
    """The stored documents that go, and where each of their sentences is in the new ones.

    Attributes:
        going: Those documents.
        old: Their sentences, as rows of the comparison's text.
        new: The row of each in the drafts, or -1.
        passages: The comparison's, with what the new ones inherit from metadata tables.
    """

    def __init__(
        self,
        comparison: Comparison,
        going: list[Document],
        coming: list[Document],
        versions: list[tuple[Document, Document]],
    ) -> None:
        self.going = going
        self._comparison = comparison
        self._text = comparison.text
        self._coming = coming
        self._successors = defaultdict[Document, list[Document]](list)
        self.predecessors: dict[Document, Document] = {}
        for old, new in versions:
            self._successors[old].append(new)
            self.predecessors.setdefault(new, old)
        self.old = comparison.sentences_of(going)
        self.new = np.full(len(self.old), -1)
        self._is_incomplete = self._of_documents(
            going, [own.digest is None for own in going], self.old
        )
        # An older store can't tell a file's senses from labels, so the same file overrules none.
        keeps_senses = [own.marks is None and own.file.is_unchanged for own in going]
        self._keeps_senses = self._is_incomplete | self._of_documents(going, keeps_senses, self.old)
        if len(self.old) and coming:
            self._find_sentences()
        self.passages = self._with_inherited_fields()

    def changed(self) -> Iterator[tuple[Document, File]]:
        """Yield the documents that would lose or change something, each with the file to blame."""
        text = self._text
        is_found = self.new >= 0
        pairs = {"old": self.old[is_found], "new": self.new[is_found]}
        passages, _ = distinct_rows(
            pa.table({side: text.passages_of(rows) for side, rows in pairs.items()})
        )
        before = self.passages.take(passages["old"])
        after = as_shown(self.passages.take(passages["new"]))
        # What this job's own table says is no correction of a file, and nor is a value for a gap.
        by_table = self._comparison.passages.take(passages["new"])
        is_corrected = np.zeros(len(passages), np.bool_)
        for name in field_names(self.passages):
            was, given, now = (
                with_columns(table, [column])[column]
                for table, column in (
                    (as_shown(before), name),
                    (by_table, GIVEN + name),
                    (after, name),
                )
            )
            differs = pc.not_equal(was, now).fill_null(True)
            is_corrected |= np.asarray(pc.and_(pc.and_(differs, was.is_valid()), given.is_null()))
        # An older store can only guess whose are the sentences around a usage.
        is_borne_out = np.isin(passages["old"], passages["old"].filter(~is_corrected))
        is_corrected &= ~(is_borne_out & before["digest"].is_null().to_numpy())
        numbers = set(before["number"].filter(is_corrected).to_pylist())
        numbers.update(self._comparison.sentence_numbers[self.old[~is_found]].tolist())

        for old in self.going:
            successors = self._successors.get(old, [])
            is_same = old.digest is None or any(
                new.digest == old.digest and old.marks in (None, new.marks) for new in successors
            )
            is_synced = not successors and old.file.standing is Standing.GONE
            if (old.number in numbers or not is_same) and not is_synced:
                yield old, successors[0].file if successors else old.file

    def refuse_great_losses(self, changed: list[Document], *, sync: bool) -> None:
        """Raise `InputError` if a new version lacks most of a document, or of a table."""
        comparison = self._comparison
        by_file = defaultdict[File, list[Document]](list)
        for old in changed:
            if not old.file.is_unchanged or not old.file.is_input:  # or it is only read otherwise
                by_file[old.file].append(old)
        coming = defaultdict[File, list[Document]](list)
        for new in self._coming:
            coming[new.file].append(new)
        old_sizes = defaultdict[File, int](int)
        for old in comparison.old:
            old_sizes[old.file] += old.size

        heirs = {
            file: [*coming[file], *(new for old in olds for new in self._successors.get(old, []))]
            for file, olds in by_file.items()
        }
        comparison.read_texts([own for file in by_file for own in (*by_file[file], *heirs[file])])
        for file, olds in by_file.items():
            for old in olds:
                successors = self._successors.get(old)
                if successors and not old.is_listed and (old.name or old.is_whole_file):
                    kept = comparison.share_kept([old], successors)
                    if kept < 0.5:
                        raise _mostly_lost(str(successors[0]), kept, f"document={old.title}")
            is_table = file.source is not None and file.source.format.lists_usages
            is_meant = not file.skipped and (sync or (is_table and not file.origin.size))
            if file.standing is Standing.READ and old_sizes[file] and not is_meant:
                lost = 1 - comparison.share_kept(olds, dict.fromkeys(heirs[file]))
                kept = 1 - lost * sum(old.size for old in olds) / old_sizes[file]
                if kept < 0.5 or (file.skipped and kept <= 0.5):
                    raise _mostly_lost(str(file), kept, f"file={file.origin.path}")

    def anchors(self) -> pa.Table:
        """Return the `sentence` and the anchor of each new one that keeps an old one's ids."""
        is_found = self.new >= 0
        before, after = (
            self._text.fields(pa.table({"sentence": rows[is_found]}), ["sentence", *_ANCHOR])
            for rows in (self.old, self.new)
        )
        shift = self._lines_down(self.old[is_found]) - self._lines_down(self.new[is_found])
        before = with_column(before, "line", pc.add(before["line"], shift))
        is_same_file = np.asarray(pc.equal(before["source"], after["source"]), np.bool_)
        is_moved = np.logical_or.reduce([pc.not_equal(before[n], after[n]) for n in _ANCHOR])
        keeps = is_moved & ~(is_same_file & self._is_incomplete[is_found])
        return with_column(before, "sentence", after["sentence"]).filter(keeps)

    def carry(self, snapshot: Snapshot, passages: pa.Table) -> Carried:
        """Move the stored usages to the new versions, whose final `passages` are given."""
        carried = Carried()
        numbers = np.array([old.number for old in self.going], np.int64)
        sentences = pa.table({"sentence": self.old})
        known = place_keys(self._text.fields(sentences, SENTENCE), SENTENCE)
        anchors = self.anchors()
        for segment, rows in snapshot.segments():
            if may_hold(segment.numbers, numbers):
                usages = read_table(snapshot.root, segment.usages)
                places = places_in(place_keys(usages, SENTENCE), known)
                if (places >= 0).any():
                    mover = _Mover(self, snapshot, segment, rows, usages, carried)
                    segment = mover.moved(places, passages, anchors)
            carried.segments.append(segment)
        return carried

    def _lines_down(self, sentences: Rows) -> Rows:
        """Return how far each listed usage is below the first of the rows that have its text."""
        is_listed = self._text.passages(["is_listed"])["is_listed"].to_numpy()
        usages = self._text.usages_in(sentences[is_listed[self._text.passages_of(sentences)]])
        places = places_in(sentences, usages["sentence"].to_numpy().astype(np.int64))
        return np.append(usages["lines_down"].to_numpy(), 0)[places]

    def _of_documents(self, documents: list[Document], values: list[int], rows: Rows) -> Rows:
        """Return for each of some sentences the value of its document."""
        numbers = np.array([document.number for document in documents], np.int64)
        owners = places_in(self._comparison.sentence_numbers[rows], numbers)
        return np.asarray(np.array(values, None if values else np.bool_)[owners])

    def _find_sentences(self) -> None:
        """Pair equal sentences: within two versions of a document first, and then of a file."""
        going = self.going
        coming = self._coming
        candidates = self._comparison.sentences_of(coming)
        first_successors = [self._successors.get(old, [old])[0].number for old in going]
        predecessors = [self.predecessors.get(new, new).number for new in coming]
        rounds = (
            (first_successors, [new.number for new in coming]),
            ([old.number for old in going], predecessors),
            ([old.file.order for old in going], [new.file.order for new in coming]),
        )
        before, after = (self._sides(rows) for rows in (self.old, candidates))
        # An incomplete document may have a sentence twice, but its own file says where it is.
        has_place = (before["line"].to_numpy() + before["offset"].to_numpy()) > 0
        left = np.flatnonzero(self._is_incomplete & has_place)
        found = last_not_after(
            after, before.take(left), ["corpus", "source", "digest"], _ANCHOR[1:]
        )
        self.new[left] = np.append(candidates, -1)[found]
        is_free = ~np.isin(candidates, self.new)
        for of_going, of_coming in rounds:
            before = overlaid(
                before, pa.table({"family": self._of_documents(going, of_going, self.old)})
            )
            after = overlaid(
                after, pa.table({"family": self._of_documents(coming, of_coming, candidates)})
            )
            # Of several equal sentences, the one with the same neighbours is meant.
            for names in (["earlier", "later"], _ANCHOR[1:], ["earlier"], ["later"], []):
                left = np.flatnonzero(self.new < 0)
                free = np.flatnonzero(is_free)
                keys = ["family", "digest", *names]
                found = _in_turn(place_keys(before, keys)[left], place_keys(after, keys)[free])
                self.new[left] = np.append(candidates[free], -1)[found]
                is_free[free[found[found >= 0]]] = False
            left = np.flatnonzero((self.new < 0) & self._is_incomplete)
            keys = ["family", "digest"]
            found = places_in(place_keys(before, keys)[left], place_keys(after, keys))
            self.new[left] = np.append(candidates, -1)[found]
            if (self.new >= 0).all():
                return

    def _sides(self, rows: Rows) -> pa.Table:
        """Return the places and digests of sentences, and the digests of their neighbours."""
        table = self._text.fields(pa.table({"sentence": rows}), [*_ANCHOR, "digest", "corpus"])
        digests = table["digest"].to_numpy()
        numbers = self._comparison.sentence_numbers[rows]
        for name, step in (("earlier", 1), ("later", -1)):
            is_same_document = np.roll(numbers, step) == numbers
            table = table.append_column(name, [np.roll(digests, step) * is_same_document])
        return table

    def _with_inherited_fields(self) -> pa.Table:
        comparison = self._comparison
        passages = comparison.passages
        given = [name for name in passages.column_names if name.startswith(GIVEN)]
        if not given or not self._coming:
            return passages
        # A row of a table may be for all the nameless rows of a file, new ones too.
        by_title = {(old.file, old.title): old for old in comparison.old if old.has_row}
        elders = np.full(len(passages), -1)
        is_found = self.new >= 0
        elders[self._text.passages_of(self.new[is_found])] = self._text.passages_of(
            self.old[is_found]
        )
        heirs = {
            new.number: old.passage
            for new in self._coming
            if (old := self.predecessors.get(new) or by_title.get((new.file, new.title)))
        }
        owners = places_in(comparison.numbers, np.array(list(heirs), np.int64))
        elders = np.where(owners >= 0, np.array([*heirs.values(), -1])[owners], elders)
        inherited = overlaid(take_or_null(passages.select(given), elders), passages.select(given))
        return overlaid(passages, inherited)


@dataclass
class _Mover:
    """Moves the usages of one segment, which has these `rows` of the snapshot."""

    revision: Revision
    snapshot: Snapshot
    segment: Segment
    rows: Rows
    usages: pa.Table
    carried: Carried

    def moved(self, places: Rows, passages: pa.Table, anchors: pa.Table) -> Segment:
        """Return the segment anew. `places` has each usage's sentence among the old ones, or -1."""
        revision = self.revision
        text = revision._text
        is_found = np.append(revision.new, -1)[places] >= 0
        self._lose(np.flatnonzero((places >= 0) & ~is_found))
        found = np.flatnonzero(is_found)
        if not len(found):
            return self.segment

        places = places[found]
        stored = self.usages.take(found)
        words = self.snapshot.vocabulary.words_at(self.rows[found])
        stored = stored.append_column("word", words)
        was = self._in_index(stored, revision.old[places])
        now = self._in_index(stored, revision.new[places])
        sentences = pa.table({"sentence": revision.new[places]})
        fields = text.fields(sentences, ["passage", "position", "is_raw", *_ANCHOR])
        kept_anchors = places_in(revision.new[places], anchors["sentence"].to_numpy())
        fields = overlaid(fields, take_or_null(anchors.select(_ANCHOR), kept_anchors))
        passage = fields["passage"].to_numpy()

        # Our own rules for words, and older ones, take nothing from a stored usage.
        is_incomplete = revision._is_incomplete[places]
        is_ours = fields["is_raw"].to_numpy() | is_incomplete | was["row"].is_null().to_numpy()
        has_other_word = _differ(now["word"], words)
        respelt = is_ours & has_other_word & now["row"].is_valid().to_numpy()
        self.carried.words |= zip(
            now["row"].filter(respelt).to_pylist(), words.filter(respelt).to_pylist(), strict=True
        )
        vectors = [
            passages["vector"].take(rows)
            for rows in (text.passages_of(revision.old[places]), passage)
        ]
        has_other_vector = np.asarray(pc.not_equal(*vectors).fill_null(False))
        is_spoilt = (has_other_word & ~is_ours) | has_other_vector
        has_other_sense = _differ(now["sense"], was["sense"]) & ~revision._keeps_senses[places]
        has_other_sense &= now["row"].is_valid().to_numpy()
        returns = is_spoilt & now["row"].is_valid().to_numpy() & ~has_other_sense
        self.carried.relabelled += self._labels(found[returns])
        self._lose(found[is_spoilt])
        is_overwritten = has_other_sense & _differ(stored["sense"], was["sense"]) & ~is_spoilt
        is_overwritten &= _differ(stored["sense"], now["sense"])
        self.carried.lost_labels += self._labels(found[is_overwritten])

        lines_down = pc.coalesce(now["lines_down"], was["lines_down"], 0)
        follows_index = now["row"].is_valid().to_numpy() & ~is_incomplete
        changes = {
            "position": fields["position"],
            "source": fields["source"],
            "line": pc.add(fields["line"], lines_down),
            "offset": fields["offset"],
            "sense": pc.if_else(has_other_sense, now["sense"], stored["sense"]),
            **{name: pc.if_else(follows_index, now[name], stored[name]) for name in ("id", "pos")},
        }
        in_use, pointers = np.unique(passage, return_inverse=True)
        shown = as_shown(passages.take(in_use))
        for name in ("number", "file", "document", *OWN_FIELDS):
            changes[name] = shown[name].take(pointers)
        return self._written(
            found, changes, shown.select(metadata_fields(shown.column_names)), pointers
        )

    def _in_index(self, stored: pa.Table, sentences: Rows) -> pa.Table:
        """Return what the index has at each stored usage's place in these sentences, or nulls."""
        indexed = self.revision._text.usages_in(sentences)
        words = coded_column(indexed["word"])
        codes = pc.index_in(stored["word"], words.dictionary).fill_null(-1).to_numpy()
        ours = hashed(sentences, stored["start"].to_numpy(), stored["end"].to_numpy())
        theirs = place_keys(indexed, ["sentence", "start", "end"])
        # The words of one token have the same span.
        rows = places_in(hashed(ours, codes), hashed(theirs, words.indices.to_numpy()))
        return take_or_null(indexed, np.where(rows >= 0, rows, places_in(ours, theirs)))

    def _lose(self, rows: Rows) -> None:
        self.carried.lost_rows.append(self.rows[rows])
        self.carried.lost_labels += self._labels(rows)

    def _labels(self, rows: Rows) -> list[LabelRow]:
        labelled = rows[self.usages["sense"].is_valid().to_numpy()[rows]]
        return list(self.snapshot.table(self.rows[labelled], [*LABEL_FIELDS, "number"]).to_pylist())

    def _written(
        self, rows: Rows, changes: dict[str, pa.ChunkedArray], metadata: pa.Table, pointers: Rows
    ) -> Segment:
        usages = self.usages
        order = np.arange(len(usages))
        order[rows] = len(usages) + np.arange(len(rows))
        for name, values in changes.items():
            both = pa.chunked_array([*usages[name].chunks, *values.cast(usages[name].type).chunks])
            usages = with_column(usages, name, both.take(order))

        root = self.snapshot.root
        old = pa.table({"none": pa.nulls(1)})
        old_pointers = np.zeros(len(usages), np.int64)
        if self.segment.metadata:
            old = read_table(root, self.segment.metadata)
            old_pointers += usages["metadata"].to_numpy()
        new = overlaid(pa.table({"none": pa.nulls(pointers.max() + 1)}), metadata)
        all_pointers = np.concatenate([old_pointers, len(old) + pointers])[order]
        return with_usages(root, self.segment, usages, concatenated([old, new]), all_pointers)


def _in_turn(keys: Digests, others: Digests) -> Rows:
    """Pair the first of equal keys with the first among `others`, and so on. The rest get -1."""

    def numbered(values: Digests) -> Digests:
        order = np.argsort(values, kind="stable")
        ranks = np.empty(len(values), np.int64)
        ranks[order] = ranks_within(values[order].view(np.int64))
        return hashed(values, ranks)

    return places_in(numbered(keys), numbered(others))


def _differ(one: pa.ChunkedArray, other: pa.ChunkedArray) -> Mask:
    """Compare two columns of text, in which null equals null."""
    return np.asarray(
        pc.not_equal(*(side.cast(pa.string()).fill_null("") for side in (one, other)))
    )


def _mostly_lost(name: str, kept: float, subset: str) -> InputError:
    return InputError(
        f"Nothing was replaced, as {name} has only {kept:.0%} of the text that is stored from it. "
        f"Mend it, or leave it out. If it is right, run `polyseme remove --in '{subset}'` first. "
        f"{option('dry_run', True)} without {option('replace', True)} counts any bad rows."
    )
