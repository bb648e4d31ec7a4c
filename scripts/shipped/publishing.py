"""A trained model as a folder of differences, as the package ships it."""

import json
from pathlib import Path
from typing import NamedTuple

from safetensors.torch import save
from torch import Tensor, nn

from polyseme.encoder.models.locating import DIFFERENCES_FILE, locate
from polyseme.encoder.spec import pinned_name
from polyseme.encoder.transformer.loading import CHECKSUM_KEY, load_model, weights_checksum
from polyseme.train.job import save_heads
from polyseme.train.network import Projection, TowerHead
from polyseme.types import EncoderSpec


class Trained(NamedTuple):
    """All that training gives.

    Attributes:
        base: The model and the layers that were trained.
        reader: The sentence model whose vectors the tower takes.
        sample: The full vectors of some of the training usages.
    """

    base: EncoderSpec
    differences: dict[str, tuple[Tensor, Tensor]]
    projection: Projection
    reader: EncoderSpec
    tower: TowerHead
    sample: Tensor


def publish(trained: Trained, folder: Path) -> str:
    """Write a new folder that works as a `model`, and return its revision."""
    draft = folder.with_name(f"{folder.name}-unfinished")
    draft.mkdir(parents=True, exist_ok=True)
    revision = _write(trained, draft, f"polyseme:{folder.name}")
    draft.rename(folder)
    return revision


def _save_differences(
    path: Path, base: nn.Module, differences: dict[str, tuple[Tensor, Tensor]]
) -> None:
    """Write `up` and `down` of each named weight in float16, with a checksum of those weights."""
    tensors = {}
    for name, (up, down) in differences.items():
        tensors[f"{name}.up"] = up.half().contiguous()
        tensors[f"{name}.down"] = down.half().contiguous()
    path.write_bytes(save(tensors, metadata={CHECKSUM_KEY: weights_checksum(base, differences)}))


def _write(trained: Trained, folder: Path, name: str) -> str:
    base = trained.base
    _, untuned = load_model(base)
    _save_differences(folder / DIFFERENCES_FILE, untuned, trained.differences)

    # The files of JSON have no line ends, which git could convert and so change the revision.
    located = locate(pinned_name(base))
    shape = {"num_hidden_layers": located.depth, "hidden_size": located.width}
    (folder / "config.json").write_text(json.dumps(shape), encoding="utf-8")
    return save_heads(
        folder,
        name=name,
        base=base,
        projection=trained.projection,
        tower=trained.tower.as_tower(trained.reader),
        sample=trained.sample,
    )
