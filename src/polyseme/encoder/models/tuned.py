"""The folder of a tuned model: a transformers model, with some files of ours."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from polyseme.encoder.models.locating import is_local
from polyseme.encoder.models.shipped import path_of
from polyseme.errors import ModelError
from polyseme.errors.wording import first_line
from polyseme.types import EncoderSpec, Vectors

RECORD_FILE = "polyseme.json"
AXES_FILE = "sense-axes.npz"
TOWER_FILE = "definition-tower.npz"  # only if it was trained with definitions
DIFFERENCES_FILE = "differences.safetensors"  # a shipped model has it in place of whole weights


@dataclass(frozen=True)
class TuningRecord:
    """What a tuned model was made from.

    Attributes:
        base: The model that training started from.
        base_revision: Its revision.
        layers: The layers whose mean was trained, which become the model's default.
        heads: A digest of the sense axes and the tower. This record counts towards the model's
            revision and their files do not, so two models that differ only there stay apart.
    """

    base: str
    base_revision: str
    layers: tuple[int, ...]
    heads: str


def read_record(folder: Path) -> TuningRecord | None:
    """Return the record of a tuned model, or None for any other."""
    path = folder / RECORD_FILE
    if not path.is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=TuningRecord)
    except (OSError, msgspec.DecodeError) as error:
        raise ModelError(f"Can't read {path} ({first_line(error)}). Copy it again.") from error


def heads_digest(folder: Path, mean: Vectors, matrix: Vectors) -> str:
    """Return a record's `heads`, for these sense axes and any tower in the folder."""
    digest = hashlib.sha256(mean.tobytes() + matrix.tobytes())
    if (folder / TOWER_FILE).is_file():
        digest.update((folder / TOWER_FILE).read_bytes())
    return digest.hexdigest()


def confirm_heads(folder: Path, mean: Vectors, matrix: Vectors) -> None:
    """Refuse sense axes or a tower that were not trained with the model in the folder."""
    record = read_record(folder)
    if record and record.heads != heads_digest(folder, mean, matrix):
        raise ModelError(
            f"{AXES_FILE} or {TOWER_FILE} in {folder} is not as training left it. Put the "
            "model's own files back."
        )


def tuned_file(encoder: EncoderSpec, name: str) -> Path | None:
    """Return one of our files from the encoder's folder, if it has that."""
    path = path_of(encoder.model) / name
    return path if is_local(encoder) and path.is_file() else None
