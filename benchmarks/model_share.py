"""Run a `polyseme` command, and say how much of its time the model took."""

import sys
import time


def main():
    start = time.perf_counter()
    # Imported here, so that start-up counts towards the command's time.
    from polyseme.cli import main as polyseme
    from polyseme.encoder.transformer.encoder import TransformerEncoder

    # The public `encode` would count the tokenizer too.
    run_all = TransformerEncoder._run_all
    model_seconds = []

    def timed_run_all(encoder, windows):
        before = time.perf_counter()
        yield from run_all(encoder, windows)
        model_seconds.append(time.perf_counter() - before)

    TransformerEncoder._run_all = timed_run_all
    try:
        polyseme()
    finally:
        share = sum(model_seconds) / (time.perf_counter() - start)
        print(f"The model took {share:.0%}.", file=sys.stderr)


if __name__ == "__main__":
    main()
