"""From character spans to the word pieces that a model reads and the ones to pool."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from polyseme.types import Rows, Target


@dataclass
class Window:
    """One input of the model, and the positions in it of each target's pieces."""

    ids: list[int]
    targets: dict[int, Rows] = field(default_factory=dict)


class Splitter(ABC):
    def __init__(
        self, max_pieces: int, prefix: Sequence[int] = (), suffix: Sequence[int] = ()
    ) -> None:
        self._prefix, self._suffix = list(prefix), list(suffix)
        self._room = max_pieces - len(prefix) - len(suffix)

    @abstractmethod
    def pieces(self, text: str) -> tuple[list[int], Rows, Rows]:
        """The ids of the text's pieces, where each starts, and where each ends."""

    def windows(self, targets: Sequence[Target]) -> list[Window]:
        """Each distinct text once, or in overlapping windows if it is too long for the model."""
        by_text: dict[str, list[int]] = {}
        for number, target in enumerate(targets):
            by_text.setdefault(target.text, []).append(number)
        windows: list[Window] = []
        for text, numbers in by_text.items():
            ids, starts, ends = self.pieces(text)
            by_first: dict[int, Window] = {}
            for number in numbers:
                overlaps = [(starts < e) & (ends > s) for s, e in targets[number].spans]
                pieces = np.flatnonzero(np.logical_or.reduce(overlaps))
                if not len(pieces):
                    continue
                first = self._window_start(pieces, len(ids))
                if first not in by_first:
                    content = ids[first : first + self._room]
                    by_first[first] = Window(self._prefix + content + self._suffix)
                inside = pieces[pieces < first + self._room]
                by_first[first].targets[number] = inside - first + len(self._prefix)
            windows.extend(by_first.values())
        return windows

    def _window_start(self, pieces: Rows, length: int) -> int:
        """Near-centred on a grid, so that targets share windows but never affect each other's."""
        if length <= self._room:
            return 0
        stride = max(1, self._room // 4)
        first, last = int(pieces[0]), int(pieces[-1])
        start = round(((first + last) / 2 - self._room / 2) / stride) * stride
        start = min(max(start, last + 1 - self._room), first)
        return min(max(start, 0), length - self._room)


def batch_by_length(windows: list[Window], budget: int) -> Iterator[list[Window]]:
    """Batches of like length, longest first, of at most `budget` pieces with their padding."""
    batch: list[Window] = []
    for window in sorted(windows, key=lambda window: -len(window.ids)):
        if batch and (len(batch) + 1) * len(batch[0].ids) > budget:
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch
