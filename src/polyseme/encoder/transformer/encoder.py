"""A usage's vector is the mean of some word pieces in the chosen layers."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from polyseme.encoder.base import Encoded
from polyseme.encoder.hardware.memory import run_batches
from polyseme.encoder.hardware.threads import one_task_a_core
from polyseme.encoder.transformer.loading import load_model, loading_errors, max_pieces
from polyseme.encoder.transformer.markers import MarkerSplitter
from polyseme.encoder.transformer.packed import SAMPLE_TEXT, PackedModel, can_pack, pack
from polyseme.encoder.transformer.padded import PaddedModel
from polyseme.encoder.transformer.subwords import SubwordSplitter
from polyseme.encoder.windows import Window, batch_by_length
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec, Precision, Target, Vectors

_PIECES_PER_BATCH = {"cpu": 2048, "cuda": 16384}
_PIECES_PER_INT8_BATCH = 1024
_LEAST_COSINE = 0.995


class TransformerEncoder:
    def __init__(self, spec: EncoderSpec, device: str, arithmetic: Precision | None = None) -> None:
        """`arithmetic` is the precision to run in, if that is not the store's."""
        self.spec = spec
        self._device = device
        self._arithmetic = arithmetic or spec.precision
        tokenizer, model = load_model(spec)
        if spec.precision == "int8" and not can_pack(model.config):
            raise ModelError(
                f"int8 runs models built like BERT or RoBERTa, and {spec.model} is not. "
                "Choose another --precision."
            )
        most = max_pieces(tokenizer, model)
        self._splitter = (
            MarkerSplitter(tokenizer, most, spec.max_pieces)
            if spec.pooling == "marker"
            else SubwordSplitter(tokenizer, most)
        )
        sample = tokenizer.backend_tokenizer.encode(SAMPLE_TEXT).ids[:most]
        self._model: PackedModel | PaddedModel
        if self._arithmetic == "int8":
            self._model = pack(model, sample)
            self._budget = _PIECES_PER_INT8_BATCH
        else:
            with loading_errors(spec):
                self._model = PaddedModel(model, tokenizer.pad_token_id or 0, sample, spec.layers)
            self._model.move(device, self._arithmetic)
            self._budget = _PIECES_PER_BATCH[torch.device(device).type]

    @property
    def is_accurate(self) -> bool:
        return self._model.cosine_to_float32 >= _LEAST_COSINE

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
        if self._arithmetic == "float16" and not np.isfinite(vectors).all():
            raise ModelError(
                f"{self.spec.model} overflows in float16. Index into a new store with "
                "--precision bfloat16 or float32."
            )
        return Encoded(vectors, found)

    def _run_all(self, windows: list[Window]) -> Iterator[tuple[list[Window], Vectors]]:
        if isinstance(self._model, PackedModel):
            batches = list(batch_by_length(windows, self._budget))
            if len(batches) > 1:
                with one_task_a_core() as pool:
                    yield from zip(batches, pool.map(self._run, batches), strict=True)
                return
        yield from run_batches(windows, self._budget, self._run)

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
