"""Lemmas: which stored words count together, and which of them are function words."""

from unittest.mock import Mock

import pytest
from support import usage, vector_store, write_jsonl

from polyseme import Store
from polyseme.query import words
from polyseme.query.inputs import queries_in_sentences
from polyseme.query.words import Lemmatiser, words_to_scan
from polyseme.store.volumes import OpenVolume
from polyseme.text.lemmas import function_words, lemma_of
from polyseme.text.words import fold_word


@pytest.mark.parametrize(
    ("language", "form", "lemma"),
    [("de", "Füße", "Fuß"), ("de", "Klassen", "Klasse"), ("el", "λόγους", "λόγος")],
)
def test_a_stored_form_finds_its_lemma(language, form, lemma):
    assert lemma_of(fold_word(form), language) == lemma


def test_a_query_is_lemmatised_as_it_is_written():
    (query,) = queries_in_sentences(["Die [Straßen] sind leer."], None, None, "de")
    lexemes = query.lexemes(Lemmatiser("de", wordnet=None))
    assert [reading.word for reading in lexemes] == ["straßen", "Straße"]


def add_lines(store, name, lines):
    """Index marked lines as one file. A pair of a line and a lemma gives that lemma."""
    rows = []
    for line in lines:
        marked, lemma = line if isinstance(line, tuple) else (line, None)
        row = usage(marked, word=lemma, vector=[1.0, len(marked)])
        rows.append({field: value for field, value in row.items() if value is not None})
    store.index(write_jsonl(store.path.parent / f"{name}.jsonl", rows))


def store_of(folder, lines, language="en"):
    store = Store.create(folder / "store", model="none", language=language, progress=False)
    add_lines(store, "first", lines)
    return store


def forms_of(store, word):
    return store.view().usages(word).forms


def test_any_form_names_all_forms(tmp_path):
    store = store_of(tmp_path, ["Two [mice] ran.", "A [mouse] ran.", "The [banks] shut."])
    assert forms_of(store, "Mice") == forms_of(store, "mouse") == ("mice", "mouse")
    assert forms_of(store, "bank") == ("banks",)
    assert store.view().usages("mice", lemmatise=False).total == 1


def test_a_form_that_is_a_lemma_too_keeps_its_own_lines(tmp_path):
    store = store_of(tmp_path, ["We [found] a town.", "It was [founded].", "We [find] it."])
    assert forms_of(store, "found") == ("found", "founded")
    assert forms_of(store, "find") == ("find",)


def test_german_nouns_are_lemmatised_as_they_are_written(tmp_path):
    nouns = ["Haus", "Häuser", "Arbeit", "Arbeiten", "Straße", "Straßen"]
    lines = [f"Da: [{noun}]." for noun in nouns] + ["Sie [hausen] da."]
    view = store_of(tmp_path, lines, "de").view()
    found = [view.usages(word) for word in ("Haus", "Arbeiten", "Straßen")]
    assert {lines.word: lines.forms for lines in found} == {
        "haus": ("haus", "häuser"),
        "arbeit": ("arbeit", "arbeiten"),
        "strasse": ("strasse", "strassen"),
    }


def test_a_given_lemma_is_not_lemmatised_again(tmp_path):
    given = [
        ("They [founded] a school.", "found"),
        ("She [found] a coin.", "find"),
        ("The [saw] was blunt.", "saw"),
        ("We [saw] the harbour.", "see"),
        ("[Congress] met.", "Congress"),
        ("It cost [1,000] pounds.", "1000"),
        ("They [went] home.", "go"),
    ]
    store = store_of(tmp_path, given)
    assert [forms_of(store, word) for word in ("see", "find")] == [("see",), ("find",)]

    add_lines(store, "plain", ["He [sees] it.", "The [Congress] sat.", "A [ﬁnd] indeed."])
    assert forms_of(store, "see") == ("see", "sees")
    assert forms_of(store, "Congress") == ("Congress", "congress")
    assert len(list(store.path.glob("cache/lemmas-*"))) == 1


def test_an_english_form_joins_its_lemma_however_it_is_written(tmp_path):
    lines = ["The [States] met.", "A [state] met.", "[Americans] met.", "An [American] met."]
    store = store_of(tmp_path, lines)
    assert forms_of(store, "state") == ("state", "states")
    assert forms_of(store, "American") == ("american", "americans")


def test_a_given_name_takes_in_no_common_word(tmp_path):
    store = store_of(tmp_path, [("Bob [Hope] sang.", "Hope"), ("They [went] home.", "go")])
    add_lines(store, "plain", ["We [hope] so.", "She [hoped] so."])
    lines = store.view().usages("hoped")
    assert (lines.word, lines.forms) == ("hope", ("hope", "hoped"))
    assert forms_of(store, "went") == ("go",)


def test_a_noun_that_is_spelt_like_a_pronoun_is_scanned(tmp_path):
    store = store_of(tmp_path, ["The [mines] shut.", "Two [mines] shut.", "[Mine] is.", "[It] is."])
    scanned, left_out = words_to_scan(store._handle.snapshot(), True, 1, unfiltered=False)
    assert (list(scanned), left_out) == (["mine"], 1)


def test_an_append_lemmatises_only_its_own_words(tmp_path, monkeypatch):
    words._lemma_as_written.cache_clear()
    store = store_of(tmp_path, ["Two [mice] ran.", "A [bank] shut."])
    assert forms_of(store, "mouse") == ("mice",)
    add_lines(store, "second", ["A [mouse] ran."])
    lemma_of = Mock(wraps=words.lemma_of)
    monkeypatch.setattr(words, "lemma_of", lemma_of)
    monkeypatch.setattr(OpenVolume, "usages", None)  # nor does it read any usage
    assert forms_of(store, "mouse") == ("mice", "mouse")
    assert [call.args[0] for call in lemma_of.call_args_list] == ["mouse"]


def test_a_language_without_a_lemmatiser_has_a_word_for_each_form(tmp_path):
    store = store_of(tmp_path, ["Ein [umuntu].", "Zwei [abantu]."], "zu")
    assert forms_of(store, "umuntu") == ("umuntu",)


def test_the_lemmas_are_found_once_for_each_commit(tmp_path, monkeypatch):
    store = store_of(tmp_path, ["Two [mice] ran.", "A [mouse] ran."])
    expected = forms_of(store, "mouse")
    monkeypatch.delattr("polyseme.query.words.lemma_of")
    assert forms_of(Store.open(store.path), "mouse") == expected


@pytest.mark.parametrize(
    ("language", "grammar", "nouns"),
    [
        ("de", "der dass zwischen", "Recht Ordnung Zeit Mensch Gott"),
        ("fr", "le dans être", "état force valeur"),
        ("es", "el según haber", "estado trabajo poder"),
        ("ru", "этот между быть", "мир война народ"),
    ],
)
def test_function_words_are_of_closed_classes(language, grammar, nouns):
    assert set(grammar.split()) <= function_words(language)
    assert not set(nouns.lower().split()) & function_words(language)


@pytest.mark.parametrize(
    ("language", "nouns"),
    [("it", "stato stati"), ("de", "Würde Waren"), ("pl", "rok człowiek"), ("et", "aeg ja")],
)
def test_a_scan_drops_no_noun_for_its_lemma_or_its_language(tmp_path, language, nouns):
    rows = [{"word": word, "vector": [1, 0]} for word in nouns.split()]
    snapshot = vector_store(tmp_path, rows, language=language)._handle.snapshot()
    scanned, left_out = words_to_scan(snapshot, True, 1, unfiltered=False)
    assert (sum(map(len, scanned.values())), left_out) == (2, 0)


def test_context_words_have_nouns_and_no_grammar(tmp_path):
    rows = [
        {"word": "Schloss", "marked": f"{n}: {line}", "sense": line, "vector": [axis, 1 - axis]}
        for axis, line in enumerate(["Das [Schloss] ohne Recht.", "Das [Schloss] mit Zeit."])
        for n in range(5)
    ]
    senses = vector_store(tmp_path, rows, language="de").view().explain("Schloss")
    assert {" ".join(sense.context_words).lower() for sense in senses} == {"recht", "zeit"}
