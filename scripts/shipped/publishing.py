"""A trained model as a folder of differences, as the package ships it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from safetensors.torch import save
from torch import Tensor

from polyseme.encoder.models.locating import (
    DIFFERENCES_FILE,
    RECORD_FILE,
    TuningRecord,
    is_local,
    locate,
)
from polyseme.encoder.spec import pinned_name
from polyseme.encoder.transformer.loading import CHECKSUM_KEY, load_model, weights_checksum
from polyseme.store.axes import Tower
from polyseme.train.job import save_heads
from polyseme.train.network import Projection
from polyseme.types import EncoderSpec

Differences = dict[str, tuple[Tensor, Tensor]]


class Tuned(NamedTuple):
    """A model of usages, as training leaves it.

    Attributes:
        base: The model and the layers that were trained.
        sample: The full vectors of some of the training usages.
    """

    base: EncoderSpec
    differences: Differences
    projection: Projection
    sample: Tensor


def publish(folder: Path, model: Tuned, tower: Tower | None) -> None:
    """Write a new folder that works as a `model`. A tuned reader is named as the package has it."""
    if tower and is_local(tower.encoder):
        reader = replace(tower.encoder, model=_shipped_name(Path(tower.encoder.model)))
        if reader.model == _shipped_name(folder):
            reader = replace(reader, revision="")  # a model's revision covers its tower
        tower = replace(tower, encoder=reader)
    with _folder_of(model.base, model.differences, folder) as draft:
        save_heads(
            draft,
            name=_shipped_name(folder),
            base=model.base,
            projection=model.projection,
            tower=tower,
            sample=model.sample,
        )


def publish_reader(folder: Path, base: EncoderSpec, differences: Differences) -> None:
    """Write a new folder with a reader, which has no heads of its own."""
    with _folder_of(base, differences, folder) as draft:
        record = TuningRecord(base.model, base.revision, base.layers, heads="")
        (draft / RECORD_FILE).write_bytes(msgspec.json.encode(record))


def _shipped_name(folder: Path) -> str:
    return f"polyseme:{folder.name}"


@contextmanager
def _folder_of(base: EncoderSpec, differences: Differences, folder: Path) -> Iterator[Path]:
    """Yield a draft with the differences in float16, and then give it the folder's name."""
    draft = folder.with_name(f"{folder.name}-unfinished")
    draft.mkdir(parents=True, exist_ok=True)
    tensors = {}
    for name, (up, down) in differences.items():
        tensors[f"{name}.up"] = up.half().contiguous()
        tensors[f"{name}.down"] = down.half().contiguous()
    _, untuned = load_model(base)
    checksum = {CHECKSUM_KEY: weights_checksum(untuned, differences)}
    (draft / DIFFERENCES_FILE).write_bytes(save(tensors, metadata=checksum))

    # The files of JSON have no line ends, which git could convert and so change the revision.
    located = locate(pinned_name(base))
    shape = {"num_hidden_layers": located.depth, "hidden_size": located.width}
    (draft / "config.json").write_text(json.dumps(shape), encoding="utf-8")
    yield draft
    draft.rename(folder)
