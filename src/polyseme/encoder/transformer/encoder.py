"""The transformer encoder: a usage's vector is the mean of its pieces in the chosen layers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from polyseme.encoder.base import Encoded
from polyseme.encoder.hardware.threads import one_task_per_core
from polyseme.encoder.transformer.loading import load_model, loading_errors, longest_input
from polyseme.encoder.transformer.markers import MarkerSplitter
from polyseme.encoder.transformer.packed import PackedModel, can_pack, pack
from polyseme.encoder.transformer.padded import PaddedModel
from polyseme.encoder.transformer.pooling import pool_targets
from polyseme.encoder.transformer.subwords import SubwordSplitter
from polyseme.encoder.window_batches import batch_by_length, run_batches
from polyseme.encoder.windows import Window
from polyseme.errors import ModelError
from polyseme.errors.wording import option
from polyseme.types import EncoderSpec, Precision, Target, Vectors

_PIECES_PER_BATCH = {"cpu": 2048, "cuda": 16384}
_PIECES_PER_INT8_BATCH = 1024
_LEAST_COSINE = 0.995

# It calibrates int8's smoothing, so any change to it changes the vectors. The outlier channels are
# the same for every text, so it need not be like the corpus.
SAMPLE_TEXT = (
    "The old bank by the river closed in 1921, and nobody knew why. She asked whether they had "
    "seen the plane, but he only laughed: it was too late to run! Prices rose by 4% last year, "
    "according to a report (the third of its kind) that the committee published on Monday. "
    "Der Zug kam spät an. Nous avons quitté la ville. Он открыл окно. 他们明天回家。"
)


class TransformerEncoder:
    """An `Encoder` for a model of the transformers library."""

    def __init__(self, spec: EncoderSpec, device: str, run_in: Precision | None = None) -> None:
        """Load the model. `run_in` is the precision to compute in, if that is not the store's."""
        self.spec = spec
        self._device = device
        self._precision = run_in or spec.precision
        tokenizer, model = load_model(spec)
        if spec.precision == "int8" and not can_pack(model.config):
            raise ModelError(
                f"int8 runs models built like BERT or RoBERTa, and {spec.model} is not. "
                f"Choose another {option('precision')}."
            )
        max_pieces = longest_input(tokenizer, model)
        self._splitter = _splitter_for(spec, tokenizer, max_pieces)

        sample = tokenizer.backend_tokenizer.encode(SAMPLE_TEXT).ids[:max_pieces]
        self._model: PackedModel | PaddedModel
        if self._precision == "int8":
            self._model = pack(model, sample)
            self._pieces_per_batch = _PIECES_PER_INT8_BATCH
        else:
            with loading_errors(spec):
                self._model = PaddedModel(model, tokenizer.pad_token_id or 0, sample, spec.layers)
            self._model.move(device, self._precision)
            self._pieces_per_batch = _PIECES_PER_BATCH[torch.device(device).type]

    @property
    def is_accurate(self) -> bool:
        """Whether the model's states in this precision are close to those in float32."""
        return self._model.cosine_to_float32 >= _LEAST_COSINE

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        vectors = np.zeros((len(targets), self.spec.axes), np.float32)
        found = np.zeros(len(targets), np.bool_)
        windows = self._splitter.windows(targets)
        for batch, batch_vectors in self._run_all(windows):
            numbers = [number for window in batch for number in window.targets]
            vectors[numbers] = batch_vectors
            found[numbers] = True
            if advance:
                advance(len(numbers))
        if self._precision == "float16" and not np.isfinite(vectors).all():
            raise ModelError(
                f"{self.spec.model} overflows in float16. Index into a new store with "
                f"{option('precision', 'bfloat16')} or float32."
            )
        unknown = np.zeros(len(targets), np.bool_)
        unknown[[number for window in windows for number in window.unknown]] = True
        return Encoded(vectors, found, unknown)

    def _run_all(self, windows: list[Window]) -> Iterator[tuple[list[Window], Vectors]]:
        """Yield each batch with its targets' vectors. In int8, each core takes whole batches."""
        if isinstance(self._model, PackedModel):
            batches = list(batch_by_length(windows, self._pieces_per_batch))
            if len(batches) > 1:
                with one_task_per_core() as pool:
                    yield from zip(batches, pool.map(self._run_batch, batches), strict=True)
                return
        yield from run_batches(windows, self._pieces_per_batch, self._run_batch)

    @torch.inference_mode()
    def _run_batch(self, batch: list[Window]) -> Vectors:
        """Return the vectors of a batch's targets, as (targets, axes)."""
        return pool_targets(self._model, batch, self.spec, self._device).cpu().numpy()


def _splitter_for(spec: EncoderSpec, tokenizer: Any, max_pieces: int) -> SubwordSplitter:
    if spec.pooling == "marker":
        return MarkerSplitter(tokenizer, max_pieces, trained_length=spec.max_pieces)
    return SubwordSplitter(tokenizer, max_pieces)
