import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from polyseme import PolysemeError
from polyseme.types import MEASURES

GOLD = {"bank": (0.3, 1), "bread": (0.3, 0), "mouse": (0.9, 0), "plane": (0.7, 1)}
BETWEEN = ("old", "new")


@pytest.mark.parametrize("measure", MEASURES)
def test_dwug_gold_against_scipy_and_scikit_learn(store, tmp_path, measure):
    (tmp_path / "stats/opt").mkdir(parents=True)
    lines = [f"{word}\told_new\t{binary}\t{graded}\n" for word, (graded, binary) in GOLD.items()]
    (tmp_path / "stats/opt/stats_groupings.csv").write_text(
        "".join(["lemma\tgrouping\tchange_binary\tchange_graded\n", *lines, "bank\tx_y\t0\t0\n"])
    )
    result = store.evaluate_change(tmp_path, between=BETWEEN, views=["small"], measure=measure)
    assert len(result) == 4
    for row in result:
        change = store.view(row.view).change(between=BETWEEN, metric=row.metric, measure=measure)
        scores = [word.score for word in change]
        graded, binary = zip(*(GOLD[word.word] for word in change), strict=True)
        assert row.score == pytest.approx(spearmanr(scores, graded).statistic)
        assert row.auc == pytest.approx(roc_auc_score(binary, scores))


def test_missing_words_are_never_dropped_silently(store, tmp_path):
    gold = tmp_path / "graded.txt"
    gold.write_text("word\tscore\nplane\t0.1\nBank\t0.5\nbread\t0.9\nzork\t0.2\n")
    with pytest.raises(PolysemeError, match=r"1 of 4 gold words .* zork"):
        store.evaluate_change(gold, between=BETWEEN)
    result = store.evaluate_change(gold, between=BETWEEN, allow_missing=True)
    assert (result.items, result[0].score) == (3, pytest.approx(-1))
    assert result.missing == ("zork",)


@pytest.mark.parametrize("line", ["bank\tmuch", "bank\tnan", "plane\t0.2", "0.3"])
def test_a_bad_gold_line_is_named(store, tmp_path, line):
    (tmp_path / "gold.txt").write_text(f"plane\t0.1\n{line}\n")
    with pytest.raises(PolysemeError, match="line 2"):
        store.evaluate_change(tmp_path / "gold.txt", between=BETWEEN)


def test_compare_is_negated_and_groupings_are_free(store, tmp_path):
    (tmp_path / "stats").mkdir()
    rows = (
        f"{word}\t1929-1965_1970-2013\t{n}\n" for n, word in enumerate(["plane", "bank", "bread"])
    )
    (tmp_path / "stats/stats_groupings.tsv").write_text(
        "lemma\tgrouping\tCOMPARE\n" + "".join(rows)
    )
    result = store.evaluate_change(tmp_path, between=BETWEEN, views=[])
    assert (result[0].score, result[0].auc) == (pytest.approx(1), None)


def test_binary_gold_for_other_words_is_refused(store, tmp_path):
    for task, words in (("task1", "plane 1\nbank 0"), ("task2", "plane 3\nbank 2\nbread 1")):
        (tmp_path / task).mkdir()
        (tmp_path / task / "english.txt").write_text(words)
    with pytest.raises(PolysemeError, match="1 is in only one: bread"):
        store.evaluate_change(tmp_path / "task2/english.txt", between=BETWEEN)


@pytest.mark.parametrize("first", ["mouse\tmissing", "lemma,graded,binary"])
def test_only_a_header_is_passed_over(store, tmp_path, first):
    (tmp_path / "gold.txt").write_text(f"{first}\nplane\t3\nbank\t2\nbread\t1\n")
    with pytest.raises(PolysemeError, match="line 1"):
        store.evaluate_change(tmp_path / "gold.txt", between=BETWEEN)
