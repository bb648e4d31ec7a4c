"""Encoding beside its peers, on the same usages and depth. Run it on an idle machine.

Needs: pip install minicons ctranslate2 onnx onnxruntime openvino nncf
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import peers
import torch
from harness import arguments, best_of, markdown_table, processor
from transformers import AutoConfig

from polyseme.encoder.factory import load_encoder
from polyseme.encoder.precision import Int8Kernel
from polyseme.encoder.spec import Choices, new_spec
from polyseme.types import Target

OURS = "Polyseme"
EXACT = "sorted loop, float32"


def load_ours(cut, _folder):
    """Load Polyseme's encoder, to be called as the peers are."""
    encoder = load_encoder(new_spec("en", Choices(cut.model, cut.layer)), "cpu")

    def encode(usages):
        targets = [Target(text, ((start, end),)) for text, start, end in usages]
        return encoder.encode(targets).vectors

    return encode


def load_float32(cut, _folder):
    """Load the plain loop in float32."""
    return peers.plain(cut, torch.float32)


def load_bfloat16(cut, _folder):
    """Load the plain loop in bfloat16."""
    return peers.plain(cut, torch.bfloat16)


# How each is loaded, and how often it is timed.
WAYS = {
    EXACT: (load_float32, 1),
    "sorted loop, bfloat16": (load_bfloat16, 1),
    "minicons": (peers.minicons, 1),
    "ONNX Runtime int8": (peers.onnx_runtime, 2),
    "OpenVINO int8": (peers.openvino, 2),
    "CTranslate2 int8": (peers.ctranslate2, 2),
    OURS: (load_ours, 2),
}


def time_one_way(load, repeats, cut, usages, folder):
    """Return the seconds that one way takes once it is warm, and its vectors."""
    encode = load(cut, Path(folder))
    encode(usages[:2])
    return best_of(repeats, lambda: encode(usages))


def time_every_way(names, cut, usages):
    """Time each way in a process of its own, where no other engine's threads are spinning."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        return {
            name: pool.submit(time_one_way, *WAYS[name], cut, usages, folder).result()
            for name in names
        }


def int8_operations_per_second(width):
    """Time the bare int8 kernel, on the shape of a layer's widest product."""
    outputs = 4 * width
    kernel = Int8Kernel(torch.randint(-64, 64, (outputs, width)), scales=torch.ones(outputs))
    inputs = torch.randint(255, (1024, width), dtype=torch.uint8)
    seconds, _ = best_of(50, lambda: kernel(inputs))
    return 2 * inputs.numel() * outputs / seconds


def count_pieces(cut, usages):
    """Count the word pieces of the usages' texts."""
    tokenizer = cut.tokenizer()
    ids_by_text = tokenizer([text for text, _, _ in usages])["input_ids"]
    return sum(map(len, ids_by_text))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--step", type=int, default=23, help="take every such usage")
    parser.add_argument("--model", default=peers.MODEL)
    parser.add_argument("--layer", type=int, default=8)
    parser.add_argument("--without", nargs="+", choices=WAYS.keys() - {EXACT, OURS}, default=[])
    args = parser.parse_args()
    cut = peers.Cut(args.model, args.layer)
    usages = peers.dwug_usages(args.data, args.step)
    results = time_every_way([name for name in WAYS if name not in args.without], cut, usages)

    _, exact_vectors = results[EXACT]
    our_seconds, _ = results[OURS]
    rows = []
    for name, (seconds, vectors) in results.items():
        cosines = torch.cosine_similarity(torch.tensor(exact_vectors), torch.tensor(vectors))
        agreement = f"{cosines.mean():.4f}, {cosines.min():.3f}"
        rows.append([name, f"{seconds:.1f}", f"{seconds / our_seconds:.2f}", agreement])
    headers = ["way", "seconds", "times Polyseme's", "cosine to float32: mean, least"]
    pieces = count_pieces(cut, usages)
    width = AutoConfig.from_pretrained(cut.model).hidden_size
    # A layer has 12 · width² weights, and each costs a piece one multiplication and one addition.
    operations = 24 * width**2 * cut.layer * pieces
    share = operations / our_seconds / int8_operations_per_second(width)
    print(f"{len(usages)} usages, {pieces:,} pieces, layer {cut.layer}, on {processor()}\n")
    print(markdown_table(headers, rows))
    print(f"\nPolyseme runs at {share:.0%} of the measured int8 matrix-product rate.")


if __name__ == "__main__":
    main()
