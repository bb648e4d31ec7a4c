"""New versions of documents: where each stored sentence is in them, and what would be lost."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, option
from polyseme.indexer.documents import Comparison, Document
from polyseme.indexer.files import File, Standing
from polyseme.indexer.likeness import connected
from polyseme.indexer.matching import Matching
from polyseme.store.tables import (
    distinct_rows,
    hashed,
    last_not_after,
    overlaid,
    places_in,
    take_or_null,
    turns_of,
    with_column,
    with_columns,
)
from polyseme.store.text import place_keys
from polyseme.store.volumes import GIVEN, as_shown, field_names, given_names
from polyseme.text.versions import share_kept
from polyseme.types import Mask, Rows

ANCHOR = ("source", "line", "offset")  # what the ids of a sentence's usages are made of
_PLACE = ANCHOR[1:]
_ILLEGIBLE = r"^[\p{C}\p{M}\p{Z}\x{FFFD}]*$"


class Revision:
    """The stored documents that go, and where each of their sentences is in the new ones.

    Attributes:
        going: Those documents.
        predecessors: The one that each new version takes its number and metadata from.
        old: Their sentences, as rows of `text`, which is the comparison's.
        new: The row of each in the drafts, or -1.
        is_incomplete: Whether each is of a document that lacks some of its text.
        keeps_senses: Whether its stored senses count for more than what its file says.
        passages: The comparison's, with what the new ones inherit from metadata tables.
    """

    def __init__(self, comparison: Comparison, matching: Matching, *, sync: bool) -> None:
        self.going = matching.going(sync=sync)
        self.predecessors: dict[Document, Document] = {}
        self.text = comparison.text
        self.comparison = comparison
        self.matching = matching
        self._coming = matching.coming()
        self._successors: dict[Document, list[Document]] = {old: [] for old in self.going}
        for old, new in matching.versions:
            self._successors[old].append(new)
            self.predecessors.setdefault(new, old)

        self.old = comparison.sentences_of(self.going)
        self.new = np.full(len(self.old), -1)
        self._owners = comparison.owners_of(self.old, self.going)
        self.is_incomplete = np.array([not own.digest for own in self.going], bool)[self._owners]
        # An older store can't tell a file's senses from labels, so the same file overrules none.
        is_older = [own.marks is None and own.file.is_unchanged for own in self.going]
        self.keeps_senses = self.is_incomplete | np.array(is_older, bool)[self._owners]
        if len(self.old) and self._coming:
            self._find_sentences()
        self.passages = self._with_inherited_fields()

    def anchors(self) -> pa.Table:
        """Return each new `sentence` that was found, its old anchor, and whether it `is_moved`."""
        is_found = self.new >= 0
        old, new = self.old[is_found], self.new[is_found]
        before, after = (self._fields(rows, *ANCHOR) for rows in (old, new))
        shift = self.comparison.lines_down(old) - self.comparison.lines_down(new)
        before = with_column(before, "line", pc.add(before["line"], shift))
        is_same_file = np.asarray(pc.equal(before["source"], after["source"]), np.bool_)
        is_moved = np.logical_or.reduce([pc.not_equal(before[n], after[n]) for n in ANCHOR])
        is_moved &= ~(is_same_file & self.is_incomplete[is_found])
        return before.append_column("sentence", [new]).append_column("is_moved", [is_moved])

    def changed(self) -> Iterator[tuple[Document, File]]:
        """Yield the documents that would lose or change something, each with the file to blame."""
        lost = self.comparison.sentence_numbers[self.old[self.new < 0]]
        numbers = {*lost.tolist(), *self._corrected_numbers()}
        for old, successors in self._successors.items():
            is_same = old.digest is None or any(
                new.digest == old.digest and old.marks in (None, new.marks) for new in successors
            )
            is_synced = not successors and old.file.standing is Standing.GONE
            if (old.number in numbers or not is_same) and not is_synced:
                yield old, successors[0].file if successors else old.file

    def refuse_great_losses(self, changed: Iterable[Document], *, sync: bool) -> None:
        """Raise `InputError` if a new version lacks most of a document, or of a table."""
        # A file of the same bytes is only read otherwise.
        files = {old.file for old in changed if not (old.file.is_input and old.file.is_unchanged)}
        going = _by_file(own for own in self.going if own.file in files)
        coming = _by_file(self._legible([own for own in self._coming if own.file in files]))
        stored = _by_file(self.comparison.old)
        heirs = [new for old, new in self.matching.versions if old.file in files]
        self.comparison.read_texts(chain(heirs, *going.values(), *coming.values()))
        for file, olds in going.items():
            for old in olds:
                news = [] if old.is_row else self._successors[old]
                if news and (kept := self._share_kept([old], news)) < 0.5:
                    raise _mostly_lost(news[0], kept, f"document={old.title}")
            is_table = file.source is not None and file.source.format.lists_usages
            is_meant = not file.skipped and (sync if file.origin.size else is_table)
            size = sum(old.size for old in stored[file])
            if file.standing is Standing.READ and size and not is_meant:
                moved = [
                    new for old in olds for new in self._successors[old] if new.file is not file
                ]
                lost = 1 - self._share_kept(olds, list({*coming[file], *moved}))
                kept = 1 - lost * sum(old.size for old in olds) / size
                if kept < 0.5 or (file.skipped and kept < 0.51):
                    raise _mostly_lost(file, kept, f"file={self.passages['file'][olds[0].passage]}")

    def _legible(self, news: list[Document]) -> set[Document]:
        """Leave out the rows whose word is no word, as when saved in the wrong encoding."""
        rows = [new for new in news if new.is_listed]
        usages = self.text.usages_in(self.comparison.sentences_of(rows))
        is_illegible = pc.match_substring_regex(usages["word"].cast(pa.string()), _ILLEGIBLE)
        sentences = usages["sentence"].filter(is_illegible).to_numpy()
        return set(news) - {rows[place] for place in self.comparison.owners_of(sentences, rows)}

    def _share_kept(self, olds: list[Document], news: list[Document]) -> float:
        before, after = map(self.comparison.texts_of, (olds, news))
        return share_kept(before, after, self.comparison.language)

    def _corrected_numbers(self) -> list[int]:
        """Return the documents for whose sentences the files give other dates or metadata."""
        is_found = self.new >= 0
        sides = [self.text.passages_of(rows[is_found]) for rows in (self.old, self.new)]
        old, new = distinct_rows(pa.table(sides, ["old", "new"]))[0].columns
        names = field_names(self.passages)
        before = with_columns(as_shown(self.passages.take(old)), names)
        after = with_columns(as_shown(self.passages.take(new)), names)
        by_table = with_columns(self.comparison.passages.take(new), [GIVEN + n for n in names])
        is_corrected = np.zeros(len(old), np.bool_)
        for was, now, given in zip(before.columns, after.columns, by_table.columns, strict=True):
            # What this job's own table says is no correction, and nor is a value for a gap.
            counts = pc.and_(was.is_valid(), given.is_null())
            is_corrected |= np.asarray(pc.and_(counts, pc.not_equal(was, now).fill_null(True)))
        # An older store can only guess whose are the sentences around a usage.
        is_borne_out = np.isin(old, old.filter(~is_corrected))
        is_corrected &= ~(is_borne_out & self.passages["digest"].take(old).is_null().to_numpy())
        return list(self.passages["number"].take(old).filter(is_corrected).to_pylist())

    def _find_sentences(self) -> None:
        """Pair equal sentences: within two versions, then a split or a join, and then a file."""
        candidates = self.comparison.sentences_of(self._coming)
        heirs = self.comparison.owners_of(candidates, self._coming)
        before, after = map(self._with_neighbours, (self.old, candidates))
        found = np.full(len(self.old), -1)

        # An incomplete document may have a sentence twice, but its own file says where it is.
        has_place = (before["line"].to_numpy() + before["offset"].to_numpy()) > 0
        left = self.is_incomplete & has_place
        keys = ["corpus", "source", "digest"]
        if left.any():
            lines = pc.add(after["line"], self.comparison.lines_down(candidates))
            own_lines = with_column(after, "line", lines)
            found[left] = last_not_after(own_lines, before.filter(left), keys, _PLACE)

        firsts = {old: news[0].number for old, news in self._successors.items() if news}
        kin = connected([*self.going, *self._coming], self.matching.versions)
        families: tuple[Callable[[Document], int], ...] = (
            lambda own: firsts.get(own, own.number),
            lambda own: kin[own].number,
            lambda own: own.file.order,
        )
        for family_of in families:
            if (found >= 0).all():
                break
            ours = np.array(list(map(family_of, self.going)))[self._owners]
            theirs = np.array(list(map(family_of, self._coming)))[heirs]
            sides = before.append_column("family", [ours]), after.append_column("family", [theirs])
            _pair_equal_sentences(*sides, found, self.is_incomplete)
        self.new = np.append(candidates, -1)[found]

    def _with_neighbours(self, rows: Rows) -> pa.Table:
        """Return the places and digests of sentences, and the digests of their neighbours."""
        table = self._fields(rows, *ANCHOR, "digest", "corpus")
        digests = table["digest"].to_numpy()
        numbers = self.comparison.sentence_numbers[rows]
        for name, step in (("earlier", 1), ("later", -1)):
            is_same_document = np.roll(numbers, step) == numbers
            table = table.append_column(name, [np.roll(digests, step) * is_same_document])
        return table

    def _fields(self, sentences: Rows, *names: str) -> pa.Table:
        return self.text.fields(pa.table({"sentence": sentences}), names)

    def _with_inherited_fields(self) -> pa.Table:
        comparison = self.comparison
        given = comparison.passages.select(given_names(comparison.passages))
        if not (given.num_columns and self._coming):
            return comparison.passages
        is_found = self.new >= 0
        old, new = (self.text.passages_of(rows[is_found]) for rows in (self.old, self.new))
        by_sentence = np.full(len(given), -1)
        by_sentence[new] = old
        # A row of a metadata table may be for all the rows of a file, new ones too.
        rows = {(own.file, own.title): own for own in comparison.old if own.is_row}
        elders = {
            own: self.predecessors.get(own) or rows.get((own.file, own.title))
            for own in self._coming
        }
        by_document = comparison.by_passage(
            {own: old.passage for own, old in elders.items() if old}
        )
        inherited = take_or_null(given, np.where(by_document >= 0, by_document, by_sentence))
        return overlaid(comparison.passages, overlaid(inherited, given))


def _pair_equal_sentences(before: pa.Table, after: pa.Table, found: Rows, may_share: Mask) -> None:
    """Fill the gaps in `found` with rows of `after` that have the same family and digest."""
    # Of several equal sentences, the one with the same neighbours is meant.
    for names in (["earlier", "later"], _PLACE, ["earlier"], ["later"], []):
        left = np.flatnonzero(found < 0)
        free = np.setdiff1d(np.arange(len(after)), found)
        ours, theirs = (place_keys(side, ["family", "digest", *names]) for side in (before, after))
        in_turn = (hashed(keys, turns_of(keys)) for keys in (ours[left], theirs[free]))
        found[left] = np.append(free, -1)[places_in(*in_turn)]
    left = np.flatnonzero((found < 0) & may_share)
    found[left] = places_in(ours[left], theirs)


def _by_file(documents: Iterable[Document]) -> dict[File, list[Document]]:
    found = defaultdict(list)
    for document in documents:
        found[document.file].append(document)
    return found


def _mostly_lost(culprit: Document | File, kept: float, subset: str) -> InputError:
    return InputError(
        f"Nothing was replaced, as {culprit} has only {kept:.0%} of the text that is stored from "
        f"it. Mend it, or leave it out. If it is right, run `polyseme remove --in '{subset}'` "
        f"first. {option('dry_run', True)} without {option('replace', True)} counts any bad rows."
    )
