"""An evaluation is plain data, which outlives its store."""

import copy
import dataclasses
import pickle
import re
import shutil

import pytest
from support import files_of, pairs, write_raganato, write_xlwic

from polyseme import Store

OPTIONS = {"views": ["small", "pca:4"], "metric": "cosine"}


@pytest.fixture(scope="module")
def results(shared_store, tmp_path_factory):
    """An evaluation on each task, of a store that has since been changed and then deleted."""
    folder = tmp_path_factory.mktemp("results")
    store = Store.open(shutil.copytree(shared_store.path, folder / "store"))
    (folder / "graded.txt").write_text("plane 4\nmouse 3\nbread 2\nbank 1\n")
    (folder / "binary.txt").write_text("plane 1\nmouse 1\nbread 0\nbank 0\n")
    test_set = write_raganato(folder, "test", [("The [bank] lends .", "bank", "NOUN", "money")])
    results = {
        "change": store.evaluate_change(folder, between=("old", "new"), **OPTIONS),
        "fidelity": store.evaluate_fidelity(**OPTIONS),
        "wic": store.evaluate_wic(write_xlwic(folder / "pairs.txt", pairs()), **OPTIONS),
        "wsd": store.evaluate_wsd(test_set, **OPTIONS),
    }
    store.remove_view("small")
    shutil.rmtree(store.path)
    return results


@pytest.fixture(params=["change", "fidelity", "wic", "wsd"])
def result(results, request):
    return results[request.param]


def copied_in_every_way(result):
    unpickled = pickle.loads(pickle.dumps(result))
    return dataclasses.replace(copy.copy(copy.deepcopy(unpickled)))


def test_a_copy_equals_the_original_until_it_is_changed(result):
    duplicate = copied_in_every_way(result)
    assert type(duplicate) is type(result)
    assert duplicate == result
    assert duplicate.to_dict() == result.to_dict()
    assert dataclasses.replace(duplicate, data="other") != result
    scores = [row["score"] for row in dataclasses.asdict(duplicate)["rows"]]
    assert scores == [row.score for row in result]


def test_private_fields_stay_out_of_sight(result):
    assert not [name for name in result.to_dict() if name.startswith("_")]
    assert list(result.to_pandas()) == [field.name for field in dataclasses.fields(result[0])]
    assert not re.search("_plots|_predictions|array", repr(result))


@pytest.mark.parametrize(
    ("task", "figures"),
    [
        ("change", ["Score against size", "ROC curves", "Spearman over cumulative axes"]),
        ("wic", ["Score against size", "ROC curves", "Differences within pairs"]),
    ],
)
def test_a_copy_reports_with_all_its_figures(results, task, figures, tmp_path):
    renamed = dataclasses.replace(copied_in_every_way(results[task]), data="my data")
    renamed.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall('<img src="data:[^"]+" alt="([^"]+)">', page) == figures
    assert "my data" in page


def test_a_copy_saves_the_files_of_the_original(results, tmp_path):
    original = results["wsd"]
    for name, result in (("original", original), ("copy", copied_in_every_way(original))):
        result.save_predictions(tmp_path / name)
        result.save_csv(tmp_path / name / "scores.csv")
    assert files_of(tmp_path / "copy") == files_of(tmp_path / "original")
    assert (tmp_path / "copy/pca_4.cosine.key.txt").read_text() == "d0.s0.t0 money\n"

    result.save_figures(tmp_path / "figures")
    assert (tmp_path / "figures/wsd-score-by-size.pdf").read_bytes().startswith(b"%PDF")
