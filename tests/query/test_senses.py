import shutil

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import corpus, exported, usage, write_jsonl

from polyseme import PolysemeError


@pytest.mark.parametrize("view", ["full", "small"])
@pytest.mark.parametrize(("metric", "k"), [("cosine", 5), ("euclidean", 4), ("cosine", 99)])
def test_votes_match_brute_force(store, tmp_path, view, metric, k):
    """Random labels make many ties. A third of the usages are unlabelled, and are the queries."""
    rng = np.random.default_rng(0)
    queries = corpus()[::3]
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
    path = write_jsonl(tmp_path / "q.jsonl", queries)
    view = shared_store.view()
    assert [(row.sense, row.source) for row in view.disambiguate(input=path, wordnet=wordnet)] == [
        ("bank%2:40:00::", "fallback"),
        ("money", "knn"),
        ("duck%1:05:00::", "fallback"),
        ("duck%2:38:00::", "fallback"),
        ("ice_cream%1:13:00::", "fallback"),
        (None, "none"),
    ]
    assert [row.source for row in view.disambiguate(input=path)] == ["none", "knn", *["none"] * 4]


def test_a_store_without_labels_says_how_to_get_definitions(empty_store):
    with pytest.raises(PolysemeError, match=r"no labelled usages.*`dictionary`.*nltk.downloader"):
        empty_store.view().disambiguate("a [bank]")
    with pytest.raises(PolysemeError, match=r"no labelled usages.*`classifier='definition'`"):
        empty_store.view().disambiguate("a [bank]", classifier="word")


def test_a_model_without_a_tower_gives_the_first_sense_and_says_so(empty_store, wordnet, caplog):
    (row,) = empty_store.view().disambiguate("A [duck] swam.", pos="NOUN", wordnet=wordnet)
    assert (row.sense, row.source) == ("duck%1:05:00::", "fallback")
    assert "can't compare with definitions" in caplog.text


def test_an_unlabelled_spelling_does_not_hide_a_labelled_one(store, tmp_path):
    rows = [usage("an [apple]", word="Apple", sense="fruit"), usage("[Apple] pie")]
    store.index(write_jsonl(tmp_path / "u.jsonl", rows))
    assert store.view().disambiguate("I ate an [apple].")[0].sense == "fruit"


def test_an_inflected_word_gets_its_lemma_confidence_and_evidence(shared_store, wordnet):
    for dictionary in (None, wordnet):
        (row,) = shared_store.view().disambiguate("Our cat caught two [mice].", wordnet=dictionary)
        assert (row.word, row.sense, row.confidence) == ("mouse", "animal", 1)
        assert [usage.sense for usage in row.evidence] == ["animal"] * 3
    assert shared_store.view().disambiguate("two [mice]", word="mice")[0].source == "none"


@pytest.mark.parametrize("form", ["folder", "zip", "nltk_data"])
def test_wordnet_is_read_as_it_is_distributed(shared_store, wordnet, tmp_path, monkeypatch, form):
    archive = shutil.make_archive(
        tmp_path / "nltk_data/corpora/wordnet", "zip", tmp_path, "wordnet"
    )
    monkeypatch.setattr(
        "polyseme.readers.dictionaries.wordnet.usual_places", lambda: [tmp_path / "nltk_data"]
    )
    given = {"folder": wordnet, "zip": archive, "nltk_data": None}[form]
    (row,) = shared_store.view().disambiguate("Two [ducks] swam.", pos="NOUN", wordnet=given)
    assert (row.word, row.sense, row.gloss) == ("duck", "duck%1:05:00::", "a pond bird")
    assert shared_store.view().disambiguate("A [duck].", fallback=False)[0].source == "none"


def test_a_few_unbalanced_examples_of_ones_own(empty_store, tmp_path):
    (tmp_path / "mine.csv").write_text(
        "text,sense\nThe [bank] lent us money.,money\nMy [bank] charges fees.,money\n"
        "A [bank] pays interest.,money\nReeds line the river [bank].,river\n"
    )
    empty_store.index(tmp_path / "mine.csv")
    (row,) = empty_store.view().disambiguate(
        "We rowed between the river's [banks].", classifier="sense"
    )
    assert (row.word, row.sense) == ("bank", "river")
    assert 0.5 < row.confidence < 1


def test_an_ending_tells_the_part_of_speech(shared_store, wordnet):
    with (wordnet / "index.sense").open("a") as index:
        index.write("he%1:27:00:: 7 1 0\nduck_out%2:38:00:: 8 1 0\n")
    found = shared_store.view().disambiguate(
        "[He] [banked] on it, [ducked out] of the [bank's] loan.", wordnet=wordnet
    )
    assert [row.sense for row in found] == [None, "bank%2:40:00::", "duck_out%2:38:00::", "money"]


def test_ones_own_examples_count_for_all_their_forms(empty_store, tmp_path):
    (tmp_path / "mine.csv").write_text(
        "text,sense\nCats chase [mice].,animal\nThe [mice] ate our cheese.,animal\n"
        "Click the [mouse] button.,device\n"
    )
    empty_store.index(tmp_path / "mine.csv")
    (row,) = empty_store.view().disambiguate("The cat ate a [mouse].", classifier="sense")
    assert (row.word, row.sense) == ("mouse", "animal")
