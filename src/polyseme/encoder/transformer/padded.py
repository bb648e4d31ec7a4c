"""Any transformers model in floating point, on batches that are padded to one length."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from polyseme.encoder.transformer.packed import can_pack
from polyseme.errors import ModelError
from polyseme.types import Precision

_PROBE_PIECES = 24
_PROBE_PADDING = 4
_ROUNDING = 1e-5  # what the order of float32 sums changes, relative to the states' size


class PaddedModel:
    """Called as `PackedModel` is."""

    def __init__(
        self, model: Any, padding: int, sample: Sequence[int], layers: Sequence[int]
    ) -> None:
        """Take a model in float32 on the CPU. `sample` is text that it can read at once."""
        self._model = model
        self._padding = padding
        self._sample = sample[: min(_PROBE_PIECES, len(sample) - _PROBE_PADDING)]
        self._layers = layers
        self._exact: Tensor | None = None
        self._ignores_padding = True
        if not can_pack(model.config):  # BERT and its relatives are known to need no probe
            self._probe()

    def move(self, device: str, precision: Precision) -> None:
        if precision != "float32" and self._exact is None:
            self._exact = self._sample_states()
        # T5's output layers overflow in float16, so it names them to be kept in float32.
        fragile = set(getattr(self._model, "_keep_in_fp32_modules", None) or ())
        kept = {
            name: weights.data
            for name, weights in self._model.named_parameters()
            if precision == "float16" and fragile.intersection(name.split("."))
        }
        self._model.to(device=device, dtype=getattr(torch, precision))
        for name, exact in kept.items():
            self._model.get_parameter(name).data = exact.to(device)

    @cached_property
    def cosine_to_float32(self) -> float:
        if self._exact is None:
            return 1.0
        return float(torch.cosine_similarity(self._exact, self._sample_states()).mean())

    def __call__(
        self, windows: Sequence[Sequence[int]], rows: Tensor, layers: Sequence[int]
    ) -> list[Tensor]:
        """The states in each of `layers` of the pieces `rows`, counted through all windows."""
        if self._ignores_padding:
            states, is_piece = self._run(windows, max(map(len, windows)))
            places = is_piece.flatten().nonzero()[rows, 0]
            return [states[number].flatten(0, 1)[places] for number in layers]
        runs = [self._run(list(same), length)[0] for length, same in groupby(windows, len)]
        return [torch.cat([run[number].flatten(0, 1) for run in runs])[rows] for number in layers]

    def _run(self, windows: Sequence[Sequence[int]], width: int) -> tuple[Any, Tensor]:
        """Every layer's states, and which of their places are not padding."""
        device = self._model.device
        ids = torch.tensor([[*ids, *[self._padding] * (width - len(ids))] for ids in windows])
        is_piece = (torch.arange(width) < torch.tensor([*map(len, windows)])[:, None]).to(device)
        output = self._model(
            input_ids=ids.to(device), attention_mask=is_piece.long(), output_hidden_states=True
        )
        return output.hidden_states, is_piece

    def _probe(self) -> None:
        """Find out whether padding changes the states, as it does in FNet and ConvBERT."""
        self._exact = self._sample_states()
        change = self._sample_states(padding=_PROBE_PADDING) - self._exact
        self._ignores_padding = bool(change.norm() <= _ROUNDING * self._exact.norm())

    @torch.inference_mode()
    def _sample_states(self, padding: int = 0) -> Tensor:
        """The sample's states in the chosen layers, one row for each piece in each."""
        length = len(self._sample)
        states, _ = self._run([self._sample], length + padding)
        shape = (1, length + padding, self._model.config.hidden_size)
        if odd := [number for number in self._layers if states[number].shape != shape]:
            raise ModelError(
                f"The model's layer {odd[0]} does not give one vector of {shape[2]} values for "
                "each word piece. Choose other --layers, for a new store."
            )
        return torch.cat([states[number][0, :length] for number in self._layers]).float().cpu()
