"""Text and spans in, vectors out. torch is imported only when a model is loaded."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple, Protocol

from polyseme.encoder.families import family_of
from polyseme.encoder.locating import confirm_files
from polyseme.errors import ModelError, require_choice
from polyseme.types import DEVICES, NO_MODEL, Device, EncoderSpec, Mask, Target, Vectors

NO_PIECES = "the model's tokenizer drops the whole target"


class Encoded(NamedTuple):
    vectors: Vectors
    found: Mask  # False where a target has no word pieces; its vector is then meaningless


class Encoder(Protocol):
    spec: EncoderSpec  # with the precision that is really used

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        """One vector a target. `advance` hears how many targets each batch finished."""


_loading = threading.Lock()


def load_encoder(spec: EncoderSpec, device: Device = "auto", lane: int = 0) -> Encoder:
    """The encoder for `spec`, loaded once in each process, and on the GPU of each lane."""
    require_choice("device", device, DEVICES)
    if spec.model == NO_MODEL:
        raise ModelError(
            "The store's vectors were made elsewhere, so it can't encode text. Query it by --id, "
            "or with a usage file that has vectors."
        )
    with _loading:
        from polyseme.encoder.hardware import choose_device, fastest_precision

        chosen = choose_device(device, lane)
        load = _loader(chosen)
        if spec.precision != "auto":
            return load(spec)
        confirm_files(spec)
        precision = fastest_precision(chosen, int8_allowed=_can_run_in_int8(spec))
        encoder = load(replace(spec, precision=precision))
        if getattr(encoder, "is_accurate", True):
            return encoder
        return load(replace(spec, precision=fastest_precision(chosen, int8_allowed=False)))


def _can_run_in_int8(spec: EncoderSpec) -> bool:
    from polyseme.encoder.loading import read_config
    from polyseme.encoder.packed import can_pack

    return can_pack(read_config(spec))


@cache
def _loader(device: str) -> Callable[[EncoderSpec], Encoder]:
    return lru_cache(maxsize=2)(partial(_load, device=device))


def _load(spec: EncoderSpec, device: str) -> Encoder:
    confirm_files(spec)
    family = family_of(spec.model)
    if family == "elmo":
        from polyseme.encoder.elmo import ElmoEncoder

        return ElmoEncoder(spec, device)
    if family == "flair":
        from polyseme.encoder.flair import FlairEncoder

        return FlairEncoder(spec, device)
    import torch

    from polyseme.encoder.transformer import TransformerEncoder

    try:
        return TransformerEncoder(spec, device)
    except torch.OutOfMemoryError as error:
        raise ModelError(f"{spec.model} does not fit on the GPU. Use --device cpu.") from error
