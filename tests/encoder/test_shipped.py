"""The tuned models in the package. The sentences are model-written and model-labelled."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file
from support import FRAMES, MODEL, corpus, exported, usage, write_dictionary, write_jsonl
from transformers import AutoModel, AutoTokenizer

from polyseme import SenseAxes, Store, train_encoder
from polyseme.cli import main
from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.models import shipped
from polyseme.encoder.models.locating import locate
from polyseme.encoder.spec import Choices, new_spec
from polyseme.encoder.transformer.loading import add_differences
from polyseme.errors import ModelError
from polyseme.query.senses.calibration import CALIBRATIONS

SENTENCES = [frame.format("at dawn") for frame in FRAMES.values()]
SENSES = [sense for _, sense in FRAMES]


@pytest.fixture
def usages(tmp_path):
    return write_jsonl(tmp_path / "usages.jsonl", corpus()[::3])


@pytest.mark.parametrize("name", shipped.REVISIONS)
def test_each_version_is_as_released_and_has_axes_and_a_tower(name):
    spec = new_spec("en", Choices(model=name))
    assert locate(str(shipped.path_of(name))).revision == shipped.REVISIONS[name]
    tower = bundled_tower(spec)
    placed = tower.project(np.ones((1, tower.encoder.axes), np.float32))
    assert placed.shape == (1, len(bundled_axes(spec))) == (1, 128)


def test_each_version_that_a_new_store_can_get_is_calibrated():
    assert {name for names in shipped.VERSIONS.values() for name in names} <= CALIBRATIONS.keys()


def test_the_large_model_reads_definitions_as_the_store_has_loaded_it():
    spec = new_spec("de", Choices(model="polyseme:large", precision="float32"))
    assert bundled_tower(spec).encoder == spec


def test_all_versions_take_at_most_64_megabytes():
    assert sum(path.stat().st_size for path in shipped.WEIGHTS_FOLDER.rglob("*")) < 64e6


@pytest.mark.parametrize(
    ("kind", "language", "version"),
    [
        ("fast", "en", "en-1"),
        ("fast", "de", "multilingual-1"),
        ("accurate", "en", "en-2"),
        ("accurate", "de", "multilingual-1"),
        ("large", "en", "1"),
        ("large", "de", "1"),
    ],
)
def test_the_language_chooses_the_version_that_a_store_records(tmp_path, kind, language, version):
    store = Store.create(tmp_path, model=f"polyseme:{kind}", language=language)
    assert store.info().encoder.model == f"polyseme:{kind}-{version}"
    Store.create(tmp_path, model=f"polyseme:{kind}", exist_ok=True)
    other = "accurate" if kind == "fast" else "fast"
    with pytest.raises(ModelError, match=f"made with model polyseme:{kind}-{version}, not"):
        Store.create(tmp_path, model=f"polyseme:{other}", exist_ok=True)


def test_a_store_of_an_earlier_version_keeps_it_under_the_short_name(tmp_path, usages):
    store = str(tmp_path / "store")
    Store.create(store, model="polyseme:accurate-en-1")
    indexed = CliRunner().invoke(
        main, ["index", store, str(usages), "--model", "polyseme:accurate"]
    )
    assert indexed.exit_code == 0, indexed.stderr
    assert Store.open(store).info().encoder.model == "polyseme:accurate-en-1"


@torch.inference_mode()
def test_vectors_are_those_of_plain_transformers_with_the_differences_added(tmp_path, usages):
    folder = shipped.WEIGHTS_FOLDER / "fast-en-1"
    record = json.loads((folder / "polyseme.json").read_text())
    model = AutoModel.from_pretrained(record["base"], revision=record["base_revision"])
    differences = load_file(folder / "differences.safetensors")
    for name, weight in model.named_parameters():
        if f"{name}.up" in differences:
            weight += differences[f"{name}.up"].float() @ differences[f"{name}.down"].float()
    tokenizer = AutoTokenizer.from_pretrained(record["base"])

    for precision, least_cosine in (("float32", 0.9999), ("auto", 0.99)):
        store = Store.create(tmp_path / precision, model="polyseme:fast", precision=precision)
        store.index(usages)
        for row, vector in zip(*exported(store), strict=True):
            inputs = tokenizer(row["text"], return_tensors="pt")
            expected = model(**inputs).last_hidden_state[0, inputs.char_to_token(row["start"])]
            assert torch.cosine_similarity(expected, torch.tensor(vector), dim=0) > least_cosine


@pytest.mark.parametrize("model", ["polyseme:fast", "polyseme:accurate"])
def test_a_small_store_disambiguates_by_definition(tmp_path, usages, model):
    store = str(tmp_path / "store")
    dictionary = write_dictionary(tmp_path / "senses.csv")
    indexed = CliRunner().invoke(main, ["index", store, str(usages), "--model", model, "--small"])
    assert indexed.exit_code == 0, indexed.stderr
    assert "is not tuned" not in indexed.stderr
    view = Store.open(store).view()
    assert view.info().bytes_per_vector == 32
    found = [
        view.disambiguate(s, classifier="definition", dictionary=dictionary) for s in SENTENCES
    ]
    assert [senses[0].sense for senses in found] == SENSES


@pytest.mark.parametrize("model", ["polyseme:fast", "polyseme:accurate"])
def test_the_multilingual_models_read_german_usages_and_definitions(tmp_path, model):
    sentences = {
        "Gebäude": "Der König wohnt in einem alten [Schloss] mit vielen Türmen.",
        "Verschluss": "Der Schlüssel passt nicht in das [Schloss] der Haustür.",
    }
    dictionary = tmp_path / "senses.csv"
    dictionary.write_text(
        "word,sense,definition\nschloss,Gebäude,prächtiges Wohnhaus eines Fürsten\n"
        "schloss,Verschluss,Vorrichtung zum Verschließen einer Tür\n",
        encoding="utf-8",
    )
    store = Store.create(tmp_path / "store", model=model, language="de")
    store.index(write_jsonl(tmp_path / "usages.jsonl", map(usage, sentences.values())))
    view = store.compress(SenseAxes(axes=32, dtype="int8"))
    for sense, sentence in sentences.items():
        (found,) = view.disambiguate(sentence, classifier="definition", dictionary=dictionary)
        assert found.sense == sense


def test_labels_in_the_store_do_not_replace_the_trained_axes(tmp_path, usages):
    store = Store.create(tmp_path / "store", model="polyseme:fast")
    store.index(usages)
    store.compress(SenseAxes(axes=4), name="sense")
    _, full = exported(store)
    _, small = exported(store, "sense")
    expected = bundled_axes(store.info().encoder).project(full)[:, :4]
    np.testing.assert_allclose(small, expected, rtol=0.01, atol=0.01)


def test_an_export_makes_a_store_of_the_same_model(tmp_path, usages):
    store = Store.create(tmp_path / "store", model="polyseme:fast")
    store.index(usages)
    store.view().export(tmp_path / "all.parquet")
    CliRunner().invoke(main, ["index", str(tmp_path / "copy"), str(tmp_path / "all.parquet")])
    assert Store.open(tmp_path / "copy").info().encoder == store.info().encoder


def test_training_starts_from_the_tuned_weights(tmp_path, usages):
    settings = {"model": "polyseme:fast", "teacher": "polyseme:fast", "epochs": 0}
    train_encoder(tmp_path / "tuned", usages, **settings, progress=False)
    expected = AutoModel.from_pretrained(MODEL)
    add_differences(new_spec("en", Choices(model="polyseme:fast")), expected)
    saved = AutoModel.from_pretrained(tmp_path / "tuned")
    assert saved.encoder.layer[5].output.dense.weight.equal(
        expected.encoder.layer[5].output.dense.weight
    )


@pytest.mark.parametrize(
    ("language", "model"),
    [("en", "polyseme:fast-en-1"), ("de", "polyseme:accurate-multilingual-1")],
)
def test_a_new_store_gets_a_tuned_model_and_its_small_view(tmp_path, capsys, language, model):
    info = Store.create(tmp_path / "store", language=language).info()
    assert (info.encoder.model, info.default_view) == (model, "sense32-int8")
    assert not capsys.readouterr().err


@pytest.mark.parametrize("name", ["polyseme:quick", "polyseme:fast-en-99", "polyseme:../models"])
def test_an_unknown_name_lists_the_known_ones(tmp_path, name):
    with pytest.raises(ModelError, match=r"has no model .* polyseme:fast-en-1"):
        Store.create(tmp_path, model=name)


def test_a_base_with_other_weights_is_refused():
    base = AutoModel.from_pretrained(MODEL)
    base.encoder.layer[2].output.dense.weight.data[0, 0] += 0.001
    with pytest.raises(ModelError, match=r"trained on other weights than this copy of .*MiniLM"):
        add_differences(new_spec("en", Choices(model="polyseme:fast")), base)


def test_a_store_of_other_weights_under_a_shipped_name_is_refused():
    spec = replace(new_spec("en", Choices(model="polyseme:fast")), revision="sha256:" + "0" * 64)
    with pytest.raises(ModelError, match="made with other weights than this package has"):
        load_encoder(spec, "cpu")


def test_damaged_weights_are_refused(tmp_path, monkeypatch):
    copy = shutil.copytree(shipped.WEIGHTS_FOLDER / "fast-en-1", tmp_path / "fast-en-1")
    with (copy / "differences.safetensors").open("r+b") as file:
        file.seek(-100, 2)
        file.write(b"damage")
    monkeypatch.setattr(shipped, "WEIGHTS_FOLDER", tmp_path)
    with pytest.raises(ModelError, match=r"are damaged\. Install Polyseme again"):
        Store.create(tmp_path / "store", model="polyseme:fast")
