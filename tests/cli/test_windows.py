"""What differs on Windows and macOS, put in at the boundary."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import vector_store

from polyseme.cli import demo
from polyseme.readers.dictionaries import wordnet as wordnets

USUAL_PLACES = wordnets.usual_places  # before the suite's fixture hides them


def test_redirected_output_keeps_letters_that_the_code_page_lacks(tmp_path):
    rows = [{"id": name, "word": "łódź", "vector": [1, 2]} for name in "ab"]
    store = vector_store(tmp_path, rows)
    done = subprocess.run(
        [sys.executable, "-m", "polyseme", "neighbors", store.path, "--id", "a"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert "[łódź]".encode() in done.stdout


def test_the_demo_suggests_commands_in_the_quotes_of_windows(tmp_path, monkeypatch):
    program = Path(".venv", "Scripts", "polyseme.exe")
    folder = tmp_path / "My Documents"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr("platform.system", lambda: "Windows")
    monkeypatch.setattr("sys.argv", [str(folder / program)])
    assert (
        f'  {program} neighbors "my demo/store" "We will win the [race] to the moon." --word race'
        in demo._next_steps(Path("my demo", "store"), "strike").splitlines()
    )


@pytest.mark.parametrize(
    ("variable", "inside"),
    [("APPDATA", "nltk_data/corpora/wordnet"), ("HOMEBREW_PREFIX", "opt/wordnet/dict")],
)
def test_wordnet_is_found_where_its_installers_put_it(
    wordnet, tmp_path, monkeypatch, variable, inside
):
    folder = tmp_path / "root" / inside
    folder.parent.mkdir(parents=True)
    wordnet.rename(folder)
    monkeypatch.setenv(variable, str(tmp_path / "root"))
    places = [place for place in USUAL_PLACES() if place.is_relative_to(tmp_path)]
    monkeypatch.setattr(wordnets, "usual_places", lambda: places)
    assert wordnets.find_wordnet(None).folder == folder
