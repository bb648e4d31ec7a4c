"""One vector from those of several layers."""

import torch
from torch import Tensor

from polyseme.types import Combine


def combine_layers(layers: list[Tensor], combine: Combine) -> Tensor:
    """Concatenate or average matrices of shape (vectors, width), one for each layer."""
    if combine == "concat":
        return torch.cat(layers, dim=1)
    return torch.stack(layers).mean(dim=0)
