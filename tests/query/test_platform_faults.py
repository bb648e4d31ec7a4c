"""What FAISS does on other machines, put in where Polyseme calls it."""

import ctypes
import gc
import os
import runpy
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace
from unittest.mock import Mock

import faiss
import numpy as np
import pytest
from support import synthetic_store

import polyseme.query
from polyseme import PolysemeError, Store
from polyseme.query import gpu, indices
from polyseme.query.change import scan

QUESTIONS = {
    "index": lambda view: [row.distance for row in view.neighbors(id="0.1")],
    "exact": lambda view: [row.distance for row in view.neighbors(id="0.1", exact=True)],
    "tiles": lambda view: [
        row.score for row in view.change(between=("a", "b"), metric="euclidean")
    ],
}
WORKING_FAISS = """
from unittest.mock import Mock as StandardGpuResources
def get_num_gpus(): return 2
def knn_gpu(*arguments, device): pass
"""
ABORT = """
import os, sys
def abort(*arguments, **options):
    print("Faiss assertion 'err == cudaSuccess' failed: CUDA error 999", file=sys.stderr)
    os.abort()
"""
OLD_DRIVER = """
import ctypes, types
ctypes.CDLL = lambda name: types.SimpleNamespace(cuInit=lambda flags: 0)
def get_num_gpus(): return 0
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return synthetic_store(tmp_path_factory.mktemp("faults")).path


def view_on(path, device):
    return Store.open(path, device=device, progress=False).view()


@pytest.fixture
def two_gpus(monkeypatch, tmp_path):
    """A driver, and a FAISS whose GPU calls the CPU does. `trial` is the FAISS of a new process."""
    trial = tmp_path / "faiss.py"
    trial.write_text(WORKING_FAISS)
    (tmp_path / "numpy.py").write_text("def eye(*arguments, **options): pass")  # quick to import
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    if sys.platform == "win32":
        pytest.skip("FAISS has no GPU build for Windows")
    load = ctypes.CDLL
    monkeypatch.setattr(
        ctypes, "CDLL", lambda name, *a, **k: name == "libcuda.so.1" or load(name, *a, **k)
    )
    used = []

    def on(number, result):
        used.append(number)
        return result

    for name, stand_in in {
        "get_num_gpus": lambda: 2,
        "StandardGpuResources": Mock,
        "knn_gpu": lambda _, a, b, k, metric, device=0: on(device, faiss.knn(a, b, k, metric)),
        "pairwise_distance_gpu": lambda _, a, b, device=0: on(
            device, faiss.pairwise_distances(a, b)
        ),
        "index_cpu_to_gpu": lambda _, device, index: on(device, index),
    }.items():
        monkeypatch.setattr(faiss, name, stand_in, raising=False)
    # A process remembers what it has found out about its GPUs.
    for name, value in list(vars(gpu).items()):
        if hasattr(value, "cache_clear"):
            monkeypatch.setattr(gpu, name, cache(value.__wrapped__))
    monkeypatch.setattr(gpu, "_given_up_for", None, raising=False)
    monkeypatch.setattr(gpu, "_WORTH_THE_TRANSFER", 1)
    monkeypatch.setattr(gpu, "_WORTH_THE_START", 1)
    monkeypatch.setattr("polyseme.query.distances._COST_OF_A_COPY", 0)
    return SimpleNamespace(trial=trial, used=used)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (ABORT + "get_num_gpus = abort", "CUDA error 999"),
        (ABORT + "knn_gpu = abort", "CUDA error 999"),
        (OLD_DRIVER, "driver is older"),
    ],
    ids=["counting", "searching", "old driver"],
)
def test_a_gpu_that_fails_its_trial_is_left_alone(two_gpus, path, caplog, fault, cause):
    two_gpus.trial.write_text(WORKING_FAISS + fault)
    with pytest.raises(PolysemeError, match=f"{cause}.*`device='cpu'`"):
        QUESTIONS["index"](view_on(path, "cuda"))
    for ask in QUESTIONS.values():
        assert ask(view_on(path, "auto")) == ask(view_on(path, "cpu"))
    (warning,) = caplog.messages
    assert cause in warning
    assert cause in gpu.problem()
    assert (two_gpus.used, gpu.count_gpus()) == ([], 0)


def test_no_trial_without_a_driver_or_a_search_that_gains(two_gpus, path, monkeypatch):
    monkeypatch.setattr(subprocess, "run", Mock(side_effect=AssertionError))
    monkeypatch.setattr(gpu, "_WORTH_THE_TRANSFER", 10**9)
    assert len(QUESTIONS["index"](view_on(path, "auto"))) == 10
    monkeypatch.setattr(ctypes, "CDLL", Mock(side_effect=OSError))
    assert (gpu.should_use(10**9), gpu.problem()) == (False, None)


@pytest.mark.parametrize(
    ("question", "call"),
    [
        ("index", "StandardGpuResources"),
        ("index", "index_cpu_to_gpu"),
        ("exact", "knn_gpu"),
        ("tiles", "pairwise_distance_gpu"),
    ],
)
def test_after_a_failure_the_cpu_takes_over(two_gpus, path, monkeypatch, caplog, question, call):
    failing = Mock(side_effect=RuntimeError("cudaMalloc error\nout of memory"))
    monkeypatch.setattr(faiss, call, failing)
    for ask in (QUESTIONS[question], *QUESTIONS.values()):
        assert ask(view_on(path, "auto")) == pytest.approx(ask(view_on(path, "cpu")))
    assert (failing.call_count, two_gpus.used) == (1, [])
    assert caplog.messages == [
        "FAISS can't use the GPU (cudaMalloc error out of memory). Searches run on the CPU."
    ]


def test_a_demanded_gpu_that_fails_gives_its_cause(two_gpus, path, monkeypatch, caplog):
    for call in ("knn_gpu", "index_cpu_to_gpu"):
        monkeypatch.setattr(faiss, call, Mock(side_effect=RuntimeError("out of memory")))
    with pytest.raises(PolysemeError, match=r"out of memory.*`device='cpu'`"):
        QUESTIONS["exact"](view_on(path, "cuda"))
    assert QUESTIONS["index"](view_on(path, "cuda")) == QUESTIONS["index"](view_on(path, "cpu"))
    assert "does not fit on the GPU (out of memory)" in caplog.text


def test_workers_take_the_gpus_in_turn(two_gpus, path, monkeypatch):
    worker = SimpleNamespace(name="job-3")
    monkeypatch.setattr("distributed.get_worker", lambda: worker)
    for ask in QUESTIONS.values():
        two_gpus.used.clear()
        ask(view_on(path, "auto"))
        assert set(two_gpus.used) == {1}


def test_an_index_on_the_gpu_is_freed_under_the_lock(two_gpus, path, monkeypatch):
    was_locked = []

    class Clone:
        def __init__(self, resources, number, index):
            self.search = index.search

        def __del__(self):
            was_locked.append(gpu.lock._is_owned())

    monkeypatch.setattr(faiss, "index_cpu_to_gpu", Clone)
    QUESTIONS["index"](view_on(path, "auto"))
    gc.collect()
    assert was_locked == [True]


def test_macos_allows_a_second_copy_of_openmp(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(sys, "platform", "linux")
    runpy.run_path(polyseme.query.__file__)
    assert not os.environ
    monkeypatch.setattr(sys, "platform", "darwin")
    runpy.run_path(polyseme.query.__file__)
    assert os.environ == {"KMP_DUPLICATE_LIB_OK": "TRUE"}


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_on_macos_every_thread_runs_faiss_alone(path, tmp_path, monkeypatch, metric):
    seen = set()
    limits = threading.local()

    def spy(owner, name):
        real = getattr(owner, name)

        def call(*args, **kwargs):
            seen.add((name, getattr(limits, "threads", None)))
            return real(*args, **kwargs)

        monkeypatch.setattr(owner, name, call)

    for name in ("normalize_L2", "knn"):
        spy(faiss, name)
    for name in ("train", "search_preassigned_c"):
        spy(faiss.IndexIVFScalarQuantizer, name)
    monkeypatch.setattr(faiss, "omp_set_num_threads", lambda n: setattr(limits, "threads", n))
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 100)
    monkeypatch.setattr(scan, "_TASK_ROWS", 50)
    view = view_on(shutil.copytree(path, tmp_path / "copy"), "cpu")
    view.change(between=("a", "b"), test=True)  # imports what it needs while this is not a Mac
    seen.clear()
    monkeypatch.setattr(sys, "platform", "darwin")
    for ask in (
        lambda: view.neighbors(id="0.1", metric=metric),
        lambda: view.neighbors(id="0.1", metric=metric),
        lambda: view.neighbors(id="0.1", metric=metric, exact=True),
        lambda: view.change(between=("a", "b"), test=True),
    ):
        with ThreadPoolExecutor(1) as new_thread:
            new_thread.submit(ask).result()
    assert seen == {(name, 1) for name in ("normalize_L2", "knn", "train", "search_preassigned_c")}


def test_an_index_that_faiss_cannot_open_by_name_is_not_built_again(path, tmp_path, monkeypatch):
    def read_as_on_windows(source, *flags):
        if isinstance(source, str) and not source.isascii():
            raise RuntimeError("could not open the file")
        return read(source, *flags)

    read = faiss.read_index
    monkeypatch.setattr(faiss, "read_index", read_as_on_windows)
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 100)
    copy = shutil.copytree(path, tmp_path / "Müller")
    expected = QUESTIONS["index"](view_on(copy, "cpu"))
    monkeypatch.setattr(indices, "build_index", Mock(side_effect=AssertionError("built again")))
    np.testing.assert_array_equal(QUESTIONS["index"](view_on(copy, "cpu")), expected)
