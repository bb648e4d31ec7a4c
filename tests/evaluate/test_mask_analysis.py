import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import MODEL, corpus, exported, write_jsonl, write_raganato

from polyseme import SWT, PolysemeError, Store
from polyseme.evaluate.tasks import mask_analysis
from polyseme.query.senses.wordnet import find_wordnet
from polyseme.store.space import VectorSpace


@pytest.fixture
def test_set(tmp_path):
    marked = [
        (
            f"{r['text'][: r['start']]}[{r['word']}] {r['text'][r['end'] :]} Yes",
            r["word"],
            "NOUN",
            r["sense"],
        )
        for r in corpus()[::6]
    ]
    return write_raganato(tmp_path, "test", marked)


def test_within_sense_cosine_against_scipy(store, test_set, tmp_path, monkeypatch):
    monkeypatch.setattr(mask_analysis, "FREQUENT", 10)
    view = store.compress(SWT(percent=80, solver="direct"), name="masks")
    result = store.evaluate_wsd(test_set, views=["masks"], analyse=True)
    (analysis,), masks = result.analyses, VectorSpace(store._handle.snapshot(), view.name).masks
    rows, vectors = exported(store)
    for name, worn in (("unmasked", np.ones_like(masks.kept)), ("masked", masks.kept)):
        groups = (vectors[[row["sense"] == sense for row in rows]] for _, sense in masks.senses)
        cosines = [
            1 - pdist(own * kept, "cosine").mean() for own, kept in zip(groups, worn, strict=True)
        ]
        assert analysis.cosine[name] == pytest.approx(np.mean(cosines), abs=1e-5)
    assert analysis.held_out_cosine["masked"] > analysis.held_out_cosine["random"]
    assert analysis.masked_by_pos == {"NOUN": 77}
    assert analysis.discarded_only_score <= result[1].score
    result.save_report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "Senses before and after masking" in page
    assert "Cosine within 7 senses" in page


def test_path_similarity(tmp_path):
    offsets = {"cat%1": 3, "dog%1": 4, "pet%1": 2, "run%2": 1, "eat%2": 2, "big%3": 1}
    (tmp_path / "index.sense").write_text(
        "".join(f"{k}:: {n:08} 1 0\n" for k, n in offsets.items())
    )
    (tmp_path / "data.noun").write_text(
        "00000001 n thing 0 | top\n00000002 n pet 1 @ 00000001 n 0000 | kept\n"
        "00000003 n cat 1 @ 00000002 n 0000 | purrs\n00000004 n dog 1 @i 00000001 n 0000 | barks\n"
    )
    wordnet = find_wordnet(tmp_path)
    pairs = [
        ("cat%1", "pet%1"),
        ("cat%1", "dog%1"),
        ("run%2", "eat%2"),
        ("cat%1", "run%2"),
        ("big%3", "big%3"),
    ]
    found = [wordnet.path_similarity(f"{a}::", f"{b}::") for a, b in pairs]
    assert found == [1 / 2, 1 / 4, 1 / 3, None, None]


def test_a_layer_scores_as_a_store_of_that_layer(store, test_set, tmp_path):
    noise = {row["id"]: row["sense"] if n % 2 else "other" for n, row in enumerate(corpus())}
    layered = Store.create(
        tmp_path / "all", model=MODEL, layers="0,6", combine="concat", precision="float32"
    )
    layered.index(write_jsonl(tmp_path / "u.jsonl", corpus()))
    for each in (store, layered):
        each.label(noise)
    result = layered.evaluate_wsd(test_set, by_layer=True, metric="cosine")
    assert [(row.layer, row.axes) for row in result] == [
        (None, 768),
        (0, 384),
        (0, 364),
        (6, 384),
        (6, 364),
    ]
    alone = store.evaluate_wsd(test_set, views=["swt:95%"], metric="cosine")
    assert list(result._predictions.values())[3:] == list(alone._predictions.values())
    result.save_figures(tmp_path / "figures")
    assert (tmp_path / "figures/wsd-layers.pdf").exists()
    with pytest.raises(PolysemeError, match="--combine concat"):
        store.evaluate_wsd(test_set, by_layer=True)


def test_a_report_on_a_store_with_no_frequent_sense(store, test_set, tmp_path):
    result = store.evaluate_wsd(test_set, views=["swt:95%"], analyse=True)
    result.save_report(tmp_path / "r.html")
    assert (result.analyses[0].frequent_senses, result.analyses[0].cosine["masked"]) == (0, None)
