"""A tuned model that is kept as its differences from a base model.

Each changed weight W of the base has two thin matrices, and becomes W + up · down (LoRA, Hu et al.
2022). They are added as the model loads, so it runs exactly as fast as its base.
"""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from polyseme.encoder.models.tuned import DIFFERENCES_FILE, read_record, tuned_file
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec

_CHECKSUM = "base_checksum"


def base_of(spec: EncoderSpec) -> EncoderSpec:
    """Return the model whose files have the tokenizer and the weights. Most are their own."""
    path = tuned_file(spec, DIFFERENCES_FILE)
    record = read_record(path.parent) if path else None
    if record is None:
        return spec
    return replace(spec, model=record.base, revision=record.base_revision)


def save_differences(
    path: Path, base: nn.Module, differences: Mapping[str, tuple[Tensor, Tensor]]
) -> None:
    """Write `up` and `down` of each named weight in float16, with a checksum of those weights."""
    tensors = {}
    for name, (up, down) in differences.items():
        tensors[f"{name}.up"] = up.half().contiguous()
        tensors[f"{name}.down"] = down.half().contiguous()
    path.write_bytes(save(tensors, metadata={_CHECKSUM: _checksum(base, differences)}))


def add_differences(spec: EncoderSpec, base: nn.Module) -> None:
    """Turn the loaded `base_of(spec)` into the model of `spec`."""
    path = tuned_file(spec, DIFFERENCES_FILE)
    if path is None:
        return
    with safe_open(path, "pt") as file:
        names = {key.rpartition(".")[0] for key in file.keys()}  # noqa: SIM118 - it is no dict
        if _checksum(base, names) != file.metadata()[_CHECKSUM]:
            raise ModelError(
                f"{spec.model} was trained on other weights than this copy of "
                f"{base_of(spec).model} has. Delete that copy, and download it again."
            )
        for name in names:
            # In float64, so that no processor's order of summing shows in the weights.
            change = (
                file.get_tensor(f"{name}.up").double() @ file.get_tensor(f"{name}.down").double()
            )
            weight = base.get_parameter(name)
            weight.data = weight.data + change.to(torch.float32)


def _checksum(model: nn.Module, names: Iterable[str]) -> str:
    checksum = 0
    for name in sorted(names):
        checksum = zlib.crc32(
            model.get_parameter(name).detach().contiguous().numpy().data, checksum
        )
    return f"{checksum:08x}"
