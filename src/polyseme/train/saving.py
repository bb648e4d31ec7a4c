"""Writing the files that make a model's folder a tuned one: its record, axes and tower."""

from dataclasses import replace
from pathlib import Path

import msgspec
from torch import Tensor

from polyseme.encoder.models.locating import locate
from polyseme.encoder.models.tuned import (
    AXES_FILE,
    RECORD_FILE,
    TOWER_FILE,
    TuningRecord,
    heads_digest,
)
from polyseme.store.axes import Axes
from polyseme.store.tower import Tower
from polyseme.train.heads import Projection, as_array
from polyseme.types import EncoderSpec


def save_heads(
    folder: Path,
    *,
    name: str,
    base: EncoderSpec,
    projection: Projection,
    tower: Tower | None,
    sample: Tensor,
) -> str:
    """Complete a folder that has a model's weights, and return its revision.

    `sample` holds the tuned model's full vectors of some usages, for the spread of the axes.
    """
    mean, matrix = projection.mean_and_matrix()
    if tower:
        tower.save(folder / TOWER_FILE)
    record = TuningRecord(
        base.model, base.revision, base.layers, heads_digest(folder, mean, matrix)
    )
    (folder / RECORD_FILE).write_bytes(msgspec.json.encode(record))

    # The axes name the revision, which covers the record, so they come last.
    tuned = replace(base, model=name, revision=locate(str(folder)).revision)
    deviations = as_array(projection.deviations(sample))
    Axes(tuned, f"the training of {name}", mean, matrix, deviations).save(folder / AXES_FILE)
    return tuned.revision
