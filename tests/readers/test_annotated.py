"""Vertical text and word_TAG text, and the files that must not be taken for them."""

import pytest
from support import read_records, read_usages

from polyseme.readers.corpora import format_of
from polyseme.readers.records import Dialect, NotACorpusError, Skip
from polyseme.readers.sources import find_sources

TOKENS = [
    ("Cranes", "NNS", "crane"),
    ("flew", "VBD", "fly"),
    ("home", "RB", "home"),
    (".", "SENT", "."),
]
WORDS = [("Cranes", "crane", "NNS"), ("flew", "fly", "VBD"), ("home", "home", "RB")]


def lines(template):
    return "".join(template.format(*token, n=n) for n, token in enumerate(TOKENS, 1))


def saved(folder, content, name="a.txt", encoding="utf-8"):
    (folder / name).write_bytes(content.encode(encoding))
    return folder / name


def words_of(record):
    return [(record.text[start:end], lemma, pos) for start, end, lemma, pos in record.tokens]


LAYOUTS = {
    "TreeTagger": lines("{0}\t{1}\t{2}\n"),
    "lemma first": lines("{0}\t{2}\t{1}\r\n"),
    "spaces": lines("{0}  {1} {2}\n"),
    "numbered": lines("{n}\t{0}\t{2}\t{1}\n"),
    "a copy of the form": lines("{0}\t{0}\t{1}\t{2}\n"),
    "a code for the lemma": lines("{0}\t{1}\t{2}\t{2}..x.1\n"),
    "a header": "Lemma\tPOS\tWord\n" + lines("{2}\t{1}\t{0}\n"),
    "Korp": "<!-- #vrt positional-attributes: lemma word pos/ -->\n" + lines("|{2}|\t{0}\t{1}\n"),
    "Sketch Engine": "<doc>\n<s>\n" + lines("{0}\t{1}\t{2}-x\n") + "</s>\n</doc>\n",
    "attached": lines("{0}_{1}_{2} "),
}


@pytest.mark.parametrize("name", ["a.txt", "a.out"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_columns_are_found(tmp_path, layout, name):
    (record,) = read_records(saved(tmp_path, LAYOUTS[layout], name))
    assert record.text == "Cranes flew home ."
    assert words_of(record) == WORDS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content", ["<s>\nÉtés\tNOM\tété\nvont\tVER:pres\taller\n", "Étés_NOM vont_VER:pres"]
)
def test_any_encoding(tmp_path, content, encoding):
    (source,) = find_sources([saved(tmp_path, content, encoding=encoding)])
    (record,) = source.read(Dialect(encoding="cp1252"))  # which a byte order mark outranks
    assert record.text == "Étés vont"


@pytest.mark.parametrize("name", ["a.vrt", "a.xml", "a.tsv", "a.txt"])
def test_texts_give_their_attributes(tmp_path, name):
    content = """<corpus name="Birds">
<text id="t1" Genre='letter' title="Salt &amp; >" year="1862" month="3" file="x">
<s>
Mr\tNP\tMr
<g/>
.\tSENT\t.
<name type="person">
Ash\tNP\t<unknown>
</name>
&amp;\tCC\t&amp;
<\tSYM\t<
</s>
<u who="#Ann">
Go\tVB\tgo
</u>
</text>
<text datefrom="18700101" dateto="18700101" genre="">
Go\tVB\tgo
!\tSENT\t!
Stay\tVB\tstay
<text id="t3" date="the 5th of never">
Go\tVB\tgo
"""
    items = read_records(saved(tmp_path, content, name))
    records = [item for item in items if not isinstance(item, Skip)]
    assert [(record.text, record.document, record.date) for record in records] == [
        ("Mr. Ash & <", "t1", "1862-03"),
        ("Go", "t1", "1862-03"),
        ("Go !", f"{name}, line 17", "1870-01-01"),
        ("Stay", f"{name}, line 17", "1870-01-01"),
        ("Go", "t3", None),
    ]
    assert words_of(records[0]) == [("Mr", "Mr", "NP"), ("Ash", None, "NP")]
    assert records[1].metadata == {
        "name": "Birds",
        "genre": "letter",
        "title": "Salt & >",
        "year": "1862",
        "month": "3",
        "file_column": "x",
        "speaker": "Ann",
    }
    assert records[-1].metadata == {"name": "Birds"}
    assert [item.line for item in items if isinstance(item, Skip)] == [21]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{0}\t{1}\t{2}\t{3}\n"),
        ("", "{0}\t{3}\t{2}\t{1}\n"),
        ("", "{0}\t{0}\t{1}\t{3}\t{2}\n"),
        ("word\tnorm\tpos\n", "{0}\t{1}\t{3}\n"),
    ],
)
def test_a_modern_spelling_is_not_taken_for_the_lemma(tmp_path, header, template):
    rows = ["Olde old old JJ", "mylles mills mill NNS", "tourned turned turn VBD"]
    content = header + "".join(template.format(*row.split()) for row in rows)
    assert [own.word for own in read_usages(saved(tmp_path, content))] == ["old", "mill", "turn"]


def test_the_attributes_and_missing_values_of_cwb(tmp_path):
    rows = "Oats\tNNS\t__UNDEF__\ngrew\t__UNDEF__\tgrow\n"
    content = (
        f"<text>\n<text_id m1>\n<text_year 1811>\n<text_title Oats > Rye>\n<s_n 1>\n{rows}</s_n>\n"
        f"</text_title>\n</text_year>\n</text_id>\n</text>\n<text_id m2>\n{rows}</text_id>\n"
        f"<text id='m3' title='1 < 2' n=\"<3\" year='1833'>\n{rows}"
    )
    records = read_records(saved(tmp_path, content, "a.vrt"))
    assert [(record.document, record.date, record.metadata) for record in records] == [
        ("m1", "1811", {"year": "1811", "title": "Oats > Rye"}),
        ("m2", None, None),
        ("m3", "1833", {"title": "1 < 2", "n": "<3", "year": "1833"}),
    ]
    assert words_of(records[0]) == [("Oats", None, "NNS"), ("grew", "grow", None)]


@pytest.mark.parametrize(
    "template", ["@@{id}\t\t\n{rows}", "{numbered}"], ids=["marked", "in a column"]
)
def test_the_texts_of_coha(tmp_path, template):
    rows = ["The\tthe\tat\n", "cranes\tcrane\tnn2\n", "<p>\t<p>\tnull\n", "flew\tfly\tvvd\n"]
    content = ""
    for text in (71, 72):
        numbered = "".join(f"{text}\t{text}{n}\t{row}" for n, row in enumerate(rows))
        content += template.format(id=text, rows="".join(rows), numbered=numbered)
    usages = read_usages(saved(tmp_path, content, "fic_1862.txt"))
    words = [("the", "The cranes"), ("crane", "The cranes"), ("fly", "flew")]
    assert [(usage.word, usage.text) for usage in usages] == words * 2
    assert [usage.document for usage in usages] == ["71"] * 3 + ["72"] * 3
    assert {usage.date for usage in usages} == {"1862"}
    assert len({usage.id for usage in usages}) == 6


@pytest.mark.parametrize(
    "content",
    [
        "word\tlemma\tpos\n" + lines("{0}\t{2}\t{1}\n"),
        "ID\tToken\tUPOS\tLemma\r\n" + lines("{n}\t{0}\t{1}\t{2}\r\n"),
        "\tword\tlemma\tpos\n" + lines("{n}\t{0}\t{2}\t{1}\n"),
        LAYOUTS["TreeTagger"],
    ],
)
def test_a_table_with_a_token_on_each_row(tmp_path, content):
    (record,) = read_records(saved(tmp_path, content, "a.tsv"))
    assert record.text == "Cranes flew home ."
    assert words_of(record) == WORDS


@pytest.mark.parametrize(
    "content",
    [
        "word\tpos\ncrane\tNN\nbank\tNN\n",
        "word\tlemma\tpos\tcount\n" + lines("{0}\t{2}\t{1}\t{n}\n"),
        "word\tpos\tsentence\n" + lines("{0}\t{1}\t{0} on\n"),
        "TEXT\tTAG\tLEMMA\n" + LAYOUTS["TreeTagger"],
    ],
)
def test_other_tables_of_words_are_no_vertical_text(tmp_path, content):
    assert format_of(saved(tmp_path, content, "a.tsv")).name == "usage file"


@pytest.mark.parametrize("header", ["", "word\ttag\tlempos\n"])
def test_a_lemma_loses_its_class_even_if_few_have_one(tmp_path, header):
    rows = ["The DT the", "cranes NNS crane-n", "of IN of", "no-names NNS no-name-n"]
    rows += ["Vitamin-C NN vitamin-c", ". SENT ."]
    (record,) = read_records(saved(tmp_path, header + "\n".join(rows).replace(" ", "\t")))
    lemmas = [token.lemma for token in record.tokens]
    assert lemmas == ["the", "crane", "of", "no-name", "vitamin-c"]


@pytest.mark.parametrize(
    "template",
    [
        "We\tPP\twe\n{0}\tVBP\t{0}\n",
        "We_PP_we {0}_VBP_{0}",
        '<TEI><text><body><p><w>We</w> <w lemma="{0}">{0}</w></p></body></text></TEI>',
    ],
)
@pytest.mark.parametrize("form", ["don&#39;t", "don&amp;#39;t", "don&amp;amp;apos;t"])
def test_a_reference_in_a_token_however_often_it_was_escaped(tmp_path, template, form):
    usage = read_usages(saved(tmp_path, template.format(form)))[1]
    assert (usage.text, usage.word, usage.start, usage.end) == ("We don't", "don't", 3, 8)


def test_a_quotation_mark_that_a_spreadsheet_has_saved(tmp_path):
    content = 'word\tpos\tlemma\n""""\tPUN\t""""\n' + LAYOUTS["TreeTagger"]
    (record,) = read_records(saved(tmp_path, content, "a.tsv"))
    assert record.text == '" Cranes flew home .'


def test_a_token_may_hold_a_space(tmp_path):
    (record,) = read_records(saved(tmp_path, "New York\tNP\tNew York\n" + LAYOUTS["TreeTagger"]))
    assert words_of(record) == [("New York", "New York", "NP"), *WORDS]


def test_one_column_between_tags(tmp_path):
    (record,) = read_records(saved(tmp_path, "<s>\nCranes\nflew\n</s>\n"))
    assert words_of(record) == [("Cranes", None, None), ("flew", None, None)]


def test_a_bad_byte_costs_only_its_token(tmp_path):
    (tmp_path / "a.vrt").write_bytes("Été\tNOM\n".encode() + b"a\xffb\tX\nva\tVER\n")
    (source,) = find_sources([tmp_path / "a.vrt"])
    record, skip = source.read(Dialect(encoding="utf-8"))
    assert record.text == "Été […] va"
    assert skip.line == 2


def test_an_endless_sentence_is_cut(tmp_path):
    records = read_records(saved(tmp_path, "<s>\n" + "crane\tNN\n" * 3000, "a.vrt"))
    assert max(len(record.text) for record in records) <= 5000
    assert sum(len(record.tokens) for record in records) == 3000


@pytest.mark.parametrize(
    "content",
    [
        "A_DT crane_NN lifted_VBD it_PRP ._.\nIt_PRP flew_VBD ._.\n",
        "A_AT1 crane_NN1\nlifted_VVD it_PPH1 ._. It_PPH1\nflew_VVD ._.",
        "\tA/at crane/nn-tl lifted/vbd it/ppo ./.\n\n\tIt/pps flew/vbd ./.\n",
        "A|DET crane|NOUN lifted|VERB it|PRON .|PUNCT It|PRON flew|VERB .|PUNCT",
        '<text>\n<s n="1">A_DT crane_NN lifted_VBD it_PRP ._.</s>\n<s>It_PRP flew_VBD ._.</s>\n',
    ],
)
def test_tags_are_neither_words_nor_context(tmp_path, content):
    usages = read_usages(saved(tmp_path, content))
    assert [usage.word for usage in usages] == ["a", "crane", "lifted", "it", "it", "flew"]
    assert {usage.text for usage in usages} == {"A crane lifted it .", "It flew ."}
    assert usages[1].pos[0] in "Nn"


def test_a_word_may_hold_the_mark(tmp_path):
    (record,) = read_records(saved(tmp_path, "Cats/NNS and/or/CC dogs/NNS ran/VBD"))
    assert record.text == "Cats and/or dogs ran"


def test_tags_of_an_unknown_set(tmp_path):
    records = read_records(saved(tmp_path, "Kurki_Sb lensi_Pd pois_Av\n" * 8))
    assert [record.text for record in records] == ["Kurki lensi pois"] * 8


@pytest.mark.parametrize(
    "content",
    [
        "The crane flew.\nThe crane fell.\n",
        "Go in now\nCome in here\nSit at home\n",
        "crane\nheron\nstork\n",
        "Call max_size and/or MAX_NN in a_b.",
        "_Very_ _good_ _indeed_",
        "he/she his/her and/or",
        "1/2 3/4 5/6",
        "<p>\nThe crane flew.\nIt fell.\n</p>\n",
    ],
)
def test_other_text_is_raw_text(tmp_path, content):
    assert format_of(saved(tmp_path, content)).name == "raw text"


@pytest.mark.parametrize(
    "content",
    [
        "crane\t12\nheron\t7\n",
        "crane\tKranich\nheron\tReiher\n",
        "cranes\tcrane\nherons\theron\n",
        "word\tpos\ttext\ncrane\tNN\tCranes fly\nbank\tNN\tBanks shut\n",
        "crane\tNN\tThe crane flew south.\nbank\tNN\tThe bank shut early.\n",
        "银行\tN\t那家银行今天下午很早就关门了。\n电脑\tN\t老师很喜欢他昨天买的那台电脑。\n",
    ],
)
def test_other_columns_are_neither_tokens_nor_prose(tmp_path, content):
    with pytest.raises(NotACorpusError, match="looks like a table"):
        format_of(saved(tmp_path, content))


def test_prose_under_the_suffix_of_vertical_text_loses_no_word(tmp_path):
    usages = read_usages(saved(tmp_path, "The crane flew\nover the bank\n", "a.vrt"))
    assert [usage.word for usage in usages] == ["the", "crane", "flew", "over", "the", "bank"]


def test_a_table_of_tokens_is_a_usage_file(tmp_path):
    content = "text\tpos\tword\n" + lines("{0}\t{1}\t{2}\n")
    assert format_of(saved(tmp_path, content, "a.tsv")).name == "usage file"


def test_two_files_may_share_an_id_and_a_few_words(archive, tmp_path):
    for genre in ("letter", "play"):
        saved(tmp_path, f'<text id="1" genre="{genre}">\nBanks\tNNS\tbank\n', f"{genre}.vrt")
    archive.index(sorted(tmp_path.glob("*.vrt")))
    assert [line.file for line in archive.view().usages("bank").rows] == ["letter.vrt", "play.vrt"]
