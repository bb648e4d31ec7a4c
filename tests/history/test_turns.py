"""The error rates and the power of `discover`, on made-up words whose history is known."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster
from scipy.stats import fisher_exact
from sklearn.metrics import adjusted_rand_score
from support import vector_store

from polyseme.query.distances import unit
from polyseme.query.history.screening import rates_by_shuffles
from polyseme.query.senses import clusters

AXES = 5 * np.eye(4)
WORDS = [f"w{letter}rd" for letter in "abcdefghijkl"]


def history(documents, share, seed=0, words=WORDS):
    """Draw each word's lines. A document is (year, lines, fields), and keeps to a topic."""
    rng = np.random.default_rng(seed)
    rows = []
    for word in words:
        topics = {}
        for number, (year, length, fields) in enumerate(documents):
            topic = topics.setdefault(fields.get("author", number), rng.random())
            for line in range(length):
                sense = int(topic < share(word, year) and rng.random() < 0.8)
                text = f"Line {line} of text {number} has [{word}] as {sense}."
                where = {"date": str(year), "document": f"text {number}"}
                vector = rng.normal(AXES[sense], 0.3)
                rows.append({"word": word, "marked": text, "vector": vector} | where | fields)
    return rows


def texts(years, length, **fields):
    return [(year, length, fields) for year in years]


BOOKS_AND_NOTES = texts(range(1800, 1815), 20) + texts(range(1900, 1990), 1)
UNCHANGED = {
    "books, then notes": BOOKS_AND_NOTES,
    "a few notes, then books": texts(range(1800, 1812), 1) + texts(range(1900, 1930), 12),
    "authors take turns": [
        text
        for author in range(8)
        for text in texts(range(1800 + 10 * author, 1810 + 10 * author), 3, author=f"A{author}")
    ],
}


@pytest.mark.parametrize("documents", UNCHANGED.values(), ids=UNCHANGED)
def test_nothing_is_found_where_nothing_changed(tmp_path, documents):
    found = vector_store(tmp_path, history(documents, lambda *_: 0.2)).view().discover()
    assert (found.status, found.tested, found.rows) == ("ok", len(WORDS), ())


def test_a_change_is_found_between_books_and_notes(tmp_path):
    def share(word, year):
        return 0.7 * (year >= 1900) if word in WORDS[:4] else 0.2

    view = vector_store(tmp_path, history(BOOKS_AND_NOTES, share)).view()
    for between in (None, ("..1899", "1900..")):
        assert {row.word for row in view.discover(between=between)} == set(WORDS[:4])


def test_a_word_that_spreads_with_all_its_senses_has_gained_none(tmp_path):
    rows = history(texts(range(1800, 1900), 1), lambda *_: 0.3, words=WORDS[:8])
    rare_at_first = [row for row in rows if row["date"] >= "1860" or row["date"][-1] in "05"]
    filler = history(texts(range(1800, 1900), 10), lambda *_: 0, words=["bread"])
    assert not vector_store(tmp_path, rare_at_first + filler).view().discover()


def test_a_reprint_is_no_second_witness(tmp_path):
    rows = history(texts(range(1800, 1830), 12), lambda _, year: year == 1829, words=["wire"])
    book = [row for row in rows if row["date"] == "1829"]
    rows += [
        row | {"date": str(year), "document": f"edition of {year}"}
        for year in range(1830, 1845)
        for row in book
    ]
    assert not vector_store(tmp_path, rows).view().discover()


@pytest.mark.parametrize("late", [5, 12])
def test_q_covers_the_reported_sense_and_not_the_others(tmp_path, late):
    rng = np.random.default_rng(0)
    senses = [0] * 65 + [1] * 34 + [2] + [0] * 30 + [1] * (70 - late) + [2] * late
    rows = [
        {"word": "crane", "date": str(1850 + n // 100), "document": f"text {n}"}
        | {"vector": rng.normal(AXES[sense], 0.3)}
        for n, sense in enumerate(senses)
    ]
    found = vector_store(tmp_path, rows).view().discover()
    fisher = fisher_exact([[1, 99], [late, 100 - late]]).pvalue
    assert [row.gained[0].n_to for row in found] == [late] * int(fisher < 0.05)
    assert all(row.p == pytest.approx(fisher, abs=0.01) for row in found)


def test_q_is_the_least_rate_of_false_discoveries_at_any_lower_level():
    rng = np.random.default_rng(0)
    shuffled = rng.exponential(size=(40, 99))
    real = np.append(rng.exponential(size=30), 3 + rng.exponential(size=10))
    rates = {level: ((shuffled >= level).sum() + 1) / 100 / (real >= level).sum() for level in real}
    expected = [min(rate for level, rate in rates.items() if level <= own) for own in real]
    assert rates_by_shuffles(real, shuffled) == pytest.approx(np.minimum(expected, 1), abs=2e-3)
    # Words without any evidence are no discoveries, and so make nothing likelier.
    padded = rates_by_shuffles(np.pad(real, (0, 900)), np.pad(shuffled, [(0, 900), (0, 0)]))
    assert padded.tolist() == [*rates_by_shuffles(real, shuffled), *[1] * 900]


@pytest.mark.parametrize("cut", [0.05, 0.4, 0.8, 2])
def test_a_tree_is_cut_as_scipy_cuts_it(cut):
    points = unit(np.random.default_rng(0).normal(size=(200, 3)) * [4, 1, 1]).astype(np.float32)
    tree = clusters._tree(points)
    assert adjusted_rand_score(fcluster(tree, cut, "distance"), clusters._branches(tree, cut)) == 1


KINDS = {
    "meaning": ("He bent the [wire] {}.", "She sent the [wire] {}.", 1),
    "word class": ("He bent the [wire] {}.", "Then we shall [wire+] {}.", 1),
    "phrase": ("He bent the [wire] {}.", "She is a live [wire] {}.", 1),
    "dialect": ("He bent the [wire] {}.", "Ah niver seed the [wire] {}.", 1),
    "wording": ("He bent the [wire] {}.", "He twisted the [wire] {}.", 0.4),
}


def test_each_kind_of_change_is_named_and_ranked(tmp_path):
    rng = np.random.default_rng(0)
    endings = ["today", "again", "at once", "for him", "quickly", "in haste"]
    words = dict(zip(["wire", "cable", "post", "mail", "plug"], reversed(KINDS), strict=True))
    rows = []
    for word, kind in words.items():
        old, new, part = KINDS[kind]
        for year in range(1800, 1840):
            uses = [(old, AXES[0]), (new, part * AXES[1] + (1 - part) * AXES[0])]
            for text, centre in uses[: 1 + (year >= 1820)]:
                text = text.replace("wire", word).replace("+", "s" * (year % 2))
                text = text.format(f"{rng.choice(endings)} in {year}")
                where = {"date": str(year), "document": f"text {year}"}
                rows.append(
                    {"word": word, "marked": text, "vector": rng.normal(centre, 0.1)} | where
                )
    found = vector_store(tmp_path, rows).view().discover()
    assert [(row.kind, words[row.word]) for row in found] == [(kind, kind) for kind in KINDS]


@pytest.mark.parametrize("comes_late", [True, False])
def test_a_part_without_a_gap_is_a_sense_only_if_it_comes_in_time(
    tmp_path, monkeypatch, comes_late
):
    rng = np.random.default_rng(0)
    angles = np.sort(rng.normal(0, 0.45, 190))
    years = 1800 + rng.integers(0, 60, len(angles))
    if comes_late:
        years[angles > 0.3] = 1840 + rng.integers(0, 20, np.sum(angles > 0.3))
    rows = [
        {"word": "flat", "date": str(year), "document": f"text {year}"}
        | {"vector": rng.normal([np.cos(angle), np.sin(angle), 0, 0], 0.02)}
        for angle, year in zip(angles, years, strict=True)
    ]
    view = vector_store(tmp_path, rows).view()
    monkeypatch.setattr(clusters, "SENSE", view.info().method)  # so that its lines are linked
    found = view.discover()
    explained = view.explain("flat")
    assert (len(found), len(explained)) == (comes_late, 1 + comes_late)
    for (gained,) in (row.gained for row in found):
        assert gained.sense == explained[1].sense
        assert "1840" <= gained.when < "1845"
        assert view.usages("flat", sense=gained.sense).total >= explained[1].n > 40


def test_authors_who_wrote_all_along_hide_no_change_and_make_none(tmp_path):
    documents = [(year, 3, {"author": f"A{year % 6}"}) for year in range(1800, 1860)]
    rows = history(documents, lambda word, year: year >= 1830 if word == WORDS[0] else 0.3)
    (row,) = vector_store(tmp_path, rows).view().discover()
    assert (row.word, row.gained[0].when) == (WORDS[0], "1830")


def test_a_control_of_many_values_has_as_many_shuffles_as_fit(tmp_path, monkeypatch):
    documents = [(1800 + n // 2, 2, {"user": f"U{n % 60}"}) for n in range(120)]
    rows = history(documents, lambda _, year: year >= 1830, words=["wire"])
    monkeypatch.setattr("polyseme.query.change.chronology._MOST_SIDES", 120 * 16 * 99)
    (row,) = vector_store(tmp_path, rows).view().discover(control="user")
    assert (row.gained[0].when, row.p) == ("1830", 1 / 100)


def test_a_few_late_lines_of_a_fading_word_lose_it_no_sense(tmp_path):
    rng = np.random.default_rng(0)
    early = [(1800 + n // 4, n % 6 == 0) for n in range(240)]
    late = [(1860 + 5 * n, False) for n in range(12)]  # which Fisher's test gives a p of .2
    rows = [
        {"word": "chaise", "date": str(year), "document": f"text {year}"}
        | {"vector": rng.normal(AXES[int(sense)], 0.3)}
        for year, sense in early + late
    ]
    rows += [
        {"word": "the", "date": str(year), "document": f"text {year}", "vector": AXES[2]}
        for year in range(1860, 1920)
        for _ in range(4)
    ]
    found = vector_store(tmp_path, rows).view().discover(between=("..1859", "1860.."))
    assert (found.tested, found.rows) == (1, ())
