"""From character spans to the windows of word pieces that a model reads, and their batches.

A window is one input of the model: a whole text, or as much of a long text as the model can read.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor

from polyseme.encoder.base import Encoded
from polyseme.encoder.hardware import is_out_of_memory
from polyseme.errors import ModelError, option
from polyseme.text.words import plain_targets
from polyseme.types import Combine, Span, Target, Vectors

_STRIDES_PER_WINDOW = 4


@dataclass
class Window:
    """One input of the model, and where its targets are."""

    ids: list[int]
    # For each target, by its number in the request, the positions of its pieces in `ids`.
    targets: dict[int, Sequence[int]] = field(default_factory=dict)
    unknown: list[int] = field(default_factory=list)  # the targets made only of the unknown piece


class Pieces:
    """A text's word pieces, with the offsets of their characters."""

    def __init__(self, ids: list[int], spans: Sequence[Span]) -> None:
        self.ids = ids
        self._spans = spans
        # Offsets need not ascend, but these bounds do, so they can be searched.
        self._latest_end_so_far = list(accumulate((end for _, end in spans), max))
        self._earliest_start_left = list(accumulate((start for start, _ in spans[::-1]), min))[::-1]

    def overlapping(self, spans: Sequence[Span]) -> list[int]:
        """Return the positions of the pieces that share a character with any of `spans`."""
        positions = set()
        for start, end in spans:
            if start == end:  # its characters were all invisible
                continue
            first = bisect_right(self._latest_end_so_far, start)
            for position in range(first, bisect_left(self._earliest_start_left, end)):
                its_start, its_end = self._spans[position]
                if its_start < end and its_end > start:
                    positions.add(position)
        return sorted(positions)


class Splitter(ABC):
    """A way to cut texts into pieces, and the pieces into windows of at most `max_pieces`.

    Each window begins with the ids `prefix` and ends with `suffix`, such as BERT's [CLS] and [SEP].
    """

    _unknown_id: int | None = None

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
        """Return the model's inputs, in plain spelling. A target without pieces is in none."""
        return self._windows(plain_targets(targets))

    def _windows(self, targets: Sequence[Target]) -> list[Window]:
        """Return a window for each distinct text, or overlapping ones if it is too long."""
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
            if not positions:
                continue
            start = self._window_start(positions, len(pieces.ids))
            end = start + self._capacity
            if start not in windows_by_start:
                ids = self._prefix + pieces.ids[start:end] + self._suffix
                windows_by_start[start] = Window(ids)
            shift = len(self._prefix) - start
            inside = [position + shift for position in positions if position < end]
            windows_by_start[start].targets[number] = inside
            if self._is_unknown(pieces, positions):
                windows_by_start[start].unknown.append(number)
        return list(windows_by_start.values())

    def _is_unknown(self, pieces: Pieces, positions: list[int]) -> bool:
        return all(pieces.ids[position] == self._unknown_id for position in positions)

    def _window_start(self, positions: list[int], text_length: int) -> int:
        """Return the first piece of the window that has the target at `positions` near its centre.

        Windows start on a grid, so that targets share them but never affect each other's context.
        """
        if text_length <= self._capacity:
            return 0
        first = positions[0]
        last = positions[-1]
        centred = (first + last) / 2 - self._capacity / 2
        stride = max(1, self._capacity // _STRIDES_PER_WINDOW)
        start = round(centred / stride) * stride
        # Hold the whole target, or the beginning of one that is longer than a window.
        start = max(start, last + 1 - self._capacity)
        start = min(start, first)
        # Stay inside the text.
        start = max(start, 0)
        return min(start, text_length - self._capacity)


def batch_by_length(windows: list[Window], budget: int) -> Iterator[list[Window]]:
    """Yield batches of like length, the longest first, of at most `budget` pieces with padding."""
    batch: list[Window] = []
    for window in sorted(windows, key=lambda window: -len(window.ids)):
        if batch and (len(batch) + 1) * len(batch[0].ids) > budget:
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch


def run_batches(
    windows: list[Window], budget: int, run: Callable[[list[Window]], Vectors]
) -> Iterator[tuple[list[Window], Vectors]]:
    """Run batches of up to `budget` pieces, and halve them whenever memory runs out.

    The next call starts from the whole budget again, since memory may have been freed by then.
    """
    waiting = deque(batch_by_length(windows, budget))
    while waiting:
        batch = waiting.popleft()
        try:
            vectors = run(batch)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise ModelError(
                    "There is too little free memory for one sentence. Close other programs, or "
                    f"on a GPU use {option('device', 'cpu')}."
                ) from error
            remaining = list(chain(batch, *waiting))
            smaller_budget = len(batch) * len(batch[0].ids) // 2  # the first is the longest
            waiting = deque(batch_by_length(remaining, smaller_budget))
        else:
            yield batch, vectors


def in_order_of_targets(
    batches: Iterable[tuple[list[Window], Vectors]],
    shape: tuple[int, int],
    advance: Callable[[int], None] | None,
) -> Encoded:
    """Gather the vectors of each batch's targets in one array of shape (targets, axes)."""
    encoded = Encoded(np.zeros(shape, np.float32), found=np.zeros(shape[0], np.bool_))
    for batch, vectors in batches:
        numbers = [number for window in batch for number in window.targets]
        encoded.vectors[numbers] = vectors
        encoded.found[numbers] = True
        encoded.unknown[[number for window in batch for number in window.unknown]] = True
        if advance:
            advance(len(numbers))
    return encoded


def combine_layers(layers: list[Tensor], combine: Combine) -> Tensor:
    """Concatenate or average matrices of shape (vectors, width), one for each layer."""
    if combine == "concat":
        return torch.cat(layers, dim=1)
    return torch.stack(layers).mean(dim=0)
