import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import workbook

from polyseme.errors import InputError
from polyseme.readers.dictionaries import Entry
from polyseme.readers.dictionaries.formats import read_dictionary
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.types import Target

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
        ("a.csv", as_text(";").encode()),
        ("a.tsv", as_text("\t").encode("utf-16")),
        ("a.xlsx", workbook(ROWS)),
    ],
    ids=["csv", "semicolons", "unicode-text", "workbook"],
)
def test_a_senses_rows_join(tmp_path, name, content, caplog):
    (tmp_path / name).write_bytes(content)
    met = Target("We met in a café.", ((12, 16),))
    assert read_dictionary(tmp_path / name).entries("Café") == [
        Entry("café", "NOUN", "1", "a place for coffee; a small restaurant", ("café",), (met,)),
        Entry("café", "ADJ", "1", "light brown", ("café",)),
    ]
    assert (
        f"definitions of 1 sense in {tmp_path / name}, and they are joined: 1 of café (line 2)"
        in caplog.text
    )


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
    assert read_dictionary(tmp_path / "a.csv").entries("x")[0].open_class == expected


def read(tmp_path, text, language="en"):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    return read_dictionary(tmp_path / "a.csv", language)


def marked(entry):
    return [[text[start:end] for start, end in spans] for text, spans in entry.examples]


def senses(dictionary, word):
    return [(entry.sense, entry.definition, marked(entry)) for entry in dictionary.entries(word)]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("bank,2,,", "the sense has no definition or example"),
        ("bank,2,NA,NA", "the sense has no definition or example"),
        (",2,a firm,", "the row has no word"),
        ("bank,,a firm,", "the row has no sense"),
        ("bank,,,The bank shut.", "the row has no sense"),
        ("bank,None of these,the rest,", "'none of these' is kept"),
        ("bank,2,a shore, or a slope,The bank.", "the row has more cells"),
        ("bank,2," + "a" * 10_001 + ",", "the definition has over 10,000"),
        ("bank,2,," + "bank " * 2001, "the example has over 10,000"),
        ("bank,2,,The banker left.", "the example does not have its word"),
        ("bank,2,,I bank at the bank.", "the example has its word more than once"),
        ("bank,2,,[He] banked it.", "the example's word and its brackets are in different"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_row_is_counted_and_costs_only_itself(tmp_path, caplog, row, reason):
    header = "word,sense,definition,example\n"
    dictionary = read(tmp_path, f"{header}bank,1,a shore,\n{row}\n")
    assert senses(dictionary, "bank") == [("1", "a shore", [])]
    (skipped,) = dictionary.skipped
    assert skipped.reason.startswith(reason)
    assert (skipped.count, "a.csv, line 3" in skipped.example) == (1, True)
    assert [reason in message for message in caplog.messages] == [True]
    with pytest.raises(InputError, match=r"no sense that can be used.*1 because.*line 2"):
        read(tmp_path, f"{header}{row}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,sense,definition\n", "has no rows"),
        (
            "word,sense\nbank,1\n",
            "needs the columns: word and definition, or word, sense and example",
        ),
    ],
)
def test_a_table_with_nothing_in_it_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_lost_example_leaves_its_definition(tmp_path):
    dictionary = read(tmp_path, "word,sense,definition,example\nwire,1,a cable,No. | A wire.\n")
    assert senses(dictionary, "wire") == [("1", "a cable", [["wire"]])]
    assert [skipped.count for skipped in dictionary.skipped] == [1]


@pytest.mark.parametrize(
    ("language", "word", "example", "expected"),
    [
        ("en", "wire", "He WIRED back.", [["WIRED"]]),
        ("en", "wire", "She was wiring the wireless.", [["wiring"]]),
        ("en", "wire", "The wire's end [sic] [...] broke.", [["wire"]]),
        ("en", "wire", "[He] sent a [ wire ] by wire.", [["wire"]]),
        ("en", "wire", "He sent a [wyer].", [["wyer"]]),
        ("en", "wire", "He [the agent] sent a wire.", [["wire"]]),
        ("en", "wire", "He ~d back.", [["wired"]]),
        ("en", "wire", "barbed wire; live wires", [["wire"], ["wires"]]),
        ("en", "wire", "He came; she wired.", [["wired"]]),
        ("en", "go", "They went home.", [["went"]]),
        ("en", "be", "The bed was made.", [["was"]]),
        ("en", "take place", "It took place here.", [["took place"]]),
        ("en", "hot dog", "Two hot-dogs, please.", [["hot-dogs"]]),
        ("en", "give up", "She gave it all up.", [["gave", "up"]]),
        ("de", "Schloß", "Die Schlösser stehen leer.", [["Schlösser"]]),
        ("de", "anrufen", "Er rief an dem Tag bei ihr an.", [["rief", "an"]]),
        ("de", "anrufen", "Er [rief] sie [an].", [["rief", "an"]]),
        ("de", "anrufen", "Er hat angerufen.", [["angerufen"]]),
        ("it", "acqua", "Bevo dell'acqua.", [["acqua"]]),
        ("ko", "은행", "은행에서 만나요", [["은행에서"]]),
        ("zh", "银行", "我去银行了", [["银行"]]),
    ],
)
def test_an_examples_word_is_found(tmp_path, language, word, example, expected):
    dictionary = read(tmp_path, f'word,sense,example\n{word},1,"{example}"\n', language)
    assert senses(dictionary, word) == [("1", "", expected)]
    assert not dictionary.skipped


@pytest.mark.parametrize(
    ("printed", "word", "word_class"),
    [
        *((printed, "wire", None) for printed in ("wire.", "wire²", "¹wire", "wire (2)", "wire2")),
        ("\uff57\uff49\uff52\uff45\uff0e", "wire", None),
        ("to wire", "wire", "VERB"),
        ("wire, n.²", "wire", "NOUN"),
        ("wire¹ (v.)", "wire", "VERB"),
        *((word, word, None) for word in ("U.S.", "CO2", "mp3", "formula 1", "catch 22", "to")),
    ],
)
def test_headwords_as_dictionaries_print_them(tmp_path, printed, word, word_class):
    dictionary = read(tmp_path, f'word,sense,definition\n"{printed}",1,y\n')
    assert dictionary.words() == [word]
    assert dictionary.entries(word) == [Entry(word, word_class, "1", "y", (word,))]
    assert [entry.sense for entry in dictionary.entries(printed)] == ["1"]


def test_homographs_keep_their_senses_apart(tmp_path):
    rows = "word,sense,definition\nbank 1,1,a shore\nbank 1,2,a row\nbank 2,1,a firm\n"
    labels = [entry.sense for entry in read(tmp_path, rows).entries("bank")]
    assert labels == ["bank 1 1", "2", "bank 2 1"]


MERGED = """Head word,Part of speech,Sense no.,Gloss,Examples
wire,n,1,a cable,A wire fence.
,,,,The wires hummed.
,,2,a telegram,
,,,a snare,
,,,,A hare in the wire.
,v,3,to telegraph,
film,n,1,a coating,
,,2,a movie,too,many
,,3,a broken row's sense,
"""


def test_merged_cells_are_filled_but_never_past_a_lost_row(tmp_path, caplog):
    dictionary = read(tmp_path, MERGED)
    assert senses(dictionary, "wire") == [
        ("1", "a cable", [["wire"], ["wires"]]),
        ("2", "a telegram", []),
        ("3", "to telegraph", []),
    ]
    assert [entry.word_class for entry in dictionary.entries("wire")] == ["NOUN", "NOUN", "VERB"]
    assert senses(dictionary, "film") == [("1", "a coating", [])]
    assert [skipped.count for skipped in dictionary.skipped] == [2, 1, 1]
    assert "from line 3, an empty word or sense is read as that of the row above" in caplog.text


def test_gaps_are_oversights_where_other_rows_repeat_their_word(tmp_path):
    dictionary = read(tmp_path, "word,sense,definition\nbat,1,a\nbat,2,b\n,1,c\n,2,d\n")
    assert senses(dictionary, "bat") == [("1", "a", []), ("2", "b", [])]
    assert dictionary.skipped[0].count == 2


def test_a_row_of_examples_need_not_repeat_the_class(tmp_path):
    rows = "lemma,upos,sense_id,definition,example\nbat,NOUN,1,a club,\nbat,,1,,Two bats.\n"
    assert senses(read(tmp_path, rows), "bat") == [("1", "a club", [["bats"]])]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_lists_of_examples(tmp_path, name):
    row = {"word": "bat", "sense": 1, "definition": "a club", "examples": ["A bat.", "Two bats."]}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "a.parquet")
    assert senses(read_dictionary(tmp_path / name), "bat") == [("1", "a club", [["bat"], ["bats"]])]


def test_wordnet_gives_synonyms_and_glosses_in_the_order_of_its_senses(tmp_path):
    (tmp_path / "index.sense").write_text(
        "dry%3:00:01:: 00000001 2 0\ndry%5:00:00:dull:00 00000002 1 3\nwet%3:00:01:: 00000003 1 0\n"
    )
    (tmp_path / "data.adj").write_text(
        '00000001 00 a 02 dry 1 bone_dry(p) a 001 ! 00000003 a 0101 | not wet; "dry socks"; '
        '"bone-dry, parched"; "arid"\n'
        "00000002 00 s 01 dry 0 000 | tedious\n"
    )
    wordnet = find_wordnet(tmp_path)
    assert [entry.text for entry in wordnet.entries("Dry")] == [
        "dry: tedious",
        "dry, bone dry: not wet",
    ]
    assert [marked(entry) for entry in wordnet.entries("dry")] == [[], [["dry"], ["dry"]]]
    with pytest.raises(InputError, match="has no definition of wet"):
        wordnet.entries("wet")


@pytest.mark.parametrize("example", ["[We] got a wire.", "He was [tired] of the wire."])
def test_brackets_around_another_word_are_not_taken_for_the_word(tmp_path, example):
    path = tmp_path / "senses.csv"
    path.write_text(f"word,sense,definition,example\nwire,1,a cable,{example}\n")
    dictionary = read_dictionary(path)
    assert dictionary.entries("wire")[0].examples == ()
    assert "different places" in dictionary.skipped[0].reason


@pytest.mark.parametrize(
    ("printed", "spellings"),
    [
        ("blöd(e)", ["blöd", "blöde"]),
        ("colo(u)r²", ["color", "colour"]),
        ("colour, color", ["colour", "color"]),
        ("colour¹, color, n.", ["colour", "color"]),
        ("gaol; jail", ["gaol", "jail"]),
        ("Thür/Tür", ["Thür", "Tür"]),
        ("Centrum/Zentrum", ["Centrum", "Zentrum"]),
        ("Haus, -es", ["Haus"]),
        *((word, [word]) for word in ("and/or", "he/she", "import/export", "mg/kg", "9/11")),
        *((word, [word]) for word in ("war, civil", "100,000", "now, now", "easy come, easy go")),
    ],
)
def test_variant_headwords(tmp_path, printed, spellings):
    rows = f'word,sense,definition,example\n"{printed}",1,y,"So {spellings[-1]} it is."\n'
    dictionary = read(tmp_path, rows)
    assert dictionary.words() == spellings
    for word in spellings:
        assert senses(dictionary, word) == [("1", "y", [[spellings[-1]]])]
        assert dictionary.entries(word)[0].word == spellings[0]


def test_a_variant_has_only_the_senses_that_it_is_printed_with(tmp_path):
    dictionary = read(tmp_path, "word,definition\nThor/Tor,a gate\nThor,a god\n", "de")
    assert [entry.sense for entry in dictionary.entries("Tor")] == ["a gate"]
    assert [entry.sense for entry in dictionary.entries("Thor")] == ["a gate", "a god"]


@pytest.mark.parametrize(
    "rows",
    ["bank,1,1,a\nbank,1,2,b\nbank,2,1,c\n", "bank,1.0,1,a\n,,2,b\n,2.0,1,c\n"],
    ids=["filled", "merged"],
)
def test_a_column_of_homograph_numbers(tmp_path, rows):
    dictionary = read(tmp_path, f"word,Homograph no.,sense,definition\n{rows}")
    expected = [("bank (1) 1", "a", []), ("2", "b", []), ("bank (2) 1", "c", [])]
    assert senses(dictionary, "bank") == expected


def test_without_labels_a_sense_keeps_its_name_whatever_rows_are_added(tmp_path):
    long = "a long thin piece of metal that is used for "
    rows = f"wire,a telegram\nwire,{long}fences\n"
    before = senses(read(tmp_path, f"word,definition\n{rows}"), "wire")
    after = senses(read(tmp_path, f"word,definition\nwire,{long}snares\n{rows}"), "wire")
    assert after[1:] == before
    assert [name[:-7] for name, *_ in after[::2]] == ["a long thin piece of metal that is used"] * 2
    assert (after[1][0], len({name for name, *_ in after})) == ("a telegram", 3)


def test_a_list_of_definitions_without_a_label_is_not_taken_for_one_sense(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"word": "bat", "definitions": ["a club", "an animal"]}')
    with pytest.raises(InputError, match="several definitions"):
        read_dictionary(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("language", "printed", "words", "word_class"),
    [
        ("en", "shel·ter", ["shelter"], None),
        ("en", "\u02c8al·ly, al·lie", ["ally", "allie"], None),
        ("ca", "col·lega", ["col·lega"], None),
        ("de", "auf|stehen", ["aufstehen"], None),
        ("de", "Baum, -es, Bäume", ["Baum"], None),
        ("de", "Frage (-n)", ["Frage"], None),
        ("de", "sich irren", ["irren"], "VERB"),
        ("de", "irren, sich", ["irren"], "VERB"),
        ("fr", "s'évanouir", ["évanouir"], "VERB"),
        ("la", "salus, -utis, f.", ["salus"], "NOUN"),
        ("la", "bonus -a -um", ["bonus"], None),
        ("en", "pre- and post-war", ["pre- and post-war"], None),
    ],
)
def test_grammar_and_divisions_are_no_part_of_a_word(
    tmp_path, language, printed, words, word_class
):
    dictionary = read(tmp_path, f'word,sense,definition\n"{printed}",1,y\n', language)
    assert dictionary.words() == words
    assert [entry.word_class for entry in dictionary.entries(words[-1])] == [word_class]


def test_an_article_or_a_pronoun_tells_homographs_apart(tmp_path):
    rows = "der See,1,Binnengewässer\ndie See,1,Meer\nirren,1,wandern\nsich irren,1,fehlgehen\n"
    dictionary = read(tmp_path, f"word,sense,definition\n{rows}", "de")
    assert [entry.sense for entry in dictionary.entries("See")] == ["der See 1", "die See 1"]
    assert [entry.definition for entry in dictionary.entries("irren")] == ["wandern", "fehlgehen"]


@pytest.mark.parametrize("column", ["Homonym No.", "hom_nr", "hm", "homograph id"])
def test_names_of_the_homograph_column(tmp_path, column):
    rows = f"word,{column},sense,definition\nbat,1,1,an animal\nbat,2,1,a club\n"
    assert [entry.sense for entry in read(tmp_path, rows).entries("bat")] == [
        "bat (1) 1",
        "bat (2) 1",
    ]
