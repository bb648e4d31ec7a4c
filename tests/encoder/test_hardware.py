"""Faults of GPUs, processors and versions, put in where torch would report them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from support import corpus, exported, write_jsonl
from transformers.models.bert.modeling_bert import BertAttention

from polyseme import Store
from polyseme.cli import main
from polyseme.encoder import precision as int8
from polyseme.encoder import precision as precision_module
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.encoder.transformer.encoder import TransformerEncoder
from polyseme.errors import InputError, ModelError
from polyseme.indexer import tasks
from polyseme.types import Target

pytestmark = pytest.mark.usefixtures("new_process")

TARGETS = [Target(row["text"], ((row["start"], row["end"]),)) for row in corpus()[::4]]
FLAIR = Path(__file__).with_name("flair_tiny")
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020)"
NO_CODE = "CUDA error: no kernel image is available for execution on the device"
OUT_OF_MEMORY = [
    torch.OutOfMemoryError("CUDA out of memory."),
    RuntimeError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


def encoder(model, precision="float32", device="cpu", worker=0):
    return load_encoder(new_spec("en", Choices(str(model), precision=precision)), device, worker)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def usages(tmp_path):
    return write_jsonl(tmp_path / "usages.jsonl", corpus()[:6])


class Gpus(torch.overrides.TorchFunctionMode):
    """Cards whose work the CPU does. Each is a compute capability, or the error that it gives."""

    def __init__(self, cards):
        super().__init__()
        self.cards = cards
        self.used = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is not torch.device:
            args = map(self.on_the_cpu, args)
            kwargs = {name: self.on_the_cpu(value) for name, value in (kwargs or {}).items()}
        return function(*args, **kwargs or {})

    def on_the_cpu(self, value):
        if not (isinstance(value, str | torch.device) and str(value).startswith("cuda:")):
            return value
        self.used.append(str(value))
        if isinstance(card := self.cards[torch.device(value).index], str):
            raise RuntimeError(card)
        return "cpu"


@pytest.fixture
def gpus(monkeypatch):
    def install(*cards):
        capabilities = [(6, 1) if isinstance(card, str) else card for card in cards]
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda number: f"Card {number}")
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: capabilities[0] >= (8, 0))
        return Gpus(cards)

    return install


@pytest.fixture
def old_driver(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", raising(RuntimeError(OLD_DRIVER)))


@pytest.fixture
def no_int8(monkeypatch):
    """The product is gone, as it may be from a later torch."""
    changed = RuntimeError("onednn::qlinear_pointwise() is missing value for argument 'mode'")
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", raising(changed), raising=False)


def test_auto_passes_over_an_old_driver_with_one_warning(old_driver, tiny_model, usages, caplog):
    store = Store.create(usages.with_name("store"), model=tiny_model())
    assert store.index(usages).added == 6
    assert store.view().neighbors("By the [bank].")
    (warning,) = caplog.messages
    assert warning.startswith(f"Encoding on the CPU. torch can't use GPU 0: {OLD_DRIVER}.")


def test_a_worker_leaves_the_warning_to_the_process_that_the_user_sees(
    old_driver, tiny_model, usages, caplog, monkeypatch
):
    try_out = tasks.UnitEncoder.try_out
    heard_in_worker = []

    def listen(work, unit, job_characters):
        trial = try_out(work, unit, job_characters)
        heard_in_worker.extend(caplog.messages)
        return trial

    monkeypatch.setattr(tasks.UnitEncoder, "try_out", listen)
    Store.create(usages.with_name("store"), model=tiny_model()).index(usages)
    assert (len(heard_in_worker), len(caplog.messages)) == (0, 1)


def test_cuda_and_doctor_name_the_cause(old_driver, tiny_model):
    with pytest.raises(InputError, match=r"driver on your system is too old.*cu126"):
        encoder(tiny_model(), device="cuda")
    facts = json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout)
    assert (facts["gpus"], facts["encoder_device"]) == ([], "cpu")
    assert [problem for problem in facts["problems"] if OLD_DRIVER in problem]


def test_doctor_reports_a_gpu_that_faiss_cannot_use(monkeypatch):
    monkeypatch.setattr("polyseme.query.gpu.problem", lambda: "It is busy.", raising=False)
    assert "Problem: It is busy." in CliRunner().invoke(main, ["doctor"]).stdout


@pytest.mark.parametrize(
    ("cards", "turns"),
    [([(8, 0), (8, 0)], [0, 1, 0, 1]), ([NO_CODE, (8, 0), (8, 0)], [1, 1, 2, 2])],
)
def test_workers_take_the_working_gpus_in_turn(gpus, tiny_model, cards, turns):
    model = tiny_model()
    with gpus(*cards):
        devices = [encoder(model, device="auto", worker=worker)._device for worker in range(4)]
    assert devices == [f"cuda:{number}" for number in turns]


def test_a_worker_takes_no_memory_on_other_gpus(gpus, tiny_model):
    model = tiny_model()
    with gpus((8, 0), (8, 0), (8, 0)) as cards:
        encoder(model, device="auto", worker=1).encode(TARGETS)
    assert set(cards.used) == {"cuda:1"}


def test_a_gpu_does_not_plan_attention_for_each_shape(gpus, tiny_model):
    model = tiny_model()
    torch.backends.cuda.enable_cudnn_sdp(True)
    with gpus((9, 0)):
        encoder(model, device="cuda")
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("cards", "precision"),
    [
        ([(8, 6)], "bfloat16"),
        ([(7, 5)], "float16"),
        ([(9, 0), (7, 5)], "float16"),
        ([NO_CODE, (8, 0)], "bfloat16"),
    ],
)
def test_an_int8_store_runs_in_half_precision_on_a_gpu(gpus, tiny_model, cards, precision):
    model = tiny_model()
    expected = encoder(model, precision).encode(TARGETS).vectors
    with gpus(*cards):
        assert encoder(model, "auto", "cuda").spec.precision == precision
        standing_in = encoder(model, "int8", "cuda")
        vectors = standing_in.encode(TARGETS).vectors
    assert standing_in.spec.precision == "int8"
    np.testing.assert_array_equal(vectors, expected)


@pytest.mark.parametrize("precision", ["auto", "int8"])
def test_half_precision_is_passed_over_where_it_is_wrong(gpus, tiny_model, precision):
    model = tiny_model(initializer_range=300.0)  # its products overflow float16
    expected = encoder(model).encode(TARGETS).vectors
    with gpus((7, 5)):
        vectors = encoder(model, precision, "cuda").encode(TARGETS).vectors
    np.testing.assert_array_equal(vectors, expected)


def test_an_int8_store_goes_on_without_the_kernels(tiny_model, tmp_path, no_int8):
    model = tiny_model()
    store = Store.create(tmp_path / "store", model=model, precision="int8", device="cpu")
    for number, rows in enumerate([corpus()[:8:4], corpus()[8::4]]):
        store.index(write_jsonl(tmp_path / f"{number}.jsonl", rows))
    native = encoder(model, "auto")
    assert (store.info().encoder.precision, native.spec.precision != "int8") == ("int8", True)
    rows, vectors = exported(store)
    targets = [Target(row["text"], ((row["start"], row["end"]),)) for row in rows]
    tolerance = 2e-3 if native.spec.precision == "float32" else 0.1
    assert len(rows) == len(TARGETS)
    np.testing.assert_allclose(vectors, native.encode(targets).vectors, atol=tolerance)
    assert store.view().neighbors("We walked along the muddy [bank] of the river last night.")


def test_a_processor_without_avx2_does_not_emulate_int8(tiny_model, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"neon": True}, raising=False)
    model = tiny_model()
    vectors = encoder(model, "int8").encode(TARGETS).vectors
    np.testing.assert_array_equal(vectors, encoder(model).encode(TARGETS).vectors)


def test_a_torch_without_its_private_questions_still_encodes(tiny_model, monkeypatch):
    for name in ("avx2", "vnni", "avx512_bf16"):
        monkeypatch.delattr(torch.cpu, f"_is_{name}_supported", raising=False)
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    model = tiny_model()
    fast = encoder(model, "auto").encode(TARGETS).vectors
    exact = encoder(model, "float32").encode(TARGETS).vectors
    np.testing.assert_allclose(fast, exact, atol=0.05)
    assert precision_module.fastest_precision("cpu", int8_allowed=False) == "float32"


def test_indexing_needs_no_private_attribute_of_dask(tiny_model, usages, monkeypatch):
    monkeypatch.delattr("dask.callbacks.Callback._callback", raising=False)
    assert Store.create(usages.with_name("store"), model=tiny_model()).index(usages).added == 6


def test_changed_inner_modules_cost_only_speed(tiny_model, monkeypatch, caplog):
    if not int8.has_int8_kernels():
        pytest.skip("needs the int8 kernels")
    forward = BertAttention.forward

    def with_a_new_argument(self, states, attention_mask, *others, **options):
        return forward(self, states, attention_mask, *others, **options)

    monkeypatch.setattr(BertAttention, "forward", with_a_new_argument)
    model = tiny_model()
    fast = encoder(model, "int8").encode(TARGETS).vectors
    exact = encoder(model, "float32").encode(TARGETS).vectors
    np.testing.assert_allclose(fast, exact, atol=0.05)
    assert "int8 fails with these versions" in caplog.text


@pytest.mark.parametrize("saturates", [False, True])
def test_avx_vnni_spares_the_second_product_if_the_kernel_is_exact(monkeypatch, saturates):
    def product(inputs, _, zero, weights, scales, *__):
        pairs = (inputs[:, None].float() * weights).unflatten(2, (-1, 2)).sum(3)
        pairs = pairs.clamp(-(2**15), 2**15 - 1) if saturates else pairs
        return (pairs.sum(2) - zero * weights.sum(1)) * scales

    laptop = {"avx2": True, "avx_vnni": True}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: laptop, raising=False)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_prepack", lambda w, _: w.float(), raising=False)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", product, raising=False)
    layer = int8.Int8Linear(torch.full((2, 4), 127.0), torch.zeros(2))
    assert (layer._excess is not None) == saturates
    largest_inputs = torch.full((1, 4), 255, dtype=torch.uint8)
    assert layer._multiply(largest_inputs).tolist() == [[127 * 127 * 4] * 2]


@pytest.mark.parametrize("error", OUT_OF_MEMORY)
def test_batches_shrink_while_memory_is_short_and_then_grow_back(tiny_model, monkeypatch, error):
    loaded = encoder(tiny_model())
    expected = loaded.encode(TARGETS).vectors
    embedding = torch.nn.functional.embedding
    sizes = []

    def in_little_memory(ids, *others):
        sizes.append(len(ids))
        if len(ids) > room:
            raise error
        return embedding(ids, *others)

    monkeypatch.setattr(torch.nn.functional, "embedding", in_little_memory)
    for room in (3, len(TARGETS)):  # noqa: B007 - read by the function above
        sizes.clear()
        np.testing.assert_allclose(loaded.encode(TARGETS).vectors, expected, atol=1e-5)
    assert max(sizes) == len(TARGETS)


def test_a_recurrent_model_halves_its_batches_too(monkeypatch):
    loaded = encoder(FLAIR)
    expected = loaded.encode(TARGETS).vectors
    embedding = torch.nn.functional.embedding

    def in_little_memory(ids, *others):
        if ids.shape[1] > 3:
            raise OUT_OF_MEMORY[0]
        return embedding(ids, *others)

    monkeypatch.setattr(torch.nn.functional, "embedding", in_little_memory)
    np.testing.assert_allclose(loaded.encode(TARGETS).vectors, expected, atol=1e-5)


@pytest.mark.parametrize("family", ["transformers", "flair", "elmo"])
def test_a_model_that_does_not_fit_says_so(gpus, tiny_model, random_elmo, monkeypatch, family):
    model = {"transformers": tiny_model(), "flair": FLAIR, "elmo": random_elmo}[family]
    to = torch.Tensor.to

    def to_a_full_gpu(tensor, *args, **options):
        if "cuda" in f"{args[:1]}{options.get('device')}":
            raise OUT_OF_MEMORY[1]
        return to(tensor, *args, **options)

    monkeypatch.setattr(torch.Tensor, "to", to_a_full_gpu)
    monkeypatch.setattr(torch._C._nn, "_parse_to", lambda *_, **__: ("cuda:0", None, False, None))
    with gpus((8, 0)), pytest.raises(ModelError, match="does not fit on the GPU"):
        encoder(model, device="cuda")


def test_several_gpus_in_one_process_advise_workers_and_promise_no_speedup(
    tiny_model, usages, monkeypatch, caplog
):
    try_out = tasks.UnitEncoder.try_out

    def on_four_gpus(work, unit, job_characters):
        return replace(try_out(work, unit, job_characters), gpus=4, characters_per_second=1000)

    monkeypatch.setattr(tasks.UnitEncoder, "try_out", on_four_gpus)
    monkeypatch.setattr("polyseme.indexer.plan.UNIT_USAGES", 1)
    store = Store.create(usages.with_name("store"), model=tiny_model(), device="cpu")
    texts = {json.loads(line)["text"] for line in usages.read_text().splitlines()}
    assert store.index(usages, dry_run=True).estimated_seconds == sum(map(len, texts)) / 1000
    assert "Use `workers=4`" in caplog.text


def test_auto_does_not_load_again_after_trying_three_precisions(tiny_model, monkeypatch):
    monkeypatch.setattr(precision_module, "has_int8_kernels", lambda: True)
    monkeypatch.setattr(precision_module, "has_bfloat16", lambda: True)
    monkeypatch.setattr(TransformerEncoder, "is_accurate", False)
    model = tiny_model()
    first = encoder(model, "auto")
    assert first.spec.precision == "float32"
    assert encoder(model, "auto") is first
