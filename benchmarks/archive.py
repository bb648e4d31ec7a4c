"""How a sampled run grows with the archive: shuffled copies of the novels, with polyseme:fast.

Each row is one whole `index` command. 17 copies are 196 million words. Run it on an idle machine.
"""

import tempfile
from pathlib import Path

from harness import arguments, markdown_table, measure_command, polyseme, processor
from novels import write_shuffled_copies

SAMPLE = ("--top", 5000, "--sample", 50, "--strata", "..1879,1880..")
ENCODER = ("--model", "polyseme:fast", "--small")


def index_copies(data, copies):
    """Return what indexing so many copies cost, and the store's description."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "novels")
        store = Path(name, "store")
        table = write_shuffled_copies(data, folder, copies)
        cost = measure_command("index", store, folder, "--metadata", table, *SAMPLE, *ENCODER)
        return cost, polyseme("info", store)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10, 17])
    args = parser.parse_args()
    print(processor())
    print(
        markdown_table(["copies", "usages", "minutes", "times as long", "peak GB", "store, MB"], [])
    )
    first_seconds = None
    for copies in args.copies:
        cost, info = index_copies(args.data, copies)
        first_seconds = first_seconds or cost.seconds
        cells = [
            str(copies),
            f"{info['usages']:,}",
            f"{cost.seconds / 60:.1f}",
            f"{cost.seconds / first_seconds:.1f}",
            f"{cost.peak_gigabytes:.1f}",
            f"{info['bytes_on_disk'] / 1e6:.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
