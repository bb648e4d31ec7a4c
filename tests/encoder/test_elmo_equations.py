"""ELMo against its published equations, computed in NumPy one token and one step at a time.

The equations are those of Kim et al. (2016) for the characters, Sak et al. (2014) for the LSTM and
Peters et al. (2018) for the stack, with the weights laid out as bilm-tf saves them.
"""

import json

import h5py
import numpy as np
import pytest

from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.types import Target

SENTENCE_START = 256
SENTENCE_END = 257
WORD_START = 258
WORD_END = 259
PADDING = 260
WORD_LENGTH = 8
CHANNELS = 4
FILTERS = [(1, 2), (3, 5)]  # the characters that each spans, and how many there are
FEATURES = 7
HIGHWAYS = 2
WIDTH = 3
CELLS = 5
LAYERS = 2
CELL_CLIP = 0.9  # both low enough to take effect
STATE_CLIP = 0.6
SENTENCES = [["The", "café", "by", "the", "riverbanks", "closed", "."], ["Go"], ["by", "by", "1"]]


def lstm_name(direction, layer):
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def random_weights():
    shapes = {
        "char_embed": (PADDING + 1, CHANNELS),
        "CNN_proj/W_proj": (FEATURES, WIDTH),
        "CNN_proj/b_proj": (WIDTH,),
    }
    for number, (span, count) in enumerate(FILTERS):
        shapes[f"CNN/W_cnn_{number}"] = (1, span, CHANNELS, count)
        shapes[f"CNN/b_cnn_{number}"] = (count,)
    for number in range(HIGHWAYS):
        for part in ("carry", "transform"):
            shapes[f"CNN_high_{number}/W_{part}"] = (FEATURES, FEATURES)
            shapes[f"CNN_high_{number}/b_{part}"] = (FEATURES,)
    for direction in (0, 1):
        for layer in range(LAYERS):
            name = lstm_name(direction, layer)
            shapes[f"{name}/W_0"] = (2 * WIDTH, 4 * CELLS)
            shapes[f"{name}/B"] = (4 * CELLS,)
            shapes[f"{name}/W_P_0"] = (CELLS, WIDTH)
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.6, shape).astype(np.float32) for name, shape in shapes.items()}


def save_model(folder, weights, activation, has_skips):
    options = {
        "char_cnn": {
            "filters": FILTERS,
            "n_highway": HIGHWAYS,
            "max_characters_per_token": WORD_LENGTH,
            "activation": activation,
        },
        "lstm": {
            "n_layers": LAYERS,
            "projection_dim": WIDTH,
            "cell_clip": CELL_CLIP,
            "proj_clip": STATE_CLIP,
            "use_skip_connections": has_skips,
        },
    }
    (folder / "options.json").write_text(json.dumps(options))
    with h5py.File(folder / "weights.hdf5", "w") as file:
        file.update(weights)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def embed(weights, characters, activation):
    ids = np.full(WORD_LENGTH, PADDING)
    marked = [WORD_START, *characters[: WORD_LENGTH - 2], WORD_END]
    ids[: len(marked)] = marked
    word = weights["char_embed"][ids].astype(np.float64)

    features = []
    for number, (span, count) in enumerate(FILTERS):
        for index in range(count):
            kernel = weights[f"CNN/W_cnn_{number}"][0, :, :, index]
            starts = range(WORD_LENGTH - span + 1)
            strongest = max(np.sum(word[start : start + span] * kernel) for start in starts)
            features.append(strongest + weights[f"CNN/b_cnn_{number}"][index])
    x = np.tanh(features) if activation == "tanh" else np.maximum(features, 0)

    for number in range(HIGHWAYS):
        name = f"CNN_high_{number}"
        gate = sigmoid(x @ weights[f"{name}/W_carry"] + weights[f"{name}/b_carry"])
        transformed = x @ weights[f"{name}/W_transform"] + weights[f"{name}/b_transform"]
        x = gate * np.maximum(transformed, 0) + (1 - gate) * x
    return x @ weights["CNN_proj/W_proj"] + weights["CNN_proj/b_proj"]


def lstm(weights, name, inputs):
    h = np.zeros(WIDTH)
    c = np.zeros(CELLS)
    outputs = []
    for x in inputs:
        gates = np.concatenate([x, h]) @ weights[f"{name}/W_0"] + weights[f"{name}/B"]
        i, g, f, o = np.split(gates, 4)
        c = np.clip(sigmoid(f + 1) * c + sigmoid(i) * np.tanh(g), -CELL_CLIP, CELL_CLIP)
        h = np.clip((sigmoid(o) * np.tanh(c)) @ weights[f"{name}/W_P_0"], -STATE_CLIP, STATE_CLIP)
        outputs.append(h)
    return np.array(outputs)


def every_layer(weights, tokens, activation, has_skips):
    """Return layers 0, 1 and 2 side by side, each as its forward and then its backward state."""
    words = [[SENTENCE_START], *(list(token.encode()) for token in tokens), [SENTENCE_END]]
    embedded = np.array([embed(weights, word, activation) for word in words])
    forward_1 = lstm(weights, lstm_name(0, 0), embedded)
    forward_2 = lstm(weights, lstm_name(0, 1), forward_1)
    backward_1 = lstm(weights, lstm_name(1, 0), embedded[::-1])[::-1]
    backward_2 = lstm(weights, lstm_name(1, 1), backward_1[::-1])[::-1]
    if has_skips:
        forward_2 += forward_1
        backward_2 += backward_1
    return np.hstack([embedded, embedded, forward_1, backward_1, forward_2, backward_2])[1:-1]


def each_token(tokens):
    text = " ".join(tokens)
    start = 0
    for token in tokens:
        yield Target(text, ((start, start + len(token)),))
        start += len(token) + 1


@pytest.mark.parametrize(("activation", "has_skips"), [("relu", True), ("tanh", False)])
def test_every_layer_follows_the_published_equations(tmp_path, activation, has_skips):
    weights = random_weights()
    save_model(tmp_path, weights, activation, has_skips)
    spec = new_spec("en", Choices(str(tmp_path), layers="0-2", combine="concat"))
    targets = [target for tokens in SENTENCES for target in each_token(tokens)]

    vectors, found = load_encoder(spec, "cpu").encode(targets)

    expected = [every_layer(weights, tokens, activation, has_skips) for tokens in SENTENCES]
    assert found.all()
    np.testing.assert_allclose(vectors, np.vstack(expected), atol=1e-4)
