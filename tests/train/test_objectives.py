"""The losses and heads, against their formulas in NumPy."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, cosine
from scipy.special import log_softmax
from support import corpus, write_jsonl

from polyseme.encoder.spec import Choices, new_spec
from polyseme.readers.records import Dialect
from polyseme.store.axes import Tower
from polyseme.train.examples import Label, read_training_examples, take_inventory
from polyseme.train.fitting import TellPairs, TellSenses
from polyseme.train.network import Projection, TowerHead

SIZES = (32, 64)


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(3, 2, shape).astype(np.float32)


def test_the_sense_loss():
    senses = [("bank", "1"), ("bank", "2"), ("plane", "1"), ("plane", "2"), ("bank", "1")]
    labels = [*(Label(word, None, sense) for word, sense in senses), None]
    inventory = take_inventory(labels, dictionary=None)
    usages = random(6, 64)
    placed = random(4, 64, seed=1)
    table = torch.nn.Embedding.from_pretrained(torch.tensor(placed))
    objective = TellSenses(inventory, table, trained_on=np.ones(6, bool))

    weights = np.array([2, 1, 1, 1, 2]) ** -0.4
    losses = []
    for size in SIZES:
        logits = 10 * (1 - cdist(usages[:, :size], placed[:, :size], "cosine"))
        for row, gold in enumerate([0, 1, 2, 3, 0]):
            of_the_word = logits[row, :2] if gold < 2 else logits[row, 2:]
            loss = -log_softmax(of_the_word)[gold % 2] - 0.2 * log_softmax(logits[row])[gold]
            losses.append(loss * weights[row] / weights.mean())
    found = objective.loss(torch.tensor(usages), np.arange(6))
    assert float(found) == pytest.approx(np.mean(losses), rel=1e-4)


def test_the_pair_loss_whatever_the_order_of_a_batch():
    usages = random(6, 64)
    losses = []
    for size in SIZES:
        losses.append(cosine(usages[0, :size], usages[1, :size]) ** 2)
        losses.append(max(0, 0.5 - cosine(usages[4, :size], usages[5, :size])) ** 2)
    rows = np.array([5, 0, 4, 1])
    found = TellPairs([True, True, False]).loss(torch.tensor(usages[rows]), rows)
    assert float(found) == pytest.approx(np.mean(losses), rel=1e-4)


@torch.no_grad()
def test_saved_heads_compute_what_was_trained():
    vectors = random(50, 12)
    projection = Projection(vectors, axes=4)
    projection.shift += 0.3
    mean, matrix = projection.mean_and_matrix()
    np.testing.assert_allclose(
        (vectors - mean) @ matrix, projection(torch.tensor(vectors)), atol=1e-4
    )

    head = TowerHead(vectors, axes=4).eval()
    tower = head.as_tower(encoder=None)
    np.testing.assert_allclose(tower.project(vectors), head(torch.arange(50)), atol=1e-4)


def test_a_tower_over_a_constant_axis_can_be_saved(tmp_path):
    vectors = random(50, 12)
    vectors[:, 5] = 0
    head = TowerHead(vectors, axes=4).eval()
    head.as_tower(new_spec("en", Choices())).save(tmp_path / "tower.npz")
    placed = Tower.load(tmp_path / "tower.npz").project(vectors)
    np.testing.assert_allclose(placed, head(torch.arange(50)).detach(), atol=0.01)


def test_whole_documents_are_held_out(tmp_path):
    rows = [row | {"document": f"book {n // 2}"} for n, row in enumerate(corpus())]
    examples = read_training_examples([write_jsonl(tmp_path / "a.jsonl", rows)], Dialect(), False)
    held_out = examples.held_out(seed=0)
    assert held_out.sum() == 4
    assert (held_out[::2] == held_out[1::2]).all()
    assert (held_out != examples.held_out(seed=1)).any()
