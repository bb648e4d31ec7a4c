import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import exported, usage, write_jsonl

from polyseme import PolysemeError
from polyseme.query.backend import average_pairwise_distance


@pytest.mark.parametrize("view", ["full", "small"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_apd_matches_scipy(shared_store, view, metric):
    rows, vectors = exported(shared_store, view)
    found = shared_store.view(view).change(between=("old", "new"), metric=metric)
    assert [row.word for row in found][::3] == ["plane", "bread"]
    for row in found:
        old, new = (
            vectors[[(r["word"], r["grouping"]) == (row.word, side) for r in rows]]
            for side in ("old", "new")
        )
        assert (row.n_from, row.n_to) == (len(old), len(new))
        assert row.score == pytest.approx(cdist(old, new, metric).mean(), rel=1e-4)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_apd_over_several_tiles_far_from_the_origin(metric):
    rng = np.random.default_rng(0)
    first, second = (rng.normal(9, 1, (n, 20)).astype(np.float32) for n in (1100, 2100))
    expected = cdist(first, second, metric).mean()
    assert average_pairwise_distance(first, second, metric) == pytest.approx(expected, rel=1e-5)


def test_min_count_applies_only_without_words(shared_store):
    view, between = shared_store.view(), ("1850..1851", "1950..")
    assert [row.word for row in view.change(between=between, min_count=4)] == ["mouse", "bank"]
    assert view.change("bread", between=between, min_count=4)[0].n_from == 2


def test_words_without_enough_usages_come_last(shared_store):
    found = shared_store.view().change(["zork", "bread", "plane"], between=("old", 1950))
    assert [(row.word, row.score is None, row.status) for row in found] == [
        ("plane", False, "ok"),
        ("bread", True, "not enough data"),
        ("zork", True, "unknown word"),
    ]


def test_examples_show_what_sets_each_period_apart(shared_store):
    (row,) = shared_store.view().change("mouse", between=("old", "new"), examples=2)
    assert [(u.sense, u.grouping) for u in row.examples_from] == [("animal", "old")] * 2
    assert [(u.sense, u.grouping) for u in row.examples_to] == [("device", "new")] * 2


@pytest.mark.parametrize(
    ("period", "count"),
    [
        ("1700", 3),
        ("1700-03..1700-06", 1),
        ("..1700-03-04", 2),
        ("-50..1701", 5),
        ("corpus:old", 5),
    ],
)
def test_periods(store, tmp_path, period, count):
    dates = [1700, "1700-03-04", "1700-07", "1701", -44]
    rows = [usage("a [bank]", date=date) for date in dates]
    store.index(write_jsonl(tmp_path / "u.jsonl", rows), corpus="old")
    assert store.view().change("bank", between=(period, "new"))[0].n_from == count
    with pytest.raises(PolysemeError, match="corpus:old or grouping:old"):
        store.view().change(between=("old", "new"))
