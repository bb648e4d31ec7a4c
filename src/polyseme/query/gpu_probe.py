"""Whether FAISS can use a GPU. Another process tries, since FAISS aborts on a faulty one."""

import ctypes
import subprocess
import sys
from functools import cache
from typing import NamedTuple

import faiss

_DRIVER = "libcuda.so.1"
_MOST_SECONDS = 120
_TRIAL = f"""
import ctypes, resource, sys

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is to leave no core file

import faiss, numpy

count = faiss.get_num_gpus()
if count:
    resources = faiss.StandardGpuResources()
    resources.noTempMemory()
    vectors = numpy.eye(8, dtype="float32")
    faiss.knn_gpu(resources, vectors, vectors, 1, device=int(sys.argv[1]) % count)
elif ctypes.CDLL("{_DRIVER}").cuInit(0) == 0:
    sys.exit("the NVIDIA driver is older than FAISS's CUDA")
print(count)
"""


class Probe(NamedTuple):
    """How many GPUs FAISS can use, and why it can use none if the trial failed."""

    gpus: int = 0
    failure: str | None = None


@cache
def probe(worker: int) -> Probe:
    """Count the GPUs, and try a small search on the one that `worker` would use."""
    if not (is_gpu_build() and _has_driver()):
        return Probe()
    command = [sys.executable, "-P", "-c", _TRIAL, str(worker)]  # -P: import nothing from "."
    try:
        trial = subprocess.run(
            command, capture_output=True, errors="replace", timeout=_MOST_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return Probe(failure=f"a small search did not end in {_MOST_SECONDS} s")
    except OSError as error:
        return Probe(failure=f"no process could be started to try it: {error}")
    if trial.returncode:
        last_line = trial.stderr.strip().rpartition("\n")[2]
        return Probe(failure=last_line or f"a small search ended with status {trial.returncode}")
    return Probe(gpus=int(trial.stdout.split()[-1]))


def is_gpu_build() -> bool:
    """Return whether FAISS has GPU code. Every build has its Python wrappers, such as `knn_gpu`."""
    return hasattr(faiss, "StandardGpuResources")


def _has_driver() -> bool:
    """Return whether the driver's library loads. That does not start it, so it is safe."""
    try:
        ctypes.CDLL(_DRIVER)
    except OSError:
        return False
    return True
