"""ELMo, from its published options and HDF5 weights.

Every sentence starts from a zero state, so a vector does not depend on what was encoded before.
"""

import json
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

from polyseme.encoder.hardware.memory import is_out_of_memory
from polyseme.encoder.models.families import only_file
from polyseme.encoder.recurrent.base import RecurrentEncoder
from polyseme.errors import ModelError
from polyseme.types import EncoderSpec

# The character ids past the 256 bytes.
_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)


class ElmoEncoder(RecurrentEncoder):
    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self.spec, self._device, folder = spec, device, Path(spec.model)
        try:
            options = json.loads(only_file(folder, "*options.json").read_bytes())
            self._cnn, self._lstm = options["char_cnn"], options["lstm"]
            weights = _read_weights(only_file(folder, "*weights*.hdf5"))
            dtype = getattr(torch, spec.precision)
            self._weights = {name: value.to(device, dtype) for name, value in weights.items()}
            self.states([["a"]])
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise
            raise ModelError(
                f"Can't read {folder} as ELMo's options and weights: {error}"
            ) from error

    def states(self, sentences: list[list[str]]) -> list[torch.Tensor]:
        spelled = [
            [(_SENTENCE_START,), *(tuple(token.encode()) for token in tokens), (_SENTENCE_END,)]
            for tokens in sentences
        ]
        numbers = {word: n for n, word in enumerate(dict.fromkeys(w for s in spelled for w in s))}
        embedded = self._embed(list(numbers))
        inputs = [embedded[[numbers[word] for word in sentence]] for sentence in spelled]
        forward = self._layers(0, pad_sequence(inputs))
        backward = self._layers(1, pad_sequence([sentence.flip(0) for sentence in inputs]))
        states = []
        for row, length in enumerate(map(len, inputs)):
            layers = [
                torch.cat([forward[n][:length, row], backward[n][:length, row].flip(0)], 1)[1:-1]
                for n in self.spec.layers
            ]
            concat = self.spec.combine == "concat"
            states.append(torch.cat(layers, 1) if concat else torch.stack(layers).mean(0))
        return states

    def _embed(self, words: list[tuple[int, ...]]) -> torch.Tensor:
        """The character network: convolutions, highway layers and a projection."""
        weights, width = self._weights, self._cnn["max_characters_per_token"]
        framed = ([_WORD_START, *word[: width - 2], _WORD_END] for word in words)
        ids = torch.tensor([word + [_PADDING] * (width - len(word)) for word in framed])
        letters = weights["char_embed"][ids.to(self._device)].transpose(1, 2)
        features = [
            torch.conv1d(
                letters, weights[f"CNN/W_cnn_{n}"][0].permute(2, 1, 0), weights[f"CNN/b_cnn_{n}"]
            ).amax(-1)
            for n in range(len(self._cnn["filters"]))
        ]
        x = {"relu": torch.relu, "tanh": torch.tanh}[self._cnn["activation"]](
            torch.cat(features, 1)
        )
        for n in range(self._cnn["n_highway"]):
            gate, change = (
                x @ weights[f"CNN_high_{n}/W_{part}"] + weights[f"CNN_high_{n}/b_{part}"]
                for part in ("carry", "transform")
            )
            x = torch.lerp(x, change.relu(), gate.sigmoid())
        return x @ weights["CNN_proj/W_proj"] + weights["CNN_proj/b_proj"]

    def _layers(self, direction: int, tokens: torch.Tensor) -> list[torch.Tensor]:
        layers = [tokens]
        for n in range(self.spec.layers[-1]):
            output = self._run(f"RNN_{direction}/RNN/MultiRNNCell/Cell{n}/LSTMCell", layers[-1])
            layers.append(
                output + layers[-1] if n and self._lstm["use_skip_connections"] else output
            )
        return layers

    def _run(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        """One LSTM layer. It clips its cell and its projection, which `nn.LSTM` can't."""
        kernel, bias, projection = (
            self._weights[f"{name}/{part}"] for part in ("W_0", "B", "W_P_0")
        )
        from_input, from_state = torch.split(kernel, inputs.shape[-1])
        cell_clip, state_clip = self._lstm["cell_clip"], self._lstm["proj_clip"]
        state = torch.zeros_like(inputs[0])
        cell = inputs.new_zeros(inputs.shape[1], len(projection))
        states = []
        for step in inputs @ from_input + bias:
            admit, new, keep, emit = (step + state @ from_state).chunk(4, 1)
            # TensorFlow adds 1 to the forget gate as it runs, so the saved bias lacks it.
            cell = (keep + 1).sigmoid() * cell + admit.sigmoid() * new.tanh()
            cell = cell.clamp(-cell_clip, cell_clip)
            state = ((emit.sigmoid() * cell.tanh()) @ projection).clamp(-state_clip, state_clip)
            states.append(state)
        return torch.stack(states)


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    try:
        import h5py
    except ImportError:
        raise ModelError(
            "ELMo's weights need h5py. Install Polyseme with its `elmo` extra."
        ) from None
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        arrays = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
        return {name: torch.from_numpy(array[()]) for name, array in arrays.items()}
