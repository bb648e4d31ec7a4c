"""The check of a public call's arguments against its annotations.

It is our own because it must let pass what released calls took: NumPy's numbers, iterators, and a
year or an id that is not a string. Values are checked elsewhere, as are arguments whose annotation
is in quotes.
"""

import inspect
import numbers
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import wraps
from operator import index
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, SupportsIndex, TypeVar, Union, get_args, get_origin

import numpy as np

from polyseme.errors import InputError, listing, option


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value of the option `name` that is none of `choices`."""
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"{option(name)} must be one of {listing(allowed)}, not {value!r}.")


def whole_number(name: str, value: SupportsIndex, least: int) -> int:
    """Return the value of the option `name` as a plain int, be it one of NumPy's."""
    if not isinstance(value, SupportsIndex) or index(value) < least:
        raise InputError(f"{option(name)} must be a whole number of at least {least}, not {value}.")
    return index(value)


Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Class = TypeVar("Class", bound=type)

# These arguments hold names, which may be given as the number or date that spells them.
_NAMES = {"between", "id", "near", "periods", "sense", "strata", "views", "within", "words"}
_WORDING = {
    str: ("a string", "strings"),
    int: ("a whole number", "whole numbers"),
    float: ("a number", "numbers"),
    bool: ("True or False", "True or False"),
    os.PathLike: ("a path", "paths"),
}


class WrongTypeError(InputError, TypeError):
    """An argument has the wrong type. Programs that catch Python's own error for that get it."""


def wrong_type(name: str, expected: str, value: object, *, inside: object = None) -> WrongTypeError:
    """Return the error for the argument `name`, which is `value` or has it `inside`."""
    found = type(value).__name__
    if value is None:
        found = "None"
    elif isinstance(value, str | bytes | numbers.Number):
        found += f" ({reprlib.repr(value)})"
    if inside is not None:
        found = f"{type(inside).__name__} holding {found}"
    return WrongTypeError(f"{option(name)} must be {expected}, not {found}.")


def is_iterable(value: object) -> bool:
    """Say whether a value holds several others, as a list does and a string or a table doesn't."""
    if isinstance(value, str | bytes | bytearray) or hasattr(value, "columns"):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def checked_argument(name: str, value: Any, annotation: Any) -> Any:
    """Return the value if it suits the annotation. An iterator is used up, so it becomes a list."""
    if isinstance(annotation, str):
        return value
    if isinstance(value, Iterator):
        value = list(value)
    is_name = name in _NAMES
    if _fits(value, annotation, is_name):
        return value
    expected = _describe(annotation)
    if is_iterable(value) and not isinstance(value, Mapping):
        for kind in _alternatives(annotation):
            if get_origin(kind) in (Iterable, Sequence, tuple):
                for member in value:
                    if not _fits(member, get_args(kind)[0], is_name):
                        raise wrong_type(name, expected, member, inside=value)
    raise wrong_type(name, expected, value)


def checks_types(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Make a function refuse an argument of the wrong type, and name the right ones."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            return function(*args, **kwargs)  # whose own error names the function
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            kind = parameter.annotation
            if parameter.kind is parameter.VAR_POSITIONAL:
                bound.arguments[name] = [checked_argument(name, each, kind) for each in value]
            elif kind is not parameter.empty:
                bound.arguments[name] = checked_argument(name, value, kind)
        return function(*bound.args, **bound.kwargs)

    return call


def checks_types_of_methods(kind: Class) -> Class:
    """Apply `checks_types` to each public method of a class."""
    for name, member in list(vars(kind).items()):
        if name.startswith("_"):
            continue
        if isinstance(member, classmethod):
            setattr(kind, name, classmethod(checks_types(member.__func__)))
        elif inspect.isfunction(member):
            setattr(kind, name, checks_types(member))
    return kind


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _fits(value: Any, annotation: Any, is_name: bool) -> bool:
    return any(_is_of_kind(value, kind, is_name) for kind in _alternatives(annotation))


def _is_of_kind(value: Any, kind: Any, is_name: bool) -> bool:
    origin = get_origin(kind) or kind
    inner = get_args(kind)
    if origin is Literal:
        return isinstance(value, str)
    if origin is str:
        return isinstance(value, str) or (is_name and _spells_a_name(value))
    if origin is bool:
        return value is None or isinstance(value, numbers.Integral | np.bool_)
    if origin is int:
        return isinstance(value, SupportsIndex) and not is_iterable(value)
    if origin is float:
        return isinstance(value, numbers.Real)
    if origin is Mapping:
        if not hasattr(value, "items") or not is_iterable(value):
            return False
        pairs = value.items()
        return all(_fits(key, inner[0], False) and _fits(v, inner[1], False) for key, v in pairs)
    if origin is tuple and isinstance(value, Set | Mapping):  # which have no first and second
        return False
    if origin in (Iterable, Sequence, tuple):
        if not is_iterable(value):
            return is_name and _fits(value, inner[0], is_name)  # one name stands for a list of one
        return all(_fits(member, inner[0], is_name) for member in value)
    return not isinstance(origin, type) or isinstance(value, origin)


def _spells_a_name(value: object) -> bool:
    if isinstance(value, bool | Iterable):
        return False
    return isinstance(value, numbers.Real) or type(value).__str__ is not object.__str__


def _describe(annotation: Any, *, plural: bool = False) -> str:
    kinds = [kind for kind in _alternatives(annotation) if kind is not NoneType]
    if os.PathLike[str] in kinds:
        kinds.remove(str)  # which is a path here
    return " or ".join(_describe_kind(kind, plural) for kind in kinds)


def _describe_kind(kind: Any, plural: bool) -> str:
    origin = get_origin(kind) or kind
    inner = get_args(kind)
    if origin in _WORDING:
        return _WORDING[origin][plural]
    if origin is Literal:
        return f"one of {listing(inner)}"
    if origin is Mapping:
        keys, values = (_describe(each, plural=True) for each in inner)
        return f"a dict from {keys} to {values}"
    if origin is tuple:
        return f"a pair of {_describe(inner[0], plural=True)}"
    if origin in (Iterable, Sequence):
        return f"a list of {_describe(inner[0], plural=True)}"
    # A base class is private, and users know only its subclasses.
    names = [subclass.__name__ for subclass in origin.__subclasses__()] or [origin.__name__]
    return " or ".join(f"{name}(...)" for name in names)
