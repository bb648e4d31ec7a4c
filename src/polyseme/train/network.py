"""The encoder in training, and the batches that it reads. Each sentence is read once an epoch."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from polyseme.encoder.transformer.loading import load_model, loading_errors, longest_input
from polyseme.encoder.transformer.padded import PaddedModel
from polyseme.encoder.transformer.pooling import pool_targets
from polyseme.encoder.transformer.subwords import SubwordSplitter
from polyseme.encoder.windows import Window
from polyseme.types import EncoderSpec, Rows, Target

Batch = list[Window]  # whose targets are numbered by their rows

_PIECES_PER_BATCH = 768
_SAMPLE_TEXT = "A few ordinary words, to find out how the model takes to padding."


class Network:
    """A transformers model whose layers learn. Its word embeddings stay as they are.

    It runs without dropout, which on a processor would take much of the time.
    """

    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self._spec = spec
        self._device = device
        tokenizer, self.model = load_model(spec)
        self.model.get_input_embeddings().requires_grad_(False)
        self._splitter = SubwordSplitter(tokenizer, longest_input(tokenizer, self.model))
        sample = tokenizer.backend_tokenizer.encode(_SAMPLE_TEXT).ids
        with loading_errors(spec):
            self._padded = PaddedModel(self.model, tokenizer.pad_token_id or 0, sample, spec.layers)
        self._padded.move(device, "float32")

    def __call__(self, batch: Batch) -> tuple[Tensor, Rows]:
        """Return the full vectors of a batch's targets, and their rows."""
        rows = np.array([row for window in batch for row in window.targets])
        return pool_targets(self._padded, batch, self._spec, self._device), rows

    def groups(self, targets: Sequence[Target], items: Rows) -> list[Batch]:
        """Return the windows of `Examples.items`, in groups that must stay in one batch."""
        is_pairs = items.shape[1] == 2
        if is_pairs:
            return [self._windows(targets, rows) for rows in items]
        return [[window] for window in self._windows(targets, items[:, 0])]

    def batches(self, groups: Sequence[Batch], seed: Sequence[int]) -> list[Batch]:
        """Return batches of groups of like length in a random order, as many under any seed."""
        rng = np.random.default_rng(seed)
        lengths = [max(len(window.ids) for window in group) for group in groups]
        longest_first = np.lexsort((rng.random(len(groups)), np.negative(lengths)))
        batches: list[list[Batch]] = []
        room = 0
        for number in longest_first:
            if room <= 0:
                batches.append([])
                room = _PIECES_PER_BATCH
            batches[-1].append(groups[number])
            room -= lengths[number]
        return [list(chain(*batches[number])) for number in rng.permutation(len(batches))]

    def save(self, folder: Path, depth: int) -> None:
        """Write the model as transformers does, with any layers above the trained ones."""
        tokenizer, whole = load_model(replace(self._spec, layers=(depth,)))
        whole.load_state_dict(self.model.state_dict(), strict=False)
        with loading_errors(self._spec):
            whole.save_pretrained(folder)
            tokenizer.save_pretrained(folder)

    def _windows(self, targets: Sequence[Target], rows: Rows) -> Batch:
        windows = self._splitter.windows([targets[row] for row in rows])
        for window in windows:
            window.targets = {int(rows[n]): pieces for n, pieces in window.targets.items()}
        return windows


@torch.no_grad()
def encode_groups(network: Network, groups: Sequence[Batch]) -> tuple[Tensor, Rows]:
    """Return the full vectors that the network now gives the groups' targets, and their rows."""
    vectors, rows = zip(*map(network, network.batches(groups, seed=[0])), strict=True)
    return torch.cat(vectors), np.concatenate(rows)
