"""The released Python names, their signatures, their results and their errors."""

import inspect
import logging

import pytest
from release.surface import MODEL, broken, keys_of, promised

import polyseme
from polyseme import ICA, PCA, SWT, PolysemeError, RandomProjection, SenseAxes, Store, errors

SIGNATURES = promised("signatures")
KEYS = promised("keys")
PERIODS = ("old", "new")


def signature_of(function):
    """Write the parameters as source does, apart from those that take only a keyword."""
    found = {"positional": [], "keyword": []}
    for parameter in inspect.signature(function).parameters.values():
        written = str(parameter.replace(annotation=parameter.empty))
        if parameter.kind is parameter.POSITIONAL_ONLY:
            written += ", /"
        if parameter.name != "self":
            kind = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else "positional"
            found[kind].append(written)
    return found


def check_signature(name, function):
    released = SIGNATURES[name]
    actual = signature_of(function)
    assert actual["positional"][: len(released["positional"])] == released["positional"]
    before = {*released["positional"], *released["keyword"]}
    now = {*actual["positional"], *actual["keyword"]}
    assert before <= now
    assert all("=" in added or added.startswith("*") for added in now - before)


@pytest.mark.parametrize("name", [name for name in SIGNATURES if name[0].isupper()])
def test_signatures(name):
    exported, _, method = name.partition(".")
    assert exported in polyseme.__all__
    found = getattr(polyseme, exported)
    check_signature(name, getattr(found, method) if method else found)


@pytest.mark.parametrize("method", [PCA, ICA, SWT, RandomProjection, SenseAxes])
def test_methods_keep_their_settings(folder, method):
    size = {"percent": 95} if method is SWT else {"axes": 2}
    settings = method(**size)
    assert {name: getattr(settings, name) for name in size} == size
    assert settings == method(**size)
    view = Store.open("store").compress(settings, name="made")
    assert isinstance(view, polyseme.View)
    assert view.name == view.info().name == "made"


CALLS = {
    "index store untidy.csv": lambda store: store.index("untidy.csv"),
    "info store": lambda store: store.info(),
    "compact store": lambda store: store.compact(),
    "compress store --axes 4": lambda store: store.view("small").info(),
    "neighbors store --id river-1850": lambda store: store.view().neighbors(id="river-1850"),
    "disambiguate store 'A [bank] loan'": lambda store: store.view().disambiguate("A [bank] loan"),
    "change store bank --from old --to new --examples 1 --test": lambda store: store.view().change(
        "bank", between=PERIODS, examples=1, test=True
    ),
    "timeline store plane --years 100": lambda store: store.view().timeline("plane", years=100),
    "explain store plane": lambda store: store.view().explain("plane"),
    "evaluate wic store pairs.txt --views small": lambda store: store.evaluate_wic(
        "pairs.txt", views=["small"]
    ),
}


@pytest.mark.parametrize("line", CALLS)
def test_results_are_frozen_and_hold_the_json_keys(folder, line):
    result = CALLS[line](Store.open("store"))
    keys = KEYS[line]
    assert not broken(keys, keys_of(result.to_dict()))
    assert all(hasattr(result, key) for key in keys["$"])
    with pytest.raises(AttributeError):
        setattr(result, keys["$"][0], None)
    table = result.to_pandas()
    if "rows" not in keys["$"]:
        assert len(table) == 1
        assert set(keys["$"]) <= set(table.columns)
        return
    assert list(result) == list(result.rows)
    assert result[-1] == result.rows[-1]
    assert len(result) == len(result.rows) == len(table)
    assert set(keys["$.rows[]"]) <= set(table.columns)
    assert all(hasattr(result[0], key) for key in keys["$.rows[]"])


def test_results_save_files(folder):
    store = Store.open("store")
    results = {
        "timeline": store.view().timeline("plane"),
        "explanation": store.view().explain("plane"),
        "evaluation": store.evaluate_wsd("test.data.xml", views=["small"], wordnet="wordnet"),
    }
    for name in (name for name in SIGNATURES if name[0].islower()):
        result, method = name.split(".")
        check_signature(name, getattr(results[result], method))
    results["timeline"].save_page("timeline.html")
    results["explanation"].save_page("senses.html")
    assert results["explanation"].save_usages("senses.csv") == 16
    results["evaluation"].save_csv("scores.csv", beside=results["evaluation"])
    results["evaluation"].save_predictions("keys")
    for name in ("timeline.html", "senses.html", "senses.csv", "scores.csv"):
        assert (folder / name).stat().st_size
    assert {key.read_text("utf-8") for key in (folder / "keys").iterdir()} == {"d0.s0.t0 money\n"}


def test_calls_that_return_a_count_or_nothing(folder):
    store = Store.create("store", model=MODEL, layers=6, precision="float32", exist_ok=True)
    assert store.path.samefile("store")
    for count in (store.label({"river-1850": "shore"}), store.label("labels.csv")):
        assert isinstance(count, int)
        assert count == 1
    assert store.view().export("usages.parquet") == 48
    assert store.compress(SenseAxes(axes=2)).export_axes("axes.npz") is None
    assert store.compress(SenseAxes(axes=2, axes_from="axes.npz"), name="again").info().axes == 2
    assert store.set_default_view("small") is None
    assert store.view().name == "small"
    assert store.remove_view("again") is None
    assert store.verify().ok
    assert store.repair().ok
    assert store.remove_corpus("main") == 48


MISTAKES = {
    "InputError": lambda: Store.open("store").index("nowhere.txt"),
    "NotFoundError": lambda: Store.open("store").view("nowhere"),
    "StoreError": lambda: Store.open("nowhere"),
    "ModelError": lambda: Store.create("new", model="./nowhere"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_each_kind_of_mistake_has_its_error(folder, name):
    with pytest.raises(PolysemeError) as raised:
        MISTAKES[name]()
    assert [kind for kind in MISTAKES if isinstance(raised.value, getattr(errors, kind))] == [name]
    assert errors.PolysemeError is PolysemeError
    assert "PolysemeError" in polyseme.__all__


def test_warnings_go_to_the_logger(folder, caplog):
    with caplog.at_level(logging.WARNING, logger="polyseme"):
        Store.open("store").index("test.data.xml", targets=["bank", "absent"])
    assert {record.name.split(".")[0] for record in caplog.records} == {"polyseme"}
