"""A store from someone else is only data."""

import json
import os
import shutil
import sys
import zlib
from dataclasses import replace
from unittest.mock import Mock

import faiss
import numpy as np
import pytest
from support import contents, files_of, synthetic_store

from polyseme import PCA, PolysemeError, Store
from polyseme.query import indices
from polyseme.store import manifest as manifests
from polyseme.store.parts import describe


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 50)
    store = synthetic_store(tmp_path)
    store.compress(PCA(axes=4))
    return store


def forge(store, part):
    """Make the manifest vouch for a part that has been tampered with."""
    fields = json.loads(
        (store.path / "manifest.json")
        .read_text()
        .replace(json.dumps(vars(part)), json.dumps(vars(describe(store.path / part.path))))
    )
    del fields["checksum"]
    (store.path / "manifest.json").write_text(
        json.dumps(fields | {"checksum": manifests._checksum(fields)})
    )


def ask(store):
    return Store.open(store.path).view().neighbors(id="0.1")


def test_a_path_that_leads_outside(store):
    old = manifests.read_manifest(store.path)
    for path in ("../0.jsonl", "/tables/0123456789abcdef.json", "tables/../../0.jsonl"):
        volume = replace(old.volumes[0], texts=replace(old.volumes[0].texts, path=path))
        manifests.write_manifest(store.path, replace(old, volumes=(volume,)))
        with pytest.raises(PolysemeError, match="damaged"):
            ask(store)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
@pytest.mark.parametrize("pattern", ["tables", "manifest.json", "tables/*.words.*", "vectors/*/c"])
def test_a_link_that_leads_outside(store, tmp_path, pattern):
    for number, path in enumerate(list(store.path.glob(pattern))):
        path.symlink_to(path.rename(tmp_path / f"outside{number}"))
    with pytest.raises(PolysemeError, match="is a link"):
        ask(store)


def test_a_pickle_is_not_run(store, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    part = manifests.read_manifest(store.path).view().transform
    np.savez(store.path / part.path, mean=np.array([Trap()]))
    forge(store, part)
    with pytest.raises(PolysemeError, match="pickle"):
        ask(store)
    assert not (tmp_path / "sprung").exists()


def test_a_codec_is_not_loaded(store):
    part = manifests.read_manifest(store.path).segments[0].vectors["pca4"]
    path = store.path / part.path / "zarr.json"
    path.write_text(path.read_text().replace("crc32c", "numcodecs.pickle"))
    forge(store, part)
    with pytest.raises(PolysemeError, match=r"asks for 'numcodecs\.pickle'"):
        ask(store)


def test_an_index_that_names_another_file_is_not_opened(store, tmp_path, monkeypatch):
    expected, path = ask(store), next(store.path.glob("cache/*.faiss"))
    index = faiss.read_index(str(path))
    outside = faiss.OnDiskInvertedLists(index.nlist, index.code_size, str(tmp_path / "outside"))
    index.replace_invlists(outside)
    content = faiss.serialize_index(index).tobytes()
    path.rename(path.with_stem(f"{path.stem[:-8]}{zlib.crc32(content):08x}")).write_bytes(content)
    read = Mock(wraps=faiss.read_index)
    monkeypatch.setattr(faiss, "read_index", read)
    assert ask(store) == expected
    assert [call.args[0] for call in read.call_args_list] == [str(path)]  # the one built again


def test_a_model_folder_is_not_loaded_under_a_hub_name(store, tmp_path):
    old = manifests.read_manifest(store.path)
    encoder = replace(old.encoder, model=str(tmp_path), revision="main")
    manifests.write_manifest(store.path, replace(old, encoder=encoder))
    with pytest.raises(PolysemeError, match="loaded unchecked"):
        Store.open(store.path).view().neighbors("a [bank]")


def test_a_moved_store_works_where_nothing_can_be_written(store, tmp_path, monkeypatch):
    moved = Store.open(shutil.copytree(store.path, tmp_path / "à moi"))
    expected, before = (ask(store), contents(store)), files_of(moved.path)
    shutil.rmtree(store.path)
    assert contents(moved) == expected[1]

    def refuse(*_, **__):
        raise PermissionError(30, "Read-only file system")

    monkeypatch.setattr(os, "mkdir", refuse)  # permissions would not stop a test run by root
    assert ask(moved) == expected[0]
    assert moved.verify().ok
    with pytest.raises(PolysemeError, match="Read-only"):
        moved.compact()
    assert files_of(moved.path) == before
