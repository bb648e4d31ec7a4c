"""What a word is. The sentences are model-written."""

import unicodedata

import pyarrow as pa
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from polyseme.indexer.drafts import find_words
from polyseme.readers.prose.sentences import find_sentences
from polyseme.readers.targets import parse_targets
from polyseme.text.targets import every_word
from polyseme.text.words import fold_word, plain_targets
from polyseme.types import Target


def words(text, language="en"):
    return [word for _, word in every_word(text, language)]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ca", "Una novel·la IL·LEGAL, sense til·la"),
        ("oc", "un in·hèrn"),
        ("he", 'התנ״ך, צה"ל, ג׳ירפה ופרופ׳ "שלום"'),
        ("fi", "YK:n ja USA:ssa: kyllä"),
        ("sv", "S:t Erik"),
        ("hy", "ինչպե՞ս ես"),
        ("ru", "до́рог, доро́га"),
    ],
)
def test_unicodes_own_boundaries_give_the_same_words(language, text):
    expected = [piece for piece in regex.split(r"(?wV1)\b", text) if piece[:1].isalpha()]
    assert [text[a:b] for (a, b), _ in every_word(text, language)] == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("ca", "l'al·lot aŀlot", "l al·lot al·lot"),
        ("he", "צה\"ל ג'ירפה", "צה״ל ג׳ירפה"),
        ("hy", "ինչպե՞ս", "ինչպես"),
        ("fi", "sanoi:Tule 12:30", "sanoi tule"),
        ("en", "note:this", "note this"),
        ("la", "DIS·MANIBVS", "dis manibvs"),
        ("el", "ήρθε·και", "ήρθε και"),
        ("en", "most of.the mill.it turns", "most of the mill it turns"),
        ("en", "ended.Then e.g. well-known _very_", "ended then e g well known very"),
    ],
)
def test_a_mark_joins_only_where_it_is_spelling(language, text, expected):
    assert words(text, language) == expected.split()


@pytest.mark.parametrize(
    "form",
    [
        *["gov[er]nor", "governo[r]", "[G]overnor", "g[o]v[er]nor", "GOV[ER]NOR", "gov[ernor"],
        *["Gov(ernor)", "gov<er>nor", "gov⟨er⟩nor", "gov{er}nor", "gover]nor"],
    ],
)
def test_an_editors_letters_belong_to_their_word(form):
    text = f"The {form}, too."
    span = (4, 4 + len(form))
    assert list(every_word(text, "en"))[1] == (span, "governor")
    assert list(parse_targets(["governor"]).find(text)) == [(span, "governor")]
    (read,) = plain_targets([Target(text, (span,))])
    assert (read.text.lower(), read.spans) == ("the governor, too.", ((4, 12),))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mill[3] mill[A] mill[Footnote 2]", "mill mill a mill footnote"),
        ("teh[sic] [Cheers]We [the] end", "teh sic cheers we the end"),
        ("left(and ran) 4(b)", "left and ran b"),
    ],
)
def test_other_brackets_part_words(text, expected):
    assert words(text) == expected.split()
    assert plain_targets([Target(text, ((0, 3),))])[0].text == text


ADDRESSES = [
    *["https://example.org/crane/nest?crane=1&b=2#crane", "ftp://10.0.0.1/Crane_(bird)/nest"],
    *["www.Crane.Example", "WWW.CRANE.ORG/NEST", "crane.com", "nest.crane.co.uk/crane"],
    *["crane@example.org", "Anna.Crane+x@mail.example.org", "@crane", "@crane_fan", "u/crane"],
    *["@crane@example.social", "https://example.org/wiki/Журавль", "http://example.org/#!/Crane"],
    *["crane.de", "crane.ac.at", "crane.be/nest", "Crane.pdf"],
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_holds_no_words_and_no_end_of_a_sentence(address):
    text = f"A crane ({address}) flew to {address}. It sat."
    sentences = [sentence for _, sentence in find_sentences([text], "en")]
    assert [words(own) for own in sentences] == [["a", "crane", "flew", "to"], ["it", "sat"]]
    assert [word for _, word in parse_targets(["crane"]).find(text)] == ["crane"]


def test_what_only_resembles_an_address_has_words():
    assert words("and/or #crane sold @ cost 1.first") == [
        "and",
        "or",
        "crane",
        "sold",
        "cost",
        "first",
    ]
    text = "见http://example.org/a的电脑"
    assert list(parse_targets(["电脑"], "zh").find(text)) == [((len(text) - 2, len(text)), "电脑")]


@pytest.mark.parametrize(
    ("language", "word", "forms"),
    [
        ("ru", "мука", "му́ка мука́ МУКА́"),
        ("en", "мука", "му́ка"),
        ("uk", "україна", "Украї́на"),
        ("bg", "книга", "кнѝга"),
        ("la", "rosa", "rosā rŏsă RŌSA"),
        ("ang", "stan", "stān"),
        ("grc", "χώρα", "χώρᾱ χώρ\u0323α"),
        ("lt", "kąsti", "ką́sti"),
        ("hr", "kuća", "kȕća"),
    ],
)
def test_marks_of_stress_and_length_are_no_spelling(language, word, forms):
    expected = [word] * (len(forms.split()) + 1)
    for target in (word, forms.split()[0]):
        found = parse_targets([target], language).find(f"{word} {forms}")
        assert [own for _, own in found] == expected
    assert words(f"{word} {forms}", language) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ru", "мой мои всё все"),
        ("uk", "її іі"),
        ("bg", "ѝ и"),
        ("mk", "сѐ се ќе ке"),
        ("lv", "kāzas kazas"),
        ("mi", "kēkē keke"),
        ("tg", "рӯз руз"),
        ("es", "sí si"),
        ("hr", "ćar car čar"),
        ("la", "ἦ η"),
    ],
)
def test_marks_that_are_spelling_stay(language, text):
    assert words(text, language) == text.split()


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("sv", ["Vi odlar frukt, t.ex. päron.", "Den säljs i t.ex. Lund.", "Bra."]),
        ("hu", ["A híd 1849. november 20-án nyílt meg.", "Az év 1850.", "Vége."]),
        ("nb", ["Hun kom 17. mai med f.eks. kaker.", "Fint."]),
        ("bo", ["ང་འགྲོ་གི་ཡིན།", "ཁོང་སྡོད་ཀྱི་རེད།"]),
        ("km", ["ខ្ញុំទៅ។", "គាត់មក។"]),
        ("en", ["it was 1850.", "we left."]),
    ],
)
def test_sentences_end_where_their_language_has_it(language, sentences):
    assert [own for _, own in find_sentences([" ".join(sentences)], language)] == sentences


PIECES = [
    *"[]()<>·:\"'’.@/-״׳\u0301\u0304\xad  ",
    *["col", "Le", "I", "s", "sic", "é", "ū", "за", "й", "דו", "电", "12", "www.", "://", "org"],
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join)
LANGUAGES = st.sampled_from(["en", "ca", "fi", "he", "la", "ru", "tr"])


@given(TEXTS, LANGUAGES)
def test_offsets_slice_back_to_words_in_their_order(text, language):
    last_end = 0
    for (start, end), word in every_word(text, language):
        assert last_end <= start < end <= len(text)
        assert fold_word(text[start:end], language) == word
        assert " " not in text[start:end]
        last_end = end


@given(st.lists(TEXTS, min_size=1, max_size=4), LANGUAGES)
def test_the_quick_path_finds_the_words_of_the_plain_one(texts, language):
    found = find_words(pa.array(texts, pa.large_string()), language)
    assert list(zip(*found.to_pydict().values(), strict=True)) == [
        (number, start, end, text[start].isupper(), word)
        for number, text in enumerate(texts)
        for (start, end), word in every_word(text, language)
    ]


@given(TEXTS, LANGUAGES)
def test_composing_accents_changes_no_word(text, language):
    composed, apart = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert words(composed, language) == words(apart, language)
