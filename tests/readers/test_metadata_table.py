import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyseme.errors import InputError
from polyseme.readers.corpora.usage_files import USAGE_FILE
from polyseme.readers.metadata import read_metadata_table
from polyseme.readers.records import Dialect, SkipTally, StrictError

FILES = ["novels/emma.txt.gz", "novels/ruth.txt"]
ROWS = [
    {"Name": "emma", "Date": 1815, "Writer": "Austen, Jane"},
    {"Name": "ruth", "Date": 1853, "Writer": None},
]
FIELDS = {FILES[0]: {"date": "1815", "writer": "Austen, Jane"}, FILES[1]: {"date": "1853"}}


@pytest.fixture
def match(tmp_path):
    def match(table_text, files=FILES, *, documents=None, name="table.csv", skips=None, **columns):
        path = tmp_path / name
        if table_text is not None:
            path.write_text(table_text, encoding="utf-8")
        table = read_metadata_table(path, Dialect(columns=tuple(columns.items())))
        return table.match(documents or [("c", file, file) for file in files], skips or SkipTally())

    return match


def by_file(matches):
    return {file: fields for (_, file, _), fields in matches.fields.items()}


@pytest.mark.parametrize(
    "text",
    [
        'Name,Date,Writer\nemma,1815,"Austen, Jane"\nruth,1853,\n',
        "Name;Date;Writer\r\nemma;1815.0;Austen, Jane\r\nruth;1853;NA\r\n;;\r\n",
        "Novels, by year\n\nName\tDate\tWriter\nemma\t1815\tAusten, Jane\nruth\t1853\n",
        'My novels,,\nName,Date,Writer\nemma,1815,"Austen, Jane"\nruth,1853,#N/A\n',
        '"Name"\t"Date"\t"Writer"\n"1"\t"emma"\t1815\t"Austen, Jane"\n"2"\t"ruth"\t1853\tNA\n',
        '"Date"\t"Writer"\n"emma"\t1815\t"Austen, Jane"\n"ruth"\t1853\tNA\n',
        ',Name,Date,Writer\n0,emma,1815,"Austen, Jane"\n1,ruth,1853,\n',
    ],
)
def test_a_table_however_it_was_saved(match, caplog, text):
    assert by_file(match(text)) == FIELDS
    assert not caplog.messages


@pytest.mark.parametrize("above", ["", "Novels\n", "Novels, all of them\n", "Made by:,me,\n"])
def test_a_header_without_a_usual_name(match, above):
    matches = match(above + "work,kind,writer\nemma,comic,Austen\nruth,sad,Gaskell\n")
    assert by_file(matches)[FILES[0]] == {"kind": "comic", "writer": "Austen"}


def test_tables_that_are_not_delimited_text(match, tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "table.parquet")
    (tmp_path / "table.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    book = openpyxl.Workbook()
    for row in [["My novels"], list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    for suffix in ("parquet", "jsonl", "xlsx"):
        assert by_file(match(None, name=f"table.{suffix}")) == FIELDS


@pytest.mark.parametrize(
    ("cell", "file", "fits"),
    [
        ("a/x.txt", "a/x.txt", True),
        ("x.txt", "a/x.txt.gz", True),
        ("C:\\texts\\a\\x.txt", "a/x.txt", True),
        ("./a/x", "a/x.txt.bz2", True),
        ("x.xml", "x.txt", True),
        ("X.TXT", "x.txt", True),
        ("é", "e\u0301.txt", True),
        ("12.0", "12.txt", True),
        ("7", "007.txt", True),
        ("b/x.txt", "a/x.txt", False),
        ("x.en.txt", "x.de.txt", False),
        ("x.1", "x.2.txt", False),
    ],
)
def test_the_ways_to_name_a_file(match, cell, file, fits):
    matches = match(f"name,genre\n{cell},novel\nother,play\n", [file, "other.txt"])
    assert by_file(matches).get(file) == ({"genre": "novel"} if fits else None)


def test_the_closest_name_wins_and_case_must_be_unambiguous(match):
    text = "name,n\nx.txt,1\na/x.txt,2\nab,3\n"
    matches = match(text, ["x.txt", "a/x.txt", "b/x.txt", "Ab.txt", "AB.txt"])
    assert by_file(matches) == {"x.txt": {"n": "1"}, "a/x.txt": {"n": "2"}}


def test_the_key_may_name_documents_or_folders(match):
    documents = [("c", "all.csv", "d1"), ("c", "all.csv", "d2"), ("c", "all.csv", None)]
    matches = match("source,work,genre\nall.csv,d1,novel\nall.csv,d2,play\n", documents=documents)
    assert (matches.key, matches.unmatched_documents) == ("work", 1)
    assert matches.fields["c", "all.csv", "d2"] == {"source": "all.csv", "genre": "play"}
    assert by_file(match("shelf,genre\nnovels,novel\n")) == {f: {"genre": "novel"} for f in FILES}


def test_two_columns_that_match_alike(match):
    text = "work,sequel,genre\nemma,ruth,comic\nruth,emma,sad\n"
    with pytest.raises(InputError, match="may be work or sequel"):
        match(text)
    assert match(text.replace("sequel", "file")).key == "file"
    assert by_file(match(text, file="Sequel"))[FILES[0]] == {"work": "ruth", "genre": "sad"}
    with pytest.raises(InputError, match=r"no column nom\. It has: work, sequel, genre"):
        match(text, file="nom")


def test_mapped_and_reserved_columns(match, caplog):
    text = "name,year,slot,corpus,date\nemma,1815,T1,mine,2020\n"
    matches = match(text, date="Year", grouping="slot", text="quote")
    assert by_file(matches)[FILES[0]] == {
        "date": "1815",
        "grouping": "T1",
        "corpus_column": "mine",
        "date_column": "2020",
    }
    match("name,birth-year,reference-year\nemma,1775,1815\n")
    assert "{'date': 'reference-year'}" in caplog.text


def test_what_does_not_pair_up_is_counted(match, caplog):
    text = "name,date,genre,by\nemma,1815,novel,\nemma,1816,novel,JA\nkim,1901,,\nruth,soon,,\n"
    matches = match(text, [*FILES, "nana.txt"])
    assert by_file(matches) == {FILES[0]: {"genre": "novel", "by": "JA"}, FILES[1]: {}}
    assert (matches.rows, matches.unmatched_rows) == (4, 1)
    assert (matches.repeated_keys, matches.unmatched_documents) == (1, 1)
    for example in ("no file: kim", "1 file: nana.txt", "date of emma", "4 March 1850: soon"):
        assert example in caplog.text


def test_tables_that_are_refused(match):
    with pytest.raises(InputError, match=r"name: kim.*novels/emma\.txt\.gz"):
        match("name,genre\nkim,novel\n")
    with pytest.raises(InputError, match="not a table of two columns"):
        match("emma\nruth\n")
    with pytest.raises(InputError, match="over 200 columns"):
        match(",".join(f"c{n}" for n in range(201)) + "\nemma" + ",x" * 200)
    with pytest.raises(StrictError, match="line 3"):
        match("name,genre\nemma,novel\nruth,a,b\n", skips=SkipTally(strict=True))


def test_inputs_may_have_or_lack_a_column_of_the_table(tmp_path):
    (tmp_path / "table.csv").write_text("work,year\nemma,1815\n")
    (tmp_path / "uses.csv").write_text("quote,work,date\nA ball.,emma,1816\n")
    dialect = Dialect(columns=(("date", "year"), ("document", "work"), ("text", "quote")))
    dialect = read_metadata_table(tmp_path / "table.csv", dialect).dialect_for_inputs(dialect)
    (record,) = USAGE_FILE.read(tmp_path / "uses.csv", "uses.csv", dialect)
    assert (record.document, record.date) == ("emma", "1816")


TWINS = [("old", "1.txt", "1.txt"), ("new", "1.txt", "1.txt")]


def test_a_corpus_column_gives_each_corpus_its_rows(match, caplog):
    matches = match("corpus,file,date\nold,1.txt,1850\nnew,1,1990\n", documents=TWINS)
    assert matches.fields == {TWINS[0]: {"date": "1850"}, TWINS[1]: {"date": "1990"}}
    assert (matches.key, caplog.messages) == ("corpus, file", [])
    matches = match("corpus,file,date\nnew,1.txt,1990\n", documents=TWINS)
    assert (matches.fields, matches.unmatched_documents) == ({TWINS[1]: {"date": "1990"}}, 1)


@pytest.mark.parametrize("other", ["1.txt", "a/1.txt", "1.txt.gz"])
@pytest.mark.parametrize("text", ["file,date\n1.txt,1990\n", "corpus,file,date\nBNC,1.txt,1990\n"])
def test_a_row_that_fits_several_corpora_is_refused(match, text, other):
    with pytest.raises(InputError, match=r"1\.txt.*corpora new, old.*corpus.*column called corpus"):
        match(text, documents=[TWINS[0], ("new", other, other)])


def test_corpora_may_share_a_table_or_a_file(match, tmp_path):
    documents = [("old", "1.txt", None), ("new", "2.txt", None)]
    matches = match("file,date\n1.txt,1850\n2.txt,1990\n", documents=documents)
    assert by_file(matches) == {"1.txt": {"date": "1850"}, "2.txt": {"date": "1990"}}
    table = read_metadata_table(tmp_path / "table.csv", Dialect())
    matches = table.match(TWINS, SkipTally(), spanning={"1.txt"})
    assert matches.fields == {twin: {"date": "1850"} for twin in TWINS}


def test_the_rows_of_another_corpus_are_not_used(tmp_path):
    (tmp_path / "table.csv").write_text("corpus,file,date\nold,1.txt,1850\n")
    table = read_metadata_table(tmp_path / "table.csv", Dialect())
    with pytest.raises(InputError, match="No key"):
        table.match(TWINS[1:], SkipTally(), other_corpora=["old"])


def test_a_table_is_checked_by_the_names_of_files_alone(tmp_path, caplog):
    (tmp_path / "table.csv").write_text("work,year\nemma,1815\nkim,1901\n")
    table = read_metadata_table(tmp_path / "table.csv", Dialect())
    for file in ("a/emma.txt", "emma/1.txt", "1815_emma.txt"):
        assert table.check([file])
    assert not table.check(["ruth.txt"])
    assert not caplog.messages
    assert "such as ruth.txt" in str(table.refusal([("c", "ruth.txt", None)]))


SPEECHES = [(code, year) for code in ("PAK", "New Zealand", "EU") for year in (1951, 1952, 1953)]
SPEAKERS = "Year,Code,Speaker\n" + "".join(f"{y},{c},{c[0]}{y}x\n" for c, y in SPEECHES)


@pytest.mark.parametrize("speeches", [SPEECHES, SPEECHES[::3], SPEECHES[4:5]])
@pytest.mark.parametrize(
    "spelling", ["S {0:02} - {2}/{1}_{0:02}_{2}.txt", "{2}/{1}.txt.gz", "{1}/talk{2}.txt", "{2}{1}"]
)
def test_a_key_may_be_parts_of_the_names(match, spelling, speeches):
    files = {spelling.format(y - 1945, c.replace(" ", "_"), y): (c, y) for c, y in speeches}
    matches = match(SPEAKERS, files)
    assert matches.key == "year, code"
    assert by_file(matches) == {
        file: {"year": str(y), "code": c, "speaker": f"{c[0]}{y}x"}
        for file, (c, y) in files.items()
    }


def test_a_table_of_one_year_is_not_for_the_others(match):
    files = [f"{code}_{year}.txt" for code, year in SPEECHES]
    matches = match("code,year,by\nPAK,1952,Khan\nEU,1952,Spaak\n", files)
    assert set(by_file(matches)) == {"PAK_1952.txt", "EU_1952.txt"}


@pytest.mark.parametrize(
    "text",
    [
        "code,founded\nPAK,1951\nEU,1952\nNew Zealand,1953\n",
        "code,year\nPAK,1953\nPAK,1954\nEU,1955\nEU,1954\nPAK,1955\n",
        "year,again\n1951,1951\n1952,1952\n1953,1953\n",
    ],
)
def test_parts_are_not_joined_by_coincidence(match, text):
    with pytest.raises(InputError, match="No key"):
        match(text, [f"{code}_{year}.txt" for code, year in SPEECHES])


def test_parts_that_can_be_swapped_have_to_be_named(match):
    text = "issue,volume,editor\n1,1,a\n1,2,b\n2,1,c\n2,2,d\n"
    files = ["1_1.txt", "1_2.txt", "2_1.txt", "2_2.txt"]
    with pytest.raises(InputError, match="in several ways"):
        match(text, files)
    assert by_file(match(text, files, file="Volume, issue"))["2_1.txt"]["editor"] == "b"
    assert by_file(match(text, files, file="issue,volume"))["2_1.txt"]["editor"] == "c"
    with pytest.raises(InputError, match="no column page"):
        match(text, files, file="volume,page")


def test_one_column_that_is_named_may_be_a_part(match):
    matches = match("code,region\nPAK,Asia\n", ["PAK_1951.txt", "EU_1951.txt"], file="code")
    assert by_file(matches) == {"PAK_1951.txt": {"code": "PAK", "region": "Asia"}}


def test_parts_and_a_corpus_column(match):
    documents = [(corpus, f"PAK_{year}.txt", None) for corpus in "abc" for year in (1951, 1952)]
    rows = "".join(f"{corpus},PAK,{file[4:8]},{corpus}{file[7]}\n" for corpus, file, _ in documents)
    matches = match("corpus,code,year,by\n" + rows, documents=documents)
    speakers = [matches.fields[document]["by"] for document in documents]
    assert speakers == ["a1", "a2", "b1", "b2", "c1", "c2"]
