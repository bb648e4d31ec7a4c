"""The three families of models, transformers, ELMo and Flair, and the files of each."""

from pathlib import Path
from typing import Literal

from polyseme.errors import ModelError
from polyseme.errors.wording import listing

Family = Literal["transformers", "elmo", "flair"]

ELMO_OPTIONS = "*options.json"
ELMO_WEIGHTS = "*weights*.hdf5"

_SUFFIXES: dict[Family, tuple[str, ...]] = {
    "transformers": (".json", ".safetensors", ".bin", ".model", ".txt"),
    "elmo": (".json", ".hdf5"),
    "flair": (".pt",),
}


def family_of(model: str) -> Family:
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
