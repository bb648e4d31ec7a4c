import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from support import contents, exported, files_of, usage, write_jsonl

from polyseme import PolysemeError, Store
from polyseme.cli import main


@pytest.fixture
def store(tmp_path):
    (tmp_path / "in").mkdir()
    return Store.create(tmp_path / "store", model="none")


def write(path, *words, **fields):
    return write_jsonl(path, [usage(f"A [{word}]", vector=[1, 2], **fields) for word in words])


def words(store):
    return sorted(row["word"] for row in exported(store)[0])


def test_a_removed_corpus_leaves_no_text_and_can_come_back(store, tmp_path):
    rows = [usage(f"A [{word}]", vector=[1, 2], corpus=word) for word in ("secret", "public")]
    store.index(path := write_jsonl(tmp_path / "u.jsonl", rows))
    before = contents(store)

    def remove(*options):
        return CliRunner().invoke(main, ["remove", str(store.path), *options])

    assert [remove(*o).exit_code for o in ([], ["--corpus", "secret"], ["--corpus", "x"])] == [
        1
    ] * 3
    assert json.loads(remove("--corpus", "secret", "--yes", "--json").stdout)["removed"] == "secret"
    texts = [
        pq.read_table(path)["text"].to_pylist() for path in store.path.glob("tables/*.texts.*")
    ]
    assert (words(store), texts) == (["public"], [["A public"], ["A public"]])
    assert store.index(path).added == 1
    assert contents(store) == before


def test_only_the_changed_files_usages_in_that_corpus_are_replaced(store, tmp_path):
    a, _ = write(tmp_path / "in/a.jsonl", "old", "older"), write(tmp_path / "in/b.jsonl", "kept")
    store.index(tmp_path / "in")
    store.index(a, corpus="other")
    write(a, "new", "older")
    result = store.index(tmp_path / "in", replace=True)
    assert (result.added, result.replaced, result.usages) == (1, 1, 5)
    assert words(store) == ["kept", "new", "old", "older", "older"]
    assert store.index(tmp_path / "in").added == 0


def test_a_change_is_noticed_after_the_store_and_its_files_have_moved(store, tmp_path):
    store.index(write(tmp_path / "in/a.jsonl", "old"))
    (moved := tmp_path / "moved").mkdir()
    store = Store.open(store.path.rename(moved / "store"))
    path = write((tmp_path / "in").rename(moved / "in") / "a.jsonl", "new")
    with pytest.raises(PolysemeError, match="Changed since"):
        store.index(path)
    store.index(path, replace=True)
    assert words(store) == ["new"]


def test_a_file_of_the_same_name_elsewhere_replaces_nothing(store, tmp_path):
    for paper in ("herald", "times"):
        (tmp_path / paper).mkdir()
        write(tmp_path / paper / "1850.jsonl", paper), write(tmp_path / paper / "n.jsonl", "notice")
        store.index(tmp_path / paper, replace=True)
    assert words(store) == ["herald", "notice", "times"]


@pytest.mark.parametrize("was_indexed", [False, True])
def test_a_copy_of_the_old_version_keeps_its_usages_once(store, tmp_path, was_indexed):
    store.index(path := write(tmp_path / "in/a.jsonl", "old"))
    path.rename(tmp_path / "in/backup.jsonl")
    if was_indexed:
        store.index(path.parent)
    write(path, "new")
    for inputs in (path if was_indexed else path.parent, path.parent):
        store.index(inputs, replace=True)
        assert words(store) == ["new", "old"]


def test_a_usage_that_another_file_holds_too_is_not_lost(store, tmp_path):
    shared, own = (usage(f"A [{word}]", id=word, vector=[1, 2]) for word in ("shared", "own"))
    for name, rows in (("a", [shared, own]), ("b", [shared]), ("a", [own])):
        write_jsonl(tmp_path / f"in/{name}.jsonl", rows)
        store.index(tmp_path / "in", replace=True)
    assert words(store) == ["own", "shared"]


def test_corrected_options_take_effect_on_request(store, tmp_path, caplog):
    store.index(path := write(tmp_path / "in/a.jsonl", "tide", date="3/4/1850"), date_order="mdy")
    for replace, date in ((False, "1850-03-04"), (True, "1850-04-03")):
        store.index(path, date_order="dmy", replace=replace)
        assert [row["date"] for row in exported(store)[0]] == [date]
    assert caplog.text.count("left alone") == 1


def test_a_broken_new_version_replaces_nothing(store, tmp_path):
    store.index(write(tmp_path / "in/a.jsonl", "old").parent)
    before = files_of(store.path)
    (tmp_path / "in/a.jsonl").write_text(write(tmp_path / "in/a.jsonl", "one").read_text() + "{\n{")
    with pytest.raises(PolysemeError, match="Nothing was replaced"):
        store.index(write(tmp_path / "in/b.jsonl", "new").parent, replace=True)
    assert files_of(store.path) == before
