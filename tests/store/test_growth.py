"""Work and disk that must not grow with the store. They are counted here, and never timed."""

import itertools
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import contents, synthetic_store, usage, vector_store, write_jsonl

from polyseme import Store
from polyseme.errors import NotFoundError
from polyseme.store import lookup, segments, snapshot
from polyseme.store.manifest import read_manifest


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def rows_read(monkeypatch):
    """The number of rows in each read of usages, apart from the search of the id column."""
    counts = []
    read_table = snapshot.read_table

    def counting(root, part, *args):
        table = read_table(root, part, *args)
        counts.append(len(table) if "usages" in part.path else 0)
        return table

    monkeypatch.setattr(snapshot, "read_table", counting)
    return counts


def test_an_append_reads_only_the_usages_that_it_may_meet(tmp_path, rows_read):
    store = synthetic_store(tmp_path, rows=500, axes=2)
    rows = [usage("A [kite]", id=name, vector=[1, 2]) for name in ("new", "0.7")]
    rows.append(usage("A [lark]", vector=[1, 2]))
    path = write_jsonl(tmp_path / "more.jsonl", rows)
    result = store.index(path, corpus="corpus0")
    assert (result.added, result.skipped) == (2, 1)
    assert sum(rows_read) < 10


def test_rows_are_known_again_across_volumes(tmp_path, monkeypatch):
    store = synthetic_store(tmp_path, rows=50, axes=2)
    monkeypatch.setattr("polyseme.indexer.drafts.VOLUME_BYTES", 500)
    more = write_jsonl(tmp_path / "more.jsonl", [usage("A [kite]", id="k", vector=[1, 2])])
    more.write_text((tmp_path / "0.jsonl").read_text() + more.read_text())
    result = store.index(more, corpus="corpus0")
    assert (result.added, result.skipped) == (1, 0)


def test_appends_with_other_targets_leave_few_tables_to_count_words_in(empty_store, tmp_path):
    words = ["".join(letters) for letters in itertools.product("bcdf", "aeiou", "t")]
    for number, word in enumerate(words):
        (path := tmp_path / f"{1900 + number}.txt").write_text(f"The {word} fell.")
        empty_store.index(path, targets=[word])
    assert len(read_manifest(empty_store.path).volumes) < 8
    empty_store.compact()
    assert len(read_manifest(empty_store.path).volumes) == 1
    counts = {row.word: row.count for row in empty_store.view().words()}
    assert counts == {"the": 20, "fell": 20, **dict.fromkeys(words, 1)}


def test_labelling_again_and_again_keeps_few_old_tables(tmp_path):
    store = synthetic_store(tmp_path, rows=500)
    before = bytes_in(store.path)
    explanation = store.view().explain("w1")
    for sense in "abcdef":
        store.label({"0.1": sense})
    assert bytes_in(store.path) < 1.11 * before
    assert explanation.save_usages(tmp_path / "senses.csv") == sum(explanation.counts)


def test_a_warm_lookup_reads_no_id_column_however_many_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "_FEWEST_TO_MERGE", 99)
    monkeypatch.setattr("polyseme.indexer.plan.UNIT_USAGES", 1)
    store = synthetic_store(tmp_path, rows=17, axes=2)
    view = store.view()
    expected = view.neighbors(id="0.1")
    store.warm()
    monkeypatch.delattr(lookup, "read_table")
    assert view.neighbors(id="0.1") == expected


def test_a_misspelt_word_is_not_compared_with_each_word_in_python(tmp_path, monkeypatch):
    words = ["plane_nn", "planet", "bank", "Straße"]
    view = vector_store(tmp_path, [{"word": word, "vector": [1, 2]} for word in words]).view()
    monkeypatch.delattr("difflib.get_close_matches")
    for typed, hint in (
        ("Plane", "mean plane_nn?"),
        ("bamk", "mean bank?"),
        ("zzz", "Check its spelling"),
    ):
        with pytest.raises(NotFoundError) as error:
            view.timeline(typed)
        assert hint in str(error.value)


BOOK = "bank " * 40_000
# The peak is a property of the whole process, so these steps get one of their own.
PEAK_OF_EXPORT_AND_APPEND = """
import sys, pyarrow, polyseme
store = polyseme.Store.open(sys.argv[1])
store.view().export(sys.argv[2])
store.index(sys.argv[3])
store.view().change("bank", between=(1800, 1801), examples=2)
print(pyarrow.default_memory_pool().max_memory())
"""


def test_a_long_text_is_not_copied_for_each_of_its_usages(tmp_path):
    count = 3000  # 600 MB, if each had its own copy
    store = Store.create(tmp_path / "store", model="none", progress=False)
    for places in np.split(np.arange(count), 3):
        columns = {
            "text": pa.DictionaryArray.from_arrays(np.zeros(len(places), np.int32), [BOOK]),
            "start": 5 * places,
            "end": 5 * places + 4,
            "date": 1800 + places % 2,
            "vector": [[1.0, place % 7] for place in places],
        }
        pq.write_table(pa.table(columns), tmp_path / f"{places[0]}.parquet")
    store.index(sorted(tmp_path.glob("*.parquet")))
    more = write_jsonl(tmp_path / "more.jsonl", [usage("A [bank]", id="x", vector=[1, 2])])
    out = tmp_path / "out.parquet"
    command = [sys.executable, "-c", PEAK_OF_EXPORT_AND_APPEND, store.path, out, more]
    peak = int(subprocess.run(command, capture_output=True, check=True).stdout)
    assert peak < 300e6
    exported = pq.read_table(out, read_dictionary=["text"])
    assert sorted(exported["start"].to_pylist()) == list(range(0, 5 * count, 5))
    assert {text for chunk in exported["text"].chunks for text in chunk.dictionary.to_pylist()} == {
        BOOK
    }
    assert pq.read_schema(out).field("text").type == pa.string()
    assert store.info().usages == count + 1


def test_merges_are_bounded_by_the_unpacked_size_of_texts(tmp_path, monkeypatch):
    rows = [{"word": "a", "marked": f"[a] {n} {BOOK}", "vector": [1, n]} for n in range(4)]
    monkeypatch.setattr("polyseme.indexer.plan.GIVEN_CHARACTERS", len(BOOK))
    store = vector_store(tmp_path, rows)
    expected = contents(store)
    monkeypatch.setattr(segments, "_MOST_TEXT_BYTES", 2.5 * len(BOOK))
    assert store.compact().segments == 2
    assert contents(store) == expected
