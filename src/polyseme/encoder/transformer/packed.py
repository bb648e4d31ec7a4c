"""BERT and its relatives in int8, on windows that are packed end to end without padding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from polyseme.encoder.hardware.memory import is_out_of_memory
from polyseme.encoder.transformer.int8 import Int8Linear
from polyseme.errors.wording import first_line

_ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "camembert")
# Outlying channels are the same for any text, so this need not be like the corpus.
SAMPLE_TEXT = (
    "The old bank by the river closed in 1921, and nobody knew why. She asked whether they had "
    "seen the plane, but he only laughed: it was too late to run! Prices rose by 4% last year, "
    "according to a report (the third of its kind) that the committee published on Monday. "
    "Der Zug kam spät an. Nous avons quitté la ville. Он открыл окно. 他们明天回家。"
)


def can_pack(config: Any) -> bool:
    return (
        config.model_type in _ARCHITECTURES
        and config.hidden_act == "gelu"
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


class PackingError(Exception):
    """The model's inner modules, which transformers may change, are not as expected."""


def pack(model: Any, sample: Sequence[int]) -> "PackedModel":
    try:
        return PackedModel(model, sample)
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        raise PackingError(first_line(error)) from error


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums depend on the number of threads, and their last bits decide how the weights round."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class PackedModel:
    @_one_thread()
    @torch.inference_mode()
    def __init__(self, model: Any, sample: Sequence[int]) -> None:
        self._embeddings = model.embeddings
        # RoBERTa numbers its positions from after the padding id.
        self._first_position = getattr(model.embeddings, "padding_idx", -1) + 1
        states, self._layers = self._embed([sample]), []
        for layer in model.encoder.layer:
            self._layers.append(_Layer(layer, states))
            states = layer(states[None])[0]
        rows = torch.arange(len(sample))
        (rounded,) = self([sample], rows, [len(self._layers)])
        self.cosine_to_float32 = float(torch.cosine_similarity(states, rounded).mean())

    def __call__(
        self, windows: Sequence[Sequence[int]], rows: Tensor, layers: Sequence[int]
    ) -> list[Tensor]:
        """The states in each of `layers` of the pieces `rows`, counted through all windows."""
        runs = [(len(list(same)), length) for length, same in groupby(map(len, windows))]
        states, found = self._embed(windows), []
        for number, layer in enumerate(self._layers[: layers[-1]]):
            if number in layers:
                found.append(states[rows])
            states = layer(states, runs, rows if number + 1 == layers[-1] else None)
        return [*found, states if layers[-1] else states[rows]]

    def _embed(self, windows: Sequence[Sequence[int]]) -> Tensor:
        ids = torch.tensor([[piece for window in windows for piece in window]])
        places = torch.cat([torch.arange(len(window)) for window in windows])
        states: Tensor = self._embeddings(
            input_ids=ids,
            token_type_ids=torch.zeros_like(ids),
            position_ids=places[None] + self._first_position,
        )
        return states[0]


class _Layer:
    def __init__(self, layer: Any, sample: Tensor) -> None:
        attention, mixing = layer.attention.self, layer.attention.output
        parts = attention.query, attention.key, attention.value
        weight, bias = (torch.cat([getattr(p, name) for p in parts]) for name in ("weight", "bias"))
        widen, narrow = layer.intermediate.dense, layer.output.dense
        self._heads = attention.num_attention_heads
        self._project = Int8Linear(weight, bias, sample)
        self._mix = Int8Linear(mixing.dense.weight, mixing.dense.bias)
        self._widen = Int8Linear(widen.weight, widen.bias, layer.attention(sample[None])[0][0])
        self._narrow = Int8Linear(narrow.weight, narrow.bias)
        self._norms = mixing.LayerNorm, layer.output.LayerNorm

    def __call__(self, states: Tensor, runs: list[tuple[int, int]], rows: Tensor | None) -> Tensor:
        """`runs` counts the windows of each length. With `rows`, only those are finished."""
        projected = torch.split(self._project(states), [count * length for count, length in runs])
        context = torch.cat(
            [self._attend(part, *run) for part, run in zip(projected, runs, strict=True)]
        )
        if rows is not None:
            states, context = states[rows], context[rows]
        states = self._norms[0](self._mix(context).add_(states))
        wide = torch.ops.aten.gelu_(self._widen(states))
        finished: Tensor = self._norms[1](self._narrow(wide).add_(states))
        return finished

    def _attend(self, projected: Tensor, count: int, length: int) -> Tensor:
        query, key, value = projected.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        context = functional.scaled_dot_product_attention(query, key, value)
        return context.transpose(1, 2).reshape(count * length, -1)
