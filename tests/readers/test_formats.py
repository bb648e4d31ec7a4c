"""What the formats have in common."""

import pkgutil
from importlib import import_module

import pyarrow as pa
from support import read_usages

from polyseme.readers import corpora
from polyseme.readers.corpora import formats
from polyseme.readers.corpora.base import Format
from polyseme.readers.discovery import discover
from polyseme.readers.records import Record
from polyseme.readers.selection import derived_id
from polyseme.store.ids import usage_ids


def test_each_format_is_listed():
    defined = set()
    for module in pkgutil.iter_modules(corpora.__path__, f"{corpora.__name__}."):
        values = vars(import_module(module.name)).values()
        defined.update(value for value in values if isinstance(value, Format))
    assert defined == set(formats.FORMATS)


def test_one_record_adds_a_format_of_xml_with_a_partner(tmp_path, monkeypatch):
    def read(path, name, dialect):
        yield Record(path.with_suffix(".txt").read_text())

    letters = Format(
        name="letters",
        recognises=lambda file: b"<letter" in file.start,
        read=read,
        partner=lambda path: path.with_suffix(".txt"),
    )
    monkeypatch.setattr(formats, "FORMATS", (letters, *formats.FORMATS))
    (tmp_path / "a.xml").write_text("<Letter/>")
    (tmp_path / "a.txt").write_text("Dear Ash")
    (tmp_path / "b.xml").write_text("<text><sentence><instance>bank</instance></sentence></text>")
    found = [(usage.file, usage.word) for usage in read_usages(tmp_path)]
    assert found == [("a.xml", "dear"), ("a.xml", "ash"), ("b.xml", "bank")]


def test_readers_and_stores_derive_the_same_id(tmp_path):
    (tmp_path / "a.txt").touch()
    (source,) = discover([tmp_path])
    record = Record("She gave it up", ((4, 8), (12, 14)), line=7, offset=100)
    stored = pa.table(
        {
            "id": pa.nulls(1, pa.string()),
            "source": [source.key],
            "line": [7],
            "offset": [100],
            "start": [4],
            "end": [14],
        }
    )
    assert derived_id(source, record, record.spans) == f"{source.key}-7-104-114"
    assert usage_ids(stored).to_pylist() == [f"{source.key}-7-104-114"]
