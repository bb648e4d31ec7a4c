"""Any transformers model in floating point, on batches that are padded to one length."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from polyseme.encoder.transformer.packed import can_pack
from polyseme.errors import ModelError
from polyseme.errors.wording import option
from polyseme.types import Precision

_SAMPLE_PIECES = 24
_SAMPLE_PADDING = 4
_ROUNDING = 1e-5  # what the order of float32 sums changes, relative to the states' size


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
