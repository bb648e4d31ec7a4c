"""The packed int8 path against the same model in float32."""

import numpy as np
import pytest
import torch
import transformers
from support import MODEL, corpus

from polyseme import PolysemeError
from polyseme.encoder import precision as int8
from polyseme.encoder import precision as precision_module
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.encoder.transformer.encoder import TransformerEncoder
from polyseme.types import Target

TARGETS = [Target(row["text"], ((row["start"], row["end"]),)) for row in corpus()[::3]]
TARGETS += [Target(TARGETS[0].text, ((0, 2), (10, 15))), Target("word " * 700, ((2000, 2004),))]
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}

needs_kernels = pytest.mark.skipif(not int8.has_int8_kernels(), reason="needs the int8 kernels")


def encoder(precision, model=MODEL, **choices):
    return load_encoder(new_spec("en", Choices(str(model), precision=precision, **choices)), "cpu")


def cosines(first, second):
    return torch.cosine_similarity(torch.tensor(first), torch.tensor(second)).numpy()


def saved(config, folder):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    "choices",
    [{}, {"layers": 0}, {"layers": "0,3", "combine": "concat"}, {"pooling": "marker"}],
)
def test_int8_is_close_to_float32(choices):
    exact = encoder("float32", **choices).encode(TARGETS).vectors
    fast = encoder("int8", **choices).encode(TARGETS).vectors
    assert cosines(exact, fast).min() > 0.995
    assert np.linalg.norm(fast, axis=1) == pytest.approx(np.linalg.norm(exact, axis=1), rel=0.03)


def test_roberta_keeps_its_own_positions(tmp_path):
    model = saved(transformers.RobertaConfig(vocab_size=30522, **SIZES), tmp_path)
    exact = encoder("float32", model).encode(TARGETS).vectors
    fast = encoder("int8", model).encode(TARGETS).vectors
    assert cosines(exact, fast).min() > 0.999


def test_a_vector_does_not_depend_on_its_batch():
    together = encoder("int8").encode(TARGETS).vectors
    alone = np.concatenate([encoder("int8").encode([target]).vectors for target in TARGETS])
    assert cosines(together, alone).min() > 0.9995


@needs_kernels
def test_vectors_do_not_depend_on_the_number_of_threads():
    spec = encoder("int8").spec
    threads = torch.get_num_threads()
    found = []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            found.append(TransformerEncoder(spec, "cpu").encode(TARGETS).vectors)
    finally:
        torch.set_num_threads(threads)
    assert np.median(np.abs(found[0] - found[1])) < 1e-6


@needs_kernels
def test_an_outlier_channel_is_smoothed():
    torch.manual_seed(0)
    weight = torch.randn(24, 40)
    bias = torch.randn(24)
    inputs = torch.randn(9, 40)
    inputs[:, 3] = 50 + 20 * inputs[:, 3]  # an outlying channel, as transformers have
    outputs = int8.Int8Linear(weight, bias, inputs)(inputs)
    assert (outputs - (inputs @ weight.T + bias)).abs().mean() < 0.15


@needs_kernels
@pytest.mark.parametrize("tokens", [1, 2, 7, 600])
@pytest.mark.parametrize(("outputs", "width"), [(3, 2), (24, 41), (768, 3072), (2304, 768)])
def test_products_are_exact_where_16_bits_would_overflow(monkeypatch, tokens, outputs, width):
    monkeypatch.setattr(int8, "_pairs_can_overflow", lambda: True)
    torch.manual_seed(0)
    weight = torch.randint(-127, 128, (outputs, width)).float()
    weight[:, 0] = 127  # so that every scale is 1
    weight[0] = 127
    weight[1] = -127
    weight[2, 1:] = 0
    quantised = torch.randint(200, 256, (tokens, width), dtype=torch.uint8)
    product = int8.Int8Linear(weight, torch.zeros(outputs))._multiply(quantised)
    exact = (quantised.double() - 128) @ weight.double().T
    torch.testing.assert_close(product.double(), exact, atol=0.5, rtol=1e-5)


@needs_kernels
def test_auto_takes_int8_only_where_it_is_fast_and_possible(tmp_path, monkeypatch, new_process):
    other = saved(transformers.DistilBertConfig(dim=16, n_layers=1, n_heads=2), tmp_path)
    assert encoder("auto").spec.precision == "int8"
    assert encoder("auto", other).spec.precision != "int8"
    with pytest.raises(PolysemeError, match="built like BERT"):
        encoder("int8", other)
    with monkeypatch.context() as patch:
        patch.setattr(encoder("int8")._model, "cosine_to_float32", 0.9)
        new_process()
        assert encoder("auto").spec.precision != "int8"
    monkeypatch.setattr(precision_module, "has_int8_kernels", lambda: False)
    new_process()
    assert encoder("auto").spec.precision != "int8"
