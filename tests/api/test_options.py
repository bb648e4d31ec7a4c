"""Python, the command line and HTTP take the same options, with the same defaults."""

import inspect
from dataclasses import MISSING, fields

import numpy as np
import pytest

from polyseme import Store, View
from polyseme.api import evaluation_options, options
from polyseme.api.index_options import IndexOptions
from polyseme.cli import main
from polyseme.errors import InputError
from polyseme.server import requests

REQUIRED = "required"

# Each command, with its options, its method and its request.
CALLS = {
    "index": (IndexOptions, Store.index, None),
    "tag": (options.TagOptions, Store.tag, None),
    "neighbors": (options.NeighborsOptions, View.neighbors, requests.NeighborsQuestion),
    "disambiguate": (options.DisambiguateOptions, View.disambiguate, requests.SenseQuestion),
    "discover": (options.DiscoverOptions, View.discover, requests.DiscoverQuestion),
    "change": (options.ChangeOptions, View.change, requests.ChangeQuestion),
    "timeline": (options.TimelineOptions, View.timeline, requests.TimelineQuestion),
    "explain": (options.ExplainOptions, View.explain, requests.ExplainQuestion),
    "usages": (options.UsagesOptions, View.usages, requests.UsagesQuestion),
    "words": (options.WordsOptions, View.words, requests.WordsQuestion),
    "evaluate wsd": (evaluation_options.WsdOptions, Store.evaluate_wsd, None),
    "evaluate wic": (evaluation_options.WicOptions, Store.evaluate_wic, None),
    "evaluate change": (evaluation_options.ChangeGoldOptions, Store.evaluate_change, None),
    "evaluate senses": (evaluation_options.SenseGoldOptions, Store.evaluate_senses, None),
    "evaluate fidelity": (evaluation_options.FidelityOptions, Store.evaluate_fidelity, None),
}
# --small is a flag for a method, and a table shows examples of named words where JSON has none.
IN_THE_TERMINAL = {"index": {"small": False}, "change": {"examples": None}}
# A request has a sentence and never a file, and gets one page of rows.
OVER_HTTP = {
    "disambiguate": {"sentence": REQUIRED, "evidence": 3},
    "usages": {"limit": 100},
    "words": {"limit": 100},
}
NOT_OVER_HTTP = {"input", "wordnet", "dictionary", "workers", "scheduler", "names"}
ONLY_IN_PYTHON = {"vector"}


def declared_defaults(kind):
    return {f.name: REQUIRED if f.default is MISSING else f.default for f in fields(kind)}


def python_defaults(method):
    defaults = {}
    for name, parameter in inspect.signature(method).parameters.items():
        if name not in ("self", "inputs"):
            defaults[name] = REQUIRED if parameter.default is parameter.empty else parameter.default
    return defaults


def terminal_defaults(line):
    command = main
    for word in line.split():
        command = command.commands[word]
    defaults = {}
    for parameter in command.params:
        name = "between" if parameter.name == "first" else parameter.name
        defaults[name] = REQUIRED if parameter.required else parameter.to_info_dict()["default"]
    return defaults


def http_defaults(request):
    asked = {name: field for name, field in request.model_fields.items() if name != "view"}
    return {name: REQUIRED if f.is_required() else f.default for name, f in asked.items()}


@pytest.mark.parametrize("line", CALLS)
def test_python_the_terminal_and_http_agree(line):
    kind, method, request = CALLS[line]
    declared = declared_defaults(kind)
    assert python_defaults(method) == declared
    declared = {name: value for name, value in declared.items() if name not in ONLY_IN_PYTHON}

    terminal = terminal_defaults(line)
    assert {name: terminal[name] for name in declared} == declared | IN_THE_TERMINAL.get(line, {})

    if request:
        served = {name: value for name, value in declared.items() if name not in NOT_OVER_HTTP}
        assert http_defaults(request) == served | OVER_HTTP.get(line, {})


def test_arguments_may_be_iterators_and_numpy_numbers(shared_store):
    view = shared_store.view()
    expected = view.change(["bank", "plane"], between=("old", "new"), examples=1)
    words = iter(["bank", "plane"])
    assert view.change(words, between=iter(["old", "new"]), examples=np.int64(1)) == expected


def test_a_bad_device_leaves_no_store(tmp_path):
    with pytest.raises(InputError, match="`device` must be one of auto, cpu, cuda"):
        Store.create(tmp_path / "store", model="none", device="gpu")
    assert not (tmp_path / "store").exists()
