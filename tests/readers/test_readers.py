import csv
import gzip
import io

import pandas as pd
import pytest
from support import read_usages as read
from support import usage, write_jsonl, write_raganato

from polyseme import PolysemeError
from polyseme.readers.prose.sentences import find_sentences
from polyseme.readers.records import SkipTally

ROWS = [
    usage('"No," said the [café] owner; he left.', id="a", word="café", date="1850", sense="NA"),
    usage("A [null]\nresult.", id="007", word="null", date="1901-02-03", sense="none"),
]


def as_rows(usages):
    return [{name: getattr(u, name) for name in ROWS[0]} for u in usages]


def table_text(delimiter=",", header=str):
    out = io.StringIO()
    lines = [map(header, ROWS[0]), *(row.values() for row in ROWS)]
    csv.writer(out, delimiter=delimiter).writerows(lines)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("u.csv", table_text().encode()),
        ("u.csv", table_text(";").encode()),
        ("u.tsv", table_text("\t").encode("utf-16")),
        ("u.CSV", table_text(header=lambda name: f" {name.upper()} ").encode("utf-8-sig")),
        ("u.csv", f"My usages\n\n{table_text()},,,\n".encode()),
        ("u.csv.gz", gzip.compress(table_text().encode())),
    ],
    ids=["clean", "semicolons", "tabs-utf16", "padded-bom", "title", "gzip"],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert as_rows(read(tmp_path / name)) == ROWS


def test_json_lines_and_parquet(tmp_path):
    pd.DataFrame(ROWS).astype({"start": float}).to_parquet(tmp_path / "u.parquet")
    assert as_rows(read(tmp_path / "u.parquet")) == ROWS
    assert as_rows(read(write_jsonl(tmp_path / "u.jsonl", ROWS))) == ROWS


@pytest.mark.parametrize("spans", [[[4, 8], [12, 14]], "4-8,12-14", "[[12, 14], [4, 8]]"])
def test_a_target_with_gaps(tmp_path, spans):
    (found,) = read(write_jsonl(tmp_path / "u.jsonl", [{"text": "She gave it up", "spans": spans}]))
    assert (found.word, found.start, found.end) == ("gave up", 4, 14)
    assert found.spans == ((4, 8), (12, 14))


def test_words_meet_under_one_key(tmp_path):
    forms = ["Cafe\u0301", "CAFÉ", "ca\u00adfé"]
    found = read(write_jsonl(tmp_path / "u.jsonl", [usage(f"a \u200b [{form}]") for form in forms]))
    assert [(u.word, u.start, u.text[u.start :]) for u in found] == [("café", 4, f) for f in forms]


def test_rows_without_offsets(tmp_path):
    rows = [
        {"text": "teh [sic] bank", "word": "bank"},
        {"text": "He [went] home", "word": "go"},
        {"text": "It rains. We stay.", "id": "diary", "date": 1850},
        {"text": "a steep [bank]", "sense": "river"},
        {"text": "The Bank shut", "word": "bank"},
    ]
    found = read(write_jsonl(tmp_path / "u.jsonl", rows))
    forms = [u.text[u.start : u.end] for u in found]
    assert forms == ["bank", "went", "It", "rains", "We", "stay", "bank", "Bank"]
    assert (found[4].text, found[4].document, found[4].date) == ("We stay.", "diary", "1850")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"text": "abc", "start": 1, "end": 1}, "empty"),
        ({"text": "abc", "start": 2, "end": 9}, "outside"),
        ({"text": "abc", "start": -1, "end": 2}, "outside"),
        ({"text": "abc", "start": 0.5, "end": 2}, "whole numbers"),
        ({"text": "abc", "start": 0}, "whole numbers"),
        ({"text": "abc", "spans": [[0, 2], [1, 3]]}, "overlap"),
        ({"text": "a \u200b c", "start": 2, "end": 3}, "visible"),
        ({"text": "abc \ud800", "start": 0, "end": 3}, "surrogate"),
        ({"text": "abcdefg", "start": 2, "end": 5}, "cuts a word"),
        ({"text": "bank to bank", "word": "bank"}, "single target"),
        ({"start": 0, "end": 3}, "no text"),
        ([1, 2], "JSON object"),
    ],
)
def test_a_bad_row_is_skipped_with_its_reason_and_line(tmp_path, row, reason):
    skips = SkipTally()
    assert as_rows(read(write_jsonl(tmp_path / "u.jsonl", [ROWS[0], row, ROWS[1]]), skips)) == ROWS
    (skipped,) = skips.reasons()
    assert reason in skipped.reason
    assert (skipped.count, skipped.example.split(":")[0]) == (1, "u.jsonl, line 2")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("u.csv", b"sentence,start,end\nabc,0,1\n", "columns: text"),
        ("u.jsonl", b'{"sentence": "abc"}', "columns: text. It has: sentence"),
        ("u.txt", "Kůň je příliš žlutý.".encode("latin2"), "is not UTF-8"),
        ("u.xlsx", b"no", "as xlsx"),
        ("u.xml", b"<a>" * 99, "nested over 64"),
        ("u.txt", bytes(range(256)), "not a text file"),
        ("u.parquet", b"no", "as Parquet"),
        ("u.txt.gz", b"no", "Can't read"),
        ("u.xml", b"<corpus><text>", "not well-formed"),
        ("u.xml", b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entities"),
        ("u.pdf", b"%PDF", "can't read"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PolysemeError, match=message) as raised:
        read(tmp_path / name)
    assert name in str(raised.value)


def test_a_folder_of_raw_text(tmp_path, caplog):
    (tmp_path / "letters").mkdir()
    (tmp_path / "letters" / "to_1850-03-04.txt").write_bytes(b"Mr. Ash\r\nwrote. Go!")
    (tmp_path / "1901 notes.txt").write_text("Yes")
    for name in ("README.md", ".hidden.txt", "scan.png"):
        (tmp_path / name).write_text("not corpus")
    assert {(u.text, u.date, u.document) for u in read(tmp_path)} == {
        ("Yes", "1901", "1901 notes.txt"),
        ("Mr. Ash wrote.", "1850-03-04", "letters/to_1850-03-04.txt"),
        ("Go!", "1850-03-04", "letters/to_1850-03-04.txt"),
    }
    assert "README.md, scan.png" in caplog.text


def test_sentences_do_not_depend_on_block_edges():
    text = "The tide rose. Dr. Ash rowed out to sea! Nobody\nsaw it.\n\nA heading\n\nThe end"
    whole = list(find_sentences([text], "en"))
    assert len(whole) == 5
    for cut in range(1, len(text)):
        assert list(find_sentences([text[:cut], text[cut:]], "en")) == whole


def test_semcor(tmp_path):
    (tmp_path / "br-z01").write_text(
        "<contextfile concordance=brown>\n<context filename=br-z01>\n<s snum=1>\n"
        "<wf cmd=ignore pos=NNP>A&P</wf>\n"
        "<wf cmd=done pos=VB lemma=give_up wnsn=0;2 lexsn=2:40:09::;2:40:00::>gave_up</wf>\n"
        "<wf cmd=done pos=JJ lemma=sole wnsn=1 lexsn=5:00:00:single(a):05>sole</wf>\n"
        "<wf cmd=done pos=NN lemma=use wnsn=0 lexsn=1:04:07::>use</wf>\n"
        "<punc>.</punc>\n</s>\n</context>\n</contextfile>\n"
    )
    skips = SkipTally()
    found = read(tmp_path, skips)
    assert found[0].text == "A&P gave up sole use ."
    assert [(u.text[u.start : u.end], u.word, u.pos, u.sense) for u in found] == [
        ("gave up", "give_up", "VERB", "give_up%2:40:00::"),
        ("sole", "sole", "ADJ", "sole%5:00:00:single:05"),
    ]
    assert skips.total() == 1


def test_raganato(tmp_path):
    write_raganato(tmp_path, "x", [("Tom &amp; I [ate out] .", "eat_out", "VERB", "k1 k2")])
    (found,) = read(tmp_path)
    assert (found.text, found.start, found.end) == ("Tom & I ate out .", 8, 15)
    assert (found.id, found.word, found.sense, found.document) == (
        "d0.s0.t0",
        "eat_out",
        "k1",
        "d0",
    )


def test_dwug(tmp_path):
    word = tmp_path / "data" / "Fuß"
    word.mkdir(parents=True)
    (word / "judgments.csv").write_text("identifier1\tidentifier2\n")
    (word / "uses.csv").write_bytes(
        "lemma\tpos\tdate\tgrouping\tidentifier\tcontext\tindexes_target_token\r\n"
        'Fuß\tNN\t1811\t1\tu1\t"Mein Fuß\t6:9\r\n'
        'Fuß\tNN\t1990\t2\tu2\tzu Fuß"\t3:6\r\n'.encode()
    )
    assert [
        (u.id, u.word, u.text[u.start : u.end], u.grouping, u.date) for u in read(tmp_path)
    ] == [
        ("u1", "Fuß", "Fuß", "1", "1811"),
        ("u2", "Fuß", "Fuß", "2", "1990"),
    ]


def test_a_stray_quotation_mark_does_not_swallow_the_page():
    page = "The tide rose again. " * 60
    assert len(list(find_sentences([f'He said, "Look. {page}It was "late" by then.'], "en"))) >= 60


def test_a_space_after_each_comma_is_not_text(tmp_path):
    (tmp_path / "u.csv").write_text("start, end, text\n2, 6, A bank loan\n")
    assert read(tmp_path / "u.csv")[0].word == "bank"


def test_a_data_set_hides_only_its_own_extra_files(tmp_path):
    (tmp_path / "dwug/data/bank").mkdir(parents=True)
    (tmp_path / "dwug/data/bank/uses.tsv").write_text("context\tindexes_target_token\nbanks\t0:5")
    (tmp_path / "dwug/notes.txt").write_text("Hidden")
    (tmp_path / "letter.txt").write_text("Kept")
    assert [u.word for u in read(tmp_path)] == ["bank", "kept"]


def test_offsets_under_other_names_get_a_hint(tmp_path, caplog):
    pd.DataFrame([{"text": "a bank", "begin": 2, "stop": 6}]).to_parquet(tmp_path / "u.parquet")
    assert len(read(tmp_path / "u.parquet")) == 2
    assert "no start and end. If they are among begin, stop" in caplog.text
