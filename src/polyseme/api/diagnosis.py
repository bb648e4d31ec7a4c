"""What this machine offers, and what the `auto` settings make of it."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from polyseme.query import gpu
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.results.base import Result

_PACKAGES = ("polyseme", "torch", "transformers", "faiss-gpu", "faiss-cpu", "zarr", "dask")


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Result):
    """The hardware and the libraries that Polyseme would use here.

    Attributes:
        cores: The number of processor cores that it may use.
        gpus: The names of the graphics cards that the model can run on.
        encoder_device: Where the model would run.
        precision: The arithmetic that the default models would run in.
        search_device: Where searches would run.
        wordnet: The folder of the WordNet in the usual places, if there is one.
        versions: The versions of Python and of the main libraries.
        problems: What keeps a graphics card from being used, each as a sentence.
    """

    cores: int
    gpus: list[str]
    encoder_device: str
    precision: str
    search_device: str
    wordnet: str | None
    versions: dict[str, str]
    problems: list[str]


def diagnose() -> Diagnosis:
    """Look at this machine's hardware and libraries."""
    import torch
    from dask.system import CPU_COUNT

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
        cores=CPU_COUNT,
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
