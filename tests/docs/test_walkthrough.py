"""The pages that work on the addresses run, and find what they show."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from polyseme.cli import main
from polyseme.readers.prose.sentences import find_sentences

DOCS = Path(__file__).parents[2] / "docs"
WALKTHROUGH = (DOCS / "tutorials/walkthrough.md").read_text(encoding="utf-8")
SENSES = (DOCS / "guides/senses.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


def write_speeches(word):
    """Write only the sentences that a page is about, to save time."""
    exec(first_block(WALKTHROUGH, "python"), {})
    for path in Path("speeches").iterdir():
        found = find_sentences([path.read_text(encoding="utf-8")], "en")
        kept = [sentence for _, sentence in found if re.search(word, sentence)]
        path.write_text("\n\n".join(kept), encoding="utf-8")


def run(command):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def check(page, *claims):
    """Run a page's commands, and find each claim both there and in their output."""
    commands = re.findall(r"^(?:\$ )?polyseme (.*)", page, re.MULTILINE)
    printed = " ".join("".join(map(run, commands)).split())
    for claim in claims:
        assert claim in " ".join(page.split())
        assert claim in printed


def test_the_walkthrough_runs_and_finds_what_it_shows():
    write_speeches(r"\buniform(s|ed)?\b")
    check(
        WALKTHROUGH,
        "Senses gained and lost from 1790 to 2026",
        "uniform 0.3",
        "The likeliest change is between 1920..1959 and 1960..1999",
        "first seen about 1891",
        "[uniform] of their Government",
    )


def test_the_guide_to_senses_runs_and_finds_what_it_shows(monkeypatch):
    # So few sentences of each address would give other parts a date than its whole text does.
    monkeypatch.setattr("polyseme.query.senses.dated.STANDS_OUT", float("inf"))
    write_speeches(r"(?i)\b(lot|space)s?\b")
    Path("senses.csv").write_text(first_block(SENSES, "csv"), encoding="utf-8")
    run("index sotu.polyseme speeches --text-only")
    check(
        SENSES,
        "fallen to the [lot] of any people",
        "space outer 14",
        "Within 5 words of space (outer): 14",
        "lot plenty 1950..2020 67 71",
    )
    assert Path("shares.csv").read_text(encoding="utf-8-sig").startswith("word,number,sense,period")
