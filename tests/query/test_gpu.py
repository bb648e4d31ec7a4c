"""GPU results against the CPU's. Without a GPU, stand-ins check our calls against FAISS's own."""

import inspect
import json

import faiss
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from support import MODEL, corpus, synthetic_store, write_jsonl

from polyseme import PolysemeError, Store
from polyseme.cli import main
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.query import filters, gpu, indices
from polyseme.query.distances import distance_tiles
from polyseme.types import Target

TARGETS = [Target(row["text"], ((row["start"], row["end"]),)) for row in corpus()]
FAISS_HAS_GPU = faiss.get_num_gpus() > 0
TORCH_HAS_GPU = torch.cuda.is_available()


@pytest.fixture(params=["real", "stand-in"])
def gpu_calls(request, monkeypatch):
    if not (FAISS_HAS_GPU if request.param == "real" else gpu.is_gpu_build()):
        pytest.skip("needs a GPU, or for the stand-ins faiss-gpu")
    stand_ins = {
        "knn_gpu": lambda res, xq, xb, k, metric, device: faiss.knn(xq, xb, k, metric),
        "pairwise_distance_gpu": lambda res, xq, xb, device: faiss.pairwise_distances(xq, xb),
        "index_cpu_to_gpu": lambda res, device, index: index,
    }
    calls = set()

    def spy(name, real):
        def call(*args, **kwargs):
            calls.add(name)
            if request.param == "real":
                return real(*args, **kwargs)
            inspect.signature(real).bind(*args, **kwargs)
            return stand_ins[name](*args, **kwargs)

        return call

    for name in stand_ins:
        monkeypatch.setattr(faiss, name, spy(name, getattr(faiss, name)))
    if request.param == "stand-in":
        monkeypatch.setattr(gpu, "count_gpus", lambda: 1)
        monkeypatch.setattr(gpu, "resources", object)
    return calls


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("fewest_for_ivf", [500, 5000])
def test_searches_agree_with_the_cpu(gpu_calls, metric, fewest_for_ivf, tmp_path, monkeypatch):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", fewest_for_ivf)
    path = synthetic_store(tmp_path, rows=600).path

    def answers(device):
        view = Store.open(path, device=device).view()
        return [
            *(row.distance for row in view.neighbors(id=["0.1", "0.2"], metric=metric)),
            *(row.distance for row in view.neighbors(id="0.1", word="w2", metric=metric)),
            *(row.score for row in view.change(between=("a", "b"), metric=metric)),
        ]

    expected = answers("cpu")
    assert not gpu_calls
    np.testing.assert_allclose(answers("cuda"), expected, atol=2e-3)
    assert len(gpu_calls) == (2 if metric == "cosine" else 3)


def test_what_a_gpu_cannot_do_or_gain_from_stays_on_the_cpu(gpu_calls, monkeypatch):
    monkeypatch.setattr(gpu, "_large_work", 0)
    # The GPU is started only once large searches have added up to seconds.
    assert [gpu.should_use(10**10) for _ in range(5)] == [False, False, False, True, True]
    assert gpu.should_use(10**9)
    assert not gpu.should_use(10**6)
    assert not gpu.should_use(10**9, k=2049)
    for axes, calls in [(32, set()), (512, {"pairwise_distance_gpu"})]:
        next(distance_tiles(np.zeros((3000, axes), np.float32)))
        assert gpu_calls == calls


def test_a_broad_filter_is_not_left_to_a_gpu_that_would_ignore_it(gpu_calls, tmp_path, monkeypatch):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 500)
    monkeypatch.setattr(filters, "MOST_NARROW_VALUES", 0)
    view = Store.open(synthetic_store(tmp_path, rows=600).path, device="cuda").view()
    found = view.neighbors(id="0.1", within="a")
    assert ([row.grouping for row in found], found.exact, gpu_calls) == (["a"] * 10, False, set())


def test_cuda_says_once_that_only_torch_has_a_gpu(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(gpu, "_probed", gpu.Probe)
    monkeypatch.setattr(gpu, "_torch_has_a_gpu", lambda: True)
    gpu._warn_of_cpu.cache_clear()
    view = Store.open(synthetic_store(tmp_path).path, device="cuda").view()
    assert view.neighbors(id="0.1") == view.neighbors(id="0.1")
    assert sum("Searches run on the CPU" in message for message in caplog.messages) == 1


@pytest.mark.skipif(not TORCH_HAS_GPU, reason="needs a GPU")
def test_half_precision_on_a_gpu_is_close_to_float32():
    exact = load_encoder(new_spec("en", Choices(MODEL, precision="float32")), "cpu").encode(TARGETS)
    for precision in ("auto", "float16", "int8"):
        found = load_encoder(new_spec("en", Choices(MODEL, precision=precision)), "cuda").encode(
            TARGETS
        )
        assert (
            torch.cosine_similarity(*(torch.tensor(v.vectors) for v in (exact, found))).min()
            > 0.995
        )


@pytest.mark.skipif(TORCH_HAS_GPU or FAISS_HAS_GPU, reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_an_error(shared_store):
    with pytest.raises(PolysemeError, match="CUDA device"):
        Store.open(shared_store.path, device="cuda").view().neighbors(id="river-0")
    facts = json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout)
    assert (facts["gpus"], facts["encoder_device"], facts["search_device"]) == ([], "cpu", "cpu")
    assert "searching  cpu" in CliRunner().invoke(main, ["doctor"]).stdout


def test_faiss_without_gpu_code_does_not_blame_the_driver(monkeypatch):
    monkeypatch.delattr(faiss, "StandardGpuResources", raising=False)
    monkeypatch.setattr(gpu, "_has_driver", lambda: True)
    monkeypatch.setattr(gpu, "_TRIAL", "raise SystemExit('an old driver')")
    assert gpu.probe.__wrapped__(0) == gpu.Probe(gpus=0, failure=None)


@pytest.mark.skipif(not TORCH_HAS_GPU, reason="needs a GPU")
def test_a_store_on_cuda_answers_as_one_on_the_cpu(shared_store, tmp_path):
    on_gpu = Store.create(tmp_path / "gpu", model=MODEL, layers=6, device="cuda")
    on_gpu.index(write_jsonl(tmp_path / "usages.jsonl", corpus()))
    sentence = "The [bank] raised its interest rates."
    found, expected = (
        [row.distance for row in store.view("full").neighbors(sentence, k=20)]
        for store in (on_gpu, Store.open(shared_store.path, device="cpu"))
    )
    np.testing.assert_allclose(found, expected, atol=1e-2)


def test_a_batch_is_halved_until_it_fits_in_memory(monkeypatch):
    encoder = load_encoder(new_spec("en", Choices(MODEL, precision="float32")), "cpu")
    expected = encoder.encode(TARGETS).vectors
    run = encoder._run_batch
    room = 5

    def run_in_little_memory(batch):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return run(batch)

    monkeypatch.setattr(encoder, "_run_batch", run_in_little_memory)
    np.testing.assert_allclose(encoder.encode(TARGETS).vectors, expected, atol=1e-4)
    room = 0
    with pytest.raises(PolysemeError, match="too little free memory"):
        encoder.encode(TARGETS)
