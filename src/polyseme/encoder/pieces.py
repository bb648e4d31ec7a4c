"""From character spans to the word pieces that a model reads and the ones to pool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polyseme.types import Rows, Span, Target

_SPACE_MARKS = "▁ "


@dataclass
class Window:
    """One input of the model, and the positions in it of each target's pieces."""

    ids: list[int]
    targets: dict[int, Rows] = field(default_factory=dict)


class Splitter:
    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # a literal "[SEP]" is ordinary text
        self._unknown = tokenizer.unk_token_id
        self._special = set(tokenizer.all_special_ids) - {self._unknown}
        framed = self._backend.encode("a")
        content = [i for i, special in enumerate(framed.special_tokens_mask) if not special]
        self._prefix, self._suffix = framed.ids[: content[0]], framed.ids[content[-1] + 1 :]
        self._room = max_pieces - len(self._prefix) - len(self._suffix)

    def windows(self, targets: Sequence[Target]) -> list[Window]:
        """Each distinct text once, or in overlapping windows if it is too long for the model."""
        by_text: dict[str, list[int]] = {}
        for number, target in enumerate(targets):
            by_text.setdefault(target.text, []).append(number)
        windows: list[Window] = []
        for text, numbers in by_text.items():
            ids, starts, ends = self._pieces(text)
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

    def _pieces(self, text: str) -> tuple[list[int], Rows, Rows]:
        """Ids and offsets. White space belongs to no span: a blank piece gets an end of 0."""
        ids, starts, ends = [], [], []
        for piece, token, (start, end) in self._tokens(text):
            visible = text[start:end].lstrip() if token.strip(_SPACE_MARKS) else ""
            ids.append(piece)
            starts.append(end - len(visible))
            ends.append(end if visible else 0)
        return ids, np.array(starts, np.int64), np.array(ends, np.int64)

    def _tokens(self, text: str) -> Iterator[tuple[int, str, Span]]:
        encoding = self._backend.encode(text, add_special_tokens=False)
        for piece, token, span in zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True):
            if piece not in self._special:
                yield piece, token, span
                continue
            # XLM-R's vocabulary holds "<s>" as an ordinary piece too, so spell it out.
            for offset in range(*span):
                letter = self._backend.token_to_id(text[offset])
                yield self._unknown if letter is None else letter, token, (offset, offset + 1)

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
