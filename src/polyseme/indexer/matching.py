"""Knowing a document again: which new one is a copy, a new version, or another document.

The aim is the store that indexing all the inputs afresh would give, with no work lost. Evidence is
taken in order of weight: a name that the data gives, the very same text, the same place, and
lastly much of the same text. Where it leaves a doubt, the job stops.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from polyseme.errors import InputError, option
from polyseme.indexer import likeness
from polyseme.indexer.documents import Comparison, Document
from polyseme.indexer.files import File, Standing
from polyseme.indexer.likeness import Pair
from polyseme.text.versions import share_kept

REPEATED_ID = "an earlier usage in the input has its id"
TAKEN_ID = "another usage in the corpus has its id"
COPY = "it is stored from another file"
OUTDATED = "a later file has another version of it"
OTHER_MARKS = "it is stored with another word or sense"
SKIPPED = {REPEATED_ID, TAKEN_ID}  # the reasons that make a row a bad one

_ALIKE = 0.6  # the share of each other's text that two versions have
_MOST_VERSIONS = 8
_FEW_CHARACTERS = 20  # which two documents with an id such as `1` may share by chance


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
        self.versions: list[Pair] = []
        self.left_out: dict[Document, str] = {}
        self.continued: list[Document] = []
        self._comparison = comparison
        self._replace = replace
        self._read = [new for new in comparison.new if new.file.standing is Standing.READ]
        # Those that are not yet accounted for, in order.
        self._old = dict.fromkeys(comparison.old)
        self._new = dict.fromkeys(self._read)
        self._circles = likeness.circles_of(comparison, [*self._old, *self._new])

        self._settle_shared_names()
        # The same text: where it was, under its name, or with its fields.
        self._pair(lambda own: own.digest and (own.file, own.name, own.digest, own.as_written))
        self._pair(lambda own: own.digest and (own.file, own.name, own.digest))
        self._pair(lambda own: own.digest and own.name and (own.name, own.digest))
        self._pair(self._as_shown)
        self._pair(lambda own: not (own.is_new and own.is_annotated) and self._as_written(own))
        self._pair(lambda own: own.may_have_moved and own.digest and (own.digest, own.as_written))
        self._leave_out_copies()
        # Other fields, and then other text.
        self._pair(lambda own: own.digest and (self._circles[own.file], own.digest))
        self._pair(lambda own: (own.name or own.is_whole_file) and (own.file, own.name))
        self._pair(lambda own: own.may_have_moved and own.name)
        self._link_by_text()
        self._pair(lambda own: not own.is_row and (own.file, own.title))
        self._follow_renamed_files()

    def coming(self) -> list[Document]:
        """Return the new documents that are stored, be they versions or additions."""
        return [new for new in self._read if new not in self.unchanged and new not in self.left_out]

    def going(self, *, sync: bool) -> list[Document]:
        """Return the stored documents that are replaced, or have left their files."""
        replaced = dict.fromkeys(old for old, _ in self.versions)
        left = [old for old in self._old if old.file.standing is Standing.READ]
        return [*replaced, *left, *(self.orphans() if sync else ())]

    def orphans(self) -> list[Document]:
        """Return the stored documents whose files have gone from the input's folders."""
        return [old for old in self._old if old.file.is_inside]

    def _as_shown(self, document: Document) -> Hashable:
        kin = document.name or self._circles[document.file]
        return document.digest and (kin, document.digest, document.as_shown, document.marks)

    def _as_written(self, document: Document) -> Hashable:
        kin = self._circles[document.file]
        return document.digest and (kin, document.digest, document.as_written)

    def _pair(self, key: Callable[[Document], Hashable]) -> None:
        """Pair each new document with the first stored one that has its key, if that is true."""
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
        if old.is_same_in_place(new) if old.file.is_open else old.is_copied_by(new):
            self.unchanged[new] = old
        elif old.is_whole_file and old.file.standing is Standing.PRESENT:
            raise _reprint_or_correction(old, new)
        else:
            self.versions.append((old, new))

    def _leave_out(self, new: Document, reason: str) -> None:
        self._new.pop(new, None)
        self.left_out[new] = reason

    def _settle_shared_names(self) -> None:
        """Decide between documents of one name in several files, and rows of one id."""
        namesakes = defaultdict[Hashable, list[Document]](list)
        at_home = set()
        for own in [*self._old, *self._new]:
            if not own.is_new and own.file.is_open:
                at_home.add(_home_of(own))
            elif own.name:
                namesakes[own.corpus, own.is_listed, own.name].append(own)
        groups = [group for group in namesakes.values() if len(group) > 1 and group[-1].is_new]
        # A document of many pieces, or of two stored ones, goes on from file to file.
        groups = [g for g in groups if g[0].is_listed or (g[1].is_new and len(g) <= _MOST_VERSIONS)]
        self._comparison.read_texts(
            own for group in groups if len({own.digest for own in group}) > 1 for own in group
        )
        for holder, *others in groups:
            for new in filter(lambda own: own.is_new, others):
                holder = self._contest(holder, new, is_stored=_home_of(new) in at_home)

    def _contest(self, holder: Document, new: Document, *, is_stored: bool) -> Document:
        """Decide on a new document whose name has a holder, and return the holder from now on."""
        if reason := self._reason_against(holder, new, is_stored=is_stored):
            self._leave_out(new, reason)
            return holder
        may_be_chance = holder.is_new and not self._replace and new.size < _FEW_CHARACTERS
        if may_be_chance or not self._are_alike(holder, new):
            if not is_stored and self._replace and not holder.is_new:
                raise _replacement_or_sequel(holder, new)
            if not is_stored:
                self.continued.append(new)
            return holder
        if holder.file.order > new.file.order:
            self._leave_out(new, OUTDATED)
            return holder
        if not holder.is_new:
            self._join(holder, new)
        elif self._replace or is_stored:
            self._give_way(holder, new)
        else:
            raise _two_versions(holder, new)
        return new

    def _reason_against(self, holder: Document, new: Document, *, is_stored: bool) -> str | None:
        """Say why a document is left out, rather than taken as a version or a sequel."""
        if new.is_listed and holder.is_new and (holder.file is new.file or not self._replace):
            return REPEATED_ID
        if holder.file.is_input and holder.is_copied_by(new):
            return COPY
        if not new.is_listed:
            return None
        if holder.digest == new.digest:
            return None if self._replace or holder.marks in (None, new.marks) else OTHER_MARKS
        # Where both files are meant to stay, or the row is stored under another id, they clash.
        may_be_mended = self._replace or not (holder.file.is_input or new.file.is_unchanged)
        if may_be_mended and (holder.is_new or not is_stored) and self._are_alike(holder, new):
            return None
        return REPEATED_ID if holder.is_new else TAKEN_ID

    def _give_way(self, earlier: Document, later: Document) -> None:
        """Leave out a new document for a later one, which inherits any predecessor."""
        self._leave_out(earlier, OUTDATED)
        olds = [old for old, new in self.versions if new is earlier]
        self.versions = [(old, new) for old, new in self.versions if new is not earlier]
        for old in filter(None, [*olds, self.unchanged.pop(earlier, None)]):
            self._join(old, later)

    def _leave_out_copies(self) -> None:
        """Leave out what another file has with the same text and fields. One may repeat a row."""
        kept = [old for old in self._old if old.file.standing is Standing.KEPT]
        staying = [*kept, *self.unchanged, *(new for _, new in self.versions)]
        for key in (self._as_shown, self._as_written) if self._new else ():
            turns = Counter[Hashable]()
            holders: dict[Hashable, Document] = {}
            for document in [*staying, *sorted(self._new, key=_likeness_to_a_copy)]:
                if own := key(document):
                    content = document.corpus, document.name, own
                    turns[document.file, content] += 1
                    holder = holders.setdefault((content, turns[document.file, content]), document)
                    is_apart = document.is_annotated and key == self._as_written
                    if holder is not document and document in self._new and not is_apart:
                        self._leave_out(document, COPY)

    def _link_by_text(self) -> None:
        """Link what was edited and also moved, renamed, split or joined."""
        comparison = self._comparison
        edited = [(old, new) for old, new in self.versions if old.digest != new.digest]
        partners = dict(edited) | {new: old for old, new in edited}
        pairs = [
            (old, new)
            for old, new in self._suspects(edited)
            if not (old in partners and new in partners) and self._may_be_linked(old, new)
        ]
        comparison.read_texts(own for pair in [*pairs, *edited] for own in pair if pairs)

        def unexplained(own: Document) -> Counter[str]:
            explained = comparison.texts_of([partners[own]] if own in partners else [])
            return comparison.texts_of([own]) - explained

        def is_part(one: Document, other: Document) -> bool:
            return one not in partners and self._is_in(unexplained(one), unexplained(other))

        successors = defaultdict[Document, list[Document]](list)
        for old, new in pairs:
            # What has gone may live on in a larger document, or in several smaller ones.
            enough = any if old.file.is_open or not old.digest else all
            if enough(is_part(*pair) for pair in ((old, new), (new, old))):
                successors[old].append(new)
        for old, news in successors.items():
            if old in partners or self._is_in(unexplained(old), comparison.texts_of(news)):
                for new in news:
                    self._join(old, new)

    def _suspects(self, edited: list[Pair]) -> list[Pair]:
        """Return the pairs that may be alike, without comparing all with all."""
        olds = [own for own in self._old if own.size and own.file.standing is not Standing.KEPT]
        olds += (old for old, _ in edited if old.file.is_open)
        news = [*self._new, *(new for _, new in edited)]
        if not (olds and news):
            return []
        running = [[own for own in side if not own.is_listed] for side in (olds, news)]
        pairs = [*likeness.sharing_sentences(self._comparison, *running)]
        pairs += likeness.sharing_names(*running)

        # A row without a name may be one sentence, and that may be what has changed.
        old_rows, new_rows = (
            [own for own in side if own.is_row and not own.name] for side in (olds, news)
        )
        new_circles = {self._circles[new.file] for new in new_rows}
        old_rows = [own for own in old_rows if self._circles[own.file] in new_circles]
        old_rows = [own for own in old_rows if not own.file.is_input]
        pairs += likeness.sharing_words(self._comparison, old_rows, new_rows)
        return list(dict.fromkeys(pairs))

    def _may_be_linked(self, old: Document, new: Document) -> bool:
        """A row may share its few sentences with any other by chance, unless their tables do."""
        is_kin = self._circles[old.file] is self._circles[new.file]
        is_certain = old.file.is_input or not old.digest  # to have left its file, or to be a part
        is_telling = is_kin or is_certain or old.is_whole_file or new.is_whole_file
        return is_telling and old.is_listed == new.is_listed and _may_be_one(old, new)

    def _follow_renamed_files(self) -> None:
        """Take a file for the new version of one that is mostly in it, and lacks the rest."""
        found = defaultdict[File, Counter[File]](Counter)
        for new, old in ({new: old for old, new in self.versions} | self.unchanged).items():
            found[old.file][new.file] += old.size
        heirs = {}
        for file, sizes in found.items():
            ((heir, _),) = sizes.most_common(1)
            if 2 * sizes.total() >= file.stored_size > 0 and file.may_have_become(heir):
                heirs[file] = heir
        lacking = {old.file for old in self._old}
        for old in self._comparison.old:
            if old.file in lacking:
                old.file = heirs.get(old.file, old.file)

    def _are_alike(self, holder: Document, new: Document) -> bool:
        if holder.digest == new.digest:
            return True
        before, after = (self._comparison.texts_of([own]) for own in (holder, new))
        return self._is_in(before, after) and (not holder.digest or self._is_in(after, before))

    def _is_in(self, texts: Counter[str], others: Counter[str]) -> bool:
        return share_kept(texts, others, self._comparison.language) >= _ALIKE


def with_remedy(reason: str) -> str:
    """Add to the reason for a skip what the user can do."""
    if reason != TAKEN_ID:
        return reason
    return (
        f"{reason} (choose another {option('corpus')}, or mend it with {option('replace', True)})"
    )


def _likeness_to_a_copy(document: Document) -> tuple[bool, int]:
    """A copy is missing from the metadata table, and has a longer name, as `a (1).txt` has."""
    return not document.is_annotated, len(document.title) if document.is_whole_file else 0


def _home_of(document: Document) -> Hashable:
    """Return what a document has in common with its stored self, while it stays in its file."""
    return document.file, document.corpus, document.digest if document.is_listed else document.name


def _may_be_one(old: Document, new: Document) -> bool:
    """Two names that the data gives are two documents, unless the first has left its file."""
    return old.file.is_open or old.name == new.name or not (old.name and new.name)


def _reprint_or_correction(old: Document, new: Document) -> InputError:
    return InputError(
        f"{new} has most of the text of {old.title}, which is stored and still in its folder, but "
        "differs in its date or its words. It could be a reprint or a correction, so nothing was "
        "changed. To keep both, index both in one command. To correct the store, delete the old "
        f"file and pass {option('replace', True)}."
    )


def _replacement_or_sequel(old: Document, new: Document) -> InputError:
    return InputError(
        f"{new} shares little text with the stored document of that name, from {old.file}, so "
        "nothing was changed. If it takes its place, first run `polyseme remove --in "
        f"document={old.name}`. If it continues it, leave out {option('replace', True)}."
    )


def _two_versions(earlier: Document, later: Document) -> InputError:
    return InputError(
        f"{earlier.file} and {later.file} have two versions of the document {later.name}, so "
        f"nothing was changed. {option('replace', True)} keeps the later one."
    )
