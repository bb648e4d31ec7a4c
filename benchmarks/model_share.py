"""Run a `polyseme` command, and say how much of its time the model took."""

import atexit
import sys
import time

start, in_model = time.perf_counter(), 0.0


def main():
    from polyseme.cli import main as polyseme
    from polyseme.encoder.transformer.encoder import TransformerEncoder

    run = TransformerEncoder._run_all

    def timed(*args):
        global in_model
        before = time.perf_counter()
        yield from run(*args)
        in_model += time.perf_counter() - before

    TransformerEncoder._run_all = timed
    atexit.register(report)
    polyseme()


def report():
    print(f"The model took {in_model / (time.perf_counter() - start):.0%}.", file=sys.stderr)


if __name__ == "__main__":
    main()
