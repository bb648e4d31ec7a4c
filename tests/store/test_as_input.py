"""A store as the input of another, as when a user moves to a better model."""

import shutil
from pathlib import Path

import pytest
from support import MODEL, exported, files_of, printed, synthetic_store, usage, write_jsonl

from polyseme import Store

FROZEN = Path(__file__).with_name("frozen")
TARGETS = ["bank", "go: went", "new york"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/1850.txt").write_text("The bank gave way. We went to New York. A bank lent gold.")
    Path("in/1950.txt").write_text("Rain fell. They go to the bank. The bank is in New York.")
    senses = {"kept": "river", "corrected": "river", "cleared": "river", "given": None}
    rows = [usage(f"A [bank] was {name}.", id=name, sense=own) for name, own in senses.items()]
    write_jsonl(Path("in/u.jsonl"), rows)
    Path("table.csv").write_text("file,date,genre\n1850.txt,1851,diary\n")


@pytest.fixture
def new(tmp_path):
    return Store.create(tmp_path / "new", model=MODEL, layers=3, precision="float32")


def encoded(store):
    """Return the usages that have vectors. Tags belong to a model, and are left out."""
    rows = exported(store)[0]
    found = {
        (row["corpus"], row["id"]): {name: row[name] for name in row if "polyseme." not in name}
        for row in rows
    }
    assert len(found) == len(rows)
    return found


def counts(store):
    return store.view().words(), store.info().documents


@pytest.mark.parametrize("has_text", [True, False])
@pytest.mark.parametrize("choice", [{}, {"targets": TARGETS}, {"sample": 1, "strata": "corpus"}])
def test_all_work_comes_along(empty_store, new, choice, has_text):
    old = empty_store
    old.index("in", metadata="table.csv", **choice)
    old.encode_words("new york")
    phrase = old.view().usages("new york")[0].id
    old.label({"corrected": "money", "cleared": None, "given": "money", phrase: "city"})
    if not has_text:
        old.remove_text()
    expected = encoded(old), counts(old)
    before = files_of(old.path)

    assert new.index(old.path).added == old.info().usages
    assert (encoded(new), counts(new)) == expected
    again = new.index(old.path)
    assert (again.added, again.documents_added, again.documents_changed) == (0, 0, 0)
    assert files_of(old.path) == before
    assert encoded(new)["main", "cleared"]["sense"] is None

    result = new.index("in", text_only=True)
    assert (result.replaced, result.words_read) == (0, 26 if old.info().incomplete else 0)
    assert new.index(old.path).added == 0
    assert encoded(new) == expected[0]
    assert (new.info().documents, new.info().incomplete) == (6, 0)
    assert new.view().usages("rain")[0].date == "1950"


def test_a_store_without_vectors_gives_only_its_text(empty_store, new):
    empty_store.index("in", text_only=True)
    assert new.index(empty_store.path).added == 0
    assert new.view().usages("bank") == empty_store.view().usages("bank")
    assert new.index(empty_store.path, targets=["gold"]).added == 1


def test_vectors_from_elsewhere_are_encoded_anew_or_come_from_their_file(tmp_path, new):
    old = synthetic_store(tmp_path, rows=5)
    assert new.index(old.path).added == 5
    without_model = Store.create("other", model="none")
    assert without_model.index(old.path).added == 0
    assert without_model.index("0.jsonl", corpus="corpus0").added == 5
    assert encoded(new) == encoded(without_model) == encoded(old)


def test_the_language_and_the_history_come_along():
    printed(f"index old in --language de --model {MODEL} --layers 6 --sample 2 --strata corpus")
    printed(f"index new old --model {MODEL} --layers 3")
    info = printed("info new")
    assert info["language"] == "de"
    assert [step["options"].get("sample") for step in info["history"]] == ["2", None]


def test_two_corpora_of_one_file_keep_their_own_samples(empty_store, new):
    empty_store.index("in", corpus="a", targets=["bank"])
    empty_store.index("in", corpus="b", targets=["gold"])
    new.index(empty_store.path)
    assert encoded(new) == encoded(empty_store)


def test_a_store_can_come_as_a_corpus(empty_store, new):
    empty_store.index("in", targets=["bank"])
    empty_store.label({"corrected": "money"})
    for corpus in ("a", "b"):
        assert new.index(empty_store.path, corpus=corpus).added == 8
        assert encoded(new)[corpus, "corrected"]["sense"] == "money"


@pytest.mark.parametrize("name", ["format1", "format2", "format3", "older-rules", "many-inputs"])
def test_a_store_of_an_older_format(new, name):
    old = Store.open(shutil.copytree(FROZEN / name / "store", "old"))
    expected = encoded(old)
    words = old.view().words()
    before = files_of(old.path)
    assert [new.index("old").added for _ in range(2)] == [len(expected), 0]
    assert files_of(old.path) == before
    assert encoded(new) == expected
    assert new.view().words() == words
