import shlex
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.stats import bootstrap, spearmanr
from support import corpus, exported, pairs, write_jsonl, write_xlwic

from polyseme import ICA, PCA, PolysemeError, RandomProjection, SenseAxes
from polyseme.cli import main
from polyseme.compress import linear
from polyseme.evaluate.fidelity import FidelityTask
from polyseme.evaluate.sweep import recommend
from polyseme.evaluate.task import TaskInfo
from polyseme.store.space import VectorSpace

INFO = TaskInfo(task="wic", measure="auc", data="", items=500, item_name="pairs", fewest_items=100)
TIES = 0.005  # float32 may swap a few neighbours that are equally near


def overlaps(store, view, metric):
    nearest = []
    for vectors in (exported(store)[1], exported(store, view)[1]):
        distances = cdist(vectors, vectors, metric) + np.diag([np.inf] * len(vectors))
        nearest.append(np.argsort(distances)[:, :10])
    return np.array([len(set(a) & set(b)) / 10 for a, b in zip(*nearest, strict=True)])


def change_scores(store, view, metric):
    """Each word's score from a change query, in the order of the alphabet."""
    ranking = store.view(view).change(between=("old", "new"), metric=metric)
    return [row.score for row in sorted(ranking, key=lambda row: row.word)]


def test_the_default_sweep_fits_each_method_once(store, monkeypatch):
    independent_axes = Mock(wraps=linear.independent_axes)
    monkeypatch.setattr(linear, "independent_axes", independent_axes)
    result = store.evaluate_fidelity()
    sizes = [("5%", 19, False), ("10%", 38, False), ("20%", 76, False)]
    sizes += [("50%", 83, True), ("100%", 83, True)]
    swept = [(f"{method}:{size}", *rest) for method in ("pca", "ica") for size, *rest in sizes]
    expected = [("full", 384, False), ("small", 12, False), *swept]
    assert [(row.view, row.axes, row.cut_to_rank) for row in result] == expected * 2
    assert store.evaluate_fidelity() == result
    assert independent_axes.call_count == 1
    assert [view.name for view in store.info().views] == ["full", "small"]


@pytest.mark.parametrize(
    ("setting", "method"),
    [
        ("pca:2%:int8", PCA(percent=2, dtype="int8")),
        ("ica:20", ICA(axes=20)),
        ("pca-whitened:5", PCA(axes=5, whiten=True)),
        ("random:8", RandomProjection(axes=8)),
    ],
)
def test_a_setting_scores_as_the_view_that_it_would_make(store, setting, method):
    saved = store.compress(method).name
    _, unsaved, stored = store.evaluate_fidelity(views=[setting, saved], metric="cosine")
    assert (unsaved.axes, unsaved.bytes_per_vector) == (stored.axes, stored.bytes_per_vector)
    assert unsaved.score == pytest.approx(stored.score, abs=TIES)


def test_fidelity_against_brute_force(store):
    for row in store.evaluate_fidelity(views=["small"]):
        overlap = overlaps(store, row.view, row.metric)
        assert row.score == pytest.approx(overlap.mean(), abs=TIES)
        full_scores = change_scores(store, "full", row.metric)
        view_scores = change_scores(store, row.view, row.metric)
        assert row.change_agreement == pytest.approx(spearmanr(full_scores, view_scores).statistic)


def test_the_interval_of_an_overlap_is_scipys_bootstrap(store):
    _, row = store.evaluate_fidelity(views=["small"], metric="cosine")
    losses = overlaps(store, "small", "cosine") - 1
    expected = bootstrap([losses], np.mean, method="percentile", random_state=1)
    assert row.interval == pytest.approx(tuple(expected.confidence_interval), abs=0.004)


def test_fidelity_is_to_full_whichever_view_is_measured_first(store):
    snapshot = store._handle.snapshot()
    task = FidelityTask(snapshot, k=10, between=None)
    small = task.measure(VectorSpace(snapshot, "small"), ["cosine"])["cosine"]
    full = task.measure(VectorSpace(snapshot, "full"), ["cosine"])["cosine"]
    expected = overlaps(store, "small", "cosine").mean()
    assert expected < 1 - TIES
    assert small.values.mean() == pytest.approx(expected, abs=TIES)
    assert full.values.mean() == 1


def test_a_view_that_changes_nothing_has_no_spread(store, tmp_path):
    noisy = [(a, b, same ^ (n % 3 == 0)) for n, (a, b, same) in enumerate(pairs())]
    data = write_xlwic(tmp_path / "p.txt", noisy)
    _, row = store.evaluate_wic(data, views=["random:100%"], metric="euclidean")
    assert row.interval == pytest.approx((0, 0), abs=0.003)


def test_fitting_on_the_store_or_on_the_scored_vectors(store, tmp_path):
    data = write_xlwic(tmp_path / "p.txt", pairs()[:40])
    results = [store.evaluate_wic(data, views=["pca:1"], fit_on=on)[1] for on in (None, "scored")]
    assert [row.fitted_on for row in results] == ["the store's 84 usages", "the 80 scored vectors"]
    assert results[0].score != results[1].score


def test_identical_vectors_get_a_clear_error(empty_store, tmp_path):
    empty_store.index(
        write_jsonl(tmp_path / "u.jsonl", [corpus()[0] | {"id": n} for n in range(20)])
    )
    with pytest.raises(PolysemeError, match="all the same"):
        empty_store.evaluate_fidelity()


def test_the_recommended_command_makes_the_view(store):
    result = store.evaluate_fidelity(
        views=["pca:1", "pca:30:int8", "pca:30"], metric="cosine", tolerance=0.3
    )
    assert result.recommendation.view == "pca:30:int8"
    assert CliRunner().invoke(main, shlex.split(result.recommendation.command)[1:]).exit_code == 0
    assert store.view().name == "pca30-int8"
    assert store.evaluate_fidelity(views=["pca30-int8"])[1].score == result[2].score


@pytest.mark.parametrize(
    ("intervals", "items", "status", "view"),
    [
        ([(-0.05, 0.01), (-0.009, 0.0)], 500, "found", "20"),
        ([(0.01, 0.02), (-0.009, 0.0)], 500, "found", "10"),
        ([(-0.3, -0.2), (-0.05, 0.05)], 500, "undecided", None),
        ([(0.0, 0.0), (0.0, 0.0)], 5, "undecided", None),
        ([(-0.3, -0.2), (-0.05, -0.02)], 500, "keep full", None),
    ],
)
def test_only_a_whole_interval_within_the_tolerance_passes(
    shared_store, intervals, items, status, view
):
    (full,) = shared_store.evaluate_fidelity(views=[], metric="cosine")
    sized = zip((10, 20), intervals, strict=True)
    rows = [replace(full, view=str(n), bytes_per_vector=n, interval=found) for n, found in sized]
    info = replace(INFO, items=items)
    advice = recommend([full, *rows], info, 0.01, shared_store._handle.snapshot(), "store")
    assert (advice.status, advice.view) == (status, view)


def test_a_size_cut_to_the_rank_is_never_recommended(store):
    result = store.evaluate_fidelity(views=["pca:50%"], metric="euclidean")
    assert result[1].score == pytest.approx(1, abs=TIES)
    assert result.recommendation.status == "undecided"


@pytest.mark.parametrize(("lowest", "metric"), [(0.0, None), (0.1, "euclidean")])
def test_a_setting_must_match_full_under_its_better_metric(shared_store, lowest, metric):
    cosine, euclidean = shared_store.evaluate_fidelity(views=[])
    euclidean = replace(euclidean, score=0.9)
    small = replace(euclidean, view="small", bytes_per_vector=9, interval=(lowest, 0.2))
    advice = recommend(
        [cosine, euclidean, small], INFO, 0.01, shared_store._handle.snapshot(), "store"
    )
    assert advice.metric == metric
    assert ("Too little gold" in advice.summary) == (metric is None)


def test_fidelity_never_advises_replacing_sense_axes(store):
    store.compress(SenseAxes(axes=3), name="mine")
    for setting, finding in (("pca:30", "pca:30 is the smallest"), ("pca:1", "None of the")):
        result = store.evaluate_fidelity(views=[setting], metric="cosine", tolerance=0.3)
        advice = result.recommendation
        assert (advice.status, advice.view, advice.command) == ("undecided", None, None)
        assert advice.summary.startswith("Keep mine.")
        assert finding in advice.summary


def test_fidelity_says_first_what_it_measures(shared_store, tmp_path):
    report = tmp_path / "report.html"
    arguments = ["evaluate", "fidelity", str(shared_store.path), "--views", "small"]
    printed = CliRunner().invoke(main, [*arguments, "--report", str(report)]).stdout
    caveat = "This measures agreement with the full vectors, and not quality."
    assert printed.splitlines()[1].startswith(caveat)
    header, _, rest = report.read_text("utf-8").partition("</header>")
    assert caveat in header
    assert caveat not in rest
