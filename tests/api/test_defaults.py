"""What a new store gets with no options, alike in Python and in the terminal."""

import inspect

import numpy as np
import pytest
from support import MODEL, corpus, exported, printed, usage, write_jsonl

from polyseme import PCA, SenseAxes, Store, View, train_encoder
from polyseme.cli import main
from polyseme.errors import InputError

SMALL = "sense32-int8"


@pytest.fixture
def usages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_jsonl(tmp_path / "usages.jsonl", corpus())


def views_of(store):
    return [view.name for view in store.info().views]


def test_a_new_store_has_a_tuned_model_and_queries_its_32_bytes(usages):
    store = Store.create("python")
    early = store.view()  # taken before there is any usage
    assert store.index(usages).view == SMALL
    assert printed("index terminal usages.jsonl")["view"] == SMALL

    for each in (store, Store.open("terminal")):
        assert each.info().encoder.model == "polyseme:fast-en-1"
        assert views_of(each) == ["full", SMALL]
    assert early.neighbors(id="river-0").view == SMALL
    assert early.info().bytes_per_vector == 32
    later = store.compress(SenseAxes(axes=32, dtype="int8"), name="later")
    np.testing.assert_array_equal(exported(store, SMALL)[1], exported(store, later.name)[1])


def test_other_languages_get_the_accurate_model(usages):
    assert Store.create("named", language="de").info().encoder.model.startswith("polyseme:accurate")
    store = Store.create("implied")
    store.index([usage("Wir sitzen auf der [Bank].")], language="de")
    assert store.info().language == "de"
    assert store.info().encoder.model == "polyseme:accurate-multilingual-1"
    assert views_of(store) == ["full", SMALL]
    assert store.verify().ok


@pytest.mark.parametrize("choice", [{"layers": "9-12"}, {"combine": "concat"}])
def test_other_layers_take_an_untuned_model(tmp_path, choice):
    encoder = Store.create(tmp_path / "store", **choice).info().encoder
    assert (encoder.model, encoder.layers) == ("google-bert/bert-base-uncased", (9, 10, 11, 12))


def test_small_drops_the_full_vectors(usages):
    store = Store.create("python")
    store.index(usages, small=True)
    printed("index terminal usages.jsonl --small")
    assert views_of(store) == views_of(Store.open("terminal")) == [SMALL]


def test_an_existing_store_keeps_its_model_and_views(store, usages):
    Store.create(store.path, exist_ok=True).index([usage("A [kite] flew.")], language="de")
    printed(f"index {store.path.name} usages.jsonl")
    assert (store.info().encoder.model, store.info().language) == (MODEL, "en")
    assert views_of(store) == ["full", "small"]


def test_compress_needs_no_method(store, usages):
    assert store.compress().name == "pca32-int8"  # as no sense axes come with this model
    tuned = Store.create("tuned")
    tuned.index(usages)
    tuned.remove_view(SMALL)
    assert printed("compress tuned")["name"] == tuned.view().name == SMALL
    tuned.compress(PCA(axes=4))
    assert tuned.view().name == SMALL


def test_given_vectors_decide_the_model_in_python_too(usages):
    # They are as long as the default model's, whose vectors they must not pass for.
    vectors = np.random.default_rng(0).normal(size=(84, 384)).tolist()
    rows = [row | {"vector": vector} for row, vector in zip(corpus(), vectors, strict=True)]
    store = Store.create("store")
    assert store.index(rows, dry_run=True).added == 84
    assert store.info().encoder.model == "polyseme:fast-en-1"
    assert store.index(rows).added == 84
    assert Store.open("store").info().encoder.model == store.info().encoder.model == "none"
    assert views_of(store) == ["full"]


def test_a_first_input_that_fails_decides_nothing(usages):
    store = Store.create("store")
    with pytest.raises(InputError):
        store.index([usage("a [kite]", vector=[0, 0])])
    store.index(usages)
    assert store.info().encoder.model == "polyseme:fast-en-1"
    assert views_of(store) == ["full", SMALL]


def test_the_first_input_keeps_the_views_that_the_store_has(usages):
    store = Store.create("store")
    store.set_default_view(store.compress(SenseAxes(axes=8)).name)
    for _ in range(2):
        assert store.index(usages).view == "sense8"
        assert views_of(store) == ["full", SMALL, "sense8"]
        store.remove_corpus("main")


def test_an_empty_store_of_another_language_says_so(usages, caplog):
    Store.create("store", model=MODEL)
    Store.open("store").index([usage("Wir sitzen auf der [Bank].")], language="de")
    assert "made for en" in caplog.text


def test_a_bad_device_leaves_no_store(tmp_path):
    with pytest.raises(InputError, match="`device`"):
        Store.create(tmp_path / "store", model="none", device="gpu")
    assert not (tmp_path / "store").exists()


QUERIES = ["neighbors", "disambiguate", "discover", "change", "timeline", "explain", "usages"]
CALLS = {
    **{name: getattr(View, name) for name in [*QUERIES, "words"]},
    **{name: getattr(Store, name) for name in ["index", "annotate", "tag", "compress"]},
    **{
        f"evaluate {task}": getattr(Store, f"evaluate_{task}")
        for task in main.commands["evaluate"].commands
    },
    "train": train_encoder,
}


@pytest.mark.parametrize("line", CALLS)
def test_a_command_has_a_flag_for_each_option_of_its_call(line):
    command = main
    for word in line.split():
        command = command.commands[word]
    renamed = {"first": "between", "shown_examples": "examples"}
    if line == "explain":  # which takes several words
        renamed["words"] = "word"
    flags = {renamed.get(flag.name, flag.name) for flag in command.params}
    only_in_python = {"self", "vector", "progress"}
    assert set(inspect.signature(CALLS[line]).parameters) - only_in_python <= flags
