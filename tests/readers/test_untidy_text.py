import gzip
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_records, read_usages, workbook

from polyseme import PolysemeError
from polyseme.readers.gold import read_change_gold
from polyseme.readers.pairs import read_pairs
from polyseme.readers.prose.sentences import find_sentences
from polyseme.readers.targets import read_targets
from polyseme.text.targets import Targets, every_word
from polyseme.text.words import fold_word

TEXT = (
    "Mr. Ash met Zoë at the café. “It’s shut,” she said. They left the U.S. in May.\n\n"
    "A heading\n\nThe well-known naïve end came at last.\n"
)
CHINESE = "银行今天关门了。他们明天回家，不再来了。\n"


def wrapped(text, width):
    return "\n\n".join(textwrap.fill(part, width) for part in text.split("\n\n"))


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "padded": lambda text: text.replace("\n", " \t\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def save(folder, name, form, text):
    path = folder / (f"{name}.gz" if form == "gzip" else name)
    path.write_bytes(SAVED.get(form, str.encode)(text))
    return path


def places(path, skips=None):
    return [(u.word, u.text, u.start, u.end) for u in read_usages(path, skips)]


@pytest.mark.parametrize("width", [8, 30, 999])
@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(tmp_path, form, width):
    clean = places(save(tmp_path, "clean.txt", "", TEXT))
    assert ("café", "Mr. Ash met Zoë at the café.", 23, 27) in clean
    assert places(save(tmp_path, "a.txt", form, wrapped(TEXT, width))) == clean


@pytest.mark.parametrize("form", ["", "crlf", "utf-16"])
def test_wrapping_does_not_split_a_word_of_a_script_without_spaces(tmp_path, form):
    records = read_records(save(tmp_path, "a.txt", form, " \n  ".join(CHINESE)))
    assert [record.text for record in records] == ["银行今天关门了。", "他们明天回家，不再来了。"]
    assert list(Targets({"银行": ()}, "zh").find(records[0].text)) == [((0, 2), "银行")]


def test_one_line_of_200000_characters(tmp_path):
    lines = [f"The tide rose on day {n}." for n in range(8000)]
    clean = places(save(tmp_path, "clean.txt", "", "\n".join(lines)))
    assert places(save(tmp_path, "a.txt", "", " ".join(lines))) == clean
    endless = places(save(tmp_path, "b.txt", "", "tide " * 40_000))
    assert [text[start:end] for _, text, start, end in endless] == ["tide"] * 40_000
    assert max(len(text) for _, text, _, _ in endless) <= 5000


def test_a_folder_with_hidden_empty_and_binary_files(tmp_path):
    (folder := tmp_path / "Mes lettres d'été" / "1850").mkdir(parents=True)
    clean = places(save(folder, "à Zoë.txt", "", TEXT))
    for name in (".notes.txt", "~$table.xlsx", "Thumbs.db"):
        (folder / name).write_text("Not corpus.")
    (folder / "empty.txt").touch()
    assert places(folder.parent) == clean
    assert {usage.date for usage in read_usages(folder.parent)} == {"1850"}


@pytest.mark.parametrize("form", SAVED)
def test_target_lists_and_gold_files(tmp_path, form):
    targets = read_targets(save(tmp_path, "t.txt", form, " Café \n\ngo: went\n"))
    assert targets.word_of_form == {"café": "café", "go": "go", "went": "go"}
    gold = save(tmp_path, "g.csv", form, "My gold\n\n WORD ; Score\ncafé;0,5\n;\nnull;1,0\n")
    scores = read_change_gold(gold, None, ("1", "2")).graded
    assert {fold_word(word): score for word, score in scores.items()} == {"café": 0.5, "null": 1}


def test_target_lists_and_gold_files_from_a_spreadsheet(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(
        workbook([["My list"], ["", "Word", "Forms", "n"], [0, "go", "went", 7], [1, "NA"]])
    )
    assert read_targets(tmp_path / "t.xlsx").word_of_form == {"go": "go", "went": "go", "na": "na"}
    (tmp_path / "g.xlsx").write_bytes(workbook([["word", "score"], ["nan", 0.5], [], ["go", 2]]))
    assert read_change_gold(tmp_path / "g.xlsx", None, ("1", "2")).graded == {"nan": 0.5, "go": 2}


AWKWARD = st.sampled_from([*" \n\r.!\"'。银İß\u0301\u200d\u00ad🏦", "e", "Dr. ", "bank", "\n\n"])
ANY_TEXT = st.lists(AWKWARD | st.characters(codec="utf-8"), max_size=60).map("".join)


@given(ANY_TEXT, st.integers(0, 60))
def test_offsets_point_at_the_right_characters_of_any_text(text, cut):
    found = list(find_sentences([text[:cut], text[cut:]], "en"))
    whole = "".join(unicodedata.normalize("NFC", text).split())
    assert "".join("".join(sentence.split()) for _, sentence in found) == whole
    assert sorted({offset for offset, _ in found}) == [offset for offset, _ in found]
    for _, sentence in found:
        for (start, end), word in every_word(sentence, "en"):
            assert word
            assert fold_word(sentence[start:end]) == word


def test_gold_columns_are_found_by_name(tmp_path):
    (tmp_path / "g.csv").write_text('score,note,word\n0.5,"a, b",go\n')
    assert read_change_gold(tmp_path / "g.csv", None, ("1", "2")).graded == {"go": 0.5}
    (tmp_path / "g.txt").write_text("go 0.5\nword\n")
    with pytest.raises(PolysemeError, match="line 2: expected a word and a number"):
        read_change_gold(tmp_path / "g.txt", None, ("1", "2"))


def test_pairs_that_a_spreadsheet_has_saved(tmp_path):
    cells = ["go", "V", "0.0", "2.0", "3.0", "5.0", "Go on", 'We go ""on""', "1"]
    (tmp_path / "p.txt").write_text("\t".join(f'"{cell}"' for cell in cells))
    assert read_pairs(tmp_path / "p.txt", None)[0].second == ('We go "on"', ((3, 5),))


def test_a_target_that_could_be_a_header_is_one_only_at_the_top(tmp_path):
    (tmp_path / "t.csv").write_text("bank\nterm\n")
    assert list(read_targets(tmp_path / "t.csv").word_of_form) == ["bank", "term"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.txt", b"new york 0.5\n\ngo 2\n"),
        ("g.txt", b"word score\nnew york 0.5\ngo 2\n"),
        ("g.tsv", b'"new york"\t0.5\t\ngo\t2\n'),
        ("g.csv", b";new york;0,5;\n;;\ngo;2\n"),
        ("g.csv", b'"new york","0,5"\n"go,2\n'),
        ("g.xlsx", workbook([["new york", 0.5], [], ["go", 2]])),
        ("g.xlsx", workbook([["new york;0,5"], ["go;2"]])),
    ],
    ids=["spaces", "spaced header", "tabs", "semicolons", "quotes", "workbook", "one column"],
)
def test_gold_without_named_columns(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_change_gold(tmp_path / name, None, ("1", "2")).graded == {"new york": 0.5, "go": 2}


def test_a_quoted_word_of_the_gold_may_hold_the_delimiter(tmp_path):
    (tmp_path / "g.txt").write_text('"a\tb"\t1\n"c, d",2\n')
    assert read_change_gold(tmp_path / "g.txt", None, ("1", "2")).graded == {"a\tb": 1, "c, d": 2}


def test_targets_in_a_workbook_without_a_header(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(workbook([["go", "went", "gone"], ["bank\ntide"]]))
    targets = read_targets(tmp_path / "t.xlsx")
    assert targets.word_of_form == {
        "go": "go",
        "went": "go",
        "gone": "go",
        "bank": "bank",
        "tide": "tide",
    }
