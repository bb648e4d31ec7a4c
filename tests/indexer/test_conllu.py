import gzip

import pytest
from support import read_usages

from polyseme.indexer.skips import SkipTally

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
        ("a.conllu", conllu(TEXT.replace("# text", "# note")).rstrip().encode("cp1252")),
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
