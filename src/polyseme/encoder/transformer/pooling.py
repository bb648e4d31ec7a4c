"""From a model's states to one vector for each target: the mean of its pieces."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from polyseme.encoder.combining import combine_layers
from polyseme.encoder.transformer.packed import PackedModel
from polyseme.encoder.transformer.padded import PaddedModel
from polyseme.encoder.windows import Window
from polyseme.types import EncoderSpec, Rows


def pool_targets(
    model: PackedModel | PaddedModel, batch: list[Window], spec: EncoderSpec, device: str
) -> Tensor:
    """Run the model, and return the vectors of a batch's targets, as (targets, axes)."""
    rows_by_target = _rows_by_target(batch)
    # Targets may share pieces, and the model is asked for each piece only once.
    distinct_rows, inverse = np.unique(np.concatenate(rows_by_target), return_inverse=True)
    rows = torch.from_numpy(distinct_rows).to(device)
    states_by_layer = model([window.ids for window in batch], rows, spec.layers)

    # Each target is a bag of rows of the states, and `embedding_bag` gives each bag's mean.
    bags = torch.from_numpy(inverse).to(device)
    bag_sizes = [len(target_rows) for target_rows in rows_by_target]
    bag_starts = torch.tensor([0, *bag_sizes[:-1]], device=device).cumsum(0)
    means = [embedding_bag(bags, states.float(), bag_starts) for states in states_by_layer]
    return combine_layers(means, spec.combine)


def _rows_by_target(batch: list[Window]) -> list[Rows]:
    """Return the positions of each target's pieces, counted through all windows of the batch."""
    rows_by_target = []
    window_start = 0
    for window in batch:
        for positions in window.targets.values():
            rows_by_target.append(window_start + positions)
        window_start += len(window.ids)
    return rows_by_target
