"""The forward pass of BERT and its relatives in int8, on packed windows.

The windows of a batch lie end to end in one matrix of shape (pieces, width), without padding.
Only attention has to know where each begins: it takes neighbours of equal length together.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from polyseme.encoder.hardware.memory import is_out_of_memory
from polyseme.encoder.hardware.threads import one_thread
from polyseme.encoder.transformer.int8 import Int8Linear
from polyseme.errors.wording import first_line

_ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "camembert")


class PackingError(Exception):
    """The model's inner modules, which transformers may change, are not as expected."""


def can_pack(config: Any) -> bool:
    """Tell whether a model's configuration describes the very layers that are written out here."""
    return (
        config.model_type in _ARCHITECTURES
        and config.hidden_act == "gelu"
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def pack(model: Any, sample: Sequence[int]) -> "PackedModel":
    """Quantise a float32 model, with the piece ids `sample` to calibrate the smoothing."""
    try:
        # Sums depend on the number of threads, and their last bits decide how the weights round.
        with one_thread(), torch.inference_mode():
            return PackedModel(model, sample)
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        raise PackingError(first_line(error)) from error


class _Group(NamedTuple):
    """Neighbouring windows of the same length."""

    windows: int
    length: int


class PackedModel:
    """A BERT-like model whose linear layers are in int8. Get one from `pack`.

    Attributes:
        cosine_to_float32: The mean cosine between the sample's top states in int8 and in float32.
    """

    def __init__(self, model: Any, sample: Sequence[int]) -> None:
        self._embeddings = model.embeddings
        # RoBERTa numbers its positions from after the padding id.
        self._first_position = getattr(model.embeddings, "padding_idx", -1) + 1

        # Each layer is calibrated on the sample's exact states below it.
        self._layers: list[_PackedLayer] = []
        exact_states = self._embed([sample])
        for layer in model.encoder.layer:
            self._layers.append(_PackedLayer(layer, exact_states))
            exact_states = layer(exact_states[None])[0]

        every_piece = torch.arange(len(sample))
        (int8_states,) = self([sample], every_piece, layers=[len(self._layers)])
        self.cosine_to_float32 = float(torch.cosine_similarity(exact_states, int8_states).mean())

    def __call__(
        self, windows: Sequence[Sequence[int]], rows: Tensor, layers: Sequence[int]
    ) -> list[Tensor]:
        """Return the states of the pieces `rows` in each of `layers`, as (rows, width).

        `rows` counts pieces through all the windows, and `layers` ascend.
        """
        states = self._embed(windows)
        top = layers[-1]
        if top == 0:
            return [states[rows]]
        groups = [_Group(len(list(same)), length) for length, same in groupby(windows, key=len)]
        chosen_states = []
        for below, layer in enumerate(self._layers[:top]):
            if below in layers:
                chosen_states.append(states[rows])
            # No layer reads the top one, so it need finish only the rows that are asked for.
            is_top = below + 1 == top
            states = layer(states, groups, only_rows=rows if is_top else None)
        chosen_states.append(states)
        return chosen_states

    def _embed(self, windows: Sequence[Sequence[int]]) -> Tensor:
        """Return layer 0, of shape (pieces, width). Positions start again in each window."""
        ids = torch.tensor([[piece for window in windows for piece in window]])
        positions = torch.cat([torch.arange(len(window)) for window in windows])
        states: Tensor = self._embeddings(
            input_ids=ids,
            token_type_ids=torch.zeros_like(ids),
            position_ids=positions[None] + self._first_position,
        )
        return states[0]


class _PackedLayer:
    """One encoder layer (Vaswani et al., 2017), on states x of shape (pieces, width).

        Q, K, V = query_key_value(x)
        context = softmax(Q Kᵀ / √head_width) V        for each head, within each window
        h = LayerNorm(x + attention_output(context))
        y = LayerNorm(h + output(GELU(intermediate(h))))

    The four linear layers are in int8, and the rest is in float32. The two that read a LayerNorm's
    result are smoothed, since the outlier channels are there.
    """

    def __init__(self, layer: Any, sample: Tensor) -> None:
        """Quantise a transformers `BertLayer`, given a sample of its input."""
        attention = layer.attention.self
        self._heads = attention.num_attention_heads
        projections = [attention.query, attention.key, attention.value]
        weight = torch.cat([projection.weight for projection in projections])
        bias = torch.cat([projection.bias for projection in projections])
        self._query_key_value = Int8Linear(weight, bias, sample)
        self._attention_output = _quantise(layer.attention.output.dense)
        self._attention_norm = layer.attention.output.LayerNorm

        attended_batch = layer.attention(sample[None])[0]
        self._intermediate = _quantise(layer.intermediate.dense, sample=attended_batch[0])
        self._output = _quantise(layer.output.dense)
        self._output_norm = layer.output.LayerNorm

    def __call__(self, states: Tensor, groups: list[_Group], only_rows: Tensor | None) -> Tensor:
        """Return the next states of all pieces, or of `only_rows`, which still attend to all."""
        context = self._attend(states, groups)
        if only_rows is not None:
            states = states[only_rows]
            context = context[only_rows]
        states = self._attention_norm(self._attention_output(context).add_(states))
        intermediate = torch.ops.aten.gelu_(self._intermediate(states))  # in place
        next_states: Tensor = self._output_norm(self._output(intermediate).add_(states))
        return next_states

    def _attend(self, states: Tensor, groups: list[_Group]) -> Tensor:
        """Return each piece's context within its window, of shape (pieces, width)."""
        projected = self._query_key_value(states)  # (pieces, 3 · width)
        sizes = [group.windows * group.length for group in groups]
        contexts = []
        for group, part in zip(groups, torch.split(projected, sizes), strict=True):
            by_head = part.view(group.windows, group.length, 3, self._heads, -1)
            # Each of the three, and the context, is (windows, heads, length, head_width).
            query, key, value = by_head.permute(2, 0, 3, 1, 4)
            context = scaled_dot_product_attention(query, key, value)
            contexts.append(context.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(contexts)


def _quantise(linear: torch.nn.Linear, sample: Tensor | None = None) -> Int8Linear:
    return Int8Linear(linear.weight, linear.bias, sample)
