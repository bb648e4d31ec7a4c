"""Disambiguation by definition, with the tower that is bundled for bert-base-uncased."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.special import softmax
from support import (
    DEFINITIONS,
    FRAMES,
    MODEL,
    corpus,
    exported,
    write_dictionary,
    write_jsonl,
    write_raganato,
)
from transformers import AutoModel, AutoTokenizer

from polyseme import PCA, Store
from polyseme.cli import main
from polyseme.compress import sense_axes
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, ModelError
from polyseme.store.axes import Axes, Tower

SMALL = "sense32-int8"  # the view that a new store gets
SENTENCES = [frame.format("at dawn") for frame in FRAMES.values()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("definitions")
    write_dictionary(folder / "senses.csv")
    write_jsonl(folder / "usages.jsonl", [row | {"sense": None} for row in corpus()[::4]])
    return folder


@pytest.fixture(scope="module")
def unlabelled(folder):
    store = Store.create(folder / "store", model="google-bert/bert-base-uncased", progress=False)
    store.index(folder / "usages.jsonl")
    store.compress(PCA(axes=4), name="other")
    return store


def by_definition(view, folder, *sentence, **options):
    options = {"dictionary": folder / "senses.csv"} | options
    return view.disambiguate(*sentence, classifier="definition", **options)


@pytest.mark.parametrize("view", ["full", SMALL])
def test_senses_are_found_without_any_label(unlabelled, folder, view):
    found = by_definition(unlabelled.view(view), folder, input=folder / "usages.jsonl")
    assert found.view == view
    right = [row.sense == gold["sense"] for row, gold in zip(found, corpus()[::4], strict=True)]
    assert np.mean(right) > 0.85  # each word's first sense would get 0.57
    assert [row.gloss for row in found] == [DEFINITIONS[row.sense] for row in found]
    assert {row.source for row in found} == {"definition"}


@torch.no_grad()
def test_confidence_against_plain_transformers(unlabelled, folder):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModel.from_pretrained(MODEL)
    encoded = []
    for sense in ("river", "money"):
        inputs = tokenizer(f"bank: {DEFINITIONS[sense]}", return_tensors="pt")
        encoded.append(model(**inputs).last_hidden_state[0, 1:-1].mean(dim=0).numpy())
    with np.load(sense_axes.TOWERS_FOLDER / "bert-base-uncased.npz") as tower:
        hidden = np.maximum(encoded @ tower["hidden"] + tower["hidden_bias"], 0)
        placed = encoded @ tower["linear"] + hidden @ tower["output"] + tower["bias"]

    rows, vectors = exported(unlabelled, SMALL)
    found = by_definition(unlabelled.view(SMALL), folder, input=folder / "usages.jsonl")
    confidences = {row.id: row.confidence for row in found}
    for row, vector in zip(rows, vectors, strict=True):
        if row["word"] == "bank":
            shares = softmax(10 * (1 - cdist([vector], placed[:, :32], "cosine")))
            assert confidences[row["id"]] == pytest.approx(shares.max(), abs=0.01)


def test_forms_find_their_lemmas_and_an_unknown_word_gets_no_sense(unlabelled, folder):
    sentence = "Two [banks] refused the loan to the [baker]."
    banks, baker = by_definition(unlabelled.view("other"), folder, sentence)
    assert (banks.word, banks.sense) == ("bank", "money")
    assert (baker.sense, baker.source) == (None, "none")


def test_only_senses_of_the_given_word_class_compete(unlabelled, tmp_path, caplog):
    (tmp_path / "senses.csv").write_text(
        "word,pos,sense,definition\nduck,n,1,a water bird\nduck,v,2,to lower the head quickly\n"
    )
    sentence = "A [duck] swam across the pond."
    assert by_definition(unlabelled.view(), tmp_path, sentence)[0].sense == "1"
    (as_verb,) = by_definition(unlabelled.view(), tmp_path, sentence, pos="VERB")
    assert (as_verb.sense, as_verb.confidence) == ("2", 1)
    assert by_definition(unlabelled.view(), tmp_path, sentence, pos="ADJ")[0].sense is None
    assert "has 'duck' as NOUN, VERB, but not as ADJ" in caplog.text


def test_a_class_that_is_unclear_hides_no_sense(unlabelled, tmp_path, caplog):
    (tmp_path / "senses.csv").write_text(
        "word,pos,sense,definition\nduck,v.,1,to avoid a duty\n"
        "duck,n. & v.,2,to lower the head quickly\nswim,n.,1,a time in the water\n"
    )
    sentence = "She [ducked] under the low beam while [swimming]."
    assert [row.sense for row in by_definition(unlabelled.view(), tmp_path, sentence)] == [
        "2",
        None,
    ]
    assert "has 'swim' as NOUN, but not as VERB" in caplog.text


def test_wordnet_does_not_hide_the_words_that_it_lacks(unlabelled, wordnet, tmp_path):
    (tmp_path / "senses.csv").write_text("word,sense,definition\nselfie,1,a photo of oneself\n")
    (found,) = by_definition(unlabelled.view(), tmp_path, "She took [selfies].", wordnet=wordnet)
    assert (found.word, found.sense) == ("selfie", "1")


def test_a_view_of_other_axes_gives_way_to_the_full_vector(unlabelled, folder):
    found = by_definition(unlabelled.view("other"), folder, SENTENCES[0])
    assert found == by_definition(unlabelled.view("full"), folder, SENTENCES[0])


def test_evaluation_scores_the_views_that_lie_in_the_axes(unlabelled, folder, tmp_path):
    instances = [
        (sentence, word, "NOUN", sense)
        for sentence, (word, sense) in zip(SENTENCES, FRAMES, strict=True)
    ]
    instances += [("A [zork] came", "zork", "NOUN", "z"), ("A [bank] came", "bank", "NOUN", "z")]
    data = write_raganato(tmp_path, "test", instances)
    line = ["evaluate", "wsd", unlabelled.path, data, "--classifier", "definition", "--json"]
    line += ["--dictionary", folder / "senses.csv", "--report", tmp_path / "report.html"]
    printed = json.loads(CliRunner().invoke(main, list(map(str, line))).stdout)
    rows = {row["view"]: row for row in printed["rows"]}
    assert list(rows) == ["full", SMALL, *(f"sense:{n}:int8" for n in (16, 32, 64, 128))]
    assert (rows[SMALL]["precision"], rows[SMALL]["recall"]) == (7 / 8, 7 / 9)
    assert printed["notes"] == [
        "The dictionary lacks the word of 1 instance.",
        "The dictionary has the word of 1 instance, but no sense with the gold's label.",
    ]

    for view in ("other", "pca:4"):
        with pytest.raises(InputError, match=f"{view} is no view of those"):
            unlabelled.evaluate_wsd(
                data, classifier="definition", dictionary=folder / "senses.csv", views=[view]
            )


def test_evaluation_keeps_the_names_of_senses_that_are_numbered_alike(unlabelled, tmp_path):
    (tmp_path / "senses.csv").write_text(
        "word,pos,sense,definition\nduck,n,1,a water bird\nduck,v,1,to lower the head quickly\n"
    )
    data = write_raganato(tmp_path, "test", [("A [duck] swam", "duck", "NOUN", "1")])
    scores = unlabelled.evaluate_wsd(
        data, classifier="definition", dictionary=tmp_path / "senses.csv", views=[SMALL]
    )
    assert {row.score for row in scores} == {1}


def test_what_definitions_need_is_named(unlabelled, shared_store, folder):
    view = unlabelled.view()
    with pytest.raises(InputError, match="no definitions to choose from"):
        by_definition(view, folder, SENTENCES[0], dictionary=None)
    with pytest.raises(InputError, match="compared by cosine"):
        by_definition(view, folder, SENTENCES[0], metric="euclidean")
    with pytest.raises(InputError, match="needs `classifier='definition'`"):
        view.disambiguate(SENTENCES[0], dictionary=folder / "senses.csv", classifier="word")
    with pytest.raises(ModelError, match=r"no definition tower for .*MiniLM.*`polyseme train`"):
        by_definition(shared_store.view(), folder, SENTENCES[0])


@pytest.mark.parametrize("model", ["bert-base-uncased", "xlm-roberta-base"])
def test_the_bundled_tower_ends_in_the_bundled_axes(model):
    axes = Axes.load(sense_axes.AXES_FOLDER / f"{model}.npz")
    tower = sense_axes.bundled_tower(axes.encoder)
    assert tower.project(np.ones((1, tower.encoder.axes), np.float32)).shape == (1, len(axes))


@torch.inference_mode()
def test_a_tower_may_add_the_vector_of_the_defined_words(tmp_path):
    plain = Tower.load(sense_axes.TOWERS_FOLDER / "bert-base-uncased.npz")
    headword = np.random.default_rng(0).normal(size=plain.linear.shape).astype(np.float16)
    replace(plain, headword=headword).save(tmp_path / "tower.npz")
    texts = {"bank: sloping land: a shore": 1, "sofa, couch: a long seat": 3}  # pieces of the words

    def encode(spec, targets):
        return load_encoder(replace(spec, precision="float32"), "cpu").encode(targets)

    placed = Tower.load(tmp_path / "tower.npz").place(list(texts), encode)
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    for found, (text, pieces) in zip(placed, texts.items(), strict=True):
        states = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 1:-1].numpy()
        expected = plain.project(states.mean(axis=0)) + states[:pieces].mean(axis=0) @ headword
        np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_damaged_tower_is_named(tmp_path):
    content = (sense_axes.TOWERS_FOLDER / "bert-base-uncased.npz").read_bytes()
    (tmp_path / "tower.npz").write_bytes(content[:-100])
    with pytest.raises(ModelError, match=r"Can't read the definition tower .*tower\.npz"):
        Tower.load(tmp_path / "tower.npz")
