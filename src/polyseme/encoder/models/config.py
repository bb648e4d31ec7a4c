"""What a transformers model's files say about it, read without importing transformers."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from polyseme.errors import ModelError
from polyseme.errors.wording import option

MARKERS = ("<t>", "</t>")
USUAL_LENGTH = 128  # XL-LEXEME's, in pieces
LENGTH_FILE = "sentence_bert_config.json"

# Each architecture has its own name for these two settings.
_DEPTH_KEYS = ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers")
_WIDTH_KEYS = ("hidden_size", "dim", "n_embd", "d_model", "emb_dim")
_TOKENIZER_FILES = ("tokenizer.json", "added_tokens.json", "tokenizer_config.json")


class Shape(NamedTuple):
    """The size of a model."""

    depth: int  # the highest layer that can be used
    width: int  # the values in one layer's vector


def read_shape(folder: Path) -> Shape:
    """Read a model's depth and width from its config.json, and refuse one that can't encode."""
    path = folder / "config.json"
    config = _read_settings(path)
    depth = _first_number(config, _DEPTH_KEYS)
    if depth is None:
        raise _not_an_encoder(path, lacking=_DEPTH_KEYS[0])
    width = _first_number(config, _WIDTH_KEYS)
    if width is None:
        raise _not_an_encoder(path, lacking=_WIDTH_KEYS[0])
    if config.get("model_type") == "xmod" and not config.get("default_language"):
        raise ModelError(
            "X-MOD needs to be told its language. In a copy of the model's folder, set "
            '"default_language" in config.json to one of its "languages", and give that folder.'
        )
    if config.get("word_embed_proj_dim", width) != width:
        depth -= 1  # OPT gives its last layer only as projected to another width
    return Shape(depth, width)


def has_markers(folder: Path) -> bool:
    """Tell whether the tokenizer has a piece for each marker."""
    quoted_markers = [f'"{marker}"'.encode() for marker in MARKERS]
    for name in _TOKENIZER_FILES:
        path = folder / name
        if not path.exists():
            continue
        content = path.read_bytes()  # searching a large vocabulary is quicker than parsing it
        if all(marker in content for marker in quoted_markers):
            return True
    return False


def read_trained_length(folder: Path) -> int | None:
    """Return the most pieces that a sentence-transformers model reads, or None for the usual."""
    settings = _read_settings(folder / LENGTH_FILE)
    length = _first_number(settings, ("max_seq_length",))
    return None if length == USUAL_LENGTH else length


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
