"""The figures and the lists that the manual copies from the source are the source's."""

import dataclasses
import re
from pathlib import Path

import pyarrow.parquet as pq

from polyseme import Store
from polyseme.api import on_demand
from polyseme.store.manifest import FORMAT, Manifest

DOCS = Path(__file__).parents[2] / "docs"


def section(page, heading):
    return (DOCS / page).read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]


def test_the_guide_states_the_caps_of_a_query():
    stated = section("guides/indexing.md", "What a query encodes")
    assert f"{on_demand.LINES_OF_A_WORD:,} lines of the word" in stated
    assert f"{on_demand.LINES_OF_A_SCAN} lines in each period" in stated
    assert f"{on_demand.WORDS_OF_A_SCAN:,} commonest words" in stated
    assert f"{on_demand.EARLY_LINES:,} early lines" in stated
    assert f"{on_demand.EARLY_LINES_OF_A_SCAN:,} of all" in stated
    assert f"{on_demand.LINES_OF_A_CORE} more lines" in stated
    assert f"over {on_demand.MOST_LINES:,} lines" in stated


def test_the_format_names_every_key_of_the_manifest():
    page = "reference/store-format.md"
    assert f"This is format {FORMAT}." in " ".join((DOCS / page).read_text("utf-8").split())
    keys = re.findall(r"^\| (`.*?) \|", section(page, "Manifest"), re.MULTILINE)
    fields = {field.name for field in dataclasses.fields(Manifest)}
    assert set(re.findall(r"\w+", " ".join(keys))) == fields | {"checksum"}


def test_the_format_names_every_column_of_a_volume(tmp_path):
    store = Store.create(tmp_path / "store", progress=False)
    row = {"id": "u1", "text": "She gave it up.", "spans": "4-8,12-14", "pos": "v", "sense": "1"}
    store.index([row], text_only=True)
    stated = section("reference/store-format.md", "Volumes")
    contents = dict(re.findall(r"^\| (\w+) \| (.*)", stated, re.MULTILINE))
    tables = {path.suffixes[0][1:]: path for path in (store.path / "tables").iterdir()}
    assert set(tables) == {"passages", "sentences", "texts", "words", "index"}
    for kind, path in tables.items():
        assert set(pq.read_schema(path).names) <= set(re.findall(r"`(\w+)`", contents[kind]))
