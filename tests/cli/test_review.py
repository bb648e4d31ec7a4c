"""`review` through a real pseudo-terminal, and `senses`. The vectors are made up."""

import csv
import os
import re
import select
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from support import files_of, printed, run, vector_store

PATIENCE = 120  # seconds, after which a terminal counts as hung


def two_clouds(tmp_path, marked="Line {} has [wire]."):
    """Make 60 usages. Those with even numbers are one sense, and the others another."""
    noise = np.random.default_rng(0).normal(0, 0.05, (60, 8))
    rows = [
        {"word": "wire", "id": f"u{n}", "marked": marked.format(n), "date": str(1900 + n)}
        | {"vector": np.eye(8)[n % 2] + noise[n]}
        for n in range(60)
    ]
    return vector_store(tmp_path, rows)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return two_clouds(tmp_path)


def labels_of(store):
    return {line.id: line.sense for line in store.view().usages("wire") if line.sense}


def truth(name):
    return ["metal", "telegram"][int(name[1:]) % 2]


class Terminal:
    """A person at a terminal. `screen` is what has appeared since the last key."""

    def __init__(self, descriptor):
        self._descriptor = descriptor
        self.raw = ""
        self._read_until("[q] quit")

    @property
    def screen(self):
        return " ".join(re.sub(r"\x1b\[[\d;]*m", "", self.raw).split())

    @property
    def asked(self):
        """The id of the line in question, or None in a pause."""
        return next(iter(re.findall(r"· id (\w+)", self.screen)), None)

    def key_of(self, sense):
        return next(iter(re.findall(rf"\[(\w)\] {sense}\b", self.screen)), None)

    def press(self, key, until="[q] quit"):
        import termios

        # What is typed before the command waits for a key is thrown away.
        deadline = time.monotonic() + PATIENCE
        while termios.tcgetattr(self._descriptor)[3] & termios.ICANON:
            assert time.monotonic() < deadline, self.raw
            time.sleep(0.005)
        self.type(key, until)

    def type(self, text, until="[q] quit"):
        self.raw = ""
        os.write(self._descriptor, text.encode())
        self._read_until(until)

    def answer(self, sense):
        if key := self.key_of(sense):
            self.press(key)
        else:
            self.press("n", until="Its name")
            self.type(f"{sense}\n")

    def _read_until(self, text):
        while text not in self.screen:
            assert select.select([self._descriptor], [], [], PATIENCE)[0], self.raw
            self.raw += os.read(self._descriptor, 1 << 16).decode(errors="replace")


@contextmanager
def reviewing(store, *options, quit_key="q"):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "polyseme", "review", str(store.path), "wire", *options]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            terminal = Terminal(ours)
            yield terminal
            terminal.press(quit_key, until="learns from")
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_answers_teach_the_senses_and_then_date_them(store):
    given = {}
    with reviewing(store, "--lines", "30") as terminal:
        assert re.search(r"wire\.1 30 0 Line \d+ has \[wire\]", terminal.screen)
        while name := terminal.asked:
            given[name] = truth(name)
            terminal.answer(truth(name))
            assert labels_of(store) == given
        assert len(given) < 30
        assert re.search(r"About 9\d% .* More answers would add little", terminal.screen)

        terminal.press("e")
        while name := terminal.asked:
            assert f"perhaps the earliest of {truth(name)}" in terminal.screen
            terminal.answer(truth(name))
    senses = {sense.sense: sense for sense in store.view().explain("wire")}
    dated = {name: (own.n, own.first_seen, own.is_confirmed) for name, own in senses.items()}
    assert dated == {"metal": (30, "1900", True), "telegram": (30, "1901", True)}


def test_skipping_undoing_and_pausing(store):
    with reviewing(store, "--lines", "2", quit_key="\x03") as terminal:
        skipped = terminal.asked
        terminal.press("s")
        first = terminal.asked
        assert first != skipped
        terminal.press("n", until="Its name")
        terminal.type("\n")  # no name, so no answer
        assert (terminal.asked, labels_of(store)) == (first, {})

        terminal.answer("mistake")
        terminal.press("u")
        assert (terminal.asked, labels_of(store)) == (first, {})
        assert "Warning" not in terminal.screen
        terminal.press("1")
        second = terminal.asked
        assert second not in (skipped, first)
        terminal.press("2")
        assert terminal.asked is None
        assert labels_of(store) == {first: "wire.1", second: "wire.2"}

        terminal.press("m")
        assert terminal.asked not in (None, skipped, first, second)
    assert "Saved 2 answers" in terminal.screen


def test_many_senses_keep_their_keys_and_text_stays_text(tmp_path):
    store = two_clouds(tmp_path, "Line {} has [wire] \x1b]0;title\x07 [bold]x.")
    store.label({f"u{n}": f"kind{n:02}" for n in range(12)} | {"u12": "odd\x1b[2J"})
    with reviewing(store) as terminal:
        assert "[bold]x" in terminal.screen
        assert "\x1b" not in terminal.screen
        keys = {f"kind{n:02}": terminal.key_of(f"kind{n:02}") for n in range(12)}
        assert len(set(keys.values()) - {None, *"nsuqem"}) == 12
        name, sense = terminal.asked, max(keys, key=keys.get)
        terminal.press(keys[sense])
        assert labels_of(store)[name] == sense
        assert {sense: terminal.key_of(sense) for sense in keys} == keys


def test_without_a_terminal_the_lines_make_a_table_for_label(store, tmp_path):
    before = files_of(store.path)
    ids = [line["id"] for line in printed("review vectors wire")["rows"]]
    assert len(set(ids)) == 10
    shown = run("review vectors wire --csv lines.csv").stdout
    assert re.findall(r"id (\w+)", shown) == ids
    assert files_of(store.path) == before

    with (tmp_path / "lines.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], row["sense"]) for row in rows] == [(name, "") for name in ids]
    assert "no row with both" in run("label vectors lines.csv").stderr
    with (tmp_path / "lines.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([*(row | {"sense": truth(row["id"])} for row in rows[:8]), *rows[8:]])
    assert "Labelled 8 usages" in run("label vectors lines.csv").stdout
    assert labels_of(store) == {name: truth(name) for name in ids[:8]}

    tags = printed("tag vectors wire")["rows"]
    assert {row["tag"]: row["n"] for row in tags} == {"metal": 30, "telegram": 30}
    lines = printed("usages vectors wire --sense metal")["rows"]
    mean = np.mean([line["confidence"] for line in lines])
    assert re.search(rf"metal +30 +{mean:.2f}", run("tag vectors wire").stdout)
    guess = next(line for line in lines if not line["sense"])
    assert f"~metal  {guess['confidence']:.2f}" in run("usages vectors wire --sense metal").stdout


def test_senses_are_named_split_and_merged(store):
    def sizes(options=""):
        return {row["sense"]: row["n"] for row in printed(f"senses vectors wire {options}")["rows"]}

    assert "may change when text is added" in run("senses vectors wire").stdout
    assert sizes("--name 1=a=b --name wire.2=c,d") == {"a=b": 30, "c,d": 30}
    assert "may change" not in run("senses vectors wire").stdout
    parts = sizes("--split c,d --parts 3")
    assert (parts.pop("a=b"), len(parts), sum(parts.values())) == (30, 3, 30)
    name, size = parts.popitem()
    assert sizes(f"--merge 1 {name}") == sizes() == {"a=b": 30 + size, **parts}
    assert labels_of(store) == {}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("review vectors cable", "no word 'cable'"),
        ("review vectors wire --csv nowhere/lines.csv", "does not exist"),
        ("senses vectors wire --name metal", "as in 1=aircraft"),
        ("senses vectors wire --name 1=a --name 1=b", "each sense once"),
        ("senses vectors wire --name 7=metal", "no sense '7'"),
        ("senses vectors wire --merge 1 wire.1", "two or more"),
        ("senses vectors wire --merge 1 2 --split 1", "--merge or --split"),
        ("senses vectors wire --senses 3", "--name"),
    ],
)
def test_a_mistake_changes_nothing(store, line, message):
    before = files_of(store.path)
    result = run(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert files_of(store.path) == before


def test_a_notebook_shows_the_senses_and_the_lines(store):
    store.view().name_senses("wire", {1: "<b>metal"})
    review = store.view().review("wire", lines=3)
    html = review._repr_html_()
    assert "&lt;b&gt;metal" in html
    assert html.count("<mark>wire</mark>") == 2 + 3
    assert all(f"id {line.id}<" in html for line in review)
    assert store.view().senses("wire")._repr_html_().count("<mark>wire</mark>") == 2


def test_a_cluster_whose_typical_line_is_skipped_offers_another(store):
    store.label({"u0": truth("u0"), "u2": truth("u2")})
    skipped, offered = store.view().review("wire", lines=2)
    assert skipped.id != offered.id
    assert {(truth(line.id), line.reason) for line in (skipped, offered)} == {
        ("telegram", "typical")
    }
