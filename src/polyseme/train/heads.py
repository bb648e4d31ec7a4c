"""The small networks that end in the sense axes: one for usages, and one for senses."""

import numpy as np
import torch
from torch import Tensor, nn

from polyseme.store.tower import Tower
from polyseme.types import EncoderSpec, Vectors

_HIDDEN_UNITS = 512
_DROPOUT = 0.2
_RIDGE = 0.01
_LEAST_DEVIATION = 1e-6


def as_array(tensor: Tensor) -> Vectors:
    """Return a tensor's values, wherever it is."""
    return tensor.detach().float().cpu().numpy()


def _mean_and_deviation(vectors: Tensor) -> tuple[Tensor, Tensor]:
    return vectors.mean(dim=0), vectors.std(dim=0).clamp(min=_LEAST_DEVIATION)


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

    inputs: Tensor

    def __init__(self, vectors: Vectors, axes: int, hidden_units: int = _HIDDEN_UNITS) -> None:
        """`vectors` describe the senses: by their definitions, or as the mean of their usages."""
        super().__init__()
        given = torch.tensor(vectors, dtype=torch.float32)
        self._centre, self._scale = _mean_and_deviation(given)
        self.register_buffer("inputs", (given - self._centre) / self._scale)
        width = given.shape[1]
        self.linear = nn.Linear(width, axes)
        self.hidden = nn.Linear(width, hidden_units)
        self.dropout = nn.Dropout(_DROPOUT)
        self.output = nn.Linear(hidden_units, axes, bias=False)

    def replace_senses(self, vectors: Vectors) -> None:
        """Take the numbers of other senses from now on, and keep what has been learnt."""
        self.inputs = (torch.tensor(vectors, dtype=torch.float32) - self._centre) / self._scale

    def forward(self, senses: Tensor) -> Tensor:
        inputs = self.inputs[senses]
        hidden = self.dropout(self.hidden(inputs).relu())
        placed: Tensor = self.linear(inputs) + self.output(hidden)
        return placed

    def as_tower(self, encoder: EncoderSpec) -> Tower:
        """Return the tower for the vectors of `encoder`, as they are before standardising."""
        linear, bias = self._unstandardised(self.linear)
        hidden, hidden_bias = self._unstandardised(self.hidden)
        return Tower(encoder, linear, hidden, hidden_bias, as_array(self.output.weight.T), bias)

    def _unstandardised(self, layer: nn.Linear) -> tuple[Vectors, Vectors]:
        matrix = as_array(layer.weight.T) / as_array(self._scale)[:, None]
        return matrix, np.asarray(as_array(layer.bias) - as_array(self._centre) @ matrix)
