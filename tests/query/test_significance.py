from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from support import separation, vector_store

from polyseme import PolysemeError
from polyseme.query.change.significance import (
    PermutationTest,
    jackknife_interval,
    sequential_p_and_q,
)

PERIODS = {"between": ("old", "new"), "test": True}


def in_documents(word, side, documents):
    return [
        {"word": word, "grouping": side, "document": f"{side} {n}", "vector": vector}
        for n, vectors in enumerate(documents)
        for vector in vectors
    ]


def benjamini_hochberg(p_values):
    """By the definition: the lowest rate of false discoveries at any threshold that admits a p."""
    rates = {
        threshold: threshold * len(p_values) / sum(p <= threshold for p in p_values)
        for threshold in p_values
    }
    return [min(rate for threshold, rate in rates.items() if threshold >= p) for p in p_values]


def test_p_matches_scipys_exact_test_on_documents(tmp_path):
    rng = np.random.default_rng(3)
    means = [0.5] * 5 + [0] * 6
    documents = [rng.normal(means[n], 1, (1 + n % 3, 4)).astype(np.float16) for n in range(11)]
    rows = in_documents("wire", "old", documents[:5]) + in_documents("wire", "new", documents[5:])

    def statistic(*sides):
        return separation([[documents[int(n)] for n in side] for side in sides])

    exact = stats.permutation_test((range(5), range(5, 11)), statistic, alternative="greater")
    view = vector_store(tmp_path, rows).view()
    found = [view.change(**PERIODS, metric="euclidean", seed=seed)[0].p for seed in range(30)]
    assert np.mean(found) == pytest.approx(exact.pvalue, rel=0.15)


def test_topics_of_documents_are_not_change_and_a_planted_change_is(tmp_path):
    rng = np.random.default_rng(0)
    rows = []
    for word in range(200):
        for side in ("old", "new"):
            shift = 4 if word == 0 and side == "new" else 0
            topics = rng.normal(shift, 1, (12, 1, 6))
            rows += in_documents(f"w{word}", side, topics + 0.3 * rng.normal(size=(12, 3, 6)))
    view = vector_store(tmp_path, rows).view()
    found = view.change(**PERIODS, measure="energy")
    assert [row.word for row in found if row.q < 0.05] == ["w0"]
    assert found[0].p < 1e-4
    assert 0.02 < np.mean([row.p < 0.05 for row in found]) < 0.09
    assert [row.q for row in found] == pytest.approx(benjamini_hochberg([row.p for row in found]))
    assert np.mean([row.p < 0.05 for row in view.change(**PERIODS, permute="usages")]) > 0.5


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_lost_sense_is_found_between_periods_of_unequal_size(tmp_path, metric):
    rng = np.random.default_rng(0)
    senses = 3 * np.eye(2, 6)
    sides = {"old": senses[rng.integers(2, size=400)], "new": senses[[0] * 25]}
    rows = [
        {"word": "wire", "grouping": side, "vector": vector + 0.3 * rng.normal(size=6)}
        for side, vectors in sides.items()
        for vector in vectors
    ]
    (row,) = vector_store(tmp_path, rows).view().change(**PERIODS, metric=metric)
    assert row.p < 0.01
    assert row.low < row.score < row.high


def test_the_interval_covers_the_truth():
    rng = np.random.default_rng(0)

    def draw(documents, shift):
        topics = rng.normal(shift, 1, (documents, 1, 3))
        return (topics + rng.normal(size=(documents, 4, 3))).reshape(-1, 3).astype(np.float32)

    truth = cdist(draw(1000, 0)[::2], draw(1000, 1)[::2]).mean()
    covered = 0
    for _ in range(200):
        vectors = np.concatenate([draw(15, 0), draw(40, 1)])
        low, high = jackknife_interval(vectors, 60, np.arange(220) % 4 == 0, "euclidean", "apd")
        covered += low < truth < high
    assert 178 <= covered <= 198


def test_one_change_among_thousands_of_words_gets_a_small_q_cheaply():
    rng = np.random.default_rng(0)
    spent = []
    truth = np.append(0, rng.uniform(size=4999))

    def count_exceedances(numbers, permutations):
        spent.append(len(numbers) * permutations)
        return rng.binomial(permutations, truth[numbers])

    _, q = sequential_p_and_q(len(truth), count_exceedances)
    assert q[0] <= 0.005 < q[1:].min()
    assert sum(spent) < 2000 * len(truth)


def test_periods_that_cannot_be_tested(tmp_path, shared_store, caplog):
    with pytest.raises(PolysemeError, match="in both periods"):
        shared_store.view().change(between=("old", "1850..1999"), test=True)
    rows = in_documents("wire", "old", [np.eye(9)]) + in_documents("wire", "new", [-np.eye(9)])
    (row,) = vector_store(tmp_path, rows).view().change(**PERIODS)
    assert (row.p, row.low) == (1, None)
    assert "`permute='usages'`" in caplog.text


@pytest.mark.parametrize(("old", "new"), [(1, 12), (3, 3), (3, 4), (1, 30)])
def test_the_warning_comes_just_when_a_total_change_cannot_be_found(tmp_path, caplog, old, new):
    rows = in_documents("wire", "old", [np.ones((5, 2))] * old)
    rows += in_documents("wire", "new", [-np.ones((5, 2))] * new)
    (row,) = vector_store(tmp_path, rows).view().change(**PERIODS)
    assert ("no p can be below .05" in caplog.text) == (row.p >= 0.05) == (new in (12, 3))


@pytest.mark.parametrize("periods", [2, 9, 10, 120])
def test_every_cut_of_a_permutation_without_a_pass_over_the_documents_for_each(periods):
    passes = []

    class Counted(np.ndarray):
        def __rmatmul__(self, other):
            passes.append(1)
            return other @ np.asarray(self)

    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 4, 300)
    usages = [rng.normal(size=(size, 5)) for size in sizes]
    cuts = np.sort(rng.choice(np.arange(1, 300), periods - 1, replace=False))
    orders = np.array([rng.permutation(300) for _ in range(3)])

    def expected(order, cut):
        return separation([[*compress(usages, side)] for side in (order < cut, order >= cut)])

    starts = np.isin(np.arange(sizes.sum()), sizes.cumsum() - sizes)
    counts = np.add.reduceat(sizes, [0, *cuts])
    test = PermutationTest.of(np.concatenate(usages).astype(np.float32), counts, starts, [0])
    found = replace(test, terms=test.terms.view(Counted)).separations(orders)
    wanted = [[expected(order, cut) for order in orders] for cut in cuts]
    np.testing.assert_allclose(found, wanted, rtol=1e-3)
    assert len(passes) <= 8
