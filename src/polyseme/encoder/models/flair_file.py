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
from typing import Any

import torch

from polyseme.errors import ModelError


class _Dictionary:
    """Takes the fields of flair's class of that name."""


def _rebuild_tensor(
    storage: Any, offset: int, size: tuple[int, ...], stride: tuple[int, ...], *_: object
) -> torch.Tensor:
    """Do the work of the private function that torch names in its pickles."""
    return torch.empty(0, dtype=storage.dtype).set_(storage, offset, size, stride)


_KNOWN: dict[tuple[str, str], Any] = {
    ("flair.data", "Dictionary"): _Dictionary,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    ("builtins", "int"): int,
    ("_codecs", "encode"): lambda text, _: codecs.latin_1_encode(text)[0],  # bytes, in protocol 2
    ("torch._utils", "_rebuild_tensor_v2"): _rebuild_tensor,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _KNOWN:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return _KNOWN[module, name]


_PICKLE = types.SimpleNamespace(
    __name__="pickle",
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def read_flair_file(path: Path) -> dict[str, Any]:
    try:
        if _bypasses_the_unpickler(path):
            raise ValueError("it is a TorchScript or tar archive")
        saved = torch.load(path, map_location="cpu", pickle_module=_PICKLE, weights_only=False)
        return {
            "weights": dict(saved["state_dict"]),
            "letters": [item.decode() for item in saved["dictionary"].idx2item],
            "is_forward": bool(saved["is_forward_lm"]),
            "layers": int(saved["nlayers"]),
            "axes": int(saved["nout"] or saved["hidden_size"]),
            "start": str(saved.get("document_delimiter", "\n")),
            "is_gru": str(saved.get("recurrent_type")).lower() == "gru",
        }
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelError(f"Can't read {path} as a Flair language model: {error}.") from error


def _bypasses_the_unpickler(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return tarfile.is_tarfile(path)
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("constants.pkl") for name in archive.namelist())
