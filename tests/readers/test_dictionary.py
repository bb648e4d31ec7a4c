import pytest
from support import workbook

from polyseme.errors import InputError
from polyseme.readers.dictionary import Entry, TableDictionary
from polyseme.readers.wordnet import find_wordnet

ROWS = [
    ["Word", "POS", "Sense", "Definition", "Example"],
    ["café", "n", 1, "a place for coffee", ""],
    ["café", "n", 1, "", "We met in a café."],
    ["café", "n", 1, "a  small restaurant", ""],
    ["café", "adj", 1, "light brown", ""],
]


def as_text(delimiter):
    return "\r\n".join(delimiter.join(map(str, row)) for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_text(",").encode("utf-8-sig")),
        ("a.csv", as_text(";").encode("cp1252")),
        ("a.tsv", as_text("\t").encode("utf-16")),
        ("a.xlsx", workbook(ROWS)),
    ],
    ids=["csv", "excel-csv", "unicode-text", "workbook"],
)
def test_a_senses_rows_join(tmp_path, name, content, caplog):
    (tmp_path / name).write_bytes(content)
    assert TableDictionary(tmp_path / name).entries("Café") == [
        Entry("café", "NOUN", "1", "a place for coffee; a small restaurant", ("café",)),
        Entry("café", "ADJ", "1", "light brown", ("café",)),
    ]
    assert "several definitions of 1 sense, and they are joined: 1 of café (line 2)" in caplog.text


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("n.", "NOUN"),
        ("n. pl.", "NOUN"),
        ("\uff4e", "NOUN"),
        ("v.t.", "VERB"),
        ("transitive verb", "VERB"),
        ("Adjective", "ADJ"),
        ("vt.", "VERB"),
        ("nf", "NOUN"),
        ("Subst.", "NOUN"),
        *((unclear, None) for unclear in ("pron.", "s.", "n. & v.", "N/A", "-")),
    ],
)
def test_word_classes_as_dictionaries_print_them(tmp_path, printed, expected):
    (tmp_path / "a.csv").write_text(f"word,pos,sense,definition\nx,{printed},1,y\n", "utf-8")
    assert TableDictionary(tmp_path / "a.csv").entries("x")[0].open_class == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("bank,1,a shore\nbank,2,", "line 3: the sense '2' of 'bank' has no definition"),
        ("bank,1,a shore\n,2,a firm", "line 3: the row needs both a word and a sense"),
        ("bank,1,a shore, or a slope", "line 2: the row has more cells"),
        ("bank,1," + "a" * 10_001, "line 2: the definition has over 10,000"),
        ("", "has no rows"),
    ],
    ids=["undefined", "wordless", "unquoted", "long", "empty"],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    (tmp_path / "a.csv").write_text(f"word,sense,definition\n{rows}\n")
    with pytest.raises(InputError, match=message):
        TableDictionary(tmp_path / "a.csv")


def test_wordnet_gives_synonyms_and_glosses_in_the_order_of_its_senses(tmp_path):
    (tmp_path / "index.sense").write_text(
        "dry%3:00:01:: 00000001 2 0\ndry%5:00:00:dull:00 00000002 1 3\nwet%3:00:01:: 00000003 1 0\n"
    )
    (tmp_path / "data.adj").write_text(
        '00000001 00 a 02 dry 1 bone_dry(p) a 001 ! 00000003 a 0101 | not wet; "dry socks"\n'
        "00000002 00 s 01 dry 0 000 | tedious\n"
    )
    wordnet = find_wordnet(tmp_path)
    assert [entry.text for entry in wordnet.entries("Dry")] == [
        "dry: tedious",
        "dry, bone dry: not wet",
    ]
    with pytest.raises(InputError, match="has no definition of wet"):
        wordnet.entries("wet")
