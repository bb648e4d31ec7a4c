"""The transformer encoder: a usage's vector is the mean of its pieces in the chosen layers."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from polyseme.encoder.base import Encoded
from polyseme.encoder.hardware import one_task_per_core
from polyseme.encoder.models.locating import MARKERS, USUAL_LENGTH
from polyseme.encoder.transformer.forward import PackedModel, PaddedModel, can_pack, pack
from polyseme.encoder.transformer.loading import load_model, loading_errors, longest_input
from polyseme.encoder.windows import (
    Pieces,
    Splitter,
    Window,
    batch_by_length,
    combine_layers,
    in_order_of_targets,
    run_batches,
)
from polyseme.errors import ModelError, option
from polyseme.types import EncoderSpec, Precision, Span, Target, Vectors

_SPACE_MARKS = "▁ "  # SentencePiece writes a space as ▁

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
        self._splitter: SubwordSplitter
        if spec.pooling == "marker":
            trained_length = spec.max_pieces or USUAL_LENGTH
            self._splitter = _MarkerSplitter(tokenizer, min(max_pieces, trained_length))
        else:
            self._splitter = SubwordSplitter(tokenizer, max_pieces)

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
        # Closed, so that an error in `advance` stops the batches that are waiting.
        with closing(self._run_all(self._splitter.windows(targets))) as batches:
            encoded = in_order_of_targets(batches, (len(targets), self.spec.axes), advance)
        if self._precision == "float16" and not np.isfinite(encoded.vectors).all():
            raise ModelError(
                f"{self.spec.model} overflows in float16. Index into a new store with "
                f"{option('precision', 'bfloat16')} or float32."
            )
        return encoded

    def _run_all(self, windows: list[Window]) -> Generator[tuple[list[Window], Vectors]]:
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


def pool_targets(
    model: PackedModel | PaddedModel, batch: list[Window], spec: EncoderSpec, device: str
) -> Tensor:
    """Run the model, and return the vectors of a batch's targets, as (targets, axes)."""
    target_rows: list[int] = []  # the positions of all targets' pieces, counted through the batch
    target_starts = []
    window_start = 0
    for window in batch:
        for positions in window.targets.values():
            target_starts.append(len(target_rows))
            target_rows += [window_start + position for position in positions]
        window_start += len(window.ids)
    # Targets may share pieces, and the model is asked for each piece only once.
    distinct_rows, inverse = np.unique(target_rows, return_inverse=True)
    rows = torch.from_numpy(distinct_rows).to(device)
    states_by_layer = model([window.ids for window in batch], rows, spec.layers)

    # Each target is a bag of rows of the states, and `embedding_bag` gives each bag's mean.
    bags = torch.from_numpy(inverse).to(device)
    bag_starts = torch.tensor(target_starts, device=device)
    means = [embedding_bag(bags, states.float(), bag_starts) for states in states_by_layer]
    return combine_layers(means, spec.combine)


class SubwordSplitter(Splitter):
    """A `Splitter` that uses a model's tokenizer, and reads special tokens as ordinary text."""

    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # a literal "[SEP]" is ordinary text
        self._unknown_id = tokenizer.unk_token_id
        self._special_ids = set(tokenizer.all_special_ids) - {self._unknown_id}
        # An example shows the ids that the tokenizer puts before and after any text.
        example = self._backend.encode("a")
        text = [n for n, is_special in enumerate(example.special_tokens_mask) if not is_special]
        super().__init__(max_pieces, example.ids[: text[0]], example.ids[text[-1] + 1 :])

    def pieces(self, text: str) -> Pieces:
        """Cut a text into pieces, whose offsets leave out the white space before them."""
        ids = []
        spans = []
        for piece_id, token, (start, end) in self._tokenize(text):
            is_blank = not token.strip(_SPACE_MARKS)
            visible = "" if is_blank else text[start:end].lstrip()
            ids.append(piece_id)
            # A piece that ends at 0 overlaps no span.
            spans.append((end - len(visible), end if visible else 0))
        return Pieces(ids, spans)

    def _tokenize(self, text: str) -> Iterator[tuple[int, str, Span]]:
        """Yield each piece's id, spelling and span. No id is that of a special token."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        pieces = zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True)
        for piece_id, token, span in pieces:
            if piece_id not in self._special_ids:
                yield piece_id, token, span
                continue
            # XLM-R's vocabulary holds "<s>" as an ordinary piece too, so spell it out.
            for offset in range(*span):
                character_id = self._backend.token_to_id(text[offset])
                if character_id is None:
                    character_id = self._unknown_id
                yield character_id, token, (offset, offset + 1)


class _MarkerSplitter(SubwordSplitter):
    """A `Splitter` that gives each target a window of its own, with markers around the target."""

    def __init__(self, tokenizer: Any, max_pieces: int) -> None:
        super().__init__(tokenizer, max_pieces)
        self._opening_ids, self._closing_ids = map(self._marker_ids, MARKERS)
        # A "<t>" in the text itself must not mark anything.
        self._special_ids |= set(map(self._backend.token_to_id, MARKERS)) - {None}

    def _windows(self, targets: Sequence[Target]) -> list[Window]:
        """Return a window for each distinct target that has pieces."""
        windows_by_target: dict[Target, Window] = {}
        for number, target in enumerate(targets):
            if target not in windows_by_target:
                windows_by_target[target] = Window(self._marked_input(target))
            window = windows_by_target[target]
            window.targets[number] = range(len(window.ids))
            if self._unknown_id in window.ids and self._is_unknown_target(target):
                window.unknown.append(number)
        return [window for window in windows_by_target.values() if window.ids]

    def _is_unknown_target(self, target: Target) -> bool:
        pieces = self.pieces(target.text)
        return self._is_unknown(pieces, pieces.overlapping(target.spans))

    def _marker_ids(self, marker: str) -> list[int]:
        """Return a marker's one piece in XL-LEXEME, or its spelling in any other model."""
        marker_id = self._backend.token_to_id(marker)
        return self._ids(marker) if marker_id is None else [marker_id]

    def _marked_input(self, target: Target) -> list[int]:
        """Return the model's input for a target, which is empty if the target has no pieces."""
        start = target.spans[0][0]
        end = target.spans[-1][1]
        word = self._ids(target.text[start:end])
        if not word:
            return []
        longest_word = self._capacity - len(self._opening_ids) - len(self._closing_ids)
        marked = self._opening_ids + word[:longest_word] + self._closing_ids

        left = self._ids(target.text[:start])
        right = self._ids(target.text[end:])
        if len(left) + len(marked) + len(right) > self._capacity:
            # As in XL-LEXEME, each side gets half, even if the other leaves some of its own unused.
            half = (self._capacity - len(marked)) // 2
            left = left[max(0, len(left) - half) :]
            right = right[:half]
        return self._prefix + left + marked + right + self._suffix

    def _ids(self, text: str) -> list[int]:
        return [piece_id for piece_id, _, _ in self._tokenize(text)]
