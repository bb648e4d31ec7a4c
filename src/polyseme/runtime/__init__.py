"""Running long work: where its tasks go, its progress, and stopping it."""

import gc


def collect_garbage_seldom() -> None:
    """Spare a process of our own the walk through all its objects after every 700 new ones."""
    gc.set_threshold(200_000)
