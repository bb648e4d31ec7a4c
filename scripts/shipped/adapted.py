"""A BERT-like model with low-rank adapters (LoRA), on batches that all have the same shape.

Sentences lie end to end in rows of a fixed length, and each attends only to itself. So a batch
mixes long and short ones without padding, and the layers are compiled only once.
"""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from polyseme.encoder.transformer.encoder import SAMPLE_TEXT, SubwordSplitter, pool_targets
from polyseme.encoder.transformer.loading import load_model
from polyseme.train.network import Batch, Network
from polyseme.types import EncoderSpec, Rows, Target
from shipped.int8_training import FrozenInt8Linear

_PIECES_PER_ROW = 128
_ROWS_PER_BATCH = 6
_OPEN_ROWS = 50  # the latest rows, in which a sentence looks for room
_ALPHA = 32  # an adapter's product is scaled by this over its rank
_LINEAR_LAYERS = ["query", "key", "value", "dense"]
_AFTER_A_LAYER_NORM = ("query", "key", "value", "intermediate.dense")
_WORD_SCALE = 0.003  # of the words' own adapters, so that one usage moves its word only a little
_MASKED = -1e9


class AdaptedNetwork(Network):
    """A `Network` in which only the adapters of the layers above `frozen_layers` learn.

    With a `word_rank`, the word embeddings get adapters too.
    """

    def __init__(self, spec: EncoderSpec, rank: int, frozen_layers: int, word_rank: int) -> None:
        self._spec = spec
        tokenizer, self.model = load_model(spec)
        self.model.requires_grad_(False)
        self._splitter = SubwordSplitter(tokenizer, _PIECES_PER_ROW)
        self._frozen_layers = frozen_layers
        self._layers = self.model.encoder.layer
        _freeze_in_int8(self.model, tokenizer(SAMPLE_TEXT, truncation=True, return_tensors="pt"))
        config = LoraConfig(r=rank, lora_alpha=_ALPHA, target_modules=_LINEAR_LAYERS)
        inject_adapter_in_model(config, self._layers[frozen_layers:])
        if word_rank:
            alpha = _WORD_SCALE * word_rank
            config = LoraConfig(r=word_rank, lora_alpha=alpha, target_modules=["word_embeddings"])
            inject_adapter_in_model(config, self.model.embeddings)

    def __call__(self, batch: Batch) -> tuple[Tensor, Rows]:
        rows = np.array([row for window in batch for row in window.targets])
        return pool_targets(self._states, batch, self._spec, "cpu"), rows

    def groups(self, targets: Sequence[Target], items: Rows) -> list[Batch]:
        """Return the usages' windows, shuffled into rows."""
        windows = self._windows(targets, items[:, 0])
        rows: list[Batch] = []
        room: list[int] = []
        for number in np.random.default_rng(0).permutation(len(windows)):
            length = len(windows[number].ids)
            open_rows = range(len(rows))[-_OPEN_ROWS:]
            row = next((row for row in open_rows if room[row] >= length), len(rows))
            if row == len(rows):
                rows.append([])
                room.append(_PIECES_PER_ROW)
            rows[row].append(windows[number])
            room[row] -= length
        return rows

    def batches(self, groups: Sequence[Batch], seed: Sequence[int]) -> list[Batch]:
        shuffled = [groups[n] for n in np.random.default_rng(seed).permutation(len(groups))]
        starts = range(0, len(groups), _ROWS_PER_BATCH)
        return [list(chain(*shuffled[start : start + _ROWS_PER_BATCH])) for start in starts]

    def differences(self) -> dict[str, tuple[Tensor, Tensor]]:
        """Return, by the name of each adapted weight, two matrices whose product it gains."""
        return {
            name: (up.detach() * scaling, down.detach())
            for name, (up, down, scaling) in self._adapters().items()
        }

    @torch.no_grad()
    def restore(self, differences: Mapping[str, tuple[Tensor, Tensor]]) -> None:
        """Set the adapters to what `differences` gave."""
        adapters = self._adapters()
        for name, (new_up, new_down) in differences.items():
            up, down, scaling = adapters[name]
            up.copy_(new_up / scaling)
            down.copy_(new_down)

    def _adapters(self) -> dict[str, tuple[Tensor, Tensor, float]]:
        adapters = {}
        for name, module in self.model.named_modules():
            if not isinstance(module, LoraLayer):
                continue
            if module.lora_embedding_A:
                pair = module.lora_embedding_A["default"].T, module.lora_embedding_B["default"].T
            else:
                pair = module.lora_B["default"].weight, module.lora_A["default"].weight
            adapters[f"{name}.weight"] = (*pair, module.scaling["default"])
        return adapters

    def _states(
        self, windows: Sequence[Sequence[int]], pieces: Tensor, layers: Sequence[int]
    ) -> list[Tensor]:
        """Run the model as `PackedModel` is run."""
        ids, positions, owners = _in_rows(windows)
        embeddings = self.model.embeddings
        # RoBERTa numbers its positions from after the padding id.
        first_position = getattr(embeddings, "padding_idx", -1) + 1
        states = embeddings(
            input_ids=ids,
            token_type_ids=torch.zeros_like(ids),
            position_ids=positions + first_position,
        )
        mask = torch.where(owners[:, None, :, None] == owners[:, None, None, :], 0.0, _MASKED)
        places = (owners.flatten() >= 0).nonzero()[pieces, 0]

        chosen = []
        for below, layer in enumerate(self._layers):
            if below == self._frozen_layers and torch.is_grad_enabled():
                states.requires_grad_()  # as for the layers above, so one compiled graph serves
            states = _run_layer(layer, states, mask)
            if below + 1 in layers:
                chosen.append(states.flatten(0, 1)[places])
        return chosen


@torch.compile(dynamic=False, fullgraph=True)
@torch.autocast("cpu", torch.bfloat16)  # for the adapters and attention
def _run_layer(layer: nn.Module, states: Tensor, mask: Tensor) -> Tensor:
    """Run a `BertLayer` by its parts, since transformers' hooks on the whole can't be compiled."""
    attention = layer.attention.self
    query, key, value = (
        projection(states).unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)
        for projection in (attention.query, attention.key, attention.value)
    )
    key = key - key.mean(dim=2, keepdim=True)  # which softmax ignores, and bfloat16 would not
    weights = ((query @ key.mT).float() / query.shape[-1] ** 0.5 + mask).softmax(dim=-1)
    context = (weights @ value).float().transpose(1, 2).flatten(2)
    attended = layer.attention.output(context, states)
    return layer.output(layer.intermediate(attended), attended)


def _in_rows(windows: Sequence[Sequence[int]]) -> Tensor:
    """Return each place's piece, its position in its window, and that window's number or -1."""
    laid = np.zeros((3, _ROWS_PER_BATCH, _PIECES_PER_ROW), np.int64)
    ids, positions, owners = laid
    owners[:] = -1
    row = 0
    start = 0
    for number, window in enumerate(windows):
        if start + len(window) > _PIECES_PER_ROW:
            row += 1
            start = 0
        places = (row, slice(start, start + len(window)))
        ids[places] = window
        positions[places] = np.arange(len(window))
        owners[places] = number
        start += len(window)
    return torch.from_numpy(laid)


@torch.no_grad()
def _freeze_in_int8(model: nn.Module, sample: dict[str, Tensor]) -> None:
    linears = {
        name: module
        for name, module in model.encoder.named_modules()
        if isinstance(module, nn.Linear)
    }
    inputs = {}
    for linear in linears.values():
        linear.register_forward_pre_hook(lambda module, given: inputs.update({module: given[0][0]}))
    model(**sample)
    for name, linear in linears.items():
        has_outliers = name.endswith(_AFTER_A_LAYER_NORM)
        frozen = FrozenInt8Linear(linear, inputs[linear] if has_outliers else None)
        model.encoder.set_submodule(name, frozen)
