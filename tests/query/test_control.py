"""`control` compares like with like, so that a shift in the mix of authors is no change."""

import itertools
import logging

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from support import separation, vector_store

from polyseme.errors import NotFoundError
from polyseme.query.change.significance import jackknife_interval

BETWEEN = {"between": ("old", "new")}
AXES = 6


def documents(word, author, side, vectors, **fields):
    """Return the rows of an array of shape (documents, usages, axes)."""
    return [
        {
            "word": word,
            "author": author,
            "grouping": side,
            "document": f"{author} {side} {number}",
            "vector": vector,
            **fields,
        }
        for number, document in enumerate(vectors)
        for vector in document
    ]


def draw(rng, mean, count, usages=2):
    """Draw documents that each have a topic of their own."""
    topics = 0.5 * rng.normal(size=(count, 1, AXES))
    return mean + topics + 0.5 * rng.normal(size=(count, usages, AXES))


def test_a_shift_in_the_mix_of_authors_is_no_change_and_a_planted_change_is(tmp_path):
    rng = np.random.default_rng(0)
    mix = {"Ames": (14, 3), "Bell": (6, 6), "Cole": (3, 14)}
    planted = {f"w{word}" for word in range(5)}
    rows = []
    for word in (f"w{word}" for word in range(205)):
        change = 1.5 * rng.choice([-1, 1], AXES) * (word in planted)
        for author, (old, new) in mix.items():
            style = 1 + 1.5 * rng.normal(size=AXES)
            rows += documents(word, author, "old", draw(rng, style, old))
            rows += documents(word, author, "new", draw(rng, style + change, new))
    view = vector_store(tmp_path, rows).view()
    options = {**BETWEEN, "test": True, "measure": "energy", "metric": "euclidean"}

    controlled = view.change(**options, control="author")
    unchanged = [row for row in controlled if row.word not in planted]
    assert np.mean([row.q < 0.05 for row in unchanged]) <= 0.01
    assert 0.02 < np.mean([row.p < 0.05 for row in unchanged]) < 0.09
    assert {row.word for row in controlled.rows[:5] if row.q < 0.05} == planted

    some = [row.word for row in unchanged[::10]]
    plain = view.change(some, **options, permute="documents")
    assert np.mean([row.q < 0.05 for row in plain]) > 0.75
    assert np.mean([row.score for row in unchanged]) < np.mean([row.score for row in plain]) / 4


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """Ames and Bell can be compared. Cole is on one side, Dale has one usage on the other."""
    rng = np.random.default_rng(1)
    sizes = {"Ames": (4, 2), "Bell": (2, 3), "Cole": (3, 0), "Dale": (2, 0), None: (2, 2)}
    rows = documents("wire", "Dale", "new", draw(rng, 0, 1, usages=1))
    for author, (old, new) in sizes.items():
        style = 2 * rng.normal(size=AXES)
        rows += documents("wire", author, "old", draw(rng, style, old).astype(np.float16))
        rows += documents("wire", author, "new", draw(rng, style + 0.4, new).astype(np.float16))
    rows += documents("lost", "Cole", "old", draw(rng, 0, 3))
    rows += documents("lost", "Ames", "new", draw(rng, 0, 3))
    return rows, vector_store(tmp_path_factory.mktemp("uneven"), rows).view()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("measure", ["apd", "match"])
def test_the_score_is_the_weighted_mean_of_each_values_own(uneven, measure, metric):
    _, view = uneven
    options = {**BETWEEN, "measure": measure, "metric": metric}
    own = [view.change("wire", **options, within=f"author={name}")[0] for name in ("Ames", "Bell")]
    weights = [8 * 4 / 12, 4 * 6 / 10]
    (row,) = view.change("wire", **options, control="author")
    for figure in ("score", "apd", "within_from", "within_to"):
        expected = np.average([getattr(each, figure) for each in own], weights=weights)
        assert getattr(row, figure) == pytest.approx(expected, rel=1e-4)
    assert (row.n_from, row.n_to, row.uncompared) == (12, 10, 6 + 5 + 8)


def comparable_vectors(rows, metric):
    """Return the vectors of Ames and Bell as `[author][period]`."""
    cells = {}
    for row in rows:
        if row["word"] == "wire":
            vector = row["vector"].astype(float)
            length = np.linalg.norm(vector) if metric == "cosine" else 1
            cells.setdefault((row["author"], row["grouping"]), []).append(vector / length)
    return [[np.array(cells[name, side]) for side in ("old", "new")] for name in ("Ames", "Bell")]


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_energy_and_means_are_those_of_periods_with_one_mix(uneven, metric):
    rows, view = uneven
    strata = comparable_vectors(rows, metric)
    weights = np.array([8 * 4 / 12, 4 * 6 / 10])
    weights /= weights.sum()

    def distances(first, second):
        return pdist(first, metric) if first is second else cdist(first, second, metric)

    def mean_distance(first, second):
        """Draw an author for each of two periods, and then two different usages."""
        table = [[distances(a[first], b[second]).mean() for b in strata] for a in strata]
        return weights @ table @ weights

    means = [weights @ [stratum[side].mean(axis=0) for stratum in strata] for side in (0, 1)]
    expected = {
        "energy": 2 * mean_distance(0, 1) - mean_distance(0, 0) - mean_distance(1, 1),
        "means": pdist(means, metric)[0],
    }
    for measure, score in expected.items():
        options = {"measure": measure, "metric": metric, "control": "author"}
        (row,) = view.change("wire", **BETWEEN, **options, test=True)
        assert row.score == pytest.approx(score, rel=1e-3)
        assert row.low <= row.score < row.high
        assert view.timeline("wire", periods=["old", "new"], **options)[1].score == row.score


def test_p_matches_an_exact_test_that_permutes_within_each_value(uneven):
    rows, view = uneven
    by_period = comparable_vectors(rows, "euclidean")
    strata = [np.concatenate(sides).reshape(-1, 2, AXES) for sides in by_period]

    def statistic(*chosen):
        pairs = zip(strata, map(list, chosen), strict=True)
        return separation(*((own[old], np.delete(own, old, axis=0)) for own, old in pairs))

    every = itertools.product(*(itertools.combinations(range(n), k) for n, k in [(6, 4), (5, 2)]))
    observed = statistic((0, 1, 2, 3), (0, 1))
    exact = np.mean([statistic(*chosen) >= observed for chosen in every])
    options = {**BETWEEN, "control": "author", "metric": "euclidean", "test": True}
    found = [view.change("wire", **options, seed=seed)[0].p for seed in range(20)]
    assert np.mean(found) == pytest.approx(exact, rel=0.15)

    options = {"periods": ["old", "new"], "control": "author"}
    assert view.timeline("wire", **options).change_point.least_p == pytest.approx(1 / (15 * 10))


def test_what_cannot_be_compared_is_reported(uneven, caplog):
    _, view = uneven
    scan = view.change(**BETWEEN, control="author")
    assert [row.word for row in scan] == ["wire"]
    assert (scan.control, scan.uncompared, scan.uncompared_words) == ("author", 19 + 12, 1)

    with caplog.at_level(logging.WARNING):
        (row,) = view.change("lost", **BETWEEN, control="author")
    assert (row.status, row.score) == ("not enough data", None)
    assert "That leaves none of 12 usages" in caplog.text
    assert view.timeline("lost", control="author").status == "not enough data"
    assert view.explain("lost", control="author").status == "not enough data"
    with pytest.raises(NotFoundError, match=r"that can be compared\. `control='document'`"):
        view.change(**BETWEEN, control="document")
    with pytest.raises(NotFoundError, match="no column 'writer'"):
        view.change(**BETWEEN, control="writer")


def test_a_document_of_several_speakers_is_permuted_whole(tmp_path):
    rng = np.random.default_rng(0)
    rows = []
    for word, side in itertools.product(range(60), ("old", "new")):
        for sitting, topic in enumerate(rng.normal(size=(8, AXES))):
            for party in range(4):
                vectors = party + topic + 0.1 * rng.normal(size=(1, 1, AXES))
                rows += documents(f"w{word}", party, side, vectors, document=f"{side} {sitting}")
    view = vector_store(tmp_path, rows).view()
    found = view.change(**BETWEEN, control="author", test=True, metric="euclidean")
    assert np.mean([row.p < 0.05 for row in found]) < 0.15


@pytest.mark.parametrize("measure", ["apd", "means"])
def test_the_interval_covers_the_truth(measure):
    rng = np.random.default_rng(0)
    pairs = cdist(draw(rng, 0, 1500, 1)[:, 0], draw(rng, 1, 1500, 1)[:, 0])
    truth = {"apd": pairs.mean(), "means": np.sqrt(AXES)}[measure]
    sizes = [(0, 0, 20), (1, 0, 5), (0, 1, 6), (1, 1, 25)]  # author, period and documents
    values = np.repeat([author for author, _, _ in sizes], [2 * count for _, _, count in sizes])
    covered = 0
    for _ in range(100):
        drawn = [draw(rng, 9 * author + period, count) for author, period, count in sizes]
        vectors = np.concatenate(drawn).reshape(-1, AXES).astype(np.float32)
        starts = np.arange(len(vectors)) % 2 == 0
        low, high = jackknife_interval(vectors, 50, starts, "euclidean", measure, values)
        covered += low < truth < high
    assert 88 <= covered <= 99


def test_a_timeline_finds_the_change_and_not_the_succession_of_authors(tmp_path):
    rng = np.random.default_rng(0)
    careers = {"Ames": range(0, 2), "Bell": range(0, 4), "Cole": range(2, 6), "Dale": range(2, 6)}
    rows = []
    for author, decades in careers.items():
        style = 4 * rng.normal(size=AXES)
        for decade in decades:
            vectors = draw(rng, style + 1.5 * (decade == 5), 6)
            rows += documents("wire", author, decade, vectors, date=str(1800 + 10 * decade))
    view = vector_store(tmp_path, rows).view()
    options = {"years": 10, "metric": "euclidean"}
    assert view.timeline("wire", **options).change_point.after != "1850..1859"

    timeline = view.timeline("wire", **options, control="author")
    assert timeline.change_point.after == "1850..1859"
    assert timeline.change_point.p < 0.01
    assert np.argmax([row.step for row in timeline.rows[1:]]) + 1 == 5
    # No author of the first decade is left in the last two.
    assert [row.score is None for row in timeline] == [False] * 4 + [True] * 2
    assert timeline.distances[0][5] is None
    timeline.save_page(tmp_path / "page.html")
    assert "Compared within each value of author." in (tmp_path / "page.html").read_text("utf-8")


def test_shares_of_senses_are_those_of_one_mix(tmp_path):
    senses = 5 * np.eye(2, AXES)
    usages = {  # of each sense
        ("Ames", "old"): (27, 3),
        ("Ames", "new"): (5, 5),
        ("Bell", "old"): (2, 8),
        ("Bell", "new"): (8, 32),
        ("Cole", "new"): (0, 7),
    }
    rows = []
    for (author, side), counts in usages.items():
        rows += documents("wire", author, side, np.repeat(senses, counts, axis=0)[:, None])
    view = vector_store(tmp_path, rows).view()
    explanation = view.explain("wire", **BETWEEN, senses=2, control="author")
    weights = [30 * 10 / 40, 10 * 40 / 50]
    expected = [np.average(shares, weights=weights) for shares in ([0.1, 0.8], [0.5, 0.8])]
    assert explanation[0].counts == (11, 37)
    assert explanation[0].shares == pytest.approx(expected)
    assert explanation.uncompared == 7


def test_p_does_not_depend_on_the_name_of_a_minor_speaker(tmp_path):
    def p_with(minor):
        rng = np.random.default_rng(0)
        rows = []
        for side, mean in (("old", 1), ("new", -1)):
            main = documents("bank", "Narrator", side, draw(rng, mean, 12, usages=6))
            asides = main[::6] if side == "old" else main[:2]
            rows += [*main, *(row | {"author": minor} for row in asides)]
        view = vector_store(tmp_path, rows, name=minor).view()
        return view.change("bank", control="author", test=True, **BETWEEN)[0].p

    assert p_with("Anna") == p_with("Zoe") < 0.01
