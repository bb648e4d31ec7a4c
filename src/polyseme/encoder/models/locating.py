"""Finding a model, reading what its files say, and pinning the version that a store was made with.

A model's revision is its commit on the hub, or a digest of its files on disk. The hub's client and
torch are slow to import, so only the functions that need them do so.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from polyseme.encoder.models.shipped import (
    REVISIONS,
    is_shipped,
    path_of,
    spellings,
    split_revision,
)
from polyseme.errors import ModelError, first_line, listing, option
from polyseme.files import as_path
from polyseme.types import EncoderSpec, Vectors

_Family = Literal["transformers", "elmo", "flair"]

ELMO_OPTIONS = "*options.json"
ELMO_WEIGHTS = "*weights*.hdf5"

_SUFFIXES: dict[_Family, tuple[str, ...]] = {
    "transformers": (".json", ".safetensors", ".bin", ".model", ".txt"),
    "elmo": (".json", ".hdf5"),
    "flair": (".pt",),
}

MARKERS = ("<t>", "</t>")
USUAL_LENGTH = 128  # XL-LEXEME's, in pieces
_LENGTH_FILE = "sentence_bert_config.json"

# Each architecture has its own name for these two settings.
_DEPTH_KEYS = ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers")
_WIDTH_KEYS = ("hidden_size", "dim", "n_embd", "d_model", "emb_dim")
_TOKENIZER_FILES = ("tokenizer.json", "added_tokens.json", "tokenizer_config.json")

_DIGEST_PREFIX = "sha256:"

RECORD_FILE = "polyseme.json"
AXES_FILE = "sense-axes.npz"
TOWER_FILE = "definition-tower.npz"  # only if it was trained with definitions
DIFFERENCES_FILE = "differences.safetensors"  # a shipped model has it in place of whole weights


class LocatedModel(NamedTuple):
    """A model that has been found, but not loaded."""

    name: str  # an absolute path, a name on the hub, or the version of a shipped model
    revision: str
    depth: int  # the highest layer that can be used
    width: int  # the values in one layer's vector
    folder: Path  # for a model on the hub, its snapshot in the cache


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


def family_of(model: str) -> _Family:
    """Recognise a model's family by its files. A name on the hub is a transformers model."""
    path = Path(model)
    if path.is_file() and path.suffix == ".pt":
        return "flair"
    if not path.is_dir() or (path / "config.json").exists():
        return "transformers"
    if any(path.glob(ELMO_OPTIONS)):
        return "elmo"
    if any(path.glob("*.pt")):
        return "flair"
    return "transformers"


def model_files(path: Path) -> list[Path]:
    """Return the files that decide a local model's vectors, in order of their names."""
    if path.is_file():
        return [path]
    suffixes = _SUFFIXES[family_of(str(path))]
    return sorted(
        file
        for file in path.iterdir()
        if file.suffix in suffixes and file.is_file() and not file.name.startswith(".")
    )


def only_file(folder: Path, pattern: str) -> Path:
    """Return the file in `folder` that matches `pattern`, and refuse none or several."""
    matches = sorted(folder.glob(pattern))
    if len(matches) != 1:
        names = listing(file.name for file in matches)
        raise ModelError(f"{folder} needs exactly one file like {pattern}. It has: {names}.")
    return matches[0]


def knows_markers(model: LocatedModel) -> bool:
    """Tell whether the model's tokenizer was given `<t>` and `</t>`."""
    if not is_local(model):
        from polyseme.encoder.models import hub

        hub.fetch_tokenizer(model.name, model.folder)
    quoted_markers = [f'"{marker}"'.encode() for marker in MARKERS]
    for name in _TOKENIZER_FILES:
        path = model.folder / name
        # Searching a large vocabulary is quicker than parsing it.
        content = path.read_bytes() if path.exists() else b""
        if all(marker in content for marker in quoted_markers):
            return True
    return False


def trained_length(model: LocatedModel) -> int | None:
    """Return the most pieces that a marker model was trained to read, or None for the usual."""
    if not is_local(model):
        from polyseme.encoder.models import hub

        hub.fetch_optional(model.name, model.folder, [_LENGTH_FILE])
    length = _first_number(_read_settings(model.folder / _LENGTH_FILE), ("max_seq_length",))
    return None if length == USUAL_LENGTH else length


def tuned_file(encoder: EncoderSpec, name: str) -> Path | None:
    """Return one of our files from the encoder's folder, if it has that."""
    path = path_of(encoder.model) / name
    return path if is_local(encoder) and path.is_file() else None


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


def _locate_in_package(name: str) -> LocatedModel:
    folder = path_of(name)
    if not folder.is_dir() or _digest(folder) != REVISIONS[name]:
        raise ModelError(f"The files of {name} in {folder} are damaged. Install Polyseme again.")
    depth, width = _read_shape(folder)
    return LocatedModel(name, REVISIONS[name], depth, width, folder)


def _locate_on_disk(path: Path) -> LocatedModel:
    revision = _digest(path)
    family = family_of(str(path))
    if family == "elmo":
        lstm = json.loads(only_file(path, ELMO_OPTIONS).read_bytes())["lstm"]
        depth = lstm["n_layers"]
        width = 2 * lstm["projection_dim"]  # two directions
    elif family == "flair":
        from polyseme.encoder.models.flair_file import read_flair_file

        depth = 0
        width = sum(read_flair_file(file).width for file in model_files(path))
    else:
        depth, width = _read_shape(path)
    return LocatedModel(str(path.resolve()), revision, depth, width, path)


def _locate_on_hub(given: str, revision: str | None) -> LocatedModel:
    from polyseme.encoder.models import hub

    # The cache keeps each spelling apart, and a model should not be downloaded twice.
    names = spellings(given)
    cached_names = (name for name in names if hub.is_cached(name, revision))
    name = next(cached_names, names[0])
    folder = hub.snapshot_folder(name, revision)
    commit = folder.name
    depth, width = _read_shape(folder)
    return LocatedModel(name, commit, depth, width, folder)


def _digest(path: Path) -> str:
    """Return the revision of a local model: a hash of its files' hashes."""
    digest = hashlib.sha256()
    for model_file in model_files(path):
        with model_file.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return _DIGEST_PREFIX + digest.hexdigest()


def _read_shape(folder: Path) -> tuple[int, int]:
    """Read a model's depth and width from its config.json, and refuse one that can't encode."""
    path = folder / "config.json"
    config = _read_settings(path)
    depth = _first_number(config, _DEPTH_KEYS)
    width = _first_number(config, _WIDTH_KEYS)
    if depth is None or width is None:
        raise _not_an_encoder(path, lacking=_DEPTH_KEYS[0] if depth is None else _WIDTH_KEYS[0])
    if config.get("model_type") == "xmod" and not config.get("default_language"):
        raise ModelError(
            "X-MOD needs to be told its language. In a copy of the model's folder, set "
            '"default_language" in config.json to one of its "languages", and give that folder.'
        )
    if config.get("word_embed_proj_dim", width) != width:
        depth -= 1  # OPT gives its last layer only as projected to another width
    return depth, width


def _read_settings(path: Path) -> dict[str, Any]:
    """Read a JSON object. A file that is missing has no settings."""
    try:
        return {**json.loads(path.read_bytes())}  # a TypeError for any JSON but an object
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise ModelError(
            f"Can't read {path} ({error}). Download or save the model again."
        ) from error


def _first_number(settings: dict[str, Any], keys: tuple[str, ...]) -> int | None:
    """Return the first whole number that `settings` has under any of `keys`."""
    for key in keys:
        value = settings.get(key)
        if isinstance(value, int):
            return value
    return None


def _not_an_encoder(config_path: Path, lacking: str) -> ModelError:
    folder = config_path.parent
    # Old versions of sentence-transformers keep the model in a subfolder, such as 0_Transformer.
    if inner_configs := sorted(folder.glob("0_*/config.json")):
        subfolder = str(inner_configs[0].parent)
        return ModelError(f"The model itself is in a subfolder. Give {option('model', subfolder)}")
    if not config_path.exists():
        return ModelError(
            f"Can't find the model: {folder} has no config.json. Give the folder that has it."
        )
    return ModelError(
        f"{config_path} has no whole number for {lacking}, so it is not a text encoder's."
    )
