import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import paired_distances
from support import MODEL, exported, pairs, write_xlwic

from polyseme import PolysemeError, Store
from polyseme.api import evaluation
from polyseme.cli import main
from polyseme.evaluate import task
from polyseme.readers.pairs import read_pairs

A, B = '"Go" to the bank', "A bank shut"
MCL = {"id": "t.0", "sentence1": A, "sentence2": B}
TAGS = json.dumps([{"id": "t.0", "tag": "T"}])
FORMATS = {
    "WiC": {"t.data.txt": f"bank\tN\t3-1\t{A}\t{B}\n", "t.gold.txt": "T\n"},
    "XL-WiC": {"valid.txt": f"bank\tN\t12\t16\t2\t6\t{A}\t{B}\t1\r\n"},
    "XL-WiC test": {
        "de_test_data.txt": f"bank\tN\t12\t16\t2\t6\t{A}\t{B}\n",
        "de_test_gold.txt": "1",
    },
    "MCL-WiC": {
        "t.data": json.dumps([MCL | {"start1": "12", "end1": "16", "start2": "2", "end2": "6"}]),
        "t.gold": TAGS,
    },
    "MCL-WiC cross-lingual": {
        "MCL-WiC/test/crosslingual/t.data": json.dumps(
            [MCL | {"ranges1": "12-16", "ranges2": "2-6"}]
        ),
        "test-gold-data/t.gold": TAGS,
    },
    "AM2iCo": {
        "dev.tsv": "context1\tcontext2\tlabel\n"
        '"Go" to the <word>bank</word>\tA <word>bank</word> shut\tT'
    },
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder / next(iter(files))


@pytest.mark.parametrize("name", FORMATS)
def test_published_formats(tmp_path, name):
    (pair,) = read_pairs(write(tmp_path, FORMATS[name]), None)
    assert (pair.first, pair.second, pair.same) == ((A, ((12, 16),)), (B, ((2, 6),)), True)


def test_a_target_with_gaps(tmp_path):
    data = json.dumps([MCL | {"ranges1": "1-3,12-16", "ranges2": "2-6"}])
    (pair,) = read_pairs(write(tmp_path, {"t.data": data, "t.gold": TAGS}), None)
    assert pair.first.spans == ((1, 3), (12, 16))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (FORMATS["WiC"] | {"t.gold.txt": "T\nF\n"}, "1 pair and .* 2 labels"),
        (FORMATS["WiC"] | {"t.gold.txt": "maybe\n"}, "line 1: the label 'maybe'"),
        (FORMATS["MCL-WiC"] | {"t.gold": TAGS.replace("t.0", "t.9")}, "only one: t.0, t.9"),
        ({"test.txt": FORMATS["XL-WiC test"]["de_test_data.txt"]}, "`gold`"),
        ({"x.txt": "a\tb\tT\n"}, "line 1: not a pair"),
        ({"x.data": '[{"id": 1}]'}, "not a pair"),
        ({"x.txt": ""}, "no pairs"),
    ],
)
def test_mismatched_files_are_refused(tmp_path, files, message):
    with pytest.raises(PolysemeError, match=message):
        read_pairs(write(tmp_path, files), None)


def with_wrong_labels(labelled_pairs):
    """Every fifth label is flipped, so that no view is perfect."""
    return [(a, b, same ^ (n % 5 == 0)) for n, (a, b, same) in enumerate(labelled_pairs)]


def distances_and_labels(store, row, labelled_pairs):
    """Each pair's distance by scikit-learn, in a row's view and metric, and its label."""
    usages, vectors = exported(store, row.view)
    vector_of = {usage["id"]: vector for usage, vector in zip(usages, vectors, strict=True)}
    firsts = [vector_of[first["id"]] for first, _, _ in labelled_pairs]
    seconds = [vector_of[second["id"]] for _, second, _ in labelled_pairs]
    labels = np.array([same for _, _, same in labelled_pairs])
    return paired_distances(firsts, seconds, metric=row.metric), labels


def test_the_interval_is_scipys_paired_bootstrap(store, tmp_path):
    labelled_pairs = with_wrong_labels(pairs())
    data = write_xlwic(tmp_path / "p.txt", labelled_pairs)
    full, small = store.evaluate_wic(data, views=["small"], metric="cosine")
    full_distances, same = distances_and_labels(store, full, labelled_pairs)
    small_distances, _ = distances_and_labels(store, small, labelled_pairs)

    def auc(distances, items):
        drawn = distances[items]
        return (drawn[same[items], None] < drawn[~same[items]]).mean()

    def scipy_interval(paired):
        items = np.arange(len(same))
        return bootstrap(
            (items, items),
            lambda first, second: auc(small_distances, first) - auc(full_distances, second),
            paired=paired,
            n_resamples=2000,
            method="percentile",
            random_state=1,
        ).confidence_interval

    low, high = scipy_interval(paired=True)
    assert small.interval == pytest.approx((low, high), abs=0.1 * (high - low))
    # Without the pairing the interval would be far wider, so the check above can tell.
    unpaired_low, unpaired_high = scipy_interval(paired=False)
    assert unpaired_high - unpaired_low > 2 * (high - low) > 0


def test_auc_and_accuracy_against_scikit_learn(store, tmp_path):
    test_pairs = with_wrong_labels(pairs(1))
    dev_pairs = with_wrong_labels(pairs(2))
    test = write_xlwic(tmp_path / "test.txt", test_pairs)
    dev = write_xlwic(tmp_path / "dev.txt", dev_pairs)
    for row in store.evaluate_wic(test, dev=dev, views=["small"]):
        distances, same = distances_and_labels(store, row, test_pairs)
        dev_distances, dev_same = distances_and_labels(store, row, dev_pairs)
        assert row.score == pytest.approx(roc_auc_score(same, -distances), abs=1e-3)
        best = max(((dev_distances <= cut) == dev_same).mean() for cut in dev_distances)
        assert ((dev_distances <= row.threshold) == dev_same).mean() == best
        assert row.accuracy == ((distances <= row.threshold) == same).mean()
    with pytest.raises(PolysemeError, match="tuned on test labels"):
        store.evaluate_wic(test, dev=test)


def test_bad_pairs_are_never_dropped_silently(store, tmp_path):
    (a, b, same), *others = pairs()
    data = write_xlwic(tmp_path / "p.txt", [(a | {"end": 999}, b, same), *others])
    with pytest.raises(PolysemeError, match=r"1 of 128 pairs .* line 1 \(the span is outside"):
        store.evaluate_wic(data)
    assert store.evaluate_wic(data, allow_missing=True, views=[]).items == 127


def test_a_new_store_caches_the_pairs_and_holds_no_usages(tmp_path, monkeypatch):
    data = write_xlwic(tmp_path / "p.txt", pairs())
    line = ["evaluate", "wic", str(tmp_path / "new"), str(data), "--model", MODEL, "--json"]
    first = json.loads(CliRunner().invoke(main, line).stdout)
    monkeypatch.delattr(task, "load_encoder")
    monkeypatch.delattr(evaluation, "load_encoder")
    second = json.loads(CliRunner().invoke(main, line).stdout)
    assert [row["score"] for row in first["rows"]] == [row["score"] for row in second["rows"]]
    assert first["encoder"] == second["encoder"]
    assert first["rows"][1]["fitted_on"] == "the 256 scored vectors"
    assert Store.open(tmp_path / "new").info().usages == 0
