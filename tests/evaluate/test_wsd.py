import pytest
from support import exported, write_raganato

from polyseme import PolysemeError
from polyseme.evaluate import encoding

INSTANCES = [
    ("Reeds grew on the river [bank] .", "bank", "NOUN", "shore river"),
    ("The [bank] will lend money .", "bank", "NOUN", "money"),
    ("The [planes] landed at the airport .", "plane", "NOUN", "geometry"),  # gold disagrees
    ("A [duck] swam .", "duck", "NOUN", "duck%1:05:00::"),
]


@pytest.fixture
def test_set(tmp_path):
    return write_raganato(tmp_path, "test", INSTANCES)


def test_scores_as_the_official_scorer(store, test_set, wordnet):
    result = store.evaluate_wsd(test_set, metric="cosine", views=["small"])
    assert [(row.view, row.bytes_per_vector) for row in result] == [("full", 768), ("small", 24)]
    for row in result:
        assert (row.precision, row.recall, row.score) == pytest.approx((2 / 3, 2 / 4, 4 / 7))
    assert {row.score for row in store.evaluate_wsd(test_set, wordnet=wordnet, views=[])} == {3 / 4}


def test_test_data_is_cached_apart_from_the_usages(store, test_set, monkeypatch):
    before, first = exported(store)[0], store.evaluate_wsd(test_set, views=[])
    monkeypatch.delattr(encoding, "load_encoder")
    assert store.evaluate_wsd(test_set, views=[]) == first
    assert exported(store)[0] == before


def test_a_damaged_cache_is_made_again(store, test_set):
    first = store.evaluate_wsd(test_set, views=[])
    (path,) = (store.path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:100])
    assert store.evaluate_wsd(test_set, views=[]) == first


def test_indexed_test_usages_never_vote(store, test_set):
    before = store.evaluate_wsd(test_set, k=1, views=["small"])
    store.index(test_set)
    after = store.evaluate_wsd(test_set, k=1, views=["small"])
    assert after.rows == before.rows
    assert "4 test usages" in after.notes[-1]


def test_gold_for_other_data_is_refused(store, test_set, tmp_path):
    write_raganato(tmp_path, "short", INSTANCES[:3])
    with pytest.raises(PolysemeError, match=r"1 ids are in only one: d0\.s3\.t0"):
        store.evaluate_wsd(test_set, gold=tmp_path / "short.gold.key.txt")
