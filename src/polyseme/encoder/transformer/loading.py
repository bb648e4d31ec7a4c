"""Loading a transformers model, with checks for the ways in which that fails silently."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from polyseme.encoder.models import hub
from polyseme.encoder.models.locating import is_local
from polyseme.errors import ModelError
from polyseme.errors.wording import first_line, listing
from polyseme.types import EncoderSpec

Loaded = TypeVar("Loaded")

_USUAL_MAX_PIECES = 512
# Attention is quadratic, and context this far from a word says little about its sense.
_MOST_PIECES = 2048


def read_config(spec: EncoderSpec) -> Any:
    return _cache_first(spec, lambda options: AutoConfig.from_pretrained(spec.model, **options))


def load_model(spec: EncoderSpec) -> tuple[Any, Any]:
    """The tokenizer, and the model without the layers that `spec` does not need."""
    if not is_local(spec):
        hub.fetch_tokenizer(spec.model, hub.snapshot_folder(spec.model, spec.revision))
    tokenizer = _cache_first(spec, lambda options: _load_tokenizer(spec.model, options))
    model = _cache_first(spec, lambda options: _load_weights(spec.model, options))
    with loading_errors(spec):
        _drop_upper_layers(model, spec.layers[-1])
    return tokenizer, model


def max_pieces(tokenizer: Any, model: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    if positions <= 0:  # XLNet says -1 for no limit
        positions = _USUAL_MAX_PIECES
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa numbers its positions from after the padding id
    limits = positions, tokenizer.model_max_length, _MOST_PIECES
    return int(min(limit for limit in limits if limit > 0))


@contextmanager
def loading_errors(spec: EncoderSpec) -> Iterator[None]:
    """Name the model in what goes wrong. Hide the report on unused task heads, and the bar."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # transformers raises many kinds
        raise ModelError(f"Can't load the model {spec.model}: {first_line(error)}.") from error
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


def _cache_first(spec: EncoderSpec, load: Callable[[dict[str, Any]], Loaded]) -> Loaded:
    """Call `load` with the options for files on disk, and go online only if it fails."""
    # Given .bin weights, transformers would also fetch a converted copy that is never used.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    options = {"trust_remote_code": False, "revision": None if is_local(spec) else spec.revision}
    with loading_errors(spec):
        if is_local(spec):
            return load(options)
        with suppress(Exception), hub.no_telemetry():
            return load(options | {"local_files_only": True})
        hub.require_access(spec.model, spec.revision)
        return load(options)


def _load_tokenizer(name: str, options: dict[str, Any]) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    # Without its files, a tokenizer loads with only the special tokens.
    is_empty = len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1
    if is_empty or not hasattr(tokenizer, "backend_tokenizer"):
        raise ModelError(
            f"{name} has no tokenizer that gives offsets. Save its tokenizer.json beside it."
        )
    return tokenizer


def _load_weights(name: str, options: dict[str, Any]) -> Any:
    config = AutoConfig.from_pretrained(name, **options)
    saved_as = (config.architectures or [""])[0]
    # To a T5 that was saved without its decoder, AutoModel would add a random one.
    is_encoder_only = saved_as.endswith("T5EncoderModel")
    model_class = getattr(transformers, saved_as) if is_encoder_only else AutoModel
    model, report = model_class.from_pretrained(
        name, config=config, dtype=torch.float32, output_loading_info=True, **options
    )
    if untrained := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ModelError(f"{name} lacks weights for {listing(untrained, 3)}. Save it again.")
    return (model.get_encoder() if model.config.is_encoder_decoder else model).eval()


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
