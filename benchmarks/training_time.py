"""Time and peak memory of fitting sense masks and axes on SemCor, beside encoding, when idle."""

import tempfile
from pathlib import Path

import model_share
from harness import BERT, SEMCOR, arguments, markdown_table, measure, measure_command

FITS = {
    "--method swt --solver paper": "--percent 95",
    "--method swt --solver direct": "--percent 95",
    "--method sense": "--axes 32 --dtype int8",
}


def main():
    args = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "semcor")
        encoding = measure(model_share.__file__, "index", store, args.data / SEMCOR, *BERT)
        costs = {"`index`": encoding}
        for method, size in FITS.items():
            flags = [*method.split(), *size.split()]
            costs[f"`compress {method}`"] = measure_command("compress", store, *flags)
    rows = []
    for command, (seconds, gigabytes) in costs.items():
        share = seconds / encoding.seconds
        rows.append([command, f"{seconds:.0f}", f"{share:.2f}", f"{gigabytes:.1f}"])
    print(markdown_table(["command", "seconds", "share of encoding", "peak GB"], rows))


if __name__ == "__main__":
    main()
