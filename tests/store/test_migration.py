"""An older store becomes one of the newest format with its next commit, and gains no usage twice.

`frozen/older-rules` was made from its folder `in` with the targets settle, crane and νόμος, by
rules that joined no broken word, and took tags and HTML for text.

`frozen/many-inputs` is of format 3. Its `made.json` has the commands that made it, and the answers
that its release gave.
"""

import errno
import itertools
import json
import os
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from support import contents, exported, files_of, printed, usage, write_jsonl

from polyseme import PolysemeError, Store
from polyseme.store.manifest import FORMAT

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FROZEN / "older-rules", tmp_path / "copy"))
    return Store.open("store", progress=False)


def words_by_file(store):
    found = {}
    for row in exported(store)[0]:
        found.setdefault(row["file"], Counter())[row["word"]] += 1
    return found


def test_reading_a_store_of_format_1_leaves_it_as_it_is(old):
    before = files_of(old.path)
    assert old.info().format == 1
    assert [row.metadata for row in old.view().usages("νόμος")] == [{}]
    assert old.index("in", dry_run=True).added > 0
    shutil.rmtree(old.path / "cache")  # which has the lemmas, and which no release needs
    assert files_of(old.path) == before


def test_the_same_command_adds_nothing(old):
    before = contents(old)
    assert old.index("in", targets=["settle", "crane", "νόμος"]).added == 0
    assert contents(old) == before


def test_files_whose_sentences_no_longer_match_are_left_alone(old, caplog):
    result = old.index("in")
    assert result.skipped == 0
    assert words_by_file(old) == {
        "hyphen.txt": {"settle": 2},
        "greek.txt": {"ο": 1, "νόμοσ": 1, "άλλαξε": 1},
        "tagged.txt": {"crane": 2},
        "web.txt": {"crane": 1},
    }
    assert "left alone: in/hyphen.txt, in/tagged.txt, in/web.txt. `replace=True`" in caplog.text


def test_a_repair_does_not_forget_the_older_rules(old):
    for path in old.path.glob("tables/*.sources.json"):
        path.write_text("lost")
    old.repair()
    old.index("in")
    assert words_by_file(old)["tagged.txt"] == {"crane": 2}


def test_replacing_reads_afresh_only_what_was_misread(old):
    result = old.index("in", targets=["settle", "settlement", "crane", "νόμος"], replace=True)
    assert (result.replaced, result.added) == (4, 4)
    assert words_by_file(old)["hyphen.txt"] == {"settlement": 1, "settle": 1}
    assert {row.text for row in old.view().usages("crane")} >= {"The crane fell."}
    assert old.index("in", targets=["crane"], replace=True).replaced == 0


def test_the_command_that_made_a_store_counts_its_text_once(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FROZEN / "format1", tmp_path / "copy"))
    store = Store.open("store", progress=False)
    assert store.view().words(within="diary").tokens is None
    for words_read in (2, 0):
        result = store.index("1850-03-04.txt", corpus="diary")
        assert (result.added, result.words_read) == (0, words_read)
    assert store.view().words(within="diary").tokens == 2


def test_a_new_file_joins_a_word_in_its_old_spelling(old):
    Path("more.txt").write_text("Ένας νόμος.", encoding="utf-8")
    old.index("more.txt")
    assert old.view().usages("νόμος").total == 2


def test_old_usages_can_be_annotated_and_merged_with_new_ones(old):
    Path("table.csv").write_text("file,genre,date\nhyphen,news,1850\nweb,recipe,2010\n")
    vectors = {key: vector for key, (_, vector) in contents(old)["full"].items()}
    assert old.annotate("table.csv").changed == 3
    old.index(write_jsonl(Path("u.jsonl"), [usage("A [kite]", id="k", genre="news")]))
    old.compact()
    assert (old.info().format, old.info().years) == (FORMAT, (1850, 2010))
    assert old.info().columns[0].values == {"news": 3, "recipe": 1}
    assert all(contents(old)["full"][key][1] == vector for key, vector in vectors.items())


def test_a_crash_at_any_write_leaves_one_format_or_the_other_whole(old, tmp_path, monkeypatch):
    table = tmp_path / "table.csv"
    table.write_text("file,genre\nhyphen,news\n")
    outcomes = {1: contents(old)}
    undisturbed = Store.open(shutil.copytree(old.path, tmp_path / "undisturbed"))
    undisturbed.annotate(table)
    outcomes[FORMAT] = contents(undisturbed)

    def failing(real):
        def call(*args):
            if next(calls) == fault:
                shutil.copytree(store.path, cut)  # as a power cut would leave it
                raise OSError(errno.EIO, "Input/output error")
            return real(*args)

        return call

    formats_met = set()
    for fault in itertools.count():
        calls = itertools.count()
        cut = tmp_path / f"cut{fault}"
        store = Store.open(shutil.copytree(old.path, tmp_path / f"try{fault}"))
        with monkeypatch.context() as patch, suppress(PolysemeError, OSError):
            patch.setattr(os, "fsync", failing(os.fsync))
            patch.setattr(os, "replace", failing(os.replace))
            store.annotate(table)
        if not cut.exists():
            break
        survivor = Store.open(cut, progress=False)
        formats_met.add(survivor.info().format)
        assert survivor.verify().ok
        assert contents(survivor) == outcomes[survivor.info().format]
        survivor.annotate(table)
        assert contents(survivor) == outcomes[FORMAT]
    assert formats_met == {1, FORMAT}


def test_no_frequency_is_given_for_what_an_older_store_did_not_count(tmp_path):
    store = Store.open(shutil.copytree(FROZEN / "format3/store", tmp_path / "store"))
    (tmp_path / "1851.txt").write_text("Rain fell in 1851 in the U.S. too.")
    store.index(tmp_path / "1851.txt", corpus="diary", text_only=True)
    rows = store.view().words(["rain", "1851", "u.s."], within="diary")
    assert {row.word: (row.count, row.per_million) for row in rows} == {
        "rain": (2, pytest.approx(2e6 / 12)),
        "1851": (1, None),
        "u.s.": (1, None),
    }


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FROZEN / "many-inputs", tmp_path / "copy"))
    return json.loads(Path("made.json").read_text())


def assert_answers(answers, left_out=()):
    for command, expected in answers.items():
        rows = printed(command + " --no-lemmatise" * ("usages" in command))["rows"]
        assert len(rows) == len(expected), command
        for row, old in zip(rows, expected, strict=True):
            # Once migrated, a document of one sentence can't be told from a remnant of one.
            for name in old.keys() - set(left_out):
                assert row[name] == old[name] or (row[name], old[name]) == (None, []), command


def test_format_3_answers_as_it_did_before_and_after_its_migration(made):
    before = files_of(Path("store"))
    assert_answers(made["answers"])
    shutil.rmtree("store/cache", ignore_errors=True)
    assert files_of(Path("store")) == before
    assert printed("compact store")["format"] == FORMAT
    assert_answers(made["answers"])


@pytest.mark.parametrize("replace", ["", "--replace"])
def test_the_commands_that_made_format_3_supply_its_text_and_change_no_usage(made, replace, caplog):
    store = Store.open("store")
    before = contents(store)
    for command in made["commands"]:
        result = printed(f"{command} {replace}")
        assert (result["added"], result["replaced"], result["set_aside"]) == (0, 0, None), command
    assert contents(store) == before
    assert (store.info().incomplete, caplog.text) == (0, "")
    assert store.view().usages("elsewhere").total == 2
    lines = {command: rows for command, rows in made["answers"].items() if "usages" in command}
    assert_answers({f"{line} --encoded": rows for line, rows in lines.items()}, ["before", "after"])


def test_the_forms_of_older_targets_stay_their_words_in_the_supplied_text(made):
    store = Store.open("store")
    for corpus in ("main", "sampled"):
        store.index("in/texts", corpus=corpus, text_only=True)
    view = store.view()
    lines = view.usages("bank", within="sampled", lemmatise=False)
    assert (lines.total, view.words("bank", within="sampled")[0].count) == (4, 4)
    assert view.usages("we went", within="corpus:main").total == 1


def test_a_row_that_is_added_to_an_older_table_costs_no_label(made):
    with Path("in/twins.csv").open("a") as file:
        file.write("A [bank] of fog.,1900\n")
    store = Store.open("store")
    before = contents(store)["full"]
    assert printed("index store in/twins.csv --corpus twins")["added"] == 1
    assert before.items() < contents(store)["full"].items()


@pytest.mark.parametrize("kind", ["sources", "annotations", "counts", "context"])
def test_a_damaged_store_of_format_3_is_repaired_without_losing_a_usage(made, kind):
    store = Store.open("store")
    before = contents(store)
    next(store.path.glob(f"tables/*.{kind}.*")).write_bytes(b"damaged")
    store.repair()
    assert (store.verify().ok, contents(store)) == (True, before)
    for command in made["commands"]:
        assert printed(command)["added"] == 0
    assert contents(store) == before
