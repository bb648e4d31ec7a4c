import csv

import numpy as np
import pytest
from support import browser_page, exported, vector_store

from polyseme import PolysemeError

NASTY = '=1+1 <img src=x onerror="document.title=1"> </script>'


@pytest.fixture
def nasty(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"word": "w", "marked": f"{NASTY} {n} [w]", "id": f"-{n}a", "document": f"@{NASTY}"}
        | {"grouping": f"{NASTY}{n % 2}", "vector": np.eye(4)[n % 2] + 0.1 * rng.normal(size=4)}
        for n in range(20)
    ]
    return vector_store(tmp_path, rows)


def test_senses_their_shares_and_sentences(shared_store):
    found = shared_store.view("full").explain("mouse", between=("old", "new"))
    animal, device = sorted(found, key=lambda row: row.typical[0].sense)
    assert (found.periods, found.counts) == (("old", "new"), (12, 12))
    assert (animal.shares, device.counts) == ((0.75, 0.25), (3, 9))
    assert {"cat", "barn"} < set(animal.context_words)
    assert [(u.date, u.document) for u in device.earliest] == [
        ("1850", "book 0"),
        ("1851", "book 1"),
    ]
    rows, vectors = exported(shared_store)
    animals = [n for n, row in enumerate(rows) if row["sense"] == "animal"]
    units = vectors[animals] / np.linalg.norm(vectors[animals], axis=1, keepdims=True)
    assert animal.typical[0].id == rows[animals[np.argmax(units @ units.mean(axis=0))]]["id"]


@pytest.mark.parametrize("senses", [1, 2, 3, 5])
def test_the_number_of_senses_comes_from_the_data(tmp_path, senses):
    noise = np.random.default_rng(0).normal(size=(200, 16)) * np.linspace(0.05, 0.2, 16)
    rows = [{"word": "w", "vector": np.eye(16)[n % senses] + v} for n, v in enumerate(noise)]
    view = vector_store(tmp_path, rows).view()
    sizes = sorted(np.bincount(np.arange(200) % senses), reverse=True)
    assert [row.n for row in view.explain("w")] == sizes
    assert len(view.explain("w", senses=4)) == 4


@pytest.mark.parametrize("name", ["senses.csv", "senses.jsonl"])
def test_an_export_gives_labels_as_labels_and_guesses_as_none(store, empty_store, tmp_path, name):
    store.label({line.id: None for line in store.view().usages("plane")} | {"aircraft-0": "jet"})
    assert store.view().explain("plane").save_usages(tmp_path / name) == 24
    assert "plane.2" in (tmp_path / name).read_text(encoding="utf-8-sig")
    assert store.label(tmp_path / name).labelled == 1
    assert empty_store.index(tmp_path / name).added == 24
    for each in (store, empty_store):
        lines = each.view().usages("plane")
        assert {line.id: line.sense for line in lines if line.sense} == {"aircraft-0": "jet"}
        assert not any(line.tag or "polyseme.tag" in line.metadata for line in lines)


def test_the_csv_holds_no_formula_and_still_reads_back(nasty, tmp_path):
    nasty.view().explain("w").save_usages(tmp_path / "senses.csv")
    with (tmp_path / "senses.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert {row["text"][int(row["start"]) : int(row["end"])] for row in rows} == {"w"}
    with (tmp_path / "filled.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"sense": "mine"} for row in rows)
    assert nasty.label(tmp_path / "filled.csv").labelled == 20


def test_pages_stand_alone_and_keep_text_as_text(nasty, tmp_path):
    results = (
        nasty.view().explain("w"),
        nasty.view().timeline("w"),
        nasty.view().timeline("w", min_count=99),
    )
    with browser_page(400) as (page, requests):
        for number, result in enumerate(results):
            path = tmp_path / f"{number}.html"
            result.save_page(path)
            page.goto(path.as_uri())
            assert NASTY in page.inner_text("body")
            assert page.locator("img, script").count() == 0
            assert page.locator("svg").count() == (1, 2, 0)[number]
            assert page.evaluate("document.documentElement.scrollWidth") == 400
        assert len([url for url in requests if not url.startswith("data:")]) == 3


def test_too_few_usages_and_mistakes(shared_store, tmp_path):
    view = shared_store.view()
    few = view.explain("bread", between=(1850, 1961))
    assert (few.status, few.counts, few.rows) == ("not enough data", (1, 1), ())
    with pytest.raises(PolysemeError, match="none to export"):
        few.save_usages(tmp_path / "senses.csv")
    with pytest.raises(PolysemeError, match="senses 1, 2, and no 3"):
        view.explain("plane", names={3: "tool"})


def test_earliest_goes_by_day_and_puts_the_undated_last(tmp_path):
    dates = [None, "1850-03", "-44", "1850-01-02", "900", "1850"]
    rows = [{"word": "w", "date": date, "vector": [1, 0]} for date in dates]
    (sense,) = vector_store(tmp_path, rows).view().explain("w", periods=["main"], examples=6)
    found = [usage.date for usage in sense.earliest]
    assert found == ["-44", "900", "1850", "1850-01-02", "1850-03", None]
