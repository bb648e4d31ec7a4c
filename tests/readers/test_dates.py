import pytest
from archives import checksum_store
from support import read_usages, usage, write_jsonl

from polyseme.readers.dates import read_date
from polyseme.readers.records import BadRowError
from polyseme.text.dates import parse_date

SPELLINGS = {
    "1850": ["1850", "1850.0", "AD 1850", "1850 CE"],
    "-44": ["-44", "44 BC", "44 B.C.E.", "−44", "44 v. Chr."],
    "-0044-03-15": ["15 March 44 BC", "-0044-03-15"],
    "1850-03": ["1850-03", "March 1850", "Mar. 1850", "03/1850", "1850 March"],
    "1850-03-04": [
        *("1850-03-04", "1850/3/4", "1850.03.04", "18500304", "1850-03-04T10:00:00Z"),
        *("4 March 1850", "March 4th, 1850", "Monday, the 4th of March, 1850", "04-MAR-1850"),
        *("4. März 1850", "4 mars 1850", "4 de marzo de 1850", "March 4, 1850 10:30 PM"),
    ],
    "1850-12-25": ["25/12/1850", "12/25/1850", "25.12.1850"],
    "1850-03-03": ["3/3/1850"],
    "2015-06-09": [
        *("Tue Jun 09 08:15:00 +0000 2015", "Tue, 09 Jun 2015 08:15:00 GMT", "20150609081500"),
        *("Tue, 9 Jun 2015 23:15:00 -0700 (PDT)", "Tue Jun  9 08:15:00 CEST 2015", "201506090815"),
        *("Tue Jun 09 2015 08:15:00 GMT+0200 (Central European Summer Time)", "2015-06-09T08"),
        *("09/Jun/2015:08:15:00 +0000", "8:15 AM · Jun 9, 2015", "20150609T081500Z"),
        *("2015-06-09 08:15:00.123+02:00", "June 9, 2015 at 8:15 p.m.", "2015-06-09 8:15"),
        *("1433837700", "1433837700.25", "1433837700000", "1.4338377e+09"),
    ],
    "1900-01-01": ["-2208988800", "-2208988800000"],
    "1705-02-11": ["11 Feb. 1704/5", "February 11, 1704/05"],
    "1820": [
        *("c. 1820", "c1820", "ca.1820", "circa 1820", "[1820]", "1820?", "[1820?]", "(1820)"),
        *("[ca. 1820]", "~1820", "um 1820", "1820.", "spring 1820", "1820-00-00", "1820-XX-XX"),
        *("1820-??-??", "1820-1820", "1820 г."),
    ],
    None: [
        "NA",
        "n.d.",
        "unknown",
        "[s.d.]",
        "?",
        "before 1850",
        "[after 1850]",
        "1850-",
        "0",
        "0000",
        "0000-00-00",
        "0000-01-01",
        "00.00.0000",
        "0001-01-01T00:00:00Z",
        "9999",
        "9999-12-31",
    ],
}
RANGES = {
    "1920..1980": ["1920-1980", "1920 – 1980", "1920/1980", "1920-80", "between 1920 and 1980"],
    "1870..1879": ["1870s", "1870's", "the 1870s", "mid-1870s", "[187-?]", "187?", "1870er"],
    "1800..1809": ["1800s"],
    "1800..1899": [
        *("19th century", "Nineteenth-century", "early 19th c.", "C19", "19. Jh.", "XIXe siècle"),
        *("s. XIX", "XIX в.", "18--", "[18??]", "18uu", "late 1800s", "1800-talet"),
    ],
    "1700..1899": ["18th-19th century", "18th/19th centuries"],
    "1860..1879": ["1860s-1870s"],
    "1704..1705": ["1704/05", "1704/5", "1704/1705", "[1704 or 1705]", "[1704/05]"],
    "1716..1717": ["1716/17", "1716-17", "c. 1716-17"],
    "1799..1800": ["1799/00", "1799-00", "1799/1800"],
    "-100..-1": [
        "1st century BC",
        "cent. 1 B. C.",
        "100-1 BC",
        "-100--1",
        "-100 - -1",
        "[-100,-1]",
    ],
    "1..199": ["cent. 1-2 A. D.", "AD 1-199"],
    "-27..14": ["27 BC - AD 14", "-27-14", "[-27, 14]", "(-27;14)", "-27..14"],
    "1850-03..1850-04": ["March-April 1850", "1850-03/1850-04"],
    "1850-03-04..1850-03-06": ["4-6 March 1850", "1850-03-04 to 1850-03-06"],
}


@pytest.mark.parametrize(("stored", "spellings"), SPELLINGS.items())
def test_spellings_of_one_date(stored, spellings):
    assert [read_date(text, None) for text in spellings] == [stored] * len(spellings)
    assert stored is None or parse_date(stored) == stored


@pytest.mark.parametrize(("stored", "spellings"), RANGES.items())
def test_a_rough_date_is_the_range_that_it_may_stand_for(stored, spellings):
    assert {text: read_date(text, None) for text in spellings} == dict.fromkeys(spellings, stored)
    assert read_date(stored, None) == stored


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("1704/05 1710/11 1716/17", "1704..1705 1710..1711 1716..1717"),
        ("1704-05 1716-17", "1704..1705 1716..1717"),
        ("2011/11 2011/12", "2011-11 2011-12"),
        ("1704-05 1850", "1704-05 1850"),
    ],
)
def test_a_column_tells_split_years_from_months(tmp_path, caplog, written, stored):
    (tmp_path / "u.csv").write_text("text,date\n" + "".join(f"a,{d}\n" for d in written.split()))
    assert [usage.date for usage in read_usages(tmp_path / "u.csv")] == stored.split()
    assert not caplog.messages


def test_split_years_among_months_are_not_guessed(tmp_path, caplog):
    (tmp_path / "u.csv").write_text("text,date\na,1704/05\na,1716/17\na,1850/03\n")
    assert [own.date for own in read_usages(tmp_path / "u.csv")] == [None, "1716..1717", "1850-03"]
    assert "1704/05" in caplog.text


def test_a_row_whose_date_cannot_be_read_is_kept_and_counted(tmp_path, checksums, caplog):
    dates = ["old", "old", [-80, 20], "0000", "5/6/1777", {"a": [1]}, 1777]
    rows = [usage(f"A [ford] of {place}.", date=date) for place, date in enumerate(dates)]
    store = checksum_store(tmp_path / "store")
    result = store.index(write_jsonl(tmp_path / "u.jsonl", rows))
    assert (result.added, result.skipped, result.undated) == (7, 0, 5)
    assert {line.date for line in store.view().usages("ford")} == {"-80..20", "1777", None}
    assert "3 rows undated because the date is not a year" in caplog.text
    assert "`date_order`): 5/6/1777" in caplog.text


def test_day_and_month_are_never_guessed():
    with pytest.raises(BadRowError, match="`date_order`"):
        read_date("03/04/1850", None)
    assert [read_date("03/04/1850", order) for order in ("dmy", "mdy")] == [
        "1850-04-03",
        "1850-03-04",
    ]
    with pytest.raises(BadRowError):
        read_date("25/12/1850", "mdy")


@pytest.mark.parametrize(
    "text",
    [
        "03/04/12",
        "4 March 50",
        "30 February 1850",
        *("1855s", "70s", "20s", "1850-13", "1980-1920", "1850-02-30", "12-25", "13/1850", "3/4"),
        *("c. 19", "c. 5000", "1850-2200", "185003041", "2015030112", "1" * 19, "late", "10:30"),
        "1850.5",
        "45000",
        "4 Jui 1850",
        "March",
        "1.850",
    ],
)
def test_what_is_no_date(text):
    with pytest.raises(BadRowError):
        read_date(text, None)
