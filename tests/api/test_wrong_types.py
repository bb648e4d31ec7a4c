"""Every public call refuses a wrong type, and names the right ones."""

import inspect
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from polyseme import ICA, PCA, SWT, PolysemeError, SenseAxes, Store, View, train_encoder

CALLS = [
    (owner, name)
    for owner in (Store, View)
    for name, _ in inspect.getmembers(owner, inspect.isroutine)
    if not name.startswith("_")
]
REQUIRED = {
    "between": ("old", "new"),
    "method": PCA(axes=2),
    "names": {1: "food"},
    "senses": {"food-0": "food"},
    "sentences": "A [bank].",
}


def check_each_argument(function, wrong):
    parameters = inspect.signature(function).parameters
    required = {
        name: REQUIRED.get(name, "bank")
        for name, parameter in parameters.items()
        if parameter.default is parameter.empty and name != "inputs"
    }
    if function.__name__ == "merge_senses":
        required["senses"] = [1, 2]
    for name in parameters:
        with pytest.raises(PolysemeError, match=f"`{name}` must be .+, not "):
            if name == "inputs":
                function(*required.values(), wrong)
            else:
                function(**required | {name: wrong})


@pytest.mark.parametrize("wrong", [object(), [object()], len])
@pytest.mark.parametrize(("owner", "name"), CALLS)
def test_each_argument_of_each_method(shared_store, owner, name, wrong):
    instance = shared_store if owner is Store else shared_store.view()
    check_each_argument(getattr(instance, name), wrong)


def test_each_argument_of_the_other_calls():
    for function in (Store, train_encoder):
        check_each_argument(function, object())
    for method in (PCA, ICA, SWT, SenseAxes):
        for setting in fields(method):
            with pytest.raises(PolysemeError, match=f"`{setting.name}` must be"):
                method(**{"axes": 2, setting.name: object()})


MISTAKES = {
    "`word` must be a valid string, not ['bank'].": lambda _, view: view.usages(["bank"]),
    "`k` must be greater than or equal to 1, not 0.": lambda _, view: view.neighbors(id="a", k=0),
    "`metric` must be 'cosine' or 'euclidean', not 'l1'.": lambda _, view: view.neighbors(
        id="a", metric="l1"
    ),
    '`between` must be two periods, such as ("1850..1899", "1950..1999"), not {1, 2}.': (
        lambda _, view: view.change(between={1, 2})
    ),
    "`sentences` must be a string or a list of strings, not this DataFrame.": lambda store, _: (
        store.encode(pd.DataFrame({"text": ["A [bank]."]}))
    ),
    "`sentence` must be a string or a list of strings (it holds nan), not this Series.": (
        lambda _, view: view.disambiguate(pd.Series(["A [bank].", np.nan]))
    ),
    "`dictionary` must be a path, a pandas DataFrame, or a list of dicts, not 7.": (
        lambda store, _: store.tag(dictionary=7)
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_message_names_the_right_types(shared_store, message):
    with pytest.raises(PolysemeError) as raised:
        MISTAKES[message](shared_store, shared_store.view())
    assert str(raised.value) == message


def test_numpy_pandas_and_iterators_serve_as_arguments(shared_store):
    view = shared_store.view()
    expected = view.change("bank", between=("1850", "1956"), min_count=1, test=False)
    for between in ([1850, np.int64(1956)], np.array([1850, 1956]), iter([1850, 1956])):
        found = view.change(pd.Series(["bank"]), between=between, min_count=np.int8(1), test=0)
        assert found == expected
    assert view.usages("bank", within=1850).total == 2
    assert PCA(percent=np.float32(10), whiten=np.True_).whiten
