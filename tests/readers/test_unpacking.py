"""Small files that stand for very large tables."""

import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import read_usages, workbook

from polyseme import PolysemeError, Store
from polyseme.readers import records
from polyseme.readers.records import SkipTally
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.columns import Header

TEXT = "bank " * 20_000
DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(records, "_ALWAYS_UNPACKED", 4_000_000)


def first_row(path):
    return next(read_rows(path, Header(["text"])))[1]


def long_text_file(path, usages):
    starts = np.arange(usages) * 5
    columns = {
        "text": pa.DictionaryArray.from_arrays(np.zeros(usages, np.int32), [TEXT]),
        "start": starts,
        "end": starts + 4,
        "vector": [[1.0, 2.0]] * usages,
    }
    pq.write_table(pa.table(columns), path, compression="zstd")
    return path


BOMBS = {
    "dictionary": (lambda: {"text": [TEXT] * 100}, {}),
    "many row groups": (lambda: {"text": [TEXT] * 100}, {"row_group_size": 20}),
    "shared prefixes": (lambda: {"text": [f"{TEXT}{n}" for n in range(100)]}, DELTA),
    "another column": (lambda: {"text": ["a"] * 100, "document": [TEXT] * 100}, {}),
    "fixed width": (
        lambda: {"text": pa.array([TEXT.encode()] * 100, pa.binary(len(TEXT)))},
        {},
    ),
    "runs": (lambda: {"text": ["a"] * 400_000, "start": np.zeros(400_000, int)}, {}),
    "nulls": (lambda: {"text": pa.nulls(1_000_000, pa.string())}, {}),
    "a list of numbers": (lambda: {"text": ["a"], "vector": [np.ones(1_000_000)]}, {}),
    "a list of strings": (lambda: {"text": ["a"], "vector": [[TEXT] * 100]}, {}),
    "a list of shared prefixes": (lambda: {"text": ["a"], "vector": [[TEXT] * 100]}, DELTA),
    "objects": (lambda: {"text": ["a"] * 100, "id": [{"n": "1", "of": TEXT}] * 100}, {}),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_no_parquet_encoding_gets_past_the_limit(tmp_path, low_limit, kind):
    columns, options = BOMBS[kind]
    pq.write_table(pa.table(columns()), tmp_path / "u.parquet", compression="zstd", **options)
    with pytest.raises(PolysemeError, match="unpacks to over 200 times"):
        first_row(tmp_path / "u.parquet")


@pytest.mark.parametrize("kind", BOMBS)
def test_below_the_limit_each_encoding_is_read(tmp_path, kind):
    columns, options = BOMBS[kind]
    table = pa.table(columns())
    pq.write_table(table, tmp_path / "u.parquet", compression="zstd", **options)
    assert first_row(tmp_path / "u.parquet")["text"] == table["text"][0].as_py()


def test_a_store_of_long_texts_takes_its_own_export_past_the_limit(tmp_path, low_limit):
    store = Store.create(tmp_path / "store", model="none")
    for corpus in "abc":
        store.index(long_text_file(tmp_path / "u.parquet", 30), corpus=corpus)
    store.view().export(tmp_path / "export.parquet")
    assert (
        Store.create(tmp_path / "copy", model="none").index(tmp_path / "export.parquet").added == 90
    )


def test_long_texts_are_unpacked_a_few_at_a_time(tmp_path):
    path = long_text_file(tmp_path / "u.parquet", 1000)
    tracemalloc.start()
    try:
        assert sum(row["text"] == TEXT for _, row in read_rows(path, Header(["text"]))) == 1000
        assert tracemalloc.get_traced_memory()[1] < 1000 * len(TEXT) / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("stray", [None, "note"])
def test_a_cell_in_the_last_column_costs_no_memory_for_those_between(tmp_path, stray):
    book = openpyxl.Workbook()
    for line, cells in enumerate([["text", "word"], *[["A bank.", "bank"]] * 100], 1):
        book.active.append(cells)
        book.active.cell(line, 16_384, stray).number_format = "0.0"
    book.save(tmp_path / "u.xlsx")
    tracemalloc.start()
    try:
        assert [usage.start for usage in read_usages(tmp_path / "u.xlsx")] == [2] * 100
        assert tracemalloc.get_traced_memory()[1] < 100 * 16_384 * 8 / 2
    finally:
        tracemalloc.stop()


def test_gaps_in_a_workbook_move_no_cell(tmp_path):
    rows = [
        [None, "text", None, "sense", "word"],
        [None, "A bank.", None, None, "bank"],
        [None, "A bank.", None, "river", "bank", None, "beyond the header"],
    ]
    (tmp_path / "u.xlsx").write_bytes(workbook(rows))
    skips = SkipTally()
    found = read_usages(tmp_path / "u.xlsx", skips)
    assert [(usage.word, usage.sense) for usage in found] == [("bank", None)]
    assert "more cells than the header" in str(skips)


def test_a_shared_string_of_a_workbook_counts_for_each_cell(tmp_path, low_limit):
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/strings.xml" ContentType="{kind}"/>'
    with (
        zipfile.ZipFile(io.BytesIO(workbook([[0]] * 100))) as zeros,
        zipfile.ZipFile(tmp_path / "u.xlsx", "w", zipfile.ZIP_DEFLATED) as shared,
    ):
        shared.writestr("xl/strings.xml", f'<sst xmlns="{namespace}"><si><t>{TEXT}</t></si></sst>')
        for name in zeros.namelist():  # each 0 becomes the index of that string
            part = zeros.read(name).decode().replace('t="n"', 't="s"')
            shared.writestr(name, part.replace("<Override", listed + "<Override", 1))
    with pytest.raises(PolysemeError, match="unpacks to over 200 times"):
        first_row(tmp_path / "u.xlsx")


def test_hundreds_of_usages_may_share_a_real_document(tmp_path, low_limit):
    document = " ".join(map(str, np.random.default_rng(0).integers(1000, size=5000)))
    pq.write_table(pa.table({"text": [document] * 600}), tmp_path / "u.parquet")
    assert first_row(tmp_path / "u.parquet")["text"] == document


def test_a_damaged_parquet_footer_is_an_error(tmp_path):
    path = tmp_path / "u.parquet"
    pq.write_table(pa.table({"text": ["bank"]}), path)
    optional_text = b"\x25\x02\x18\x04text"
    assert path.read_bytes().count(optional_text) == 1
    # The column becomes a required one, which the statistics of its chunk contradict.
    path.write_bytes(path.read_bytes().replace(optional_text, b"\x25\x00\x18\x04text"))
    with pytest.raises(PolysemeError, match=r"u\.parquet.*histogram"):
        first_row(path)
