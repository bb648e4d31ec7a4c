"""How fast the novels are read and planned, beside the first release. Run it on an idle machine.

Each figure is the time from calling `Store.index` until the units are cut, with any cluster's
start. The first release reads no TEI, so both are compared on the novels as raw text.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from harness import arguments, markdown_table, processor
from novels import NOVELS, write_as_text

FIRST_RELEASE = "eda37db"
REPOSITORY = Path(__file__).parents[1]
TARGETS = "wire plane engine gay awful train film record coach cell bank post station light motor"

# Both releases have `Plan.units`, and encode nothing before it.
TIMED = """
import sys, tempfile, time
from pathlib import Path
from polyseme import Store
from polyseme.indexer.plan import Plan

class Planned(Exception):
    pass

def stop(plan):
    units = list(cut(plan))
    seconds = time.perf_counter() - start
    size = sum(path.stat().st_size for path in store.path.rglob("*") if path.is_file())
    print(seconds, sum(unit.usages for unit in units), size)
    raise Planned

if __name__ == "__main__":
    inputs, targets, workers = sys.argv[1:]
    cut, Plan.units = Plan.units, stop
    with tempfile.TemporaryDirectory() as folder:
        store = Store.create(Path(folder, "store"), progress=False)
        start = time.perf_counter()
        try:
            store.index(inputs, targets=targets.split() or None, workers=int(workers) or None)
        except Planned:
            pass
"""


def unpack_first_release(folder):
    """Return the folder from which the first release can be imported."""
    command = ["git", "-C", REPOSITORY, "archive", FIRST_RELEASE, "src"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def plan(script, source, inputs, targets, workers):
    """Return the seconds, the usages and the bytes of a plan, in a process of its own."""
    command = [sys.executable, script, inputs, targets, str(workers)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    seconds, usages, size = printed.split()
    return float(seconds), int(usages), int(size)


def main():
    args = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = folder / "timed.py"
        script.write_text(TIMED)
        text = folder / "text"
        write_as_text(args.data, text)
        today = REPOSITORY / "src"
        ways = {
            "the first release": (unpack_first_release(folder), text, 0),
            "today": (today, text, 0),
            "today, `--workers 1`": (today, text, 1),
            "today, `--workers 2`": (today, text, 2),
            "today, from TEI": (today, args.data / NOVELS, 0),
            "today, from TEI, `--workers 2`": (today, args.data / NOVELS, 2),
        }
        rows = {way: [way] for way in ways}
        for targets in (TARGETS, ""):
            first_seconds = None
            for way, (source, inputs, workers) in ways.items():
                seconds, usages, size = plan(script, source, inputs, targets, workers)
                first_seconds = first_seconds or seconds
                rows[way].append(f"{seconds:.1f} ({first_seconds / seconds:.1f})")
                print(f"{way}: {usages:,} usages, {size / 1e6:.0f} MB", file=sys.stderr)
    print(processor())
    headers = ["", f"{len(TARGETS.split())} targets", "every word"]
    print(markdown_table(headers, rows.values()))


if __name__ == "__main__":
    main()
