"""Other ways to encode usages. Each takes a model cut to the wanted depth, and gives a function."""

import csv
import os
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

MODEL, PIECES_PER_BATCH = "google-bert/bert-base-uncased", 2048


def dwug_usages(data, step):
    """Every `step`th usage of DWUG EN, as its text and its target's start and end."""
    rows = []
    for path in sorted(data.glob("dwug_en/data/*/uses.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    spans = (map(int, row["indexes_target_token"].split(":")) for row in rows[::step])
    return [(row["context"], *span) for row, span in zip(rows[::step], spans, strict=True)]


def cut_model(layer):
    return AutoModel.from_pretrained(MODEL, num_hidden_layers=layer, add_pooling_layer=True).eval()


def sorted_loop(forward):
    """`forward` takes padded ids and their mask, and gives the top layer's states."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    @torch.inference_mode()
    def encode(usages):
        texts = [text for text, _, _ in usages]
        pieces = tokenizer(texts, return_offsets_mapping=True, truncation=True)
        ids, vectors = pieces["input_ids"], np.empty((len(usages), 768), np.float32)
        waiting = sorted(range(len(usages)), key=lambda n: -len(ids[n]))
        while waiting:
            count = max(1, PIECES_PER_BATCH // len(ids[waiting[0]]))
            batch, waiting = waiting[:count], waiting[count:]
            padded = tokenizer.pad({"input_ids": [ids[n] for n in batch]}, return_tensors="pt")
            states = torch.as_tensor(forward(padded["input_ids"], padded["attention_mask"]))
            for n, own in zip(batch, states, strict=True):
                _, start, end = usages[n]
                at = [
                    i
                    for i, (a, b) in enumerate(pieces["offset_mapping"][n])
                    if a < end and b > start
                ]
                vectors[n] = own[at].float().mean(0)
        return vectors

    return encode


def plain(layer, dtype):
    model = cut_model(layer).to(dtype)
    return sorted_loop(lambda ids, mask: model(ids, mask).last_hidden_state)


def minicons(layer, _folder):
    from minicons.cwe import CWE

    model = CWE(MODEL)

    def encode(usages):
        marked = [(text, (start, end)) for text, start, end in usages]
        batches = (marked[n : n + 32] for n in range(0, len(marked), 32))
        return torch.cat([model.extract_representation(b, layer=layer) for b in batches]).numpy()

    return encode


def ctranslate2(layer, folder):
    import ctranslate2

    cut_model(layer).save_pretrained(folder / "cut")
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder / "cut")
    converter = ctranslate2.converters.TransformersConverter(str(folder / "cut"))
    converted = converter.convert(str(folder / "ct2"), quantization="int8")
    model = ctranslate2.Encoder(
        converted, compute_type="int8", intra_threads=torch.get_num_threads()
    )

    def forward(ids, mask):
        rows = [
            row[:length] for row, length in zip(ids.tolist(), mask.sum(1).tolist(), strict=True)
        ]
        return np.array(model.forward_batch(rows).last_hidden_state)

    return sorted_loop(forward)


def _as_onnx(layer, folder):
    class States(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = cut_model(layer)

        def forward(self, ids, mask):
            return self.model(ids, mask).last_hidden_state

    path, example = folder / "model.onnx", torch.tensor([[1, 1, 1], [1, 1, 0]])
    if not path.exists():
        axes = {name: {0: "batch", 1: "length"} for name in ("ids", "mask")}
        options = {"input_names": list(axes), "dynamic_axes": axes, "dynamo": False}
        torch.onnx.export(States().eval(), (example, example.clone()), path, **options)
    return path


def onnx_runtime(layer, folder):
    from onnxruntime import InferenceSession
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(_as_onnx(layer, folder), folder / "int8.onnx", ["MatMul"], per_channel=True)
    model = InferenceSession(folder / "int8.onnx")
    return sorted_loop(
        lambda ids, mask: model.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})[0]
    )


def openvino(layer, folder):
    os.environ["CI"] = "true"  # switches off its telemetry
    import nncf
    import openvino

    core = openvino.Core()
    weights = nncf.compress_weights(core.read_model(_as_onnx(layer, folder)))
    options = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "128", "INFERENCE_PRECISION_HINT": "f32"}
    model = core.compile_model(weights, "CPU", options)
    return sorted_loop(lambda ids, mask: model([ids.numpy(), mask.numpy()])[0])


if __name__ == "__main__":  # the plain loop as a whole program, for index_speed.py
    plain(12, getattr(torch, sys.argv[2]))(dwug_usages(Path(sys.argv[1]), int(sys.argv[3])))
