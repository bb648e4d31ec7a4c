"""Intervals, first dates and the tidy table."""

import csv
from math import comb

import numpy as np
import pytest
from scipy.stats import binomtest
from support import corpus, printed, run, vector_store, write_jsonl

from polyseme import Store
from polyseme.errors import InputError

OLD, NEW = 5 * np.eye(8)[:2]
PERIODS = ("1800..1849", "1850..1899")


def lines(centre, years, word="wire", noise=0.3, **fields):
    """Return a usage for each year, each in a document of its own."""
    rng = np.random.default_rng([round(centre[1]), years[0]])
    return [
        {"word": word, "date": str(year), "vector": rng.normal(centre, noise)} | fields
        for year in years
    ]


def with_a_new_sense(**fields):
    return lines(OLD, range(1800, 1900), **fields) + lines(NEW, range(1870, 1900), **fields)


def test_with_a_line_to_a_document_the_interval_is_clopper_and_pearsons(tmp_path):
    found = vector_store(tmp_path, with_a_new_sense()).view().explain("wire", between=PERIODS)
    assert [row.counts for row in found] == [(50, 50), (0, 30)]
    for row in found:
        for n, whole, low, high in zip(row.counts, found.counts, row.low, row.high, strict=True):
            assert (low, high) == pytest.approx(binomtest(n, whole).proportion_ci(), abs=0.02)


def test_lines_of_one_document_count_as_one(tmp_path):
    rows = [row | {"document": row["date"][:3]} for row in lines(OLD, range(1800, 1850))]
    view = vector_store(tmp_path, rows).view()
    (by_documents,) = view.explain("wire", periods=["main"])
    (by_usages,) = view.explain("wire", periods=["main"], permute="usages")
    assert by_documents.low[0] == pytest.approx(0.025 ** (1 / 5), abs=0.05)
    assert by_usages.low[0] == pytest.approx(0.025 ** (1 / 50), abs=0.02)


def test_answers_narrow_an_interval(tmp_path):
    years = range(1800, 1900)
    rows = lines(OLD, years, noise=2.5, kind="a") + lines(NEW, years, noise=2.5, kind="b")
    store = vector_store(tmp_path, rows)
    truth = {line.id: line.metadata["kind"] for line in store.view().usages("wire")}
    widths = []
    for answered in (8, 200):
        store.label(dict(list(truth.items())[:answered]))
        row = store.view().explain("wire", periods=["main"])[0]
        assert row.low[0] < 0.5 < row.high[0]
        widths.append(row.high[0] - row.low[0])
    assert widths[1] == pytest.approx(np.ptp(binomtest(100, 200).proportion_ci()), abs=0.02)
    assert widths[0] > 1.5 * widths[1]


def test_under_a_control_the_interval_is_around_the_standardised_share(tmp_path):
    rows = []
    for first, news in ((1800, 10), (1850, 40)):
        rows += lines(NEW, range(first, first + news), genre="news")
        rows += lines(OLD, range(first + news, first + 50), genre="novel")
    found = vector_store(tmp_path, rows).view().explain("wire", between=PERIODS, control="genre")
    assert found[0].shares == pytest.approx((0.5, 0.5))
    assert all(0.2 < low < 0.4 for low in found[0].low)
    assert all(0.6 < high < 0.8 for high in found[0].high)


@pytest.fixture
def leaky(tmp_path):
    """Three early lines lie between the senses, and nearer to the new one."""
    between = lines(0.3 * OLD + 0.7 * NEW, range(1820, 1823), noise=0.1)
    return vector_store(tmp_path, with_a_new_sense() + between)


def test_lines_before_a_first_date_count_in_no_share(leaky):
    view = leaky.view()
    found = view.explain("wire", between=PERIODS, senses=2)
    old, new = found
    assert (new.first_seen, new.first_line.date, new.is_confirmed) == ("1870", "1870", False)
    assert (found.unsure, new.n_doubtful) == ((3, 0), 3)
    assert (old.shares[0], new.shares[0], new.low[0]) == (50 / 53, 0, 0)
    assert new.high[0] > binomtest(3, 53).proportion_ci().high - 0.03
    assert [bar.get_height() for bar in found.figure().axes[0].patches][:2] == pytest.approx(
        [50 / 53, 3 / 53]
    )

    view.name_senses("wire", {2: "telegram"}, senses=2)
    assert [row.first_seen for row in view.explain("wire")] == ["1800", "1870"]
    (gained,) = view.discover(between=PERIODS)[0].gained
    assert (gained.first_line.id, gained.n_from) == (new.first_line.id, 0)
    assert (gained.low, gained.high) == (new.low, new.high)


def test_unsure_lines_alone_gain_no_sense(tmp_path):
    between = lines(0.3 * OLD + 0.7 * NEW, range(1830, 1840), noise=0.1)
    view = vector_store(tmp_path, with_a_new_sense() + between).view()
    view.name_senses("wire", {2: "telegram"}, senses=2)
    periods = ("1800..1824", "1825..1849")
    assert view.explain("wire", between=periods).unsure == (0, 10)
    assert not view.discover(between=periods)


def test_review_offers_the_earliest_lines_and_a_label_confirms_a_date(leaky):
    view = leaky.view()
    view.name_senses("wire", {1: "metal", 2: "telegram"}, senses=2)
    asked = view.review("wire", earliest=True)
    assert {line.reason for line in asked} == {"earliest"}
    assert [line.date for line in asked[:2]] == ["1800", "1870"]
    by_date = {line.date: line.id for line in asked}
    assert sorted(by_date) == ["1800", "1820", "1821", "1822", "1870"]
    assert "first seen about 1870" in run(f"explain '{leaky.path}' wire").stdout

    leaky.label({by_date["1820"]: "telegram"})
    found = view.explain("wire", between=PERIODS)
    assert (found[1].first_seen, found[1].is_confirmed, found[1].counts) == ("1820", True, (3, 30))
    assert "first seen 1820" in run(f"explain '{leaky.path}' wire").stdout
    assert [line.date for line in view.review("wire", earliest=True)] == ["1800"]


def test_a_lone_line_that_is_clearly_in_a_sense_dates_it(tmp_path):
    view = vector_store(tmp_path, with_a_new_sense() + lines(NEW, [1805])).view()
    new = view.explain("wire", between=PERIODS)[1]
    assert (new.first_seen, new.counts) == ("1805", (1, 30))


def test_periods_in_reverse_order_give_no_turning_date(tmp_path):
    view = vector_store(tmp_path, with_a_new_sense()).view()
    assert view.discover(between=PERIODS)[0].gained[0].when == "1870"
    (lost,) = view.discover(between=PERIODS[::-1])[0].lost
    assert (lost.when, lost.first_seen, lost.last_seen) == (None, "1870", "1899")


@pytest.fixture(scope="module")
def regions(tmp_path_factory):
    """Only the middle one of three regions takes up the new sense. Each has six documents."""
    rows = lines(OLD, [1850], word="rare", region="east") + lines(OLD, [1850], word="wire")
    for region in ("east", "north", "west"):
        for year in (1840, 1841, 1842, 1860, 1861, 1862):
            centre = NEW if region == "north" and year > 1850 else OLD
            rows += lines(centre, [year] * 5, region=region, document=f"{region} {year}")
    rows += lines(OLD, range(1850, 1860), word="bread", region="east", sense="=loaf")
    return vector_store(tmp_path_factory.mktemp("regions"), rows)


def test_values_are_compared_within_periods_by_documents(regions):
    found = regions.view().explain("wire", by="region", periods=PERIODS)
    assert found.periods[4] == "1850..1899 & region=north"
    assert found[1].shares == (0, 0, 0, 0, 1, 0)
    assert found.uncompared == 1
    early, late = found.tests
    # Nine documents go to the regions in threes, and any region may get all the new ones.
    assert (early.p, late.p) == (1, pytest.approx(3 / comb(9, 3), abs=0.015))
    few = regions.view().explain("wire", by="region", within="1860")
    assert (few[1].shares, few.tests[0].p) == ((0, 1, 0), None)
    alone = regions.view().explain("wire", by="region", permute="usages")
    assert alone.periods == ("region=east", "region=north", "region=west")
    assert alone.tests[0].p < 0.01
    with pytest.raises(InputError, match="corpus has 1 value"):
        regions.view().explain("wire", by="corpus")


def test_many_words_give_one_tidy_table(regions, tmp_path):
    path = tmp_path / "table.csv"
    command = f"explain '{regions.path}' wire rare --by region --years 50 --csv '{path}'"
    table = regions.view().shares(["wire", "rare"], by="region", years=50)
    assert printed(command) == table.to_dict()
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(table) == 6 + 2 * 6
    assert {row["status"] for row in rows if row["word"] == "rare"} == {"not enough data"}
    (row,) = (row for row in rows if row["sense"] == "wire.2" and row["n"] != "0")
    assert (row["period"], row["value"], row["n"], row["share"]) == (
        PERIODS[1],
        "north",
        "15",
        "1.0",
    )
    assert float(row["low"]) == pytest.approx(0.025 ** (1 / 3), abs=0.05)
    assert "north" in run(command).stdout
    assert "are for one word" in run(f"{command} --name 1=metal").stderr


def test_without_words_the_table_has_those_with_senses_of_their_own(regions, tmp_path):
    table = regions.view().shares()
    assert {(row.word, row.sense) for row in table} == {("bread", "=loaf")}
    assert [row.period for row in table][:2] == ["1850..1851", "1852..1853"]
    table.save_csv(tmp_path / "table.csv")
    assert ",=loaf" not in (tmp_path / "table.csv").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="Name the words"):
        vector_store(tmp_path, with_a_new_sense()).view().shares()


def test_a_saved_sense_that_the_periods_lack_is_reported(tmp_path):
    view = vector_store(tmp_path, with_a_new_sense()).view()
    view.name_senses("wire", {2: "telegram"})
    _, absent = view.explain("wire", periods=PERIODS[:1])
    assert (absent.sense, absent.status, absent.shares) == ("telegram", "no lines", (0,))


def test_a_chart_shows_how_much_data_it_has(tmp_path):
    view = vector_store(tmp_path, lines(OLD, range(1847, 1898))).view()
    name = "a length of metal that has been drawn out into a thread"
    found = view.explain("wire", years=50, names={1: name})
    chart = found.figure()
    bars, intervals = chart.axes
    assert [text.get_text() for text in bars.texts] == ["n=3", "n=48"]
    assert bars.patches[1].get_width() == pytest.approx(4 * bars.patches[0].get_width())
    assert [ends[0, 1] for ends in intervals.collections[0].get_segments()] == list(found[0].low)
    assert [label.get_text() for label in intervals.get_xticklabels()] == ["1800–49", "1850–97"]
    assert chart.legends[0].get_texts()[0].get_text().split() == name.split()
    for each in (
        chart,
        view.timeline("wire").figure(),
        view.timeline("wire").figure(heat_map=True),
    ):
        each._repr_png_()
        drawn = each.get_tightbbox()
        assert 0.02 < drawn.x0 < drawn.x1 < each.get_figwidth()


def test_a_definition_that_fits_badly_is_reported(tmp_path):
    store = Store.create(tmp_path / "s", model="polyseme:fast", progress=False)
    unlabelled = [row | {"sense": None} for row in corpus()]
    store.index(write_jsonl(tmp_path / "usages.jsonl", unlabelled))
    (tmp_path / "senses.csv").write_text(
        "word,sense,definition\n"
        "bread,food,a food baked from flour and water\n"
        "plane,tree,a tall tree with broad leaves and peeling bark\n"
    )
    store.tag(dictionary=tmp_path / "senses.csv")
    statuses = {row.sense: row.status for row in store.view().shares(periods=["main"])}
    assert statuses == {"food": "ok", "tree": "fits badly"}


def test_a_sense_that_was_always_common_keeps_its_early_lines_though_it_has_drifted(tmp_path):
    early = lines(0.3 * OLD + 0.7 * NEW, range(1801, 1840, 2), noise=0.1)
    rows = lines(OLD, range(1800, 1900)) + early + lines(NEW, range(1841, 1900, 2))
    found = vector_store(tmp_path, rows).view().explain("wire", between=PERIODS, senses=2)
    assert (found[1].first_seen, found[1].counts, found.unsure) == ("1801", (25, 25), (0, 0))
