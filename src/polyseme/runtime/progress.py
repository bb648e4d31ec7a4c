"""Progress bars and notices, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes the amount of work done since its last call. With 0, it shows that the work goes on.
Advance = Callable[[int], None]

_QUIET_SECONDS = 1.0  # a quicker step shows no bar

# A bar is redrawn often at first and then ever more rarely, so that a long job floods no log.
_FIRST_INTERVAL_SECONDS = 0.5
_INTERVAL_GROWTH = 1.03
_LAST_INTERVAL_SECONDS = 30

# The cursor goes back to the start of a short line, so that a warning overwrites the bar.
_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left\r"
_BAR_COLUMNS = 64


class Progress:
    """Where long work reports how far it is. Unless `shown`, it writes nothing."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown and sys.stderr is not None  # pythonw.exe has none
        self._said: set[str] = set()

    def say(self, message: str) -> None:
        """Write a line about what happens next."""
        if self._shown:
            print(message, file=sys.stderr, flush=True)

    def say_once(self, message: str) -> None:
        """Write a line about what happens only the first time that it is needed."""
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Advance]:
        """Show a bar while the work inside runs, and yield the function that advances it."""
        if not self._shown:
            yield lambda amount: None
            return
        from tqdm import tqdm

        with tqdm(
            desc=title,
            total=total,
            leave=False,
            bar_format=_BAR_FORMAT,
            ncols=_BAR_COLUMNS,
            delay=_QUIET_SECONDS,
            mininterval=_FIRST_INTERVAL_SECONDS,
            miniters=0,  # only time decides when to redraw
            smoothing=0,  # the time left follows from the mean speed
        ) as bar:

            def advance(amount: int) -> None:
                was_redrawn = bar.update(amount)
                if was_redrawn:
                    interval = bar.mininterval * _INTERVAL_GROWTH
                    bar.mininterval = min(interval, _LAST_INTERVAL_SECONDS)

            yield advance
