"""The interface that programs rely on, against one snapshot.

`UPDATE_INTERFACE=1 pytest tests/release` writes the snapshot again. Whatever then leaves it, or
changes in it, may break somebody's program, and needs an upgrade step in CHANGELOG.md.
"""

import inspect
import os
from pathlib import Path

import click
from fastapi.testclient import TestClient
from support import printed, run

import polyseme
from polyseme import Store
from polyseme.cli import main

SNAPSHOT = Path(__file__).with_name("interface.txt")
COMMANDS = [
    "info store",
    "doctor",
    "verify store",
    "neighbors store --id river-1850",
    "disambiguate store 'A [bank] loan'",
    "discover store",
    "change store bank --from old --to new --examples 1 --test",
    "timeline store plane --years 100",
    "explain store plane",
    "usages store plane",
    "words store",
    "evaluate wic store pairs.txt --views small",
    "evaluate wsd store test.data.xml --views swt:95% --analyse --wordnet wordnet",
    "evaluate change store gold.txt --from old --to new --views small",
    "evaluate fidelity store --views small",
    "export store usages.parquet",
    "label store labels.csv",
    "index store untidy.csv",
    "compress store --axes 4",
    "set-default store small",
    "compact store",
    "remove store --view small",
]


def python_calls(owner, name):
    """Yield a line for each parameter of a function, or of a class and its public methods."""
    calls = {name: owner} if name in polyseme.__all__ and name != "PolysemeError" else {}
    if inspect.isclass(owner):
        members = inspect.getmembers(owner, inspect.isroutine)
        calls |= {f"{name}.{key}": call for key, call in members if is_ours(key, call)}
    for title, call in calls.items():
        yield f"python {title}"
        for place, parameter in enumerate(inspect.signature(call).parameters.values()):
            if parameter.name != "self":
                written = parameter.replace(annotation=parameter.empty)
                by_position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
                yield f"python {title}: {written}{by_position}"


def is_ours(name, call):
    return not name.startswith("_") and getattr(call, "__module__", "").startswith("polyseme")


def flags(command, name):
    """Yield a line for each parameter of a command, and of those below it."""
    for place, parameter in enumerate(command.params):
        about = parameter.to_info_dict()
        is_argument = isinstance(parameter, click.Argument)
        words = [f"argument {place}"] if is_argument else parameter.opts + parameter.secondary_opts
        facts = {
            "default": "computed" if callable(about["default"]) else about["default"],
            "required": about["required"],
            "many": about["multiple"] or about["nargs"] == -1,
            "choices": list(about["type"].get("choices", ())),
        }
        stated = [f"{key}={value}" for key, value in facts.items() if value]
        yield f"command {name}: {' '.join([*words, *stated])}"
    for word, below in getattr(command, "commands", {}).items():
        yield from flags(below, f"{name} {word}")


def keys_of(value, path="$"):
    """Yield the path of each key in a JSON value."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from keys_of(member, f"{path}.{key}")
    elif isinstance(value, list):
        for member in value:
            yield from keys_of(member, f"{path}[]")


def routes(openapi):
    """Yield a line for each route, and for each of its fields with its default and limits."""
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield f"{route} {operation['operationId']} {' '.join(sorted(operation['responses']))}"
            if "requestBody" not in operation:
                continue
            reference = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"]
            body = openapi["components"]["schemas"][reference.rpartition("/")[2]]
            for name, schema in body["properties"].items():
                facts = {
                    f"{key}={value}"
                    for choice in [schema, *schema.get("anyOf", ())]
                    for key, value in choice.items()
                    if key in ("default", "enum") or key.startswith(("min", "max"))
                }
                facts |= {"required"} if name in body.get("required", ()) else set()
                yield f"{route}: {' '.join([name, *sorted(facts)])}"


def served_app(monkeypatch):
    apps = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, *_: apps.append(server.config.app))
    run("serve store --port 0 --no-token")
    return apps[0]


def test_the_interface_is_that_of_the_snapshot(folder, monkeypatch):
    store = Store.open("store")
    results = [
        store.view().timeline("plane"),
        store.view().explain("plane"),
        store.view().map("plane"),
        store.evaluate_fidelity(views="small"),
    ]
    lines = set(flags(main, "polyseme"))
    for name in polyseme.__all__:
        lines |= set(python_calls(getattr(polyseme, name), name))
    for result in results:
        lines |= set(python_calls(type(result), type(result).__name__))
    client = TestClient(served_app(monkeypatch), base_url="http://127.0.0.1")
    lines |= set(routes(client.get("/openapi.json").json()))
    for command in COMMANDS:
        name = " ".join(command.split()[: 2 if command.startswith("evaluate") else 1])
        keys = keys_of(printed(command))
        # Which libraries are installed differs between systems.
        lines |= {f"json {name}: {key}" for key in keys if not key.startswith("$.versions.")}

    if os.environ.get("UPDATE_INTERFACE"):
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(lines)), "utf-8")
    promised = set(SNAPSHOT.read_text("utf-8").splitlines())
    assert sorted(promised - lines) == [], "These have gone or changed"
    assert sorted(lines - promised) == [], "These are new"
