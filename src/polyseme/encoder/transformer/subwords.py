"""The word pieces of a transformers tokenizer, with offsets that can be trusted."""

from collections.abc import Iterator
from typing import Any

from polyseme.encoder.windows import Pieces, Splitter
from polyseme.types import Span

_SPACE_MARKS = "▁ "  # SentencePiece writes a space as ▁


class SubwordSplitter(Splitter):
    """A `Splitter` that uses a model's tokenizer, and reads special tokens as ordinary text."""

    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # a literal "[SEP]" is ordinary text
        self._unknown_id = tokenizer.unk_token_id
        self._special_ids = set(tokenizer.all_special_ids) - {self._unknown_id}
        prefix, suffix = _prefix_and_suffix(self._backend)
        super().__init__(max_pieces, prefix, suffix)

    def pieces(self, text: str) -> Pieces:
        """Cut a text into pieces, whose offsets leave out the white space before them."""
        ids = []
        spans = []
        for piece_id, token, (start, end) in self._tokenize(text):
            is_blank = not token.strip(_SPACE_MARKS)
            visible = "" if is_blank else text[start:end].lstrip()
            ids.append(piece_id)
            # A piece that ends at 0 overlaps no span.
            spans.append((end - len(visible), end if visible else 0))
        return Pieces(ids, spans)

    def _tokenize(self, text: str) -> Iterator[tuple[int, str, Span]]:
        """Yield each piece's id, spelling and span. No id is that of a special token."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        pieces = zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True)
        for piece_id, token, span in pieces:
            if piece_id not in self._special_ids:
                yield piece_id, token, span
                continue
            # XLM-R's vocabulary holds "<s>" as an ordinary piece too, so spell it out.
            for offset in range(*span):
                character_id = self._backend.token_to_id(text[offset])
                if character_id is None:
                    character_id = self._unknown_id
                yield character_id, token, (offset, offset + 1)


def _prefix_and_suffix(backend: Any) -> tuple[list[int], list[int]]:
    """Return the ids that a tokenizer puts before and after any text."""
    example = backend.encode("a")
    is_special = example.special_tokens_mask
    text_positions = [position for position, special in enumerate(is_special) if not special]
    return example.ids[: text_positions[0]], example.ids[text_positions[-1] + 1 :]
