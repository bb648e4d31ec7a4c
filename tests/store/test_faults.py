"""Failing each durable write in turn, and stopping the machine at each."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import threading

import pytest
from support import contents, synthetic_store

from polyseme import PCA, PolysemeError, Store
from polyseme.store.writer import Writer

JOBS = {
    "append": lambda store, files: store.index(files / "0.jsonl", corpus="more"),
    "replace": lambda store, files: store.index(files / "1.jsonl", corpus="corpus1", replace=True),
    "compress": lambda store, _: store.compress(PCA(axes=3)),
    "compact": lambda store, _: store.compact(),
    "label": lambda store, _: store.label({"0.1": "new"}),
    "remove": lambda store, _: "corpus0" in store.info().corpora and store.remove_corpus("corpus0"),
    "cut": lambda store, _: "a" in store.info().groupings and store.remove("grouping=a"),
}


@pytest.fixture
def original(tmp_path):
    store = synthetic_store(tmp_path, files=2, rows=8, axes=4)
    changed = tmp_path / "1.jsonl"
    changed.write_text(changed.read_text().replace("Line", "Text", 2))
    return store.path


@pytest.mark.parametrize("name", JOBS)
def test_each_durable_write_fails_in_turn(original, tmp_path, monkeypatch, name):
    monkeypatch.setattr("polyseme.indexer.plan.UNIT_USAGES", 4 if name == "append" else 99)
    monkeypatch.setattr(Store, "warm", Store.info)  # a failure to keep a cache is no error
    copies = (
        Store.open(shutil.copytree(original, tmp_path / f"copy{n}")) for n in itertools.count()
    )
    undisturbed, job, commit = next(copies), JOBS[name], Writer.commit
    states = [contents(undisturbed)]
    with monkeypatch.context() as patch:
        patch.setattr(
            Writer,
            "commit",
            lambda *a, **k: (commit(*a, **k), states.append(contents(undisturbed))),
        )
        job(undisturbed, tmp_path)

    one_at_a_time = threading.Lock()  # or another task's file is renamed while it is copied

    def failing(real):
        def call(*args):
            with one_at_a_time:
                if next(calls) == fault:
                    # As a power cut would leave it, with no chance to tidy up.
                    shutil.copytree(store.path, tmp_path / f"cut{fault}")
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*args)

        return call

    for fault in itertools.count():
        store, calls = next(copies), itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr("os.fsync", failing(lambda descriptor: None))
            patch.setattr("pathlib.Path.replace", failing(os.replace))
            try:
                job(store, tmp_path)
            except PolysemeError as error:
                assert "No space left" in str(error)
            else:
                break
        for survivor in (store, Store.open(tmp_path / f"cut{fault}")):
            assert survivor.verify().ok
            assert contents(survivor) in states
        job(survivor, tmp_path)
        assert contents(survivor) == states[-1]
    assert next(calls) == fault >= 3, "a failure went unreported"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize(
    "words", ["index {} 0.jsonl --corpus more", "compress {} --axes 15", "compact {}"]
)
def test_writes_that_really_fail(tmp_path, words):
    import resource

    store = synthetic_store(tmp_path, files=2)
    before, command = (
        contents(store),
        [sys.executable, "-B", "-m", "polyseme", *words.format(store.path).split()],
    )
    done = subprocess.run(
        command,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)),
    )
    assert done.returncode == 1
    assert "What was committed is intact" in done.stderr
    assert "Traceback" not in done.stderr
    assert contents(store) == before
