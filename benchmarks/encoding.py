"""Encoding beside its peers, on the same usages and depth. Run it on an idle machine.

Needs: pip install minicons ctranslate2 onnx onnxruntime openvino nncf
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import peers
import torch
from harness import arguments, best_of, markdown_table, processor
from transformers import AutoTokenizer

from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices, new_spec
from polyseme.encoder.transformer.int8 import Int8Kernel
from polyseme.types import Target

LAYER, WIDTH = 8, 768


def ours(layer, _folder):
    encoder = load_encoder(new_spec("en", Choices(layers=layer)), "cpu")
    return lambda usages: encoder.encode([Target(t, ((a, b),)) for t, a, b in usages]).vectors


def float32(layer, _folder):
    return peers.plain(layer, torch.float32)


def bfloat16(layer, _folder):
    return peers.plain(layer, torch.bfloat16)


def timed(load, repeats, usages, folder):
    encode = load(LAYER, Path(folder))
    encode(usages[:2])
    return best_of(repeats, lambda: encode(usages))


def int8_operations_per_second():
    """Time the bare int8 kernel, on the shape of a layer's widest product."""
    outputs = 4 * WIDTH
    kernel = Int8Kernel(torch.randint(-64, 64, (outputs, WIDTH)), scales=torch.ones(outputs))
    inputs = torch.randint(255, (1024, WIDTH), dtype=torch.uint8)
    seconds, _ = best_of(50, lambda: kernel(inputs))
    return 2 * inputs.numel() * outputs / seconds


def main():
    parser = arguments(__doc__)
    parser.add_argument("--step", type=int, default=23, help="take every such usage")
    args = parser.parse_args()
    usages = peers.dwug_usages(args.data, args.step)
    ways = {
        "sorted loop, float32": (float32, 1),
        "sorted loop, bfloat16": (bfloat16, 1),
        "minicons": (peers.minicons, 1),
        "ONNX Runtime int8": (peers.onnx_runtime, 2),
        "OpenVINO int8": (peers.openvino, 2),
        "CTranslate2 int8": (peers.ctranslate2, 2),
        "Polyseme": (ours, 2),
    }
    results = {}
    # Each in a process of its own, where no other engine's threads are spinning.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        for name, way in ways.items():
            seconds, vectors = pool.submit(timed, *way, usages, folder).result()
            results[name] = seconds, torch.tensor(vectors)

    exact, our_seconds = results["sorted loop, float32"][1], results["Polyseme"][0]
    rows = []
    for name, (seconds, vectors) in results.items():
        cosines = torch.cosine_similarity(exact, vectors)
        rows.append(
            [
                name,
                f"{seconds:.1f}",
                f"{seconds / our_seconds:.2f}",
                f"{cosines.mean():.4f}, {cosines.min():.3f}",
            ]
        )
    ids = AutoTokenizer.from_pretrained(peers.MODEL)([text for text, _, _ in usages])["input_ids"]
    pieces = sum(map(len, ids))
    share = 24 * WIDTH**2 * LAYER * pieces / our_seconds / int8_operations_per_second()
    print(f"{len(usages)} usages, {pieces:,} pieces, layer {LAYER}, on {processor()}\n")
    print(
        markdown_table(
            ["way", "seconds", "times Polyseme's", "cosine to float32: mean, least"], rows
        )
    )
    print(f"\nPolyseme runs at {share:.0%} of the measured int8 matrix-product rate.")


if __name__ == "__main__":
    main()
