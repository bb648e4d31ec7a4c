"""The lesson of labels, against a Gaussian process that scikit-learn fits."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from polyseme.query.senses.learning import Lesson


def features(points):
    """Return a square root of the prior's covariance: a constant, a plane, and a local pull."""
    kernel = 1.3**2 + 4 * points @ points.T + 4 * rbf_kernel(points, gamma=1 / 0.6)
    spreads, axes = np.linalg.eigh(kernel)
    return axes * np.sqrt(spreads.clip(0))


@pytest.fixture
def points():
    return normalize(np.random.default_rng(0).normal(size=(60, 6))).astype(np.float32)


def corrections(points, starts, answers, weights):
    lesson = Lesson(np.zeros(6, np.float32), points[:30], starts, answers, weights)
    return lesson.corrections(points)


def test_two_senses_are_learnt_as_by_logistic_regression(points):
    answers = (points[:30, 0] > 0.2).astype(int)
    weights = np.linspace(0.5, 2, 30)
    found, doubts = corrections(points, np.zeros((30, 2), np.float32), answers, weights)
    known = features(points.astype(float))
    # Each sense has its own weights, so their difference has twice the variance.
    model = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(known[:30], answers, weights)
    expected = model.predict_proba(known)[:, 1]
    assert expit(found[:, 1] - found[:, 0]) == pytest.approx(expected, abs=0.005)
    assert 1 < doubts[:30].mean() < doubts[30:].mean()


def test_labels_correct_the_starts_of_several_senses(points):
    rng = np.random.default_rng(1)
    starts = rng.normal(0, 2, (30, 3)).astype(np.float32)
    answers = points[:30, :3].argmax(axis=1)
    known = features(points.astype(float))

    def loss(flat):
        chances = log_softmax(starts + known[:30] @ flat.reshape(-1, 3), axis=1)
        return flat @ flat / 2 - chances[range(30), answers].sum()

    expected = known @ minimize(loss, np.zeros(180), method="L-BFGS-B").x.reshape(-1, 3)
    found, _ = corrections(points, starts, answers, np.ones(30))
    assert found == pytest.approx(expected, abs=0.02)
