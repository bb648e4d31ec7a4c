"""The kinds of argument that public calls take, and their check against a call's signature.

A signature is the one declaration of its options: `k: Count = 10` has the type, the limit and the
default. `checked` enforces it, and the commands and the HTTP routes read it.
"""

import datetime
import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cache, wraps
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import Field, PlainValidator, TypeAdapter, ValidationError

from polyseme.errors import wrong_argument
from polyseme.files import as_path
from polyseme.types import PathLike

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Class = TypeVar("Class", bound=type)

_NAME = str | Integral | datetime.date  # a year or an id may be given as what spells it


def is_iterable(value: object) -> bool:
    """Say whether a value holds several others, as a list does and a string or a table doesn't."""
    if isinstance(value, str | bytes | bytearray) or hasattr(value, "columns"):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def as_list(given: Any) -> list[Any]:
    """Return one value or several as a list, and None as an empty one."""
    if given is None:
        return []
    return list(given) if is_iterable(given) else [given]


def optional_list(given: Any) -> list[Any] | None:
    """Return one value or several as a list, or None if none was given."""
    return None if given is None else as_list(given)


def spoilt_by(expected: str, member: object) -> str:
    """Add to what was `expected` of a list the member that spoils it."""
    return f"{expected} (it holds {reprlib.repr(member)})"


def one(kind: Any, expected: str, convert: Callable[[Any], object] | None = None) -> PlainValidator:
    """Return the check of a value of a `kind` that messages call `expected`."""

    def check(given: object) -> object:
        if not isinstance(given, kind):
            raise ValueError(expected)
        return convert(given) if convert else given

    return PlainValidator(check)


def several(kind: Any, expected: str, convert: Callable[[Any], object]) -> PlainValidator:
    """Return the check of one such value or several, which gives them as a list."""

    def check(given: object) -> list[object]:
        members = as_list(given)
        if not is_iterable(given) and not isinstance(given, kind):
            raise ValueError(expected)
        for member in members:
            if not isinstance(member, kind):
                raise ValueError(spoilt_by(expected, member))
        return [convert(member) for member in members]

    return PlainValidator(check)


def _two_periods(given: object) -> tuple[str, str]:
    periods = [] if isinstance(given, Set | Mapping) else as_list(given)  # those have no order
    if len(periods) != 2 or not all(isinstance(period, _NAME) for period in periods):
        raise ValueError('two periods, such as ("1850..1899", "1950..1999")')
    return str(periods[0]), str(periods[1])


Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]

# These reach a method's body in one shape: Name as a str, Names and Texts as a list of them,
# Between as a pair of them, File as a Path, Files as a list of them, and Location as a str.
Name = Annotated[str | int, one(_NAME, "a string or a whole number", str)]
Names = Annotated[
    str | int | Iterable[str | int], several(_NAME, "a string or a list of strings", str)
]
Texts = Annotated[str | Iterable[str], several(str, "a string or a list of strings", str)]
Between = Annotated[tuple[str | int, str | int], PlainValidator(_two_periods)]
File = Annotated[PathLike, one(str | os.PathLike, "a path", as_path)]
Files = Annotated[
    PathLike | Iterable[PathLike], several(str | os.PathLike, "a path or a list of paths", as_path)
]
Location = Annotated[PathLike, one(str | os.PathLike, "a name or a path", os.fspath)]


def as_periods(between: Between) -> tuple[str, str]:
    """Return the two periods' names."""
    return str(between[0]), str(between[1])


def optional_path(path: PathLike | None) -> Path | None:
    """Return the path, or None if none was given."""
    return None if path is None else as_path(path)


def check_argument(name: str, value: Any, annotation: Any) -> Any:
    """Return the value in the shape that its annotation gives it, or refuse it.

    An annotation in quotes names a library that is slow to import. Its call checks the value.
    """
    if isinstance(annotation, str):
        return value
    if isinstance(value, Iterator):
        value = list(value)  # or the first alternative of a union would use it up
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        demands = dict.fromkeys(_demand(problem["msg"]) for problem in error.errors())
        raise wrong_argument(name, " or ".join(demands), value) from None


def checked(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Make a function check the arguments that it is given against its signature."""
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
                bound.arguments[name] = [check_argument(name, each, kind) for each in value]
            elif kind is not parameter.empty and value is not parameter.default:
                bound.arguments[name] = check_argument(name, value, kind)
        return function(*bound.args, **bound.kwargs)

    return call


def checked_methods(kind: Class) -> Class:
    """Apply `checked` to each public method of a class."""
    for name, member in list(vars(kind).items()):
        if name.startswith("_"):
            continue
        if isinstance(member, classmethod):
            setattr(kind, name, classmethod(checked(member.__func__)))
        elif inspect.isfunction(member):
            setattr(kind, name, checked(member))
    return kind


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    """Return the check of one annotation. It is built on first use, to keep start-up short."""
    return TypeAdapter(annotation)


def _demand(message: str) -> str:
    """Return what a message of pydantic's asks for: `a valid integer`."""
    if message.startswith("Value error, "):
        return message.removeprefix("Value error, ")
    return message.removeprefix("Input should be ").partition(", unable")[0].partition(", got")[0]
