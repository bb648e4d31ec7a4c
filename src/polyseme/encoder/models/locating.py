"""Finding a model, and pinning the very version that a store was made with."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from polyseme.encoder.models.config import LENGTH_FILE, has_markers, read_shape, read_trained_length
from polyseme.encoder.models.families import family_of, model_files, only_file
from polyseme.encoder.models.names import spellings, split_revision
from polyseme.errors import ModelError
from polyseme.errors.wording import first_line
from polyseme.files.paths import as_path
from polyseme.types import EncoderSpec

_LOCAL = "sha256:"


class Located(NamedTuple):
    name: str
    revision: str
    depth: int
    width: int
    folder: Path  # for a model on the hub, its snapshot in the cache


def locate(model: str) -> Located:
    """Find a model on disk, or on the hub as `NAME` or `NAME@REVISION`."""
    path = as_path(model)
    try:
        if is_on_disk(model):
            return Located(str(path.resolve()), _digest(path), *_local_shape(path), path)
        return _locate_on_hub(*split_revision(model))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"Can't find the model {model!r} ({first_line(error)}). Give a folder with a model's "
            "files, or the name of a model on huggingface.co."
        ) from error


def is_on_disk(model: str) -> bool:
    path = as_path(model)
    # Path's own tests can raise, as on a name that is too long.
    return os.path.isdir(path) or (path.suffix == ".pt" and os.path.isfile(path))  # noqa: PTH112, PTH113


def knows_markers(model: Located) -> bool:
    """Tell whether the model's tokenizer was given `<t>` and `</t>`."""
    if not model.revision.startswith(_LOCAL):
        from polyseme.encoder.models import hub

        hub.fetch_tokenizer(model.name, model.folder)
    return has_markers(model.folder)


def trained_length(model: Located) -> int | None:
    if not model.revision.startswith(_LOCAL):
        from polyseme.encoder.models import hub

        hub.fetch_optional(model.name, model.folder, [LENGTH_FILE])
    return read_trained_length(model.folder)


def is_local(spec: EncoderSpec) -> bool:
    return spec.revision.startswith(_LOCAL)


def confirm_files(spec: EncoderSpec) -> None:
    path = Path(spec.model)
    if not is_local(spec) and os.path.exists(spec.model):  # noqa: PTH110 - Path's own can raise
        raise ModelError(
            f"The store names {spec.model} as a model on the hub, but here that is a path, which "
            "would be loaded unchecked. Run the command from another folder."
        )
    if is_local(spec) and not (path.exists() and _digest(path) == spec.revision):
        raise ModelError(
            f"The store's model {path} is gone or has changed. Put it back, or give its new place "
            "with `polyseme index --model`."
        )


def _locate_on_hub(given: str, revision: str | None) -> Located:
    from polyseme.encoder.models import hub

    # The cache keeps each spelling apart, and a model should not be downloaded twice.
    names = spellings(given)
    name = next((name for name in names if hub.is_cached(name, revision)), names[0])
    folder = hub.snapshot_folder(name, revision)
    return Located(name, folder.name, *read_shape(folder), folder)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    for part in model_files(path):
        with part.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return _LOCAL + digest.hexdigest()


def _local_shape(path: Path) -> tuple[int, int]:
    family = family_of(str(path))
    if family == "elmo":
        lstm = json.loads(only_file(path, "*options.json").read_bytes())["lstm"]
        return lstm["n_layers"], 2 * lstm["projection_dim"]
    if family == "flair":
        from polyseme.encoder.models.flair_file import read_flair_file

        return 0, sum(read_flair_file(file)["axes"] for file in model_files(path))
    return read_shape(path)
