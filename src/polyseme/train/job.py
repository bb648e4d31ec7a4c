"""One run of training, from its examples to a model's folder, from which it can resume."""

import hashlib
import json
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from torch import Tensor, nn

from polyseme.encoder.factory import unload_encoders
from polyseme.encoder.hardware import choose_device, is_out_of_memory, tensor_cores
from polyseme.encoder.models.locating import (
    AXES_FILE,
    RECORD_FILE,
    TOWER_FILE,
    TuningRecord,
    heads_digest,
    locate,
)
from polyseme.encoder.spec import fingerprint, pinned_name
from polyseme.errors import InputError, ModelError, first_line, listing, option
from polyseme.files import is_litter, output_folder, replacing, sync
from polyseme.results.store import EpochScore, Training
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes, Tower
from polyseme.store.parts import is_out_of_reach
from polyseme.text.formatting import counted
from polyseme.train.examples import (
    UNLABELLED,
    Examples,
    FrozenEncoder,
    Inventory,
    definition_encoder,
)
from polyseme.train.fitting import (
    HEAD_LEARNING_RATE,
    FollowTeacher,
    Objective,
    Objectives,
    TellPairs,
    TellSenses,
    Tuning,
    fit_heads,
)
from polyseme.train.network import Network, Projection, TowerHead, as_array, encode_groups
from polyseme.types import Device, EncoderSpec, Mask, Target

_UNFINISHED = "polyseme-unfinished"  # a name that no user's folder has, since it gets deleted
_CONFIG = "config.json"  # by which transformers knows a model

_MOST_AXES = 128
_SAMPLED_VECTORS = 20_000  # for the projection's first weights
_SAMPLED_GROUPS = 1000  # for the spread of the finished axes
_LEARNING_RATE_OF_TRAINED_HEADS = 2e-4  # or a few labels would undo their training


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


class Teacher(NamedTuple):
    """A model to distil, with the axes and any tower that come with it."""

    encoder: EncoderSpec
    axes: Axes
    tower: Tower | None


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """What to train, and how.

    Attributes:
        base: The model to start from, with the layers to train.
        examples: What to learn from.
        inventory: The senses to tell apart, if enough usages are labelled.
    """

    base: EncoderSpec
    examples: Examples
    inventory: Inventory | None
    teacher: Teacher | None
    language: str
    epochs: int
    learning_rate: float
    seed: int
    device: Device
    progress: Progress

    def run(self, out: Path) -> Training:
        """Train, or resume the run that `out` holds, and write the model there."""
        device = choose_device(self.device)
        # The caller's own random numbers go on afterwards as if there had been no training.
        gpus = [] if device == "cpu" else [torch.device(device)]
        with working_in(out) as workspace, torch.random.fork_rng(gpus):
            workspace.confirm(self._settings())
            try:
                return _TrainingRun(self, workspace, device).finish(out)
            except KeyboardInterrupt:
                self.progress.say("Stopped. The same command resumes this run.")
                raise
            except (MemoryError, RuntimeError) as error:
                if is_out_of_memory(error):
                    raise _does_not_fit(self.base, device) from error
                raise

    def _settings(self) -> dict[str, object]:
        definitions = "\n".join(self.inventory.definitions if self.inventory else [])
        return {
            "model": self.base.revision,
            "layers": list(self.base.layers),
            "teacher": self.teacher.encoder.revision if self.teacher else None,
            "language": self.language,
            "inputs": self.examples.digest(),
            "dictionary": hashlib.sha256(definitions.encode()).hexdigest(),
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "seed": self.seed,
        }


class _TrainingRun:
    """The steps of a job, and what they hand on to each other."""

    def __init__(self, job: TrainingJob, workspace: Workspace, device: str) -> None:
        self._job = job
        self._workspace = workspace
        self._device = device
        self._encoder = FrozenEncoder(workspace.folder, job.device, job.progress)
        self._axes = min(_MOST_AXES, job.base.axes)
        if job.teacher:
            self._axes = min(self._axes, len(job.teacher.axes))
        self._own_axes = None
        if job.teacher and fingerprint(job.teacher.encoder) == fingerprint(job.base):
            self._own_axes = job.teacher.axes
        self._teachers_tower = job.teacher.tower if job.teacher else None
        self._new_tower: tuple[TowerHead, EncoderSpec] | None = None

    def finish(self, out: Path) -> Training:
        """Encode the examples, fit the heads, tune the whole, and write the model."""
        job = self._job
        examples = job.examples
        frozen, taught, is_usable = self._encode_examples()
        is_held_out = examples.held_out(job.seed)
        is_trained_on = is_usable & ~is_held_out
        training = examples.items(is_trained_on)
        held_out = examples.items(is_usable & is_held_out)
        if len(training) < 2:
            raise InputError(
                "Too little is left to train on, once some examples are held out to score the "
                "run. Give more sentences, each as a text of its own."
            )

        terms = self._given_objectives(frozen, is_trained_on)
        unload_encoders()  # nothing more is encoded with them, and tuning needs their memory
        sample = np.random.default_rng(job.seed).permutation(training.ravel())[:_SAMPLED_VECTORS]
        projection = Projection(frozen[sample], self._axes)
        if taught is not None:
            terms.append(FollowTeacher(taught))
        head_learning_rate = HEAD_LEARNING_RATE
        if self._own_axes:
            projection.adopt(self._own_axes.mean, self._own_axes.matrix[:, : self._axes])
            head_learning_rate = _LEARNING_RATE_OF_TRAINED_HEADS
        elif taught is not None:
            projection.imitate(frozen[sample], taught[sample])
        objectives = Objectives(terms).to(self._device)
        projection.to(self._device)
        network = Network(job.base, self._device)
        tuning = Tuning(
            network=network,
            projection=projection,
            objectives=objectives,
            training=network.groups(examples.targets, training),
            held_out=network.groups(examples.targets, held_out),
            epochs=job.epochs,
            learning_rate=job.learning_rate,
            seed=job.seed,
            progress=job.progress,
        )
        if self._workspace.resume(tuning.restore):
            job.progress.say(f"Resuming after {counted(tuning.done, 'step')}.")
        else:
            fit_heads(
                projection,
                objectives,
                frozen,
                training,
                device=self._device,
                seed=job.seed,
                progress=job.progress,
                learning_rate=head_learning_rate,
            )
        with tensor_cores():
            tuning.run(self._workspace.save_checkpoint)
        self._publish(out, tuning, projection)
        return Training(
            rows=tuple(EpochScore(epoch=n, score=score) for n, score in enumerate(tuning.scores)),
            path=str(out),
            base=job.base.model,
            items=len(training),
            held_out=len(held_out),
            item_name="pairs" if examples.same else "usages",
            measure=objectives.measure,
            axes=self._axes,
            has_definition_tower=self._tower() is not None,
        )

    def _encode_examples(self) -> tuple[NDArray[Any], NDArray[Any] | None, Mask]:
        """Return the base model's vectors, any teacher's, and which rows have a vector in both."""
        job = self._job
        targets = job.examples.targets
        frozen, found = self._encoder.encode("Encoding", job.base, targets)
        if job.teacher is None:
            return frozen, None, found
        if self._own_axes:
            return frozen, self._own_axes.project(frozen)[:, : self._axes], found
        taught, found_by_teacher = self._encoder.encode(
            "Asking the teacher", job.teacher.encoder, targets, job.teacher.axes
        )
        return frozen, taught[:, : self._axes], found & found_by_teacher

    def _given_objectives(self, frozen: NDArray[Any], is_trained_on: Mask) -> list[Objective]:
        """Return the objective that the examples' own labels set, if they have any."""
        job = self._job
        if job.examples.same:
            return [TellPairs(job.examples.same)]
        if job.inventory is None:
            return []
        place_senses = self._sense_head(job.inventory, frozen, is_trained_on)
        return [TellSenses(job.inventory, place_senses, is_trained_on)]

    def _sense_head(
        self, inventory: Inventory, frozen: NDArray[Any], is_trained_on: Mask
    ) -> nn.Module:
        """Return the network that places each sense in the sense axes."""
        tower = self._teachers_tower
        if not inventory.definitions:
            vectors = _sense_means(inventory, frozen, is_trained_on)
            torch.manual_seed(self._job.seed)
            return TowerHead(vectors, self._axes)

        encode = partial(self._encoder.encode, "Encoding the definitions")
        if tower:  # the student learns the teacher's axes, where the teacher's tower is at home
            placed = torch.tensor(tower.place(inventory.definitions, encode)[:, : self._axes])
            fixed: nn.Module = nn.Embedding.from_pretrained(placed)  # type: ignore[no-untyped-call]
            return fixed
        reader = definition_encoder(self._job.language)
        vectors, _ = encode(reader, list(map(Target.whole, inventory.definitions)))
        torch.manual_seed(self._job.seed)
        head = TowerHead(vectors, self._axes)
        self._new_tower = (head, reader)
        return head

    def _tower(self) -> Tower | None:
        if self._new_tower is None:
            return self._teachers_tower
        head, reader = self._new_tower
        return head.as_tower(reader)

    def _publish(self, out: Path, tuning: Tuning, projection: Projection) -> None:
        base = self._job.base
        order = np.random.default_rng(self._job.seed).permutation(len(tuning.training))
        groups = [tuning.training[number] for number in order[:_SAMPLED_GROUPS]]
        full, _ = encode_groups(tuning.network, groups)
        with self._workspace.publishing() as folder:
            tuning.network.save(folder, depth=locate(pinned_name(base)).depth)
            save_heads(
                folder,
                name=out.resolve().name,
                base=base,
                projection=projection,
                tower=self._tower(),
                sample=full,
            )


def _sense_means(inventory: Inventory, frozen: NDArray[Any], is_trained_on: Mask) -> NDArray[Any]:
    """Describe each sense by its usages' mean vector, for want of a definition."""
    counts = np.zeros(inventory.size)
    sums = np.zeros((inventory.size, frozen.shape[1]), np.float32)
    for row in np.flatnonzero(is_trained_on & (inventory.senses != UNLABELLED)):
        counts[inventory.senses[row]] += 1
        sums[inventory.senses[row]] += frozen[row]
    return np.asarray(sums / np.maximum(counts, 1)[:, None])


def _does_not_fit(base: EncoderSpec, device: str) -> ModelError:
    memory = "memory" if device == "cpu" else "the GPU's memory"
    or_cpu = "" if device == "cpu" else f" or use {option('device', 'cpu')}"
    return ModelError(
        f"Training {base.model} does not fit in {memory}. What was saved is whole: close other "
        f"programs{or_cpu}, and run the command again to resume. Or start in a new folder, with "
        f"lower {option('layers')} or a smaller {option('model')}."
    )
