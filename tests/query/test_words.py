"""`words`: frequencies count the text that was read, and not the usages that were stored."""

import csv
from collections import Counter

import pytest
from click.testing import CliRunner
from support import MODEL, corpus

from polyseme import Store
from polyseme.cli import main
from polyseme.errors import NotFoundError

TEXTS = {
    "letter-1851.txt": "The cat saw the dog. The dog saw the moon. The moon set.",
    "letter-1858.txt": "A cat sat on the mat.",
    "letter-1902.txt": "The dog bit the dog. A dog ran.",
}


def counts_in(*names):
    return Counter(" ".join(TEXTS[name] for name in names).lower().replace(".", "").split())


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    """A store that keeps one usage of each of its four commonest words for each year."""
    folder = tmp_path_factory.mktemp("letters")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    store = Store.create(folder / "store", model=MODEL, layers=1, progress=False)
    store.index([folder / name for name in TEXTS], top=4, max_per_word=1)
    return store


def test_frequencies_are_those_of_the_text(letters):
    whole = counts_in(*TEXTS)
    early = counts_in("letter-1851.txt", "letter-1858.txt")
    late = counts_in("letter-1902.txt")
    words = letters.view().words(years=50)
    assert letters.view().usages("the", encoded=True).total == 3
    assert letters.view().usages("the").total == whole["the"]
    assert words.periods == ("1850..1899", "1900..1949")
    assert (words.tokens, words.tokens_by_period) == (whole.total(), (early.total(), late.total()))
    assert [row.word for row in words] == sorted(whole, key=lambda word: (-whole[word], word))
    for row in words:
        assert (row.count, row.counts) == (whole[row.word], (early[row.word], late[row.word]))
        assert row.per_million == pytest.approx(1e6 * whole[row.word] / whole.total())
        assert row.per_million_by_period[1] == pytest.approx(1e6 * late[row.word] / late.total())


def test_words_are_chosen_sorted_and_paged(letters):
    view = letters.view()
    page = view.words(sort="word", min_count=2, offset=1, limit=2)
    assert ([row.word for row in page], page.total) == (["cat", "dog"], 6)
    named = view.words(["Moon", "dog"], within="1900..")
    assert [(row.word, row.count) for row in named] == [("dog", 3), ("moon", 0)]
    assert view.words("MAT")[0].count == 1
    with pytest.raises(NotFoundError, match="no word 'mouse'"):
        view.words("mouse")
    assert view.words().periods == ("1850..1854", "1855..1859", "1900..1904")


def test_the_table_the_spreadsheet_and_the_data_frame_agree(letters, tmp_path):
    line = ["words", str(letters.path), "--period", "1902", "--csv", str(tmp_path / "words.csv")]
    shown = CliRunner().invoke(main, line, catch_exceptions=False).stdout
    assert ["dog", "5", "185,185.2", "375,000.0"] in map(str.split, shown.splitlines())
    with (tmp_path / "words.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    frame = letters.view().words(periods=["1902"]).to_pandas()
    assert rows == frame.astype(str).to_dict("records")
    assert (rows[1]["count 1902"], rows[1]["per_million 1902"]) == ("3", "375000.0")


def test_the_default_periods_are_those_of_a_timeline(shared_store):
    view = shared_store.view()
    periods = view.words().periods
    assert periods == ("1850..1859", "1860..1869", "1950..1959", "1960..1969")
    assert set(periods) >= {row.period for row in view.timeline("bank") if row.n}


def test_a_table_of_usages_has_counts_and_no_figure_per_million(shared_store):
    words = shared_store.view().words(periods=["new", "old"])
    expected = Counter((row["word"], row["grouping"]) for row in corpus())
    assert (words.periods, words.tokens) == (("new", "old"), None)
    for row in words:
        assert row.counts == (expected[row.word, "new"], expected[row.word, "old"])
        assert (row.per_million, row.per_million_by_period) == (None, (None, None))
    shown = CliRunner().invoke(main, ["words", str(shared_store.path)]).stdout
    assert "no figure per million" in shown
