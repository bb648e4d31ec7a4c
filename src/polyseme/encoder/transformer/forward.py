"""A transformer's forward pass: packed in int8 for BERT's family, or padded in floating point.

Packed, the windows of a batch lie end to end in one matrix of shape (pieces, width). Only attention
has to know where each begins: it takes neighbours of equal length together.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from polyseme.encoder.hardware import is_out_of_memory, one_thread
from polyseme.encoder.precision import Int8Linear
from polyseme.errors import ModelError, first_line, option
from polyseme.types import Precision

_ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "camembert")

_SAMPLE_PIECES = 24
_SAMPLE_PADDING = 4
_ROUNDING = 1e-5  # what the order of float32 sums changes, relative to the states' size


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


class PaddedModel:
    """A model that runs its own forward pass. It is called as `PackedModel` is."""

    def __init__(
        self, model: Any, padding_id: int, sample: Sequence[int], layers: Sequence[int]
    ) -> None:
        """Take a model in float32 on the CPU, and a `sample` of ids that it can read at once."""
        self._model = model
        self._padding_id = padding_id
        self._sample = sample[: min(_SAMPLE_PIECES, len(sample) - _SAMPLE_PADDING)]
        self._layers = layers
        self._float32_states: Tensor | None = None  # of the sample, where they are needed
        self._ignores_padding = True  # as BERT and its relatives are known to
        if not can_pack(model.config):
            # Padding changes the states of FNet and ConvBERT, despite the attention mask.
            self._float32_states = self._sample_states()
            change = self._sample_states(padding=_SAMPLE_PADDING) - self._float32_states
            self._ignores_padding = bool(change.norm() <= _ROUNDING * self._float32_states.norm())

    def move(self, device: str, precision: Precision) -> None:
        """Put the model on `device`, with its weights in `precision`."""
        if precision != "float32" and self._float32_states is None:
            self._float32_states = self._sample_states()
        if device != "cpu":
            # cuDNN plans its attention anew for each shape, and batches seldom repeat one.
            torch.backends.cuda.enable_cudnn_sdp(False)
        kept_in_float32 = self._unfit_for_float16() if precision == "float16" else {}
        self._model.to(device=device, dtype=getattr(torch, precision))
        for name, weights in kept_in_float32.items():
            self._model.get_parameter(name).data = weights.to(device)

    @cached_property
    def cosine_to_float32(self) -> float:
        """The mean cosine between the sample's states in this precision and in float32."""
        if self._float32_states is None:
            return 1.0
        return float(torch.cosine_similarity(self._float32_states, self._sample_states()).mean())

    def __call__(
        self, windows: Sequence[Sequence[int]], rows: Tensor, layers: Sequence[int]
    ) -> list[Tensor]:
        """Return the states of the pieces `rows` in each of `layers`, as (rows, width).

        `rows` counts pieces through all the windows, as if they had no padding.
        """
        if not self._ignores_padding:
            return self._run_without_padding(windows, rows, layers)
        states, is_piece = self._forward(windows, length=max(map(len, windows)))
        padded_rows = is_piece.flatten().nonzero()[rows, 0]
        return [states[layer].flatten(0, 1)[padded_rows] for layer in layers]

    def _run_without_padding(
        self, windows: Sequence[Sequence[int]], rows: Tensor, layers: Sequence[int]
    ) -> list[Tensor]:
        """Run only neighbouring windows of the same length together."""
        states_by_group = []
        for length, group in groupby(windows, key=len):
            states, _ = self._forward(list(group), length)
            states_by_group.append(states)
        chosen_states = []
        for layer in layers:
            of_all_pieces = torch.cat([states[layer].flatten(0, 1) for states in states_by_group])
            chosen_states.append(of_all_pieces[rows])
        return chosen_states

    def _forward(
        self, windows: Sequence[Sequence[int]], length: int
    ) -> tuple[Sequence[Tensor], Tensor]:
        """Pad the windows to `length`, and run the model.

        Returns:
            Every layer's states as (windows, length, width), and a mask of shape (windows, length)
            that is False for the padding.
        """
        device = self._model.device
        padded = [list(ids) + [self._padding_id] * (length - len(ids)) for ids in windows]
        true_lengths = torch.tensor([len(ids) for ids in windows])
        is_piece = (torch.arange(length) < true_lengths[:, None]).to(device)
        output = self._model(
            input_ids=torch.tensor(padded).to(device),
            attention_mask=is_piece.long(),
            output_hidden_states=True,
        )
        return output.hidden_states, is_piece

    def _unfit_for_float16(self) -> dict[str, Tensor]:
        """Return the weights that the model says would overflow, such as T5's output layers'."""
        modules = set(getattr(self._model, "_keep_in_fp32_modules", None) or ())
        return {
            name: weights.data
            for name, weights in self._model.named_parameters()
            if modules.intersection(name.split("."))
        }

    @torch.inference_mode()
    def _sample_states(self, padding: int = 0) -> Tensor:
        """Return the sample's states in the chosen layers, as (layers · pieces, width)."""
        length = len(self._sample)
        width = self._model.config.hidden_size
        states, _ = self._forward([self._sample], length + padding)
        for layer in self._layers:
            if states[layer].shape != (1, length + padding, width):
                raise ModelError(
                    f"The model's layer {layer} does not give one vector of {width} values for "
                    f"each word piece. Choose other {option('layers')}, for a new store."
                )
        return torch.cat([states[layer][0, :length] for layer in self._layers]).float().cpu()


class _Group(NamedTuple):
    """Neighbouring windows of the same length."""

    windows: int
    length: int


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
