"""Files that only look like raw text: read as what they are, or refused by name."""

import pytest
from support import read_records, read_usages

from polyseme import PolysemeError
from polyseme.readers.decoding import zstd
from polyseme.readers.records import Record, SkipTally
from polyseme.readers.sources import find_sources


def saved(folder, content, name="a.txt"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def documents(path):
    records = [item for item in read_records(path) if isinstance(item, Record)]
    return [(record.document, record.date, record.text) for record in records]


def lines_of(store, word):
    return [(row.document, row.date, row.text) for row in store.view().usages(word).rows]


REFUSED = {
    "srt": ("subtitles", "1\n00:01:02,000 --> 00:01:03,500\nMind the step.\n"),
    "vtt": ("subtitles", "WEBVTT\n\n01:02.000 --> 01:03.500\nMind the step.\n"),
    "ass": ("subtitles", "[Script Info]\nTitle: Steps\n"),
    "sub": ("subtitles", "{10}{25}Mind the step.\n{30}{45}Thank you.\n"),
    "sbv": ("timestamps", "0:00:01.000,0:00:02.000\nMind\n\n0:00:02.000,0:00:03.000\nit.\n"),
    "lrc": ("timestamps", "[00:12.10]Row the boat\n[00:15.30]down the stream\n"),
    "log": ("timestamps", "3/4/21, 10:15 - Ann: On my way\n3/4/21, 10:16 - Ben: Good\n"),
    "trn": ("timestamps", "0.00 2.10\tANN:\tOn my way\n2.10 3.00\tBEN:\tGood\n"),
    "cha": ("CHAT", "@Begin\n@Participants:\tFAT Father\n*FAT:\tmind the step .\n@End\n"),
    "cex": ("CHAT", "*FAT:\tmind the step .\n%mor:\tv|mind det|the n|step .\n"),
    "mrg": ("bracketed trees", "(ROOT\n  (S (NP (PRP We))\n    (VP (VBD rowed))))\n"),
    "psd": ("bracketed trees", "( (IP-MAT (NP-SBJ (PRO We)) (VBD rowed)) (ID A,1))"),
    "pos": ("treebank", "=====\n\n[ The/DT oar/NN ]\nfell/VBD in/IN\n[ a/DT lake/NN ]\n./.\n"),
    "export": ("treebank", "#BOS 1 0 0 1\nWir\t\tPPER\t--\tSB\t500\n#EOS 1\n"),
    "array": ("JSON", '[\n  {\n    "body": "We rowed."\n  }\n]\n'),
    "object": ("JSON", '{\n  "body": "We rowed."\n}\n'),
    "repr": ("JSON", "{'body': 'We rowed.'}\n"),
    "sgml": ("markup", "<DOC>\n<DOCNO> A1 </DOCNO>\n<TEXT>\nWe rowed.\n</TEXT>\n</DOC>\n"),
    "news": ("markup", '<DOC id="A1">\n<HEADLINE>\nRegatta\n</HEADLINE>\nWe rowed.\n</DOC>\n'),
    "debate": ("markup", '<CHAPTER ID=1>\nOpening\n<SPEAKER ID=1 NAME="Chair">\nOrder.\n'),
    "tex": ("markup", "\\documentclass{book}\nWe rowed.\n"),
    "toolbox": ("markup", "\\ref 001\n\\tx kami mendayung\n\\ft We rowed.\n"),
    "tabs": ("a table", "17\teng\tWe rowed.\n18\teng\tThey swam.\n"),
    "header": ("a table", "id\tbody\nr1\tWe rowed.\nr2\tThey swam.\n"),
    "commas": ("a table", "id,body\nr1,We rowed.\n"),
    "quoted": ("a table", '"0","17","ann","We rowed."\n"4","18","ben","They swam."\n'),
    "accented": ("a table", "1;Öl brennt.\n2;Äste brechen.\n"),
    "numbered": ("a table", "1,We rowed.\n2,They swam.\n"),
    "dated": ("a table", "1901-02-03;Ann Lee;We rowed.\n1901-02-04;Ben Day;They swam.\n"),
    "rated": ("a table", "We rowed very well.\t1\nThey swam far too little.\t0\n"),
    "aligned": ("a table", "We rowed. ||| Wir ruderten.\nThey swam. ||| Sie schwammen.\n"),
    "brown": ("a table", "K07 0010 We rowed, and\nK07 0020 they swam.\n"),
    "bio": ("tagger", "Ann B-PER\nrowed O\n"),
    "irc": ("timestamps", "10:15 <ann> on my way\n10:16 <ben> good\n"),
    "stm": ("timestamps", "rec1 A ann 0.50 2.10 on my way\nrec1 A ben 2.10 3.00 good\n"),
    "syslog": ("timestamps", "May  9 10:15:02 mill started\nMay  9 10:15:09 mill stopped\n"),
    "mbox": ("mailbox", "From ann Tue May  9 10:15:02 1995\nSubject: Oars\n\nWe rowed.\n"),
    "ris": ("bibliography", "TY  - JOUR\nAB  - We rowed.\n"),
    "bib": ("bibliography", "@book{oars,\n  title = {We rowed},\n}\n"),
    "bars": ("a table", "1|1|We rowed.\n1|2|They swam.\n"),
}


@pytest.mark.parametrize("suffix", REFUSED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_data_is_refused_by_name(tmp_path, suffix, encoding):
    kind, content = REFUSED[suffix]
    path = saved(tmp_path, content.replace("\n", "\r\n").encode(encoding), f"a.{suffix}")
    with pytest.raises(PolysemeError, match=f"is not prose: .*{kind}.*DataFrame"):
        read_records(path)


def test_data_in_a_folder_is_passed_over_by_name(tmp_path, caplog):
    saved(tmp_path, REFUSED["srt"][1], "film.txt")
    saved(tmp_path, b"\xff\xd8", "cover.jpg")
    saved(tmp_path, "We rowed.", "log.txt")
    assert documents(tmp_path) == [("log.txt", None, "We rowed.")]
    assert "film.txt is not prose: it looks like subtitles" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "1.\tWe rowed.\n2.\tThey swam.\n3.\tAll rested.\n",
        "1:1 We rowed.\n1:2 They swam.\n",
        "[1:9] We rowed.\n[1:10] They swam.\n[1:11] All rested.\n",
        "ANN\tWe rowed.\nOLD BEN\tThey swam.\n",
        "Hull,England\nMay 9,1802\nWe rowed.\n",
        "I\tThe Boat\nII\tThe Oar\n\nWe rowed.\n",
        "---\nNote: written in haste.\n\nWe rowed all day.\n---\nThey swam.\n",
        "10:30 We rowed.\n11:45 They swam.\n",
        "2019-03-12 10:30:00\nWe rowed.\nThey swam.\n",
        "(A) We rowed.\n(B) They swam.\n",
        "[Applause] We rowed.\n[1] They swam.\n",
        "<illegible> we rowed.\nThey swam.\n",
        "Q: Who rowed?\nA: We did.\n\nThey swam.\n",
        "---\nWe rowed.\n---\nThey swam.\n",
        "1st May. We rowed.\n2nd May. They swam.\n",
        "COVID-19 kept us in. We rowed.",
        "\tWe rowed.\n\tThey swam.\n",
        "# Boats\n\n* We rowed.\n* They swam.\n",
    ],
)
def test_prose_that_has_something_of_data_loses_nothing(tmp_path, text):
    found = documents(saved(tmp_path, text))
    assert {document for document, _, _ in found} == {"a.txt"}
    assert " ".join(line for _, _, line in found).split() == text.split()


@pytest.mark.parametrize("name", ["RS_2012-03", "RS_2012-03.zst", "posts.txt"])
def test_json_lines_under_any_name_and_in_a_long_window(empty_store, tmp_path, name):
    content = b'{"id": "p1", "at": 1331000000, "selftext": "The oar broke."}\n'
    if name.endswith(".zst"):
        packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
        content = packer.compress(content) + packer.flush()
    saved(tmp_path / "in", content, name)
    empty_store.index(tmp_path / "in", columns={"text": "selftext", "date": "at"}, text_only=True)
    assert lines_of(empty_store, "oar") == [("p1", "2012-03-06", "The oar broke.")]


def test_columns_are_refused_for_raw_text(empty_store, tmp_path):
    with pytest.raises(PolysemeError, match=r"names body, but a\.txt is no table.* raw text"):
        empty_store.index(saved(tmp_path, "We rowed."), columns={"text": "body"})


@pytest.mark.parametrize("between", ["\n", ""])
def test_text_in_tags(tmp_path, between):
    first = '<doc id="7" title="Oars &amp; a > b" date="1901-02-03">', "The oar\nbroke.", "</doc>"
    second = "<DOC year='1950'>", "<p>We swam</p>", "<s>home</s>", "</DOC>"
    path = saved(tmp_path, between.join([*first, *second]), "wiki_03")
    assert documents(path) == [
        ("7", "1901-02-03", "The oar broke."),
        (f"wiki_03, line {5 if between else 2}", "1950", "We swam"),
        (f"wiki_03, line {5 if between else 2}", "1950", "home"),
    ]
    assert read_records(path)[0].metadata == {"title": "Oars & a > b"}
    assert len({usage.id for usage in read_usages(path)}) == 6


@pytest.mark.parametrize(
    ("content", "first", "second"),
    [
        ("\n@@71 The oar broke . <p> Alas .\n@@72 An oar" + " @" * 10 + " fell .\n", "71", "72"),
        ("##7100\n\nThe oar broke .\n##7200 <h> An oar fell .\n", "7100", "7200"),
        ("Sitting.u1\tThe oar broke\nSitting.u2\tAn oar fell\n", "Sitting.u1", "Sitting.u2"),
        ("utt001 the oar broke\nutt002 an oar fell\n", "utt001", "utt002"),
        ("5001\tThe oar broke\n5002\tAn oar fell\n", "5001", "5002"),
    ],
)
def test_a_table_dates_the_texts_by_their_ids(empty_store, tmp_path, content, first, second):
    table = saved(tmp_path, f"textID\tyear\n{first}\t1830\n{second}\t1990\n", "sources.tsv")
    path = saved(tmp_path, content)
    empty_store.index(path, metadata=table, columns={"date": "year"}, text_only=True)
    assert [line[:2] for line in lines_of(empty_store, "oar")] == [
        (first, "1830"),
        (second, "1990"),
    ]
    words = {usage.word for usage in read_usages(path)}
    assert words - {"alas"} == {"the", "oar", "broke", "an", "fell"}
    assert "@" not in "".join(text for _, _, text in documents(path))


def test_the_numbered_lines_of_two_files_are_other_documents(empty_store, tmp_path, caplog):
    saved(tmp_path / "in", "1\t2 oars broke.\n2\tAn oar fell.\n", "news_2005.txt")
    saved(tmp_path / "in", "1\t3 oars broke.\n2\tAn oar rose.\n", "news_2015.txt")
    assert empty_store.index(tmp_path / "in", text_only=True).documents_added == 4
    assert not caplog.text


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: 'Oars: a tale'\ndate: 1901-02-03\nauthor:\n  - Ann\n  - Ben\n---\n",
        '+++\ntitle = "Oars: a tale"\ndate = 1901-02-03T10:00:00Z\nauthor = "Ann; Ben"\n+++\n',
        "Title: Oars: a tale\nAuthor: Ann; Ben\nDate: Sun, 3 Feb 1901 10:00:00 +0000\n\n",
    ],
)
def test_front_matter_describes_its_file(tmp_path, front):
    (record,) = read_records(saved(tmp_path, f"{front}The oar broke.\n", "2020.md"))
    assert (record.text, record.date) == ("The oar broke.", "1901-02-03")
    assert record.metadata == {"title": "Oars: a tale", "author": "Ann; Ben"}


def test_lines_with_ids_may_have_a_heading(tmp_path):
    path = saved(tmp_path, "Oars\n\nr1\tWe rowed\nr2\tThey swam\n")
    assert documents(path) == [
        ("a.txt", None, "Oars"),
        ("r1", None, "We rowed"),
        ("r2", None, "They swam"),
    ]


def test_headers_end_where_an_interview_starts(tmp_path):
    path = saved(tmp_path, "Title: Oars\nDate: 1990\nAnn: Who rowed?\nBen: We did.\n\n")
    assert documents(path) == [
        ("a.txt", "1990", "Ann: Who rowed?"),
        ("a.txt", "1990", "Ben: We did."),
    ]


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("［＃２字下げ］舟を｜漕《こ》ぐ。", "舟を漕ぐ。"),
        ("舟を漕ぐ［＃「漕ぐ」に傍点］。\n\n底本：「舟」\n入力：某\n", "舟を漕ぐ。"),
        (
            f"{'-' * 55}\n【テキスト中に現れる記号について】\n《》：ルビ\n{'-' * 55}\n舟だ。",
            "舟だ。",
        ),
        ("舟を<ruby>漕<rp>(</rp><rt>こ</rt><rp>)</rp></ruby>ぐ。", "舟を漕ぐ。"),
        ("他读了《红楼梦》。", "他读了《红楼梦》。"),
    ],
)
def test_readings_and_typists_notes_are_no_text(tmp_path, marked, plain):
    assert documents(saved(tmp_path, marked)) == [("a.txt", None, plain)]


@pytest.mark.parametrize(
    ("text", "alto"),
    [("p1/ocr.txt", "p1/ocr.xml"), ("txt/1.txt", "alto/1.xml"), ("1.txt", "1.alto.xml")],
)
def test_a_page_as_text_and_as_alto_is_read_once(tmp_path, text, alto):
    saved(tmp_path, "Row ing", text)
    saved(tmp_path, "Swimming", text.replace("1", "2"))
    saved(tmp_path, '<alto><String CONTENT="Rowing"/></alto>', alto)
    skips = SkipTally()
    sources = find_sources([tmp_path], skips)
    assert {source.name for source in sources} == {alto, text.replace("1", "2")}
    assert skips.noted == {"duplicate": 1}


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["1850 (copy).txt", "1850.txt"], ["1850.txt"]),
        (["1850/ad.txt", "1890/ad.txt"], ["1850/ad.txt", "1890/ad.txt"]),
    ],
)
def test_a_copy_is_stored_once_and_a_reprint_twice(empty_store, tmp_path, names, kept):
    for name in names:
        saved(tmp_path / "in", "Buy our oars.", name)
    result = empty_store.index(tmp_path / "in", text_only=True)
    assert (result.duplicates, result.skipped) == (1, 0)
    empty_store.index(tmp_path / "in", text_only=True)
    assert [document for document, _, _ in lines_of(empty_store, "oars")] == kept
