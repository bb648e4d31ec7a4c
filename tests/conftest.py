import shutil

import pytest
from archives import Checksums, checksum_store
from hypothesis import settings
from support import MODEL, corpus, write_jsonl

from polyseme import PCA, Store
from polyseme.indexer import plan
from polyseme.runtime import collect_garbage_seldom

collect_garbage_seldom()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    """84 labelled usages in several segments, with the view `small`. Never write to it."""
    folder = tmp_path_factory.mktemp("shared")
    store = Store.create(folder / "store", model=MODEL, layers=6, precision="float32")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "UNIT_USAGES", 20)
        store.index(write_jsonl(folder / "usages.jsonl", corpus()))
    store.compress(PCA(axes=12), name="small")
    return store


@pytest.fixture(autouse=True)
def no_installed_wordnet(monkeypatch):
    monkeypatch.setattr("polyseme.readers.dictionaries.wordnet.usual_places", list)


@pytest.fixture
def store(shared_store, tmp_path):
    return Store.open(shutil.copytree(shared_store.path, tmp_path / "store"))


@pytest.fixture
def empty_store(shared_store, tmp_path):
    return Store.create(tmp_path / "empty", model=MODEL, layers=6, precision="float32")


@pytest.fixture
def checksums(monkeypatch):
    return Checksums().install(monkeypatch)


@pytest.fixture
def archive(checksums, tmp_path, monkeypatch):
    """An empty store that `checksums` encodes, beside the empty folder `in`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    return checksum_store(tmp_path / "archive")


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr(plan, "UNIT_USAGES", 20)


@pytest.fixture
def wordnet(tmp_path):
    folder = tmp_path / "wordnet"
    folder.mkdir()
    (folder / "index.sense").write_text(
        "duck%1:05:00:: 00000001 1 4\n"
        "duck%1:13:00:: 00000002 2 9\n"
        "duck%2:38:00:: 00000003 1 7\n"
        "bank%2:40:00:: 00000004 1 1\n"
        "ice_cream%1:13:00:: 00000005 1 2\n"
        "mouse%1:05:00:: 00000006 1 2\n"
    )
    (folder / "data.noun").write_text('00000001 05 n 01 duck 0 000 | a pond bird; "it quacks"\n')
    (folder / "noun.exc").write_text("mice mouse\n")
    return folder
