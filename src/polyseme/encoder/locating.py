"""Finding a model, and pinning the very version that a store was made with."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from polyseme.encoder.families import family_of, model_files, only_file
from polyseme.errors import ModelError
from polyseme.paths import as_path
from polyseme.types import EncoderSpec

_LOCAL = "sha256:"


class Located(NamedTuple):
    name: str
    revision: str
    depth: int
    width: int


def locate(model: str) -> Located:
    path = as_path(model)
    try:
        if path.is_dir() or family_of(str(path)) == "flair":
            return Located(str(path.resolve()), _digest(path), *_local_shape(path))
        from huggingface_hub import hf_hub_download

        config = Path(hf_hub_download(model, "config.json"))
        return Located(model, config.parent.name, *_transformer_shape(config))
    except ModelError:
        raise
    except Exception as error:  # the hub's client has no common base class for its errors
        raise ModelError(
            f"Can't find the model {model!r} ({type(error).__name__}). Give a folder with a "
            "model's files, or the name of a model that you can reach on huggingface.co."
        ) from error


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
        from polyseme.encoder.flair_file import read_flair_file

        return 0, sum(read_flair_file(file)["axes"] for file in model_files(path))
    return _transformer_shape(path / "config.json")


def _transformer_shape(path: Path) -> tuple[int, int]:
    config: dict[str, Any] = json.loads(path.read_bytes())

    def setting(*names: str) -> int:
        for name in names:
            if isinstance(value := config.get(name), int):
                return value
        raise ModelError(f"{path} has no {names[0]}, so its model is not a text encoder.")

    depth = setting("num_hidden_layers", "n_layers", "n_layer", "num_layers")
    return depth, setting("hidden_size", "dim", "n_embd", "d_model")
