import re

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import MODEL, corpus, exported, write_jsonl, write_raganato

from polyseme import SWT, PolysemeError, Store
from polyseme.evaluate import masks as mask_analysis
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.store.space import VectorSpace


@pytest.fixture
def test_set(tmp_path):
    instances = []
    for usage in corpus()[::6]:
        before = usage["text"][: usage["start"]]
        after = usage["text"][usage["end"] :]
        marked = f"{before}[{usage['word']}] {after} Yes"
        instances.append((marked, usage["word"], "NOUN", usage["sense"]))
    return write_raganato(tmp_path, "test", instances)


@pytest.fixture
def all_senses_frequent(monkeypatch):
    monkeypatch.setattr(mask_analysis, "FREQUENT_USAGES", 10)


def saved_masks(store, name):
    return VectorSpace(store._handle.snapshot(), name).masks


@pytest.mark.usefixtures("all_senses_frequent")
def test_within_sense_cosine_against_scipy(store, test_set, tmp_path):
    store.compress(SWT(percent=80, solver="direct"), name="masks")
    result = store.evaluate_wsd(test_set, views=["masks"], analyse=True)
    (analysis,) = result.analyses
    masks = saved_masks(store, "masks")
    usages, vectors = exported(store)
    senses = np.array([usage["sense"] for usage in usages])

    def mean_cosine(kept):
        cosines = []
        for (_, sense), mask in zip(masks.senses, kept, strict=True):
            cosines.append(1 - pdist(vectors[senses == sense] * mask, "cosine").mean())
        return np.mean(cosines)

    unmasked = mean_cosine(np.ones_like(masks.kept))
    masked = mean_cosine(masks.kept)
    assert analysis.cosine["unmasked"] == pytest.approx(unmasked, abs=1e-5)
    assert analysis.cosine["masked"] == pytest.approx(masked, abs=1e-5)
    assert analysis.held_out_cosine["masked"] > analysis.held_out_cosine["random"]
    assert analysis.masked_by_pos == {"NOUN": 77}

    result.save_report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "Senses before and after masking" in page
    table = page.partition("Cosine within 7 senses")[2].partition("</table>")[0]
    view, *cells = re.findall("<td[^>]*>(.*?)</td>", table)
    assert view == "masks"
    assert [float(cell) for cell in cells[:2]] == pytest.approx([unmasked, masked], abs=0.001)
    (picture,) = result._plots
    assert sorted(picture.senses) == sorted(set(senses))
    assert [points.shape for points in picture.points.values()] == [(70, 2), (70, 2)]


def test_the_discarded_axes_against_brute_force(store, empty_store, test_set):
    # With labels that cut across the real senses, other axes give other answers.
    senses = ["one", "two", "three", "four", "five"]
    store.label({row["id"]: senses[n % 5] for n, row in enumerate(corpus())})
    keys = test_set.with_name("test.gold.key.txt")
    keys.write_text("".join(f"d0.s{n}.t0 {senses[6 * n % 5]}\n" for n in range(14)))
    store.compress(SWT(axes=376, solver="direct"), name="masks")
    result = store.evaluate_wsd(test_set, views=["masks"], analyse=True, k=1, metric="euclidean")

    masks = saved_masks(store, "masks")
    discarded = dict(zip(masks.senses, ~masks.kept, strict=True))
    usages, vectors = exported(store)
    empty_store.index(test_set)
    verdicts = []
    for instance, query in zip(*exported(empty_store), strict=True):
        tried_masks = [mask for (word, _), mask in discarded.items() if word == instance["word"]]
        voters = []
        for usage, vector in zip(usages, vectors, strict=True):
            if usage["word"] == instance["word"]:
                voter = vector * discarded[usage["word"], usage["sense"]]
                distance = min(np.linalg.norm(query * mask - voter) for mask in tried_masks)
                voters.append((distance, usage["sense"]))
        _, answer = min(voters)
        verdicts.append(answer == instance["sense"])
    assert result.analyses[0].discarded_only_score == pytest.approx(np.mean(verdicts))
    assert 0 < np.mean(verdicts) < result[1].score


@pytest.mark.usefixtures("all_senses_frequent")
def test_senses_without_any_spread_get_scores_but_no_picture(empty_store, test_set, tmp_path):
    one_of_each_sense = corpus()[::12]
    copies = [row | {"id": f"{row['id']}.{n}"} for row in one_of_each_sense for n in range(12)]
    empty_store.index(write_jsonl(tmp_path / "u.jsonl", copies))
    result = empty_store.evaluate_wsd(test_set, views=["swt-direct:80%"], metric="cosine")
    assert [row.score for row in result] == [1, 1]
    assert result._plots == ()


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
    assert [row.layer for row in result] == [None, 0, 0, 6, 6]
    assert [row.axes for row in result] == [768, 384, 364, 384, 364]
    alone = store.evaluate_wsd(test_set, views=["swt:95%"], metric="cosine")
    assert list(result._predictions.values())[3:] == list(alone._predictions.values())
    result.save_figures(tmp_path / "figures")
    assert (tmp_path / "figures/wsd-layers.pdf").exists()
    with pytest.raises(PolysemeError, match="`combine='concat'`"):
        store.evaluate_wsd(test_set, by_layer=True)


def test_a_report_on_a_store_with_no_frequent_sense(store, test_set, tmp_path):
    result = store.evaluate_wsd(test_set, views=["swt:95%"], analyse=True)
    result.save_report(tmp_path / "r.html")
    assert (result.analyses[0].frequent_senses, result.analyses[0].cosine["masked"]) == (0, None)
