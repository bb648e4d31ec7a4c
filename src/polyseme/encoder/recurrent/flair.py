"""Flair's character language models (Akbik et al., 2018).

A model reads a sentence character by character, forwards or backwards. A token's vector is the
model's state at the space just past the token.
"""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from polyseme.encoder.models.families import model_files
from polyseme.encoder.models.flair_file import FlairFile, read_flair_file
from polyseme.encoder.recurrent.base import RecurrentEncoder
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec

_UNKNOWN_CHARACTER = 0


class FlairEncoder(RecurrentEncoder):
    """One or more language models, whose vectors are concatenated with the forward ones first."""

    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec = spec
        dtype = getattr(torch, spec.precision)
        models = [_load(path).to(device, dtype) for path in model_files(Path(spec.model))]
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
            sentences = [_spelled_backwards(tokens) for tokens in sentences]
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


def _load(path: Path) -> _CharacterModel:
    saved = read_flair_file(path)
    try:
        return _CharacterModel(saved)
    except (KeyError, RuntimeError, ValueError) as error:
        raise ModelError(f"{path} does not hold a Flair language model: {error}") from error


def _spelled_backwards(tokens: list[str]) -> list[str]:
    return [token[::-1] for token in reversed(tokens)]
