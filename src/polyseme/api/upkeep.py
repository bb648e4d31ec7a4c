"""The check of the machine, and what commands need beside `Store` so as to ask and to tidy up."""

import platform
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from polyseme.api.store import Store
from polyseme.query import gpu
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.results.store import Diagnosis
from polyseme.runtime.executor import count_cores
from polyseme.store.manifest import FULL, read_manifest
from polyseme.store.segments import views_without
from polyseme.store.writer import discard_if_empty, is_vacant

_PACKAGES = ("polyseme", "torch", "transformers", "faiss-gpu", "faiss-cpu", "zarr", "dask")


def diagnose() -> Diagnosis:
    """Look at this machine's hardware and libraries, as `polyseme doctor` does.

    Returns:
        Where the model and the searches would run, and what keeps a graphics card from being used.
    """
    import torch

    from polyseme.encoder.hardware import choose_device, gpu_problem, working_gpus
    from polyseme.encoder.precision import fastest_precision

    device = choose_device("auto")
    wordnet = find_wordnet(None)
    gpus = [torch.cuda.get_device_name(number) for number in working_gpus()]
    faiss_has_gpu = gpu.count_gpus() > 0
    versions = _installed_versions()

    problems = []
    if "faiss-gpu" in versions and "faiss-cpu" in versions:
        problems.append("faiss-gpu and faiss-cpu own the same files. Uninstall both, and add one.")
    if torch_problem := gpu_problem():
        problems.append(torch_problem)
    elif faiss_has_gpu and not gpus:
        problems.append("FAISS finds a GPU and torch does not. Install a CUDA build of torch.")
    if faiss_problem := gpu.problem():
        problems.append(faiss_problem)

    return Diagnosis(
        cores=count_cores(),
        gpus=gpus,
        encoder_device=torch.device(device).type,
        precision=fastest_precision(device, int8_allowed=True),
        search_device="cuda" if faiss_has_gpu else "cpu",
        wordnet=str(wordnet.folder) if wordnet else None,
        versions=versions,
        problems=problems,
    )


def _installed_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


@contextmanager
def creating(path: Path, *, rehearse: bool = False, **arguments: Any) -> Iterator[Store]:
    """Open or create a store for one command. If that fails, leave no empty store behind.

    To `rehearse`, a new store is made in a temporary folder. The rest is as for `Store.create`.
    """
    is_new = is_vacant(path)
    had_folder = path.exists()
    if is_new and rehearse:
        with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
            yield Store.create(folder, **arguments)
        return
    store = Store.create(path, exist_ok=True, **arguments)
    try:
        yield store
    except BaseException:
        if is_new:
            discard_if_empty(path, keep_folder=had_folder)
        raise


def is_irreplaceable(root: Path, view: str) -> bool:
    """Return whether only encoding the corpus again could bring back the view.

    A view that can't be removed at all raises here, so that nobody is asked about it first.
    """
    manifest = read_manifest(root)
    views_without(manifest, view)
    return view == FULL or not manifest.has_full


def bytes_freed_by(root: Path, remove: Callable[[], object]) -> int:
    """Call `remove`, and return by how much the store has shrunk."""
    before = _bytes_on_disk(root)
    remove()
    return max(0, before - _bytes_on_disk(root))


def _bytes_on_disk(root: Path) -> int:
    return sum(part.bytes for part in read_manifest(root).parts())
