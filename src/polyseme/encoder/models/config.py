"""What a transformers model's files say about it, read without importing transformers."""

import json
from pathlib import Path
from typing import Any

from polyseme.errors import ModelError

MARKERS = ("<t>", "</t>")
USUAL_LENGTH = 128  # XL-LEXEME's, in pieces
LENGTH_FILE = "sentence_bert_config.json"

_DEPTH = ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers")
_WIDTH = ("hidden_size", "dim", "n_embd", "d_model", "emb_dim")


def read_shape(folder: Path) -> tuple[int, int]:
    """The number of layers that can be used, and their width."""
    path = folder / "config.json"
    config = _read_settings(path)
    depth = _first_number(config, _DEPTH)
    width = _first_number(config, _WIDTH)
    if depth is None or width is None:
        raise _not_an_encoder(path, lacking=_DEPTH[0] if depth is None else _WIDTH[0])
    if config.get("model_type") == "xmod" and not config.get("default_language"):
        raise ModelError(
            "X-MOD needs to be told its language. In a copy of the model's folder, set "
            '"default_language" in config.json to one of its "languages", and give that folder.'
        )
    if config.get("word_embed_proj_dim", width) != width:
        depth -= 1  # OPT gives its last layer only as projected to another width
    return depth, width


def has_markers(folder: Path) -> bool:
    """Tell whether the tokenizer has a piece for each marker. Parsing it would take longer."""
    for name in ("tokenizer.json", "added_tokens.json", "tokenizer_config.json"):
        content = (folder / name).read_bytes() if (folder / name).exists() else b""
        if all(f'"{marker}"'.encode() in content for marker in MARKERS):
            return True
    return False


def read_trained_length(folder: Path) -> int | None:
    """The most pieces that a sentence-transformers model was trained to read, if not the usual."""
    length = _first_number(_read_settings(folder / LENGTH_FILE), ("max_seq_length",))
    return None if length == USUAL_LENGTH else length


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise ModelError(
            f"Can't read {path} ({error}). Download or save the model again."
        ) from error


def _first_number(settings: dict[str, Any], names: tuple[str, ...]) -> int | None:
    return next((settings[name] for name in names if isinstance(settings.get(name), int)), None)


def _not_an_encoder(path: Path, lacking: str) -> ModelError:
    # Old versions of sentence-transformers keep the model in a subfolder, such as 0_Transformer.
    if inner := sorted(path.parent.glob("0_*/config.json")):
        return ModelError(f"The model itself is in a subfolder. Give --model {inner[0].parent}")
    if not path.exists():
        return ModelError(
            f"Can't find the model: {path.parent} has no config.json. Give the folder that has it."
        )
    return ModelError(f"{path} has no whole number for {lacking}, so it is not a text encoder's.")
