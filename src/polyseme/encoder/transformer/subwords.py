"""The word pieces of a transformers tokenizer, with offsets that can be trusted."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from polyseme.encoder.windows import Splitter
from polyseme.types import Rows, Span

_SPACE_MARKS = "▁ "


class SubwordSplitter(Splitter):
    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # a literal "[SEP]" is ordinary text
        self._unknown = tokenizer.unk_token_id
        self._special = set(tokenizer.all_special_ids) - {self._unknown}
        framed = self._backend.encode("a")
        content = [i for i, special in enumerate(framed.special_tokens_mask) if not special]
        super().__init__(max_pieces, framed.ids[: content[0]], framed.ids[content[-1] + 1 :])

    def pieces(self, text: str) -> tuple[list[int], Rows, Rows]:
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
