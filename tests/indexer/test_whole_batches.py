"""Runs of Parquet rows are imported as columns. Reading each row alone is the reference."""

import random
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archives import checksum_store
from support import contents, exported

from polyseme import Store
from polyseme.errors import InputError
from polyseme.indexer import drafts, listed
from polyseme.readers import corpora
from polyseme.readers.corpora import usage_files
from polyseme.readers.tables import parquet
from polyseme.store.tables import concatenated
from polyseme.store.text import text_of

WORDS = ["bank", "Bank", "Straße", "İz", "电脑", "don't", "new york", "é"]
ODD_WORDS = ["e\u0301", "\u200b", " ", "a\r\nb", "[bank]"]
ODD_LABELS = [None, "", " padded ", "e\u0301", "no\xa0break", "'quoted'", "x" * 1001]
NAN = float("nan")
# For each column, the kinds that a file may have: a type, usual values and odd ones.
KINDS = {
    "word": [(pa.string(), [None, "bank", "go"], ODD_LABELS)],
    "pos": [(pa.dictionary(pa.int32(), pa.string()), ["NOUN", "VERB"], ODD_LABELS)],
    "sense": [(pa.float64(), [1.0, 2.5], [NAN, None]), (pa.binary(), [None], [b"a"])],
    "date": [
        (pa.string_view(), ["1850", "1704/05"], ["1704-05", "3/4/1850", "43831", "?", ""]),
        (pa.int64(), [1850, 1990], [None, 43831]),
        (pa.int64(), [43831, 43900], [1850]),
        (pa.date32(), [date(1850, 3, 4)], [None]),
    ],
    "document": [(pa.large_string(), ["a"], ["b", *ODD_LABELS])],
    "corpus": [(pa.string(), ["main"], ["other", None])],
    "grouping": [(pa.int8(), [1], [2, None]), (pa.bool_(), [True], [False])],
    "spans": [(pa.list_(pa.list_(pa.int32())), [None], [[[0, 1], [2, 3]], [], [[3, 1]]])],
    "Genre": [(pa.string(), ["news"], ODD_LABELS), (pa.float32(), [0.1], [NAN, 2.0])],
    "metadata.genre": [(pa.string(), [None], ["verse", "news"])],
    "late": [(pa.string_view(), [None], ["yes", *ODD_LABELS])],
    "file": [(pa.string(), ["a.txt"], [None])],
    "user": [(pa.struct({"name": pa.string()}), [None], [{"name": "Ann"}])],
    "polyseme.tag": [(pa.string(), [None], ["river"])],
}


def random_table(draw, count=160):
    def sometimes(usual, odd):
        return draw.choice(odd) if draw.random() < rate else usual

    rate = draw.choice([0.01, 0.04])
    rows = []
    for number in range(count):
        word = sometimes(draw.choice(WORDS), ODD_WORDS)
        before = draw.choice(["", "The ", "Zoë’s 😀 "])
        text, start, end = f"{before}{word} of {number}", len(before), len(before + word)
        if rows and draw.random() < 0.4:
            text, start, end = rows[-1][:3]
        vector = [draw.uniform(-1, 1) for _ in range(3)]
        odd_vectors = [None, [], [1.0], [0.0] * 3, [1e-9] * 3, [NAN, 1, 1], [7e4, 1, 1], [None] * 3]
        rows.append(
            (
                sometimes(text, [None, " ", "A [bank] here."]),
                sometimes(start, [None, -1, 1, 99]),
                sometimes(end, [None, 0, 2, 99]),
                sometimes(vector, odd_vectors),
                sometimes(f"u{number}", ["u1", None, *draw.choice([["u2"], [" u3", "é", ""]])]),
            )
        )
    offset = draw.choice([pa.int64(), pa.int16(), pa.float64()])
    vector = draw.choice([pa.list_(pa.float32()), pa.large_list(pa.float64())])
    types = {"text": pa.string(), "start": offset, "end": offset, "vector": vector, "id": "string"}
    columns = {
        name: pa.array([row[place] for row in rows], kind)
        for place, (name, kind) in enumerate(types.items())
    }
    if draw.random() < 0.3:
        del columns["id"]
    for name in draw.sample(list(KINDS), 7):
        kind, usual, odd = draw.choice(KINDS[name])
        columns[name] = pa.array([sometimes(draw.choice(usual), odd) for _ in rows], kind)
    return pa.table(columns)


def outcome(store, path, caplog, **options):
    """Return all that an import says and stores."""
    caplog.clear()
    try:
        result = store.index(path, **options)
    except InputError as error:
        return str(error).replace(store.path.name, ""), caplog.messages
    text = text_of(store._handle.snapshot())
    passages = concatenated([volume.passages() for volume in text.volumes]).sort_by("number")
    places = text.of_sentences(["number", "position", "line", "text"]).to_pylist()
    with open(result.report or path, "rb") as report:  # noqa: PTH123
        said = replace(result, report=None), caplog.messages[:], report.read()
    stored = passages.to_pylist(), sorted(places, key=str), text.metadata_columns
    return said, stored, contents(store)


@pytest.mark.parametrize("seed", range(10))
def test_whole_batches_and_single_rows_store_and_say_the_same(
    tmp_path, monkeypatch, caplog, checksums, seed
):
    draw = random.Random(seed)
    path = tmp_path / draw.choice(["plain", "place=New%20York/grouping=7"]) / "usages.parquet"
    path.parent.mkdir(parents=True)
    table = random_table(draw)
    has_model = seed % 5 == 0
    pq.write_table(table.drop_columns("vector") if has_model else table, path)
    options = {"strict": seed % 10 == 9, "corpus": draw.choice([None, "given"])}
    monkeypatch.setattr(usage_files, "_ROWS_TO_JUDGE_BY", 5)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 100)
    monkeypatch.setattr(drafts, "VOLUME_BYTES", 800)
    runs = []
    add_run = listed.ListedUsages.add_run
    monkeypatch.setattr(
        listed.ListedUsages,
        "add_run",
        lambda *given: runs.append(len(given[-1].usages)) or add_run(*given),
    )

    def new_store(name):
        if has_model:
            return checksum_store(tmp_path / name)
        return Store.create(tmp_path / name, model="none", progress=False)

    quick = outcome(new_store("quick"), path, caplog, **options)
    assert sum(runs) > 20 or isinstance(quick[0], str)
    runs.clear()
    monkeypatch.setattr(corpora, "FORMATS", [replace(usage_files.USAGE_FILE, read_runs=None)])
    assert outcome(new_store("single"), path, caplog, **options) == quick
    assert not runs


@pytest.fixture
def usages():
    count = 300
    vectors = np.random.default_rng(0).normal(size=(count, 4)).astype(np.float16)
    columns = {
        "text": [f"The bank of river {number}." for number in range(count)],
        "start": [4] * count,
        "end": [8] * count,
        "date": [1800 + number % 3 for number in range(count)],
        "genre": [["a/b = c", "50%", None][number // 100] for number in range(count)],
        "vector": pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), 4),
    }
    return pa.table(columns)


def assert_holds(store, usages):
    rows, vectors = exported(store)
    found = {
        row["text"]: (row["word"], int(row["date"]), row["metadata.genre"], vector)
        for row, vector in zip(rows, vectors.tolist(), strict=True)
    }
    assert found == {
        row["text"]: ("bank", row["date"], row["genre"], row["vector"])
        for row in usages.to_pylist()
    }


def test_any_arrow_stream_is_a_table_that_is_known_again_in_other_chunks(tmp_path, usages):
    class Stream:  # all that is asked of a Polars DataFrame, whose strings are views
        def __arrow_c_stream__(self, requested_schema=None):
            views = usages.set_column(0, "text", usages["text"].cast(pa.string_view()))
            genres = usages["genre"].dictionary_encode().cast(pa.dictionary("int32", "string_view"))
            return views.set_column(4, "genre", genres).__arrow_c_stream__(requested_schema)

    for name, given in {"table": usages, "stream": Stream()}.items():
        store = Store.create(tmp_path / name, model="none", progress=False)
        assert store.index(given).added == 300
        assert_holds(store, usages)
    assert store.index(usages.to_reader(max_chunksize=7)).added == 0
    with pytest.raises(InputError, match=r"^The table needs the columns: text"):
        store.index(usages.drop_columns("text"))


def test_the_folders_of_partitioned_parquet_are_columns(tmp_path, monkeypatch, usages):
    monkeypatch.setattr(usage_files, "_ROWS_TO_JUDGE_BY", 5)
    pq.write_to_dataset(usages, tmp_path / "lake", partition_cols=["genre", "date"])
    assert (tmp_path / "lake" / "genre=__HIVE_DEFAULT_PARTITION__").is_dir()
    store = Store.create(tmp_path / "store", model="none", progress=False)
    store.index(tmp_path / "lake")
    assert_holds(store, usages)


def test_a_subset_comes_out_as_arrow_dask_and_parquet(tmp_path, usages):
    store = Store.create(tmp_path / "store", model="none", progress=False)
    store.index(usages)
    view = store.view()
    wanted = usages.to_pandas().query("date == 1801 and genre == '50%'")
    within = ["1801", "genre=50%"]

    table = view.to_arrow(within=within)
    assert sorted(table["text"].to_pylist()) == sorted(wanted["text"])
    assert view.export(tmp_path / "some.parquet", within=within) == len(wanted)
    assert pq.read_table(tmp_path / "some.parquet").to_pylist() == table.to_pylist()
    frame = view.to_dask(within=within).compute()
    assert frame["vector"].tolist() == table["vector"].to_pylist()
    assert pd.Series(frame["text"]).tolist() == table["text"].to_pylist()

    copy = Store.create(tmp_path / "copy", model="none", progress=False)
    assert copy.view().export(tmp_path / "none.parquet") == len(copy.view().to_arrow()) == 0
    copy.index(view.to_arrow())
    assert_holds(copy, usages)
