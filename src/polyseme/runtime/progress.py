"""Progress on standard error: a bar in a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

_SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each amount of work done."""
        if not (self._console.is_terminal or self._console.is_jupyter):
            yield self._line_logger(title, total)
            return
        import rich.progress

        with rich.progress.Progress(console=self._console, transient=True) as bars:
            task = bars.add_task(title, total=total)
            yield lambda amount: bars.advance(task, amount)

    def _line_logger(self, title: str, total: int) -> Callable[[int], None]:
        done, last_line = 0, time.monotonic()

        def advance(amount: int) -> None:
            nonlocal done, last_line
            done += amount
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                self.say(f"{title}: {done / total:.0%}")

        return advance
