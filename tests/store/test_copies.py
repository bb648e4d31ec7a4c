"""The unpacked copies in the cache give what the parts give, whatever has happened to them."""

import gc
import shutil
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import synthetic_store, usage, write_jsonl

from polyseme import PolysemeError, Store
from polyseme.runtime.progress import Progress
from polyseme.store import copies, tables
from polyseme.store.manifest import FULL, read_manifest
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot
from polyseme.store.tables import read_table, unpack_table, write_table

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(copies, "_FEWEST_BYTES_FOR_A_FILE", 0)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    store = synthetic_store(folder, files=2, rows=60, axes=4)
    rows = [
        usage(f"Zoë's {n} [zorillas] sang.", vector=[n, 1, 2, 3], genre=["yodel", None][n % 2])
        for n in range(20)
    ]
    store.index(write_jsonl(folder / "secret.jsonl", rows), corpus="secret")
    return store.path


@pytest.fixture
def root(made, tmp_path):
    return shutil.copytree(made, tmp_path / "store", ignore=shutil.ignore_patterns("cache"))


def snapshot_of(root, *, warm):
    snapshot = Snapshot(root, read_manifest(root))
    if warm:
        snapshot.warm(Progress(False))
    return snapshot


def everything(root, *, warm):
    """Return all that a snapshot reads, in each of its ways."""
    snapshot = snapshot_of(root, warm=warm)
    rows = np.random.default_rng(0).permutation(len(snapshot))[:200]
    usages = snapshot.usages(rows)
    views = snapshot.manifest.segments[0].vectors
    return (
        usages,
        snapshot.table(rows, [*USAGE_FIELDS, "digest", "tag"], coded=["date"]).to_pylist(),
        [snapshot.rows_with_ids([each.id], each.corpus).tolist() for each in usages[:8]],
        snapshot.rows_with_ids(["nothing", "a-1-2-3"]).tolist(),
        [snapshot.stored(view, rows).tolist() for view in views],
    )


def files(root):
    return sorted(root.glob("cache/*.arrow"))


def test_copies_replace_the_parts(root):
    expected = everything(root, warm=False)
    assert not files(root)
    assert everything(root, warm=True) == expected

    held = snapshot_of(root, warm=True)
    for segment in held.manifest.segments:
        shutil.rmtree(root / segment.vectors[FULL].path)
        (root / segment.usages.path).unlink()
        (root / segment.texts.path).unlink()
    assert everything(root, warm=False) == expected


@pytest.mark.parametrize("name", ["format1", "format2", "format3", "format4"])
def test_stores_of_each_format(name, tmp_path):
    root = shutil.copytree(FROZEN / name / "store", tmp_path / name)
    assert everything(root, warm=False) == everything(root, warm=True)


@pytest.mark.parametrize("rows", [None, np.array([2, 0, 2, 1, 3]), np.array([1])])
@pytest.mark.parametrize("coded", [(), ("date", "pos", "id")])
@pytest.mark.parametrize("columns", [["id", "absent", "date", "id", "pos"], ["line", "big"], []])
def test_a_copy_gives_the_types_and_values_of_its_table(tmp_path, columns, coded, rows):
    table = {
        "line": [-128, 128, None, 0],
        "big": [-(2**63) + 1, 2**63 - 1, 0, 1],
        "date": ["1850", None, "1900", "1850"],
        "pos": pa.nulls(4, pa.string()),
        "id": ["a", "é", None, ""],
    }
    part = write_table(tmp_path, "usages", pa.table(table))
    expected = read_table(tmp_path, part, columns, rows, coded)
    _held = copies.hold_copies(tmp_path, [part])
    assert copies.copy_of(tmp_path, part, unpack_table).load()
    found = read_table(tmp_path, part, columns, rows, coded)
    assert (found.schema, len(found)) == (expected.schema, len(expected))
    assert found.to_pylist() == expected.to_pylist()


def with_its_checksum(path, content):
    path.unlink()
    path.with_name(f"{path.stem[:-8]}{zlib.crc32(content):08x}.arrow").write_bytes(content)


@pytest.mark.parametrize(
    "harm",
    [
        lambda path, own, _: path.write_bytes(own[:500] + bytes([own[500] ^ 1]) + own[501:]),
        lambda path, own, _: path.write_bytes(own[: len(own) // 2]),
        lambda path, *_: path.write_bytes(b""),
        lambda path, own, _: with_its_checksum(path, own[:-9]),
        lambda path, _, other: with_its_checksum(path, other),
    ],
    ids=["flipped", "cut", "empty", "not arrow", "another part's"],
)
def test_a_harmed_copy_is_made_again(root, harm):
    expected = everything(root, warm=True)
    gc.collect()
    sound = {path: path.read_bytes() for path in files(root)}
    contents = list(sound.values())
    for (path, own), other in zip(sound.items(), [*contents[1:], contents[0]], strict=True):
        harm(path, own, other)
    assert everything(root, warm=True) == expected
    assert {path: path.read_bytes() for path in files(root)} == sound


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_a_store_whose_cache_cannot_be_written(root, monkeypatch, room):
    expected = everything(root, warm=False)
    (root / "cache").touch()
    monkeypatch.setattr(
        copies, "_MOST_UNSHARED_BYTES", copies._unshared_bytes() + room if room else 0
    )
    assert everything(root, warm=True) == expected
    snapshot = snapshot_of(root, warm=True)
    assert copies.copy_of(root, snapshot.manifest.segments[0].usages, unpack_table).load() == bool(
        room
    )


def test_a_part_that_cannot_be_unpacked_is_left_to_its_readers(root):
    part = read_manifest(root).segments[0].texts
    (root / part.path).write_bytes(b"")
    snapshot = snapshot_of(root, warm=True)
    assert snapshot.usages(snapshot.rows_with_ids(["1.3"]))[0].text.startswith("Line 1.3 has")
    with pytest.raises(PolysemeError, match="missing or damaged"):
        snapshot.usages(np.array([0]))


def test_only_repeated_reads_make_copies(root, monkeypatch):
    view = Store.open(root).view()
    with monkeypatch.context() as patch:
        patch.setattr(copies, "_FEWEST_READS", 1000)
        answers = [list(view.usages("zorillas")) for _ in range(5)]
    assert not files(root)
    assert answers == [list(view.usages("zorillas")) for _ in range(5)]
    assert files(root)


def test_a_commit_costs_only_its_own_parts_and_leaves_no_stale_copy(root, monkeypatch):
    store = Store.open(root)
    store._handle.snapshot().warm(Progress(False))
    before = set(files(root))
    store.label({"0.1": "vicuna"})
    assert len(before - set(files(root))) == 2  # of one segment's usages, and of their ids

    read = set()
    original = tables.reading
    monkeypatch.setattr(
        tables, "reading", lambda root, part: read.add(part) or original(root, part)
    )
    snapshot = store._handle.snapshot()
    snapshot.warm(Progress(False))
    assert read == {snapshot.manifest.segments[0].usages}
    assert snapshot.usages(snapshot.rows_with_ids(["0.1"]))[0].sense == "vicuna"


def test_removed_text_leaves_the_cache(root):
    def has_traces():
        everything = b"".join(path.read_bytes() for path in (root / "cache").iterdir())
        return [secret in everything for secret in (b"zorillas", b"yodel")]

    store = Store.open(root)
    store._handle.snapshot().warm(Progress(False))
    (root / "cache/.copy.arrow.0123abcd.draft").write_text("zorillas")
    assert has_traces() == [True, True]
    store.remove_corpus("secret")
    assert has_traces() == [False, False]


def test_a_copy_that_a_removal_overtakes_is_not_kept(root, monkeypatch):
    part = read_manifest(root).segments[-1].texts
    keep = copies.keep

    def keep_too_late(*arguments):
        (root / part.path).unlink()
        keep(*arguments)

    monkeypatch.setattr(copies, "keep", keep_too_late)
    copies.copy_of(root, part, unpack_table).load()
    assert not files(root)
