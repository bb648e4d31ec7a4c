import pytest

from polyseme import PolysemeError
from polyseme.readers.targets import parse_targets, read_targets
from polyseme.text.formatting import unmark
from polyseme.text.targets import every_word


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("The King’s men DON'T fish in 1850.", "en", ["the", "king", "men", "don't", "fish", "in"]),
        ("well-known cafe\u0301s", "en", ["well", "known", "cafés"]),
        ("l'eau", "fr", ["l", "eau"]),
        ("हिन्दी भाषा", "hi", ["हिन्दी", "भाषा"]),
    ],
)
def test_every_word(text, language, words):
    assert [word for _, word in every_word(text, language)] == words


def test_words_phrases_and_forms():
    targets = parse_targets(["# nouns", "bank", "", "New York", "go: goes, went", "C++", "银行"])
    text = "İ went to NEW YORK, not New. York; the Bank's banker codes C, C++ 在银行里"
    assert [(text[a:b], word) for (a, b), word in targets.find(text)] == [
        ("went", "go"),
        ("NEW YORK", "new york"),
        ("Bank", "bank"),
        ("C++", "c++"),
        ("银行", "银行"),
    ]


def test_a_given_lemma_is_matched_and_kept():
    targets = parse_targets(["fuß", "new york"])
    assert targets.word_for("Fuß") == "Fuß"
    assert targets.word_for("new_york") == "new_york"
    assert targets.word_for("Hand") is None


def test_a_form_has_one_word():
    with pytest.raises(PolysemeError, match="two targets"):
        parse_targets(["see: saw", "saw"])


def test_marks_and_literal_brackets():
    assert unmark(r"a \[sic\] [bank] and [bar]") == ("a [sic] bank and bar", ((8, 12), (17, 20)))


def test_a_line_of_several_words_is_ambiguous():
    with pytest.raises(PolysemeError, match="a line of its own"):
        parse_targets(["bank, plane"])


def test_a_table_of_targets_may_start_with_excels_line_for_the_delimiter(tmp_path):
    path = tmp_path / "targets.csv"
    path.write_text("sep=,\nword,forms\nbank,banks\n")
    assert read_targets(path).word_of_form == {"bank": "bank", "banks": "bank"}


@pytest.mark.parametrize(
    ("line", "language", "forms"),
    [
        ("wire: wires wired", None, {"wires", "wired"}),
        ("wire: wire wires wyre, wiring", "en", {"wires", "wyre", "wiring"}),
        ("go: goes went gone", "en", {"goes", "went", "gone"}),
        ("be: am is are was were", "en", {"am", "is", "are", "was", "were"}),
        ("plane_nn: plane planes", "en", {"plane", "planes"}),
        ("Haus: Hauses Häuser Häusern", "de", {"hauses", "häuser", "häusern"}),
        ("USA: United States", "en", {"united states"}),
        ("UN: United Nations", "en", {"united nations"}),
        ("take place: took place", "en", {"took place"}),
        ("take: takes place", "en", {"takes place"}),
        ("bye: bye bye", "en", {"bye bye"}),
    ],
)
def test_spaces_part_forms_but_not_phrases(line, language, forms):
    word = line.partition(":")[0].lower()
    assert parse_targets([line], language).word_of_form == dict.fromkeys({word, *forms}, word)
