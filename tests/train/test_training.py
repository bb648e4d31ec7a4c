"""Toy runs on two layers of a small real model."""

import json
import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from support import (
    DEFINITIONS,
    MODEL,
    corpus,
    exported,
    files_of,
    pairs,
    write_dictionary,
    write_jsonl,
    write_xlwic,
)
from transformers import AutoModel, AutoTokenizer

from polyseme import SenseAxes, Store, train_encoder
from polyseme.cli import main
from polyseme.errors import InputError, ModelError
from polyseme.store.axes import Axes
from polyseme.train import examples, fitting, network

TOY = {"layers": 2, "epochs": 2, "progress": False}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    write_jsonl(folder / "usages.jsonl", corpus())
    write_dictionary(folder / "senses.csv")
    return folder


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "_PIECES_PER_BATCH", 300)
        yield


def train(out, data, **changes):
    settings = TOY | {"dictionary": data / "senses.csv"} | changes
    return train_encoder(out, data / "usages.jsonl", **settings)


@pytest.fixture(scope="module")
def tuned(data):
    train(data / "tuned", data)
    return data / "tuned"


def store_of(model, data, folder, **settings):
    store = Store.create(folder / "store", model=str(model), precision="float32", progress=False)
    store.index(data / "usages.jsonl", **settings)
    return store


def test_the_layers_are_tuned_and_plain_transformers_gives_the_stored_vectors(
    tuned, data, tmp_path
):
    model = AutoModel.from_pretrained(tuned)
    before = AutoModel.from_pretrained(MODEL).state_dict()
    changed = {name for name, now in model.state_dict().items() if not now.equal(before[name])}
    assert "encoder.layer.1.output.dense.weight" in changed
    assert "encoder.layer.2.output.dense.weight" not in changed
    assert "embeddings.word_embeddings.weight" not in changed

    rows, vectors = exported(store_of(tuned, data, tmp_path))
    inputs = AutoTokenizer.from_pretrained(tuned)(rows[0]["text"], return_tensors="pt")
    with torch.no_grad():
        states = model(**inputs, output_hidden_states=True).hidden_states[2][0]
    np.testing.assert_allclose(
        vectors[0], states[inputs.char_to_token(rows[0]["start"])], atol=0.01
    )


def test_a_small_store_of_the_model_disambiguates_by_definition(tuned, data, tmp_path):
    moved = shutil.copytree(tuned, tmp_path / "moved")
    store = store_of(moved, data, tmp_path, small=SenseAxes(axes=32, dtype="int8"))
    found = store.view().disambiguate(
        input=data / "usages.jsonl", classifier="definition", dictionary=data / "senses.csv"
    )
    assert store.view().info().bytes_per_vector == 32
    assert [row.sense for row in found] == [row["sense"] for row in corpus()]
    assert found[0].gloss == DEFINITIONS["river"]


def test_a_labelled_store_takes_the_models_own_axes(tuned, data, tmp_path):
    store = store_of(tuned, data, tmp_path)
    view = store.compress(SenseAxes(axes=32))
    axes = Axes.load(tuned / "sense-axes.npz")
    expected = (exported(store)[1] - axes.mean) @ axes.matrix[:, :32]
    np.testing.assert_allclose(exported(store, view.name)[1], expected, rtol=0.01, atol=0.01)


def stop_at_step(monkeypatch, step):
    learn = fitting.Tuning._learn

    def interrupted(tuning, batch):
        if tuning.done == step:
            raise KeyboardInterrupt
        learn(tuning, batch)

    monkeypatch.setattr(fitting.Tuning, "_learn", interrupted)
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_CHECKPOINTS", 0)


@pytest.fixture(scope="module")
def stopped(data):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at_step(patch, 2)
        train(data / "stopped", data)
    return data / "stopped"


def test_a_resumed_run_gives_the_same_model_as_an_unbroken_one(
    stopped, tuned, data, tmp_path, capsys
):
    out = shutil.copytree(stopped, tmp_path / "tuned")
    train(out, data, progress=True)
    assert "Resuming after 2 steps" in capsys.readouterr().err
    assert files_of(out) == files_of(tuned)


@pytest.mark.parametrize("change", [{"seed": 1}, {"epochs": 3}, {"dictionary": None}])
def test_a_run_resumes_only_with_its_own_settings(stopped, data, change):
    before = files_of(stopped)
    with pytest.raises(InputError, match=f"began with another `{next(iter(change))}`"):
        train(stopped, data, **change)
    assert files_of(stopped) == before


def test_a_run_resumes_only_with_its_own_base(stopped, tuned, data):
    with pytest.raises(InputError, match="began with another `model`"):
        train(stopped, data, model=tuned)


def test_a_flipped_bit_in_a_checkpoint_is_noticed(stopped, data, tmp_path):
    out = shutil.copytree(stopped, tmp_path / "out")
    checkpoint = out / "unfinished" / "checkpoint.pt"
    content = bytearray(checkpoint.read_bytes())
    content[len(content) // 2] ^= 1
    checkpoint.write_bytes(content)
    with pytest.raises(InputError, match=r"checkpoint\.pt is damaged"):
        train(out, data)


def test_a_student_learns_its_teachers_axes_from_unlabelled_text(tuned, data, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("\n\n".join(row["text"] for row in corpus()))
    result = train_encoder(tmp_path / "student", text, teacher=tuned, **TOY | {"layers": 1})
    assert (result.measure, result.has_tower) == ("cosine to the teacher", True)

    vectors = []
    for model in (tuned, tmp_path / "student"):
        store = store_of(model, data, tmp_path / f"of-{model.name}", small=SenseAxes(axes=32))
        vectors.append(torch.tensor(exported(store, store.view().name)[1]))
    assert torch.cosine_similarity(*vectors).mean() > 0.9


def test_pairs_from_the_command_line(tmp_path):
    path = write_xlwic(tmp_path / "pairs.txt", pairs())
    line = ["train", str(tmp_path / "out"), str(path), "--layers", "1", "--epochs", "1", "--json"]
    printed = json.loads(CliRunner().invoke(main, line).stdout)
    assert printed["examples"] + printed["held_out"] == len(pairs())
    assert (printed["example_name"], printed["has_tower"]) == ("pairs", False)

    store = Store.create(tmp_path / "store", model=printed["path"], progress=False)
    unseen = write_xlwic(tmp_path / "unseen.txt", pairs(step=2))
    assert store.evaluate_wic(unseen, views=["sense:32"], metric="cosine")[1].score > 0.95


def test_labels_need_no_definitions(data, tmp_path):
    result = train(tmp_path / "out", data, dictionary=None, epochs=0)
    assert [(row.epoch, row.score) for row in result] == [(0, 1)]
    view = store_of(tmp_path / "out", data, tmp_path).view()
    with pytest.raises(ModelError, match="has no definition tower"):
        view.disambiguate("A [bank]", classifier="definition", dictionary=data / "senses.csv")


def test_bad_input_is_refused_before_anything_is_written(data, tuned, tmp_path, monkeypatch):
    out = tmp_path / "out"
    few = write_jsonl(tmp_path / "few.jsonl", corpus()[5:18])
    with pytest.raises(InputError, match=r"needs 20 labelled usages .* the input has 13"):
        train_encoder(out, few)
    (tmp_path / "one.csv").write_text("word,sense,definition\nbank,river,a shore\n")
    with pytest.raises(InputError, match=r"no definition of 6 senses in the input: money of bank"):
        train(out, data, dictionary=tmp_path / "one.csv")
    with pytest.raises(InputError, match=r"pairs\.txt holds pairs, and .*few\.jsonl does not"):
        train_encoder(out, few, write_xlwic(tmp_path / "pairs.txt", pairs()))
    with pytest.raises(ModelError, match="has no sense axes to teach"):
        train(out, data, teacher=MODEL)
    with pytest.raises(InputError, match="already holds a model"):
        train(tuned, data)
    with pytest.raises(InputError, match="is not empty"):
        train(tmp_path, data)
    monkeypatch.setattr(examples, "MOST_TARGETS", 50)
    with pytest.raises(InputError, match="at most 50 usages"):
        train(out, data)
    assert not out.exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_a_gpu(data, tmp_path):
    assert train(tmp_path / "out", data, device="cuda")[-1].score == 1
