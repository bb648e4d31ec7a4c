"""What ELMo and Flair share: they read whole tokens, and a usage is the mean of its tokens."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch

from polyseme.encoder.base import Encoded
from polyseme.encoder.recurrent.tokens import TokenSplitter
from polyseme.encoder.window_batches import run_batches
from polyseme.encoder.windows import Window
from polyseme.types import EncoderSpec, Target, Vectors

_TOKENS_PER_BATCH = 1024


class RecurrentEncoder(ABC):
    """An `Encoder` for a model that gives each token of a sentence a vector."""

    spec: EncoderSpec

    @abstractmethod
    def token_vectors(self, sentences: list[list[str]]) -> list[torch.Tensor]:
        """Return a matrix of shape (tokens, axes) for each sentence."""

    @torch.inference_mode()
    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        splitter = TokenSplitter()
        windows = splitter.windows(targets)
        vocabulary = splitter.vocabulary()

        def run(batch: list[Window]) -> list[Vectors]:
            sentences = [[vocabulary[token_id] for token_id in window.ids] for window in batch]
            return [matrix.float().cpu().numpy() for matrix in self.token_vectors(sentences)]

        vectors = np.zeros((len(targets), self.spec.axes), np.float32)
        found = np.zeros(len(targets), np.bool_)
        for batch, matrices in run_batches(windows, _TOKENS_PER_BATCH, run):
            for window, matrix in zip(batch, matrices, strict=True):
                for number, positions in window.targets.items():
                    vectors[number] = matrix[list(positions)].mean(axis=0)
                    found[number] = True
            if advance:
                advance(sum(len(window.targets) for window in batch))
        return Encoded(vectors, found)
