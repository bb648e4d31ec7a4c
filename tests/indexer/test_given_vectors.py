import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import corpus, exported, usage, write_jsonl

from polyseme import PCA, Store
from polyseme.cli import main
from polyseme.errors import InputError, ModelError
from polyseme.indexer import tasks


def index(store, path):
    result = CliRunner().invoke(main, ["index", str(store), str(path), "--json"])
    return json.loads(result.stdout)


@pytest.fixture
def rows():
    vectors = np.random.default_rng(0).normal(size=(84, 6)).astype(np.float16).tolist()
    return [row | {"vector": vector} for row, vector in zip(corpus(), vectors, strict=True)]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_vectors_made_elsewhere(tmp_path, rows, suffix, monkeypatch, small_units):
    monkeypatch.delattr(tasks, "load_encoder")
    path = tmp_path / f"u.{suffix}"
    if suffix == "jsonl":
        write_jsonl(path, rows)
    elif suffix == "csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        pd.DataFrame(rows).to_parquet(path)
    assert index(tmp_path / "store", path)["added"] == 84
    store = Store.open(tmp_path / "store")
    stored, vectors = exported(store)
    assert {r["id"]: list(v) for r, v in zip(stored, vectors, strict=True)} == {
        row["id"]: row["vector"] for row in rows
    }
    view = store.compress(PCA(axes=5))
    assert [row.sense for row in view.disambiguate(input=path, k=1)] == [r["sense"] for r in rows]
    with pytest.raises(ModelError, match="made elsewhere"):
        view.neighbors("a [bank]")


def test_unusable_vectors_are_skipped_with_their_reasons(tmp_path):
    vectors = [[1, 2], [1, 2, 3], [0, 0], [1, float("nan")], [1e9, 1], ["a", 1], [[1, 2]], None]
    path = write_jsonl(tmp_path / "u.jsonl", [usage("a [bank]", vector=v) for v in vectors])
    result = Store.create(tmp_path / "store", model="none").index(path)
    assert (result.added, result.skipped, len(result.skip_reasons)) == (1, 7, 4)


def test_foreign_vectors_do_not_fit_a_store_with_a_model(empty_store, tmp_path, rows):
    with pytest.raises(InputError, match=r"6 values, not 384 .*model='none'"):
        empty_store.index(write_jsonl(tmp_path / "u.jsonl", rows))


def test_an_export_of_full_makes_the_same_store_without_encoding(
    shared_store, tmp_path, monkeypatch
):
    shared_store.view("full").export(tmp_path / "out.parquet")
    monkeypatch.delattr(tasks, "load_encoder")
    index(tmp_path / "copy", tmp_path / "out.parquet")
    copy = Store.open(tmp_path / "copy")
    assert copy.info().encoder == shared_store.info().encoder
    assert sorted(map(tuple, exported(copy)[1])) == sorted(map(tuple, exported(shared_store)[1]))
