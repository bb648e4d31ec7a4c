"""Every Dask job on a real `dask scheduler` with two `dask worker` processes, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client
from support import exported, synthetic_store

from polyseme import PCA, SWT, SenseAxes, Store
from polyseme.cli import as_flag
from polyseme.compress import fitting, sense_axes, swt
from polyseme.errors import PolysemeError, StoreError, option, spelling_options
from polyseme.query.change import scan
from polyseme.runtime import executor
from polyseme.runtime.executor import connect, worker_number
from polyseme.store.writer import Writer


@contextmanager
def started(folder, *words):
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    command = [sys.executable, "-m", "dask", *words, *local, "--scheduler-file", "scheduler.json"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(folder, number):
    return started(folder, "worker", "--no-nanny", "--nthreads", "1", "--name", f"job-{number}")


def address_of(folder, workers):
    card = folder / "scheduler.json"
    deadline = time.monotonic() + 120
    while not (card.exists() and card.read_text().endswith("}")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    address = json.loads(card.read_text())["address"]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(workers, timeout=120)
    return address


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with started(folder, "scheduler", "--port", "0"), worker(folder, 0), worker(folder, 1):
        yield address_of(folder, workers=2)


@pytest.fixture
def small_tasks(monkeypatch):
    for module in (fitting, swt, sense_axes, scan):
        monkeypatch.setattr(module, "_TASK_VALUES", 16 * 100)


def test_both_workers_take_tasks_and_know_their_numbers(scheduler, tmp_path):
    with pytest.raises(StoreError, match="can't see"), connect(tmp_path / "no", None, scheduler):
        pass
    with connect(tmp_path, None, scheduler) as cluster:
        assert set(cluster.map(lambda _: time.sleep(0.2) or worker_number(), range(8))) == {0, 1}
    assert worker_number() == 0


def test_workers_spell_options_as_their_caller_does(scheduler, tmp_path):
    with connect(tmp_path, None, scheduler) as cluster:
        with spelling_options(as_flag):
            assert list(cluster.map(option, ["min_count"])) == ["--min-count"]
        assert list(cluster.map(option, ["min_count"])) == ["`min_count`"]


def test_indexing(scheduler, tmp_path, small_units):
    here = synthetic_store(tmp_path)
    there = Store.create(tmp_path / "there", model="none")
    there.index(tmp_path / "0.jsonl", corpus="corpus0", scheduler=scheduler)
    np.testing.assert_equal(exported(there), exported(here))


def test_a_job_without_workers_says_so_and_ends_with_its_commits(
    tmp_path, small_units, monkeypatch, caplog
):
    here = synthetic_store(tmp_path)
    there = Store.create(tmp_path / "there", model="none")
    commit = Writer.commit

    def commit_and_lose_the_worker(writer, **changes):
        commit(writer, **changes)
        if len(writer.manifest.segments) == 2:
            first.kill()
            first.wait()

    with started(tmp_path, "scheduler", "--port", "0"), worker(tmp_path, 0) as first:
        job = {"corpus": "corpus0", "scheduler": address_of(tmp_path, workers=1)}
        with monkeypatch.context() as patch, pytest.raises(PolysemeError, match="lost all its"):
            patch.setattr(Writer, "commit", commit_and_lose_the_worker)
            patch.setattr(executor, "_SECONDS_WITHOUT_WORKERS", 0.2)
            there.index(tmp_path / "0.jsonl", **job)
        assert "The Dask cluster has no workers. Waiting up to 0.2 s for one." in caplog.messages
        assert there.info().usages == 40
        with worker(tmp_path, 1):
            there.index(tmp_path / "0.jsonl", **job)
    np.testing.assert_equal(exported(there), exported(here))


def test_a_task_that_times_out_is_not_taken_for_a_slow_one(scheduler, tmp_path):
    def time_out(seconds):
        time.sleep(seconds)
        raise TimeoutError("of the file system")

    with connect(tmp_path, None, scheduler) as cluster, pytest.raises(TimeoutError, match="file"):
        list(cluster.map(time_out, [1.2]))


@pytest.mark.parametrize("method", [PCA(axes=4), SenseAxes(axes=4)])
def test_fitting_and_projecting(scheduler, method, tmp_path, request):
    store = synthetic_store(tmp_path, files=3)
    store.compress(method, name="whole")
    request.getfixturevalue("small_tasks")
    store.compress(method, name="threads")
    store.compress(method, name="cluster", scheduler=scheduler)
    for view in ("threads", "cluster"):
        np.testing.assert_allclose(exported(store, view)[1], exported(store, "whole")[1], atol=0.01)


def test_training_masks(scheduler, tmp_path, small_tasks):
    store = synthetic_store(tmp_path)
    method = SWT(percent=75, solver="direct")
    here = store.compress(method, name="a")
    there = store.compress(method, name="b", scheduler=scheduler)
    usages = tmp_path / "0.jsonl"
    assert here.disambiguate(input=usages).rows == there.disambiguate(input=usages).rows


def test_scanning_the_vocabulary(scheduler, tmp_path, request):
    view = synthetic_store(tmp_path, files=3).view()
    asked = {"between": ("a", "b"), "examples": 1, "test": True}
    whole = view.change(**asked)
    request.getfixturevalue("small_tasks")
    assert view.change(**asked) == view.change(**asked, scheduler=scheduler) == whole
