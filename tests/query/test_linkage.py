import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from polyseme.query.distances import unit
from polyseme.query.senses import clusters

AXES = 32


def linked(points):
    return clusters.linked(points, cut=0.4)[0]


def cloud(rng, count, spread):
    return unit(rng.normal(size=AXES)) + rng.normal(0, spread / np.sqrt(AXES), (count, AXES))


def test_senses_of_very_different_sizes_are_found():
    rng = np.random.default_rng(0)
    sizes = [180, 30, 5]
    points = unit(np.concatenate([cloud(rng, size, 0.4) for size in sizes]))
    assert adjusted_rand_score(np.repeat(range(3), sizes), linked(points)) == 1


def near_kinds(sizes):
    """Return tight clouds whose centres have a cosine distance of about .2."""
    rng = np.random.default_rng(0)
    axes = np.eye(AXES)
    centres = np.repeat(axes[0] + axes[1 : len(sizes) + 1] / 2, sizes, axis=0)
    return unit(centres + rng.normal(0, 0.03, centres.shape))


def test_near_kinds_are_senses_if_they_have_many_usages():
    sizes = [280, 220]
    assert adjusted_rand_score(np.repeat(range(2), sizes), linked(near_kinds(sizes))) == 1


@pytest.mark.parametrize("sizes", [[60, 40], [490, 10]])
def test_few_usages_as_near_as_that_are_no_sense(sizes):
    assert len(set(linked(near_kinds(sizes)))) == 1


def test_one_long_cloud_is_seldom_split():
    rng = np.random.default_rng(2)
    spreads = 0.4 / np.arange(1, AXES + 1)
    words = [unit(np.eye(AXES)[-1] + rng.normal(0, spreads, (300, AXES))) for _ in range(40)]
    assert sum(len(set(linked(word))) > 1 for word in words) <= 2


def test_a_stray_usage_is_no_sense():
    rng = np.random.default_rng(0)
    points = unit(np.concatenate([cloud(rng, 50, 0.4), cloud(rng, 1, 0.1)]))
    assert len(set(linked(points))) == 1


@pytest.mark.parametrize("spread", [0.5, 0.7, 1, 10])
def test_noise_is_seldom_split(spread):
    rng = np.random.default_rng(1)
    words = [unit(cloud(rng, count, spread)) for count in [10, 30, 100, 200] * 25]
    assert sum(len(set(linked(word))) > 1 for word in words) <= 2


def test_equal_vectors_are_one_sense_and_two_kinds_are_two():
    first, second = np.eye(AXES, dtype=np.float32)[:2]
    assert len(set(linked(np.tile(first, (20, 1))))) == 1
    assert len(set(linked(np.tile([first, second], (10, 1))))) == 2
