"""Toy runs on two layers of a small real model."""

import json
import shutil
import weakref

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
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.models.locating import locate
from polyseme.encoder.models.shipped import WEIGHTS_FOLDER
from polyseme.errors import InputError, ModelError
from polyseme.readers.dictionaries.formats import read_dictionary
from polyseme.readers.records import Dialect
from polyseme.store.axes import Axes
from polyseme.train import examples, fitting, network
from polyseme.train.examples import Label, take_inventory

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
    checkpoint = out / "polyseme-unfinished" / "checkpoint.pt"
    content = bytearray(checkpoint.read_bytes())
    content[len(content) // 2] ^= 1
    checkpoint.write_bytes(content)
    with pytest.raises(InputError, match=r"checkpoint\.pt is damaged"):
        train(out, data)


@pytest.mark.parametrize(
    ("owner", "step", "error"),
    [
        (torch, "load", MemoryError()),
        (torch.optim.AdamW, "load_state_dict", torch.OutOfMemoryError("CUDA out of memory.")),
        (torch.optim.AdamW, "step", RuntimeError("DefaultCPUAllocator: can't allocate memory")),
    ],
)
def test_a_lack_of_memory_is_named_and_the_run_resumes_afterwards(
    stopped, tuned, data, tmp_path, monkeypatch, owner, step, error
):
    def fail(*arguments, **options):
        raise error

    out = shutil.copytree(stopped, tmp_path / "tuned")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fail)
        with pytest.raises(ModelError, match=r"does not fit in .*memory\. What was saved is whole"):
            train(out, data)
    train(out, data)
    assert files_of(out) == files_of(tuned)


def test_the_frozen_encoders_are_freed_before_tuning(data, tmp_path, monkeypatch):
    loaded = []
    alive = []

    def load_and_watch(*arguments):
        encoder = load_encoder(*arguments)
        loaded.append(weakref.ref(encoder))
        return encoder

    def stop(*arguments):
        alive.extend(encoder() is not None for encoder in loaded)
        raise KeyboardInterrupt

    monkeypatch.setattr(examples, "load_encoder", load_and_watch)
    monkeypatch.setattr(network, "load_model", stop)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "out", data)
    assert alive == [False, False]  # that of the usages, and that of the definitions


def test_tuning_allows_tf32_and_leaves_torch_as_it_was(data, tmp_path, monkeypatch):
    def setting():
        matmul = torch.backends.cuda.matmul
        return matmul.fp32_precision if torch.__version__ >= "2.9" else matmul.allow_tf32

    def stop(*arguments):
        raise KeyboardInterrupt(setting())

    before = setting()
    monkeypatch.setattr(fitting.Tuning, "run", stop)
    with pytest.raises(KeyboardInterrupt, match=r"tf32|True"):
        train(tmp_path / "out", data)
    assert setting() == before


def test_a_student_learns_its_teachers_axes_from_unlabelled_text(tuned, data, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("\n\n".join(row["text"] for row in corpus()))
    result = train_encoder(tmp_path / "student", text, teacher=tuned, **TOY | {"layers": 1})
    assert (result.measure, result.has_definition_tower) == ("cosine", True)

    vectors = []
    for model in (tuned, tmp_path / "student"):
        store = store_of(model, data, tmp_path / f"of-{model.name}", small=SenseAxes(axes=32))
        vectors.append(torch.tensor(exported(store, store.view().name)[1]))
    assert torch.cosine_similarity(*vectors).mean() > 0.9


def test_pairs_from_the_command_line(tmp_path):
    path = write_xlwic(tmp_path / "pairs.txt", pairs())
    line = ["train", str(tmp_path / "out"), str(path), "--layers", "1", "--epochs", "1", "--json"]
    printed = json.loads(CliRunner().invoke(main, line).stdout)
    assert printed["items"] + printed["held_out"] == len(pairs())
    assert (printed["item_name"], printed["has_definition_tower"]) == ("pairs", False)

    store = Store.create(tmp_path / "store", model=printed["path"], progress=False)
    unseen = write_xlwic(tmp_path / "unseen.txt", pairs(step=2))
    assert store.evaluate_wic(unseen, views=["sense:32"], metric="cosine")[1].score > 0.95


def test_labels_need_no_definitions(data, tmp_path):
    result = train(tmp_path / "out", data, dictionary=None, epochs=0)
    assert [(row.epoch, row.score) for row in result] == [(0, 1)]
    view = store_of(tmp_path / "out", data, tmp_path).view()
    with pytest.raises(ModelError, match=r"has no definition tower\. `polyseme train`"):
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
    with pytest.raises(InputError, match="seed"):
        train(out, data, seed=2**64)
    with pytest.raises(InputError, match="already holds a model"):
        train(tuned, data)
    with pytest.raises(InputError, match="is not empty"):
        train(tmp_path, data)
    monkeypatch.setattr(examples, "MOST_TARGETS", 50)
    with pytest.raises(InputError, match="at most 50 usages"):
        train(out, data)
    assert not out.exists()


def test_a_users_own_unfinished_folder_is_not_taken_for_a_run(data, tmp_path):
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "chapter.txt").write_text("It was a dark night.")
    with pytest.raises(InputError, match="is not empty: it holds unfinished"):
        train(tmp_path, data)


def test_models_that_differ_only_in_their_axes_have_different_revisions(data, tmp_path):
    revisions = set()
    for seed in (0, 1):
        train(tmp_path / str(seed), data, dictionary=None, epochs=0, seed=seed)
        revisions.add(locate(str(tmp_path / str(seed))).revision)
    assert len(revisions) == 2


def test_a_short_run_keeps_its_score_and_a_fall_is_pointed_out(tuned, data, tmp_path, caplog):
    text = tmp_path / "text.txt"
    text.write_text("\n\n".join(row["text"] for row in corpus()[::8]))
    result = train_encoder(tmp_path / "gentle", text, teacher=tuned, **TOY)
    assert result[-1].score > result[0].score - 0.02
    assert "lowered" not in caplog.text
    train_encoder(tmp_path / "rough", text, teacher=tuned, learning_rate=0.5, **TOY)
    assert "Tuning lowered the held-out cosine" in caplog.text


def test_a_nouns_definition_does_not_serve_a_verb(tmp_path):
    (tmp_path / "senses.csv").write_text("word,pos,sense,definition\nbat,n.,1,a club\n")
    dictionary = read_dictionary(tmp_path / "senses.csv")
    assert take_inventory([Label("bat", None, "1")], dictionary).definitions == ["bat: a club"]
    with pytest.raises(InputError, match=r"no definition of .*: 1 of bat \(VERB\)"):
        take_inventory([Label("bat", "VERB", "1")], dictionary)


def test_a_sense_with_only_examples_has_no_definition_to_learn(tmp_path):
    (tmp_path / "senses.csv").write_text(
        "word,sense,definition,example\nbat,1,a club,\nbat,2,,Bats fly.\n"
    )
    dictionary = read_dictionary(tmp_path / "senses.csv")
    assert take_inventory([Label("bat", None, "1")], dictionary).definitions == ["bat: a club"]
    with pytest.raises(InputError, match=r"no definition of .*: 2 of bat"):
        take_inventory([Label("bat", None, "2")], dictionary)


def test_homographs_are_told_apart_or_refused(tmp_path):
    (tmp_path / "senses.csv").write_text(
        "word,pos,sense,definition\nMarch,n,1,a month\nmarch,n,1,a walk\nmarch,v,1,to walk\n"
    )
    dictionary = read_dictionary(tmp_path / "senses.csv")
    inventory = take_inventory([Label("march", "NOUN", "1")], dictionary)
    assert inventory.definitions[inventory.senses[0]] == "march: a walk"
    with pytest.raises(InputError, match="several senses 1 of march"):
        take_inventory([Label("march", None, "1")], dictionary)


def test_a_tuned_base_keeps_its_axes_and_its_tower(tuned, tmp_path):
    few = write_jsonl(tmp_path / "few.jsonl", corpus()[:40])
    train_encoder(tmp_path / "out", few, model=tuned, epochs=0, progress=False)
    before, after = (Axes.load(model / "sense-axes.npz") for model in (tuned, tmp_path / "out"))
    assert np.corrcoef(before.matrix.ravel(), after.matrix.ravel())[0, 1] > 0.95
    towers = [(model / "definition-tower.npz").read_bytes() for model in (tuned, tmp_path / "out")]
    assert towers[0] == towers[1]


def test_another_models_tower_is_refused(tuned, data, tmp_path):
    copy = shutil.copytree(tuned, tmp_path / "copy")
    view = store_of(copy, data, tmp_path).view()
    shutil.copy(WEIGHTS_FOLDER / "fast-en-1/definition-tower.npz", copy)
    with pytest.raises(ModelError, match="is not as training left it"):
        view.disambiguate("A [bank]", classifier="definition", dictionary=data / "senses.csv")


def test_a_run_that_was_refused_can_start_again_with_more(tuned, data, tmp_path):
    (tmp_path / "one.txt").write_text("the bank and " * 10 + "the river.")
    settings = TOY | {"teacher": tuned, "epochs": 0}
    with pytest.raises(InputError, match="Give more sentences"):
        train_encoder(tmp_path / "out", tmp_path / "one.txt", **settings)
    assert train_encoder(tmp_path / "out", data / "usages.jsonl", **settings).items > 20


def test_pairs_in_a_folder_are_not_read_as_prose(tmp_path):
    write_xlwic(tmp_path / "pairs.txt", pairs())
    with pytest.raises(InputError, match=r"pairs\.txt holds pairs\. Name that file"):
        examples.read_training_examples([tmp_path], Dialect(), keep_unlabelled=True)


def test_pairs_are_read_in_the_named_encoding(tmp_path):
    lines = [f"лук\tN\t0\t3\t0\t3\tлук {n}\tлук и стрела\t{n % 2}\n" for n in range(20)]
    (tmp_path / "pairs.txt").write_text("".join(lines), encoding="cp1251")
    read = examples.read_training_examples(
        [tmp_path / "pairs.txt"], Dialect(encoding="cp1251"), False
    )
    assert read.targets[1].text == "лук и стрела"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_a_gpu(data, tmp_path):
    assert train(tmp_path / "out", data, device="cuda")[-1].score == 1
