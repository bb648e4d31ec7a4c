"""The curve over the first n axes, which every change evaluation computes."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import synthetic_store

from polyseme.evaluate import change
from polyseme.evaluate.change import cumulative_apd
from polyseme.query.change.measures import compare_two
from polyseme.reports.evaluation import draw_all

AXIS_COUNTS = [1, 2, 3, 10, 24]


def two_periods(first_count, second_count, offset=0):
    rng = np.random.default_rng(0)
    first = rng.normal(offset, 1, (first_count, 24)).astype(np.float32)
    second = rng.normal(offset + 1, 2, (second_count, 24)).astype(np.float32)
    return first, second


def by_scipy(first, second, metric):
    return [cdist(first[:, :n], second[:, :n], metric).mean() for n in AXIS_COUNTS]


@pytest.mark.parametrize(
    ("metric", "counts", "offset"),
    [
        ("cosine", (1, 3), 0),
        ("cosine", (900, 40), 0),  # never sampled
        ("euclidean", (1, 3), 0),
        ("euclidean", (500, 40), 0),
        ("euclidean", (30, 40), 1000),
    ],
)
def test_exact_against_scipy(metric, counts, offset):
    first, second = two_periods(*counts, offset)
    found = cumulative_apd(first, second, AXIS_COUNTS, metric)
    assert found == pytest.approx(by_scipy(first, second, metric), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_point_is_the_score_of_its_size_to_the_last_bit(metric):
    # Usages that all but coincide, as ICA leaves those of one frame, show rounding most.
    frames = np.random.default_rng(1).normal(size=(2, 24)).repeat(6, axis=0).astype(np.float32)
    first, second = (frames + noise / 1000 for noise in two_periods(12, 12))
    scores = [
        compare_two(first[:, :n].copy(), second[:, :n].copy(), metric, "apd", seed=0)
        for n in AXIS_COUNTS
    ]
    assert cumulative_apd(first, second, AXIS_COUNTS, metric) == scores


def test_a_vector_of_zeros_is_at_a_right_angle_to_every_other():
    first = np.array([[0, 0, 2]], np.float32)
    second = np.array([[0, 3, 4]], np.float32)
    found = cumulative_apd(first, second, [1, 2, 3], "cosine")
    assert found == pytest.approx([1, 1, 1 - 4 / 5])


def test_a_frequent_word_gets_a_fair_and_repeatable_sample():
    first, second = two_periods(3000, 40)
    first[1500:] *= 3  # taking the first usages would miss these
    exact = by_scipy(first, second, "euclidean")
    found = cumulative_apd(first, second, AXIS_COUNTS, "euclidean")
    assert found == pytest.approx(exact, rel=0.05)
    assert found != pytest.approx(exact, rel=1e-5)
    again = cumulative_apd(first, second, AXIS_COUNTS, "euclidean")
    assert again == found


def test_the_caption_tells_of_a_sample_only_if_there_was_one(tmp_path, monkeypatch):
    store = synthetic_store(tmp_path)
    (tmp_path / "gold.txt").write_text("w0 1\nw1 2\nw2 3\n")

    def caption(metric):
        result = store.evaluate_change(
            tmp_path / "gold.txt", between=("a", "b"), views=["pca:4"], metric=metric
        )
        captions = {drawing.name: drawing.caption for drawing in draw_all([result])}
        return captions["cumulative-axes"]

    assert "sample" not in caption("euclidean")
    monkeypatch.setattr(change, "SAMPLE_SIZE", 2)
    assert "sample" not in caption("cosine")
    sampled = caption("euclidean")
    assert "For 3 frequent words" in sampled
    assert "sample of at most 2 usages a period" in sampled
