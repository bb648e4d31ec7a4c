import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import corpus, exported, usage, write_jsonl

from polyseme import PolysemeError


@pytest.mark.parametrize("view", ["full", "small"])
@pytest.mark.parametrize(("metric", "k"), [("cosine", 5), ("euclidean", 4), ("cosine", 99)])
def test_votes_match_brute_force(store, tmp_path, view, metric, k):
    """Random labels make many ties. A third of the usages are unlabelled, and are the queries."""
    rng, queries = np.random.default_rng(0), corpus()[::3]
    store.label({row["id"]: f"s{rng.integers(4)}" for row in corpus()})
    store.label({row["id"]: None for row in queries})
    rows, vectors = exported(store, view)
    expected = []
    for query in queries:
        at = [row["id"] for row in rows].index(query["id"])
        order = np.argsort(cdist(vectors[[at]], vectors, metric)[0])
        votes = [rows[n]["sense"] for n in order if rows[n]["word"] == query["word"]]
        votes = [sense for sense in votes if sense][:k]
        expected.append((query["id"], max(votes, key=votes.count), "knn"))
    path = write_jsonl(tmp_path / "q.jsonl", queries)
    found = store.view(view).disambiguate(input=path, k=k, metric=metric)
    assert [(row.id, row.sense, row.source) for row in found] == expected


def test_each_marked_target_gets_a_sense(shared_store):
    found = shared_store.view().disambiguate("A [Mouse] hid from the cat on the river [bank].")
    assert [(row.word, row.sense) for row in found] == [("mouse", "animal"), ("bank", "river")]


def test_part_of_speech_and_the_fall_back(shared_store, wordnet, tmp_path):
    queries = [
        usage("We [bank] on you.", pos="VB"),
        usage("The [bank] lent money.", pos="nn1"),
        usage("A [duck] swam.", pos="NOUN"),
        usage("[Duck] now!"),
        usage("Some [ice cream]?"),
        usage("A [zork] swam."),
    ]
    path, view = write_jsonl(tmp_path / "q.jsonl", queries), shared_store.view()
    assert [(row.sense, row.source) for row in view.disambiguate(input=path, wordnet=wordnet)] == [
        ("bank%2:40:00::", "fallback"),
        ("money", "knn"),
        ("duck%1:05:00::", "fallback"),
        ("duck%2:38:00::", "fallback"),
        ("ice_cream%1:13:00::", "fallback"),
        (None, "none"),
    ]
    assert [row.source for row in view.disambiguate(input=path)] == ["none", "knn", *["none"] * 4]


def test_a_store_without_labels_says_so(empty_store):
    with pytest.raises(PolysemeError, match="no labelled usages"):
        empty_store.view().disambiguate("a [bank]")


def test_an_unlabelled_spelling_does_not_hide_a_labelled_one(store, tmp_path):
    rows = [usage("an [apple]", word="Apple", sense="fruit"), usage("[Apple] pie")]
    store.index(write_jsonl(tmp_path / "u.jsonl", rows))
    assert store.view().disambiguate("I ate an [apple].")[0].sense == "fruit"
