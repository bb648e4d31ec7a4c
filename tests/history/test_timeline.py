import numpy as np
import pytest
from click.testing import CliRunner
from support import vector_store

from polyseme import PolysemeError
from polyseme.cli import main


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    """`plane` gains a sense in 1920, and `bread` stays put. Neither occurs in the 1860s."""
    rng = np.random.default_rng(0)
    rows = []
    for year in (*range(1803, 1860), *range(1870, 2000)):
        for word in ("plane", "bread"):
            vector = np.eye(6)[int(word == "plane" and year >= 1920)] + 0.2 * rng.normal(size=6)
            rows.append({"word": word, "date": year, "document": year, "vector": vector})
    rows.append({"word": "once", "vector": np.ones(6)})
    return vector_store(tmp_path_factory.mktemp("years"), rows).view()


def test_the_change_point(view):
    point = view.timeline("plane").change_point
    assert (point.before, point.after) == ("1900..1919", "1920..1939")
    assert point.p <= 0.001 < 0.05 < view.timeline("bread").change_point.p


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("measure", ["apd", "means", "energy"])
def test_scores_are_those_of_change(view, metric, measure):
    found = view.timeline("plane", years=50, metric=metric, measure=measure)
    assert [row.period for row in found] == ["1800..1849", "1850..1899", "1900..1949", "1950..1999"]

    def change(first, second):
        between = found[first].period, found[second].period
        return view.change("plane", between=between, metric=metric, measure=measure, test=True)[0]

    row = found[3]
    expected = change(0, 3)
    assert (row.score, row.low, row.high) == pytest.approx(
        (expected.score, expected.low, expected.high), rel=1e-4
    )
    assert row.step == found.distances[2][3] == pytest.approx(change(2, 3).score, rel=1e-4)


def test_a_period_without_enough_usages_has_counts_and_no_score(view):
    found = view.timeline("plane", years=10)
    assert (found[6].period, found[6].n, found[6].score) == ("1860..1869", 0, None)
    assert set(found.distances[6]) == {None}
    assert found[7].step == found.distances[5][7]
    few = view.timeline("plane", periods=["1803..1805", "1900..1999"])
    assert (few.status, few.change_point) == ("not enough data", None)
    assert [(row.n, row.score) for row in few] == [(3, None), (100, None)]


def test_without_dates_the_groupings_are_the_periods(tmp_path):
    rows = [{"word": "w", "grouping": 9 + n % 3, "vector": [1, n]} for n in range(15)]
    found = vector_store(tmp_path, rows).view().timeline("w")
    assert [(row.period, row.n) for row in found] == [("9", 5), ("10", 5), ("11", 5)]


@pytest.mark.parametrize(
    ("word", "asked", "message"),
    [
        ("plane", {"years": 1}, "more `years`"),
        ("plane", {"periods": ["1800..1900", "1900..1999"]}, "more than one period"),
        ("plane", {"years": 5, "periods": ["main"]}, "not both"),
        ("once", {"years": 5}, "no dated usages"),
        ("plain", {}, "Did you mean plane"),
    ],
)
def test_mistakes(view, word, asked, message):
    with pytest.raises(PolysemeError, match=message):
        view.timeline(word, **asked)


def test_too_few_documents_are_not_taken_for_no_change(tmp_path):
    rows = [
        {"word": "w", "date": year, "document": year, "vector": [year > 1900, 1 + n / 99]}
        for year in (1850, 1950, 1951)
        for n in range(9)
    ]
    view = vector_store(tmp_path, rows).view()
    found = view.timeline("w", years=100)
    assert found.change_point.least_p == pytest.approx(1 / 3)
    found.save_page(tmp_path / "w.html")
    page = (tmp_path / "w.html").read_text(encoding="utf-8")
    assert "too few documents to test" in page
    assert ">1800–99<" in page
    assert not found.figure().axes[0].collections  # no band
    assert view.timeline("w", years=100, permute="usages").change_point.p < 0.05


def test_undated_usages_are_counted(tmp_path):
    dates = [1850, 1950, None, 2050] * 6
    rows = [{"word": "w", "date": date, "vector": [1, n]} for n, date in enumerate(dates)]
    store = vector_store(tmp_path, rows)
    assert store.view().explain("w", between=("1850", "1950")).undated == 6
    assert store.view().explain("w", periods=["main"]).undated == 0
    for command in ("timeline", "explain"):
        shown = CliRunner().invoke(main, [command, str(store.path), "w"]).stdout
        assert "Undated usages left out: 6." in shown
