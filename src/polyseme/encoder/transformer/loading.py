"""Loading a transformers model, with checks for the ways in which that fails silently.

A shipped model is kept as its differences from a base. Each changed weight W has two thin matrices,
and becomes W + up · down (LoRA, Hu et al. 2022). They are added as the model loads, so it runs
exactly as fast as its base.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import torch
import transformers
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from polyseme.encoder.models import hub
from polyseme.encoder.models.locating import (
    DIFFERENCES_FILE,
    confirm_files,
    is_local,
    read_record,
    tuned_file,
)
from polyseme.errors import ModelError, first_line, listing
from polyseme.types import EncoderSpec

CHECKSUM_KEY = "base_checksum"

_USUAL_POSITIONS = 512
# Attention is quadratic, and context this far from a word says little about its sense.
_MOST_PIECES = 2048
_PROBE_IDS = [5, 6, 7, 8]  # any ordinary pieces will do


def load_model(spec: EncoderSpec) -> tuple[Any, Any]:
    """Return the tokenizer, and the model in float32 without the layers that `spec` leaves out."""
    base = _base_of(spec)
    if not is_local(base):
        hub.fetch_tokenizer(base.model, hub.snapshot_folder(base.model, base.revision))
    tokenizer = _load_cache_first(_load_tokenizer, base)
    model = _load_cache_first(_load_weights, base)
    with loading_errors(spec):
        add_differences(spec, model)
        _drop_layers_above(model, spec.layers[-1])
    return tokenizer, model


def read_config(spec: EncoderSpec) -> Any:
    """Return the model's configuration, without loading its weights."""
    return _load_cache_first(AutoConfig.from_pretrained, _base_of(spec))


def longest_input(tokenizer: Any, model: Any) -> int:
    """Return the most pieces that the model reads at once, its special tokens included."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    if positions <= 0:  # XLNet says -1 for no limit
        positions = _USUAL_POSITIONS
    embeddings = getattr(model, "embeddings", None)
    position_table = getattr(embeddings, "position_embeddings", None)
    padding_id = getattr(position_table, "padding_idx", None)
    if padding_id is not None:
        positions -= padding_id + 1  # RoBERTa numbers its positions from after the padding id
    limits = [positions, tokenizer.model_max_length, _MOST_PIECES]
    return int(min(limit for limit in limits if limit > 0))


@contextmanager
def loading_errors(spec: EncoderSpec) -> Iterator[None]:
    """Keep transformers quiet, and turn what it raises into a `ModelError` that names the model."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()  # or it reports on the task heads that we don't use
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


def add_differences(spec: EncoderSpec, base: nn.Module) -> None:
    """Turn the loaded base of a shipped model into that model. Leave any other as it is."""
    path = tuned_file(spec, DIFFERENCES_FILE)
    if path is None:
        return
    with safe_open(path, "pt") as file:
        names = {key.rpartition(".")[0] for key in file.keys()}  # noqa: SIM118 - it is no dict
        if weights_checksum(base, names) != file.metadata()[CHECKSUM_KEY]:
            raise ModelError(
                f"{spec.model} was trained on other weights than this copy of "
                f"{_base_of(spec).model} has. Delete that copy, and download it again."
            )
        for name in names:
            # In float64, so that no processor's order of summing shows in the weights.
            up = file.get_tensor(f"{name}.up").double()
            down = file.get_tensor(f"{name}.down").double()
            weight = base.get_parameter(name)
            weight.data = weight.data + (up @ down).to(torch.float32)


def _base_of(spec: EncoderSpec) -> EncoderSpec:
    """Return the model whose files have the tokenizer and the weights. Most are their own."""
    path = tuned_file(spec, DIFFERENCES_FILE)
    record = read_record(path.parent) if path else None
    if record is None:
        return spec
    base = replace(spec, model=record.base, revision=record.base_revision)
    confirm_files(base)
    return base


def weights_checksum(model: nn.Module, names: Iterable[str]) -> str:
    """Return what a file of differences records of the weights that it changes."""
    checksum = 0
    for name in sorted(names):
        weights = model.get_parameter(name).detach().contiguous()
        checksum = zlib.crc32(weights.numpy().data, checksum)
    return f"{checksum:08x}"


def _load_cache_first(load: Callable[..., Any], spec: EncoderSpec) -> Any:
    """Call `load` like `from_pretrained`: for the files on disk, and online only if that fails."""
    # Given .bin weights, transformers would also fetch a converted copy that is never used.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    with loading_errors(spec):
        if is_local(spec):
            return load(spec.model, trust_remote_code=False, revision=None)
        options = {"trust_remote_code": False, "revision": spec.revision}
        with suppress(Exception), hub.no_telemetry():
            return load(spec.model, local_files_only=True, **options)
        hub.require_access(spec.model, spec.revision)
        return load(spec.model, **options)


def _load_tokenizer(name: str, **options: Any) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    # Without its files, a tokenizer loads with only the special tokens.
    is_empty = len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1
    if is_empty or not hasattr(tokenizer, "backend_tokenizer"):
        raise ModelError(
            f"{name} has no tokenizer that gives offsets. Save its tokenizer.json beside it."
        )
    return tokenizer


def _load_weights(name: str, **options: Any) -> Any:
    """Load a model, or its encoder if it also has a decoder. Refuse one with random weights."""
    config = AutoConfig.from_pretrained(name, **options)
    # Where peft is installed, transformers would ask the hub for an adapter despite the option.
    options["adapter_kwargs"] = {"local_files_only": options.get("local_files_only", False)}
    # To a T5 that was saved without its decoder, AutoModel would add a random one.
    saved_as = config.architectures[0] if config.architectures else ""
    kind = getattr(transformers, saved_as) if saved_as.endswith("T5EncoderModel") else AutoModel
    model, report = kind.from_pretrained(
        name, config=config, dtype=torch.float32, output_loading_info=True, **options
    )
    untrained = sorted(key for key in report["missing_keys"] if "pooler" not in key)
    if untrained:
        raise ModelError(f"{name} lacks weights for {listing(untrained, 3)}. Save it again.")
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    return model.eval()


@torch.inference_mode()
def _drop_layers_above(model: Any, top: int) -> None:
    """Delete as many upper layers as leaves the states of layer `top` exactly as they were."""
    expected = _probe_states(model, top)
    # Each architecture keeps the list of its layers under another name.
    lists = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    stack = next((each for each in lists if len(each) == model.config.num_hidden_layers), None)
    if stack is None:
        return
    # A model that normalises its last layer's states needs one layer more.
    for kept in (top, top + 1):
        if not 0 < kept < len(stack):
            continue
        dropped = stack[kept:]
        del stack[kept:]
        with suppress(IndexError):  # from a model that counts its layers by its configuration
            if torch.equal(_probe_states(model, top), expected):
                return
        stack.extend(dropped)


def _probe_states(model: Any, layer: int) -> Tensor:
    output = model(input_ids=torch.tensor([_PROBE_IDS]), output_hidden_states=True)
    return torch.as_tensor(output.hidden_states[layer])
