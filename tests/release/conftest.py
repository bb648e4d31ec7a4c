"""A folder with a small store and inputs. Its sentences are model-written and model-labelled."""

import json
import shutil

import pytest
from support import MODEL

from polyseme import PCA, Store

SENSES = [
    ("plane", "geometry", 1850, "Two lines meet in one [plane] {}."),
    ("plane", "aircraft", 1950, "The pilot landed the [plane] {}."),
    ("bank", "river", 1850, "We fished from the muddy [bank] {}."),
    ("bank", "money", 1950, "The [bank] lent us money {}."),
    ("bread", "food", 1850, "She baked a loaf of [bread] {}."),
    ("bread", "food", 1950, "He ate a slice of [bread] {}."),
]
ENDINGS = ["today", "at dawn", "again", "last year", "in the end", "once more", "at last", "there"]

FILES = {
    "untidy.csv": "text,start,end\nA kite flew.,2,6\nToo short.,20,30\n",
    "labels.csv": "id,sense\nriver-1850,shore\n",
    "gold.txt": "plane 3\nbank 2\nbread 1\n",
    "pairs.txt": "bank\tN\t2\t6\t4\t8\tA bank lends.\tThe bank pays.\t1\n"
    "bank\tN\t2\t6\t6\t10\tA bank lends.\tMuddy bank.\t0\n",
    "test.data.xml": '<corpus><text id="d0"><sentence id="d0.s0"><wf>The</wf>'
    '<instance id="d0.s0.t0" lemma="bank" pos="NOUN">bank</instance><wf>lends</wf>'
    "</sentence></text></corpus>",
    "test.gold.key.txt": "d0.s0.t0 money\n",
    "wordnet/index.sense": "bank%1:14:00:: 00000001 1 4\n",
}


@pytest.fixture(scope="session")
def original_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    (folder / "wordnet").mkdir()
    for name, content in FILES.items():
        (folder / name).write_text(content, "utf-8")
    rows = [
        {
            "id": f"{sense}-{first_year + number}",
            "text": frame.format(ending),
            "word": word,
            "pos": "NOUN",
            "sense": sense,
            "date": first_year + number,
            "grouping": "old" if first_year == 1850 else "new",
            "document": f"book of {first_year + number}",
        }
        for word, sense, first_year, frame in SENSES
        for number, ending in enumerate(ENDINGS)
    ]
    (folder / "usages.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    store = Store.create(folder / "store", model=MODEL, layers=6, precision="float32")
    store.index(folder / "usages.jsonl")
    store.compress(PCA(axes=8), name="small")
    return folder


@pytest.fixture
def folder(original_folder, tmp_path, monkeypatch):
    """Work in a copy of that folder."""
    copy = shutil.copytree(original_folder, tmp_path / "copy")
    monkeypatch.chdir(copy)
    return copy
