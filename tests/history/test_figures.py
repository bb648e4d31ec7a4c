import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from support import exported, vector_store

from polyseme.cli import main
from polyseme.errors import InputError
from polyseme.reports.charts import drawing, label_periods, new_chart

PERIODS = ("old", "new")


def test_a_map_has_the_first_two_principal_axes_and_the_senses_of_explain(shared_store):
    rows, vectors = exported(shared_store, "small")
    by_id = dict(zip((row["id"] for row in rows), vectors, strict=True))
    view = shared_store.view("small")
    found = view.map("mouse", between=PERIODS)
    pca = PCA(2)
    expected = pca.fit_transform(normalize([by_id[point.id] for point in found]))
    coordinates = np.array([(point.x, point.y) for point in found])
    signs = np.sign((coordinates * expected).sum(axis=0))
    assert coordinates == pytest.approx(expected * signs, abs=1e-4)
    assert found.variance_kept == pytest.approx(pca.explained_variance_ratio_.sum(), abs=1e-4)
    senses = {(row.number, row.sense) for row in view.explain("mouse")}
    assert {(point.sense_number, point.sense_name) for point in found} == senses
    assert all((point.sense_name, point.period) == (point.sense, point.grouping) for point in found)


def test_the_bars_are_the_shares_and_the_line_is_the_scores(shared_store):
    view = shared_store.view()
    senses = view.explain("mouse", between=PERIODS)
    bars = senses.figure().axes[0].patches
    assert [bar.get_height() for bar in bars] == [0.75, 0.25, 0.25, 0.75]
    assert [bar.get_y() for bar in bars] == [0, 0.75, 0, 0.25]
    timeline = view.timeline("mouse", periods=PERIODS)
    assert list(timeline.figure().axes[0].lines[0].get_ydata()) == [row.score for row in timeline]
    dots = view.map("mouse", between=PERIODS).figure(colour="period").axes[0].lines
    assert [len(each.get_xdata()) for each in dots] == [12, 12]


def test_a_band_that_is_cut_off_says_so(tmp_path):
    rows = [
        {
            "word": "w",
            "date": year,
            "document": f"{year} {n // 3}",
            "vector": [(n // 3) * (year > 1900), 1 + n / 99],
        }
        for year in (1850, 1950)
        for n in range(6)
    ]
    timeline = vector_store(tmp_path, rows).view().timeline("w", years=100, metric="euclidean")
    titles = [mark.title for mark in timeline.figure().marks.values()]
    assert f"The band goes on to {timeline[1].high:.3f}" in titles


@pytest.mark.parametrize(
    ("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("PNG", b"\x89PNG")]
)
def test_a_figure_is_saved_in_the_format_of_its_name(shared_store, tmp_path, suffix, start):
    path = tmp_path / f"figure.{suffix}"
    view = shared_store.view()
    view.explain("mouse", names={1: r"$\oops$"}).save_figure(path)
    assert path.read_bytes().startswith(start)
    path.unlink()
    CliRunner().invoke(main, ["timeline", str(shared_store.path), "mouse", "--figure", str(path)])
    assert path.read_bytes().startswith(start)


def test_a_notebook_gets_a_picture_and_mistakes_get_no_file(shared_store, tmp_path):
    view = shared_store.view()
    assert view.map("mouse").figure()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"\.pdf, \.svg or \.png"):
        view.timeline("mouse").save_figure(tmp_path / "figure.doc")
    with pytest.raises(InputError, match="not enough data"):
        view.timeline("mouse", min_count=99).save_figure(tmp_path / "figure.pdf")
    with pytest.raises(InputError, match="'sense' or 'period'"):
        view.map("mouse").figure(colour="genre")
    assert not list(tmp_path.iterdir())


def test_periods_are_labelled_by_what_sets_them_apart(tmp_path):
    names = ["Jackson", "Jefferson", "Lincoln", "Madison", "Monroe", "Polk", "Washington"]
    rows = [
        {"word": "w", "vector": [1, n], "president": name, "genre": "address"}
        for name in names
        for n in range(5)
    ]
    periods = [f"genre=address & president={name}" for name in names]
    _, panel = vector_store(tmp_path, rows).view().explain("w", periods=periods).figure().axes
    assert [label.get_text() for label in panel.get_xticklabels()] == names


def test_no_label_of_a_period_runs_off_the_chart():
    for count in range(2, 30):
        periods = [f"{year}..{year + 19}" for year in range(1500, 1500 + 20 * count, 20)]
        with drawing():
            chart, panel = new_chart("w", 360, 200)
            label_periods(chart, panel, periods)
            chart.draw_without_rendering()
        assert panel.get_xticklabels()[-1].get_window_extent().x1 <= chart.bbox.x1, count
