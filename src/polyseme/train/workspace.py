"""A run's output folder: what the run resumes from, and in the end the tuned model's files."""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from polyseme.encoder.hardware import is_out_of_memory
from polyseme.encoder.models.locating import (
    AXES_FILE,
    RECORD_FILE,
    TOWER_FILE,
    TuningRecord,
    heads_digest,
    locate,
)
from polyseme.errors import InputError, first_line, listing, option
from polyseme.files import is_litter, output_folder, replacing, sync
from polyseme.store.axes import Axes, Tower
from polyseme.store.parts import is_out_of_reach
from polyseme.train.network import Projection, as_array
from polyseme.types import EncoderSpec

_UNFINISHED = "polyseme-unfinished"  # a name that no user's folder has, since it gets deleted
_CONFIG = "config.json"  # by which transformers knows a model


class Workspace:
    """The files of a run that has not ended. Get one from `working_in`."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self.folder = out / _UNFINISHED
        self._checkpoint = self.folder / "checkpoint.pt"

    def confirm(self, settings: dict[str, object]) -> None:
        """Record a new run's settings, by their options' names, or refuse to resume with others."""
        path = self.folder / "settings.json"
        if not path.exists() or not self._checkpoint.exists():  # nothing has been learnt yet
            with replacing(path) as draft:
                draft.write_text(json.dumps(settings), encoding="utf-8")
        try:
            recorded = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged. Delete {self._out} to start again.") from error
        for name, value in settings.items():
            if recorded.get(name) != value:
                raise InputError(
                    f"The unfinished run in {self._out} began with another {option(name)}. Give "
                    "the same to resume it, or name a new folder."
                )

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        """Replace the checkpoint, whole or not at all."""
        with replacing(self._checkpoint) as draft, draft.open("wb") as file:
            torch.save(state, file)

    def resume(self, restore: Callable[[dict[str, Any]], None]) -> bool:
        """Call `restore` with the checkpoint, and return whether there was one."""
        if not self._checkpoint.exists():
            return False
        try:
            with zipfile.ZipFile(self._checkpoint) as archive:
                if archive.testzip():  # torch itself would not notice a flipped bit
                    raise ValueError("its checksum is wrong")
            restore(torch.load(self._checkpoint, map_location="cpu", weights_only=True))
        except Exception as error:  # zipfile, pickle and torch raise many kinds
            if is_out_of_memory(error) or is_out_of_reach(error):
                raise
            raise InputError(
                f"The checkpoint {self._checkpoint} is damaged ({first_line(error)}). Delete it "
                "to tune from the start."
            ) from error
        return True

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yield a folder to write the model in, and then move its files to their place."""
        draft = self.folder / "model"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        # The configuration goes last, so that half a model is never taken for one.
        for path in sorted(draft.iterdir(), key=lambda path: path.name == _CONFIG):
            sync(path)
            path.replace(self._out / path.name)
        sync(self._out)


@contextmanager
def working_in(out: Path) -> Iterator[Workspace]:
    """Hold the folder for one run, and clear the run's own files away if it succeeds."""
    workspace = Workspace(out)
    output_folder(workspace.folder)
    try:
        with FileLock(workspace.folder / "lock", timeout=0):
            yield workspace
    except Timeout:
        raise InputError(f"Another process is training in {out}. Wait for it to end.") from None
    except OSError as error:
        raise InputError(
            f"Can't write to {out}: {error.strerror or error}. Cure that, and run the command "
            "again to resume."
        ) from error
    shutil.rmtree(workspace.folder, ignore_errors=True)


def require_vacant(out: Path) -> None:
    """Refuse a folder that holds anything but an unfinished run."""
    if not out.is_dir():
        return
    names = sorted(path.name for path in out.iterdir() if not is_litter(path))
    if _CONFIG in names:
        raise InputError(f"{out} already holds a model, which stores may need. Name a new folder.")
    if names and _UNFINISHED not in names:
        raise InputError(f"{out} is not empty: it holds {listing(names, 3)}. Name a new folder.")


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
    heads = heads_digest(folder, mean, matrix)
    record = TuningRecord(base.model, base.revision, base.layers, heads)
    (folder / RECORD_FILE).write_bytes(msgspec.json.encode(record))

    # The axes name the revision, which covers the record, so they come last.
    tuned = replace(base, model=name, revision=locate(str(folder)).revision)
    deviations = as_array(projection.deviations(sample))
    Axes(tuned, f"the training of {name}", mean, matrix, deviations).save(folder / AXES_FILE)
    return tuned.revision
