"""The encoder in training, and the small heads that end in the sense axes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from polyseme.encoder.transformer.encoder import SubwordSplitter, pool_targets
from polyseme.encoder.transformer.forward import PaddedModel
from polyseme.encoder.transformer.loading import load_model, loading_errors, longest_input
from polyseme.encoder.windows import Window
from polyseme.store.axes import Tower
from polyseme.types import EncoderSpec, Rows, Target, Vectors

Batch = list[Window]  # whose targets are numbered by their rows

_PIECES_PER_BATCH = 768
_SAMPLE_TEXT = "A few ordinary words, to find out how the model takes to padding."

_HIDDEN_UNITS = 512
_DROPOUT = 0.2
_RIDGE = 0.01
_LEAST_DEVIATION = 1e-6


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


class Projection(nn.Module):
    """The linear map from a full vector to the sense axes.

    It works on standardised vectors, so that one learning rate suits any model's scale.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, sample: Vectors, axes: int) -> None:
        """Start from the principal axes of a `sample` of full vectors."""
        super().__init__()
        vectors = torch.tensor(sample, dtype=torch.float32)
        centre, scale = _mean_and_deviation(vectors)
        self.register_buffer("centre", centre)
        self.register_buffer("scale", scale)
        _, ascending = torch.linalg.eigh(((vectors - centre) / scale).T.cov())
        self.weight = nn.Parameter(ascending.flip(1)[:, :axes].contiguous())
        self.shift = nn.Parameter(torch.zeros_like(centre))

    def forward(self, full: Tensor) -> Tensor:
        return ((full - self.centre) / self.scale - self.shift) @ self.weight

    @torch.no_grad()
    def imitate(self, sample: Vectors, taught: Vectors) -> None:
        """Start instead from the ridge regression of a teacher's vectors on the same `sample`."""
        inputs = (torch.tensor(sample, dtype=torch.float32) - self.centre) / self.scale
        targets = torch.tensor(taught, dtype=torch.float32)
        penalty = _RIDGE * len(inputs) * torch.eye(inputs.shape[1])
        weight = torch.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ targets)
        self.shift.copy_(-targets.mean(dim=0) @ torch.linalg.pinv(weight))
        # Cosines ignore the scale, so keep the one that the learning rate suits.
        self.weight.copy_(weight * self.weight.norm() / weight.norm())

    @torch.no_grad()
    def adopt(self, mean: Vectors, matrix: Vectors) -> None:
        """Start instead from sense axes that the model already has."""
        self.shift.copy_((torch.tensor(mean) - self.centre) / self.scale)
        self.weight.copy_(torch.tensor(matrix) * self.scale[:, None])

    def deviations(self, sample: Tensor) -> Tensor:
        """Return the spread of full vectors along each axis: about zero, as int8 steps count."""
        spread: Tensor = self(sample).square().mean(dim=0).sqrt()
        return spread.clamp(min=_LEAST_DEVIATION)

    def mean_and_matrix(self) -> tuple[Vectors, Vectors]:
        """Return the same map as a view has it: `(full - mean) @ matrix`."""
        mean = self.centre + self.shift * self.scale
        return as_array(mean), as_array(self.weight / self.scale[:, None])


class TowerHead(nn.Module):
    """A `Tower` in training. It takes the numbers of senses, and keeps a vector for each."""

    centre: Tensor
    scale: Tensor
    inputs: Tensor

    def __init__(self, vectors: Vectors, axes: int, hidden_units: int = _HIDDEN_UNITS) -> None:
        """`vectors` describe the senses: by their definitions, or as the mean of their usages."""
        super().__init__()
        given = torch.tensor(vectors, dtype=torch.float32)
        centre, scale = _mean_and_deviation(given)
        self.register_buffer("centre", centre)
        self.register_buffer("scale", scale)
        self.register_buffer("inputs", given)
        width = given.shape[1]
        self.linear = nn.Linear(width, axes)
        self.hidden = nn.Linear(width, hidden_units)
        self.dropout = nn.Dropout(_DROPOUT)
        self.output = nn.Linear(hidden_units, axes, bias=False)

    def replace_senses(self, vectors: Vectors) -> None:
        """Take the numbers of other senses from now on, and keep what has been learnt."""
        self.inputs = torch.tensor(vectors, dtype=torch.float32)

    def forward(self, senses: Tensor) -> Tensor:
        return self.place(self.inputs[senses])

    def place(self, vectors: Tensor) -> Tensor:
        """Return the places in the sense axes of any vectors of the kind that describe senses."""
        inputs = (vectors - self.centre) / self.scale
        hidden = self.dropout(self.hidden(inputs).relu())
        placed: Tensor = self.linear(inputs) + self.output(hidden)
        return placed

    def as_tower(self, encoder: EncoderSpec) -> Tower:
        """Return the tower for the vectors of `encoder`, as they are before standardising."""
        linear, bias = self._unstandardised(self.linear)
        hidden, hidden_bias = self._unstandardised(self.hidden)
        return Tower(encoder, linear, hidden, hidden_bias, as_array(self.output.weight.T), bias)

    def _unstandardised(self, layer: nn.Linear) -> tuple[Vectors, Vectors]:
        matrix = as_array(layer.weight.T) / as_array(self.scale)[:, None]
        return matrix, np.asarray(as_array(layer.bias) - as_array(self.centre) @ matrix)


def as_array(tensor: Tensor) -> Vectors:
    """Return a tensor's values, wherever it is."""
    return tensor.detach().float().cpu().numpy()


def _mean_and_deviation(vectors: Tensor) -> tuple[Tensor, Tensor]:
    deviations = vectors.std(dim=0)
    # MiniLM has constant axes. Scaled up, their weights would overflow a tower file's float16.
    return vectors.mean(dim=0), deviations.where(deviations > _LEAST_DEVIATION, 1)
