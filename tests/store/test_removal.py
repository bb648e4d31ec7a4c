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
    assert (words(store), texts) == (["public"], [["A public"]])
    assert store.index(path).added == 1
    assert contents(store) == before


def test_only_the_changed_files_usages_in_that_corpus_are_replaced(store, tmp_path):
    a, _ = write(tmp_path / "in/a.jsonl", "old", "older"), write(tmp_path / "in/b.jsonl", "kept")
    store.index(tmp_path / "in")
    store.index(a, corpus="other")
    write(a, "new")
    result = store.index(tmp_path / "in", replace=True)
    assert (result.added, result.replaced, result.usages) == (1, 2, 4)
    assert words(store) == ["kept", "new", "old", "older"]
    assert store.index(tmp_path / "in").added == 0


def test_a_file_that_changed_in_a_moved_folder_is_noticed(store, tmp_path):
    write(tmp_path / "in/a.jsonl", "old"), write(tmp_path / "in/b.jsonl", "kept")
    store.index(tmp_path / "in")
    write((moved := (tmp_path / "in").rename(tmp_path / "moved")) / "a.jsonl", "new")
    with pytest.raises(PolysemeError, match="Changed since"):
        store.index(moved)
    store.index(moved, replace=True)
    assert words(store) == ["kept", "new"]


def test_a_broken_new_version_replaces_nothing(store, tmp_path):
    store.index(write(tmp_path / "in/a.jsonl", "old").parent)
    before = files_of(store.path)
    (tmp_path / "in/a.jsonl").write_text("{broken")
    with pytest.raises(PolysemeError, match="Nothing was replaced"):
        store.index(write(tmp_path / "in/b.jsonl", "new").parent, replace=True)
    assert files_of(store.path) == before
