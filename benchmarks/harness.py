"""What the benchmarks share: their arguments, the command line, and Markdown tables."""

import argparse
import json
import subprocess
import sys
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
