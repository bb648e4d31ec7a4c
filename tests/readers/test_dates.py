from pathlib import Path

import pytest

from polyseme.readers.records import BadRowError
from polyseme.readers.spelled_dates import date_of_file, read_date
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
    None: ["NA", "n.d.", "unknown"],
}


@pytest.mark.parametrize(("stored", "spellings"), SPELLINGS.items())
def test_spellings_of_one_date(stored, spellings):
    assert [read_date(text, None) for text in spellings] == [stored] * len(spellings)
    assert stored is None or parse_date(stored) == stored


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
        "1850s",
        "1850-51",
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


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("4 March 1850.txt", "1850-03-04"),
        ("03-04-1850.txt", "1850"),
        ("1850-01.txt", "1850"),
        ("44 BC.txt", "-44"),
        ("1850/letter 12.txt", "1850"),
        ("1850/1001.txt", "1850"),
        ("1850/1856.txt", "1856"),
        ("12.txt", None),
        ("ad_12.txt", None),
    ],
)
def test_dates_in_names(name, date):
    assert date_of_file(Path(name), name, None) == date
