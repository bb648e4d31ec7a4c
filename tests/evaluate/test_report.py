import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import MODEL, browser_page, pairs, write_xlwic

from polyseme import PolysemeError, Store
from polyseme.reports.evaluation import draw_roc
from polyseme.results.evaluation import Cumulative, Roc, RocCurve

VIEWS = ["pca:4", "pca:16", "ica:16"]


@pytest.fixture
def change(store, tmp_path):
    (tmp_path / "graded.txt").write_text("plane 4\nmouse 3\nbread 2\nbank 1\n")
    (tmp_path / "binary.txt").write_text("plane 1\nmouse 1\nbread 0\nbank 0\n")
    return store.evaluate_change(tmp_path, between=("old", "new"), views=VIEWS)


def test_two_encoders_in_a_browser(store, tmp_path):
    data = write_xlwic(tmp_path / "<img src=x>.txt", pairs())
    other = Store.create(tmp_path / "other", model=MODEL, pooling="marker")
    first, second = (each.evaluate_wic(data, views=VIEWS) for each in (store, other))
    first.save_report(tmp_path / "r.html", beside=second)
    with browser_page(400) as (page, requests):
        page.goto((tmp_path / "r.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert [title.split(":")[0] for title in page.locator("h2").all_inner_texts()] == [
            *["Recommendation"] * 2,
            *("Score against size", "ROC curves", "Differences within pairs"),
            *["All scores"] * 2,
        ]
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        assert data.name in page.inner_text("header")
        assert f"{second[0].score:.3f}" in page.locator("table").nth(2).inner_text()


def test_figures_and_table_for_a_paper(change, tmp_path):
    change.save_figures(tmp_path / "figures")
    change.save_csv(tmp_path / "scores.csv")
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"change-{name}.{kind}"
        for name in ("score-by-size", "roc", "cumulative-axes")
        for kind in ("pdf", "png")
    }
    table = pd.read_csv(tmp_path / "scores.csv")
    assert list(table["score"]) == pytest.approx([row.score for row in change])
    assert list(table["interval_low"]) == pytest.approx([row.interval[0] for row in change])


def test_the_cumulative_curve_passes_through_the_scored_sizes(change):
    (plot,) = (plot for plot in change._plots if isinstance(plot, Cumulative))
    for row in change:
        curve = plot.curves[row.method]
        point = curve.axis_counts.index(row.axes)
        assert curve.correlations[row.metric][point] == pytest.approx(row.score)


def test_each_roc_curve_has_the_auc_of_its_row(change):
    (plot,) = (plot for plot in change._plots if isinstance(plot, Roc))
    for metric in ("cosine", "euclidean"):
        expected = {row.view: row.auc for row in change if row.metric == metric}
        assert {curve.view: curve.auc for curve in plot.curves[metric]} == expected


@pytest.mark.parametrize("sizes", [1, 3, 6])
def test_roc_curves_darken_evenly_with_their_axes(sizes):
    scores = np.array([0.0, 1.0])
    curves = [
        RocCurve(view=f"pca:{axes}", method="pca", axes=axes, scores=scores, auc=1)
        for axes in range(1, sizes + 1)
    ]
    roc = Roc(positives="pairs", gold=scores > 0, curves={"cosine": curves})
    panel = Figure().subplots()
    draw_roc(panel, roc, "cosine")
    _diagonal, *lines = panel.lines
    assert [line.get_alpha() for line in lines] == pytest.approx(np.linspace(0.2, 1, sizes + 1)[1:])


def test_only_like_evaluations_go_side_by_side(store, change, tmp_path):
    with pytest.raises(PolysemeError, match="can't be shown beside"):
        change.save_report(tmp_path / "r.html", beside=store.evaluate_fidelity(views=[]))
