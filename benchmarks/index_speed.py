"""The whole `index` command beside a plain sorted loop, start-up included. Run it when idle."""

import json
import tempfile
from pathlib import Path

import peers
from harness import BERT, arguments, markdown_table, measure, measure_command

STEP = 3  # take every such usage


def seconds_to_index(usages):
    """Time `polyseme index` on a file of the usages."""
    lines = [json.dumps({"text": text, "start": start, "end": end}) for text, start, end in usages]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "usages.jsonl")
        path.write_text("\n".join(lines))
        return measure_command("index", Path(folder, "store"), path, *BERT).seconds


def main():
    parser = arguments(__doc__)
    parser.add_argument("--dtypes", nargs="+", default=["bfloat16", "float32"], help="of the loop")
    args = parser.parse_args()
    usages = peers.dwug_usages(args.data, STEP)
    ours = seconds_to_index(usages)
    times = {"`polyseme index`": ours}
    for dtype in args.dtypes:
        times[f"sorted loop, {dtype}"] = measure(peers.__file__, args.data, dtype, STEP).seconds
    rows = [[name, f"{seconds:.0f}", f"{seconds / ours:.1f}"] for name, seconds in times.items()]
    print(markdown_table([f"{len(usages):,} usages", "seconds", "times Polyseme's"], rows))


if __name__ == "__main__":
    main()
