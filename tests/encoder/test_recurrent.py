import json
import pickle
import re
import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from support import corpus, write_jsonl

from polyseme import PolysemeError, Store
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.models import flair_file
from polyseme.encoder.recurrent import token_spans
from polyseme.encoder.spec import Choices, new_spec
from polyseme.types import Target

FLAIR = Path(__file__).with_name("flair_tiny")
ELMO = Path(__file__).parents[3] / "shared/data/elmo_tiny"


def encode_tokens(model, texts, **choices):
    targets = [Target(text, (m.span(),)) for text in texts for m in re.finditer(r"\S+", text)]
    encoder = load_encoder(new_spec("en", Choices(str(model), **choices)), "cpu")
    return encoder.encode(targets).vectors


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (
            "\"Dr. Ash's (old) bank,\" I didn't say.",
            "\" Dr. Ash 's ( old ) bank , \" I did n't say .",
        ),
        ("To the bank. Then home.", "To the bank . Then home ."),
        ("`` The U.S. did n't -- it 's 3,000 . ''", "`` The U.S. did n't -- it 's 3,000 . ''"),
    ],
)
def test_tokens(text, tokens):
    assert [text[start:end] for start, end in token_spans(text)] == tokens.split()


def test_flair_matches_the_flair_package():
    expected = json.loads((FLAIR / "expected.json").read_text())
    vectors = np.concatenate(list(expected.values()))
    np.testing.assert_allclose(encode_tokens(FLAIR, expected), vectors, atol=1e-5)
    np.testing.assert_allclose(
        encode_tokens(FLAIR / "forward.pt", expected), vectors[:, :8], atol=1e-5
    )


def test_flair_needs_no_private_function_of_torch(monkeypatch):
    expected = flair_file.read_flair_file(FLAIR / "forward.pt").weights
    monkeypatch.delattr(torch._utils, "_rebuild_tensor_v2")
    reader = runpy.run_path(flair_file.__file__)["read_flair_file"]
    torch.testing.assert_close(reader(FLAIR / "forward.pt").weights, expected)


class MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("layout", ["zip", "legacy", "bare"])
def test_a_flair_file_runs_no_code(tmp_path, layout):
    payload = {"state_dict": MakesAFile(tmp_path / "ran")}
    path = tmp_path / "lm.pt"
    if layout == "bare":
        path.write_bytes(pickle.dumps(payload))
    else:
        torch.save(payload, path, pickle_protocol=4, _use_new_zipfile_serialization=layout == "zip")
    with pytest.raises(PolysemeError, match=r"asks to run _?io\.open"):
        Store.create(tmp_path / "store", model=path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not ELMO.exists(), reason="needs AllenNLP's tiny ELMo")
def test_elmo_matches_its_published_output():
    """The published run carried its state on, so only the first of each list starts from zero."""
    texts = [sentences[0] for sentences in json.loads((ELMO / "sentences.json").read_text())]
    expected = []
    for number in range(len(texts)):
        with h5py.File(ELMO / f"lm_embeddings_{number}.hdf5") as file:
            expected.append(np.concatenate(file["0"][()], axis=1))
    np.testing.assert_allclose(
        encode_tokens(ELMO, texts, layers=2), np.concatenate(expected), atol=1e-4
    )


def test_elmo_layers_and_batching(random_elmo):
    texts = ["the bank of an extraordinarily long river", "bank"]
    together = encode_tokens(random_elmo, texts, layers="0-2", combine="concat")
    alone = np.concatenate([encode_tokens(random_elmo, [text]) for text in texts])
    np.testing.assert_allclose((together[:, 6:12] + together[:, 12:]) / 2, alone, atol=1e-5)
    np.testing.assert_allclose(together[1, :6], together[-1, :6], atol=1e-6)  # layer 0: no context
    assert np.abs(alone[1] - alone[-1]).max() > 0.01


@pytest.mark.parametrize("family", ["elmo", "flair"])
def test_a_store_with_a_recurrent_encoder(tmp_path, random_elmo, family):
    store = Store.create(tmp_path / "store", model=random_elmo if family == "elmo" else FLAIR)
    store.index(write_jsonl(tmp_path / "u.jsonl", corpus()))
    nearest = store.view().neighbors("She baked a loaf of [bread] for supper at dawn.")[0]
    assert (nearest.word, nearest.distance) == ("bread", pytest.approx(0, abs=1e-5))
    assert store.info().encoder.precision == "float32"
