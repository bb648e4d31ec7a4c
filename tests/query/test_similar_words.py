"""The words that name a sense, on vectors whose senses are planted."""

from itertools import product

import numpy as np
import pytest
from support import vector_store

from polyseme.query.senses import similar

AXES = 32
FORTUNE, PLENTY, OTHER = np.eye(AXES)[:3]
FILLERS = ["".join(letters) for letters in product("bdgkz", "aeiou", "fjqvx", "q")]


def planted(word, direction, count, rng, **fields):
    vectors = direction + rng.normal(0, 0.03, (count, AXES))
    return [{"word": word, "vector": vector, **fields} for vector in vectors]


def lot_store(folder, fillers):
    rng = np.random.default_rng(0)
    rows = planted("lot", PLENTY, 30, rng) + planted("lot", FORTUNE, 20, rng)
    rows += planted("lots", PLENTY, 10, rng) + planted("much", PLENTY, 10, rng)
    rows += planted("plenty", PLENTY, 10, rng) + planted("plentie", PLENTY, 2, rng)
    rows += planted("fortune", FORTUNE + OTHER / 2, 10, rng, corpus="secret")
    # Only a rarer sense of this word is near, and its mean is not.
    rows += planted("share", FORTUNE, 8, rng) + planted("share", -FORTUNE, 20, rng)
    for word in fillers:
        rows += planted(word, np.append([0, 0], rng.normal(size=AXES - 2)), 5, rng)
    rows[0]["id"] = "first"
    return vector_store(folder, rows)


def names(store):
    return [sense.similar_words for sense in store.view().senses("lot")]


@pytest.fixture
def store(tmp_path):
    return lot_store(tmp_path, FILLERS)


def test_names_leave_out_own_forms_function_words_and_rare_ones(store):
    assert names(store) == [("plenty",), ("share", "fortune")]


def test_too_few_other_words_give_no_names(tmp_path):
    assert names(lot_store(tmp_path, FILLERS[:10])) == [(), ()]


def test_a_label_keeps_the_cache(store, monkeypatch):
    before = names(store)
    store.label({"first": "lot.1"})
    monkeypatch.delattr(similar, "_draw")
    assert names(type(store).open(store.path)) == before


def test_removed_words_leave_the_cache(store):
    assert "fortune" in names(store)[1]
    store.remove("secret")
    assert not any(b"fortune" in path.read_bytes() for path in store.path.glob("cache/*"))
    assert names(store) == [("plenty",), ("share",)]
