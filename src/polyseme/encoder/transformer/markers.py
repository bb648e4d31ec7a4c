"""XL-LEXEME's input: `<s> left <t> target </t> right </s>`, all of which is pooled."""

from collections.abc import Sequence
from typing import Any

from polyseme.encoder.models.config import MARKERS, USUAL_LENGTH
from polyseme.encoder.transformer.subwords import SubwordSplitter
from polyseme.encoder.windows import Window
from polyseme.types import Target


class MarkerSplitter(SubwordSplitter):
    """A `Splitter` that gives each target a window of its own, with markers around the target."""

    def __init__(self, tokenizer: Any, max_pieces: int, trained_length: int | None) -> None:
        super().__init__(tokenizer, min(max_pieces, trained_length or USUAL_LENGTH))
        opening, closing = MARKERS
        self._opening_ids = self._marker_ids(opening)
        self._closing_ids = self._marker_ids(closing)
        # A "<t>" in the text itself must not mark anything.
        for marker in MARKERS:
            marker_id = self._backend.token_to_id(marker)
            if marker_id is not None:
                self._special_ids.add(marker_id)

    def _windows(self, targets: Sequence[Target]) -> list[Window]:
        """Return a window for each distinct target that has pieces."""
        windows_by_target: dict[Target, Window] = {}
        for number, target in enumerate(targets):
            if target not in windows_by_target:
                windows_by_target[target] = Window(self._marked_input(target))
            window = windows_by_target[target]
            window.targets[number] = range(len(window.ids))
            if self._unknown_id in window.ids and self._is_unknown_target(target):
                window.unknown.append(number)
        return [window for window in windows_by_target.values() if window.ids]

    def _is_unknown_target(self, target: Target) -> bool:
        pieces = self.pieces(target.text)
        return self._is_unknown(pieces, pieces.overlapping(target.spans))

    def _marker_ids(self, marker: str) -> list[int]:
        """Return a marker's one piece in XL-LEXEME, or its spelling in any other model."""
        marker_id = self._backend.token_to_id(marker)
        return self._ids(marker) if marker_id is None else [marker_id]

    def _marked_input(self, target: Target) -> list[int]:
        """Return the model's input for a target, which is empty if the target has no pieces."""
        start = target.spans[0][0]
        end = target.spans[-1][1]
        word = self._ids(target.text[start:end])
        if not word:
            return []
        longest_word = self._capacity - len(self._opening_ids) - len(self._closing_ids)
        marked = self._opening_ids + word[:longest_word] + self._closing_ids

        left = self._ids(target.text[:start])
        right = self._ids(target.text[end:])
        if len(left) + len(marked) + len(right) > self._capacity:
            # As in XL-LEXEME, each side gets half, even if the other leaves some of its own unused.
            half = (self._capacity - len(marked)) // 2
            left = left[max(0, len(left) - half) :]
            right = right[:half]
        return self._prefix + left + marked + right + self._suffix

    def _ids(self, text: str) -> list[int]:
        return [piece_id for piece_id, _, _ in self._tokenize(text)]
