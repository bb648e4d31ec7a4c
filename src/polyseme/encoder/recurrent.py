"""ELMo (Peters et al., 2018) and Flair (Akbik et al., 2018), which read whole tokens.

Punctuation and English clitics become tokens of their own. Tokenised text passes unchanged. Every
sentence starts from a zero state, so a vector does not depend on what was encoded before.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import regex
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from polyseme.encoder.base import Encoded
from polyseme.encoder.hardware import is_out_of_memory
from polyseme.encoder.models.flair_file import FlairFile, read_flair_file
from polyseme.encoder.models.locating import ELMO_OPTIONS, ELMO_WEIGHTS, model_files, only_file
from polyseme.encoder.windows import (
    Pieces,
    Splitter,
    Window,
    combine_layers,
    in_order_of_targets,
    run_batches,
)
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec, Span, Target, Vectors

_MOST_TOKENS = 512

# A chunk is what stands between two spaces.
_OPENING = r"""(?P<opening>["“‘(\[]*+)"""
_WORD = r"(?P<word>\w.*?)"
_CLITIC = r"(?P<clitic>n['’]t|['’](?:s|re|ve|ll|d|m))?"
_CLOSING = r"""(?P<closing>[,;:!?"”’)\]]*)"""
_CLOSING_OR_STOP = r"""(?P<closing>[.,;:!?"”’)\]]*)"""
_INNER_CHUNK = regex.compile(_OPENING + _WORD + _CLITIC + _CLOSING, regex.IGNORECASE)
_FINAL_CHUNK = regex.compile(_OPENING + _WORD + _CLITIC + _CLOSING_OR_STOP, regex.IGNORECASE)
_LOWER_CASE_WORD_AND_STOP = regex.compile(r"\p{Ll}{3,}\.")

_TOKENS_PER_BATCH = 1024

_Spelling = tuple[int, ...]  # a token's character ids, which are its UTF-8 bytes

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

_UNKNOWN_CHARACTER = 0


class _RecurrentEncoder(ABC):
    """An `Encoder` for a model that gives each token of a sentence a vector."""

    spec: EncoderSpec

    @abstractmethod
    def token_vectors(self, sentences: list[list[str]]) -> list[Tensor]:
        """Return a matrix of shape (tokens, axes) for each sentence."""

    @torch.inference_mode()
    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        splitter = TokenSplitter()
        windows = splitter.windows(targets)
        vocabulary = list(splitter.ids_by_token)

        def run(batch: list[Window]) -> Vectors:
            sentences = [[vocabulary[token_id] for token_id in window.ids] for window in batch]
            means = []
            for window, matrix in zip(batch, self.token_vectors(sentences), strict=True):
                tokens = matrix.float().cpu().numpy()
                means += [tokens[list(pieces)].mean(axis=0) for pieces in window.targets.values()]
            return np.stack(means)

        batches = run_batches(windows, _TOKENS_PER_BATCH, run)
        return in_order_of_targets(batches, (len(targets), self.spec.axes), advance)


class ElmoEncoder(_RecurrentEncoder):
    """ELMo's bidirectional language model, computed straight from its weights.

    Layer 0 embeds each token by its characters alone. Above it, one stack of LSTMs reads the
    sentence forwards and another backwards, and a layer's vector is their two states side by side.
    """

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
        rows: dict[_Spelling, int] = {}  # so that each distinct token is embedded only once
        rows_by_sentence = []
        for tokens in sentences:
            words = [tuple(token.encode()) for token in tokens]
            spellings = [(_SENTENCE_START,), *words, (_SENTENCE_END,)]
            rows_by_sentence.append([rows.setdefault(word, len(rows)) for word in spellings])
        embedded = self._embed_words(list(rows))
        return [embedded[sentence_rows] for sentence_rows in rows_by_sentence]

    def _embed_words(self, words: list[_Spelling]) -> Tensor:
        """Run the character network (convolutions, highway layers, projection): (words, width)."""
        features = self._convolve(words)
        for number in range(self._cnn_options["n_highway"]):
            features = self._highway(f"CNN_high_{number}", features)
        return features @ self._weights["CNN_proj/W_proj"] + self._weights["CNN_proj/b_proj"]

    def _convolve(self, words: list[_Spelling]) -> Tensor:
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


class FlairEncoder(_RecurrentEncoder):
    """One or more language models, whose vectors are concatenated with the forward ones first.

    A model reads a sentence character by character, forwards or backwards. A token's vector is the
    model's state at the space just past the token.
    """

    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec = spec
        dtype = getattr(torch, spec.precision)
        models = []
        for path in model_files(Path(spec.model)):
            try:
                model = _CharacterModel(read_flair_file(path))
            except (KeyError, RuntimeError, ValueError) as error:
                raise ModelError(f"{path} does not hold a Flair language model: {error}") from error
            models.append(model.to(device, dtype))
        self._models = sorted(models, key=lambda model: not model.is_forward)

    def token_vectors(self, sentences: list[list[str]]) -> list[Tensor]:
        by_model = [model(sentences) for model in self._models]
        by_sentence = zip(*by_model, strict=True)
        return [torch.cat(matrices, dim=1) for matrices in by_sentence]


class _CharacterModel(torch.nn.Module):
    """One language model. Its modules have the names that flair saves their weights under."""

    def __init__(self, saved: FlairFile) -> None:
        super().__init__()
        self.is_forward = saved.is_forward
        self._start_marker = saved.start_marker
        self._ids = {character: number for number, character in enumerate(saved.characters)}

        # The decoder predicts the next character, which we never ask for.
        weights = {
            name: tensor
            for name, tensor in saved.weights.items()
            if not name.startswith("decoder.")
        }
        character_count, embedding_width = weights["encoder.weight"].shape
        hidden_width = weights["rnn.weight_hh_l0"].shape[1]
        rnn_class = torch.nn.GRU if saved.is_gru else torch.nn.LSTM
        self.encoder = torch.nn.Embedding(character_count, embedding_width)
        self.rnn = rnn_class(embedding_width, hidden_width, saved.layers)
        self.proj: torch.nn.Module = torch.nn.Identity()
        if "proj.weight" in weights:
            self.proj = torch.nn.Linear(hidden_width, saved.width)
        self.load_state_dict(weights)

    def forward(self, sentences: list[list[str]]) -> list[Tensor]:
        """Return a matrix of shape (tokens, width) for each sentence."""
        if not self.is_forward:
            sentences = [[token[::-1] for token in reversed(tokens)] for tokens in sentences]
        ids = pad_sequence([self._character_ids(tokens) for tokens in sentences])
        embedded = self.encoder(ids.to(self.encoder.weight.device))
        states, _ = self.rnn(embedded)  # (characters, sentences, hidden_width)
        matrices = []
        for number, tokens in enumerate(sentences):
            vectors = self.proj(states[self._spaces_after(tokens), number])
            matrices.append(vectors if self.is_forward else vectors.flip(0))
        return matrices

    def _character_ids(self, tokens: list[str]) -> Tensor:
        text = self._start_marker + " ".join(tokens) + " "
        return torch.tensor([self._ids.get(character, _UNKNOWN_CHARACTER) for character in text])

    def _spaces_after(self, tokens: list[str]) -> list[int]:
        """Return the position of the space after each token, in the text that the model reads."""
        spaces = []
        start = len(self._start_marker)
        for token in tokens:
            spaces.append(start + len(token))
            start += len(token) + 1
        return spaces


class TokenSplitter(Splitter):
    """A `Splitter` whose pieces are whole tokens, numbered as it first meets them."""

    def __init__(self) -> None:
        super().__init__(_MOST_TOKENS)
        self.ids_by_token: dict[str, int] = {}

    def pieces(self, text: str) -> Pieces:
        spans = token_spans(text)
        ids = []
        for start, end in spans:
            next_id = len(self.ids_by_token)
            ids.append(self.ids_by_token.setdefault(text[start:end], next_id))
        return Pieces(ids, spans)


def token_spans(text: str) -> list[Span]:
    """Return where each token of a text starts and ends."""
    spans: list[Span] = []
    chunks = list(regex.finditer(r"\S+", text))
    for chunk, following in zip_longest(chunks, chunks[1:]):
        # A full stop belongs to an abbreviation, unless it ends a plain word before a capital.
        is_plain = _LOWER_CASE_WORD_AND_STOP.fullmatch(chunk.group())
        is_final = following is None or (is_plain and following.group()[0].isupper())
        pattern = _FINAL_CHUNK if is_final else _INNER_CHUNK
        parts = pattern.fullmatch(text, chunk.start(), chunk.end())
        if parts is None:
            spans.append(chunk.span())
            continue
        spans.extend(_each_character(parts.span("opening")))
        spans.append(parts.span("word"))
        spans.extend(parts.spans("clitic"))
        spans.extend(_each_character(parts.span("closing")))
    return spans


def _each_character(span: Span) -> list[Span]:
    start, end = span
    return [(offset, offset + 1) for offset in range(start, end)]


def _padded_word(word: _Spelling, length: int) -> list[int]:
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
