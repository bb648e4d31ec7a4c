import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import exported, vector_store

from polyseme import PolysemeError


@pytest.mark.parametrize("view", ["full", "small"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("word", [None, "mouse"])
def test_neighbors_match_brute_force(shared_store, view, metric, word):
    rows, vectors = exported(shared_store, view)
    distances = cdist(vectors[:1], vectors, metric)[0]
    order = [n for n in np.argsort(distances) if n and word in (None, rows[n]["word"])][:30]
    found = shared_store.view(view).neighbors(id=rows[0]["id"], word=word, k=30, metric=metric)
    by_id = dict(zip((row["id"] for row in rows), distances, strict=True))
    assert len({row.id for row in found}) == len(order)
    np.testing.assert_allclose([by_id[row.id] for row in found], distances[order], atol=1e-6)
    np.testing.assert_allclose([row.distance for row in found], distances[order], atol=1e-5)


def test_a_sentence_meets_its_stored_copy_first(shared_store):
    found = shared_store.view().neighbors("The pilot landed the [plane] at the airport at dawn.")
    assert found[0].id == "aircraft-8"
    assert found[0].distance == pytest.approx(0, abs=1e-5)
    assert list(found.to_pandas()["sense"]) == ["aircraft"] * 10


def test_a_word_is_found_whatever_its_case(shared_store):
    assert shared_store.view().neighbors(id="food-0", word="BANK").word == "bank"
    with pytest.raises(PolysemeError, match="Did you mean bank"):
        shared_store.view().neighbors(id="food-0", word="bnak")


def test_a_words_forms_are_searched_together(tmp_path):
    words = ["wire", "cable", "wires", "wire"]
    rows = [{"id": str(n), "word": word, "vector": [9, n, 0, 0]} for n, word in enumerate(words)]
    view = vector_store(tmp_path, rows).view()
    together = view.neighbors(id="0", word="wires")
    assert (together.word, [row.id for row in together]) == ("wire", ["2", "3"])
    assert [row.id for row in view.neighbors(id="0", word="wire", lemmatise=False)] == ["3"]
