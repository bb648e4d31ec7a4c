"""Reading a Flair language model without running any of it.

The file is a pickle of protocol 4, which torch's own `weights_only` loader can't read. So this
unpickler knows the few names that such a file needs, and refuses every other.
"""

import codecs
import collections
import pickle
import tarfile
import types
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import torch

from polyseme.errors import ModelError


class FlairFile(NamedTuple):
    """The weights and settings of one character language model."""

    weights: dict[str, torch.Tensor]
    characters: list[str]  # in the order of their ids
    is_forward: bool
    is_gru: bool  # or else an LSTM
    layers: int
    width: int
    start_marker: str  # what the model reads before a sentence


class _Dictionary:
    """A stand-in for flair's class of that name, which only holds its fields."""


def _rebuild_tensor(
    storage: Any, offset: int, size: tuple[int, ...], stride: tuple[int, ...], *_: object
) -> torch.Tensor:
    """Do the work of the private function that torch names in its pickles."""
    return torch.empty(0, dtype=storage.dtype).set_(storage, offset, size, stride)


def _rebuild_bytes(text: str, _encoding: str) -> bytes:
    """Restore bytes from a pickle of protocol 2, which holds them as Latin-1 text."""
    return codecs.latin_1_encode(text)[0]


_ALLOWED_NAMES: dict[tuple[str, str], Any] = {
    ("flair.data", "Dictionary"): _Dictionary,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    ("builtins", "int"): int,
    ("_codecs", "encode"): _rebuild_bytes,
    ("torch._utils", "_rebuild_tensor_v2"): _rebuild_tensor,
}


class _Unpickler(pickle.Unpickler):
    """An unpickler that can call nothing but the allowed names."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED_NAMES:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return _ALLOWED_NAMES[module, name]


# What `torch.load` needs of a pickle module.
_PICKLE = types.SimpleNamespace(
    __name__="pickle",
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def read_flair_file(path: Path) -> FlairFile:
    """Read a language model that the flair package saved."""
    try:
        if _bypasses_the_unpickler(path):
            raise ValueError("it is a TorchScript or tar archive")
        saved = torch.load(path, map_location="cpu", pickle_module=_PICKLE, weights_only=False)
        return FlairFile(
            weights=dict(saved["state_dict"]),
            characters=[item.decode() for item in saved["dictionary"].idx2item],
            is_forward=bool(saved["is_forward_lm"]),
            layers=int(saved["nlayers"]),
            width=int(saved["nout"] or saved["hidden_size"]),
            start_marker=str(saved.get("document_delimiter", "\n")),
            is_gru=str(saved.get("recurrent_type")).lower() == "gru",
        )
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelError(f"Can't read {path} as a Flair language model: {error}.") from error


def _bypasses_the_unpickler(path: Path) -> bool:
    """Tell whether torch would load the file in a way of its own: as TorchScript, or from a tar."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if not is_zip:
        return tarfile.is_tarfile(path)
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("constants.pkl") for name in archive.namelist())
