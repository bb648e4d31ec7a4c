"""Choosing and loading the encoder for a spec, once in each process.

Everything that needs torch is imported inside a function, since most commands load no model.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

from polyseme.encoder.base import Encoder
from polyseme.encoder.models.locating import confirm_files, family_of
from polyseme.errors import ModelError, option
from polyseme.types import NO_MODEL, Device, EncoderSpec, Precision

log = logging.getLogger(__name__)

_ENCODERS_KEPT = 2  # on each device
_loading_lock = threading.Lock()


def load_encoder(
    spec: EncoderSpec, device: Device = "auto", worker: int = 0, *, quiet: bool = False
) -> Encoder:
    """Return the encoder for `spec`, and load it if this process has not done so yet.

    Workers take the GPUs in turn, by their number `worker`. With `quiet`, the warning about a GPU
    that can't be used is left to the caller.
    """
    if spec.model == NO_MODEL:
        raise ModelError(
            "The store's vectors were made elsewhere, so it can't encode text. Query it by "
            f"{option('id')}, or with a usage file that has vectors."
        )
    with _loading_lock:
        from polyseme.encoder.hardware import (
            choose_device,
            gpu_warning,
            has_unusable_gpu,
            is_out_of_memory,
        )

        torch_device = choose_device(device, worker)
        if not quiet and has_unusable_gpu(device, worker):
            warn_once(gpu_warning(device))
        try:
            if spec.precision == "auto":
                spec = replace(spec, precision=_auto_precision(spec, torch_device))
            return _caching_loader(torch_device)(spec)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise _does_not_fit(spec, torch_device) from error
            raise


def unload_encoders() -> None:
    """Free the memory of the loaded encoders. Each is loaded again when it is next needed."""
    _caching_loader.cache_clear()


@cache
def warn_once(message: str | None) -> None:
    """Log a warning, unless there is none or this process has already given it."""
    if message:
        log.warning("%s", message)


@cache
def _caching_loader(device: str) -> Callable[[EncoderSpec], Encoder]:
    """Return a function that loads encoders on `device`, and keeps the latest ones."""
    return lru_cache(maxsize=_ENCODERS_KEPT)(partial(_load, device=device))


@cache
def _auto_precision(spec: EncoderSpec, device: str) -> Precision:
    """Return the fastest precision that is accurate. Finding it may load the model twice."""
    from polyseme.encoder.precision import fastest_precision
    from polyseme.encoder.transformer.forward import can_pack
    from polyseme.encoder.transformer.loading import read_config

    confirm_files(spec)
    load = _caching_loader(device)
    for int8_allowed in (can_pack(read_config(spec)), False):
        precision = fastest_precision(device, int8_allowed=int8_allowed)
        if precision == "float32":
            break
        if getattr(load(replace(spec, precision=precision)), "is_accurate", True):
            return precision
    return "float32"


def _load(spec: EncoderSpec, device: str) -> Encoder:
    confirm_files(spec)
    family = family_of(spec.model)
    if family != "transformers" and spec.precision == "int8":
        raise ModelError(f"int8 does not run ELMo or Flair. Choose another {option('precision')}.")
    if family != "transformers":
        from polyseme.encoder.recurrent import ElmoEncoder, FlairEncoder

        return ElmoEncoder(spec, device) if family == "elmo" else FlairEncoder(spec, device)
    if spec.precision == "int8":
        return _load_for_int8_store(spec, device)

    from polyseme.encoder.transformer.encoder import TransformerEncoder

    return TransformerEncoder(spec, device)


def _load_for_int8_store(spec: EncoderSpec, device: str) -> Encoder:
    """Load in int8 where the hardware has it, and elsewhere in the fastest accurate precision."""
    from polyseme.encoder.precision import fastest_precision
    from polyseme.encoder.transformer.encoder import TransformerEncoder
    from polyseme.encoder.transformer.forward import PackingError

    if fastest_precision(device, int8_allowed=True) == "int8":
        try:
            return TransformerEncoder(spec, device)
        except PackingError as error:
            warn_once(
                f"int8 fails with these versions of torch and transformers ({error}), so the "
                "model runs in floating point, which is slower."
            )
    fastest_float = fastest_precision(device, int8_allowed=False)
    encoder = TransformerEncoder(spec, device, run_in=fastest_float)
    return encoder if encoder.is_accurate else TransformerEncoder(spec, device, run_in="float32")


def _does_not_fit(spec: EncoderSpec, device: str) -> ModelError:
    if device == "cpu":
        return ModelError(
            f"{spec.model} does not fit in memory. Close other programs, or use fewer "
            f"{option('workers')}."
        )
    return ModelError(f"{spec.model} does not fit on the GPU. Use {option('device', 'cpu')}.")
