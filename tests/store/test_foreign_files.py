"""Files that others leave in a store, and what a repair does with those that it drops."""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from support import contents, files_of, synthetic_store

from polyseme import PCA, Store
from polyseme.cli import main
from polyseme.errors import StoreError
from polyseme.store.manifest import read_manifest, write_manifest
from polyseme.store.tables import read_table

LITTER = [".DS_Store", "._0", "._zarr.json", "Thumbs.db", "desktop.ini", "@eaDir"]
OTHERS = ["notes.txt", "0 (conflicted copy)", "._ica0-12345678.npz", "mine.npz", "mine.faiss"]


@pytest.fixture
def store(tmp_path):
    store = synthetic_store(tmp_path, files=2, rows=20, axes=4)
    store.compress(PCA(axes=2))
    return store


def test_foreign_files_are_no_damage_and_stay(store):
    expected = contents(store)
    (store.path / "cache").mkdir(exist_ok=True)
    for folder in [store.path, *filter(Path.is_dir, store.path.rglob("*"))]:
        for name in LITTER + OTHERS:
            (folder / name).write_text("not ours")
    before = files_of(store.path)
    assert store.verify().ok
    assert store.repair().ok
    assert files_of(store.path) == before
    assert contents(store) == expected


@pytest.mark.parametrize("name", LITTER)
def test_a_folder_that_a_file_manager_has_shown_is_still_empty(tmp_path, name):
    (tmp_path / name).touch()
    assert Store.create(tmp_path, model="none").info().usages == 0


def test_an_array_sealed_with_its_macos_companions_is_whole(store):
    expected = contents(store)
    manifest = read_manifest(store.path)
    first, second = manifest.segments
    array = store.path / first.vectors["full"].path
    for entry in list(array.rglob("*")):
        entry.with_name(f"._{entry.name}").write_text("attributes")
    files = [path.read_bytes() for path in sorted(array.rglob("*")) if path.is_file()]
    digest = hashlib.sha256(b"".join(hashlib.sha256(file).digest() for file in files)).hexdigest()
    sealed = replace(first.vectors["full"], bytes=sum(map(len, files)), sha256=digest)
    first = replace(first, vectors=first.vectors | {"full": sealed})
    write_manifest(store.path, replace(manifest, segments=(first, second)))
    (array / ".DS_Store").write_text("later")
    assert store.verify().ok
    assert contents(store) == expected


@pytest.fixture
def set_aside(store):
    """Repair a store with a flipped bit, and give the folder, the shard and the old content."""
    store.label({"0.3": "=mine"})
    expected = contents(store)
    shard = Path(read_manifest(store.path).segments[0].vectors["full"].path, "c/0/0")
    whole = (store.path / shard).read_bytes()
    (store.path / shard).write_bytes(bytes([whole[0] ^ 1]) + whole[1:])
    run = CliRunner().invoke(main, ["verify", str(store.path), "--repair", "--yes", "--json"])
    assert store.info().usages == 20
    return Path(json.loads(run.stdout)["set_aside"]), {shard: whole}, expected


def test_a_repair_can_be_undone(store, set_aside):
    folder, mended, expected = set_aside
    shutil.copytree(folder, store.path, dirs_exist_ok=True)
    for path, content in mended.items():
        (store.path / path).write_bytes(content)
    assert store.verify().ok
    assert contents(store) == expected


def test_the_labels_of_dropped_usages_come_back(store, set_aside, tmp_path):
    folder, _, expected = set_aside
    store.index(tmp_path / "0.jsonl", corpus="corpus0")
    assert store.label(folder / "labels.csv").changed == 1
    assert contents(store) == expected


def test_the_terminal_says_where_parts_were_set_aside(store):
    (store.path / read_manifest(store.path).segments[0].texts.path).write_text("damaged")
    run = CliRunner().invoke(main, ["verify", str(store.path), "--repair", "--yes"])
    (folder,) = (store.path / "set-aside").iterdir()
    assert str(folder) in run.stdout


def test_a_file_that_is_out_of_reach_is_not_dropped(store, monkeypatch):
    before = files_of(store.path)
    real_open = Path.open

    def too_many_open_files(path, *args, **kwargs):
        if path.suffix == ".parquet":
            raise OSError(24, "Too many open files")
        return real_open(path, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", too_many_open_files)
        with pytest.raises(StoreError, match="Can't read the store's part"):
            store.view().neighbors(id="0.1")
        with pytest.raises(StoreError, match="may be whole"):
            store.repair()
    assert files_of(store.path) == before


@pytest.mark.parametrize("name", ["id", "line"])
def test_no_flip_in_a_page_header_gives_other_rows(store, name):
    part = read_manifest(store.path).segments[0].usages
    path = store.path / part.path
    whole = path.read_bytes()
    expected = read_table(store.path, part, ["id", "line"])
    column = pq.read_metadata(path).row_group(0).column(pq.read_schema(path).names.index(name))
    for start in filter(None, (column.dictionary_page_offset, column.data_page_offset)):
        for bit in range(8 * start, 8 * (start + 24)):
            flipped = bytearray(whole)
            flipped[bit // 8] ^= 1 << bit % 8
            path.write_bytes(flipped)
            try:
                assert read_table(store.path, part, [name])[name] == expected[name]
            except StoreError as error:
                assert "damaged" in str(error)
