import numpy as np
import pytest
from support import exported, synthetic_store, usage, write_jsonl

from polyseme import PCA, SWT, Store
from polyseme.store import segments, snapshot, vectors
from polyseme.store.writer import Writer


def by_id(store, view="full"):
    rows, found = exported(store, view)
    return {row["id"]: (row, vector.tolist()) for row, vector in zip(rows, found, strict=True)}


def size_of_parts(store):
    parts = (path for path in store.path.glob("*/**/*") if path.parent.name != "cache")
    return sum(path.stat().st_size for path in parts if path.is_file())


def test_compacting_changes_no_answer_and_frees_the_rest(store, monkeypatch):
    monkeypatch.setattr(
        "polyseme.store.segments._BLOCK_BYTES", 10_000
    )  # blocks that straddle the shards
    monkeypatch.setattr(vectors, "_CHUNK_BYTES", 4000)
    monkeypatch.setattr(vectors, "_CHUNKS_PER_SHARD", 3)
    store.compress(PCA(axes=5, dtype="int8"), name="bytes")
    store.compress(SWT(percent=90, solver="direct"), name="masks")
    store.label({"river-1": None})
    before, info = [by_id(store, view) for view in ("full", "small", "bytes")], store.info()

    after = store.compact()
    assert (info.segments, after.segments) == (5, 1)
    assert [by_id(store, view) for view in ("full", "small", "bytes")] == before
    for count in ("usages", "labelled", "words", "corpora", "groupings", "years"):
        assert getattr(after, count) == getattr(info, count)
    words = [row["word"] for row in exported(store)[0]]
    assert words == sorted(words)
    assert size_of_parts(store) == after.bytes_on_disk
    assert store.view("masks").disambiguate("The [plane] landed.")[0].sense == "aircraft"


def test_a_merged_segment_stays_within_its_bound(store, monkeypatch):
    monkeypatch.setattr(segments, "MOST_ROWS", 45)
    assert store.compact().segments == 2
    assert store.compact().segments == 2


def test_a_bulk_job_merges_as_it_goes_and_a_small_append_does_not(
    tmp_path, monkeypatch, small_units
):
    monkeypatch.setattr(segments, "MOST_ROWS", 200)
    most, commit = [], Writer.commit

    def counting(writer, **changes):
        commit(writer, **changes)
        most.append(len(writer.manifest.segments))

    monkeypatch.setattr(Writer, "commit", counting)
    store = synthetic_store(tmp_path, rows=580)
    assert store.info().segments == 3
    assert max(most) < 15
    assert size_of_parts(store) == store.info().bytes_on_disk
    assert store.index(tmp_path / "0.jsonl", corpus="corpus0").added == 0
    one = write_jsonl(tmp_path / "one.jsonl", [usage("a [b]", vector=[1.0] * 16)])
    store.index(one)
    assert (store.info().segments, store.info().usages) == (4, 581)


def test_a_failed_compaction_loses_nothing(store, monkeypatch):
    before = by_id(store), size_of_parts(store)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Writer, "commit", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        store.compact()
    assert (by_id(store), size_of_parts(store)) == before


def test_a_reader_moves_on_when_its_parts_are_deleted(store, monkeypatch):
    expected = store.view().change(["bank", "plane"], between=("old", "new"))
    read = snapshot.read_vectors

    def compact_first(*args):
        monkeypatch.setattr(snapshot, "read_vectors", read)
        Store.open(store.path).compact()
        return read(*args)

    monkeypatch.setattr(snapshot, "read_vectors", compact_first)
    found = store.view().change(iter(["bank", "plane"]), between=("old", "new"))
    assert store.info().segments == 1
    np.testing.assert_allclose([row.score for row in found], [row.score for row in expected])
