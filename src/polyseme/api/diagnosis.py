"""What this machine offers, and what the `auto` settings make of it."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from polyseme.query import gpu
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.results.store import Diagnosis

_PACKAGES = ("polyseme", "torch", "transformers", "faiss-gpu", "faiss-cpu", "zarr", "dask")


def diagnose() -> Diagnosis:
    """Look at this machine's hardware and libraries, as `polyseme doctor` does.

    Returns:
        Where the model and the searches would run, and what keeps a graphics card from being used.
    """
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
