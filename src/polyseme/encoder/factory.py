"""Choosing and loading the encoder for a spec, once in each process."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from polyseme.encoder.base import Encoder
from polyseme.encoder.models.families import family_of
from polyseme.encoder.models.locating import confirm_files
from polyseme.errors import ModelError
from polyseme.errors.checks import require_choice
from polyseme.types import DEVICES, NO_MODEL, Device, EncoderSpec, Precision

if TYPE_CHECKING:
    from polyseme.encoder.transformer.encoder import TransformerEncoder

log = logging.getLogger(__name__)
_loading = threading.Lock()


def load_encoder(
    spec: EncoderSpec, device: Device = "auto", lane: int = 0, *, quiet: bool = False
) -> Encoder:
    """The encoder for `spec`, loaded once in each process, and on the GPU of each lane.

    With `quiet`, the warning about a GPU that can't be used is left to the caller.
    """
    require_choice("device", device, DEVICES)
    if spec.model == NO_MODEL:
        raise ModelError(
            "The store's vectors were made elsewhere, so it can't encode text. Query it by --id, "
            "or with a usage file that has vectors."
        )
    with _loading:
        from polyseme.encoder.hardware.gpus import choose_device, gpu_warning, is_passed_over
        from polyseme.encoder.hardware.memory import is_out_of_memory

        chosen = choose_device(device, lane)
        if not quiet and is_passed_over(device, lane):
            warn_once(gpu_warning(device))
        try:
            return _loader(chosen)(spec)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if chosen == "cpu":
                raise ModelError(
                    f"{spec.model} does not fit in memory. Close other programs, or use fewer "
                    "--workers."
                ) from error
            raise ModelError(f"{spec.model} does not fit on the GPU. Use --device cpu.") from error


@cache
def warn_once(message: str | None) -> None:
    if message:
        log.warning("%s", message)


@cache
def _loader(device: str) -> Callable[[EncoderSpec], Encoder]:
    """Load on `device`. A spec with `auto` shares its encoder with the spec that it becomes."""
    load_settled = lru_cache(maxsize=2)(partial(_load, device=device))

    def load(spec: EncoderSpec) -> Encoder:
        if spec.precision == "auto":
            spec = replace(spec, precision=_auto_precision(spec, device))
        return load_settled(spec)

    return load


@cache
def _auto_precision(spec: EncoderSpec, device: str) -> Precision:
    """Return the fastest precision that is accurate. Finding it may load the model twice."""
    for precision in _worth_trying(spec, device):
        encoder = _loader(device)(replace(spec, precision=precision))
        if getattr(encoder, "is_accurate", True):
            return precision
    return "float32"


def _worth_trying(spec: EncoderSpec, device: str) -> list[Precision]:
    """The precisions that are faster than float32 for this model and device, fastest first."""
    from polyseme.encoder.precision import fastest_precision
    from polyseme.encoder.transformer.loading import read_config
    from polyseme.encoder.transformer.packed import can_pack

    confirm_files(spec)
    fastest = fastest_precision(device, int8_allowed=can_pack(read_config(spec)))
    precisions = dict.fromkeys([fastest, fastest_precision(device, int8_allowed=False)])
    return [precision for precision in precisions if precision != "float32"]


def _load(spec: EncoderSpec, device: str) -> Encoder:
    confirm_files(spec)
    family = family_of(spec.model)
    if family != "transformers" and spec.precision == "int8":
        raise ModelError("int8 does not run ELMo or Flair. Choose another --precision.")
    if family == "elmo":
        from polyseme.encoder.recurrent.elmo import ElmoEncoder

        return ElmoEncoder(spec, device)
    if family == "flair":
        from polyseme.encoder.recurrent.flair import FlairEncoder

        return FlairEncoder(spec, device)
    from polyseme.encoder.transformer.encoder import TransformerEncoder

    if spec.precision == "int8":
        return _load_for_int8_store(spec, device)
    return TransformerEncoder(spec, device)


def _load_for_int8_store(spec: EncoderSpec, device: str) -> "TransformerEncoder":
    """Run in int8 where that is native, and elsewhere in the fastest precision that is."""
    from polyseme.encoder.precision import fastest_precision
    from polyseme.encoder.transformer.encoder import TransformerEncoder
    from polyseme.encoder.transformer.packed import PackingError

    native = fastest_precision(device, int8_allowed=False)
    if fastest_precision(device, int8_allowed=True) == "int8":
        try:
            return TransformerEncoder(spec, device)
        except PackingError as error:
            warn_once(
                f"int8 fails with these versions of torch and transformers ({error}), so the "
                "model runs in floating point, which is slower."
            )
    encoder = TransformerEncoder(spec, device, arithmetic=native)
    if encoder.is_accurate:
        return encoder
    return TransformerEncoder(spec, device, arithmetic="float32")
