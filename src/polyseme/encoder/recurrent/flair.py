"""Flair's character language models. A token's vector is the state at the space past it."""

from itertools import accumulate
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

from polyseme.encoder.models.families import model_files
from polyseme.encoder.models.flair_file import read_flair_file
from polyseme.encoder.recurrent.base import RecurrentEncoder
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec


class CharacterModel(torch.nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        saved = read_flair_file(path)
        self.is_forward, self._start = saved["is_forward"], saved["start"]
        self._ids = {letter: number for number, letter in enumerate(saved["letters"])}
        # The decoder predicts the next character, which we never ask for.
        weights = {k: v for k, v in saved["weights"].items() if not k.startswith("decoder.")}
        try:
            letters, width = weights["encoder.weight"].shape
            hidden = weights["rnn.weight_hh_l0"].shape[1]
            self.encoder = torch.nn.Embedding(letters, width)
            self.rnn = (torch.nn.GRU if saved["is_gru"] else torch.nn.LSTM)(
                width, hidden, saved["layers"]
            )
            projects = "proj.weight" in weights
            self.proj = torch.nn.Linear(hidden, saved["axes"]) if projects else torch.nn.Identity()
            self.load_state_dict(weights)
        except (KeyError, RuntimeError, ValueError) as error:
            raise ModelError(f"{path} does not hold a Flair language model: {error}") from error

    def forward(self, sentences: list[list[str]]) -> list[torch.Tensor]:
        if not self.is_forward:
            sentences = [[token[::-1] for token in reversed(tokens)] for tokens in sentences]
        texts = (f"{self._start}{' '.join(tokens)} " for tokens in sentences)
        ids = pad_sequence([torch.tensor([self._ids.get(c, 0) for c in text]) for text in texts])
        outputs, _ = self.rnn(self.encoder(ids.to(self.encoder.weight.device)))
        states = []
        for row, tokens in enumerate(sentences):
            spaces = accumulate((len(token) + 1 for token in tokens), initial=len(self._start) - 1)
            vectors = self.proj(outputs[list(spaces)[1:], row])
            states.append(vectors if self.is_forward else vectors.flip(0))
        return states


class FlairEncoder(RecurrentEncoder):
    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec, dtype = spec, getattr(torch, spec.precision)
        models = (CharacterModel(path).to(device, dtype) for path in model_files(Path(spec.model)))
        self._models = sorted(models, key=lambda model: not model.is_forward)

    def states(self, sentences: list[list[str]]) -> list[torch.Tensor]:
        by_model = (model(sentences) for model in self._models)
        return [torch.cat(parts, 1) for parts in zip(*by_model, strict=True)]
