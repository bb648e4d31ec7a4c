import pytest
from support import exported, write_raganato

from polyseme import SWT, PolysemeError
from polyseme.evaluate import task

INSTANCES = [
    ("Reeds grew on the river [bank] .", "bank", "NOUN", "shore river"),
    ("The [bank] will lend money .", "bank", "NOUN", "money"),
    ("The [planes] landed at the airport .", "plane", "NOUN", "geometry"),  # gold disagrees
    ("A [duck] swam .", "duck", "NOUN", "duck%1:05:00::"),
]


@pytest.fixture
def test_set(tmp_path):
    return write_raganato(tmp_path, "test", INSTANCES)


def test_scores_as_the_official_scorer(store, test_set, wordnet):
    result = store.evaluate_wsd(test_set, metric="cosine", views=["small"])
    assert [(row.view, row.bytes_per_vector) for row in result] == [("full", 768), ("small", 24)]
    for row in result:
        assert (row.precision, row.recall, row.score) == pytest.approx((2 / 3, 2 / 4, 4 / 7))
    assert {row.score for row in store.evaluate_wsd(test_set, wordnet=wordnet, views=[])} == {3 / 4}


def test_test_data_is_cached_apart_from_the_usages(store, test_set, monkeypatch):
    before, _ = exported(store)
    first = store.evaluate_wsd(test_set, views=[])
    monkeypatch.delattr(task, "load_encoder")
    assert store.evaluate_wsd(test_set, views=[]) == first
    assert exported(store)[0] == before


def test_a_damaged_cache_is_made_again(store, test_set):
    first = store.evaluate_wsd(test_set, views=[])
    (path,) = (store.path / "cache").glob("encoded-*")
    path.write_bytes(path.read_bytes()[:100])
    assert store.evaluate_wsd(test_set, views=[]) == first


def test_indexed_test_usages_never_vote(store, test_set):
    before = store.evaluate_wsd(test_set, k=1, views=["small"])
    store.index(test_set)
    after = store.evaluate_wsd(test_set, k=1, views=["small"])
    assert after.rows == before.rows
    assert "4 test usages" in after.notes[-1]


def test_gold_for_other_data_is_refused(store, test_set, tmp_path):
    write_raganato(tmp_path, "short", INSTANCES[:3])
    with pytest.raises(PolysemeError, match=r"1 id is in only one: d0\.s3\.t0"):
        store.evaluate_wsd(test_set, gold=tmp_path / "short.gold.key.txt")


def test_sets_parts_of_speech_baselines_and_predictions(store, tmp_path, wordnet):
    data = write_raganato(tmp_path, "all", [*INSTANCES, ("We [bank] on it", "bank", "VERB", "x")])
    for path in (data, tmp_path / "all.gold.key.txt"):
        text = path.read_text().replace("d0.s0.t", "one.D.s0.t").replace("d0.s", "two.D.s")
        path.write_text(text)
    store.label({"money-0": None})
    result = store.evaluate_wsd(data, wordnet=wordnet, views=[], metric="cosine")
    assert result[0].by_set == {"one": 1, "two": 0.5}
    assert result[0].by_pos == {"NOUN": 0.75, "VERB": 0}
    first, frequent = result.baselines
    assert (first.score, frequent.by_set["one"]) == (pytest.approx(2 / 7), 1)
    result.save_predictions(tmp_path / "keys")
    lines = (tmp_path / "keys/full.cosine.key.txt").read_text().splitlines()
    assert (lines[0], lines[-1]) == ("one.D.s0.t0 river", "two.D.s4.t0 bank%2:40:00::")
    assert store.evaluate_wsd(data, wordnet=wordnet, fallback=False, views=[])[0].recall == 2 / 5


def test_masks_are_swept_for_wsd_alone(store, test_set):
    store.compress(SWT(percent=95), name="masks")
    names = [row.view for row in store.evaluate_wsd(test_set, metric="cosine")]
    assert names[2] == "masks"
    assert names[-4:] == ["swt:95%", "swt:90%", "swt:85%", "swt:80%"]
    assert "masks" not in [row.view for row in store.evaluate_fidelity()]
    with pytest.raises(PolysemeError, match="only `evaluate wsd`"):
        store.evaluate_fidelity(views=["masks"])
