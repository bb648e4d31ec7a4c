from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import vector_store

from polyseme.query.change.measures import MOST_MATCHED

PERIODS = ("old", "new")


def view_of(folder, **vectors_by_word):
    rows = [
        {"word": word, "grouping": period, "vector": vector}
        for word, periods in vectors_by_word.items()
        for period, vectors in zip(PERIODS, periods, strict=True)
        for vector in vectors
    ]
    return vector_store(folder, rows).view()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_score_is_the_best_of_all_matchings(tmp_path, metric):
    old, new = np.random.default_rng(0).normal(size=(2, 6, 4)).astype(np.float16).astype(float)
    distances = cdist(old, new, metric)
    best = min(distances[range(6), order].mean() for order in permutations(range(6)))
    view = view_of(tmp_path, word=(old, new))
    (row,) = view.change(between=PERIODS, measure="match", metric=metric)
    assert row.score == pytest.approx(best, rel=1e-5)


def test_the_score_is_the_share_of_usages_that_moved_to_another_sense(tmp_path):
    first, second = np.eye(2).tolist()
    view = view_of(
        tmp_path,
        stable=([first] * 5 + [second] * 5, [second] * 5 + [first] * 5),
        shifted=([first] * 5 + [second] * 5, [first] * 8 + [second] * 2),
    )
    scores = {row.word: row.score for row in view.change(between=PERIODS, measure="match")}
    assert scores == pytest.approx({"stable": 0, "shifted": 0.3})


def test_samples_follow_the_seed_and_nothing_else(tmp_path):
    rng = np.random.default_rng(0)
    view = view_of(
        tmp_path,
        other=(rng.normal(size=(7, 4)), rng.normal(size=(30, 4))),
        word=(rng.normal(size=(MOST_MATCHED + 50, 4)), rng.normal(size=(MOST_MATCHED + 9, 4))),
    )
    (alone,) = view.change("word", between=PERIODS, measure="match")
    (backwards,) = view.change("word", between=PERIODS[::-1], measure="match")
    (reseeded,) = view.change("word", between=PERIODS, measure="match", seed=1)
    scan = {row.word: row.score for row in view.change(between=PERIODS, measure="match")}
    timeline = view.timeline("word", periods=PERIODS, measure="match")
    assert [scan["word"], backwards.score, timeline[1].score] == pytest.approx([alone.score] * 3)
    assert reseeded.score != alone.score
    assert alone.n_from == MOST_MATCHED + 50


def test_a_test_gives_p_but_no_interval_and_an_empty_period_no_score(tmp_path):
    rng = np.random.default_rng(0)
    view = view_of(
        tmp_path,
        word=(rng.normal(3, 1, (20, 4)), rng.normal(-3, 1, (20, 4))),
        lost=(rng.normal(size=(5, 4)), []),
    )
    word, lost = view.change(["word", "lost"], between=PERIODS, measure="match", test=True)
    assert word.p < 0.01
    assert (word.low, word.high) == (None, None)
    assert (lost.score, lost.status) == (None, "not enough data")
