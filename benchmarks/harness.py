"""What the benchmarks share: their arguments, the command line, and Markdown tables."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder (see docs/results.md)")
    parser.add_argument(
        "--stores",
        type=Path,
        default=Path.home() / ".cache" / "polyseme-benchmarks",
        help="where the stores are kept between runs (default: %(default)s)",
    )
    return parser


def polyseme(*words):
    """Run a command as a user would, and return its JSON."""
    command = [sys.executable, "-m", "polyseme", *map(str, words), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"Failed: polyseme {' '.join(command[3:])}")
    return json.loads(done.stdout)


def markdown_table(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def pick(result, view, metric="euclidean"):
    return next(row for row in result["rows"] if (row["view"], row["metric"]) == (view, metric))


def measure(*command):
    """A process's seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {process.args}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def measure_command(*words):
    return measure("-m", "polyseme", *words)


def best_of(repeats, call):
    """The least seconds that `call` took, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def processor():
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.processor()
