"""What the benchmarks share: their arguments, the command line, timing and Markdown tables."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# Places in the data folder.
WORDNET = "wordnet3.0"
SEMCOR = "semcor3.0"
WSD_TEST_SET = "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"
WIC_TEST_SET = "wic/test/test.data.txt"
SEMEVAL_GOLD = "semeval2020_task1/test_data_truth/task2"

SHIPPED = ["fast", "accurate", "large"]
SERVE = ("--port", "0", "--no-token", "--json")
# The papers' figures are for untuned models.
BERT = ("--model", "google-bert/bert-base-uncased")
XLMR = ("--model", "FacebookAI/xlm-roberta-base")


class Cost(NamedTuple):
    """What a process took."""

    seconds: float
    peak_gigabytes: float


def arguments(description):
    """Return a parser for the data folder and the stores' folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder (see docs/methods/results.md)")
    parser.add_argument(
        "--stores",
        type=Path,
        default=Path.home() / ".cache" / "polyseme-benchmarks",
        help="where the stores are kept between runs (default: %(default)s)",
    )
    return parser


def polyseme(*words, source=None):
    """Run a command as a user would, and return its JSON. `source` is another version's `src`."""
    typed = [*map(str, words), "--json"]
    command = [sys.executable, "-m", "polyseme", *typed]
    environment = os.environ | {"PYTHONPATH": str(source)} if source else None
    finished = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=False)
    if finished.returncode:
        sys.exit(f"Failed: polyseme {' '.join(typed)}")
    return json.loads(finished.stdout)


def markdown_table(headers, rows):
    """Lay out rows of cells under their headers."""
    rule = ["---"] * len(headers)
    lines = [" | ".join(map(str, cells)) for cells in [headers, rule, *rows]]
    return "\n".join(f"| {line} |" for line in lines)


def without_leading_zero(value):
    """Write a correlation or an AUC as papers do: .853."""
    return f"{value:.3f}".replace("0.", ".")


def pick(result, view, metric="euclidean"):
    """Return an evaluation's row for one view and metric."""
    return next(row for row in result["rows"] if row["view"] == view and row["metric"] == metric)


def measure(*python_arguments):
    """Run Python in a process of its own, and return its cost, with that of any helpers."""
    command = [sys.executable, *map(str, python_arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    sums = [0]
    threading.Thread(target=_watch_memory, args=(process.pid, sums), daemon=True).start()
    _, status, resources = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    peak_bytes = max(resources.ru_maxrss * 1024, *sums)  # Linux counts in KiB
    return Cost(time.perf_counter() - start, peak_bytes / 1e9)


def _watch_memory(pid, sums):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while True:
            family = [parent, *parent.children(recursive=True)]
            with suppress(psutil.NoSuchProcess):  # a helper has just ended
                sums.append(sum(process.memory_info().rss for process in family))
            time.sleep(0.25)


def measure_command(*words):
    """Run a `polyseme` command, and return its cost."""
    return measure("-m", "polyseme", *words)


def best_of(repeats, call):
    """Return the least seconds that `call` took, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def processor():
    """Return the name of this machine's processor."""
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.processor()
