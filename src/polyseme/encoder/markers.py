"""XL-LEXEME's input: `<s> left <t> target </t> right </s>`, all of which is pooled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polyseme.encoder.pieces import Window
from polyseme.encoder.subwords import SubwordSplitter
from polyseme.types import Target

_MARKERS = ("<t>", "</t>")
_MAX_PIECES = 128


class MarkerSplitter(SubwordSplitter):
    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        super().__init__(tokenizer, min(max_pieces, _MAX_PIECES))
        # XL-LEXEME has a piece for each marker. Any other model spells them out.
        own = [self._backend.token_to_id(marker) for marker in _MARKERS]
        self._open, self._close = (
            self._ids(marker) if piece is None else [piece]
            for marker, piece in zip(_MARKERS, own, strict=True)
        )
        self._special |= {piece for piece in own if piece is not None}

    def windows(self, targets: Sequence[Target]) -> list[Window]:
        windows: dict[Target, Window] = {}
        for number, target in enumerate(targets):
            if target not in windows:
                windows[target] = Window(self._marked(target))
            if length := len(windows[target].ids):
                windows[target].targets[number] = np.arange(length)
        return [window for window in windows.values() if window.ids]

    def _marked(self, target: Target) -> list[int]:
        text, start, end = target.text, target.spans[0][0], target.spans[-1][1]
        left, word, right = map(self._ids, (text[:start], text[start:end], text[end:]))
        if not word:
            return []
        marked = self._open + word[: self._room - len(self._open + self._close)] + self._close
        if len(left) + len(marked) + len(right) > self._room:
            half = (self._room - len(marked)) // 2
            left, right = left[max(0, len(left) - half) :], right[:half]
        return [*self._prefix, *left, *marked, *right, *self._suffix]

    def _ids(self, text: str) -> list[int]:
        return [piece for piece, _, _ in self._tokens(text)]
