"""Knowing a document again: which new one is a copy, a new version, or another document.

The aim is the store that indexing all the inputs afresh would give, with no work lost. Evidence is
taken in order of weight: a name that the data gives, the very same text, the same place, and
lastly much of the same text. Where it leaves a doubt, the job stops.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePosixPath

import numpy as np

from polyseme.errors import InputError, option
from polyseme.indexer.documents import Comparison, Document
from polyseme.indexer.files import File, Standing
from polyseme.store.tables import places_in

REPEATED_ID = "an earlier usage in the input has its id"
TAKEN_ID = "another usage in the corpus has its id"
COPY = "it is stored from another file"
OUTDATED = "a later file has another version of it"
OTHER_MARKS = "it is stored with another word or sense"

_ALIKE = 0.6  # the share of each other's text that two versions have
_FEW_SENTENCES = 0.25  # the share that they must have in common for that to be looked at
_RELATED = 0.25  # the share of the smaller of two tables that the other has, if not by chance
_MOST_NAMESAKES = 3

Key = Callable[[Document], Hashable]  # None for a document that sits out


class Matching:
    """What becomes of each contested document.

    Attributes:
        unchanged: The stored document that each of some new ones is.
        versions: Pairs of a stored document and a new one that takes its place.
        left_out: The new documents that are not stored, each with the reason.
        continued: The new documents that add to one of their name in another file.
    """

    def __init__(self, comparison: Comparison, *, replace: bool) -> None:
        self.unchanged: dict[Document, Document] = {}
        self.versions: list[tuple[Document, Document]] = []
        self.left_out: dict[Document, str] = {}
        self.continued: list[Document] = []
        self._comparison = comparison
        self._replace = replace
        # Those that are not yet accounted for, in order.
        self._old = dict.fromkeys(comparison.old)
        self._new = dict.fromkeys(
            new for new in comparison.new if new.file.standing is Standing.READ
        )
        self._circles = _circles([*self._old, *self._new])

        self._settle_shared_names()
        self._pair(lambda own: own.digest and (own.file, own.name, own.digest, own.own))
        self._pair(lambda own: own.digest and (own.file, own.name, own.digest))
        self._pair(lambda own: own.digest and own.name and (own.name, own.digest))
        self._pair(self._as_shown)
        self._pair(self._as_written)
        self._leave_out_copies()
        self._pair(lambda own: own.digest and (self._circles[own.file], own.digest))
        self._pair(lambda own: (own.name or own.is_whole_file) and (own.file, own.name))
        self._pair(lambda own: own.name and (own.is_new or own.file.is_open) and own.name)
        self._link_by_text()
        self._adopt_edited_tables()

    def going(self, *, sync: bool) -> list[Document]:
        """Return the stored documents that are replaced, or have left their files."""
        left = (
            old
            for old in self._old
            if old.file.standing is Standing.READ or (sync and old.file.is_inside)
        )
        return list(dict.fromkeys([*(old for old, _ in self.versions), *left]))

    def orphans(self) -> list[Document]:
        """Return the stored documents whose files have gone from the input's folders."""
        return [old for old in self._old if old.file.is_inside]

    def _as_shown(self, document: Document) -> Hashable:
        kin = document.name or self._circles[document.file]
        return document.digest and (kin, document.digest, document.shown, document.marks)

    def _as_written(self, document: Document) -> Hashable:
        if document.digest is None or (document.is_new and document.has_row):
            return None
        return self._circles[document.file], document.digest, document.own

    def _pair(self, key: Key) -> None:
        """Pair each new document with the first stored one that has its key."""
        waiting = defaultdict[Hashable, deque[Document]](deque)
        for old in self._old:
            if old.file.standing is not Standing.KEPT and (own := key(old)):
                waiting[old.corpus, old.is_listed, own].append(old)
        for new in list(self._new) if waiting else ():
            olds = waiting.get((new.corpus, new.is_listed, key(new)))
            if olds and _may_be_one(olds[0], new):
                self._join(olds.popleft(), new)

    def _join(self, old: Document, new: Document) -> None:
        self._old.pop(old, None)
        self._new.pop(new, None)
        has_same_text = old.digest is not None and old.digest == new.digest
        is_elsewhere = old.file is not new.file
        if not old.file.is_open:
            is_shown_alike = old.shown == new.shown and old.marks in (None, new.marks)
            is_same = has_same_text and (old.own == new.own or is_shown_alike)
        else:
            is_renamed = is_elsewhere or old.name != new.name
            is_same = has_same_text and old.own == new.own and not is_renamed
        if is_same:
            self.unchanged[new] = old
            return
        if old.is_whole_file and old.file.standing is Standing.PRESENT:
            raise _unclear(old, new)
        self.versions.append((old, new))

    def _leave_out(self, new: Document, reason: str) -> None:
        self._new.pop(new, None)
        self.left_out[new] = reason

    def _settle_shared_names(self) -> None:
        """Decide between documents of one name in several files, and rows of one id."""
        namesakes = defaultdict[tuple[str, bool, str | None], list[Document]](list)
        at_home = set()
        for document in [*self._old, *self._new]:
            name = document.corpus, document.is_listed, document.name
            if document.is_new or not document.file.is_open:
                namesakes[name].append(document)
            else:
                at_home.add((document.file, name))
        groups = {
            name: group
            for name, group in namesakes.items()
            if group[0].name and len(group) > 1 and group[-1].is_new
            if group[0].is_listed or len(group) == 2  # or it is a document of many pieces
        }
        compared = [group for group in groups.values() if self._replace or not group[0].is_listed]
        self._comparison.read_texts([document for group in compared for document in group])
        for name, (holder, *others) in groups.items():
            for new in others:
                if new.is_new:
                    holder = self._contest(holder, new, is_stored=(new.file, name) in at_home)

    def _contest(self, holder: Document, new: Document, *, is_stored: bool) -> Document:
        """Decide on a new document whose name has a holder, and return the holder from now on."""
        has_same_text = holder.digest == new.digest
        has_same_marks = has_same_text and holder.marks in (None, new.marks)
        is_copy = has_same_marks and (holder.own == new.own or holder.shown == new.shown)
        if new.is_listed and holder.is_new and (holder.file is new.file or not self._replace):
            self._leave_out(new, REPEATED_ID)
        elif is_copy and holder.file.is_input:
            self._leave_out(new, COPY)
        elif new.is_listed and not has_same_marks and not self._replace:
            self._leave_out(new, OTHER_MARKS if has_same_text else TAKEN_ID)
        elif not (has_same_text or self._are_alike(holder, new)):
            if new.is_listed:
                self._leave_out(new, REPEATED_ID if holder.is_new else TAKEN_ID)
            elif not is_stored and self._replace and not holder.is_new:
                raise _unlike(holder, new)
            elif not is_stored:
                self.continued.append(new)
        elif holder.file.order > new.file.order:
            self._leave_out(new, OUTDATED)
        elif not holder.is_new:
            self._join(holder, new)
            return new
        elif self._replace or is_stored:
            self._give_way(holder, new)
            return new
        else:
            raise _two_versions(holder, new)
        return holder

    def _give_way(self, earlier: Document, later: Document) -> None:
        """Leave out a new document for a later one, which inherits any predecessor."""
        self._leave_out(earlier, OUTDATED)
        olds = [old for old, new in self.versions if new is earlier]
        self.versions = [pair for pair in self.versions if pair[1] is not earlier]
        for old in filter(None, [*olds, self.unchanged.pop(earlier, None)]):
            self._join(old, later)

    def _leave_out_copies(self) -> None:
        """Leave out what another file has with the same text and fields. A file may repeat a row."""
        paired = [*self.unchanged, *(new for _, new in self.versions)]
        staying = [*(old for old in self._old if old.file.standing is Standing.KEPT), *paired]
        for key in (self._as_shown, self._as_written):
            seen = Counter[tuple[File, Hashable]]()
            holders: dict[Hashable, Document] = {}
            for document in [*staying, *self._new]:
                if own := key(document):
                    likeness = document.corpus, document.name, own
                    seen[document.file, likeness] += 1
                    holder = holders.setdefault((likeness, seen[document.file, likeness]), document)
                    if holder is not document and document in self._new:
                        self._leave_out(document, COPY)

    def _link_by_text(self) -> None:
        """Link what was edited and also moved, renamed, split or joined."""
        old = [own for own in self._old if own.file.standing is not Standing.KEPT]
        old = [own for own in old if not own.is_listed and own.size]
        new = [own for own in self._new if not own.is_listed]
        if not (old and new):
            return
        suspects = dict.fromkeys([*self._sharing_sentences(old, new), *_namesakes(old, new)])
        pairs = [pair for pair in suspects if self._may_be_linked(*pair)]
        self._comparison.read_texts({document for pair in pairs for document in pair})
        successors = defaultdict[Document, list[Document]](list)
        for earlier, later in pairs:
            # What has gone may live on in a larger document, or in several smaller ones.
            shares = self._shares(earlier, later)
            if (
                max(shares) if earlier.file.is_open or not earlier.digest else min(shares)
            ) >= _ALIKE:
                successors[earlier].append(later)
        for earlier, laters in successors.items():
            if self._comparison.share_kept([earlier], laters) >= _ALIKE:
                for later in laters:
                    self._join(earlier, later)

    def _sharing_sentences(
        self, old: list[Document], new: list[Document]
    ) -> Iterable[tuple[Document, Document]]:
        comparison = self._comparison
        digests = comparison.text.sentences(["digest"])["digest"].to_numpy()
        for corpus in {document.corpus for document in new}:
            earlier, later = (
                comparison.sentences_of(own for own in side if own.corpus == corpus)
                for side in (old, new)
            )
            twins = places_in(digests[later], digests[earlier])
            numbers = comparison.sentence_numbers
            pairs = zip(
                numbers[earlier[twins[twins >= 0]]].tolist(),
                numbers[later[twins >= 0]].tolist(),
                strict=True,
            )
            lengths = Counter(numbers[np.concatenate([earlier, later])].tolist())
            documents = {document.number: document for document in [*old, *new]}
            for pair, shared in Counter(pairs).items():
                if shared >= _FEW_SENTENCES * min(lengths[pair[0]], lengths[pair[1]]):
                    yield documents[pair[0]], documents[pair[1]]

    def _may_be_linked(self, old: Document, new: Document) -> bool:
        """A row may share its few sentences with any other by chance, unless their tables do."""
        is_kin = self._circles[old.file] is self._circles[new.file]
        may_be_chance = not (is_kin or old.is_whole_file or new.is_whole_file or not old.digest)
        return _may_be_one(old, new) and not may_be_chance

    def _adopt_edited_tables(self) -> None:
        """Take a table for the new version of one that is mostly in it, if their rows are nameless.

        Its other rows have then been deleted or edited. If it adds nothing, it is only a selection.
        """
        adding = {new.file for new in self._new if not new.name}
        adding |= {new.file for _, new in self.versions}
        shared = Counter[tuple[File, File]]()
        for old, new in [*self.versions, *((old, new) for new, old in self.unchanged.items())]:
            shared[old.file, new.file] += old.size
        heirs = {
            earlier: later
            for (earlier, later), size in shared.items()
            if not earlier.is_input and later in adding and 2 * size >= earlier.origin.size > 0
        }
        for old in self._old:
            if not (old.name or old.is_whole_file):
                old.file = heirs.get(old.file, old.file)

    def _shares(self, one: Document, other: Document) -> tuple[float, float]:
        share_kept = self._comparison.share_kept
        return share_kept([one], [other]), share_kept([other], [one])

    def _are_alike(self, holder: Document, new: Document) -> bool:
        shares = self._shares(holder, new)
        return (min(shares) if holder.digest else shares[0]) >= _ALIKE


def _may_be_one(old: Document, new: Document) -> bool:
    """Two names that the data gives are two documents, unless the first has left its file."""
    return old.file.is_open or old.name == new.name or not (old.name and new.name)


def _circles(documents: list[Document]) -> dict[File, File]:
    """Map each file to one that stands for all those which share much of their text with it."""
    sizes = Counter[File]()
    shared = Counter[tuple[File, File]]()
    holders: dict[Hashable, File] = {}
    seen = Counter[Hashable]()
    for document in documents:
        sizes[document.file] = max(document.file.origin.size, sizes[document.file])
        if document.digest:
            text = document.corpus, document.digest
            seen[document.file, document.is_new, text] += 1
            repeat = seen[document.file, document.is_new, text]
            shared[holders.setdefault((text, repeat), document.file), document.file] += (
                document.size
            )
    circles = {file: file for file in sizes}

    def head(file: File) -> File:
        while circles[file] is not file:
            file = circles[file]
        return file

    for (one, other), size in shared.items():
        if size >= _RELATED * min(sizes[one] or sizes[other], sizes[other]):
            circles[head(other)] = head(one)
    return {file: head(file) for file in circles}


def _namesakes(old: list[Document], new: list[Document]) -> Iterable[tuple[Document, Document]]:
    """Yield the pairs of files that have one name in two folders."""
    by_name = defaultdict[Hashable, list[Document]](list)
    for document in old:
        if document.is_whole_file:
            by_name[document.corpus, PurePosixPath(document.title).name].append(document)
    for document in new:
        olds = by_name.get((document.corpus, PurePosixPath(document.title).name), [])
        yield from ((earlier, document) for earlier in olds[-_MOST_NAMESAKES:])


def _unclear(old: Document, new: Document) -> InputError:
    return InputError(
        f"{new} has most of the text of {old.title}, which is stored and still in its folder, but "
        "differs in its date or its words. It could be a reprint or a correction, so nothing was "
        "changed. To keep both, index both in one command. To correct the store, delete the old "
        f"file and pass {option('replace', True)}."
    )


def _unlike(old: Document, new: Document) -> InputError:
    return InputError(
        f"{new} shares little text with the stored document of that name, from {old.file}, so "
        f"nothing was changed. If it takes its place, run `polyseme remove --in document={old.name}` "
        f"first. If it continues it, leave out {option('replace', True)}."
    )


def _two_versions(earlier: Document, later: Document) -> InputError:
    return InputError(
        f"{earlier.file} and {later.file} have two versions of the document {later.name}, so nothing "
        f"was changed. {option('replace', True)} keeps the later one."
    )
