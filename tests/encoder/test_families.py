"""Unusual architectures, against plain transformers on one unpadded sentence at a time."""

import json

import numpy as np
import pytest
import torch
import transformers
from support import corpus, write_jsonl

from polyseme import Store
from polyseme.encoder.base import Encoded
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.encoder.transformer.encoder import TransformerEncoder
from polyseme.errors import ModelError, StoreError
from polyseme.types import Target

TEXTS = ["the bank", "the bank of the river of money", "the bank of a", "the bank a of"]
TARGETS = [Target(text, ((4, 8),)) for text in TEXTS]
BERT = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 8}
BART = {"d_model": 16, "encoder_layers": 3, "decoder_layers": 1}
BART |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
T5 = {"d_model": 16, "num_layers": 3, "num_heads": 2, "d_kv": 8, "d_ff": 8}
OPT = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "ffn_dim": 8}
FAMILIES = {
    "XLNetModel": {"d_model": 16, "n_layer": 3, "n_head": 2, "d_inner": 8},
    "FNetModel": {"hidden_size": 16, "num_hidden_layers": 3, "intermediate_size": 8},
    "ConvBertModel": BERT | {"embedding_size": 16},
    "BartModel": BART,
    "MBartModel": BART,
    "FlaubertModel": {"emb_dim": 16, "n_layers": 3, "n_heads": 2, "pad_index": 0},
    "T5EncoderModel": T5,
    "MT5EncoderModel": T5,
    "T5Model": T5,
    "OPTModel": OPT | {"word_embed_proj_dim": 8},
    "XmodModel": BERT | {"default_language": "en_XX"},
}


def encoder(folder, precision="float32", **choices):
    return load_encoder(new_spec("en", Choices(str(folder), precision=precision, **choices)), "cpu")


def plain_vectors(class_name, folder, layers):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    model = getattr(transformers, class_name).from_pretrained(folder).eval()
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    vectors = []
    for text in TEXTS:
        with torch.no_grad():
            output = model(torch.tensor([tokenizer.encode(text)]), output_hidden_states=True)
        vectors.append(np.mean([output.hidden_states[layer][0, 2] for layer in layers], axis=0))
    return np.array(vectors)


@pytest.mark.parametrize("layers", [None, 1])
@pytest.mark.parametrize("class_name", FAMILIES)
def test_vectors_are_those_of_plain_transformers(tiny_model, class_name, layers):
    folder = tiny_model(class_name, **FAMILIES[class_name])
    default = (1, 2) if class_name == "OPTModel" else (1, 2, 3)
    vectors, found = encoder(folder, layers=layers).encode(TARGETS)
    expected = plain_vectors(class_name, folder, [layers] if layers else default)
    assert found.all()
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


def test_a_model_that_ignores_padding_still_runs_whole_batches(tiny_model):
    loaded = encoder(tiny_model("BartModel", **BART))
    sizes = []
    loaded._model._model.register_forward_hook(lambda _, __, out: sizes.append(len(out[0])))
    loaded.encode(TARGETS)
    assert sizes == [len(TARGETS)]


def test_a_layer_without_a_vector_for_each_piece_is_refused(tiny_model):
    folder = tiny_model("CanineModel", **BERT, num_hash_buckets=512)  # it pools four pieces to one
    with pytest.raises(ModelError, match="layer 2 does not give one vector"):
        encoder(folder, layers="2-3")


def test_xmod_without_a_language_is_told_how_to_get_one(tiny_model):
    with pytest.raises(ModelError, match=r'"default_language" in config\.json'):
        new_spec("en", Choices(str(tiny_model("XmodModel", **BERT))))


@pytest.mark.parametrize("outer_config", [True, False])
def test_an_old_sentence_transformers_folder_names_its_model(tiny_model, outer_config):
    inner = tiny_model(folder="old/0_Transformer")
    if outer_config:
        (inner.parent / "config.json").write_text('{"__version__": "0.3.9"}')
    with pytest.raises(ModelError) as refusal:
        encoder(inner.parent)
    assert str(refusal.value).endswith(f"`model={str(inner)!r}`")


def scale_weights(folder, class_name, factors):
    model = getattr(transformers, class_name).from_pretrained(folder)
    for name, weights in model.named_parameters():
        for ending, factor in factors.items():
            if name.endswith(ending):
                weights.data *= factor
    model.save_pretrained(folder)
    return folder


def test_float16_leaves_in_float32_what_the_model_says_would_overflow(tiny_model):
    folder = scale_weights(tiny_model("T5Model", **T5), "T5Model", {"wo.weight": 1e6})
    vectors, _ = encoder(folder, "float16", layers=3).encode(TARGETS)
    np.testing.assert_allclose(vectors, plain_vectors("T5Model", folder, [3]), atol=0.03)


def test_an_overflow_in_float16_names_the_precision(tiny_model):
    folder = scale_weights(tiny_model(), "BertModel", {"output.dense.weight": 1e7})
    with pytest.raises(ModelError, match="`precision='bfloat16'` or float32"):
        encoder(folder, "float16").encode(TARGETS)


@pytest.mark.parametrize("content", ['{"hidden_size": 8', "[1]", json.dumps({"hidden_size": 8})])
def test_a_bad_config_is_named(tmp_path, content):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(ModelError, match=r"config\.json"):
        encoder(tmp_path)


def test_verify_finds_an_xlnet_store_of_zeros(tiny_model, tmp_path, monkeypatch):
    def as_first_released(self, targets, advance=None):
        return Encoded(np.zeros((len(targets), 16), np.float32), np.ones(len(targets), bool))

    model = tiny_model("XLNetModel", **FAMILIES["XLNetModel"])
    store = Store.create(tmp_path / "store", model=model, precision="float32")
    with monkeypatch.context() as patch:
        patch.setattr(TransformerEncoder, "encode", as_first_released)
        store.index(write_jsonl(tmp_path / "first.jsonl", corpus()[:3]))
    (damage,) = store.verify()
    assert (damage.problem, damage.usages) == ("all zeros", 0)
    with pytest.raises(StoreError, match="into a new store"):
        store.repair()
    assert store.info().usages == 3
