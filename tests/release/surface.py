"""Compare what version 0.1.0 promised with what there is now.

The tests of this folder use public names only, and allow additions. A change that needs an edit
to them, to `promised` or to `frozen` breaks somebody's program or store.
"""

import json
import shlex
from pathlib import Path

from click.testing import CliRunner

from polyseme.cli import main

HERE = Path(__file__).parent
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def promised(name):
    return json.loads((HERE / "promised" / f"{name}.json").read_text("utf-8"))


def broken(promise, actual, where=""):
    """List what `actual` lacks or has changed. Mappings and lists may have gained members."""
    if isinstance(promise, dict) and isinstance(actual, dict):
        gone = [f"{where}/{key} is gone" for key in promise if key not in actual]
        kept = (key for key in promise if key in actual)
        return gone + [b for k in kept for b in broken(promise[k], actual[k], f"{where}/{k}")]
    if isinstance(promise, list) and isinstance(actual, list):
        return [f"{where} lacks {member!r}" for member in promise if member not in actual]
    return [] if promise == actual else [f"{where} was {promise!r}, and is {actual!r}"]


def keys_of(value, path="$"):
    """Map the path of each object in a JSON value to its keys."""
    if isinstance(value, dict):
        found = {path: list(value)}
        members = [(f"{path}.{key}", member) for key, member in value.items()]
    elif isinstance(value, list):
        found = {}
        members = [(f"{path}[]", member) for member in value]
    else:
        return {}
    for inner_path, member in members:
        found |= keys_of(member, inner_path)
    return found


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def printed(line):
    """Run a command with --json, and return the one value that it prints."""
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
