import csv
import gzip
import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import MODEL, files_of, usage, write_jsonl

from polyseme.cli import main
from polyseme.errors import InputError


def listed(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [
            (row["kind"], row["file"], row["line"], row["detail"]) for row in csv.DictReader(file)
        ]


@pytest.fixture
def folder(tmp_path):
    if sys.platform == "win32":
        pytest.skip("links need a privilege")
    folder = tmp_path / "corpus"
    folder.mkdir()
    (folder / "1850.txt").write_text("The tide rose.")
    (folder / "=copy.txt").write_text("The tide\r\nrose.", encoding="utf-16")
    (folder / "scan.txt").write_bytes(bytes(range(256)))
    (folder / "cut.txt.gz").write_bytes(
        gzip.compress(" ".join(map(str, range(9999))).encode())[:-99]
    )
    (folder / "cut.xml").write_text(
        "<corpus><sentence><instance>lost</instance></sentence>" + " " * 99_999
    )
    (folder / "dead.txt").symlink_to("nowhere")
    rows = [usage("a [bank]", id="a", date=1900), {"text": "b", "start": 5, "end": 6}]
    write_jsonl(folder / "u.jsonl", [*rows, usage("a [cat]", id="a")][::-1])
    return folder


def test_everything_odd_is_counted_and_listed(archive, folder):
    result = archive.index(folder)
    assert (result.added, result.skipped, result.undated, result.duplicates) == (7, 5, 2, 1)
    found = listed(result.report)
    assert sorted(row[:3] for row in found) == [
        ("duplicate", "'=copy.txt", ""),
        ("passed over", "scan.txt", ""),
        *(("skipped", name, "") for name in ("cut.txt.gz", "cut.xml", "dead.txt")),
        *(("skipped", "u.jsonl", line) for line in "23"),
        ("undated", "'=copy.txt", ""),
        ("undated", "u.jsonl", "1"),
    ]
    assert ("duplicate", "'=copy.txt", "", "1850.txt") in found
    (folder / "cut.xml").unlink()
    assert archive.index(folder).report != result.report
    assert listed(result.report) == found


def test_each_undated_row_of_raw_text_is_listed_with_its_line(archive):
    rows = [{"text": "A mill.", "date": 1850}, {"text": "A bank."}, {"text": "A wire."}]
    result = archive.index(write_jsonl(Path("u.jsonl"), rows))
    assert listed(result.report) == [("undated", "u.jsonl", line, "") for line in "23"]


def test_a_skipped_row_is_listed_with_its_own_line(archive):
    rows = [{"text": "a b c", "start": 2 * n, "end": 2 * n + 1, "id": "xyx"[n]} for n in range(3)]
    result = archive.index(write_jsonl(Path("u.jsonl"), rows))
    assert ("skipped", "u.jsonl", "3", "id x") in listed(result.report)


def test_strict_stops_at_the_first(archive, folder):
    before = files_of(archive.path)
    for path, message in ((folder, "dead.txt"), (folder / "u.jsonl", r"outside.*u.jsonl, line 2")):
        with pytest.raises(InputError, match=message):
            archive.index(path, strict=True)
    assert files_of(archive.path) == before


def test_a_run_that_skips_everything_fails_and_keeps_its_list(tmp_path):
    path = write_jsonl(tmp_path / "u.jsonl", [{"text": "b", "start": 5, "end": 6}] * 2)
    result = CliRunner().invoke(main, ["index", str(tmp_path / "new"), str(path), "--model", MODEL])
    assert (result.exit_code, (tmp_path / "new").exists()) == (1, False)
    assert "new.report.csv lists them" in result.stderr
    entries = listed(tmp_path / "new.report.csv")
    assert [line for kind, _, line, _ in entries if kind == "skipped"] == ["1", "2"]


def test_the_flags_reach_the_readers(tmp_path):
    (tmp_path / "u.csv").write_text("Quote;When;Values\nA [bank];3/4/1850;1 2\n")
    flags = "--column text=quote --column date=When --column vector=values --date-order dmy --json"
    words = ["index", str(tmp_path / "new"), str(tmp_path / "u.csv"), "--strict", *flags.split()]
    result = json.loads(CliRunner().invoke(main, words).stdout)
    assert (result["added"], result["undated"], result["report"]) == (1, 0, None)
