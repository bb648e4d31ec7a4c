"""A trained model as a folder of differences, as the package ships it."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from torch import Tensor

from polyseme.encoder.models.locating import locate
from polyseme.encoder.models.tuned import (
    AXES_FILE,
    DIFFERENCES_FILE,
    RECORD_FILE,
    TOWER_FILE,
    TuningRecord,
)
from polyseme.encoder.spec import pinned_name
from polyseme.encoder.transformer.differences import save_differences
from polyseme.encoder.transformer.loading import load_model
from polyseme.store.axes import Axes
from polyseme.train.heads import Projection, TowerHead, as_array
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
    base = trained.base
    folder.mkdir(parents=True)
    _, untuned = load_model(base)
    save_differences(folder / DIFFERENCES_FILE, untuned, trained.differences)
    trained.tower.as_tower(trained.reader).save(folder / TOWER_FILE)

    # The files of JSON have no line ends, which git could convert and so change the revision.
    located = locate(pinned_name(base))
    shape = {"num_hidden_layers": located.depth, "hidden_size": located.width}
    (folder / "config.json").write_text(json.dumps(shape), encoding="utf-8")
    mean, matrix = trained.projection.mean_and_matrix()
    heads = hashlib.sha256(mean.tobytes() + matrix.tobytes() + (folder / TOWER_FILE).read_bytes())
    record = TuningRecord(base.model, base.revision, base.layers, heads.hexdigest())
    (folder / RECORD_FILE).write_bytes(msgspec.json.encode(record))

    revision = locate(str(folder)).revision
    tuned = replace(base, model=f"polyseme:{folder.name}", revision=revision)
    deviations = as_array(trained.projection.deviations(trained.sample))
    axes = Axes(tuned, f"the training of {tuned.model}", mean, matrix, deviations)
    axes.save(folder / AXES_FILE)
    return revision
