"""Senses for running text, kept definitions, saved senses and the spaCy component."""

import json
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
import spacy
from server.in_process import app_of, post
from support import DEFINITIONS, FRAMES, corpus, run, write_dictionary

from polyseme import Store
from polyseme.api.handle import StoreHandle
from polyseme.errors import InputError

# An emoji is one code point, and the accent a second one. Brackets are no marks here.
TEXTS = [
    "😀 The cafe\u0301's  [bank] lent\r\nthem money.\n\n"
    "They fished from the river's BANKS in 1900.",
    "",
    "And so it is.",
    " The cat ate a mouse",
]
WORDS = ["cafe\u0301", "bank", "lent", "money", "fished", "river", "BANKS", "cat", "ate", "mouse"]
SENTENCES = {sense: frame.format("at dawn") for (_, sense), frame in FRAMES.items()}


@pytest.fixture
def store(tmp_path):
    store = Store.create(tmp_path / "store", model="polyseme:fast", progress=False)
    store.index([row | {"sense": None} for row in corpus() if row["sense"] != "river"])
    return store


@pytest.fixture
def dictionary(tmp_path):
    return write_dictionary(tmp_path / "senses.csv")


def test_each_content_word_of_a_text_is_read_in_its_sentence(store, dictionary):
    view = store.view()
    found = view.disambiguate(texts=TEXTS, dictionary=dictionary)
    assert [TEXTS[row.text_index][row.start : row.end] for row in found] == WORDS
    assert [row.text[row.start : row.end] for row in found] == WORDS
    assert [row.sense for row in found if row.word == "bank"] == ["money", "river"]
    (alone,) = view.disambiguate(
        "They fished from the river's [BANKS] in 1900.", dictionary=dictionary
    )
    assert found[6].confidence == pytest.approx(alone.confidence, abs=0.01)
    assert not view.disambiguate(texts=[], dictionary=dictionary)
    with pytest.raises(InputError, match="Give either"):
        view.disambiguate("A [bank].", texts="A bank.")
    with pytest.raises(InputError, match="not valid Unicode"):
        view.disambiguate(texts="A \ud800 bank.", dictionary=dictionary)


def test_http_the_terminal_and_spacy_agree_on_a_text(store, dictionary):
    text = "The bank lent them money. The cat ate a mouse."
    expected = store.view().disambiguate(texts=text, dictionary=dictionary).to_dict()
    app = app_of(store)
    app.state.service.dictionary = dictionary
    assert post(app, "disambiguate", texts=[text]).json() == expected
    printed = run(f"disambiguate {store.path} --text '{text}' --dictionary {dictionary} --json")
    assert json.loads(printed.stdout) == expected

    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    EntryPoint("polyseme", project["entry-points"]["spacy_factories"]["polyseme"], "").load()
    nlp = spacy.blank("en")
    with pytest.raises(InputError, match="Name a store"):
        nlp.add_pipe("polyseme")
    nlp.add_pipe("polyseme", config={"store": str(store.path), "dictionary": str(dictionary)})
    tagged = [(token.i, token._.sense, token._.gloss) for token in nlp(text) if token._.sense]
    assert tagged == [(1, "money", DEFINITIONS["money"]), (10, "animal", DEFINITIONS["animal"])]


def test_definitions_are_encoded_once_and_again_when_edited(store, dictionary, monkeypatch):
    encoded = []

    def encode(handle, spec, targets, real=StoreHandle.encode):
        encoded.extend(target.text for target in targets)
        return real(handle, spec, targets)

    def ask(store=store):
        encoded.clear()
        return store.view().disambiguate(SENTENCES["money"], dictionary=dictionary)[0]

    monkeypatch.setattr(StoreHandle, "encode", encode)
    first = ask()
    assert (first.sense, len(encoded)) == ("money", 3)
    assert (ask(), len(encoded)) == (first, 1)

    swapped = dictionary.read_text().replace("bank,money", "bank,").replace("k,river", "k,money")
    dictionary.write_text(swapped.replace("bank,,", "bank,river,"))
    assert ask().sense == "river"
    dictionary.write_text(dictionary.read_text().replace(DEFINITIONS["money"], "a lender"))
    assert (ask().gloss, len(encoded)) == ("a lender", 2)

    monkeypatch.setattr("polyseme.api.handle._DEFINITIONS_KEPT", 1)
    forgetful = Store.open(store.path)
    assert ask(forgetful).sense == "river"
    forgetful.index([{"text": "A [bank].", "word": "bank"}])  # a commit forgets placed definitions
    assert (ask(forgetful).sense, len(encoded)) == ("river", 2)


def test_saved_senses_are_chosen_from(store, dictionary):
    view = store.view()

    def chosen(*senses, **options):
        found = view.disambiguate([SENTENCES[sense] for sense in senses], **options)
        return [(row.sense, row.source) for row in found]

    store.tag("bank", dictionary=dictionary)
    # No stored line is about a river, so only the saved definition can tell.
    assert chosen("money", "river") == [("money", "saved"), ("river", "saved")]
    view.name_senses("bank", {"money": "firm"})
    assert chosen("money") == [("firm", "saved")]
    assert chosen("money", dictionary=dictionary) == [("money", "definition")]

    clusters = view.explain("mouse")
    view.name_senses("mouse", {own.number: own.typical[0].id.split("-")[0] for own in clusters})
    assert chosen("animal", "device") == [("animal", "saved"), ("device", "saved")]
    store.label({"animal-0": "animal"})  # which alone would win every vote
    assert chosen("animal", "device") == [("animal", "saved"), ("device", "saved")]
    assert chosen("device", classifier="word") == [("animal", "knn")]


def test_a_search_by_id_passes_over_the_few_usages_that_await_their_vectors(tmp_path):
    store = Store.create(tmp_path / "store", model="polyseme:fast", progress=False)
    store.index([f"The bank lent money on day {day}." for day in range(60)])
    store.index(["A bank shut."], text_only=True)
    view = store.view()
    assert view.neighbors(id=view.usages("money")[0].id).unencoded == 3
    assert view.neighbors("A door [shut].")[0].word == "shut"
