"""Broken words, HTML, Project Gutenberg's licence and segmented text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_usages

from polyseme.readers import prose
from polyseme.readers.prose import sentence_records
from polyseme.readers.prose.sentences import sentence_spans
from polyseme.readers.records import Dialect, Record, SkipTally
from polyseme.text.targets import every_word

NO_DICTIONARY = "xx"


def records(*blocks, language="en"):
    return list(sentence_records(blocks, Record(""), Dialect(language)))


def texts(*blocks, language="en"):
    return [record.text for record in records(*blocks, language=language)]


def words(text, language="en"):
    sentences = texts(text, language=language)
    return [word for sentence in sentences for _, word in every_word(sentence, language)]


HYPHENS = ["-\n", "-\r\n", "- \n  ", "¬\n", "\u2010\n", "⸗\n", "=\n", "-\n\n", "-\n\f"]
INVISIBLE = ["\xad", "\xad\n", "\n\xad\n", "\n\xad", "\xad\n\n", "\xad ", "\u200b", "\ufeff"]


@pytest.mark.parametrize("joint", HYPHENS + INVISIBLE)
def test_a_broken_word_is_one_word(joint):
    assert words(f"The har{joint}vest was late.") == ["the", "harvest", "was", "late"]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("a well-\nknown man", "a well-known man"),
        ("a well\u2010\nknown man", "a well\u2010known man"),
        ("the drawing-\nroom", "the drawing-room"),
        ("an anti-\nZorb law", "an anti-Zorb law"),
        ("in 1850-\n1860", "in 1850-1860"),
        ("he said--\nwell", "he said--well"),
        ("he said -\nwell", "he said - well"),
        ("the \xadharvest", "the \xadharvest"),
        ("A SETTLE-\nMENT", "A SETTLE\xadMENT"),
        ("to-day and to-\nday", "to-day and to-day"),
        ("Today, and to-\nday", "Today, and to\xadday"),
        ("Mansfield, at Mans-\nfield", "Mansfield, at Mans\xadfield"),
    ],
)
def test_the_text_and_the_dictionary_decide_on_a_hyphen(text, read):
    assert texts(text) == [read]


def test_without_a_dictionary_only_the_text_keeps_a_hyphen():
    found = words("kala-\nmaja suur-\nlinn suur-linn", NO_DICTIONARY)
    assert found == ["kalamaja", "suur", "linn", "suur", "linn"]


def test_joining_a_word_moves_no_offset():
    found = records("The settle-\nment grew. It burned.")
    assert [record.offset for record in found] == [0, len("The settle-ment grew. ")]


def test_the_edges_of_passages_cut_no_word_or_tag(monkeypatch):
    text = 'The new settle-\nment grew <a href="x y">fast</a> at the caf&eacute;. ' * 12
    for size in range(100, 170):
        monkeypatch.setattr(prose, "BLOCK_CHARACTERS", size)
        assert texts(text) == ["The new settle\xadment grew fast at the café."] * 12


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Salt &amp; won&#39;t caf&eacute;<br />today", ["Salt & won't café today"]),
        ("<P class='a'>One <b>bo</b>ld</P><p>Two&nbsp;&#x41;</p>", ["One bold", "Two A"]),
        ("won&amp;#39;t won&#38;#39;t won&#x26;amp;apos;t", ["won't won't won't"]),
        ("Q&amp;amp;A&lt;br&gt;\nnow", ["Q&A now"]),
        ("<style>p {}</style>A<!-- note --> b<script src=x>if (a<b) c</script>", ["A b"]),
        ("If a <b and c> d, <illegible> &c; AT&T", ["If a <b and c> d, <illegible> &c; AT&T"]),
    ],
)
def test_html_is_read_as_a_browser_shows_it(text, read):
    assert texts(text) == read


HEADER = "The Project Gutenberg eBook of Tales\n\nThis work may be copied.\n\n"
START = "*** START OF THE PROJECT GUTENBERG EBOOK TALES. VOL. I\nAND II ***"
END = "*** END OF THE PROJECT GUTENBERG EBOOK TALES ***"
LICENCE = "\n\nShare this work. Project Gutenberg is a trademark.\n\n"


@pytest.mark.parametrize("gap", ["\n\n", "\r\n"])
@pytest.mark.parametrize(
    ("start", "end"),
    [
        (START, END),
        ("***START OF THIS PROJECT GUTENBERG EBOOK X***", f"End of Project Gutenberg's X\n\n{END}"),
        ("*END*THE SMALL PRINT! FOR ETEXTS*Ver.04.29.93*END*", "End of Project Gutenberg Etext X"),
    ],
)
def test_only_gutenbergs_book_is_read_and_it_keeps_its_offsets(start, end, gap):
    text = f"{HEADER}{start}{gap}The mill shut. We left{gap}{end}{LICENCE}"
    squeezed = " ".join(text.split())
    found = [(record.offset, record.text) for record in records(text)]
    assert found == [(squeezed.index(words), words) for words in ("The mill shut.", "We left")]


@pytest.mark.parametrize(
    "credit",
    [
        "Produced by A. N. Other",
        "Produced by a volunteer and the Online Distributed\nProofreading Team at "
        "https://example.org (This file was\nproduced from images.)",
        "This etext was prepared by Ann Ash. HTML version by Ben Birch.",
        "E-text prepared by Ann Ash\n\nNote: Project Gutenberg also has an HTML version.",
        "Transcribed from the 1871 edition by Ann Ash, email ann@example.org",
    ],
)
def test_the_credit_for_a_file_is_no_part_of_its_book(credit):
    book = ["TALES", "Produced by steam, it was cheap."]
    assert texts("\n\n".join([HEADER, START, credit, *book, END, LICENCE])) == book
    assert texts("\n\n".join([HEADER, START, credit, END, LICENCE])) == []


def test_a_long_text_of_many_paragraphs_is_cut_only_between_sentences():
    text = "The tide rose. It fell\n\n" * 3000
    expected = ["The tide rose.", "It fell"] * 3000
    assert texts(text) == expected
    assert texts("Up. " * 3000 + "It fell\n\nIt rose")[-2:] == ["It fell", "It rose"]
    spanned = (text[start:end].strip() for start, end in sentence_spans(text, "en"))
    assert list(filter(None, spanned)) == expected


def test_text_that_follows_a_licence_is_not_lost():
    book = f"{HEADER}{START}\n\nThe mill shut.\n\n{END}{LICENCE}"
    assert texts(book * 2) == ["The mill shut."] * 2
    assert texts(book + "The tide rose. " * 4000) == ["The mill shut."] + ["The tide rose."] * 4000
    assert texts("Project Gutenberg began in 1971.") == ["Project Gutenberg began in 1971."]


def test_a_bad_byte_in_the_header_does_not_hide_the_line_of_one_in_the_book(tmp_path):
    text = f"{HEADER}By #.\n\n{START}\n\nCafé é é é é.\n\nBad #.\n\n{END}"
    (tmp_path / "a.txt").write_bytes(text.encode().replace(b"#", b"\xff"))
    skips = SkipTally()
    usages = read_usages(tmp_path / "a.txt", skips)
    assert {usage.text for usage in usages} == {"Café é é é é."}
    assert skips.total() == 1
    assert "line 12" in str(skips)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("老师 喜欢 电脑 。\n电话 坏\n了 。", "老师 喜欢 电脑 电话 坏 了"),
        ("私 は コーヒー を 2 杯 と Tシャツ を 買う 。", "私 は コーヒー を 杯 と Tシャツ を 買う"),
        ("ฉัน กิน ข้าว ที่ บ้าน", "ฉัน กิน ข้าว ที่ บ้าน"),
        ("ฉัน\u200bกิน\u200bข้าว", "ฉัน กิน ข้าว"),
    ],
)
def test_segmented_text_keeps_its_words(text, expected):
    found = records(text, language="zh")
    forms = [record.text[token.start : token.end] for record in found for token in record.tokens]
    assert forms == expected.split()


@pytest.mark.parametrize(
    "text",
    [
        "老师喜欢电脑。 电话坏了。",
        "床前明月光 疑是地上霜 举头望明月",
        "使用 Python 和 Java 编程",
        "ฉันกินข้าวที่บ้าน แล้วไปทำงานที่โรงเรียน",
    ],
)
def test_spaces_between_phrases_are_no_segmentation(text):
    assert all(record.tokens is None for record in records(text, language="zh"))


PARTS = [*"-\xad¬\n <>&;.银\u0301\ufffd", "har", "vest", "<p>", "&#0;", "&amp;", START, END, HEADER]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join), st.integers(0, 99))
def test_any_text_gives_sentences_in_order_however_it_is_cut(text, cut):
    found = records(text, language=NO_DICTIONARY)
    assert records(text[:cut], text[cut:], language=NO_DICTIONARY) == found
    end = 0
    for record in found:
        assert record.text == record.text.strip() != ""
        assert record.offset >= end
        end = record.offset + len(record.text)
