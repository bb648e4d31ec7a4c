"""What the formats have in common."""

import pkgutil
from importlib import import_module

import pyarrow as pa
import pytest
from support import read_usages

from polyseme import PolysemeError
from polyseme.readers import corpora
from polyseme.readers.corpora.base import Format
from polyseme.readers.records import Dialect, Record, SkipTally
from polyseme.readers.selection import derived_id
from polyseme.readers.sources import find_sources
from polyseme.store.lookup import usage_ids


def test_each_format_is_listed():
    defined = set()
    for module in pkgutil.iter_modules(corpora.__path__, f"{corpora.__name__}."):
        values = vars(import_module(module.name)).values()
        defined.update(value for value in values if isinstance(value, Format))
    assert defined == set(corpora.FORMATS)


def test_one_record_adds_a_format_of_xml_with_a_partner(tmp_path, monkeypatch):
    def read(path, name, dialect):
        yield Record(path.with_suffix(".txt").read_text())

    letters = Format(
        name="letters",
        recognises=lambda file: b"<letter" in file.start,
        read=read,
        partners=lambda path: [path.with_suffix(".txt")],
    )
    monkeypatch.setattr(corpora, "FORMATS", (letters, *corpora.FORMATS))
    (tmp_path / "a.xml").write_text("<Letter/>")
    (tmp_path / "a.txt").write_text("Dear Ash")
    (tmp_path / "b.xml").write_text("<text><sentence><instance>bank</instance></sentence></text>")
    found = [(usage.file, usage.word) for usage in read_usages(tmp_path)]
    assert found == [("a.xml", "dear"), ("a.xml", "ash"), ("b.xml", "bank")]


def test_readers_and_stores_derive_the_same_id(tmp_path):
    (tmp_path / "a.txt").touch()
    (source,) = find_sources([tmp_path])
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


@pytest.mark.parametrize("name", ["a.xml", "a.txt", "a.rss"])
def test_xml_of_another_kind_is_refused_with_the_kinds_that_are_read(tmp_path, caplog, name):
    (tmp_path / name).write_text('<?xml version="1.0"?><rss><item>Cranes flew.</item></rss>')
    with pytest.raises(PolysemeError, match=r"its root is <rss>.*TEI, ALTO"):
        find_sources([tmp_path / name])
    (tmp_path / "b.txt").write_text("Yes.")
    assert [source.name for source in find_sources([tmp_path], SkipTally(strict=True))] == ["b.txt"]
    assert "TEI, ALTO" in caplog.text


def test_a_metadata_table_among_the_texts(tmp_path, caplog):
    table = tmp_path / "metadata.tsv"
    table.write_text("filename\tauthor\tyear\na\tAsh\t1850\n")
    (tmp_path / "a.txt").write_text("Yes.")
    skips = SkipTally(strict=True)
    for inputs in ([tmp_path], [table, tmp_path / "a.txt"]):
        assert [source.name for source in find_sources(inputs, skips, excluded=[table])] == [
            "a.txt"
        ]
    assert not caplog.text

    for source in find_sources([tmp_path], skips):
        with source.skipping_if_unreadable(skips):
            list(source.read(Dialect()))
    assert skips.noted == {"passed over": 1}
    assert "metadata.tsv" in caplog.text


def test_a_page_in_xhtml_is_no_fault_of_its_folder(tmp_path):
    (tmp_path / "README.html").write_text('<?xml version="1.0"?><html>&nbsp;</html>')
    (tmp_path / "a.txt").write_text("Yes.")
    assert [source.name for source in find_sources([tmp_path], SkipTally(strict=True))] == ["a.txt"]
