import csv
import datetime
import gzip
import io
import json
import sys
import unicodedata
from contextlib import suppress

import pandas as pd
import pytest
from archives import checksum_store
from support import read_usages, usage, workbook

from polyseme import PolysemeError
from polyseme.readers import records
from polyseme.readers.records import SkipTally

ROWS = [
    usage('"No," said Zoë;\nshe left the [café] then.', word="café", date="1850-03-04"),
    *(usage(f"It is [{word}], then.", word=word, date="1901") for word in ("null", "NA", "nan")),
]
HEADER = list(ROWS[0])
CELLS = [list(row.values()) for row in ROWS]


def table(rows, **options):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **options).writerows(rows)
    return out.getvalue()


def read(folder, name, content, skips=None, **dialect):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        {n: getattr(u, n) for n in HEADER} for u in read_usages(folder / name, skips, **dialect)
    ]


CLEAN = table([HEADER, *CELLS])
FORMS = {
    "clean.csv": CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "quoted.csv": table([HEADER, *CELLS], quoting=csv.QUOTE_ALL),
    "titles.csv": table([["Text", "from the archive"], [], HEADER, [""] * 5, *CELLS, [], HEADER]),
    "floats.csv": table([HEADER, *([t, f"{a}.0", f"{b:e}", *r] for t, a, b, *r in CELLS)]),
    "commas.csv": table([HEADER, *([t, f"{a},0", *r] for t, a, *r in CELLS)], delimiter=";"),
    "words.tsv": table([["text", "word", "date"], *(c[:1] + c[3:] for c in CELLS)], delimiter="\t"),
    "book.xlsx": workbook([["Notes"]], [["Usages"], [], map(str.title, HEADER), [], *CELLS]),
    "lines.jsonl.gz": gzip.compress(
        "".join(f"\ufeff{json.dumps(r)}\r\n\r\n" for r in ROWS).encode()
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_same_usages_as_the_clean_table(tmp_path, name):
    assert read(tmp_path, name, FORMS[name], SkipTally(strict=True)) == ROWS


def test_a_workbooks_own_dates_and_numbers(tmp_path):
    content = workbook([HEADER, ["In 1984.", 3.0, 7, 1984, datetime.date(1950, 3, 4)]])
    assert read(tmp_path, "u.xlsx", content) == [
        usage("In [1984].", word="1984", date="1950-03-04")
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_flags_map_other_column_names(tmp_path, suffix):
    frame = pd.DataFrame(ROWS).rename(columns={"text": "Quote", "start": "From"}).assign(text="x")
    content = {
        "csv": frame.to_csv(index=False),
        "jsonl": frame.to_json(orient="records", lines=True),
        "parquet": frame.to_parquet(),
        "xlsx": workbook([frame.columns, *frame.values]),
    }[suffix]
    columns = ("text", "quote"), ("start", "From")
    assert read(tmp_path, f"u.{suffix}", content, columns=columns) == ROWS
    with pytest.raises(PolysemeError, match="needs the columns: text, Year"):
        read(tmp_path, f"u.{suffix}", content, SkipTally(), columns=[("date", "Year")])


def test_brackets_in_place_of_offsets(tmp_path):
    rows = [["text"], ["A [bank] loan"], ["No mark"], ["The [tide]"]]
    skips = SkipTally()
    found = read(tmp_path, "u.csv", table(rows), skips)
    assert found == [
        usage("A [bank] loan", word="bank", date=None),
        usage("The [tide]", word="tide", date=None),
    ]
    assert skips.reasons()[0].example == "u.csv, line 3"
    assert len(read(tmp_path, "u.csv", table(rows), brackets="text")) == 7
    assert len(read(tmp_path, "u.csv", table([["text"], ["We won. [Applause]"]]))) == 3


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'"Never closed,0,5', "quotation marks"),
        (b'"Closed" early,0,5', "quotation marks"),
        (b"One, two,0,3,one,1850", "more cells"),
        (b"Cut off", "fewer cells"),
        (b"A thousand,1.000,1.004,a,1850", "whole numbers"),
        (b"B\xffd byte,0,3,a,1850", "not text"),
        (b"x" * 300, "over 10,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_row_costs_only_itself(tmp_path, monkeypatch, bad, reason):
    monkeypatch.setattr(records, "MOST_CHARACTERS", 200)
    above = table([HEADER, CELLS[0]])
    below = table(CELLS[1:])
    skips = SkipTally()
    content = above.encode() + bad + b"\n" + below.encode()
    assert read(tmp_path, "u.csv", content, skips) == ROWS
    (skipped,) = skips.reasons()
    assert (skipped.count, reason in skipped.reason) == (1, True)
    assert skipped.example.startswith("u.csv, line 4")


def test_offsets_that_fit_a_text_with_and_without_its_carriage_returns(tmp_path):
    row = ["a\r\nb\r\nc d e", 6, 7]
    skips = SkipTally()
    assert not read(tmp_path, "u.csv", table([HEADER[:3], row]), skips)
    assert "line 2: c or d" in str(skips)
    found = read(tmp_path, "u.csv", table([HEADER[:4], [*row, ""], [*row, "d"]]))
    assert [own["word"] for own in found] == ["d", "d"]


def test_depth_and_unpacked_size_have_limits(tmp_path, monkeypatch):
    braces_in_text = json.dumps({"text": "a " + "{" * 99})
    deep = '{"text": "a", "x": ' + "[" * 100_000
    skips = SkipTally()
    assert len(read(tmp_path, "u.jsonl", f"{braces_in_text}\n{deep}", skips)) == 1
    assert "nested too deeply" in str(skips)
    monkeypatch.setattr(records, "_ALWAYS_UNPACKED", 1000)
    frame = pd.DataFrame({"text": ["a" * 5_000_000]})
    bombs = {
        "u.txt.gz": gzip.compress(frame.text[0].encode()),
        "u.parquet": frame.to_parquet(compression="zstd"),
        "u.xlsx": workbook([["text"], *([f"{n}{'a' * 30_000}"] for n in range(200))]),
    }
    for name, content in bombs.items():
        with pytest.raises(PolysemeError, match="unpacks to over 200 times"):
            read(tmp_path, name, content)


def test_quotation_marks_around_a_tab_separated_cell_count_only_if_the_offsets_do(tmp_path):
    content = 'text\tstart\tend\n"Banks, he said."\t0\t5\n"Banks, he said."\t1\t6\n'
    assert [row["word"] for row in read(tmp_path, "u.tsv", content)] == ["banks", "banks"]


@pytest.mark.parametrize(
    "note", ["[gone]", "[hidden by a moderator]", "[Music] We sang.", "A [map](x)"]
)
def test_notes_in_brackets_mark_no_target(tmp_path, note):
    found = read(tmp_path, "u.csv", table([["text"], [note], ["Owls hunt."], [note], [note]]))
    assert [row["word"] for row in found if row["text"] == "Owls hunt."] == ["owls", "hunt"]
    assert not any(row["text"] in (note, note[1:-1]) for row in found if note.endswith("]"))


def test_a_note_among_marked_rows_is_skipped(tmp_path):
    skips = SkipTally()
    rows = [["text"], ["[gone]"], ["[Owls] hunt."], ["[gone]"]]
    assert [row["word"] for row in read(tmp_path, "u.csv", table(rows), skips)] == ["owls"]
    assert "2 because the text is only a note in brackets" in str(skips)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx", "frame"])
def test_long_ids_that_a_gap_has_rounded_are_refused(tmp_path, checksums, suffix):
    ids = [1400000000000000001, None, 1400000000000000002]
    frame = pd.DataFrame({"text": ["An [owl].", "A [jay].", "A [wren]."], "id": ids})
    path = tmp_path / f"u.{suffix}"
    content = {
        "csv": frame.to_csv().encode(),
        "jsonl": frame.to_json(orient="records", lines=True).encode(),
        "xlsx": workbook([frame.columns, *frame.astype(object).fillna("").values]),
    }
    path.write_bytes(content.get(suffix, frame.to_parquet()))
    store = checksum_store(tmp_path / "store")
    with pytest.raises(PolysemeError, match="lost its last digits"):
        store.index(frame if suffix == "frame" else path)
    store.index(frame.assign(id=pd.array(ids, "Int64")))
    assert [line.id for line in store.view().usages("wren")] == [str(ids[2])]


def test_brackets_and_a_word_that_disagree(tmp_path):
    content = "text,word\nHe [left] to go.,go\n"
    skips = SkipTally()
    assert not read(tmp_path, "u.csv", content, skips)
    assert "`brackets`" in str(skips)
    starts = [read(tmp_path, "u.csv", content, brackets=b)[0]["start"] for b in ("target", "text")]
    assert starts == [3, 13]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Этот банк закрыт.", "cp1251"),
        ("Этот банк закрыт.", "koi8-r"),
        ("Η τράπεζα έκλεισε.", "cp1253"),
        ("הבנק סגור היום", "cp1255"),
        ("البنك مغلق اليوم", "cp1256"),
        ("这家银行已经关门了。", "gbk"),
    ],
)
def test_a_table_in_another_script_is_not_taken_for_windows_1252(tmp_path, text, encoding):
    content = table([HEADER, [text, 0, text.find(" ") % len(text), "bank", "1850-03-04"]]).encode(
        encoding
    )
    with suppress(PolysemeError):  # one row may leave the encoding in doubt, but is never garbled
        assert read(tmp_path, "u.csv", content)[0]["text"] == text
    assert read(tmp_path, "u.csv", content, encoding=encoding)[0]["text"] == text


def test_a_stray_byte_in_a_header_gives_a_warning_that_a_log_file_can_hold(tmp_path, caplog):
    [found] = read(
        tmp_path,
        "a.csv",
        "text,no\0te\nZoë’s [café] is naïve.,1\n".encode().replace(b"\0", b"\x81"),
    )
    assert found["word"] == "café"
    assert rb"Unicode: no\udc81te" in caplog.text.encode()


@pytest.mark.parametrize("column", ["text", "start", "spans", "word", "vector"])
def test_a_value_nested_to_about_pythons_limit_costs_only_its_row(tmp_path, column):
    depths = range(sys.getrecursionlimit() - 150, sys.getrecursionlimit() + 1)
    values = ["[" * depth + "]" * depth for depth in depths]
    content = "".join(f'{{"text": "a", "{column}": {value}}}\n' for value in values)
    skips = SkipTally()
    assert read(tmp_path, "u.jsonl", content + json.dumps(ROWS[0]), skips) == ROWS[:1]
    assert skips.total() == len(depths)
