"""Telling ELMo's and Flair's files from a transformers folder."""

from pathlib import Path
from typing import Literal

from polyseme.errors import ModelError
from polyseme.errors.wording import listing

Family = Literal["transformers", "elmo", "flair"]

_SUFFIXES = {
    "transformers": (".json", ".safetensors", ".bin", ".model", ".txt"),
    "elmo": (".json", ".hdf5"),
    "flair": (".pt",),
}


def family_of(model: str) -> Family:
    path = Path(model)
    if path.is_file() and path.suffix == ".pt":
        return "flair"
    if not path.is_dir() or (path / "config.json").exists():
        return "transformers"
    if any(path.glob("*options.json")):
        return "elmo"
    return "flair" if any(path.glob("*.pt")) else "transformers"


def model_files(path: Path) -> list[Path]:
    """The files that decide a local model's vectors."""
    if path.is_file():
        return [path]
    suffixes = _SUFFIXES[family_of(str(path))]
    files = (file for file in path.iterdir() if file.suffix in suffixes and file.is_file())
    return sorted(file for file in files if not file.name.startswith("."))


def only_file(folder: Path, pattern: str) -> Path:
    found = sorted(folder.glob(pattern))
    if len(found) != 1:
        names = listing(file.name for file in found)
        raise ModelError(f"{folder} needs exactly one file like {pattern}. It has: {names}.")
    return found[0]
