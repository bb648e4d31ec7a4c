import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from support import MODEL, corpus, files_of, usage, write_jsonl, write_raganato

import polyseme
from polyseme.cli import demo, main
from polyseme.readers import sources


@pytest.fixture
def run(store, tmp_path, monkeypatch):
    """Run a command line in a folder that holds `store` and some inputs."""
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "usages.jsonl", corpus())
    write_raganato(tmp_path, "x", [("The [bank] lends money", "bank", "NOUN", "money")])
    (tmp_path / "gold.txt").write_text("plane 3\nbank 2\nbread 1\n")
    (tmp_path / "binary.txt").write_bytes(bytes(range(256)))
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


SCORES = ("task measure rows", "view axes bytes_per_vector metric score")


@pytest.mark.parametrize(
    ("line", "keys", "row_keys", "shown"),
    [
        ("info store", "usages views", "", "small (default)"),
        ("compress store --method pca --percent 2", "name axes bytes_per_vector", "", "14 bytes"),
        (
            "neighbors store 'the river [bank]' -k 3 --word bank",
            "view metric rows",
            "id word text start end distance",
            "muddy [bank] of the river",
        ),
        ("neighbors store --id food-0 -k 11 --view full", "rows", "id", "book 3 · 1853"),
        ("disambiguate store 'a [bank] loan'", "view metric rows", "id word sense source", "money"),
        ("disambiguate store --input x.data.xml", "rows", "id", "view small"),
        (
            "change store plane --from 1800..1899 --to new",
            "view metric rows",
            "word score n_from n_to",
            "landed the [plane]",
        ),
        ("change store --from old --to new --test --csv c.csv", "measure", "p q", "q is below"),
        ("timeline store plane --html t.html", "change_point", "period score", "likeliest change"),
        ("explain store mouse --from old --to new --name 1=pet", "periods", "shares", "pet: 12"),
        ("evaluate wsd store x.data.xml --views small", *SCORES, "F1"),
        ("evaluate change store gold.txt --from old --to new", *SCORES, "Spearman"),
        ("evaluate fidelity store --views small --beside store", *SCORES, "overlap"),
        ("compress store --method random --axes 8 --dtype int8", "name", "", "random8-int8"),
        ("export store out.parquet", "usages", "", "Wrote 84"),
        ("label store usages.jsonl", "labelled", "", "Labelled 84"),
        ("set-default store full", "default_view", "", "full"),
    ],
)
def test_json_and_tables(run, line, keys, row_keys, shown):
    printed = json.loads(run(f"{line} --json").stdout)
    assert set(keys.split()) <= printed.keys()
    if row_keys:
        assert set(row_keys.split()) <= printed["rows"][0].keys()
    assert shown in run(line).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("index store missing.txt", "missing.txt does not exist"),
        ("index new missing.txt --model " + MODEL, "missing.txt does not exist"),
        ("index new binary.txt --model " + MODEL, "not a text file"),
        ("index new usages.jsonl --model ./nowhere", "Can't find the model"),
        ("index new usages.jsonl --layers 7 --model " + MODEL, "no layer 7"),
        ("index store usages.jsonl --model FacebookAI/xlm-roberta-base", MODEL),
        ("index store usages.jsonl --layers 3", "layers 6, not 3"),
        ("index store usages.jsonl --precision bfloat16", "float32, not bfloat16"),
        ("index store usages.jsonl --language German", "language code"),
        ("index store usages.jsonl --targets missing.txt", "does not exist"),
        ("index . usages.jsonl", "not a Polyseme store"),
        ("evaluate wsd store .", "Can't read"),
        ("evaluate wic new missing.txt --model " + MODEL, "does not exist"),
        ("evaluate fidelity store --views pca:0%", "greater than 0"),
        ("evaluate fidelity store --views svd:3", "Write it as pca:10%"),
        ("evaluate fidelity store --report nowhere/r.html", "folder that exists"),
        ("evaluate fidelity store --from old", "both --from and --to"),
        ("compress store --method ica --axes 3 --whiten", "does not apply"),
        ("compress store --method ica --axes 90", "too few for 90"),
        ("info nowhere", "does not exist"),
        ("info gold.txt", "not a Polyseme store"),
        ("compress . --percent 5", "not a Polyseme store"),
        ("compress store --method pca", "one of: percent, axes"),
        ("compress store --percent 0.1", "0 axes"),
        ("compress store --axes 200", "too few for 200"),
        ("neighbors store 'no mark'", "square brackets"),
        ("neighbors store 'a [ ] b'", "nothing to look up"),
        ("neighbors store --id nobody", "No usage has the id"),
        ("neighbors store --id food-0 --view huge", "It has: full, small"),
        ("disambiguate store 'a [bank]' --wordnet .", "no index.sense"),
        ("change store zork --from old --to new", "no word 'zork'"),
        ("change store --from olden --to new", "groupings: "),
        ("change store --from 1700..1799 --to new", "has no usages"),
        ("change store --from old --to new --min-count 99", "Lower --min-count"),
        ("evaluate wsd store missing.data.xml", "does not exist"),
        ("evaluate change store missing.txt --from old --to new", "does not exist"),
        ("export store nowhere/out.parquet", "does not exist"),
        ("change store --from old --to new --csv store/manifest.json", "inside the store"),
        ("explain store bank --from old", "both --from and --to"),
        ("explain store bank --name river", "Write it as 1="),
        ("explain store bank --export gold.txt", ".csv or .jsonl"),
        ("timeline store bank --html nowhere/t.html", "does not exist"),
        ("change store --workers 1 --scheduler nowhere", "not both"),
        ("compress store --workers 1 --scheduler nowhere", "not both"),
        ("serve store --token a --no-token", "not both"),
        ("export store gold.txt", ".parquet"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(run, tmp_path, line, message):
    before = files_of(tmp_path), sorted(tmp_path.iterdir())
    result = run(f"{line} --json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert (files_of(tmp_path), sorted(tmp_path.iterdir())) == before


def test_index_adds_a_usage_once(run):
    assert "Added 1 usage. The store has 85." in run("index store x.data.xml").stdout
    assert json.loads(run("index store x.data.xml --json").stdout) == {
        "added": 0,
        "skipped": 0,
        "skip_reasons": [],
        "over_cap": 0,
        "usages": 85,
        "replaced": 0,
        "undated": 0,
        "duplicates": 0,
        "report": None,
        "formats": {},
        "dates": [],
        "columns": [],
        "words_read": 0,
        "strata": [],
        "unknown": 0,
        "dry_run": False,
        "estimated_seconds": None,
        "estimated_bytes": None,
        "view": "small",
        "documents_added": 0,
        "documents_changed": 0,
        "documents_removed": 0,
        "set_aside": None,
    }


def test_the_first_input_of_a_new_store_is_recognised_once(run, tmp_path, monkeypatch):
    looked_at = []
    format_of = sources.format_of

    def recording(path, **options):
        looked_at.append(path.name)
        return format_of(path, **options)

    monkeypatch.setattr(sources, "format_of", recording)
    write_jsonl(tmp_path / "vectors.jsonl", [usage("a [kite]", vector=[1, 2])])
    assert "Added 1 usage." in run("index new vectors.jsonl").stdout
    assert looked_at == ["vectors.jsonl"]


def test_the_command_and_the_package_have_one_version(run):
    assert run("--version").stdout.split()[-1] == polyseme.__version__ == version("polyseme")


def test_corpus_text_stays_text_in_the_terminal(run, store, tmp_path):
    row = usage("a [kite] [bold]x[/bold] :smile: \x1b[31mred", document="\x1b]0;title\x07")
    store.index(write_jsonl(tmp_path / "odd.jsonl", [row]))
    shown = run("neighbors store --id food-0 --word kite").stdout
    assert "[kite] [bold]x[/bold] :smile:" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    "line",
    ["index store usages.jsonl", "neighbors store --id food-0", "change store --from old --to new"],
)
def test_stored_usages_need_no_model(run, line):
    command = [sys.executable, "-X", "importtime", "-m", "polyseme", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {entry.split("|")[-1].strip() for entry in done.stderr.splitlines()}
    assert "zarr" in imported
    assert not imported & {"torch", "transformers", "dask", "sklearn", "matplotlib"}


def test_starting_loads_no_library_that_only_some_commands_need():
    script = "import sys, polyseme.cli; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    imported = set(done.stdout.split())
    assert "click" in imported
    assert not imported & {"pandas", "scipy", "jinja2", "fastapi", "torch", "dask", "matplotlib"}


def test_the_demo_and_the_commands_that_it_suggests(run, monkeypatch):
    monkeypatch.setattr(demo, "NOUNS", "race space drive")
    report, suggestions = run("demo demo").stdout.split("Try next:\n")
    assert "sense32-int8 is 24 times smaller" in report
    assert "of the same neighbours" in " ".join(report.split())
    for step in ("index", "compress", "neighbors", "change", "discover", "evaluate fidelity"):
        assert f"== {step}\n" in report
    assert "Senses gained and lost from" in report
    # The lines of 1897 are about space at an exhibition, though their vectors are like outer space.
    assert re.search(r"gained space\.\d: 0% .*, first seen about 19[56]\d", report)
    commands = [line.split(maxsplit=1)[1] for line in suggestions.splitlines()]
    discover, explain, neighbors, serve = commands
    assert "gained" in run(discover).stdout
    assert "Senses of" in run(explain).stdout
    assert "Nearest usages of race" in run(neighbors).stdout

    served = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, *_: served.append(server.config.app))
    assert run(f"{serve} --port 0 --no-token").exit_code == 0
    client = TestClient(served[0], base_url="http://127.0.0.1")
    assert client.get("/info").json()["default_view"] == "sense32-int8"
