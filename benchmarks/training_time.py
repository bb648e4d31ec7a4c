"""Time and peak memory of training sense masks on SemCor, beside encoding it, when idle."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import arguments, markdown_table


def measure(*words):
    start = time.perf_counter()
    command = [sys.executable, "-m", "polyseme", *map(str, words)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit(f"Failed: polyseme {' '.join(command[3:])}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def main():
    args = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "semcor")
        steps = {"`index`": measure("index", store, args.data / "semcor3.0")}
        for solver in ("paper", "direct"):
            flags = "--method", "swt", "--percent", 95, "--solver", solver
            steps[f"`compress --method swt --solver {solver}`"] = measure("compress", store, *flags)
    encoding = steps["`index`"][0]
    rows = [
        [name, f"{s:.0f}", f"{s / encoding:.2f}", f"{gb:.1f}"] for name, (s, gb) in steps.items()
    ]
    print(markdown_table(["command", "seconds", "share of encoding", "peak GB"], rows))


if __name__ == "__main__":
    main()
