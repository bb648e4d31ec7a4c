from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from support import MODEL, corpus, exported, write_jsonl
from transformers import AutoModel, AutoTokenizer

from polyseme import SenseAxes, Store
from polyseme.cli import main
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.errors import ModelError
from polyseme.store.writer import create_store
from polyseme.types import EncoderSpec, Target


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """A model that has XL-LEXEME's name and its two marker pieces."""
    folder = tmp_path_factory.mktemp("models") / "xl-lexeme"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModel.from_pretrained(MODEL)
    tokenizer.add_tokens(["<t>", "</t>"])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


def encoder(model, **choices):
    return load_encoder(new_spec("en", Choices(model, precision="float32", **choices)), "cpu")


def tokens(marking, left, word, right):
    target = Target(left + word + right, ((len(left), len(left + word)),))
    (window,) = marking._splitter.windows([target])
    return " ".join(map(marking._splitter._backend.id_to_token, window.ids))


def test_xl_lexeme_chooses_markers_and_the_last_layer(stand_in):
    marking = encoder(stand_in)
    assert (marking.spec.pooling, marking.spec.layers) == ("marker", (6,))
    assert (
        tokens(marking, "a river", "bank", "s <t>") == "[CLS] a river <t> bank </t> s < t > [SEP]"
    )
    assert encoder(stand_in, pooling="span").spec.pooling == "span"


@pytest.mark.parametrize(
    ("left", "right", "kept"), [(200, 200, (61, 61)), (200, 3, (61, 3)), (100, 23, (100, 23))]
)
def test_each_side_is_cut_to_half_on_overflow(stand_in, left, right, kept):
    found = tokens(encoder(stand_in), "x " + "a " * (left - 1), "bank", " b" * (right - 1) + " y")
    before, after = found.split("<t> bank </t>")
    assert (len(before.split()) - 1, len(after.split()) - 1) == kept
    assert ("x" in before, "y" in after) == (left == kept[0], right == kept[1])


def test_the_vector_is_the_mean_of_every_piece():
    text = "The bank sued the river bank."
    marked = ["The <t> bank </t> sued the river bank.", "The bank sued the river <t> bank </t>."]
    targets = [Target(text, ((4, 8),)), Target(text, ((24, 28),)), Target("a \u200b", ((2, 3),))]
    vectors, found = encoder(MODEL, pooling="marker").encode(targets)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModel.from_pretrained(MODEL)
    with torch.no_grad():
        expected = [model(**tokenizer(m, return_tensors="pt"))[0][0].mean(0) for m in marked]
    assert found.tolist() == [True, True, False]
    np.testing.assert_allclose(vectors[:2], torch.stack(expected), atol=2e-5)


def test_any_model_with_the_two_pieces_gets_markers(tiny_model):
    copy = encoder(str(tiny_model(folder="xl-lexeme-ft", added=["<t>", "</t>"])))
    assert (copy.spec.pooling, copy.spec.layers) == ("marker", (2,))
    assert encoder(str(tiny_model(added=["<t>"]))).spec.pooling == "span"


@pytest.mark.parametrize("is_older_store", [False, True])
def test_the_length_is_the_models_unless_the_store_began_with_128(tiny_model, is_older_store):
    folder = tiny_model(added=["<t>", "</t>"])
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 41}')
    path = Store.create(folder.with_name("store"), model=folder, pooling="marker").path
    stored = msgspec.to_builtins(Store.open(path).info().encoder)
    if is_older_store:
        stored.pop("max_pieces", None)
    marking = load_encoder(msgspec.convert(stored, EncoderSpec), "cpu")
    pieces = tokens(marking, "a " * 200, "bank", " a" * 200).split()
    assert len(pieces) == (127 if is_older_store else 41)


@pytest.fixture
def older_store(tiny_model, tmp_path):
    """A store that reads 128 pieces, although its model was trained on 12."""
    folder = tiny_model(added=["<t>", "</t>"])
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 12}')
    spec = new_spec("en", Choices(str(folder), precision="float32"))
    create_store(tmp_path / "older", replace(spec, max_pieces=None), "en")
    store = Store.open(tmp_path / "older", progress=False)
    store.index(write_jsonl(tmp_path / "usages.jsonl", corpus()[:4]))
    store.view().export(tmp_path / "export.parquet")
    return store


def index_the_export(folder):
    result = CliRunner().invoke(main, ["index", f"{folder}/copy", f"{folder}/export.parquet"])
    assert result.exit_code == 0, result.output
    return Store.open(folder / "copy"), result.output


def test_a_store_made_from_an_export_keeps_its_length_and_vectors(older_store, tmp_path):
    copy, _ = index_the_export(tmp_path)
    assert copy.info().encoder == older_store.info().encoder
    np.testing.assert_array_equal(exported(copy)[1], exported(older_store)[1])


def test_an_export_of_a_changed_model_says_that_it_is_encoded_again(
    older_store, tiny_model, tmp_path, caplog
):
    tiny_model(added=["<t>", "</t>"], seed=1)
    copy, output = index_the_export(tmp_path)
    assert "has changed since the export" in output + caplog.text
    assert copy.info().encoder.max_pieces == 12


def test_axes_of_another_length_are_refused(older_store, tmp_path):
    newer = Store.create(tmp_path / "newer", model=older_store.info().encoder.model)
    small = SenseAxes(axes=2, axes_from=str(older_store.path))
    with pytest.raises(ModelError, match=r"max_pieces 128\).*max_pieces 12\)"):
        newer.index(tmp_path / "usages.jsonl", small=small)
