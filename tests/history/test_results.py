"""Timelines and explanations are plain data, and copies of them can still be saved."""

import copy
import json
import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest
from support import vector_store

from polyseme.api.results import commonest_cluster
from polyseme.errors import StoreError

COPIES = {
    "pickle": lambda result: pickle.loads(pickle.dumps(result)),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "replace": replace,
}
# Usages 0 to 11 have one sense, and 12 to 19 another.
SENSES = {f"u{n}": "w.1" if n < 12 else "w.2" for n in range(20)}


def two_senses(folder):
    rng = np.random.default_rng(0)
    rows = []
    for number, (name, sense) in enumerate(SENSES.items()):
        vector = np.eye(4)[int(sense == "w.2")] + 0.05 * rng.normal(size=4)
        rows.append({"word": "w", "id": name, "date": 1900 + number % 2, "vector": vector})
    return vector_store(folder, rows)


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    return two_senses(tmp_path_factory.mktemp("senses")).view()


def saved_senses(explanation, folder):
    count = explanation.save_usages(folder / "senses.jsonl")
    lines = (folder / "senses.jsonl").read_text(encoding="utf-8").splitlines()
    assert count == len(lines)
    return {usage["id"]: usage["polyseme.tag"] for usage in map(json.loads, lines)}


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("query", ["timeline", "explain"])
def test_a_copy_is_equal_and_saves_the_same_page(view, tmp_path, query, how):
    result = getattr(view, query)("w")
    copied = COPIES[how](result)
    assert copied == result == getattr(view, query)("w")
    assert hash(copied) == hash(result)
    assert copied != replace(result, word="other")
    result.save_page(tmp_path / "original.html")
    copied.save_page(tmp_path / "copy.html")
    assert (tmp_path / "copy.html").read_bytes() == (tmp_path / "original.html").read_bytes()


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_saves_its_usages(view, tmp_path, how):
    assert saved_senses(COPIES[how](view.explain("w")), tmp_path) == SENSES


def test_replaced_clusters_are_what_is_saved(view, tmp_path):
    explanation = view.explain("w")
    renamed = replace(explanation, rows=(replace(explanation[1], sense="rare"),))
    assert saved_senses(renamed, tmp_path) == {f"u{n}": "rare" for n in range(12, 20)}


def test_asdict_gives_plain_values_and_the_json_has_no_members(view):
    timeline = view.timeline("w")
    assert json.loads(json.dumps(asdict(timeline))) == timeline.to_dict()
    explanation = view.explain("w")
    plain = json.loads(json.dumps(asdict(explanation)))
    del plain["_members"]
    assert plain == explanation.to_dict()


def test_usages_are_saved_after_labelling_but_not_once_they_are_gone(tmp_path):
    store = two_senses(tmp_path)
    explanation = store.view().explain("w")
    clustered_table = store.path / explanation._members.manifest.segments[0].usages.path
    store.label({"u0": "relabelled"})
    clustered_table.unlink(missing_ok=True)
    assert saved_senses(explanation, tmp_path) == SENSES

    store.remove_corpus("main")
    with pytest.raises(StoreError, match="Explain the word again"):
        explanation.save_usages(tmp_path / "late.csv")
    assert not (tmp_path / "late.csv").exists()


def test_usages_vote_for_the_cluster_that_holds_them(view):
    explanation = view.explain("w")
    common, rare = explanation
    assert commonest_cluster(explanation, [common.typical[0], *rare.typical]) == rare
    assert commonest_cluster(explanation, [replace(rare.typical[0], id="absent")]) is None
