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
    for name in parameters:
        with pytest.raises(PolysemeError, match=f"`{name}` must be .+, not "):
            if name == "inputs":
                function(*required.values(), wrong)
            else:
                function(**required | {name: wrong})


@pytest.mark.parametrize("wrong", [object(), [object()], b"bank", len])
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
    "`word` must be a string, not list.": lambda _, view: view.usages(["bank"]),
    "`k` must be a whole number, not str ('3').": lambda _, view: view.neighbors(id="a", k="3"),
    "`test` must be True or False, not str ('no').": lambda _, view: view.change(
        between=("old", "new"), test="no"
    ),
    "`between` must be a pair of strings or whole numbers, not set.": lambda _, view: view.change(
        between={"old", "new"}
    ),
    "`sentences` must be a string or a list of strings, not DataFrame.": lambda store, _: (
        store.encode(pd.DataFrame({"text": ["A [bank]."]}))
    ),
    "`sentence` must be a string or a list of strings, not Series holding float (nan).": (
        lambda _, view: view.disambiguate(pd.Series(["A [bank].", np.nan]))
    ),
    "`dictionary` must be a path, not DataFrame.": lambda store, _: store.tag(
        dictionary=pd.DataFrame()
    ),
    "`small` must be SenseAxes(...) or PCA(...), not bool (True).": lambda store, _: store.index(
        "x", small=True
    ),
    "`path` must be a string or a Path, not None.": lambda _, view: view.timeline("bank").save_page(
        None
    ),
    "`index` must be a whole number or a slice of such, not str ('text').": lambda _, view: (
        view.usages("bank")["text"]
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_message_names_the_right_types(shared_store, message):
    with pytest.raises(PolysemeError) as raised:
        MISTAKES[message](shared_store, shared_store.view())
    assert str(raised.value) == message


def test_what_released_calls_took_still_passes(shared_store):
    view = shared_store.view()
    expected = view.change("bank", between=("1850", "1956"), min_count=1, test=False)
    for between in ([1850, np.int64(1956)], np.array([1850, 1956]), (pd.Period("1850"), 1956)):
        found = view.change(pd.Series(["bank"]), between=between, min_count=np.int8(1), test=0)
        assert found == expected
    assert view.usages("bank", within=1850).total == 2
    assert PCA(percent=np.float32(10), whiten=np.True_).whiten
