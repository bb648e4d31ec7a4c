import gzip
import re

import pytest
from support import read_records, read_usages

from polyseme import PolysemeError
from polyseme.readers.corpora import conllu as reader
from polyseme.readers.records import SkipTally

TEXT = """# newdoc id = diary
# date = 4 March 1850
# text = We don't  row.
1 We we PRON
2-3 don't _ _
2 do do AUX
3 n't not PART
3.1 unsaid unsay VERB
4 row row VERB SpaceAfter=No
5 . . PUNCT

# newdoc id = carnet
# text = Près du Rhône
1 Près près ADV
2-3 du _ _
2 de de ADP
3 le le DET
4 Rhône _ _
"""


def conllu(text=TEXT):
    def line(short):
        cells = short.split(" ")
        return (
            short
            if len(cells) < 4 or cells[0] == "#"
            else "\t".join([*cells[:4], *"_____", (*cells, "_")[4]])
        )

    return "\n".join(map(line, text.split("\n")))


def read(path, content, skips=None):
    path.write_bytes(content)
    found = read_usages(path, skips)
    assert len({usage.id for usage in found}) == len(found)
    return [(u.text[u.start : u.end], u.word, u.pos, u.document, u.date) for u in found]


EXPECTED = [
    *(
        (*word, "diary", "1850-03-04")
        for word in [
            ("We", "we", "PRON"),
            ("do", "do", "AUX"),
            ("n't", "not", "PART"),
            ("row", "row", "VERB"),
        ]
    ),
    *(
        (*word, "carnet", None)
        for word in [
            ("Près", "près", "ADV"),
            ("du", "de", "ADP"),
            ("du", "le", "DET"),
            ("Rhône", "rhône", None),
        ]
    ),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conllu", conllu().encode()),
        ("a.txt", conllu().encode()),
        ("a.conllu.gz", gzip.compress(conllu().replace("\n", "\r\n").encode("utf-16"))),
        ("a.conllu", conllu(TEXT.replace("# text", "# note")).rstrip().encode()),
    ],
    ids=["clean", "by-content", "windows", "no-text"],
)
def test_lemmas_tags_and_multi_word_tokens(tmp_path, name, content):
    assert read(tmp_path / name, content) == EXPECTED


def test_sentences_that_run_together_are_not_read_as_one(tmp_path):
    skips = SkipTally()
    assert not read(tmp_path / "a.conllu", conllu(TEXT.replace("\n\n", "\n")).encode(), skips)
    assert "without a blank line" in str(skips)


def test_a_broken_line_costs_only_its_sentence(tmp_path):
    skips = SkipTally()
    assert (
        read(tmp_path / "a.conllu", conllu(TEXT.replace("do do AUX", "do")).encode(), skips)
        == EXPECTED[4:]
    )
    assert [skip.example for skip in skips.reasons()] == ["a.conllu, line 6"]


def lines(*rows):
    return "".join(row if row[0] == "#" else "\t".join(row.split()) + "\n" for row in rows).encode()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *[("without", "_"), ("_", "_"), ("with", "out"), ("with", "_")],
        *[("without", "out"), ("without", "Out"), ("with", "without")],
    ],
)
def test_a_word_written_apart_is_one_usage(tmp_path, first, second):
    content = lines(
        f"1 with {first} ADP _ _ 3 case _ _",
        f"2 out {second} X _ _ 1 goeswith _ _",
        "3 oars oar NOUN _ _ 0 root _ _",
    )
    found = [usage[:3] for usage in read(tmp_path / "a.conllu", content)]
    assert found == [("with out", "without", "ADP"), ("oars", "oar", "NOUN")]


@pytest.mark.parametrize("text", ["Q&amp;A caf&#233;s", "Q&A cafés"])
def test_references_are_read_as_their_characters(tmp_path, text):
    rows = ["1 Q&amp;A Q&amp;amp;A NOUN _ _ _ _ _ _", "2 caf&eacute;s caf&#xE9; NOUN _ _ _ _ _ _"]
    found = read(tmp_path / "a.conllu", lines(f"# text = {text}\n", *rows))
    assert [usage[:2] for usage in found] == [("Q&A", "Q&A"), ("cafés", "café")]


def test_marks_between_the_parts_of_a_compound_are_dropped(tmp_path):
    lemmas = {"sanakirjan": "sana#kirja", "EU-maa": "EU#-maa", "C#": "C#", "#a#b": "#a#b"}
    rows = (f"{n} {form} {lemmas[form]} NOUN _ _ 0 root _ _" for n, form in enumerate(lemmas, 1))
    words = [usage[1] for usage in read(tmp_path / "a.conllu", lines(*rows))]
    assert words == ["sanakirja", "EU-maa", "C#", "#a#b"]


@pytest.mark.parametrize("name", ["a.conllu", "a.conllup", "a.cupt", "a.txt"])
def test_conllu_plus_names_its_columns(tmp_path, name):
    header = "\ufeff# global.columns = ID UPOS FORM PARSEME:MWE LEMMA\n"
    found = read(tmp_path / name, lines(header, "1 PRON We * we", "2 VERB rowed * row"))
    assert [usage[:3] for usage in found] == [("We", "we", "PRON"), ("rowed", "row", "VERB")]


def test_conllu_plus_without_forms_is_refused(tmp_path):
    with pytest.raises(PolysemeError, match="ID and FORM"):
        read(tmp_path / "a.conllu", lines("# global.columns = ID LEMMA\n", "1 we"))


def test_a_store_that_read_each_piece_apart_gains_no_copies(empty_store, tmp_path, monkeypatch):
    content = lines(
        "1 with without ADP _ _ 3 case _ _",
        "2 out _ X _ _ 1 goeswith _ _",
        "3 rowboats row#boat NOUN _ _ 0 root _ _",
    )
    (path := tmp_path / "a.conllu").write_bytes(content)
    token = reader._Token
    with monkeypatch.context() as earlier:
        earlier.setattr(reader, "_Token", lambda line, _, *cells: token(line, line, *cells))
        earlier.setattr(reader, "_COMPOUND_MARK", re.compile("^$"))
        earlier.setattr(
            reader, "_lemma", lambda pieces, form, _: pieces[0].lemma.strip("_") or form
        )
        assert empty_store.index(path).added == 3
    again = empty_store.index(path, max_per_word=9)  # other options, so it is read again
    assert (again.added, again.skipped, again.usages) == (0, 0, 3)
    assert len(empty_store.view().usages("row#boat")) == 1
    assert empty_store.index(path, corpus="listed", targets=["rowboat"]).added == 1
    assert empty_store.index(path, corpus="new").added == 2
    again = empty_store.index(path, corpus="new", max_per_word=9)
    assert (again.added, again.skipped) == (0, 0)


def test_the_header_of_a_document_is_its_metadata(tmp_path):
    word = "1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    headers = [
        "# newdoc id = a\n# global.Entity = x\n# Author = Ash\n# meta::dateCreated = 1850-03-04\n"
        "# sent_id = 1\n# meta::genre = letter\n# s_type = imp\n# text = Go\n",
        "# sent_id = 2\n# s_type = q\n",
        "# author = Birch\n",
        "# newdoc\n# newdoc genre = play\n# date = 1860\n",
        "# newdoc\n",
    ]
    (tmp_path / "1900.conllu").write_text("".join(header + word for header in headers))
    first = {"author": "Ash", "datecreated": "1850-03-04", "genre": "letter"}
    records = read_records(tmp_path)
    assert [(record.metadata, record.date, record.dated_by) for record in records] == [
        (first, "1850-03-04", "CoNLL-U comments"),
        (first, "1850-03-04", "CoNLL-U comments"),
        (first | {"author": "Birch"}, "1850-03-04", "CoNLL-U comments"),
        ({"genre": "play"}, "1860", "CoNLL-U comments"),
        (None, "1900", "file names"),
    ]


@pytest.mark.parametrize(("language", "word"), [("tr", "ırmak"), ("en", "irmak")])
def test_a_form_without_a_lemma_is_folded_by_the_language(tmp_path, language, word):
    (tmp_path / "a.conllu").write_text("1\tIrmak" + "\t_" * 8 + "\n")
    assert [usage.word for usage in read_usages(tmp_path / "a.conllu", language=language)] == [word]
