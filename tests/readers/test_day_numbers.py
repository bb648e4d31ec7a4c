"""Years and a spreadsheet's day numbers look alike. The rest of the column tells them apart."""

import pandas as pd
import pytest
from support import read_usages

from polyseme import PolysemeError

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}


def dates_read(folder, dates, suffix="csv"):
    path = folder / f"u.{suffix}"
    WRITERS[suffix](pd.DataFrame({"text": "A bank.", "word": "bank", "date": dates}), path)
    return [usage.date for usage in read_usages(path)]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("dates", [[368, 11386, None, 1850, 22835], [215, 1100, None, 2001, 1850]])
def test_among_day_numbers_a_small_one_is_no_year(tmp_path, caplog, suffix, dates):
    assert dates_read(tmp_path, dates, suffix) == [None] * 5
    assert "4 rows undated because the date may be a spreadsheet's day number" in caplog.text


def test_day_numbers_beside_days_that_are_too_early_for_a_spreadsheet(tmp_path):
    assert dates_read(tmp_path, ["1850-03-24", "725", "368"]) == ["1850-03-24", None, None]


def test_dates_that_say_what_they_are_stay(tmp_path):
    dates = ["11386", "1850-12-25", "AD 368", "5330", "368", "-368", "44 BC"]
    assert dates_read(tmp_path, dates) == [None, "1850-12-25", "368", None, None, None, "-44"]


@pytest.mark.parametrize("years", [[-44, 368, 1850], [750, 1200, 2005], [54, 368, 850]])
def test_early_years_are_years(tmp_path, caplog, years):
    assert dates_read(tmp_path, [*years, 9999, 9999]) == [*map(str, years), None, None]
    assert not caplog.records


def test_an_era_or_the_name_of_its_column_shows_that_numbers_are_years(tmp_path):
    assert dates_read(tmp_path, ["AD 215", "368", "1850"]) == ["215", "368", "1850"]
    (tmp_path / "u.csv").write_text("text,year\na,215\na,1850\n")
    found = read_usages(tmp_path / "u.csv", columns=(("date", "year"),))
    assert [usage.date for usage in found] == ["215", "1850"]


@pytest.mark.parametrize("dates", [[850, 18500], [*[850] * 30, 18500, 5330]])
def test_a_slip_costs_only_its_own_date(tmp_path, caplog, dates):
    assert dates_read(tmp_path, dates) == ["850" if date == 850 else None for date in dates]
    assert "18500" in caplog.text


def test_a_sorted_column_that_shows_its_day_numbers_late_is_refused(tmp_path):
    with pytest.raises(PolysemeError, match="disagree on what the date 1 means"):
        dates_read(tmp_path, list(range(1, 4000, 10)))


def test_two_early_slips_do_not_silently_cost_a_column_of_years(tmp_path):
    with pytest.raises(PolysemeError, match="disagree on what the date 1800 means"):
        dates_read(tmp_path, [11386, 11386, *["1850-03-04"] * 100, *range(1800, 1900)])


def test_day_numbers_may_have_a_time_of_day(tmp_path):
    assert dates_read(tmp_path, ["11386.5", "22835.25", "368", "1850-03"]) == [
        None,
        None,
        None,
        "1850-03",
    ]


def test_day_numbers_in_a_dwug_file_are_no_years(tmp_path):
    rows = (f"bank\t{date}\tA bank.\t2:6\n" for date in (11386, 22835, 368))
    (tmp_path / "uses.csv").write_text(
        "lemma\tdate\tcontext\tindexes_target_token\n" + "".join(rows)
    )
    assert [usage.date for usage in read_usages(tmp_path / "uses.csv")] == [None] * 3
