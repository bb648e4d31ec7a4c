"""A usage's vector is the mean of some word pieces in the chosen layers."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from polyseme.encoder import Encoded
from polyseme.encoder.loading import load_model, max_pieces
from polyseme.encoder.markers import MarkerSplitter
from polyseme.encoder.pieces import Window, batch_by_length
from polyseme.encoder.subwords import SubwordSplitter
from polyseme.types import EncoderSpec, Target, Vectors

_PIECES_PER_BATCH = {"cpu": 2048, "cuda": 16384}


class TransformerEncoder:
    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec, self._device = spec, device
        tokenizer, model = load_model(spec)
        self._model = model.to(device=device, dtype=getattr(torch, spec.precision))
        splitter = MarkerSplitter if spec.pooling == "marker" else SubwordSplitter
        self._splitter = splitter(tokenizer, max_pieces(tokenizer, model))
        self._padding = tokenizer.pad_token_id or 0

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        vectors = np.zeros((len(targets), self.spec.axes), np.float32)
        found = np.zeros(len(targets), np.bool_)
        windows = self._splitter.windows(targets)
        for batch in batch_by_length(windows, _PIECES_PER_BATCH[self._device]):
            numbers = [number for window in batch for number in window.targets]
            vectors[numbers], found[numbers] = self._run(batch), True
            if advance:
                advance(len(numbers))
        return Encoded(vectors, found)

    @torch.inference_mode()
    def _run(self, batch: list[Window]) -> Vectors:
        width, device = len(batch[0].ids), self._device
        ids = torch.tensor([w.ids + [self._padding] * (width - len(w.ids)) for w in batch])
        lengths = torch.tensor([len(window.ids) for window in batch])
        states = self._model(
            input_ids=ids.to(device),
            attention_mask=(torch.arange(width) < lengths[:, None]).long().to(device),
            output_hidden_states=True,
        ).hidden_states

        pooled = [row * width + at for row, w in enumerate(batch) for at in w.targets.values()]
        pieces = torch.from_numpy(np.concatenate(pooled)).to(device)
        starts = torch.tensor([0, *(len(at) for at in pooled[:-1])], device=device).cumsum(0)
        layers = [
            torch.nn.functional.embedding_bag(pieces, states[n].flatten(0, 1).float(), starts)
            for n in self.spec.layers
        ]
        joined = (
            torch.cat(layers, 1) if self.spec.combine == "concat" else torch.stack(layers).mean(0)
        )
        return joined.cpu().numpy()
