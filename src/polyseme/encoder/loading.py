"""Loading a transformers model, with checks for the ways in which that fails silently."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from polyseme.encoder.locating import is_local
from polyseme.errors import ModelError, listing
from polyseme.types import EncoderSpec

_USUAL_MAX_PIECES = 512
# Attention is quadratic, and context this far from a word says little about its sense.
_MOST_PIECES = 2048


def read_config(spec: EncoderSpec) -> Any:
    with _loading(spec) as options:
        return AutoConfig.from_pretrained(spec.model, **options)


def load_model(spec: EncoderSpec) -> tuple[Any, Any]:
    """The tokenizer, and the model without the layers that `spec` does not need."""
    with _loading(spec) as options:
        tokenizer = AutoTokenizer.from_pretrained(spec.model, **options)
        model, report = AutoModel.from_pretrained(
            spec.model, dtype=torch.float32, output_loading_info=True, **options
        )
        if model.config.is_encoder_decoder:
            model = model.get_encoder()
        _drop_upper_layers(model.eval(), spec.layers[-1])
    if (
        not hasattr(tokenizer, "backend_tokenizer")
        or len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1
    ):
        raise ModelError(
            f"{spec.model} has no tokenizer that gives offsets. Save its tokenizer.json beside it."
        )
    if untrained := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ModelError(f"{spec.model} lacks weights for {listing(untrained, 3)}. Save it again.")
    return tokenizer, model


def max_pieces(tokenizer: Any, model: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or _USUAL_MAX_PIECES
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa numbers its positions from after the padding id
    return int(min(positions, tokenizer.model_max_length, _MOST_PIECES))


@torch.inference_mode()
def _drop_upper_layers(model: Any, top: int) -> None:
    """Cut the stack as low as leaves layer `top` exact. A final norm needs one layer more."""
    depth = model.config.num_hidden_layers
    stacks = [m for m in model.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == depth]

    def probe() -> torch.Tensor:
        states = model(input_ids=torch.arange(5, 9)[None], output_hidden_states=True).hidden_states
        return torch.as_tensor(states[top])

    expected = probe()
    for keep in range(max(top, 1), min(top + 2, depth) if stacks else 0):
        upper = stacks[0][keep:]
        del stacks[0][keep:]
        try:
            if torch.equal(probe(), expected):
                return
        except IndexError:  # this model counts its layers from its configuration
            pass
        stacks[0].extend(upper)


@contextmanager
def _loading(spec: EncoderSpec) -> Iterator[dict[str, Any]]:
    """Yield the options to load with. Hide the report on unused task heads, and the bar."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield {"trust_remote_code": False, "revision": None if is_local(spec) else spec.revision}
    except Exception as error:  # transformers raises many kinds
        cause = str(error).strip().split("\n")[0]
        raise ModelError(f"Can't load the model {spec.model}: {cause}") from error
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
