"""Time and peak memory of fitting sense masks and axes on SemCor, beside encoding, when idle."""

import tempfile
from pathlib import Path

import model_share
from harness import arguments, markdown_table, measure, measure_command


def main():
    args = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "semcor")
        steps = {"`index`": measure(model_share.__file__, "index", store, args.data / "semcor3.0")}
        for solver in ("paper", "direct"):
            flags = "--method", "swt", "--percent", 95, "--solver", solver
            steps[f"`compress --method swt --solver {solver}`"] = measure_command(
                "compress", store, *flags
            )
        flags = "--method", "sense", "--axes", 32, "--dtype", "int8"
        steps["`compress --method sense`"] = measure_command("compress", store, *flags)
    encoding = steps["`index`"][0]
    rows = [
        [name, f"{s:.0f}", f"{s / encoding:.2f}", f"{gb:.1f}"] for name, (s, gb) in steps.items()
    ]
    print(markdown_table(["command", "seconds", "share of encoding", "peak GB"], rows))


if __name__ == "__main__":
    main()
