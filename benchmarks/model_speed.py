"""The whole `index` command with each model, on 500,000 words of speeches. Run it when idle."""

import tempfile
from pathlib import Path

from harness import arguments, markdown_table, measure_command

WORDS = 500_000
SETTINGS = [
    "--model google-bert/bert-base-uncased",
    "--model polyseme:fast",
    "--model polyseme:accurate",
    "--model polyseme:large",
    "--model polyseme:fast --language de",
    "--model polyseme:accurate --language de",
]


def latest_speeches(data):
    """Return as many of the latest speeches as have `WORDS` words."""
    chosen = []
    words = 0
    for path in sorted((data / "sotu").glob("*.txt"), reverse=True):
        if words < WORDS:
            chosen.append(path)
            words += len(path.read_text(encoding="utf-8").split())
    return chosen


def seconds_to_index(speeches, setting):
    """Time the command, start-up included, into a new small store."""
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        return measure_command("index", store, *speeches, "--small", *setting.split()).seconds


def main():
    parser = arguments(__doc__)
    parser.add_argument("--settings", nargs="+", default=SETTINGS, help="the first is the baseline")
    args = parser.parse_args()
    speeches = latest_speeches(args.data)
    times = [seconds_to_index(speeches, setting) for setting in args.settings]
    rows = [
        [f"`{setting}`" if setting else "none", f"{seconds:.0f}", f"{times[0] / seconds:.1f}"]
        for setting, seconds in zip(args.settings, times, strict=True)
    ]
    print(markdown_table(["options", "seconds", "times as fast"], rows))


if __name__ == "__main__":
    main()
