"""Words' saved senses, which keep their numbers and names whatever happens to the text.

A word's senses are the leaves of a tree. Lines go down it by the nearest definition or the nearest
anchor, so dividing or renaming one leaf can't move a line of another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table, write_table
from polyseme.store.writer import Writer
from polyseme.types import SenseSource

ROOT = -1  # the parent of the first branches
DIVIDED = 0  # the sense of a branch that has branches of its own

_TEXT = pa.string()
_SENSE = {"number": pa.int32(), "name": _TEXT, "source": _TEXT, "is_candidate": pa.bool_()}
_SENSE |= dict.fromkeys(["headword", "word_class", "definition"], _TEXT)
_SENSE |= {"wholes": pa.list_(_TEXT)}
_BRANCH = {"parent": pa.int32(), "sense": pa.int32(), "anchors": pa.list_(pa.int64())}
_BRANCH |= {"vector": pa.list_(pa.float32()), "offset": pa.float64(), "barred": pa.list_(_TEXT)}
_INVENTORIES = pa.schema(
    {
        "forms": pa.list_(_TEXT),
        "senses": pa.list_(pa.struct(_SENSE)),
        "branches": pa.list_(pa.struct(_BRANCH)),
        "last_number": pa.int32(),
        "entries": _TEXT,
        "min_fit": pa.float64(),
    }
)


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
    """A way that lines may go. Beside definitions, a branch with no vector takes what fits none.

    Attributes:
        parent: The place of the earlier branch whose lines it shares out with its siblings.
        sense: The number of the sense that its lines are in.
        anchors: The keys of some lines that go this way, as those nearest to them do.
        vector: A definition and its examples in the sense axes, which scores a line's unit vector.
        offset: What is added to that score.
        barred: The forms and parts of speech, a tab apart, that the definition is not for.
    """

    parent: int = ROOT
    sense: int
    anchors: tuple[int, ...] = ()
    vector: tuple[float, ...] = ()
    offset: float = 0.0
    barred: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Inventory:
    """The senses of one word. One that has no branch is known only by its labels.

    Attributes:
        forms: The stored words that counted as the word when it was saved.
        senses: Its senses.
        branches: The tree.
        last_number: The highest number that a sense has had.
        entries: A digest of the dictionary's entries that it was made from, if any.
        min_fit: Below this fit a line is in no defined sense.
    """

    forms: tuple[str, ...]
    senses: tuple[SavedSense, ...] = ()
    branches: tuple[Branch, ...] = ()
    last_number: int = 0
    entries: str | None = None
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


def saved_inventory(snapshot: Snapshot, forms: Sequence[str]) -> Inventory | None:
    """Return the saved senses of a word. Should lemmas have joined, its commonest form decides."""
    rows = _rows_by_form(snapshot)
    saved = [form for form in forms if form in rows]
    if not saved:
        return None
    row = rows[max(saved, key=snapshot.vocabulary.counts.__getitem__)]
    (fields,) = _table(snapshot).slice(row, 1).to_pylist()
    return msgspec.convert(fields, Inventory)


def saved_forms(snapshot: Snapshot) -> list[str]:
    """Return the stored words that have saved senses."""
    return list(_rows_by_form(snapshot))


def stage_inventories(
    writer: Writer, inventories: Sequence[Inventory], dropped: Iterable[str] = ()
) -> None:
    """Have the next commit save these senses, and forget those of the `dropped` forms."""
    snapshot = writer.snapshot()
    old = _table(snapshot)
    rows = _rows_by_form(snapshot)
    forms = [*dropped, *(form for inventory in inventories for form in inventory.forms)]
    outdated = {rows[form] for form in forms if form in rows}
    kept = old.take(pa.array([row for row in range(len(old)) if row not in outdated], pa.int64()))
    added = pa.Table.from_pylist(msgspec.to_builtins(inventories), _INVENTORIES)
    if not added.equals(old.take(pa.array(sorted(outdated), pa.int64()))):
        table = pa.concat_tables([kept, added])
        writer.stage(senses=write_table(writer.root, "senses", table) if len(table) else None)


def _table(snapshot: Snapshot) -> pa.Table:
    def read() -> pa.Table:
        part = snapshot.manifest.senses
        table = read_table(snapshot.root, part) if part else _INVENTORIES.empty_table()
        return table.cast(_INVENTORIES).combine_chunks()

    return snapshot.memoised("inventories", read)


def _rows_by_form(snapshot: Snapshot) -> dict[str, int]:
    def gather() -> dict[str, int]:
        forms = _table(snapshot)["forms"]
        rows = pc.list_parent_indices(forms).to_pylist()
        return dict(zip(pc.list_flatten(forms).to_pylist(), rows, strict=True))

    return snapshot.memoised("inventories by form", gather)
