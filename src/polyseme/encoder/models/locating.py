"""Finding a model, and pinning the very version that a store was made with.

A model's revision is its commit on the hub, or a digest of its files on disk. The hub's client and
torch are slow to import, so only the functions that need them do so.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from polyseme.encoder.models.config import (
    LENGTH_FILE,
    Shape,
    has_markers,
    read_shape,
    read_trained_length,
)
from polyseme.encoder.models.families import ELMO_OPTIONS, family_of, model_files, only_file
from polyseme.encoder.models.names import spellings, split_revision
from polyseme.encoder.models.shipped import REVISIONS, is_shipped, path_of
from polyseme.errors import ModelError
from polyseme.errors.wording import first_line
from polyseme.files.paths import as_path
from polyseme.types import EncoderSpec

_DIGEST_PREFIX = "sha256:"


class LocatedModel(NamedTuple):
    """A model that has been found, but not loaded."""

    name: str  # an absolute path, a name on the hub, or the version of a shipped model
    revision: str
    depth: int
    width: int
    folder: Path  # for a model on the hub, its snapshot in the cache


def locate(model: str) -> LocatedModel:
    """Find a model in the package, on disk, or on the hub as `NAME` or `NAME@REVISION`."""
    if is_shipped(model):
        return _locate_in_package(model)
    path = as_path(model)
    try:
        if is_on_disk(model):
            return _locate_on_disk(path)
        name, revision = split_revision(model)
        return _locate_on_hub(name, revision)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"Can't find the model {model!r} ({first_line(error)}). Give a folder with a model's "
            "files, or the name of a model on huggingface.co."
        ) from error


def is_on_disk(model: str) -> bool:
    """Tell whether a model's name is the path of a folder, or of a Flair file."""
    path = as_path(model)
    # Path's own tests can raise, as on a name that is too long.
    if os.path.isdir(path):  # noqa: PTH112
        return True
    return path.suffix == ".pt" and os.path.isfile(path)  # noqa: PTH113


def is_local(model: EncoderSpec | LocatedModel) -> bool:
    """Tell whether a model was found on disk or in the package, and not on the hub."""
    return model.revision.startswith(_DIGEST_PREFIX)


def knows_markers(model: LocatedModel) -> bool:
    """Tell whether the model's tokenizer was given `<t>` and `</t>`."""
    if not is_local(model):
        from polyseme.encoder.models import hub

        hub.fetch_tokenizer(model.name, model.folder)
    return has_markers(model.folder)


def trained_length(model: LocatedModel) -> int | None:
    """Return the most pieces that a marker model was trained to read, or None for the usual."""
    if not is_local(model):
        from polyseme.encoder.models import hub

        hub.fetch_optional(model.name, model.folder, [LENGTH_FILE])
    return read_trained_length(model.folder)


def confirm_files(spec: EncoderSpec) -> None:
    """Refuse to load other files than those that the store was made with."""
    if is_shipped(spec.model):
        if _locate_in_package(spec.model).revision != spec.revision:
            raise ModelError(
                f"The store was made with other weights than this package has for {spec.model}. "
                "Use the Polyseme that made it, or index its texts into a new store."
            )
    elif is_local(spec):
        path = Path(spec.model)
        if not path.exists() or _digest(path) != spec.revision:
            raise ModelError(
                f"The store's model {path} is gone or has changed. Put it back, or give its new "
                "place with `polyseme index --model`."
            )
    elif os.path.exists(spec.model):  # noqa: PTH110 - Path's own test can raise
        raise ModelError(
            f"The store names {spec.model} as a model on the hub, but here that is a path, which "
            "would be loaded unchecked. Run the command from another folder."
        )


def _locate_in_package(name: str) -> LocatedModel:
    folder = path_of(name)
    if not folder.is_dir() or _digest(folder) != REVISIONS[name]:
        raise ModelError(f"The files of {name} in {folder} are damaged. Install Polyseme again.")
    depth, width = read_shape(folder)
    return LocatedModel(name, REVISIONS[name], depth, width, folder)


def _locate_on_disk(path: Path) -> LocatedModel:
    name = str(path.resolve())
    revision = _digest(path)
    depth, width = _read_local_shape(path)
    return LocatedModel(name, revision, depth, width, path)


def _locate_on_hub(given: str, revision: str | None) -> LocatedModel:
    from polyseme.encoder.models import hub

    # The cache keeps each spelling apart, and a model should not be downloaded twice.
    names = spellings(given)
    cached_names = (name for name in names if hub.is_cached(name, revision))
    name = next(cached_names, names[0])
    folder = hub.snapshot_folder(name, revision)
    commit = folder.name
    depth, width = read_shape(folder)
    return LocatedModel(name, commit, depth, width, folder)


def _digest(path: Path) -> str:
    """Return the revision of a local model: a hash of its files' hashes."""
    digest = hashlib.sha256()
    for model_file in model_files(path):
        with model_file.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return _DIGEST_PREFIX + digest.hexdigest()


def _read_local_shape(path: Path) -> Shape:
    family = family_of(str(path))
    if family == "elmo":
        lstm = json.loads(only_file(path, ELMO_OPTIONS).read_bytes())["lstm"]
        return Shape(depth=lstm["n_layers"], width=2 * lstm["projection_dim"])  # two directions
    if family == "flair":
        from polyseme.encoder.models.flair_file import read_flair_file

        widths = [read_flair_file(file).width for file in model_files(path)]
        return Shape(depth=0, width=sum(widths))
    return read_shape(path)
