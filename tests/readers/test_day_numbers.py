"""Years and a spreadsheet's day numbers look alike. The rest of the column tells them apart."""

import pandas as pd
import pytest
from support import read_usages

from polyseme import PolysemeError
from polyseme.readers.records import SkipTally

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}


def dates_read(folder, dates, skips=None, suffix="csv"):
    path = folder / f"u.{suffix}"
    WRITERS[suffix](pd.DataFrame({"text": "A bank.", "word": "bank", "date": dates}), path)
    return [usage.date for usage in read_usages(path, skips)]


@pytest.mark.parametrize("suffix", WRITERS)
def test_among_day_numbers_a_small_one_is_no_year(tmp_path, suffix):
    skips = SkipTally()
    assert dates_read(tmp_path, [368, 11386, None, 1850, 22835], skips, suffix) == [None]
    assert [(skip.count, "day number" in skip.reason) for skip in skips.reasons()] == [(4, True)]


def test_dates_that_say_what_they_are_stay(tmp_path):
    dates = ["11386", "1850-12-25", "AD 368", "5330", "368", "-368", "44 BC"]
    assert dates_read(tmp_path, dates) == ["1850-12-25", "368", "-44"]


def test_early_years_are_years(tmp_path, caplog):
    assert dates_read(tmp_path, [-44, 368, 850, 1850, 9999, 9999]) == ["-44", "368", "850", "1850"]
    assert not caplog.records


@pytest.mark.parametrize("dates", [[850, 18500], [*[850] * 30, 18500, 5330]])
def test_a_slip_costs_only_its_row_but_gets_a_warning(tmp_path, caplog, dates):
    assert dates_read(tmp_path, dates) == ["850"] * dates.count(850)
    assert "read as years" in caplog.text


def test_a_sorted_column_that_shows_its_day_numbers_late_is_refused(tmp_path):
    with pytest.raises(PolysemeError, match="day numbers, so the 210 that look like years"):
        dates_read(tmp_path, list(range(1, 4000, 10)))


def test_two_early_slips_do_not_silently_cost_a_column_of_years(tmp_path):
    with pytest.raises(PolysemeError, match="2 dates in"):
        dates_read(tmp_path, [11386, 11386, *["1850-03-04"] * 100, *range(1800, 1900)])


def test_day_numbers_may_have_a_time_of_day(tmp_path):
    assert dates_read(tmp_path, ["11386.5", "22835.25", "368", "1850-03"]) == ["1850-03"]


def test_day_numbers_in_a_dwug_file_are_refused(tmp_path):
    rows = (f"bank\t{date}\tA bank.\t2:6\n" for date in (11386, 22835, 368))
    (tmp_path / "uses.csv").write_text(
        "lemma\tdate\tcontext\tindexes_target_token\n" + "".join(rows)
    )
    with pytest.raises(PolysemeError, match="day numbers"):
        read_usages(tmp_path / "uses.csv")
