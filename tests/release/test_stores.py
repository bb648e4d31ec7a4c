"""A released store still knows its files, whichever options they were read with.

It keeps only digests of their paths and bytes, so a change to how those are hashed would go unseen
in any store that a test makes afresh.
"""

import shutil
import sys
from pathlib import Path

import pytest
from support import printed

HERE = Path(__file__).parent

# The commands that made `frozen/store`. They skipped one row of each file, for its date.
READ_WITH = {
    "plain.csv": "",
    "columns.csv": "--column text=Quote --column date=When",
    "dates.csv": "--date-order dmy",
    "brackets.csv": "--brackets target",
    "targets.csv": "--targets targets.txt",
    "everything.csv": "--column text=Quote --date-order mdy --brackets text --targets targets.txt "
    "--max-per-word 5 --seed 3 --corpus other --language de",
}


@pytest.fixture
def frozen(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "frozen", tmp_path / "copy"))


@pytest.mark.parametrize("replace", ["", "--replace"])
@pytest.mark.parametrize("file", READ_WITH)
def test_a_file_with_its_old_options_adds_only_the_skipped_row(frozen, caplog, file, replace):
    for added in (1, 0):
        counts = printed(f"index store {file} {READ_WITH[file]} {replace}")
        assert (counts["added"], counts["replaced"], counts["usages"]) == (added, 0, 13)
        assert counts["skipped"] == 0
    assert all("1 row undated" in message for message in caplog.messages)


@pytest.mark.skipif(sys.platform == "win32", reason="the store knows its files by POSIX paths")
def test_other_options_take_effect_on_request(frozen, caplog):
    for replace, added, date in (("", 0, "1852-04-03"), ("--replace", 1, "1852-03-04")):
        assert printed(f"index store dates.csv --date-order mdy {replace}")["added"] == added
        rows = printed("usages store kite --in file=dates.csv")["rows"]
        assert [row["date"] for row in rows] == [date]
    assert caplog.text.count("left alone") == 1
    assert printed("info store")["usages"] == 13


@pytest.mark.parametrize("replace", ["", "--replace"])
def test_the_store_of_format_1_gains_nothing_from_its_file(tmp_path, monkeypatch, replace):
    monkeypatch.chdir(shutil.copytree(HERE.parent / "store/frozen/format1", tmp_path / "copy"))
    before = printed("info store")["usages"]
    counts = printed(f"index store 1850-03-04.txt --corpus diary {replace}")
    assert (counts["added"], counts["replaced"], counts["usages"]) == (0, 0, before)
    # The copy lies elsewhere, so the store has only now learnt where its file is.
    assert printed("index store 1850-03-04.txt --corpus diary --replace")["replaced"] == 0
