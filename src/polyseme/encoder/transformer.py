"""A usage's vector is the mean of some word pieces in the chosen layers."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from polyseme.encoder import Encoded
from polyseme.encoder.hardware import one_task_a_core
from polyseme.encoder.loading import load_model, max_pieces
from polyseme.encoder.markers import MarkerSplitter
from polyseme.encoder.packed import SAMPLE_TEXT, PackedModel, can_pack
from polyseme.encoder.pieces import Window, batch_by_length
from polyseme.encoder.subwords import SubwordSplitter
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec, Target, Vectors

_PIECES_PER_BATCH = {"cpu": 2048, "cuda": 16384}
_PIECES_PER_INT8_BATCH = 1024
_LEAST_COSINE = 0.995


class TransformerEncoder:
    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec, self._device = spec, device
        tokenizer, model = load_model(spec)
        splitter, most = (
            MarkerSplitter if spec.pooling == "marker" else SubwordSplitter,
            max_pieces(tokenizer, model),
        )
        self._splitter = splitter(tokenizer, most)
        self._model: PackedModel | PaddedModel
        if spec.precision != "int8":
            model = model.to(device=device, dtype=getattr(torch, spec.precision))
            self._model = PaddedModel(model, tokenizer.pad_token_id or 0)
            self._budget = _PIECES_PER_BATCH[torch.device(device).type]
        elif can_pack(model.config):
            sample = tokenizer.backend_tokenizer.encode(SAMPLE_TEXT).ids[:most]
            self._model = PackedModel(model.to(device), sample)
            self._budget = _PIECES_PER_INT8_BATCH
        else:
            raise ModelError(
                f"int8 runs models built like BERT or RoBERTa, and {spec.model} is not. "
                "Choose another --precision."
            )

    @property
    def is_accurate(self) -> bool:
        model = self._model
        return not isinstance(model, PackedModel) or model.cosine_to_float32 >= _LEAST_COSINE

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        vectors = np.zeros((len(targets), self.spec.axes), np.float32)
        found = np.zeros(len(targets), np.bool_)
        for batch, encoded in self._run_all(self._splitter.windows(targets)):
            numbers = [number for window in batch for number in window.targets]
            vectors[numbers], found[numbers] = encoded, True
            if advance:
                advance(len(numbers))
        return Encoded(vectors, found)

    def _run_all(self, windows: list[Window]) -> Iterator[tuple[list[Window], Vectors]]:
        waiting = deque(batch_by_length(windows, self._budget))
        if isinstance(self._model, PackedModel) and self._device == "cpu" and len(waiting) > 1:
            with one_task_a_core() as pool:
                yield from zip(waiting, pool.map(self._run, waiting), strict=True)
            return
        while waiting:
            batch = waiting.popleft()
            try:
                yield batch, self._run(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ModelError(
                        "The GPU has too little free memory for one sentence. Use --device cpu."
                    ) from error
                self._budget = len(batch) * len(batch[0].ids) // 2
                windows = [window for own in (batch, *waiting) for window in own]
                waiting = deque(batch_by_length(windows, self._budget))

    @torch.inference_mode()
    def _run(self, batch: list[Window]) -> Vectors:
        pooled, first = [], 0
        for window in batch:
            pooled += [first + at for at in window.targets.values()]
            first += len(window.ids)
        found = np.unique(np.concatenate(pooled), return_inverse=True)
        rows, pieces = (torch.from_numpy(array).to(self._device) for array in found)
        starts = torch.tensor([0, *map(len, pooled[:-1])], device=self._device).cumsum(0)
        layers = [
            torch.nn.functional.embedding_bag(pieces, states.float(), starts)
            for states in self._model([window.ids for window in batch], rows, self.spec.layers)
        ]
        joined = (
            torch.cat(layers, 1) if self.spec.combine == "concat" else torch.stack(layers).mean(0)
        )
        return joined.cpu().numpy()


class PaddedModel:
    """Any transformers model, called as `PackedModel` is."""

    def __init__(self, model: Any, padding: int) -> None:
        self._model, self._padding = model, padding

    def __call__(
        self, windows: Sequence[Sequence[int]], rows: torch.Tensor, layers: Sequence[int]
    ) -> list[torch.Tensor]:
        width, device = max(map(len, windows)), rows.device
        ids = torch.tensor([[*ids, *[self._padding] * (width - len(ids))] for ids in windows])
        is_piece = (torch.arange(width) < torch.tensor([*map(len, windows)])[:, None]).to(device)
        states = self._model(
            input_ids=ids.to(device), attention_mask=is_piece.long(), output_hidden_states=True
        ).hidden_states
        places = is_piece.flatten().nonzero()[rows, 0]
        return [states[number].flatten(0, 1)[places] for number in layers]
