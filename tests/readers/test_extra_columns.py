import datetime
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyseme.readers import records as limits
from polyseme.readers.records import Dialect
from polyseme.readers.sources import find_sources
from polyseme.types import ORIGIN_KEY

WRITERS = {
    "csv": lambda table, path: table.to_csv(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}
DWUG = (
    "lemma\tdate\tgrouping\tidentifier\tdescription\tcontext\tindexes_target_token\tcontext_pos\n"
    "ключ\t1920-1980\t1\tu0\t1931\tБил ключ.\t4:8\tV N\n"
)


def records(path, content=None, **columns):
    if content is not None:
        path.write_text(content, encoding="utf-8")
    (source,) = find_sources([path])
    return list(source.read(Dialect(columns=tuple(columns.items()))))


@pytest.mark.parametrize("suffix", WRITERS)
def test_extra_columns_are_metadata(tmp_path, caplog, suffix):
    table = pd.DataFrame(
        {
            "text": ["A [bank].", "A [mill].", "A [ford]."],
            "Genre": [" a\xa0novel ", "a novel", None],
            "page": pd.array([12, 12, None], "Int64"),
            "year": 1850,
            "date": ["2020", "2020", None],
            "file": ["a.txt", "a.txt", None],
        }
    )
    WRITERS[suffix](table, tmp_path / f"u.{suffix}")
    first, second, third = records(tmp_path / f"u.{suffix}", date="year")
    expected = {"genre": "a novel", "page": "12", "date_column": "2020", "file_column": "a.txt"}
    assert (first.metadata, third.metadata) == (expected, None)
    assert second.metadata is first.metadata
    assert (first.date, first.dated_by) == ("1850", "the column year")
    assert not caplog.messages


def test_nested_values_and_the_sentences_of_a_row(tmp_path):
    row = {"text": "One. Two.", "user": {"Name": "é", "at": {"x": 1}}, "tags": ["a"], "none": []}
    row["metadata"] = {"genre": "post"}
    found = records(tmp_path / "u.jsonl", json.dumps(row))
    expected = {"user.name": "é", "user.at": '{"x": 1}', "tags": '["a"]', "genre": "post"}
    assert [record.metadata for record in found] == [expected] * 2


def test_the_limits_cost_only_what_is_beyond_them(tmp_path, caplog):
    row = {"text": "a", "copy": "x" * 1001} | {f"c{n}": "x" * 1000 for n in range(201)}
    first, _ = records(tmp_path / "u.jsonl", f"{json.dumps(row)}\n" * 2)
    assert list(first.metadata) == [f"c{n}" for n in range(200)]
    assert [message.rpartition(": ")[2] for message in caplog.messages] == ["copy.", "c200."]


def test_an_export_gives_its_metadata_back(tmp_path):
    table = pa.table({"text": ["a"], "file": ["a.txt"], "metadata.word": ["b"]})
    pq.write_table(table.replace_schema_metadata({ORIGIN_KEY: b"{}"}), tmp_path / "u.parquet")
    assert records(tmp_path / "u.parquet")[0].metadata == {"word": "b"}


def test_odd_parquet_columns_cost_no_row(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 1_000_000)
    columns = {
        "text": ["a"] * 2000,
        "copy": ["x" * 10_000] * 2000,
        "day": [datetime.date(1850, 3, 4)] * 2000,
        "never": pa.array([-(10**6)] * 2000, pa.date32()),
        "image": [b"\xff"] * 2000,
    }
    pq.write_table(pa.table(columns), tmp_path / "u.parquet")
    found = records(tmp_path / "u.parquet")
    assert (len(found), found[0].metadata["day"]) == (2000, "1850-03-04")
    assert "are too many: copy." in caplog.text


def test_dwug_keeps_a_range_and_its_description(tmp_path, caplog):
    (usage,) = records(tmp_path / "uses.csv", DWUG)
    assert (usage.date, usage.metadata) == ("1920..1980", {"description": "1931"})
    (usage,) = records(tmp_path / "uses.csv", date="Description", text="quote")
    assert (usage.date, usage.metadata) == ("1931", {"date_column": "1920-1980"})
    assert not caplog.messages
    assert records(tmp_path / "uses.csv", date="year")[0].date == "1920..1980"
    assert "lacks year" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        '"text"\t"date"\n"1"\t"A \\"[bank]\\""\t1880\n"7"\t"A [mill]"\t1920\n',
        '"text" "date"\n"1" "A \\"[bank]\\"" 1880\n"7" "A [mill]" 1920\n',
        '"text";"date"\n"a b";"A ""[bank]""";1880\n"c";"A [mill]";1920\n',
        '"","text","date"\n"1","A ""[bank]""",1880\n"2","A [mill]",1920\n',
        'text\tdate\n1\tA "[bank]"\t1880\n2\tA [mill]\t1920\n',
    ],
)
def test_the_row_names_of_r(tmp_path, content):
    found = [(row.text, row.date, row.metadata) for row in records(tmp_path / "u.tsv", content)]
    assert found == [('A "bank"', "1880", None), ("A mill", "1920", None)]


@pytest.mark.parametrize("rows", ["Yes, sir,1880\nNo, sir,1920\n", "Yes,sir,1880\n"])
def test_a_comma_in_each_text_makes_no_row_names(tmp_path, rows):
    found = records(tmp_path / "u.csv", f"text,date\n{rows}")
    assert {skip.reason for skip in found} == {"the row has more cells than the header"}
