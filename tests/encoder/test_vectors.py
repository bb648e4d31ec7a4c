"""The encoder against a plain transformers loop: one unpadded sentence at a time, all layers."""

import numpy as np
import pytest
import torch
import transformers
from support import MODEL, corpus, exported, usage, write_jsonl
from transformers import AutoModel, AutoTokenizer

from polyseme import PolysemeError, Store
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.types import Target

TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}


def overlaps(piece, spans):
    piece_start, piece_end = piece
    return any(piece_start < end and piece_end > start for start, end in spans)


def plain_loop(name, targets, layers, join=lambda states: torch.stack(states).mean(0)):
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name).eval()
    vectors = []
    for text, spans in targets:
        inputs = tokenizer(text, return_offsets_mapping=True, return_tensors="pt")
        offsets = inputs.pop("offset_mapping")[0].tolist()
        inputs.pop("token_type_ids", None)
        pieces = [position for position, piece in enumerate(offsets) if overlaps(piece, spans)]
        with torch.no_grad():
            states = model(**inputs, output_hidden_states=True).hidden_states
        vectors.append(join([states[layer][0, pieces].mean(0) for layer in layers]).numpy())
    return np.array(vectors)


def target(marked):
    row = usage(marked)
    return Target(row["text"], ((row["start"], row["end"]),))


def encoder(model=MODEL, layers=6, combine=None, precision="float32", device="cpu"):
    return load_encoder(new_spec("en", Choices(str(model), layers, combine, precision)), device)


TARGETS = [
    target("A [vole] dug into the riverbank."),
    target("A vole dug into the [riverbank]."),
    target("([vole])"),
    target("ẞİ 🐭🐭 left [Rio de Janeiro] in a hurry, and was never seen there again by anyone."),
    target("这是[大学]的门。"),
    Target("She gave the whole idea up.", ((4, 8), (24, 26))),
]


@pytest.mark.parametrize("layers", [(6,), (0,), (2, 3, 4)])
def test_batched_and_truncated_model_gives_the_plain_vectors(layers):
    vectors, found = encoder(layers=layers).encode(TARGETS)
    assert found.all()
    np.testing.assert_allclose(vectors, plain_loop(MODEL, TARGETS, layers), atol=2e-5)


def test_concatenated_layers():
    vectors, _ = encoder(layers="1,3", combine="concat").encode(TARGETS)
    np.testing.assert_allclose(vectors, plain_loop(MODEL, TARGETS, (1, 3), torch.cat), atol=2e-5)


def test_stored_vectors_are_the_plain_vectors(shared_store):
    rows, vectors = exported(shared_store)
    targets = [Target(row["text"], ((row["start"], row["end"]),)) for row in rows]
    assert len(rows) == len(corpus())
    np.testing.assert_allclose(vectors, plain_loop(MODEL, targets, [6]), rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_bfloat16_is_close_to_float32(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    fast, _ = encoder(precision="bfloat16", device=device).encode(TARGETS)
    cosines = torch.cosine_similarity(
        torch.tensor(fast), torch.tensor(plain_loop(MODEL, TARGETS, [6]))
    )
    assert cosines.min() > 0.999


def test_each_sentence_runs_once_and_upper_layers_are_gone():
    shallow = encoder(layers=2)
    rows = []
    hook = shallow._model._model.register_forward_hook(lambda _, __, out: rows.append(len(out[0])))
    shallow.encode(TARGETS)
    hook.remove()
    assert sum(rows) == len({text for text, _ in TARGETS})
    assert len(shallow._model._model.encoder.layer) == 2


def test_a_target_past_the_limit_is_read_in_its_context():
    filler = "so " * 1500
    targets = [
        target(filler + "we fished from the river [bank] all day"),
        target(filler + "we paid cash into the savings [bank] all day"),
        target("so " * 502 + "we fished from the river [bank] all day"),
    ]
    river, money, short = encoder().encode(targets).vectors
    np.testing.assert_allclose(river, short, atol=2e-5)
    assert np.abs(river - money).max() > 0.1


def test_other_targets_never_move_a_window():
    text = " ".join(f"item {n}" for n in range(700))
    targets = [
        Target(text, ((at, at + 4),)) for at in (0, text.index("item 350"), text.rindex("item"))
    ]
    together = encoder().encode(targets).vectors
    alone = [encoder().encode([one]).vectors[0] for one in targets]
    np.testing.assert_allclose(together, alone, atol=2e-5)


def test_a_target_that_the_tokenizer_drops_is_skipped(empty_store, tmp_path):
    rows = [usage("an odd [\ufffd] sign"), usage("an odd [sign]")]
    result = empty_store.index(write_jsonl(tmp_path / "u.jsonl", rows))
    assert (result.added, result.skipped) == (1, 1)
    assert "tokenizer" in result.skip_reasons[0].reason


def save_tiny(folder, family, tokenizer_name=MODEL, **config):
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_name)
    torch.manual_seed(0)
    settings = TINY | {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    config = getattr(transformers, f"{family}Config")(**settings, **config)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("family", ["ModernBert", "DistilBert", "Albert", "Electra"])
def test_other_architectures_stay_exact(family, tmp_path):
    folder = save_tiny(tmp_path, family)
    vectors, _ = encoder(folder, layers=2).encode(TARGETS)
    np.testing.assert_allclose(vectors, plain_loop(folder, TARGETS, [2]), atol=2e-5)


@pytest.fixture(scope="module")
def tiny_xlmr(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xlmr")
    save_tiny(folder, "XLMRoberta", "FacebookAI/xlm-roberta-base", max_position_embeddings=34)
    return encoder(folder, layers=2)


def test_a_lone_space_piece_is_not_pooled(tiny_xlmr):
    (window,) = tiny_xlmr._splitter.windows([target("It was [sufficient].")])
    tokens = [tiny_xlmr._splitter._backend.id_to_token(piece) for piece in window.ids]
    assert "▁" in tokens
    assert [tokens[at] for at in window.targets[0]] == ["sufficient"]


def test_roberta_positions_limit_the_window(tiny_xlmr):
    long = target("so " * 100 + "[it] ends")
    assert len(tiny_xlmr._splitter.windows([long])[0].ids) == 32
    assert tiny_xlmr.encode([long]).found.all()


def test_special_tokens_in_text_stay_text(tiny_xlmr):
    text = "Write </s> or <pad> or [SEP] here"
    for splitter in (encoder()._splitter, tiny_xlmr._splitter):
        (window,) = splitter.windows([Target(text, ((29, 33),))])
        assert not splitter._special_ids & set(window.ids[1:-1])


def test_a_model_folder_without_a_tokenizer_is_refused(tmp_path):
    for path in save_tiny(tmp_path, "Bert").glob("tokenizer*"):
        path.unlink()
    with pytest.raises(PolysemeError, match="tokenizer"):
        encoder(tmp_path, layers=2)


def test_a_model_folder_may_move_but_not_change(tmp_path):
    store = Store.create(tmp_path / "store", model=save_tiny(tmp_path / "a", "Bert"))
    moved = (tmp_path / "a").rename(tmp_path / "b")
    usages = write_jsonl(tmp_path / "u.jsonl", corpus()[:2])
    with pytest.raises(PolysemeError, match="gone or has changed"):
        store.index(usages)
    assert Store.create(store.path, model=moved, exist_ok=True).index(usages).added == 2
    with pytest.raises(PolysemeError, match="made with model"):
        Store.create(store.path, model=save_tiny(tmp_path / "c", "Electra"), exist_ok=True)
