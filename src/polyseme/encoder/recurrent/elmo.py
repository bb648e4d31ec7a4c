"""ELMo (Peters et al., 2018), from its published options and HDF5 weights.

Layer 0 embeds each token by its characters alone. Above it, one stack of LSTMs reads the sentence
forwards and another backwards, and a layer's vector is their two states side by side.

Every sentence starts from a zero state, so a vector does not depend on what was encoded before.
"""

import json
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from polyseme.encoder.combining import combine_layers
from polyseme.encoder.hardware.memory import is_out_of_memory
from polyseme.encoder.models.families import ELMO_OPTIONS, ELMO_WEIGHTS, only_file
from polyseme.encoder.recurrent.base import RecurrentEncoder
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec

Spelling = tuple[int, ...]  # a token's character ids, which are its UTF-8 bytes

# The character ids past the 256 bytes.
_SENTENCE_START = 256
_SENTENCE_END = 257
_WORD_START = 258
_WORD_END = 259
_PADDING = 260

# The directions, as the weights' names number them.
_FORWARD = 0
_BACKWARD = 1

_ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh}


class ElmoEncoder(RecurrentEncoder):
    """ELMo's bidirectional language model, computed straight from its weights."""

    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec = spec
        self._device = device
        folder = Path(spec.model)
        try:
            options = json.loads(only_file(folder, ELMO_OPTIONS).read_bytes())
            self._cnn_options = options["char_cnn"]
            self._lstm_options = options["lstm"]
            weights = _read_weights(only_file(folder, ELMO_WEIGHTS))
            dtype = getattr(torch, spec.precision)
            self._weights = {name: tensor.to(device, dtype) for name, tensor in weights.items()}
            self.token_vectors([["a"]])  # fails now if the options and weights don't match
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise
            raise ModelError(
                f"Can't read {folder} as ELMo's options and weights: {error}"
            ) from error

    def token_vectors(self, sentences: list[list[str]]) -> list[Tensor]:
        embedded = self._embed_sentences(sentences)
        reversed_embedded = [sentence.flip(0) for sentence in embedded]
        forward = self._run_stack(_FORWARD, pad_sequence(embedded))
        backward = self._run_stack(_BACKWARD, pad_sequence(reversed_embedded))
        matrices = []
        for number, sentence in enumerate(embedded):
            length = len(sentence)
            layers = []
            for layer in self.spec.layers:
                left_to_right = forward[layer][:length, number]
                right_to_left = backward[layer][:length, number].flip(0)
                states = torch.cat([left_to_right, right_to_left], dim=1)
                layers.append(states[1:-1])  # without the sentence's start and end
            matrices.append(combine_layers(layers, self.spec.combine))
        return matrices

    def _embed_sentences(self, sentences: list[list[str]]) -> list[Tensor]:
        """Return layer 0 of each sentence with its start and end, as (tokens + 2, width)."""
        rows: dict[Spelling, int] = {}  # so that each distinct token is embedded only once
        rows_by_sentence = []
        for tokens in sentences:
            words = [tuple(token.encode()) for token in tokens]
            spellings = [(_SENTENCE_START,), *words, (_SENTENCE_END,)]
            rows_by_sentence.append([rows.setdefault(word, len(rows)) for word in spellings])
        embedded = self._embed_words(list(rows))
        return [embedded[sentence_rows] for sentence_rows in rows_by_sentence]

    def _embed_words(self, words: list[Spelling]) -> Tensor:
        """Run the character network (convolutions, highway layers, projection): (words, width)."""
        features = self._convolve(words)
        for number in range(self._cnn_options["n_highway"]):
            features = self._highway(f"CNN_high_{number}", features)
        return features @ self._weights["CNN_proj/W_proj"] + self._weights["CNN_proj/b_proj"]

    def _convolve(self, words: list[Spelling]) -> Tensor:
        """Return each filter's strongest response anywhere in each word, as (words, filters)."""
        length = self._cnn_options["max_characters_per_token"]
        ids = torch.tensor([_padded_word(word, length) for word in words]).to(self._device)
        characters = self._weights["char_embed"][ids].transpose(1, 2)  # (words, channels, length)
        strongest = []
        for number in range(len(self._cnn_options["filters"])):
            # TensorFlow saves (1, span, channels, filters). torch takes (filters, channels, span).
            kernel = self._weights[f"CNN/W_cnn_{number}"][0].permute(2, 1, 0)
            bias = self._weights[f"CNN/b_cnn_{number}"]
            strongest.append(torch.conv1d(characters, kernel, bias).amax(dim=-1))
        activation = _ACTIVATIONS[self._cnn_options["activation"]]
        return activation(torch.cat(strongest, dim=1))

    def _highway(self, name: str, features: Tensor) -> Tensor:
        """Return g · relu(x W + b) + (1 - g) · x, for a gate g that is also computed from x."""
        weights = self._weights
        gate = features @ weights[f"{name}/W_carry"] + weights[f"{name}/b_carry"]
        transformed = features @ weights[f"{name}/W_transform"] + weights[f"{name}/b_transform"]
        return torch.lerp(features, transformed.relu(), gate.sigmoid())

    def _run_stack(self, direction: int, embedded: Tensor) -> list[Tensor]:
        """Return one direction's layers, from 0 up, each as (tokens, sentences, width)."""
        layers = [embedded]
        for number in range(self.spec.layers[-1]):
            below = layers[-1]
            name = f"RNN_{direction}/RNN/MultiRNNCell/Cell{number}/LSTMCell"
            states = self._run_lstm(name, below)
            if number > 0 and self._lstm_options["use_skip_connections"]:
                states = states + below
            layers.append(states)
        return layers

    def _run_lstm(self, name: str, inputs: Tensor) -> Tensor:
        """Run an LSTM with a projection (Sak et al., 2014) and clipping, which `nn.LSTM` lacks.

        At each token x, from the state h and the cell c of the token before:

            i, g, f, o = [x, h] W + b
            c = clip(sigmoid(f + 1) · c + sigmoid(i) · tanh(g))
            h = clip((sigmoid(o) · tanh(c)) P)

        TensorFlow adds the 1 to the forget gate as it runs, so the saved bias lacks it.
        """
        _, sentence_count, width = inputs.shape
        input_weights, state_weights = torch.split(self._weights[f"{name}/W_0"], width)
        bias = self._weights[f"{name}/B"]
        projection = self._weights[f"{name}/W_P_0"]  # (cells, width)
        cell_clip = self._lstm_options["cell_clip"]
        state_clip = self._lstm_options["proj_clip"]

        state = inputs.new_zeros(sentence_count, width)
        cell = inputs.new_zeros(sentence_count, len(projection))
        states = []
        for from_input in inputs @ input_weights + bias:
            gates = from_input + state @ state_weights
            input_gate, candidate, forget_gate, output_gate = gates.chunk(4, dim=1)
            cell = (forget_gate + 1).sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
            cell = cell.clamp(-cell_clip, cell_clip)
            state = (output_gate.sigmoid() * cell.tanh()) @ projection
            state = state.clamp(-state_clip, state_clip)
            states.append(state)
        return torch.stack(states)


def _padded_word(word: Spelling, length: int) -> list[int]:
    """Mark a word's start and end, and cut or pad it to `length` ids."""
    marked = [_WORD_START, *word[: length - 2], _WORD_END]
    return marked + [_PADDING] * (length - len(marked))


def _read_weights(path: Path) -> dict[str, Tensor]:
    """Return every array of an HDF5 file, by its path in the file."""
    try:
        import h5py
    except ImportError:
        raise ModelError(
            "ELMo's weights need h5py. Install Polyseme with its `elmo` extra."
        ) from None
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        return {
            name: torch.from_numpy(file[name][()])
            for name in names
            if isinstance(file[name], h5py.Dataset)
        }
