"""Tests stay sound where documents differ in length, share an author, or repeat each other."""

from pathlib import Path

import numpy as np
import pytest
from support import run, vector_store

from polyseme import Store
from polyseme.query.change.significance import (
    PermutationTest,
    count_exceedances,
    jackknife_interval,
)
from polyseme.query.units import are_reprints, units_of
from polyseme.store.counts import Catalogue

AXES = 16
TESTED = {"between": ("1800", "1900"), "test": True, "measure": "energy"}


def period(rng, documents, usages, shift=0):
    """Draw documents whose topics have a tenth of the variance."""
    topics = rng.normal(0, 0.1**0.5, (documents, 1, AXES)) + shift * np.eye(AXES)[0]
    return topics + rng.normal(0, 0.9**0.5, (documents, usages, AXES))


def flattened(periods):
    vectors = np.concatenate([own.reshape(-1, AXES) for own in periods], dtype=np.float32)
    starts = np.concatenate([np.arange(own[..., 0].size) % own.shape[1] == 0 for own in periods])
    return vectors, np.array([own[..., 0].size for own in periods]), starts


def share_significant(design, words=100):
    rng = np.random.default_rng(0)
    drawn = (flattened([period(rng, *own) for own in design]) for _ in range(words))
    exceedances = count_exceedances([PermutationTest.of(*own, [0]) for own in drawn], 199, 0)
    return np.mean(np.array(exceedances) < 10)


@pytest.mark.parametrize(
    "design",
    [
        [(4, 40), (400, 1)],
        [(10, 30), (1000, 1)],
        [(5, 1), (100, 30)],
        [(3, 40), (40, 5), (200, 1), (5, 1)],
    ],
)
def test_documents_of_other_lengths_are_no_change(design):
    assert share_significant(design) < 0.1


def test_longer_documents_hide_no_change():
    short = share_significant([(40, 2), (40, 2, 0.7)])
    assert share_significant([(40, 20), (40, 2, 0.7)]) > short > 0.4
    assert share_significant([(10, 30), (200, 1, 0.7)]) > 0.7


@pytest.mark.parametrize("design", [[(4, 40), (400, 1)], [(10, 30), (300, 1)], [(5, 1), (40, 20)]])
@pytest.mark.parametrize(("measure", "truth"), [("apd", 1), ("energy", 0)])
def test_the_interval_covers_the_truth_whatever_the_lengths(design, measure, truth):
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(60):
        vectors, counts, starts = flattened([period(rng, *own) for own in design])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        low, high = jackknife_interval(vectors, counts[0], starts, "cosine", measure)
        covered += low <= truth < high
    assert covered >= 52


def test_books_against_articles_differ_in_no_sense(tmp_path):
    rng = np.random.default_rng(0)
    rows = []
    for word in range(20):
        for genre, documents, usages in (("book", 4, 40), ("news", 200, 1)):
            for document, share in enumerate(rng.beta(0.6, 3, documents)):
                fields = {"word": f"w{word}", "genre": genre, "document": f"{genre} {document}"}
                for sense in (rng.random(usages) < share).astype(int):
                    rows.append(fields | {"vector": np.eye(2)[sense], "sense": "ab"[sense]})
    view = vector_store(tmp_path, rows).view()
    found = [view.explain(f"w{word}", by="genre", examples=0).tests[0].p for word in range(20)]
    assert sum(p < 0.05 for p in found) <= 2


@pytest.fixture(scope="module")
def idiolects(tmp_path_factory):
    """Four authors have styles of their own, and each has eight works in two half-centuries."""
    rng = np.random.default_rng(0)
    rows = []
    for author, years in enumerate([(1800, 1850), (1800, 1850), (1900, 1950), (1900, 1950)]):
        style = rng.normal(size=AXES)
        for work, vectors in enumerate(style + period(rng, 8, 3)):
            fields = {"word": "wire", "author": f"a{author}", "document": f"{author} {work}"}
            fields |= {"date": years[work % 2], "town": years[0]}
            rows += [fields | {"vector": vector} for vector in vectors]
    return vector_store(tmp_path_factory.mktemp("idiolects"), rows)


def test_an_authors_works_are_one_piece_of_evidence(idiolects, caplog):
    view = idiolects.view()
    (by_documents,) = view.change(**TESTED, permute="documents")
    assert (by_documents.p < 0.01, by_documents.flags, caplog.text) == (True, (), "")
    (row,) = view.change(**TESTED)
    assert (row.p > 0.25, row.flags, row.documents_from) == (True, ("few documents",), 8)
    assert row.high - row.low > by_documents.high - by_documents.low
    assert "so few authors" in caplog.text
    assert "`permute='documents'`" in caplog.text

    assert view.timeline("wire", years=50).change_point.p > 0.2
    assert view.timeline("wire", years=50, permute="documents").change_point.p < 0.01
    for command in ("timeline {} wire --years 50", "explain {} wire --by town --senses 2"):
        answer = " ".join(run(command.format(f"'{idiolects.path}'")).output.split())
        assert "too few authors" in answer
        assert "--permute documents" in answer


def test_documents_are_the_units_where_authors_are_compared(idiolects):
    (row,) = idiolects.view().change(between=("author=a0", "author=a1"), test=True)
    assert (row.p < 0.01, row.flags) == (True, ())


@pytest.mark.parametrize(
    ("column", "authors", "units"),
    [
        ("Author", ["Ames", "Ames", "Bell", "Bell"], 2),
        ("author-name", ["Ames", "Bell", "Anonymous", "Anonymous"], 4),
        ("creator", ["Ames", "Bell", "N/A", "N/A", "[unknown]", "[unknown]", None, None], 8),
        ("speaker", ["Nan Ames", "Nan Ames", "Bell"], 2),
        ("author", ["Ames", "Ames", "Ames"], 3),
        ("author-gender", ["F", "F", "M", "M"], 4),
    ],
)
def test_who_counts_as_an_author(tmp_path, column, authors, units):
    rows = [
        {"word": "wire", "vector": [number, 1], "document": f"d{number}", column: author}
        for number, author in enumerate(authors)
    ]
    snapshot = vector_store(tmp_path, rows)._handle.snapshot()
    every = np.arange(len(rows))
    found = units_of(snapshot, every, "authors")
    assert len(set(found)) == units
    assert units_of(snapshot, every[-1:], "authors") == found[-1]
    assert set(units_of(Catalogue.beside(snapshot), every, "authors")) == set(found)


def test_the_speakers_of_one_debate_stay_together(tmp_path):
    fields = [{"document": f"d{n // 3}", "speaker": f"s{n % 3}"} for n in range(6)]
    rows = [own | {"word": "wire", "vector": [n, 1]} for n, own in enumerate(fields)]
    snapshot = vector_store(tmp_path, rows)._handle.snapshot()
    assert len(set(units_of(snapshot, np.arange(6), "authors"))) == 2


def test_reprints_add_no_evidence_and_a_stand_in_text_is_no_reprint(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"word": "wire", "marked": "[wire]", "vector": vector, "date": date, "document": name}
        for date, shift in (("1800", 0), ("1900", 1))
        for work, vectors in enumerate(period(rng, 5, 3, shift))
        for name in [f"{date} {work}"]
        for vector in vectors
    ]
    reprints = [
        row | {"document": f"{copy} {row['document']}", "date": "1900"}
        for copy in range(9)
        for row in rows[:3] + rows[-3:]
    ]
    reprints = [row | {"document": f"copy {row['document']}"} for row in reprints]
    (alone,) = vector_store(tmp_path, rows, "alone").view().change(**TESTED)
    (row,) = vector_store(tmp_path, rows + reprints).view().change(**TESTED)
    assert (row.n_to, row.p) == (alone.n_to + len(reprints), alone.p)
    assert alone.p < 0.9
    assert row.low <= alone.low < alone.high <= row.high


@pytest.mark.parametrize("dates", [("1800", "1900"), ("1700", "1800", "1900")])
def test_a_period_of_reprints_shows_no_change(tmp_path, dates):
    vectors = np.random.default_rng(0).normal(size=(6, AXES))
    rows = [
        {"word": "wire", "marked": "[wire]", "vector": own, "date": date, "document": f"{date} {n}"}
        for date in dates
        for n, own in enumerate(vectors)
    ]
    view = vector_store(tmp_path, rows).view()
    (row,) = view.change("wire", **TESTED)
    assert (row.p, row.low) == (1, None)
    assert view.timeline("wire", periods=["1800", "1900"], min_count=2).change_point.p == 1


def test_a_reprint_is_a_stretch_of_an_earlier_document(archive, monkeypatch):
    monkeypatch.setattr("polyseme.query.units._WORTH_A_FILE", 0)

    def story(name, count):
        return [f"The bank of {name} had {number} boats." for number in range(count)]

    wire = story("Ware", 8)
    misread = [*wire[:3], "The bank of Wane had 3 boats.", *wire[4:]]
    formula = "God save the bank."
    texts = {
        "a_1900": [*story("Ely", 6), formula, *story("Rye", 6), *misread, *story("Hull", 6)],
        "b_1850": [formula, *story("Bath", 3), *wire],
    }
    for name, sentences in texts.items():
        Path(f"{name}.txt").write_text(" ".join(sentences))
    archive.index([f"{name}.txt" for name in texts])
    are_reprints(Store.open(archive.path)._handle.snapshot(), np.arange(1))  # fills the cache
    snapshot = archive._handle.snapshot()
    rows = snapshot.vocabulary.rows("bank")
    found = snapshot.usages(rows[are_reprints(snapshot, rows)])
    assert {usage.date for usage in found} == {"1900"}
    assert set(misread[1:-1]) <= {usage.text for usage in found} <= set(misread)
