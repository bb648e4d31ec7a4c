import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from support import exported, usage, vector_store, write_jsonl

from polyseme import PolysemeError
from polyseme.errors import NotFoundError
from polyseme.query.change import measures
from polyseme.query.change.measures import average_pairwise_distance
from polyseme.query.distances import distance_tiles
from polyseme.text.formatting import CHANGE_MEASURE_NAMES
from polyseme.types import MEASURES


@pytest.mark.parametrize("view", ["full", "small"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_apd_matches_scipy(shared_store, view, metric):
    rows, vectors = exported(shared_store, view)
    found = shared_store.view(view).change(between=("old", "new"), metric=metric, measure="apd")
    assert [row.word for row in found][::3] == ["plane", "bread"]
    for row in found:
        old, new = (
            vectors[[(r["word"], r["grouping"]) == (row.word, side) for r in rows]]
            for side in ("old", "new")
        )
        assert (row.n_from, row.n_to) == (len(old), len(new))
        assert row.score == row.apd == pytest.approx(cdist(old, new, metric).mean(), rel=1e-4)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_apd_over_several_tiles_far_from_the_origin(metric):
    rng = np.random.default_rng(0)
    first = rng.normal(9, 1, (1100, 20)).astype(np.float32)
    second = rng.normal(9, 1, (2100, 20)).astype(np.float32)
    expected = cdist(first, second, metric).mean()
    assert average_pairwise_distance(first, second, metric) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_apd_by_itself_takes_a_single_usage_and_leaves_its_input_alone(metric):
    vectors = np.random.default_rng(0).normal(size=(6, 8)).astype(np.float32)
    original = vectors.copy()
    first = vectors[:1, :5]
    second = vectors[1:, :5]
    expected = cdist(first, second, metric).mean()
    assert average_pairwise_distance(first, second, metric) == pytest.approx(expected, rel=1e-5)
    np.testing.assert_array_equal(vectors, original)


def test_apd_by_itself_computes_no_distance_within_a_period(monkeypatch):
    sizes = []

    def counted_tiles(*sets):
        for rows, columns, tile in distance_tiles(*sets):
            sizes.append(tile.size)
            yield rows, columns, tile

    monkeypatch.setattr(measures, "distance_tiles", counted_tiles)
    vectors = np.eye(50, dtype=np.float32)
    assert average_pairwise_distance(vectors[:20], vectors[20:], "euclidean") == pytest.approx(
        2**0.5
    )
    assert sum(sizes) == 20 * 30


@pytest.mark.parametrize("measure", MEASURES)
def test_every_named_measure_has_a_formula_and_a_title(shared_store, measure):
    found = shared_store.view().change(between=("old", "new"), measure=measure)
    assert found[0].word == "plane"
    assert measure in CHANGE_MEASURE_NAMES


def test_min_count_applies_only_without_words(shared_store):
    view = shared_store.view()
    between = ("1850..1851", "1950..")
    assert [row.word for row in view.change(between=between, min_count=4)] == ["mouse", "bank"]
    assert view.change("bread", between=between, min_count=4)[0].n_from == 2


def test_words_without_enough_usages_come_last(shared_store):
    found = shared_store.view().change(["zork", "bread", "plane"], between=("old", "1950..1951"))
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


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_every_measure_matches_scipy(tmp_path, metric):
    rng = np.random.default_rng(0)
    old = rng.normal(3, 1, (700, 8)).astype(np.float16).astype(float)  # as a store rounds them
    new = rng.normal(4, 1, (450, 8)).astype(np.float16).astype(float)
    rows = [{"word": "wire", "grouping": "old", "vector": vector} for vector in old]
    rows += [{"word": "wire", "grouping": "new", "vector": vector} for vector in new]
    view = vector_store(tmp_path, rows).view()

    within = [pdist(old, metric).mean(), pdist(new, metric).mean()]
    apd = cdist(old, new, metric).mean()
    if metric == "cosine":
        old /= np.linalg.norm(old, axis=1, keepdims=True)
        new /= np.linalg.norm(new, axis=1, keepdims=True)
    means = pdist([old.mean(axis=0), new.mean(axis=0)], metric)[0]
    for measure, expected in {"apd": apd, "means": means, "energy": 2 * apd - sum(within)}.items():
        (row,) = view.change(between=("old", "new"), metric=metric, measure=measure)
        assert row.score == pytest.approx(expected, rel=2e-3)
        assert [row.within_from, row.within_to] == pytest.approx(within, rel=1e-4)
        assert row.apd == pytest.approx(apd, rel=1e-4)


def test_a_scan_needs_no_options_and_leaves_out_function_words(tmp_path):
    rows = [
        {"word": word, "date": str(year), "vector": [1, year == 1950, n / 10]}
        for word in ("wire", "wires", "the", "1812")
        for year in (1850, 1950)
        for n in range(5)
    ]
    view = vector_store(tmp_path, rows).view()
    scan = view.change()
    assert (scan.between, scan.measure) == (view.discover().between, "energy")
    assert [(row.word, row.forms, row.n_from) for row in scan] == [("wire", ("wire", "wires"), 10)]
    assert scan.function_words == 2
    everything = view.change(lemmatise=False, unfiltered=True)
    assert {row.word for row in everything} == {"wire", "wires", "the", "1812"}
    assert view.change("the")[0].status == "ok"
    with pytest.raises(NotFoundError, match="unfiltered"):
        view.change(lemmatise=False, min_count=6)


def test_one_usage_is_not_enough(shared_store):
    (row,) = shared_store.view().change("plane", between=("old", 1950), test=True)
    assert (row.score, row.p, row.n_from, row.n_to) == (None, None, 12, 1)
    assert row.status == "not enough data"


def test_artefacts_are_flagged(tmp_path):
    odd = {
        "clean": lambda n: {},
        "bursty": lambda n: {"document": f"book {max(n, 6)}"},
        "copied": lambda n: {"marked": f"Advert {n % 2} says [copied]."},
        "apple": lambda n: {"marked": f"On day {n} [Apple] rose."},
    }
    rows = [
        {"word": word, "grouping": side, "document": f"book {n}", "vector": [1, n]}
        | (fields(n) if side == "new" else {})
        for word, fields in odd.items()
        for side in ("old", "new")
        for n in range(10)
    ]
    found = vector_store(tmp_path, rows).view().change(between=("old", "new"))
    assert {row.word: (row.flags, row.documents_to) for row in found} == {
        "clean": ((), 10),
        "bursty": (("few documents",), 4),
        "copied": (("repeated sentences",), 10),
        "apple": (("capitalisation",), 10),
    }


def test_lemmatising_takes_forms_together(tmp_path):
    forms = ["mouse", "mice", "mice", "cat"] * 4
    rows = [{"word": w, "grouping": "ab"[n // 8], "vector": [1, n]} for n, w in enumerate(forms)]
    view = vector_store(tmp_path, rows).view()
    asked = {"between": ("a", "b"), "lemmatise": True}
    (row,) = view.change(**asked)
    assert (row.word, row.forms, row.n_from) == ("mouse", ("mice", "mouse"), 6)
    assert view.change("Mice", **asked).rows == (row,)


def test_a_word_whose_periods_have_other_forms_is_flagged(tmp_path):
    forms = {
        "a": ["walk"] * 9 + ["walked"] + ["talk", "talked"] * 5,
        "b": ["walked"] * 10 + ["talk"] * 8 + ["talked"] * 2,
    }
    rows = [
        {"word": form, "grouping": period, "vector": [1, number]}
        for period, of_period in forms.items()
        for number, form in enumerate(of_period)
    ]
    view = vector_store(tmp_path, rows).view()
    flags = {row.word: row.flags for row in view.change(between=("a", "b"))}
    assert flags == {"walk": ("other forms",), "talk": ()}
