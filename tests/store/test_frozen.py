"""Every released format must go on opening. Never edit or make again what is in `frozen`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import contents, usage, write_jsonl

from polyseme import Store
from polyseme.store.manifest import FORMAT

FROZEN = Path(__file__).with_name("frozen")


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_each_format_opens_whole_and_takes_more(tmp_path, number):
    folder = shutil.copytree(FROZEN / f"format{number}", tmp_path / "copy")
    store = Store.open(folder / "store")
    expected = json.loads((folder / "expected.json").read_text())
    views = store.info().views
    assert store.verify().ok
    assert {view.method.split("-")[0] for view in views} == {
        "full",
        "pca",
        "ica",
        "random",
        "sense",
        "swt",
    }
    assert store.view().name == "sense3-int8"
    before = contents(store)
    assert before.keys() == expected["starts"].keys()
    for view, own in before.items():
        rows, vectors = zip(*own.values(), strict=True)
        for row, old in zip(rows, expected["usages"], strict=True):
            assert old.items() <= row.items()
        np.testing.assert_allclose(np.array(vectors)[:, :4], expected["starts"][view], rtol=1e-6)
    for name in ("full", "sense3-int8", views[-1].name):
        assert store.view(name).disambiguate("The [bank] refused to lend.", k=1)[0].sense == "money"
    assert store.view().change("bank", between=("old", "new"))[0].status == "ok"

    assert store.index(folder / "1850-03-04.txt", corpus="diary").added == 0
    assert store.index(write_jsonl(tmp_path / "u.jsonl", [usage("A [kite]", id="k")])).added == 1
    store.compact()
    assert all(before[view].items() < own.items() for view, own in contents(store).items())


@pytest.mark.parametrize("number", range(4, FORMAT + 1))
def test_a_store_with_text_knows_its_words_its_sample_and_its_documents(tmp_path, number):
    folder = shutil.copytree(FROZEN / f"format{number}", tmp_path / "copy")
    store = Store.open(folder / "store")
    (line,) = store.view().usages("hail", context=1)
    assert (line.date, *line.before, *line.after) == ("1900", "He went to New York.", "So we go.")
    counts = store.view().words(["go", "new york"], within="1870..1900")
    assert ([row.count for row in counts], counts.tokens) == ([5, 1], 21)
    info = store.info()
    assert info.incomplete == 1
    assert [step.command for step in info.history] == [*["index"] * 3, "remove", "index", "senses"]
    senses = [[row.number, row.sense, row.n] for row in store.view("full").senses("mouse")]
    assert senses == json.loads((folder / "expected.json").read_text())["senses"]
    assert info.saved_words == 1

    # Under another name it is read again, so its digests and priorities must be as they were.
    letter = (folder / "1900.txt").rename(folder / "1900 (found).txt")
    result = store.index(letter, corpus="letter", targets=["go: went", "new york"], sample=2)
    assert (result.added, result.documents_added, result.over_cap) == (0, 0, 1)
    assert store.index(folder / "1870.txt", corpus="notes", targets=["go"]).added == 0
    assert store.view().usages("snow").total == 1


@pytest.mark.parametrize("number", range(3, FORMAT + 1))
def test_a_sense_that_only_tags_know_can_be_named(tmp_path, number):
    store = Store.open(shutil.copytree(FROZEN / f"format{number}" / "store", tmp_path / "store"))
    before = {row.sense: (row.number, row.n, row.definition) for row in store.view().senses("bank")}
    after = store.view().name_senses("bank", {"money": "lender"})
    before["lender"] = before.pop("money")
    assert {row.sense: (row.number, row.n, row.definition) for row in after} == before
    assert before["lender"][2] == "a firm that lends money"
