"""XL-LEXEME's input: `<s> left <t> target </t> right </s>`, all of which is pooled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polyseme.encoder.models.config import MARKERS, USUAL_LENGTH
from polyseme.encoder.transformer.subwords import SubwordSplitter
from polyseme.encoder.windows import Window
from polyseme.types import Target


class MarkerSplitter(SubwordSplitter):
    def __init__(self, tokenizer: Any, max_pieces: int, trained_length: int | None) -> None:
        super().__init__(tokenizer, min(max_pieces, trained_length or USUAL_LENGTH))
        # XL-LEXEME has a piece for each marker. Any other model spells them out.
        pieces = [self._backend.token_to_id(marker) for marker in MARKERS]
        self._open, self._close = (
            self._ids(marker) if piece is None else [piece]
            for marker, piece in zip(MARKERS, pieces, strict=True)
        )
        self._special |= {piece for piece in pieces if piece is not None}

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
