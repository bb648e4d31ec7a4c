import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import bootstrap
from sklearn.metrics import adjusted_rand_score
from support import vector_store

from polyseme import PolysemeError
from polyseme.cli import main
from polyseme.evaluate.task import b_cubed

WORDS = {"bank": 2, "bread": 1, "plane": 3, "wire": 2}  # with their numbers of blobs
USAGES = 60


def brute_b_cubed(senses, clusters):
    usages = list(zip(senses, clusters, strict=True))
    precision = np.mean([usages.count(usage) / clusters.count(usage[1]) for usage in usages])
    recall = np.mean([usages.count(usage) / senses.count(usage[0]) for usage in usages])
    return 2 * precision * recall / (precision + recall)


def gold_sense(word, number):
    """Follow the blobs, but for some noise and some usages that belong elsewhere."""
    if number % 11 == 0:
        return "-1"
    return "9" if number % 7 == 0 and word != "bread" else str(number % WORDS[word])


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = [
        {"word": word, "id": f"{word}-{n}", "grouping": str(n // 30)}
        | {"vector": np.eye(8)[n % count] + 0.05 * rng.normal(size=8)}
        for word, count in WORDS.items()
        for n in range(USAGES)
    ]
    return vector_store(tmp_path_factory.mktemp("blobs"), rows)


def write_clusters(folder, suffix=".csv"):
    folder.mkdir(parents=True)
    for word in WORDS:
        lines = [f"{word}-{n}\t{gold_sense(word, n)}\n" for n in range(USAGES)]
        (folder / f"{word}{suffix}").write_text("identifier\tcluster\n" + "".join(lines))
    return folder


def write_table(path, extra=""):
    lines = [f"{word}-{n},{gold_sense(word, n)}\n" for word in WORDS for n in range(USAGES)]
    path.write_text("id,sense\n" + "".join(lines) + extra)
    return path


def test_b_cubed_against_brute_force():
    rng = np.random.default_rng(0)
    for size in (1, 2, 9, 50):
        senses, clusters = rng.integers(4, size=(2, size))
        expected = brute_b_cubed(senses.tolist(), clusters.tolist())
        assert b_cubed(senses, clusters) == pytest.approx(expected)


def test_the_clusters_of_explain_are_scored(blobs, tmp_path):
    result = blobs.evaluate_senses(write_table(tmp_path / "gold.csv"), views=[])
    assert (result.task, result.measure, result.items, len(result)) == ("senses", "ari", 4, 2)
    for row in result:
        found = []
        lumped = []
        for word in WORDS:
            blobs.view().explain(word, metric=row.metric).save_usages(tmp_path / "members.jsonl")
            members = map(json.loads, (tmp_path / "members.jsonl").read_text().splitlines())
            pairs = [
                (gold_sense(word, int(m["id"].split("-")[1])), m["polyseme.tag"]) for m in members
            ]
            senses, clusters = zip(*(pair for pair in pairs if pair[0] != "-1"), strict=True)
            for scores, labels in ((found, clusters), (lumped, [0] * len(senses))):
                scores.append([adjusted_rand_score(senses, labels), brute_b_cubed(senses, labels)])
        (baseline,) = result.baselines
        assert [row.score, row.b_cubed] == pytest.approx(np.mean(found, axis=0))
        assert [baseline.score, baseline.b_cubed] == pytest.approx(np.mean(lumped, axis=0))
        assert row.clusters == 2
        gains = np.subtract(found, lumped).T
        expected = bootstrap([gains], np.mean, axis=-1, method="percentile", random_state=0)
        intervals = np.transpose([row.gain_interval, row.b_cubed_gain_interval])
        assert intervals == pytest.approx(np.array(expected.confidence_interval), abs=0.03)


@pytest.mark.parametrize(
    ("inner", "suffix", "named"),
    [("opt", ".csv", ""), ("maj_3", ".csv", "clusters"), ("", ".tsv", ""), ("a", ".tsv", "")],
)
def test_each_layout_of_dwug_reads_like_a_table(blobs, tmp_path, inner, suffix, named):
    write_clusters(tmp_path / "dwug/clusters" / inner, suffix)
    expected = blobs.evaluate_senses(write_table(tmp_path / "gold.csv"), views=[])
    assert blobs.evaluate_senses(tmp_path / "dwug" / named, views=[]).rows == expected.rows


def test_labels_change_nothing(store, tmp_path):
    rows = [row for word in ("bank", "mouse") for row in store.view().usages(word, limit=None)]
    gold = tmp_path / "gold.csv"
    gold.write_text("id,sense\n" + "".join(f"{row.id},{row.sense}\n" for row in rows))
    before = store.evaluate_senses(gold, views=[])
    store.label({row.id: str(number % 3) for number, row in enumerate(rows)})
    assert store.evaluate_senses(gold, views=[]).rows == before.rows
    assert before[0].score > before.baselines[0].score


def test_missing_ids_and_rare_words_are_never_dropped_silently(blobs, tmp_path):
    gold = write_table(tmp_path / "gold.csv", "zork,1\nnoise,-1\n")
    with pytest.raises(PolysemeError, match=r"1 of 217 gold ids is not in the store: zork\. Index"):
        blobs.evaluate_senses(gold)
    assert blobs.evaluate_senses(gold, allow_missing=True, views=[]).missing == ("zork",)

    gold.write_text("id,sense\nwire-1,a\n")
    with pytest.raises(PolysemeError, match="No word has 5 usages"):
        blobs.evaluate_senses(gold)
    gold.write_text("id,sense\nwire-1,a\n" + "".join(f"bank-{n},{n % 2}\n" for n in range(6)))
    result = blobs.evaluate_senses(gold, views=[])
    assert (result.items, result[0].score) == (1, 1)
    assert "Left out 1 word with under 5 gold usages: wire." in result.notes


def test_an_id_of_several_corpora_needs_one_named(tmp_path):
    rows = [
        {"word": "w", "id": str(n), "corpus": corpus, "vector": [1, n]}
        for corpus in "ab"
        for n in range(6)
    ]
    store = vector_store(tmp_path, rows)
    gold = tmp_path / "gold.csv"
    gold.write_text("id,sense\n" + "".join(f"{n},x\n" for n in range(6)))
    with pytest.raises(PolysemeError, match=r"Several corpora have the id 0, .* `corpus`"):
        store.evaluate_senses(gold)
    assert store.evaluate_senses(gold, corpus="b", views=[]).items == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("opt/zz.csv", "identifier\tcluster\nbank-1\t1", "line 2: bank-1 has .* in bank.csv"),
        ("opt/zz.csv", "identifier\tcluster\nx\t1\nx\t2", "line 3: x has another cluster above"),
        ("opt/zz.csv", "identifier\tcluster\nx\t", "line 2: expected an identifier and a cluster"),
        ("opt/zz.csv", "id\tgroup\nx\t1", "zz.csv needs the columns: identifier, cluster"),
        ("other/w.csv", "identifier\tcluster\nx\t1", "several folders of tables: maj_3, other"),
    ],
)
def test_bad_gold_is_named(blobs, tmp_path, name, text, message):
    write_clusters(tmp_path / "clusters" / ("opt" if name.startswith("opt") else "maj_3"))
    path = tmp_path / "clusters" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    with pytest.raises(PolysemeError, match=message):
        blobs.evaluate_senses(tmp_path)


def test_the_command_shows_and_saves_the_baseline(blobs, tmp_path):
    gold = write_table(tmp_path / "gold.csv")
    files = ["--report", tmp_path / "report.html", "--csv", tmp_path / "scores.csv"]
    words = ["evaluate", "senses", blobs.path, gold, "--views", "pca:4", *files]
    printed = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).stdout
    expected = blobs.evaluate_senses(gold, views=["pca:4"])
    for shown in (printed, (tmp_path / "report.html").read_text()):
        assert f"{expected.baselines[0].b_cubed:.3f}" in shown
        assert f"{expected[0].b_cubed:.3f}" in shown
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        saved = next(csv.DictReader(file))
    assert float(saved["gain_interval_high"]) == pytest.approx(expected[0].gain_interval[1])
