"""A message names what its reader typed: a flag in the terminal, an argument in Python."""

import ast
import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import polyseme
from polyseme.cli import as_flag, main
from polyseme.errors import InputError

SOURCE = Path(polyseme.__file__).parent
MODULES = {
    path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in SOURCE.rglob("*.py")
}
# The functions whose first argument is the name of an option.
FLAG = re.compile(r"(?<![\w\]-])(--[a-z{][\w-]*|-k\b)")
WHOLE_COMMAND = re.compile(r"`polyseme [^`]*`")
# This function builds the whole command that an evaluation recommends, word by word.
COMMAND_BUILDER = "_command_arguments"


def parameters_of(command):
    yield from command.params
    for subcommand in getattr(command, "commands", {}).values():
        yield from parameters_of(subcommand)


def typed_names():
    """Return every flag, and the name that the help gives each positional argument."""
    names = set()
    for parameter in parameters_of(main):
        if isinstance(parameter, click.Argument):
            names.add(parameter.human_readable_name.strip("[]."))
        else:
            names.update(parameter.opts, parameter.secondary_opts)
    return names


def strings_in(node):
    """Yield the line and text of each string but docstrings. An f-string's values become `{}`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.FunctionDef) and node.name == COMMAND_BUILDER:
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    elif isinstance(node, ast.JoinedStr):
        parts = [part.value if isinstance(part, ast.Constant) else "{}" for part in node.values]
        yield node.lineno, "".join(parts)
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield from strings_in(part.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from strings_in(child)


def named_options(module):
    """Yield the name of each option that the module's messages name, and its value if a bool."""
    for call in ast.walk(module):
        if not isinstance(call, ast.Call) or not call.args:
            continue
        function = ast.unparse(call.func).removeprefix("self.")
        if function == "option" and isinstance(call.args[0], ast.Constant):
            is_negated = ast.unparse(call.args[-1]) == "False"
            yield call.args[0].value, False if is_negated else None


def test_no_message_outside_the_command_line_spells_a_flag():
    found = []
    for name, module in MODULES.items():
        if name.startswith("cli/"):
            continue
        for line, text in strings_in(module):
            if FLAG.search(WHOLE_COMMAND.sub("", text)):
                found.append(f"{name}:{line}: {text}")
    assert found == []


def test_each_option_that_a_message_names_can_be_typed():
    spelled = set()
    for module in MODULES.values():
        for name, value in named_options(module):
            spelled.update(as_flag(name, value).split(" and "))
    assert {"--min-count", "--from", "--in"} <= spelled
    only_in_python = {"--vector"}
    assert spelled - typed_names() == only_in_python


@pytest.mark.parametrize(
    ("name", "value", "typed"),
    [
        ("strict", True, "--strict"),
        ("fallback", False, "--no-fallback"),
        ("permute", "usages", "--permute usages"),
        ("columns", {"text": "Quote"}, "--column text=Quote"),
        ("words", None, "WORD"),
    ],
)
def test_an_option_is_spelled_as_it_is_typed(name, value, typed):
    assert as_flag(name, value) == typed


def test_one_mistake_is_worded_for_each_reader(shared_store):
    with pytest.raises(InputError, match="two periods with `between`, or bins"):
        shared_store.view().explain("bank", between=("old", "new"), years=10)
    options = ["--from", "old", "--to", "new", "--years", "10"]
    result = CliRunner().invoke(main, ["explain", str(shared_store.path), "bank", *options])
    assert "two periods with --from and --to, or bins" in result.stderr
