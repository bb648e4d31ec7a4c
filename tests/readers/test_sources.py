import gzip
import os

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyseme.errors import InputError
from polyseme.readers.records import Dialect
from polyseme.readers.sources import MemorySource, as_file, find_sources, rows_of_frame

PAGE = '<alto><TextBlock><TextLine><String CONTENT="Wire."/></TextLine></TextBlock></alto>'
METS = (
    '<mets><mods><originInfo><dateIssued>{}</dateIssued></originInfo></mods><FLocat href="a.xml"/>'
    "</mets>"
)


def test_emptied_shards_are_tables_without_rows(tmp_path):
    contents = {"a.jsonl": b"", "b.jsonl.gz": gzip.compress(b""), "c.csv": b"text\n", "d.csv": b""}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), tmp_path / "e.parquet")
    pq.write_table(pa.Table.from_pylist([]), tmp_path / "f.parquet")
    records = {source.name: list(source.read(Dialect())) for source in find_sources([tmp_path])}
    assert records == {name: [] for name in [*contents, "e.parquet", "f.parquet"]}


def test_a_page_has_a_new_stamp_when_its_mets_file_says_something_new(tmp_path):
    (tmp_path / "a.xml").write_text(PAGE)
    pages = []
    for second, (date, end) in enumerate([(1824, ""), (1824, "\n"), (1842, "")]):
        (tmp_path / "mets.xml").write_text(METS.format(date) + end)
        os.utime(tmp_path / "mets.xml", (second, second))
        (page,) = find_sources([tmp_path])
        assert [record.date for record in page.read(Dialect())] == [str(date)]
        pages.append((page.stamp, page.content, page.key))
    assert pages[0] == pages[1]
    assert pages[2][0] != pages[0][0]
    assert pages[2][1:] == pages[0][1:]


def test_ids_that_have_lost_digits_are_refused():
    def ids_read(ids):
        frame = pd.DataFrame({"id": ids, "text": "A wire.", "word": "wire"})
        with as_file(rows_of_frame(frame)) as path:
            return [record.id for record in MemorySource.of(path).read(Dialect())]

    ids = [1234567890123456789, None]
    assert ids_read(pd.array(ids, "Int64")) == ["1234567890123456789", None]
    assert ids_read([12, None]) == ["12", None]
    with pytest.raises(InputError, match=r"lost its last digits.*Load it as text"):
        ids_read(ids)
