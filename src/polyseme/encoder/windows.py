"""From character spans to the word pieces that a model reads, and the ones to pool.

A window is one input of the model: a whole text, or as much of a long text as the model can read.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyseme.types import Rows, Span, Target

_STRIDES_PER_WINDOW = 4


@dataclass
class Window:
    """One input of the model, and where its targets are."""

    ids: list[int]
    # For each target, by its number in the request, the positions of its pieces in `ids`.
    targets: dict[int, Rows] = field(default_factory=dict)


class Pieces(NamedTuple):
    """A text's word pieces, with the offsets of their characters."""

    ids: list[int]
    starts: Rows
    ends: Rows

    def overlapping(self, spans: Sequence[Span]) -> Rows:
        """Return the positions of the pieces that share a character with any of `spans`."""
        overlaps = [(self.starts < end) & (self.ends > start) for start, end in spans]
        return np.flatnonzero(np.logical_or.reduce(overlaps))


class Splitter(ABC):
    """A way to cut texts into pieces, and the pieces into windows of at most `max_pieces`.

    Each window begins with the ids `prefix` and ends with `suffix`, such as BERT's [CLS] and [SEP].
    """

    def __init__(
        self, max_pieces: int, prefix: Sequence[int] = (), suffix: Sequence[int] = ()
    ) -> None:
        self._prefix = list(prefix)
        self._suffix = list(suffix)
        self._capacity = max_pieces - len(prefix) - len(suffix)  # for the text's own pieces

    @abstractmethod
    def pieces(self, text: str) -> Pieces:
        """Cut a text into its pieces."""

    def windows(self, targets: Sequence[Target]) -> list[Window]:
        """Return a window for each distinct text, or overlapping ones for a text that is too long.

        A target without pieces is in no window.
        """
        spans_by_text: dict[str, dict[int, Sequence[Span]]] = {}
        for number, target in enumerate(targets):
            spans_by_text.setdefault(target.text, {})[number] = target.spans
        windows: list[Window] = []
        for text, spans_by_target in spans_by_text.items():
            windows.extend(self._windows_of_text(text, spans_by_target))
        return windows

    def _windows_of_text(
        self, text: str, spans_by_target: dict[int, Sequence[Span]]
    ) -> list[Window]:
        pieces = self.pieces(text)
        windows_by_start: dict[int, Window] = {}
        for number, spans in spans_by_target.items():
            positions = pieces.overlapping(spans)
            if len(positions) == 0:
                continue
            start = self._window_start(positions, len(pieces.ids))
            end = start + self._capacity
            if start not in windows_by_start:
                ids = self._prefix + pieces.ids[start:end] + self._suffix
                windows_by_start[start] = Window(ids)
            inside = positions[positions < end]
            windows_by_start[start].targets[number] = inside - start + len(self._prefix)
        return list(windows_by_start.values())

    def _window_start(self, positions: Rows, text_length: int) -> int:
        """Return the first piece of the window that has the target at `positions` near its centre.

        Windows start on a grid, so that targets share them but never affect each other's context.
        """
        if text_length <= self._capacity:
            return 0
        first = int(positions[0])
        last = int(positions[-1])
        centred = (first + last) / 2 - self._capacity / 2
        stride = max(1, self._capacity // _STRIDES_PER_WINDOW)
        start = round(centred / stride) * stride
        # Hold the whole target, or the beginning of one that is longer than a window.
        start = max(start, last + 1 - self._capacity)
        start = min(start, first)
        # Stay inside the text.
        start = max(start, 0)
        return min(start, text_length - self._capacity)
