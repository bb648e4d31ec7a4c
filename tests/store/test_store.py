import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import zarr
from support import corpus, exported, files_of, usage, write_jsonl

from polyseme import PCA, PolysemeError, Store
from polyseme.store import tables, vectors, writer
from polyseme.store.copies import release_copies
from polyseme.store.space import VectorSpace


def manifest(store):
    return json.loads((store.path / "manifest.json").read_text())


def test_every_field_comes_back(shared_store):
    rows, _ = exported(shared_store)
    added = {"spans": None, "corpus": "main", "file": "usages.jsonl"}
    assert {row["id"]: row for row in rows} == {row["id"]: row | added for row in corpus()}


def test_plain_zarr_and_parquet_read_a_store(shared_store):
    segments = manifest(shared_store)["segments"]
    arrays = [
        zarr.open(shared_store.path / s["vectors"]["full"]["path"], mode="r") for s in segments
    ]
    assert {array.dtype for array in arrays} == {np.dtype("float16")}
    np.testing.assert_array_equal(np.concatenate(arrays), exported(shared_store)[1])
    for segment in segments:
        words = pq.read_table(shared_store.path / segment["words"]["path"]).to_pydict()
        assert words["word"] == sorted(set(words["word"]))
        assert words["end"][-1] == segment["rows"]


def test_a_sentence_is_stored_once(empty_store, tmp_path):
    (tmp_path / "a.txt").write_text("The tide rose. We left. The tide rose.")
    assert empty_store.index(tmp_path / "a.txt").added == 8
    texts = pq.read_table(empty_store.path / manifest(empty_store)["segments"][0]["texts"]["path"])
    assert texts["text"].to_pylist() == ["The tide rose.", "We left."]


def test_rows_in_any_order_across_chunks_and_row_groups(
    shared_store, empty_store, tmp_path, monkeypatch
):
    monkeypatch.setattr(vectors, "_CHUNK_BYTES", 4000)
    monkeypatch.setattr(vectors, "_CHUNKS_PER_SHARD", 3)
    monkeypatch.setattr(vectors, "_ROWS_PER_STRETCH", 2)
    monkeypatch.setattr(tables, "_ROWS_PER_GROUP", {"words": 2, "usages": 9, "texts": 5})
    empty_store.index(write_jsonl(tmp_path / "usages.jsonl", corpus()))
    rows, full = exported(shared_store)
    expected = {row["id"]: (row["text"], vector) for row, vector in zip(rows, full, strict=True)}
    snapshot, chosen = empty_store._handle.snapshot(), np.array([83, 2, 40, 2, 81, 17])
    for found, vector in zip(
        snapshot.usages(chosen), VectorSpace(snapshot).vectors(chosen), strict=True
    ):
        assert found.text == expected[found.id][0]
        np.testing.assert_allclose(vector, expected[found.id][1], rtol=2e-3, atol=1e-5)


def test_index_reads_an_export_back(store, empty_store, tmp_path):
    more = [{"text": "She gave it up", "spans": [[4, 8], [12, 14]]}]
    store.index(write_jsonl(tmp_path / "more.jsonl", more), corpus="second")
    store.view("small").export(tmp_path / "out.parquet")
    assert store.index(tmp_path / "out.parquet").added == 0
    empty_store.index(tmp_path / "out.parquet")
    old, new = ({r["id"]: r | {"file": ""} for r in exported(s)[0]} for s in (store, empty_store))
    assert old == new


def test_labels_are_set_without_touching_vectors(store, tmp_path):
    before = files_of(store.path / "vectors")
    (tmp_path / "labels.csv").write_text("id,sense\nfood-0,money\nfood-1,\n")
    assert (
        store.label(tmp_path / "labels.csv").labelled
        == store.label({"river-0": None}).labelled
        == 1
    )
    senses = {row["id"]: row["sense"] for row in exported(store)[0]}
    assert (senses["food-0"], senses["food-1"], senses["river-0"]) == ("money", "food", None)
    assert store.info().labelled == 83
    assert files_of(store.path / "vectors") == before
    with pytest.raises(PolysemeError, match="1 of 2 ids"):
        store.label({"food-1": "x", "nobody": "x"})


def test_a_reader_keeps_its_snapshot_for_the_grace_period(store, monkeypatch):
    old = store._handle.snapshot()
    store.label({"food-0": "changed"})
    store.set_default_view("full")
    row = old.rows_with_ids(["food-0"])
    assert old.usages(row)[0].sense == "food"
    monkeypatch.setattr(writer, "GRACE_SECONDS", 0)
    store.set_default_view("small")
    assert not manifest(store)["retired"]
    release_copies()
    with pytest.raises(PolysemeError, match="missing"):
        old.usages(row)


def test_an_open_view_sees_later_commits(store, tmp_path):
    view = store.view()
    Store.open(store.path).index(write_jsonl(tmp_path / "u.jsonl", [usage("a [kite]", id="k")]))
    assert view.neighbors(id="food-0", word="kite")[0].id == "k"


def test_a_second_writer_is_told_who_holds_the_store(store):
    with writer.writing(store.path), pytest.raises(PolysemeError, match=r"written by process \d+"):
        assert store.info().usages == 84
        store.compress(PCA(axes=2))


def test_a_newer_format_is_refused_by_name(store):
    (store.path / "manifest.json").write_text(json.dumps(manifest(store) | {"format": 7}))
    with pytest.raises(PolysemeError, match="format 7"):
        Store.open(store.path)


def test_an_altered_manifest_is_refused(store):
    (store.path / "manifest.json").write_text(json.dumps(manifest(store) | {"segments": []}))
    with pytest.raises(PolysemeError, match="damaged"):
        Store.open(store.path)


@pytest.mark.parametrize("damage", ["flip", "truncate", "delete"])
def test_damaged_vectors_never_answer(store, damage):
    shard = store.path / manifest(store)["segments"][1]["vectors"]["small"]["path"] / "c/0/0"
    content = bytearray(shard.read_bytes())
    content[10] ^= damage == "flip"
    shard.write_bytes(content[:-9] if damage == "truncate" else content)
    if damage == "delete":
        shard.unlink()
    with pytest.raises(PolysemeError, match="missing or damaged"):
        store.view("small").neighbors(id="river-0")


def test_create_spares_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(PolysemeError, match="not a Polyseme store"):
        Store.create(tmp_path, exist_ok=True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_label_file_may_name_each_corpus(store, tmp_path):
    store.index(write_jsonl(tmp_path / "u.jsonl", corpus()[:1]), corpus="copy")
    (tmp_path / "labels.csv").write_text("id,corpus,sense\nriver-0,copy,new\n")
    assert store.label(tmp_path / "labels.csv").labelled == 1
    senses = [(r["corpus"], r["sense"]) for r in exported(store)[0] if r["id"] == "river-0"]
    assert senses == [("main", "river"), ("copy", "new")]


def test_numpy_values_are_plain_values(store):
    view = store.compress(PCA(axes=np.int64(4)))
    assert len(view.neighbors(id="food-0", k=np.int64(2))) == 2
    assert view.change(np.array(["bank"]), between=("old", "new")).to_dict()["rows"]
    with pytest.raises(PolysemeError, match="`axes`"):
        PCA(axes=2.5)


def test_lost_int8_vectors_never_answer(store):
    view = store.compress(PCA(axes=4, dtype="int8"))
    (store.path / manifest(store)["segments"][1]["vectors"][view.name]["path"] / "c/0/0").unlink()
    with pytest.raises(PolysemeError, match="missing or damaged"):
        view.neighbors(id="river-0")
