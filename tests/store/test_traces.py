"""What is removed can't be found in any byte of the store, packed or not."""

import shutil
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import contents, tag_by_id, usage, write_jsonl

from polyseme import SWT, Store
from polyseme.query import indices
from polyseme.store.manifest import read_manifest

FROZEN = Path(__file__).with_name("frozen")


def unpacked(path):
    """Yield a file's bytes, and all that they hold."""
    yield path.read_bytes()
    if path.suffix == ".npz":
        with zipfile.ZipFile(path) as archive:
            yield from (archive.read(name).replace(b"\0", b"") for name in archive.namelist())
    elif path.suffix == ".parquet" and path.read_bytes().endswith(b"PAR1"):
        # As dictionaries, since a page may list values that no row has.
        names = [field.name for field in pq.read_schema(path) if field.type == pa.string()]
        for column in pq.read_table(path, read_dictionary=names).columns:
            for chunk in column.chunks:
                yield str(getattr(chunk, "dictionary", chunk).to_pylist()).encode()


def traces(store, secrets):
    """Return those of some strings that any file of the store has, in any case."""
    files = filter(Path.is_file, store.path.rglob("*"))
    everything = b" ".join(content for path in files for content in unpacked(path)).lower()
    return {secret for secret in secrets if secret.lower().encode() in everything}


def ids_of(store, word, **options):
    return [row.id for row in store.view().usages(word, **options)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/1850.txt").write_text("The bank gave way. Rain fell. A bank lent gold to New York.")
    Path("in/quaggas.txt").write_text(
        "The zorillas left the bank. Xenops sang to Old Zagreb. The zorillas slept on the bank. "
        "Dugongs swam by. So the day went, and the night after it."
    )
    Path("table.csv").write_text("file,genre,informant\n1850.txt,news,\nquaggas.txt,yodel,Wombat\n")
    return Path("in")


@pytest.mark.parametrize("is_compacted", [False, True])
@pytest.mark.parametrize("targets", [None, ["bank", "zorilla: zorillas", "old zagreb", "dugongs"]])
def test_a_removed_document(empty_store, folder, monkeypatch, targets, is_compacted):
    store = empty_store
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 2)
    for path in sorted(folder.iterdir()):
        store.index(path, targets=targets, metadata="table.csv")
    store.encode_words("xenops", within="document=quaggas.txt")
    public = ids_of(store, "bank", within="genre=news")
    secret = ids_of(store, "bank", within="genre=yodel")
    store.label(dict.fromkeys(public, "money") | dict.fromkeys(secret, "vicuna"))
    store.label({ids_of(store, "dugongs")[0]: "narwhal"})
    tag_by_id(store, {secret[0]: ("okapi", "bank", "a pangolin's home", 0.5, 0.5)})
    store.compress(SWT(percent=90, solver="direct"), name="masks")

    path = folder / "quaggas.txt"
    path.write_text(path.read_text().replace("Dugongs swam", "Fish swam"))
    assert store.index(folder, targets=targets, replace=True).set_aside
    (store.path / read_manifest(store.path).volumes[-1].words.path).write_bytes(b"damaged")
    assert store.repair().set_aside
    store.index(folder, targets=targets)
    if is_compacted:
        store.compact()
    store.view("full").neighbors(id=secret[0])
    store.view("full").usages("zorillas", lemmatise=True)

    secrets = {"zorilla", "xenops", "zagreb", "dugong", "quagga", "yodel", "informant", "wombat"}
    secrets |= {"vicuna", "narwhal", "okapi", "pangolin", secret[0].split("-")[0]}
    assert traces(store, secrets) == secrets
    kept = {key: own for key, own in contents(store)["full"].items() if key[1] in public}
    removal = store.remove("document=quaggas.txt")
    assert (removal.documents, removal.labels) == (1, 2)
    assert traces(store, secrets) == set()
    assert store.verify().ok
    assert [contents(store)["full"][key][1] for key in kept] == [own[1] for own in kept.values()]
    assert store.view("full").words().tokens == 13
    assert store.view("masks").disambiguate("The [bank] lent.")[0].sense == "money"


def test_a_subset_that_cuts_a_document(empty_store, tmp_path):
    rows = [
        {"document": "debate", "speaker": "Ann", "text": "The bank failed. We knew."},
        {"document": "debate", "speaker": "Quagga", "text": "Zorillas took the bank. Xenops too."},
        {"document": "debate", "speaker": "Ann", "text": "No bank is safe."},
    ]
    path = write_jsonl(tmp_path / "u.jsonl", rows)
    empty_store.index(path, targets=["bank"])
    assert empty_store.remove("speaker=Quagga").usages == 1
    assert traces(empty_store, ["quagga", "zorilla", "xenops", "we knew"]) == {"we knew"}
    lines = empty_store.view().usages("bank", context=2)
    assert [list(line.after or ()) for line in lines] == [["We knew."], []]
    assert empty_store.index(path, targets=["bank"]).added == 1
    assert empty_store.view().usages("xenops").total == 1


def test_a_removed_row_takes_only_its_own_labels_from_those_set_aside(empty_store, tmp_path):
    def write(verb):
        texts = {name: f"The old [bank] of the {name} river {verb}." for name in ("zorilla", "ann")}
        rows = [usage(text, id=f"{name}-id", author=name) for name, text in texts.items()]
        return write_jsonl(tmp_path / "u.jsonl", rows)

    empty_store.index(write("held"))
    empty_store.label({"zorilla-id": "quagga", "ann-id": "okapi"})
    empty_store.index(write("holds"), replace=True)
    empty_store.remove("author=zorilla")
    assert traces(empty_store, ["zorilla", "quagga", "okapi"]) == {"okapi"}


@pytest.mark.parametrize("removal", ["text", "speaker=Bo"])
def test_the_context_that_an_older_store_kept(tmp_path, removal):
    store = Store.open(shutil.copytree(FROZEN / "many-inputs/store", tmp_path / "store"))
    assert traces(store, ["hear, hear"])
    store.remove_text() if removal == "text" else store.remove(removal)
    assert not traces(store, ["hear, hear"])


@pytest.mark.parametrize("sample", [{}, {"sample": 1, "strata": "corpus"}])
def test_without_its_text_a_store_keeps_what_is_encoded(empty_store, folder, sample):
    store = empty_store
    targets = ["bank", "zorilla: zorillas", "new york"]
    store.index(folder, targets=targets, metadata="table.csv", **sample)
    store.label({store.view().usages("bank", encoded=True)[0].id: "mine"})
    words = ["bank", "zorilla", "new york"]
    frequencies = store.view().words(words)
    lines = [store.view().usages(word, context=2) for word in [*words, "xenops"]]
    vectors = contents(store)
    secrets = ["xenops", "dugong", "rain fell", "night"]

    store.remove_text()
    assert traces(store, secrets) == set()
    assert contents(store) == vectors
    assert store.view().words(words) == frequencies
    assert [row.count for row in frequencies] == [4, 2, 1]
    assert {row.word for row in store.view().words()} == set(words)
    assert store.info().incomplete == 2

    result = store.index(folder, text_only=True)
    assert (result.added, result.replaced, store.info().incomplete) == (0, 0, 0)
    assert contents(store) == vectors
    assert [store.view().usages(word, context=2) for word in [*words, "xenops"]] == lines
    assert store.view().words(words) == frequencies


def test_a_document_whose_every_sentence_stays_gets_its_words_back(empty_store, tmp_path):
    (path := tmp_path / "a.txt").write_text("The bank fell. A bank rose.")
    empty_store.index(path, targets=["bank"])
    empty_store.remove_text()
    empty_store.index(path, targets=["bank"])
    assert empty_store.view().usages("rose").total == 1


def test_a_sampled_table_keeps_its_counts_without_its_rows(empty_store, tmp_path):
    rows = [usage(f"A [bank] for {name}s.", date=1850) for name in ("zorilla", "quagga", "okapi")]
    path = write_jsonl(tmp_path / "u.jsonl", rows)
    empty_store.index(path, sample=1)
    before = contents(empty_store)
    empty_store.remove_text()
    assert len(traces(empty_store, ["zorilla", "quagga", "okapi"])) == 1
    assert empty_store.view().words("bank")[0].count == 3
    assert empty_store.index(path, sample=1).added == 0
    assert contents(empty_store) == before
    assert (empty_store.view().usages("bank").total, empty_store.info().documents) == (3, 3)
    assert empty_store.view().words("bank")[0].count == 3
