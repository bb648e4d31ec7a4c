"""From a model's states to one vector for each target: the mean of its pieces."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from polyseme.encoder.combining import combine_layers
from polyseme.encoder.transformer.packed import PackedModel
from polyseme.encoder.transformer.padded import PaddedModel
from polyseme.encoder.windows import Window
from polyseme.types import EncoderSpec


def pool_targets(
    model: PackedModel | PaddedModel, batch: list[Window], spec: EncoderSpec, device: str
) -> Tensor:
    """Run the model, and return the vectors of a batch's targets, as (targets, axes)."""
    target_rows, target_starts = _rows_of_targets(batch)
    # Targets may share pieces, and the model is asked for each piece only once.
    distinct_rows, inverse = np.unique(target_rows, return_inverse=True)
    rows = torch.from_numpy(distinct_rows).to(device)
    states_by_layer = model([window.ids for window in batch], rows, spec.layers)

    # Each target is a bag of rows of the states, and `embedding_bag` gives each bag's mean.
    bags = torch.from_numpy(inverse).to(device)
    bag_starts = torch.tensor(target_starts, device=device)
    means = [embedding_bag(bags, states.float(), bag_starts) for states in states_by_layer]
    return combine_layers(means, spec.combine)


def _rows_of_targets(batch: list[Window]) -> tuple[list[int], list[int]]:
    """Return the positions of all targets' pieces, and where among them each target's begin.

    Positions are counted through all windows of the batch.
    """
    rows: list[int] = []
    target_starts = []
    window_start = 0
    for window in batch:
        for positions in window.targets.values():
            target_starts.append(len(rows))
            rows += [window_start + position for position in positions]
        window_start += len(window.ids)
    return rows, target_starts
