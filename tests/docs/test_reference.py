"""The docstrings that the API reference is built from describe the whole public interface."""

import dataclasses
import inspect
import typing

import pytest
from griffe import Docstring

import polyseme


def public_calls(owner):
    """Return the functions or methods of ours that a module or class offers to users."""
    members = inspect.getmembers(owner, inspect.isroutine)
    public = [call for name, call in members if not name.startswith("_")]
    return [call for call in public if (call.__module__ or "").startswith("polyseme.")]


def public_fields(kind):
    return [field for field in dataclasses.fields(kind) if not field.name.startswith("_")]


def data_classes(annotation):
    """Yield the data classes in a type, and those that they hold."""
    for inner in typing.get_args(annotation):
        yield from data_classes(inner)
    if inspect.isclass(annotation) and dataclasses.is_dataclass(annotation):
        yield annotation
        for field in public_fields(annotation):
            yield from data_classes(field.type)


def described(documented, kind):
    """Return the names in one kind of section of a docstring."""
    sections = Docstring(documented.__doc__ or "").parse("google", warnings=False)
    entries = [entry for each in sections if each.kind.value == kind for entry in each.value]
    return {entry.name.lstrip("*") for entry in entries}


CALLS = [
    call for owner in (polyseme, polyseme.Store, polyseme.View) for call in public_calls(owner)
]
TYPES = [inspect.signature(call).return_annotation for call in CALLS]
TYPES += [getattr(polyseme, name) for name in polyseme.__all__]
DATA = list(dict.fromkeys(kind for annotation in TYPES for kind in data_classes(annotation)))
CALLS += [
    call
    for kind in DATA
    for call in public_calls(kind)
    if call.__name__.startswith(("to_", "save_", "figure"))  # a result's others only build it
]


@pytest.mark.parametrize("call", list(dict.fromkeys(CALLS)), ids=lambda call: call.__qualname__)
def test_every_public_argument_is_documented(call):
    assert call.__doc__
    assert described(call, "parameters") == set(inspect.signature(call).parameters) - {"self"}


@pytest.mark.parametrize("kind", DATA, ids=lambda kind: kind.__name__)
def test_every_field_of_a_result_or_a_method_is_documented(kind):
    fields = {field.name for field in public_fields(kind)}
    assert fields <= {name for base in kind.__mro__ for name in described(base, "attributes")}
