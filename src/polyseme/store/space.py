"""The vectors of one view in one snapshot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.store.manifest import FULL, ViewSpec
from polyseme.store.masks import Masks
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.transform import Transform, as_stored
from polyseme.types import Rows, Vectors

Key = TypeVar("Key")

_BATCH_VALUES = 1 << 25


class VectorSpace:
    """The vectors of one view in one snapshot, read as float32."""

    def __init__(self, snapshot: Snapshot, view: str | None = None) -> None:
        self.snapshot = snapshot
        self.spec = snapshot.manifest.view(view)
        self._stored = snapshot.manifest.view(FULL) if self.spec.masks else self.spec
        self._transform = Transform.load(snapshot.root, self.spec.transform)
        self.masks: Masks | None = None
        if self.spec.masks:
            self.masks = Masks.load(snapshot.root, self.spec.masks, self._stored.axes)

    @property
    def width(self) -> int:
        """The length of a vector, masked axes included."""
        return self.masks.kept.shape[1] if self.masks else self.spec.axes

    @property
    def stored_width(self) -> int:
        """The length of a vector as it is read, before any projection."""
        return self._stored.axes

    def unmasked(self, purpose: str) -> "VectorSpace":
        """Return this view, and refuse one of masks, which serve only to disambiguate."""
        if self.masks is None:
            return self
        others = listing(view.name for view in self.snapshot.manifest.views if not view.masks)
        raise InputError(
            f"The view {self.spec.name} holds sense masks, which can't serve {purpose}. "
            f"Name one of these with `polyseme set-default` or {option('view')}: {others}."
        )

    def project(self, full: Vectors) -> Vectors:
        """Bring an encoder's output into this view."""
        return self._transform.apply(as_stored(full))

    def vectors(self, rows: Rows) -> Vectors:
        """Read the vectors of `rows`, in the order given."""
        if not len(rows):
            return np.empty((0, self._stored.axes), np.float32)
        return self._transform.decode(self.snapshot.stored(self._stored.name, rows))

    def blocks(self, rows: Rows | range | None = None) -> Iterator[Vectors]:
        """Yield every vector, or those of `rows`, in pieces."""
        return map(self.vectors, self.snapshot.blocks() if rows is None else in_blocks(rows))

    def grouped(self, groups: Iterable[tuple[Key, Rows]]) -> Iterator[tuple[Key, Vectors]]:
        """Yield each group's vectors. Neighbouring words share chunks, so many are read at once."""
        for batch in batches(groups, _BATCH_VALUES // self._stored.axes):
            keys, rows = zip(*batch, strict=True)
            vectors = self.vectors(np.concatenate(rows))
            yield from zip(keys, np.split(vectors, group_ends(rows)[:-1]), strict=True)


class UnsavedVectorSpace(VectorSpace):
    """A view that is not stored. It gives the very vectors that saving it would."""

    def __init__(
        self,
        base: VectorSpace,
        spec: ViewSpec,
        convert: Callable[[Vectors], Vectors] = np.asarray,
        masks: Masks | None = None,
    ) -> None:
        super().__init__(base.snapshot, FULL)
        self.spec = spec
        self.masks = masks
        self._base = base
        self._convert = convert

    def project(self, full: Vectors) -> Vectors:
        return self._convert(self._base.project(full))

    def vectors(self, rows: Rows) -> Vectors:
        return self._convert(self._base.vectors(rows))


def batches(groups: Iterable[tuple[Key, Rows]], size: int) -> Iterator[list[tuple[Key, Rows]]]:
    """Gather whole groups until they hold `size` rows."""
    batch = []
    count = 0
    for key, rows in groups:
        batch.append((key, rows))
        count += len(rows)
        if count >= size:
            yield batch
            batch = []
            count = 0
    if batch:
        yield batch


def group_ends(groups: Sequence[Rows]) -> Rows:
    """Return where each group ends once they are all joined."""
    return np.cumsum([len(rows) for rows in groups], dtype=np.int64)
