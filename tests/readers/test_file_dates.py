import pytest
from archives import checksum_store

from polyseme.errors import InputError
from polyseme.readers.dates.names import IN_DOUBT, check_date_pattern, file_record
from polyseme.readers.records import Dialect

DATES = {
    "1850-03-04": ["4 March 1850.txt", "to_1850-03-04.txt", "0002647_18500304_0003.xml"],
    "1850": [
        *("1850.txt", "03-04-1850.txt", "sotu1850.txt", "1850_martin_n.txt", "1850-3.txt"),
        *("1850/letter 12.txt", "1850/x_1204_1850.txt", "pg1207_1850.txt", "fic_1850_1987.txt"),
        *("1850/pg1207.txt", "c1850.txt", "1850-37.txt", "1850/part/a.txt", "book_1850.txt"),
        *("11_1850_taylor.txt", "11-1850-taylor.txt", "vol_11_1850.txt", "no. 11-1850.txt"),
        *("13-1850.txt", "pg11-a-1850.txt", "fic_1850_190403.txt", "a11-1850.txt"),
        *("Session 06 - 1850/PAK_06_1850.txt", "Session 25 - 1850/MAR_25_1850.txt"),
        *("PAK_06_1850.txt", "MAR_12_1850.txt", "PAK_1850_06.txt", "posts_11_1850.txt.gz"),
        *("11.1850 notes.txt", "1850_report_1850.txt", "1850_1920x1080.txt"),
        *("03_1850.txt", "Erskine_May_1850.txt", "1850_August_Platen.txt"),
        *("1850_Mar_Ruiz.txt", "film.1850.1080p.txt"),
    ],
    "1856": ["1850/1856.txt"],
    "-44": ["44 BC.txt"],
    "2019-11": [
        *("posts_2019-11.txt", "2019-11.txt.bz2", "RC_2019-11", "Nov. 2019.txt", "2019-11/a.txt"),
        *("2019/11/a.txt", "posts_Nov2019.txt", "2019 November notes.txt"),
        *("11-2019.txt", "11.2019.txt", "2019_news_2019-11.txt", "11-2019/a.txt"),
        *("r-201911.txt", "201911.txt", "201911_posts.txt", "201911/a.txt"),
    ],
    "2019-01..2019-06": ["posts_201901-201906.txt", "Jan2019-Jun2019.txt"],
    "2019-11-04": ["2019/11/04/a.txt"],
    "1870..1879": ["1870s.txt", "1870-1879.txt", "news_1870_1879.txt", "1870-79.txt", "1870s/a"],
    "1716..1717": ["letters 1716-17.txt"],
    "1800..1899": ["19th_century/a.txt"],
    None: [
        *("12.txt", "ad_12.txt", "pg1207.txt", "1733-0.txt", "1733-8.txt", "1733/1733-0.txt"),
        *("1207/pg1207.txt", "1342.txt.utf-8", "wsj_1207.txt", "ID 1999.txt", "A1207.xml"),
        *("page_1850.txt", "doc1234.txt", "1706.03762.txt", "ENG18410_Sinclair.xml"),
        *("id_201911.txt", "pg201911.txt", "doc201911.txt", "A201911.txt", "PMC201911.txt"),
        *("123401.txt", "201913.txt", "209911.txt", "2019111.txt", "180312_notes.txt"),
        "9b1deb4d-1850-4bad-9bdd-2b0d7b3dcb6d.txt",
    ],
}


def record(folder, name, pattern=None):
    return file_record(folder / name, name, Dialect(date_pattern=pattern))


@pytest.mark.parametrize(("date", "names"), DATES.items())
def test_dates_in_names(tmp_path, date, names):
    assert {name: record(tmp_path, name).date for name in names} == dict.fromkeys(names, date)


@pytest.mark.parametrize(
    "dates",
    [
        {"1207.txt": None, "84.txt": None, "24001.txt": None, "speech_1850.txt": "1850"},
        {"850.txt": None, "1207.txt": "1207", "0000.txt": None},
        {"1850_01.txt": "1850", "1850_13.txt": "1850"},
        {"11-1850.txt": "1850", "13-1850.txt": "1850"},
        {"r-201912.txt": None, "r-201913.txt": None},
        {"201912.txt": None, "84.txt": None},
        {"rc201912.txt": None, "rc202001.txt": None},
        {"note_1204_1871.txt": "1871", "note_17_1872.txt": "1872"},
        {"mar_12_1957.txt": "1957", "per_09_1954.txt": "1954"},
        {"mar_12_1957.txt": "1957-03-12", "apr_09_1954.txt": "1954-04-09"},
        {"1850_may.txt": "1850", "1850_adams.txt": "1850"},
        {"2011-12.txt": "2011..2012", "2012-13.txt": "2012..2013"},
        {"1850-7.txt": "1850", "1850-8.txt": "1850"},
        {"MAR_1957.txt": "1957-03", "APR_1957.txt": "1957-04", "MAY_1957.txt": "1957-05"},
        {"a_may_1850": "1850-05", "a_june_1850": "1850-06", "a_july_1850": "1850-07"},
        {"200101.txt": "2001-01", "200102.txt": "2001-02", "200103.txt": "2001-03"},
        {"1850/12/a.txt": "1850", "1850/13/a.txt": "1850", "1851/12/a.txt": "1851-12"},
    ],
)
def test_the_names_beside_a_file_say_what_its_numbers_are(tmp_path, dates):
    for name in dates:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert {name: record(tmp_path, name).date for name in dates} == dates


@pytest.mark.parametrize(
    "name",
    [
        *("deed_1310_1644.txt", "deed-1310-1644.txt", "1984_1949.txt", "1850/1001.txt"),
        *("1310_1644/a.txt", "1850-03-04 re 1849-12-01.txt", "1851_1862.txt"),
        *("deed_1310_12_03_1644.txt", "deed_1310_1640.txt"),
    ],
)
def test_a_name_with_two_dates_has_neither(tmp_path, name):
    found = record(tmp_path, name)
    assert (found.date, found.dated_by) == (None, IN_DOUBT)


def test_a_run_stops_at_such_a_name_unless_something_else_dates_it(tmp_path, checksums):
    (tmp_path / "in").mkdir()
    for name in ("deed_1310_1644.txt", "KEN_03_1963.txt"):
        (tmp_path / "in" / name).write_text(f"A field of {name[:3]}.")
    (tmp_path / "t.csv").write_text("file,date\ndeed_1310_1644,1644\n")
    for number, way in enumerate([{"date_pattern": "*_%Y.txt"}, {"metadata": tmp_path / "t.csv"}]):
        store = checksum_store(tmp_path / str(number))
        with pytest.raises(InputError, match=r"deed_1310_1644\.txt.*date_pattern"):
            store.index(tmp_path / "in", text_only=True)
        store.index(tmp_path / "in", text_only=True, **way)
        assert [line.date for line in store.view().usages("field")] == ["1644", "1963"]


def test_a_date_says_where_it_came_from(tmp_path):
    origins = [record(tmp_path, name).dated_by for name in ("1850.txt", "1850/a.txt", "a.txt")]
    assert origins == ["file names", "folder names", None]
    assert record(tmp_path / "1850", "a.txt").dated_by == "folder names"


@pytest.mark.parametrize(
    ("pattern", "name", "date"),
    [
        ("*_%Y%m%d*", "0002647_18240217_0003.xml", "1824-02-17"),
        ("%Y", "pg1207.txt", "1207"),
        ("%Y", "pg24001.txt", None),
        ("ENG%Y", "a/ENG18410_Sinclair.xml", "1841"),
        ("*_%Y*", "1207_12345_1850.txt", "1850"),
        ("%d.%m.%Y", "4.3.1850.txt", "1850-03-04"),
        ("%Y%m", "a_201913_201911.txt", "2019-11"),
        ("%d%b%Y", "04Mar1850.txt", "1850-03-04"),
        ("%Y/%m/*", "1850/03/a.txt", "1850-03"),
        (r"(\d{4})", "ENG18410.xml", "1841"),
        (r"_(\d+s)", "1207_1870s.txt", "1870..1879"),
        (r"(\d{4})_(\d{4})", "1851_1862.txt", "1851..1862"),
        (r"(?P<month>\d\d)(?P<year>\d{4})", "031850.txt", "1850-03"),
        ("none", "1850/1850.txt", None),
    ],
)
def test_a_pattern_takes_the_place_of_our_rules(tmp_path, pattern, name, date):
    check_date_pattern(pattern)
    assert record(tmp_path / "texts", name, pattern).date == date


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("", "no year"),
        ("YYYY", "no year"),
        ("%m-%d", "without the larger parts"),
        ("%y%m", "none of the fields"),
        ("%Y%Y", "repeats"),
        (r"(\d{4}", "unterminated"),
        ("%Y" * 101, "over 200"),
    ],
)
def test_a_pattern_that_can_give_no_date(pattern, reason):
    with pytest.raises(InputError, match=reason):
        check_date_pattern(pattern)
