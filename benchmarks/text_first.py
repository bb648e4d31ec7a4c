"""From the UN debates to a first answer, text first. Run it on an idle machine.

The tables: `index --text-only` at one and at ten times the size; a first `explain` on that store,
with its files gone; and encoding every word of one session, beside the release before.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from string import ascii_lowercase

from harness import arguments, markdown_table, measure_command, polyseme, processor

RELEASE = "036bdb8"
REPOSITORY = Path(__file__).parents[1]
SESSION = "Session 50 - 1995"
ENCODER = ("--model", "polyseme:fast", "--small")
SENTENCE_START = re.compile(r"(?:^|(?<=[.!?]\s))(?=[A-Z])", re.MULTILINE)


def write_copies(speeches, folder, copies):
    """Copy the speeches. Each further copy starts its sentences with a word of its own."""
    shutil.copytree(speeches, folder / "a")
    for letter in ascii_lowercase[1:copies]:
        for path in speeches.rglob("*.txt"):
            text = path.read_text(encoding="utf-8", errors="replace")
            copy = folder / letter / path.relative_to(speeches)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(SENTENCE_START.sub(f"Copy{letter} ", text), encoding="utf-8")


def read(speeches, folder, copies):
    """Store the text of so many copies, delete them, and return the store, its cost and its row."""
    inputs = folder / "speeches"
    store = folder / f"{copies}.polyseme"
    write_copies(speeches, inputs, copies)
    os.sync()
    cost = measure_command("index", store, inputs, "--text-only")
    shutil.rmtree(inputs)
    info = polyseme("info", store)
    words = info["running_words"]
    cells = [words / 1e6, cost.seconds, words / 1e6 / cost.seconds, cost.peak_gigabytes]
    cells.append(info["bytes_on_disk"] / words)
    return store, cost, [copies, *(f"{cell:.1f}" for cell in cells)]


def reading_and_asking(speeches, folder, larger):
    """Print the first two tables."""
    store, cost, row = read(speeches, folder, 1)
    everything = polyseme("encode", store, "--dry-run")["estimated_seconds"]
    first, second = (measure_command("explain", store, "climate").seconds for _ in range(2))
    steps = {
        "`index --text-only`": cost.seconds,
        "A first `explain climate`": first,
        "From nothing to that answer": cost.seconds + first,
        "The same `explain` again": second,
        "Encoding every word, by `encode --dry-run`": everything,
    }
    print(markdown_table(["", "seconds"], [[name, f"{time:.1f}"] for name, time in steps.items()]))
    rows = [row, *(read(speeches, folder, copies)[2] for copies in larger)]
    headers = ["copies", "million words", "seconds", "million a second", "peak GB", "bytes a word"]
    print(markdown_table(headers, rows))


def every_word(speeches, folder, rounds):
    """Print the least time that today's code and the release take for one session, in turns."""
    command = ["git", "-C", REPOSITORY, "archive", RELEASE, "src"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    sources = {RELEASE: folder / "src", "today": REPOSITORY / "src"}
    times = {name: [] for name in sources}
    for number in range(rounds):
        for name, source in sources.items():
            os.environ["PYTHONPATH"] = str(source)
            store = folder / f"{name}-{number}"
            times[name].append(
                measure_command("index", store, speeches / SESSION, *ENCODER).seconds
            )
            print(name, times[name], file=sys.stderr)
    rows = [[name, f"{min(own):.1f}"] for name, own in times.items()]
    print(markdown_table([f"{polyseme('info', store)['usages']:,} usages", "seconds"], rows))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--copies", type=int, nargs="*", default=[10], help="besides one")
    parser.add_argument("--rounds", type=int, default=3, help="of encoding every word")
    args = parser.parse_args()
    speeches = args.data / "un_debates" / "TXT"
    print(processor())
    with tempfile.TemporaryDirectory() as name:
        reading_and_asking(speeches, Path(name), args.copies)
        if args.rounds:
            every_word(speeches, Path(name), args.rounds)


if __name__ == "__main__":
    main()
