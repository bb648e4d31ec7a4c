"""Write docs/reference.md from the docstrings of the public API."""

import dataclasses
import inspect
import os
import typing
from pathlib import Path
from types import NoneType, UnionType

import docstring_parser

from polyseme import Store, View, errors, train_encoder
from polyseme.compress.methods import METHODS, Method
from polyseme.results.base import Result, Table
from polyseme.results.store import LabelCount

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """\
# API reference

Every public class and method of the [Python API](python.md), with its arguments, results and
errors. `scripts/write_reference.py` makes this page from the docstrings, so change those and run it
again.

[Store](#store) · [View](#view) · [Compression methods](#compression-methods) ·
[Training](#train_encoder) · [Results](#results) · [Errors](#errors)"""
NO_DEFAULT = inspect.Parameter.empty


def page():
    """Return the text of the whole page."""
    blocks = [INTRODUCTION, *class_blocks(Store, level=2), *class_blocks(View, level=2)]
    blocks.append("## Compression methods")
    for kind in (Method, *METHODS.values()):
        blocks += class_blocks(kind, level=3)
    blocks += function_blocks(train_encoder, "train_encoder", level=2)
    blocks.append("## Results")
    for kind in result_classes():
        blocks += class_blocks(kind, level=3)
    blocks.append("## Errors")
    blocks.append("These are in `polyseme.errors`. Catching `PolysemeError` catches them all.")
    error_classes = [kind for kind in vars(errors).values() if inspect.isclass(kind)]
    blocks.append("\n".join(f"- `{kind.__name__}`: {kind.__doc__}" for kind in error_classes))
    return "\n\n".join(blocks) + "\n"


def result_classes():
    """Return the classes that public methods return, each followed by those that it holds."""
    found = [Result, Table]

    def visit(annotation):
        for inner in typing.get_args(annotation):
            visit(inner)
        is_data = dataclasses.is_dataclass(annotation) or annotation is LabelCount
        if is_data and annotation not in found:
            found.append(annotation)
            for attribute_type in attribute_types(annotation).values():
                visit(attribute_type)

    for owner in (Store, View):
        for method in public_methods(owner):
            visit(inspect.signature(method).return_annotation)
    visit(inspect.signature(train_encoder).return_annotation)
    return found


def class_blocks(kind, level):
    """Return the paragraphs for a class and its methods, under a heading of this level."""
    # A result with methods for saving extends plain data of the same name, which describes it.
    namesakes = [base for base in kind.__mro__ if base.__name__ == kind.__name__]
    docstring = parse(namesakes[-1])
    blocks = [f"{'#' * level} {kind.__name__}", *prose(docstring)]
    blocks += section("Attributes", attribute_items(kind))
    blocks += section("Raises", error_items(docstring))
    blocks += examples(docstring)
    for method in public_methods(kind):
        blocks += function_blocks(method, f"{kind.__name__}.{method.__name__}", level + 1)
    return blocks


def function_blocks(method, name, level):
    """Return the paragraphs for a method or function, under a heading of this level."""
    docstring = parse(method)
    signature = inspect.signature(method)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    descriptions = {each.arg_name.lstrip("*"): each.description for each in docstring.params}
    arguments = []
    for parameter in parameters:
        if parameter.name not in descriptions:
            raise SystemExit(f"{name} does not document its argument {parameter.name}.")
        description = descriptions[parameter.name]
        arguments.append(item(parameter.name, parameter.annotation, description, parameter.default))

    blocks = [f"{'#' * level} {name}", f"`{name}{call_form(parameters)}`", *prose(docstring)]
    blocks += section("Arguments", arguments)
    if docstring.returns:
        owner, _, _ = name.partition(".")
        returned = type_name(signature.return_annotation).replace("Self", owner)
        blocks.append(f"**Returns** `{returned}`: {one_line(docstring.returns.description)}")
    blocks += section("Raises", error_items(docstring))
    return blocks + examples(docstring)


def public_methods(kind):
    """Return the methods that a class itself defines for users, in the order of its source."""
    names = [name for name in vars(kind) if not name.startswith("_")]
    methods = [getattr(kind, name) for name in names]
    if issubclass(kind, Result) and kind is not Result:
        # The others are inherited from `Result`, or serve only to build and compare results.
        return [method for method in methods if is_saving_method(method)]
    return [method for method in methods if inspect.isroutine(method)]


def is_saving_method(member):
    """Return whether a class's member is a method such as `save_page`."""
    return inspect.isroutine(member) and member.__name__.startswith("save_")


def attribute_types(kind):
    """Return the type of each public attribute of a class, inherited ones included."""
    hints = typing.get_type_hints(kind)
    for base in getattr(kind, "__orig_bases__", ()):
        if typing.get_origin(base) is Table:
            (row,) = typing.get_args(base)
            hints["rows"] = tuple[row, ...]
    return {name: hint for name, hint in hints.items() if not name.startswith("_")}


def attribute_items(kind):
    """Return a list item for each attribute of a class."""
    descriptions = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("polyseme."):
            descriptions |= {each.arg_name: each.description for each in parse(base).params}
    types = attribute_types(kind)
    undocumented = types.keys() - descriptions.keys()
    if undocumented:
        raise SystemExit(f"{kind.__name__} does not document {', '.join(sorted(undocumented))}.")

    items = []
    for name, description in descriptions.items():
        # A compression method's attributes are its arguments too, so their defaults matter.
        default = getattr(kind, name) if issubclass(kind, Method) else NO_DEFAULT
        items.append(item(name, types.get(name, str), description, default))
    for name, member in vars(kind).items():
        if isinstance(member, property) and not dataclasses.is_dataclass(kind):
            items.append(item(name, member.fget.__annotations__["return"], member.__doc__))
    return items


def error_items(docstring):
    """Return a list item for each error that a docstring names."""
    return [f"- `{each.type_name}`: {one_line(each.description)}" for each in docstring.raises]


def item(name, annotation, description, default=NO_DEFAULT):
    """Return the list item of an argument or attribute."""
    facts = f"`{type_name(annotation)}`"
    if default is not NO_DEFAULT:
        facts += f", default `{literal(default)}`"
    return f"- **{name}** ({facts}): {one_line(description)}"


def call_form(parameters):
    """Return the parameters' names in brackets, with a star before those that need a keyword."""
    bare = [each.replace(annotation=each.empty, default=each.empty) for each in parameters]
    return str(inspect.Signature(bare))


def type_name(annotation):
    """Return a type without its modules. Python's own spelling differs between its versions."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin is typing.Literal:
        return " | ".join(map(literal, arguments))
    if origin in (typing.Union, UnionType):
        return " | ".join(map(type_name, arguments))
    if origin is os.PathLike:
        return "Path"
    if origin is not None:
        return f"{origin.__name__}[{', '.join(map(type_name, arguments))}]"
    if annotation is NoneType:
        return "None"
    if annotation is Ellipsis:
        return "..."
    return annotation if isinstance(annotation, str) else annotation.__name__


def literal(value):
    """Return a value as it is written in this project's Python."""
    return f'"{value}"' if isinstance(value, str) else repr(value)


def parse(documented):
    """Return the sections of an object's Google-style docstring."""
    return docstring_parser.parse(documented.__doc__, docstring_parser.DocstringStyle.GOOGLE)


def prose(docstring):
    """Return a docstring's summary, and the paragraphs after it."""
    return [text for text in (docstring.short_description, docstring.long_description) if text]


def section(title, items):
    """Return a titled list, or nothing if there are no items."""
    return [f"**{title}**", "\n".join(items)] if items else []


def examples(docstring):
    """Return a block of code for each example of a docstring."""
    return [f"```python\n{example.description}\n```" for example in docstring.examples]


def one_line(text):
    """Join the lines of a description."""
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
