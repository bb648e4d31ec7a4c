"""Vectors in and out as NumPy arrays, and lists of sentences."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from support import ENDINGS, FRAMES, MODEL, exported, usage
from transformers import AutoModel, AutoTokenizer

from polyseme import SWT
from polyseme.errors import InputError

SENTENCES = ["She sat on the river [bank].", "The [bank] shut.", "A [plane] took off."]


def plain_vector(marked):
    row = usage(marked)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    pieces = tokenizer(row["text"], return_tensors="pt")
    with torch.no_grad():
        layers = AutoModel.from_pretrained(MODEL)(**pieces, output_hidden_states=True).hidden_states
    return layers[6][0, pieces.char_to_token(row["start"])].numpy()


def test_encode_against_plain_transformers(empty_store):
    vectors = empty_store.encode(SENTENCES[:2])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, list(map(plain_vector, SENTENCES[:2])), atol=4e-3)
    assert empty_store.encode(SENTENCES[0]).shape == (1, 384)
    assert empty_store.encode([]).shape == (0, 384)


@pytest.mark.parametrize("name", ["full", "small"])
def test_a_view_encodes_a_stored_sentence_as_it_holds_it(shared_store, name):
    rows, stored = exported(shared_store, name)
    place = [row["id"] for row in rows].index("river-3")
    (vector,) = shared_store.view(name).encode(FRAMES["bank", "river"].format(ENDINGS[3]))
    np.testing.assert_allclose(vector, stored[place], atol=1e-2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"within": "1950..1999"},
        {"sort": "right", "offset": 3, "limit": 9},
        {"near": "money-2", "sense": "river"},
    ],
)
def test_vectors_are_in_the_order_of_the_lines(shared_store, options):
    rows, stored = exported(shared_store, "small")
    by_id = {row["id"]: vector for row, vector in zip(rows, stored, strict=True)}
    view = shared_store.view("small")
    expected = [by_id[line.id] for line in view.usages("bank", **options)]
    assert len(expected) >= 9
    np.testing.assert_array_equal(view.vectors("bank", **options), expected)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_neighbours_of_vectors_against_brute_force(shared_store, metric):
    rows, stored = exported(shared_store, "small")
    queries = np.random.default_rng(0).normal(size=(2, 12))
    distances = cdist(queries, stored, metric)
    found = shared_store.view("small").neighbors(vector=queries, k=3, metric=metric)
    assert [row.query for row in found] == ["vector[0]"] * 3 + ["vector[1]"] * 3
    assert [row.id for row in found] == [rows[n]["id"] for n in distances.argsort()[:, :3].flat]
    expected = np.sort(distances)[:, :3].ravel()
    assert [row.distance for row in found] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rerank", [False, True])
def test_a_full_vector_finds_what_its_sentence_finds(shared_store, rerank):
    view = shared_store.view("small")
    (vector,) = shared_store.encode(SENTENCES[0])
    found = view.neighbors(vector=vector.tolist(), rerank=rerank)
    expected = view.neighbors(SENTENCES[0], rerank=rerank)
    assert [(row.id, row.distance) for row in found] == [(row.id, row.distance) for row in expected]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vector": np.ones(5)}, "has 5 values, and the view small takes 12 or 384"),
        ({"vector": np.zeros(12)}, "all zeros"),
        ({"vector": np.full(12, np.nan)}, "NaN"),
        ({"vector": [[1, 2], [3]]}, "must be an array"),
        ({"vector": ["1"] * 12}, "must be an array"),
        ({"vector": np.ones(12), "rerank": True}, "needs full vectors"),
        ({"vector": np.ones(12), "id": "food-0"}, "without a sentence"),
    ],
)
def test_bad_vectors(shared_store, arguments, message):
    with pytest.raises(InputError, match=message):
        shared_store.view("small").neighbors(**arguments)


def test_masks_give_no_vectors(store):
    masks = store.compress(SWT(percent=95, solver="direct"))
    for call in (lambda: masks.encode(SENTENCES), lambda: masks.vectors("bank")):
        with pytest.raises(InputError, match="sense masks"):
            call()


def test_disambiguate_takes_a_list(shared_store):
    view = shared_store.view("full")
    found = view.disambiguate([*SENTENCES, "Our cat ate the [bread] and a [mouse]."])
    assert [row.sense for row in found] == ["river", "money", "aircraft", "food", "animal"]
    assert [row.id for row in found] == ["1", "2", "3", "4", "5"]
    with pytest.raises(InputError, match=r"square brackets.*See sentence 2 of 2"):
        view.disambiguate([SENTENCES[0], "No mark."])
