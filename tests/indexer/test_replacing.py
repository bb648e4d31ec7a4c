"""What a rerun reads again, and what it may take out."""

import json
from pathlib import Path

import pytest
from archives import labels_set_aside
from click.testing import CliRunner
from support import contents, exported, usage, write_jsonl

from polyseme import Store
from polyseme.cli import main
from polyseme.errors import InputError
from polyseme.readers.sources import Source


@pytest.fixture
def store(tmp_path):
    (tmp_path / "in").mkdir()
    return Store.create(tmp_path / "store", model="none", progress=False)


def write(path, ids, word="bank"):
    rows = [
        usage(f"The [{word}] number {n} of {path.stem}.", id=name, vector=[1, n])
        for n, name in enumerate(ids)
    ]
    return write_jsonl(path, rows)


@pytest.mark.parametrize(
    ("ids", "word"),
    [
        (["1.45E+18"] * 4, "bank"),  # as a spreadsheet saves long numbers
        (["a0", "a0", "a1", "a1"], "bank"),
        (["b0", "b1", "b2", "b3"], "bank"),  # the other file's
        (["a0", "a1", "a2", "a3"], "\ufffd\ufffd\ufffd"),  # saved in the wrong encoding
    ],
)
def test_a_new_version_is_judged_by_what_would_be_stored(store, tmp_path, ids, word):
    write(tmp_path / "in/a.jsonl", ["a0", "a1", "a2", "a3"])
    write(tmp_path / "in/b.jsonl", ["b0", "b1", "b2", "b3"])
    store.index(tmp_path / "in")
    store.label({"a0": "money"})
    before = contents(store)
    write(tmp_path / "in/0-fresh.jsonl", ["c0", "c1", "c2", "c3", "c4"])
    write(tmp_path / "in/a.jsonl", ids, word)
    is_rounded = ids[0] == "1.45E+18"
    cause = "lost its last digits" if is_rounded else r"Nothing was replaced, as .*a\.jsonl"
    with pytest.raises(InputError, match=cause):
        store.index(tmp_path / "in/0-fresh.jsonl", tmp_path / "in/a.jsonl", replace=True)
    assert contents(store) == before


def test_many_words_in_one_good_row_do_not_outweigh_the_bad_rows(archive, tmp_path):
    path = write_jsonl(tmp_path / "u.jsonl", [{"text": "The tide rose over the wall."}] * 3)
    archive.index(path)
    path.write_text(path.read_text().replace("}\n", "\n", 2))
    with pytest.raises(InputError, match="Nothing was replaced"):
        archive.index(path, replace=True)


def test_a_replacement_says_how_many_labels_went(store, tmp_path, caplog):
    path = write(tmp_path / "in/a.jsonl", "abcd")
    store.index(path)
    store.label({"a": "money", "d": "shore"})
    result = store.index(write(path, "abcc"), replace=True)
    assert (result.added, result.skipped, result.replaced) == (0, 1, 1)
    assert "Set aside 1 label" in caplog.text
    assert labels_set_aside(store) == {("The bank number 3 of a.", "shore")}
    assert [row["sense"] for row in exported(store)[0]] == ["money", None, None]


def test_label_reports_the_senses_that_it_overwrites(store, tmp_path, caplog):
    store.index(write(tmp_path / "in/a.jsonl", "abcd"))
    assert store.label({"a": "money", "b": "money", "c": "money"}).labelled == 3
    assert not caplog.text
    (tmp_path / "senses.csv").write_text("id,sense\na,money\nb,river\nd,river\n")
    run = CliRunner().invoke(
        main, ["label", str(store.path), str(tmp_path / "senses.csv"), "--json"]
    )
    assert json.loads(run.stdout) == {"labelled": 3, "changed": 1}
    assert "b from money to river" in run.stderr
    assert store.label({"c": None}).changed == 1


@pytest.fixture
def files_read(monkeypatch):
    names = []
    read = Source.read

    def note_and_read(source, dialect, **options):
        names.append(source.name)
        return read(source, dialect, **options)

    monkeypatch.setattr(Source, "read", note_and_read)
    return names


def test_a_file_is_read_once_whatever_the_targets(archive, files_read):
    Path("in/a.txt").write_text("A bank, a bank.")
    Path("in/b.txt").write_text("A kite, a kite.")
    added = [archive.index("in", targets=[word]).added for word in ("bank", "bank", "kite")]
    assert (added, files_read) == ([2, 0, 2], ["a.txt", "b.txt"])


def test_a_file_without_a_target_may_be_copied_and_used_again(store, tmp_path, caplog):
    write(tmp_path / "in/a.jsonl", "ab")
    barren = write(tmp_path / "in/b.jsonl", "cd", "kite")
    store.index(tmp_path / "in", targets=["bank"])
    (tmp_path / "in/c.jsonl").write_bytes(barren.read_bytes())
    write(barren, "ef")
    assert store.index(tmp_path / "in", targets=["bank"]).added == 2
    assert [row["id"] for row in exported(store)[0]] == list("abef")
    assert not caplog.text


def test_a_moved_file_still_takes_corrected_options(store, tmp_path):
    rows = [usage("The [tide]", date="3/4/1850", vector=[1, 2])]
    store.index(write_jsonl(tmp_path / "in/a.jsonl", rows), date_order="mdy")
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    for replace in (False, True):
        store.index(moved, date_order="dmy", replace=replace)
    assert [row["date"] for row in exported(store)[0]] == ["1850-04-03"]


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_copy_of_another_file_replaces_nothing(store, tmp_path, ending):
    changed = write(tmp_path / "in/a.jsonl", "abcd")
    other = write(tmp_path / "in/b.jsonl", "efgh")
    store.index(tmp_path / "in")
    before = contents(store)
    changed.write_text(other.read_text() + ending)
    with pytest.raises(InputError, match="Nothing was replaced"):
        store.index(changed, replace=True)
    assert contents(store) == before


def test_a_blank_line_changes_nothing_even_under_a_cap(store, tmp_path):
    changed = write(tmp_path / "in/a.jsonl", "abcd")
    write(tmp_path / "in/b.jsonl", "efgh")
    store.index(tmp_path / "in")
    before = contents(store)
    changed.write_text(changed.read_text() + "\n")
    store.index(changed, replace=True, max_per_word=4)
    assert contents(store) == before
