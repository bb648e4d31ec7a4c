"""Words' saved senses, which keep their numbers and names whatever happens to the text.

A word's senses are the leaves of a tree. Lines go down it by the nearest definition or the nearest
anchor, so dividing or renaming one leaf can't move a line of another.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table, sentence_hashes, write_table
from polyseme.store.volumes import digests_of
from polyseme.store.writer import Writer
from polyseme.types import NO_MODEL, Rows, SenseSource

ROOT = -1  # the parent of the first branches
DIVIDED = 0  # the sense of a branch that has branches of its own

_SCHEMA = pa.schema({"forms": pa.list_(pa.string()), "json": pa.large_string()})


@dataclass(frozen=True, kw_only=True)
class SavedSense:
    """One meaning of a word.

    Attributes:
        number: Its identity, which no other sense of the word ever gets. It is negative for a
            cluster that has given way to senses known by their labels.
        name: What its labels and tags say.
        source: Whether it started from a definition (`tag`), a `cluster` or a `label`.
        is_candidate: Whether it holds lines that no definition fits, and nobody has named it.
        headword: The dictionary's word that it is a sense of.
        word_class: Its part of speech there.
        definition: Its definition there.
        wholes: The names of the senses that it was split from, whose labels may mean it.
    """

    number: int
    name: str
    source: SenseSource
    is_candidate: bool = False
    headword: str | None = None
    word_class: str | None = None
    definition: str | None = None
    wholes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Branch:
    """A way that lines may go.

    Attributes:
        parent: The place of the earlier branch whose lines it shares out with its siblings.
        sense: The number of the sense that its lines are in.
        entry: The dictionary's entry that it comes from, or "none of these" for what fits none.
        anchors: The keys of some lines that go this way, as those nearest to them do.
        vector: A definition and its examples in the sense axes, which scores a line's unit vector.
        offset: What is added to that score.
        barred: The forms and parts of speech, a tab apart, that the definition is not for.
    """

    parent: int = ROOT
    sense: int
    entry: str | None = None
    anchors: tuple[int, ...] = ()
    vector: tuple[float, ...] = ()
    offset: float = 0.0
    barred: tuple[str, ...] = ()


class Held(NamedTuple):
    """A line's sense, and how clearly it was in it, before an edit of others changed that."""

    key: int
    sense: int
    lead: float
    is_near: bool


@dataclass(frozen=True, kw_only=True)
class Inventory:
    """The senses of one word. One that has no branch is known only by its labels.

    Attributes:
        forms: The stored words that counted as the word when it was saved.
        senses: Its senses.
        branches: The tree.
        last_number: The highest number that a sense has had.
        held: The lines that stay as they were before the latest edit, until the next label.
        min_fit: Below this fit a line is in no defined sense.
    """

    forms: tuple[str, ...]
    senses: tuple[SavedSense, ...] = ()
    branches: tuple[Branch, ...] = ()
    last_number: int = 0
    held: tuple[Held, ...] = ()
    min_fit: float = 0.0

    @property
    def has_definitions(self) -> bool:
        """Whether its lines go by definitions, and so need the sense axes."""
        return any(branch.vector for branch in self.branches)

    def new_numbers(self, count: int) -> range:
        """Return numbers that no sense of the word has had."""
        return range(self.last_number + 1, self.last_number + 1 + count)

    def with_senses(self, added: Sequence[SavedSense]) -> "Inventory":
        """Return the inventory with more senses."""
        last_number = max([self.last_number, *(sense.number for sense in added)])
        return replace(self, senses=(*self.senses, *added), last_number=last_number)

    def meant_by(self, label: str) -> list[int]:
        """Return the places of the senses that a label may name: in full, or else loosely."""
        exact = []
        loose = []
        for place, sense in enumerate(self.senses):
            name = sense.name
            qualified = f"{name} ({sense.headword})", f"{name} (sense {sense.number})"
            without_class = name.casefold().removesuffix(f" ({sense.word_class})".casefold())
            if sense.number > 0 and label in (name, *qualified, *sense.wholes):
                exact.append(place)
            elif sense.headword and label.casefold() in (name.casefold(), without_class):
                loose.append(place)
        return exact or loose

    def with_labels(self, labels: Iterable[str]) -> "Inventory":
        """Return the inventory with a sense for each label that names none."""
        names = sorted(label for label in labels if not self.meant_by(label))
        numbered = zip(self.new_numbers(len(names)), names, strict=True)
        return self.with_senses([SavedSense(number=n, name=s, source="label") for n, s in numbered])

    def divided(
        self, whole: SavedSense, parts: Sequence[SavedSense], anchors: Sequence[Rows]
    ) -> "Inventory":
        """Return the inventory with `parts` in place of a sense, whose lines go by these keys."""
        branches = list(self.branches)
        for place, branch in enumerate(self.branches):
            if branch.sense == whole.number:
                branches[place] = replace(branch, sense=DIVIDED)
                for part, keys in zip(parts, anchors, strict=True):
                    child = Branch(sense=part.number, anchors=tuple(keys.tolist()))
                    branches.append(replace(child, parent=place, entry=branch.entry))
        others = tuple(sense for sense in self.senses if sense.number != whole.number)
        return replace(self, senses=others, branches=tuple(branches)).with_senses(parts)

    def of_entries(self, entries: Collection[str]) -> "Inventory":
        """Return the inventory with only the branches that come from these entries."""
        places = {ROOT: ROOT}
        branches: list[Branch] = []
        for place, branch in enumerate(self.branches):
            if branch.entry in entries:
                places[place] = len(branches)
                branches.append(replace(branch, parent=places[branch.parent]))
        return replace(self, branches=tuple(branches))


def keys_of(snapshot: Snapshot, rows: Rows, sentences: Rows | None = None) -> Rows:
    """Return what saved senses know some usages by, in any view and whatever else changes."""
    if sentences is None:
        sentences = sentence_hashes(snapshot.table(rows, ["digest", "start"]))
    if snapshot.manifest.encoder.model != NO_MODEL:
        return sentences
    # Vectors made elsewhere may all have come with the same stand-in for a text.
    return digests_of(snapshot.table(rows, ["id"])["id"].to_pylist()).view(np.int64) ^ sentences


def saved_inventory(snapshot: Snapshot, forms: Sequence[str]) -> Inventory | None:
    """Return the saved senses of a word. Should lemmas have joined, its commonest form decides."""
    rows = _rows_by_form(snapshot)
    saved = [form for form in forms if form in rows]
    if not saved:
        return None
    row = rows[max(saved, key=snapshot.vocabulary.counts.__getitem__)]
    return msgspec.json.decode(_table(snapshot)["json"][row].as_py(), type=Inventory)


def saved_inventories(snapshot: Snapshot) -> Iterator[Inventory]:
    """Yield the saved senses of every word."""
    for text in _table(snapshot)["json"]:
        yield msgspec.json.decode(text.as_py(), type=Inventory)


def count_inventories(snapshot: Snapshot) -> int:
    """Count the words that have saved senses."""
    part = snapshot.manifest.senses
    return len(read_table(snapshot.root, part, ["forms"])) if part else 0


def saved_forms(snapshot: Snapshot) -> list[str]:
    """Return the stored words that have saved senses."""
    return list(_rows_by_form(snapshot))


def stage_inventories(
    writer: Writer, inventories: Sequence[Inventory], dropped: Sequence[str] = ()
) -> None:
    """Have the next commit save these senses, and forget those of the `dropped` forms."""
    if not (inventories or dropped):
        return
    snapshot = writer.snapshot()
    old = _table(snapshot)
    rows = _rows_by_form(snapshot)
    forms = [*dropped, *(form for inventory in inventories for form in inventory.forms)]
    outdated = {rows[form] for form in forms if form in rows}
    kept = old.take(pa.array([row for row in range(len(old)) if row not in outdated], pa.int64()))
    texts = [msgspec.json.encode(inventory).decode() for inventory in inventories]
    added = pa.table([[inventory.forms for inventory in inventories], texts], schema=_SCHEMA)
    if not added.equals(old.take(pa.array(sorted(outdated), pa.int64()))):
        table = pa.concat_tables([kept, added])
        writer.stage(senses=write_table(writer.root, "senses", table) if len(table) else None)


def _table(snapshot: Snapshot) -> pa.Table:
    def read() -> pa.Table:
        part = snapshot.manifest.senses
        return read_table(snapshot.root, part).cast(_SCHEMA) if part else _SCHEMA.empty_table()

    return snapshot.memoised("inventories", read)


def _rows_by_form(snapshot: Snapshot) -> dict[str, int]:
    def gather() -> dict[str, int]:
        forms = _table(snapshot)["forms"]
        rows = pc.list_parent_indices(forms).to_pylist()
        return dict(zip(pc.list_flatten(forms).to_pylist(), rows, strict=True))

    return snapshot.memoised("inventories by form", gather) if snapshot.manifest.senses else {}
