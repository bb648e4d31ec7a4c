"""Corpus-wide searches against scipy's distances."""

import json
import shutil
from dataclasses import asdict
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from support import exported, synthetic_store

from polyseme import PCA, PolysemeError, Store
from polyseme.cli import main
from polyseme.query import filters, indices
from polyseme.store import segments
from polyseme.store.manifest import read_manifest

METRICS = pytest.mark.parametrize("metric", ["cosine", "euclidean"])
IDS = [f"0.{n}" for n in range(30)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    store = synthetic_store(tmp_path_factory.mktemp("large"), files=3, rows=1000, column="cluster")
    store.compress(PCA(axes=8), name="small")
    store.compress(PCA(axes=16, dtype="int8"), name="bytes")
    return store


@pytest.fixture
def large(built, tmp_path, monkeypatch):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 2000)
    return Store.open(shutil.copytree(built.path, tmp_path / "synthetic"), progress=False)


def brute_force(store, view, metric, keep=lambda row: True, ids=IDS):
    rows, vectors = exported(store, view)
    names = [row["id"] for row in rows]
    queries = vectors[[names.index(name) for name in ids]]
    found = []
    for name, line in zip(ids, cdist(queries, vectors, metric), strict=True):
        best = [n for n in np.argsort(line, kind="stable") if keep(rows[n]) and names[n] != name]
        found += [((name, names[n]), line[n]) for n in best[:10]]
    return dict(found)


def pairs_of(result):
    return {(row.query, row.id): row.distance for row in result}


def index_files(store):
    return sorted((store.path / "cache").glob("*.faiss"))


@METRICS
def test_a_large_view_is_searched_through_an_ivf_index(large, metric):
    expected = brute_force(large, "small", metric)
    result = large.view().neighbors(id=IDS, metric=metric)
    shared = pairs_of(result).keys() & expected.keys()
    assert (result.exact, len(result), len(index_files(large))) == (False, 300, 1)
    assert len(shared) >= 0.95 * len(expected)
    assert all(abs(pairs_of(result)[pair] - expected[pair]) < 1e-3 for pair in shared)
    assert Store.open(large.path).view().neighbors(id=IDS, metric=metric) == result


@METRICS
def test_small_views_and_exact_searches_miss_nothing(built, large, metric, monkeypatch):
    expected = pytest.approx(brute_force(large, "small", metric), abs=1e-4)
    assert pairs_of(large.view().neighbors(id=IDS, metric=metric, exact=True)) == expected
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 5000)
    flat = large.view().neighbors(id=IDS, metric=metric)
    assert (flat.exact, pairs_of(flat), index_files(large)) == (True, expected, [])


def test_more_neighbours_than_the_probed_lists_hold(large):
    assert len(large.view().neighbors(id="0.0", k=5000)) == 2999


def test_filters_lose_no_match(large):
    def keep(row):
        return row["corpus"] == "corpus1" and row["date"] < "1810"

    found = large.view().neighbors(id=IDS, within=["corpus1", "..1809"])
    assert pairs_of(found) == pytest.approx(brute_force(large, "small", "cosine", keep), abs=1e-4)
    found = large.view().neighbors(id=IDS, word="w3", within="a")
    expected = brute_force(
        large, "small", "cosine", lambda r: (r["word"], r["grouping"]) == ("w3", "a")
    )
    assert pairs_of(found) == pytest.approx(expected, abs=1e-4)
    assert not large.view().neighbors(id="0.0", within=["a", "b"]).rows
    with pytest.raises(PolysemeError, match="no period 'c'"):
        large.view().neighbors(id="0.0", within="c")


@METRICS
def test_an_int8_view_has_an_index_of_bytes_and_true_distances(large, metric):
    expected = brute_force(large, "bytes", metric)
    found = pairs_of(large.view("bytes").neighbors(id=IDS, metric=metric))
    shared = found.keys() & expected.keys()
    assert len(shared) >= 0.98 * len(expected)
    assert all(abs(found[pair] - expected[pair]) < 1e-5 for pair in shared)
    (path,) = index_files(large)
    centroids = 128 * 16 * 4
    assert 0 < path.stat().st_size - centroids - 3000 * (16 + 8) < 2000
    assert indices.index_bytes(read_manifest(large.path).view("bytes")) == 16 + 8


@METRICS
@pytest.mark.parametrize(
    ("within", "keep"),
    [
        ("1800..1849", lambda row: row["date"] < "1850"),
        ("corpus!=corpus0", lambda row: row["corpus"] != "corpus0"),
        # These lie in a few clusters, far from most of the queries.
        ("cluster<4", lambda row: int(row["sense"]) < 4),
    ],
)
def test_a_broad_filter_goes_through_the_index(large, metric, within, keep, monkeypatch):
    monkeypatch.setattr(filters, "MOST_NARROW_VALUES", 0)
    expected = brute_force(large, "bytes", metric, keep)
    result = large.view("bytes").neighbors(id=IDS, metric=metric, within=within)
    assert (result.exact, len(result)) == (False, 300)
    assert len(pairs_of(result).keys() & expected.keys()) >= 0.95 * len(expected)
    assert all(keep(asdict(row)) for row in result)
    monkeypatch.setattr(filters, "select", Mock(side_effect=AssertionError("filtered again")))
    assert large.view("bytes").neighbors(id=IDS, metric=metric, within=within) == result


def test_a_filter_follows_an_append(large, tmp_path, monkeypatch):
    monkeypatch.setattr(filters, "MOST_NARROW_VALUES", 0)
    large.view().neighbors(id=IDS, within="a")
    synthetic_store(tmp_path, rows=200, seed=7)
    found = pairs_of(large.view().neighbors(id=IDS, within="a"))
    expected = brute_force(large, "small", "cosine", lambda row: row["grouping"] == "a")
    appended = {pair for pair in expected if pair[1].startswith("7.")}
    assert appended
    assert appended <= found.keys()
    assert len(large.view().neighbors(id="0.1", within="a", k=5000)) == 1600


def test_the_filters_that_are_kept_are_bounded(large):
    kept = large._handle.snapshot().recent("words", 10, len)
    computed = []
    for key in ["aaaa", "bbbb", "aaaa", "cccc", "aaaa", "bbbb", "x" * 11, "x" * 11]:
        assert kept(key, lambda key=key: computed.append(key) or key) == key
    assert computed == ["aaaa", "bbbb", "cccc", "bbbb", "x" * 11, "x" * 11]


def test_after_warm_no_query_builds_an_index_even_once_appends_are_merged(
    large, tmp_path, monkeypatch
):
    monkeypatch.setattr(segments, "_FEWEST_TO_MERGE", 2)
    monkeypatch.setattr(segments, "MOST_ROWS", 1500)
    monkeypatch.setattr(indices, "MOST_SMALL_ROWS", 750)
    synthetic_store(tmp_path, rows=1, seed=7)
    assert CliRunner().invoke(main, ["warm", str(large.path)]).exit_code == 0
    assert list((large.path / "cache").glob("lemmas-*"))
    monkeypatch.setattr(indices, "build_index", Mock(side_effect=AssertionError("built again")))
    assert synthetic_store(tmp_path, rows=1, seed=8).info().segments == 4
    assert not Store.open(large.path).view().neighbors(id="8.0").exact


@METRICS
def test_reranking_recovers_the_full_vectors_neighbours(large, metric):
    expected = brute_force(large, "full", metric)
    plain = pairs_of(large.view().neighbors(id=IDS, metric=metric))
    reranked = pairs_of(large.view().neighbors(id=IDS, metric=metric, rerank=True))
    shared = reranked.keys() & expected.keys()
    assert len(plain.keys() & expected.keys()) < 200 < 290 < len(shared)
    assert all(abs(reranked[pair] - expected[pair]) < 1e-4 for pair in shared)


def test_an_append_is_found_without_a_new_index_and_compacting_replaces_it(large, tmp_path):
    large.view().neighbors(id="0.0")
    before = index_files(large)
    synthetic_store(tmp_path, rows=500, seed=7)
    found = pairs_of(large.view().neighbors(id=IDS))
    expected = brute_force(large, "small", "cosine")
    assert {pair for pair in expected if pair[1].startswith("7.")} <= found.keys()
    assert index_files(large) == before
    large.compact()
    (rebuilt,) = index_files(large)
    assert [rebuilt] != before


def test_a_damaged_index_is_built_again(large):
    expected = large.view().neighbors(id=IDS)
    (path,) = index_files(large)
    sound = path.read_bytes()
    path.write_bytes(sound[:-50] + bytes([sound[-50] ^ 1]) + sound[-49:])
    assert Store.open(large.path).view().neighbors(id=IDS) == expected
    assert [file.read_bytes() for file in index_files(large)] == [sound]


def test_a_batch_is_its_queries_one_by_one(shared_store, tmp_path):
    view = shared_store.view()
    sentences = ["The [plane] took off.", "A grey [mouse] ran."]
    alone = {pair: d for s in sentences for pair, d in pairs_of(view.neighbors(s, k=3)).items()}
    assert pairs_of(view.neighbors(sentences, k=3)) == pytest.approx(alone, abs=1e-3)
    (tmp_path / "q.csv").write_text(
        f"id,word,text\na,plane,{sentences[0]}\nb,mouse,{sentences[1]}\n"
    )
    words = ["neighbors", str(shared_store.path), "--input", str(tmp_path / "q.csv"), "-k", "3"]
    rows = json.loads(CliRunner().invoke(main, [*words, "--json"]).stdout)["rows"]
    assert [(row["query"], row["id"]) for row in rows] == list(
        zip("aaabbb", (i for _, i in alone), strict=True)
    )
    assert CliRunner().invoke(main, words).stdout.count("distance") == 2


def test_an_index_is_outdated_by_a_merge_inside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 100)
    monkeypatch.setattr(segments, "MOST_ROWS", 100)
    for seed, rows in enumerate([95, 30, 30, 95]):
        store = synthetic_store(tmp_path, rows=rows, seed=seed)
    ids = [f"1.{n}" for n in range(30)]
    before = pairs_of(store.view().neighbors(id=ids, k=1))
    (outdated,) = index_files(store)
    assert store.compact().segments == 3
    assert not outdated.exists()
    assert len(pairs_of(store.view().neighbors(id=ids, k=1)).keys() & before.keys()) > 25
