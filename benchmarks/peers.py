"""Other ways to encode usages, with a model that is cut to the wanted depth.

Each loader returns a function from usages to their vectors. `folder` is for converted models.
"""

import csv
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "google-bert/bert-base-uncased"
DEPTH = 12
PIECES_PER_BATCH = 2048
MINICONS_BATCH = 32  # usages


def dwug_usages(data, step):
    """Return every `step`th usage of DWUG EN, as its text and its target's start and end."""
    rows = []
    for path in sorted(data.glob("dwug_en/data/*/uses.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            rows.extend(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    usages = []
    for row in rows[::step]:
        start, end = row["indexes_target_token"].split(":")
        usages.append((row["context"], int(start), int(end)))
    return usages


class Cut(NamedTuple):
    """A model without the layers above `layer`."""

    model: str
    layer: int

    def load(self):
        """Return it as a transformers model."""
        options = {"num_hidden_layers": self.layer, "add_pooling_layer": True}
        return AutoModel.from_pretrained(self.model, **options).eval()

    def tokenizer(self):
        """Return its tokenizer."""
        return AutoTokenizer.from_pretrained(self.model)


def batches_by_length(ids_by_usage):
    """Yield the numbers of usages of like length, the longest first."""
    waiting = sorted(range(len(ids_by_usage)), key=lambda number: -len(ids_by_usage[number]))
    while waiting:
        longest = len(ids_by_usage[waiting[0]])
        count = max(1, PIECES_PER_BATCH // longest)
        yield waiting[:count]
        waiting = waiting[count:]


def target_positions(usage, offsets):
    """Return the positions of the pieces that overlap a usage's target."""
    _, start, end = usage
    return [
        position
        for position, (piece_start, piece_end) in enumerate(offsets)
        if piece_start < end and piece_end > start
    ]


def sorted_loop(cut, forward):
    """Batch and pool around `forward`, which maps padded ids and their mask to the top states."""
    tokenizer = cut.tokenizer()

    @torch.inference_mode()
    def encode(usages):
        texts = [text for text, _, _ in usages]
        pieces = tokenizer(texts, return_offsets_mapping=True, truncation=True)
        vectors = [None] * len(usages)
        for batch in batches_by_length(pieces["input_ids"]):
            ids = [pieces["input_ids"][number] for number in batch]
            padded = tokenizer.pad({"input_ids": ids}, return_tensors="pt")
            batch_states = torch.as_tensor(forward(padded["input_ids"], padded["attention_mask"]))
            for number, states in zip(batch, batch_states, strict=True):
                positions = target_positions(usages[number], pieces["offset_mapping"][number])
                vectors[number] = states[positions].float().mean(0)
        return torch.stack(vectors).numpy()

    return encode


def plain(cut, dtype):
    """Load transformers' own model in `dtype`."""
    model = cut.load().to(dtype)
    return sorted_loop(cut, lambda ids, mask: model(ids, mask).last_hidden_state)


def minicons(cut, _folder):
    """Load minicons, which runs the whole model and batches usages as they come."""
    from minicons.cwe import CWE

    model = CWE(cut.model)

    def encode(usages):
        marked = [(text, (start, end)) for text, start, end in usages]
        vectors = []
        for first in range(0, len(marked), MINICONS_BATCH):
            batch = marked[first : first + MINICONS_BATCH]
            vectors.append(model.extract_representation(batch, layer=cut.layer))
        return torch.cat(vectors).numpy()

    return encode


def ctranslate2(cut, folder):
    """Convert the model for CTranslate2 in int8, and load it."""
    import ctranslate2

    cut.load().save_pretrained(folder / "cut")
    cut.tokenizer().save_pretrained(folder / "cut")
    converter = ctranslate2.converters.TransformersConverter(str(folder / "cut"))
    converted = converter.convert(str(folder / "ct2"), quantization="int8")
    threads = torch.get_num_threads()
    model = ctranslate2.Encoder(converted, compute_type="int8", intra_threads=threads)

    def forward(ids, mask):
        lengths = mask.sum(1).tolist()
        unpadded = [row[:length] for row, length in zip(ids.tolist(), lengths, strict=True)]
        return np.array(model.forward_batch(unpadded).last_hidden_state)

    return sorted_loop(cut, forward)


class _TopStates(torch.nn.Module):
    """A model with only the one output that ONNX should export."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        return self.model(ids, mask).last_hidden_state


def _as_onnx(cut, folder):
    """Export the model once, and return the file's path."""
    path = folder / "model.onnx"
    if not path.exists():
        example = torch.tensor([[1, 1, 1], [1, 1, 0]])
        input_names = ["ids", "mask"]
        torch.onnx.export(
            _TopStates(cut.load()).eval(),
            (example, example.clone()),
            path,
            input_names=input_names,
            dynamic_axes={name: {0: "batch", 1: "length"} for name in input_names},
            dynamo=False,
        )
    return path


def onnx_runtime(cut, folder):
    """Quantise the model with ONNX Runtime, and load it."""
    from onnxruntime import InferenceSession
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(_as_onnx(cut, folder), folder / "int8.onnx", ["MatMul"], per_channel=True)
    model = InferenceSession(folder / "int8.onnx")

    def forward(ids, mask):
        return model.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})[0]

    return sorted_loop(cut, forward)


def openvino(cut, folder):
    """Quantise the model for OpenVINO, and load it."""
    os.environ["CI"] = "true"  # switches off its telemetry
    import nncf
    import openvino

    core = openvino.Core()
    weights = nncf.compress_weights(core.read_model(_as_onnx(cut, folder)))
    options = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "128", "INFERENCE_PRECISION_HINT": "f32"}
    model = core.compile_model(weights, "CPU", options)
    return sorted_loop(cut, lambda ids, mask: model([ids.numpy(), mask.numpy()])[0])


def main():
    """Run the plain loop as a whole program, for index_speed.py."""
    data, dtype, step = sys.argv[1:]
    encode = plain(Cut(MODEL, DEPTH), getattr(torch, dtype))
    encode(dwug_usages(Path(data), int(step)))


if __name__ == "__main__":
    main()
