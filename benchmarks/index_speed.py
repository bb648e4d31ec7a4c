"""The whole `index` command beside a plain sorted loop, start-up included. Run it when idle."""

import json
import tempfile
from pathlib import Path

import peers
from harness import arguments, markdown_table, measure, measure_command

STEP = 3


def main():
    parser = arguments(__doc__)
    parser.add_argument("--dtypes", nargs="+", default=["bfloat16", "float32"], help="of the loop")
    args = parser.parse_args()
    usages = peers.dwug_usages(args.data, STEP)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "usages.jsonl")
        lines = (json.dumps({"text": t, "start": a, "end": b}) for t, a, b in usages)
        path.write_text("\n".join(lines))
        times = {"`polyseme index`": measure_command("index", Path(folder, "store"), path)[0]}
    for dtype in args.dtypes:
        times[f"sorted loop, {dtype}"] = measure(peers.__file__, args.data, dtype, STEP)[0]
    ours = times["`polyseme index`"]
    rows = [[name, f"{seconds:.0f}", f"{seconds / ours:.1f}"] for name, seconds in times.items()]
    print(markdown_table([f"{len(usages):,} usages", "seconds", "times Polyseme's"], rows))


if __name__ == "__main__":
    main()
