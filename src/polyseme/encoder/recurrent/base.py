"""What ELMo and Flair share: they read whole tokens, and a usage is the mean of its tokens."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
import regex
import torch

from polyseme.encoder.base import Encoded
from polyseme.encoder.hardware.memory import run_batches
from polyseme.encoder.windows import Splitter, Window
from polyseme.types import EncoderSpec, Rows, Span, Target, Vectors

_TOKENS_PER_BATCH = 1024
_MOST_TOKENS = 512
# Tokenised text passes unchanged. Other text is split as these models' training text was.
_CHUNK = regex.compile(
    r"""(["“‘(\[]*+)(\w.*?)(n['’]t|['’](?:s|re|ve|ll|d|m))?([,;:!?"”’)\]]*)""", regex.IGNORECASE
)
_LAST_CHUNK = regex.compile(_CHUNK.pattern.replace("[,;:", "[.,;:"), regex.IGNORECASE)
_PLAIN_WORD_STOP = regex.compile(r"\p{Ll}{3,}\.")


def token_spans(text: str) -> list[Span]:
    spans: list[Span] = []
    chunks = list(regex.finditer(r"\S+", text))
    for chunk, following in zip_longest(chunks, chunks[1:]):
        # Elsewhere a full stop may belong to an abbreviation.
        is_last = following is None or (
            _PLAIN_WORD_STOP.fullmatch(chunk[0]) and following[0][0].isupper()
        )
        pattern = _LAST_CHUNK if is_last else _CHUNK
        if (parts := pattern.fullmatch(text, *chunk.span())) is None:
            spans.append(chunk.span())
            continue
        before, after = ([(n, n + 1) for n in range(*parts.span(group))] for group in (1, 4))
        spans += [*before, parts.span(2), *parts.spans(3), *after]
    return spans


class TokenSplitter(Splitter):
    """Its piece ids number the distinct tokens, which `tokens` holds in that order."""

    def __init__(self) -> None:
        super().__init__(_MOST_TOKENS)
        self.tokens: dict[str, int] = {}

    def pieces(self, text: str) -> tuple[list[int], Rows, Rows]:
        spans = token_spans(text)
        ids = [self.tokens.setdefault(text[start:end], len(self.tokens)) for start, end in spans]
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
        return ids, starts, ends


class RecurrentEncoder(ABC):
    spec: EncoderSpec

    @abstractmethod
    def states(self, sentences: list[list[str]]) -> list[torch.Tensor]:
        """For each sentence, a vector for each of its tokens."""

    @torch.inference_mode()
    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        vectors = np.zeros((len(targets), self.spec.axes), np.float32)
        found = np.zeros(len(targets), np.bool_)
        splitter = TokenSplitter()
        windows = splitter.windows(targets)
        tokens = list(splitter.tokens)

        def run(batch: list[Window]) -> list[Vectors]:
            states = self.states([[tokens[n] for n in window.ids] for window in batch])
            return [sentence.float().cpu().numpy() for sentence in states]

        for batch, states in run_batches(windows, _TOKENS_PER_BATCH, run):
            for window, values in zip(batch, states, strict=True):
                for number, places in window.targets.items():
                    vectors[number], found[number] = values[places].mean(axis=0), True
            if advance:
                advance(sum(len(window.targets) for window in batch))
        return Encoded(vectors, found)
