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
    store, expected = (
        Store.open(folder / "store"),
        json.loads((folder / "expected.json").read_text()),
    )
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
