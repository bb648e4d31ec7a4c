"""Models from a stand-in hub on loopback, which counts the requests that it gets."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import uuid
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from click.testing import CliRunner
from huggingface_hub import constants
from support import corpus, write_jsonl

from polyseme import Store
from polyseme.cli import main
from polyseme.compress import sense_axes
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, confirm_spec, new_spec
from polyseme.encoder.transformer.encoder import TransformerEncoder
from polyseme.errors import ModelError
from polyseme.store.axes import Axes
from polyseme.types import Target

TARGETS = [Target("The Bank of the river", ((4, 8),))]
XLMR = "FacebookAI/xlm-roberta-base"


class Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        status, headers, body = hub.refusal or self.find(hub)
        if status is None:  # as a proxy does that drops the connection
            return
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def find(self, hub):
        if self.path.startswith("/api/"):
            return (200, {}, b"[]") if "/tree/" in self.path else (404, {}, b"")
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        if (name, "main") not in hub.commits:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        commit = hub.commits.get((name, revision), revision)
        if commit not in hub.folders:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        path = hub.folders[commit] / file
        if not path.is_file():
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        body = path.read_bytes()
        return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()}, body

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Answers)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.cache = cache
        self.commits = {}
        self.folders = {}
        self.requests = []
        self.refusal = None

    def publish(self, folder, name="lab/tiny", branch="main"):
        commit = hashlib.sha1(uuid.uuid4().bytes).hexdigest()
        self.commits[name, branch] = commit
        self.folders[commit] = folder
        return commit


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub(tmp_path / "cache") as server:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(server.cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)
        monkeypatch.setattr(transformers.utils.hub, "_hf_api", None, raising=False)
        monkeypatch.setenv("HF_TOKEN", "stand-in")
        monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def spec_of(model, **choices):
    return new_spec("en", Choices(str(model), precision="float32", **choices))


def vectors(spec):
    """Load afresh, as another process would."""
    return TransformerEncoder(spec, "cpu").encode(TARGETS).vectors


def test_a_sentence_query_with_a_cached_model_makes_no_request(hub, tiny_model, tmp_path):
    hub.publish(tiny_model())
    store = Store.create(tmp_path / "store", model="lab/tiny")
    store.index(write_jsonl(tmp_path / "usages.jsonl", corpus()[:3]))
    assert hub.requests
    hub.requests.clear()
    sentence = "We walked along the muddy [bank] of the river on Monday."
    query = subprocess.run(
        [sys.executable, "-m", "polyseme", "neighbors", store.path, sentence, "--json"],
        env=os.environ
        | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(hub.cache)},
        capture_output=True,
        check=True,
    )
    assert b"river-1" in query.stdout
    assert hub.requests == []


@pytest.mark.parametrize("model", ["lab/tiny", "lab/tiny@v1"])
def test_a_cached_model_makes_and_reopens_a_store_with_no_request(hub, tiny_model, tmp_path, model):
    hub.commits["lab/tiny", "v1"] = hub.publish(tiny_model())
    expected = vectors(spec_of(model))
    hub.requests.clear()
    Store.create(tmp_path / "store", model=model)
    store = Store.create(tmp_path / "store", model=model, precision="float32", exist_ok=True)
    assert load_encoder(replace(store.info().encoder, precision="auto"), "cpu")
    np.testing.assert_array_equal(vectors(store.info().encoder), expected)
    assert hub.requests == []


def as_in_2019(folder):
    """Leave a cased model with .bin weights and a bare vocabulary."""
    model = transformers.AutoModel.from_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "mask_token": "a"}')
    (folder / "tokenizer.json").unlink()
    (folder / "model.safetensors").unlink()
    return folder


@pytest.mark.parametrize(
    "cached",
    [
        [],
        ["pytorch_model.bin"],
        ["vocab.txt", "tokenizer_config.json"],
        ["vocab.txt", "pytorch_model.bin"],  # this would load, and put the text in lower case
    ],
)
def test_a_half_filled_cache_completes_itself(hub, tiny_model, cached):
    folder = as_in_2019(tiny_model())
    commit = hub.publish(folder)
    for file in ("config.json", *cached):
        huggingface_hub.hf_hub_download("lab/tiny", file, revision=commit)
    local = spec_of(folder)
    stored = replace(local, model="lab/tiny", revision=commit)
    np.testing.assert_array_equal(vectors(stored), vectors(local))
    hub.requests.clear()
    np.testing.assert_array_equal(vectors(stored), vectors(local))
    assert hub.requests == []


def test_a_whole_download_is_not_asked_about_files_that_it_lacks(hub, tiny_model):
    folder = as_in_2019(tiny_model())
    (folder / ".gitattributes").write_text("*.bin filter=lfs")
    hub.publish(folder)
    for file in folder.iterdir():
        huggingface_hub.hf_hub_download("lab/tiny", file.name)
    hub.requests.clear()
    np.testing.assert_array_equal(vectors(spec_of("lab/tiny")), vectors(spec_of(folder)))
    assert hub.requests == []


def test_bin_weights_start_no_second_download(hub, tiny_model, monkeypatch):
    started = []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda t: (started.append(t.name), start(t)))
    monkeypatch.setattr(transformers.modeling_utils, "auto_conversion", lambda *_, **__: None)
    hub.publish(as_in_2019(tiny_model()))
    assert vectors(spec_of("lab/tiny")).any()
    assert not [name for name in started if "conversion" in name]


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "GatedRepo", "is gated.*`hf auth login`"),
        (401, "RepoNotFound", "Can't find the model.*private.*`hf auth login`"),
        (403, "", r"refuses access.*403.*`hf auth login`"),
        (429, "", "too many requests"),
        (503, "", "out of order.*503"),
        (None, "", "Can't reach the hub"),
    ],
)
def test_the_hubs_refusals_are_told_apart(hub, tiny_model, monkeypatch, status, code, message):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.publish(tiny_model())
    without_weights = spec_of("lab/tiny")
    hub.refusal = status, {"X-Error-Code": code}, b""
    with pytest.raises(ModelError, match=message):
        spec_of("lab/other")
    with pytest.raises(ModelError, match=message):
        vectors(without_weights)


def test_offline_mode_is_named_with_the_revisions_at_hand(hub, tiny_model, monkeypatch):
    commit = hub.publish(tiny_model())
    vectors(spec_of(f"lab/tiny@{commit}"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=f"HF_HUB_OFFLINE is set.*lab/tiny@{commit}"):
        spec_of("lab/tiny")


def test_a_revision_rebuilds_a_store_after_the_main_branch_has_moved(hub, tiny_model):
    old = tiny_model(folder="old@2020")
    commit = hub.commits["lab/tiny", "v1"] = hub.publish(old)
    newest = hub.publish(tiny_model(folder="new", seed=1))
    for revision in (commit, "v1"):
        spec = spec_of(f"lab/tiny@{revision}")
        assert (spec.model, spec.revision) == ("lab/tiny", commit)
        np.testing.assert_array_equal(vectors(spec), vectors(spec_of(old)))
    assert spec_of("lab/tiny").revision == newest
    assert confirm_spec(spec, Choices("lab/tiny")) == spec
    with pytest.raises(ModelError, match=f"made with model lab/tiny@{commit}, not lab/tiny@main"):
        confirm_spec(spec, Choices("lab/tiny@main"))
    with pytest.raises(ModelError, match="no revision 'v9'"):
        spec_of("lab/tiny@v9")


def test_a_short_name_is_the_default_model(hub, tiny_model):
    commit = hub.publish(tiny_model(num_hidden_layers=12), XLMR)
    hub.commits["xlm-roberta-base", "main"] = commit
    spec = spec_of("xlm-roberta-base")
    assert (spec.model, spec.layers) == (XLMR, (10,))


def test_a_store_that_was_made_with_a_short_name_goes_on(hub, tiny_model):
    folder = tiny_model(num_hidden_layers=12)
    commit = hub.publish(folder, "xlm-roberta-base")
    stored = replace(spec_of(folder), model="xlm-roberta-base", revision=commit)
    expected = vectors(stored)
    huggingface_hub.hf_hub_download("xlm-roberta-base", "config.json")
    shutil.rmtree(folder)
    hub.requests.clear()
    for name in ("xlm-roberta-base", XLMR):
        assert confirm_spec(stored, Choices(name)) == stored
        np.testing.assert_array_equal(vectors(spec_of(name, layers="9-12")), expected)
    assert stored.layers == (9, 10, 11, 12)
    assert hub.requests == []


def test_a_short_name_gets_the_bundled_axes_of_any_revision():
    axes = Axes.load(sense_axes.AXES_FOLDER / "xlm-roberta-base.npz")
    stored = replace(axes.encoder, model="xlm-roberta-base", revision="0" * 40)
    assert sense_axes.bundled_axes(stored).encoder == axes.encoder


def test_markers_and_their_length_are_found_on_the_hub(hub, tiny_model):
    folder = tiny_model(added=["<t>", "</t>"])
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 40}')
    hub.publish(folder)
    spec = spec_of("lab/tiny")
    assert (spec.pooling, spec.max_pieces) == ("marker", 40)
    hub.requests.clear()
    assert spec_of("lab/tiny") == spec
    assert hub.requests == []


def test_a_store_made_from_an_export_takes_its_revision(hub, tiny_model, tmp_path):
    commit = hub.publish(tiny_model(folder="old"))
    store = Store.create(tmp_path / "store", model=f"lab/tiny@{commit}", precision="float32")
    store.index(write_jsonl(tmp_path / "usages.jsonl", corpus()[:3]))
    store.view().export(tmp_path / "export.parquet")
    hub.publish(tiny_model(folder="new", seed=1))
    CliRunner().invoke(main, ["index", f"{tmp_path}/copy", f"{tmp_path}/export.parquet"])
    assert Store.open(tmp_path / "copy").info().encoder == store.info().encoder
