"""Windows, network drives and shared folders, by their faults."""

import errno
import itertools
import os
import stat
import sys
from pathlib import Path

import pytest
from support import contents, synthetic_store, usage, write_jsonl

from polyseme import PCA, Store
from polyseme.errors import StoreError
from polyseme.store import writer
from polyseme.store.manifest import write_manifest
from polyseme.store.parts import file_sizes

needs_flock = pytest.mark.skipif(sys.platform == "win32", reason="Windows locks in another way")


@pytest.fixture
def store(tmp_path):
    return synthetic_store(tmp_path, files=2, rows=8, axes=4)


def refusing(real, every):
    """`real`, which is refused as an open file is on Windows, but for each `every`th call."""
    calls = itertools.count(1)

    def call(*args, **kwargs):
        if next(calls) % every:
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(*args, **kwargs)

    return call


def failing_with(code):
    def call(*_):
        raise OSError(code, os.strerror(code))

    return call


@pytest.mark.parametrize("method", ["replace", "read_bytes"])
def test_a_file_that_is_open_for_a_moment_is_waited_for(store, monkeypatch, method):
    real = getattr(Path, method)
    busy = refusing(real, every=2)

    def on_the_manifest(path, *args):
        return (busy if "manifest" in path.name else real)(path, *args)

    monkeypatch.setattr(Path, method, on_the_manifest)
    store.compress(PCA(axes=2))
    assert store.view().name == "pca2"


def test_a_part_that_cannot_be_deleted_goes_with_the_next_write(store, monkeypatch):
    expected = contents(store)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", failing_with(errno.EACCES))
        assert store.compact().segments == 1
    store.compact()
    named = {store.path / part.path for part in store._handle.snapshot().manifest.parts()}
    assert {*store.path.glob("tables/*"), *store.path.glob("vectors/*")} == named
    assert contents(store) == expected


def test_a_folder_that_cannot_be_synced(tmp_path, monkeypatch):
    def sync_only_files(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync_only_files)
    assert len(contents(synthetic_store(tmp_path, rows=5))["full"]) == 5


@needs_flock
def test_a_file_system_without_locks_is_named(store, monkeypatch):
    monkeypatch.setattr("fcntl.flock", failing_with(errno.ENOLCK))
    with pytest.raises(StoreError, match=r"no locks.*local disk"):
        store.compact()


def test_a_lock_that_may_be_stale_is_named(store):
    with writer.writing(store.path), pytest.raises(StoreError, match=r"delete .*write\.lock"):
        store.compact()


@needs_flock
@pytest.mark.parametrize("second_commits", [True, False])
def test_a_writer_that_was_overtaken_does_not_commit(store, monkeypatch, second_commits):
    monkeypatch.setattr("fcntl.flock", lambda *_: None)  # as if each were on its own machine
    with writer.writing(store.path) as first:
        if second_commits:
            store.label({"0.1": "second"})
        else:
            store.repair()
        expected = contents(store)
        with pytest.raises(StoreError, match="Another process has written"):
            first.commit(default_view="full")
    assert contents(store) == expected


def test_every_part_is_synced_before_the_manifest_names_it(tmp_path, monkeypatch):
    def checking(root, manifest):
        files = [file for part in manifest.parts() for file in file_sizes(root / part.path)]
        assert {file.stat().st_ino for file in files} <= set(synced)
        write_manifest(root, manifest)

    store = Store.create(tmp_path / "o'clock", model="none")
    synced = []
    monkeypatch.setattr(writer, "write_manifest", checking)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    assert store.index(write_jsonl(tmp_path / "u.jsonl", [usage("A [b]", vector=[1])])).added == 1
