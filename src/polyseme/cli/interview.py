"""`review` in a terminal: one line at a time, and one key for each answer."""

import logging
from contextlib import suppress
from functools import partial
from string import ascii_letters

import click

from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.cli.render.terminal import bold, draw, highlighted, say
from polyseme.results import layouts, verdicts
from polyseme.results.senses import Review, ReviewLine
from polyseme.text.formatting import counted

_SENSE_KEYS = [key for key in f"123456789{ascii_letters}" if key not in "nsuqem"]


class Interview:
    """Asks about a word's lines. It pauses after so many answers, or when more would add little."""

    def __init__(
        self, store: Store, view: View, word: str, lines: int, earliest: bool, seed: int
    ) -> None:
        self._store = store
        self._review = partial(view.review, word, seed=seed)
        self._lines = lines
        self._pause_at = lines  # answers
        self._wants_more = False
        self._earliest = earliest
        self._asked: dict[tuple[str | None, str], tuple[ReviewLine, str | None]] = {}
        self._undone: ReviewLine | None = None
        self._keys: dict[str, str] = {}  # a sense keeps its key, however its rank changes
        self._shown: set[str] = set()

    def run(self) -> None:
        """Ask until the person quits."""
        with suppress(KeyboardInterrupt, EOFError, click.Abort):
            while self._step():
                pass
        say("", f"Saved {counted(self._answers, 'answer')}, which every query learns from.")

    @property
    def _answers(self) -> int:
        return sum(sense is not None for _, sense in self._asked.values())

    def _step(self) -> bool:
        """Show a line or a pause, and act on a key. Say whether to go on."""
        review = self._review(lines=len(self._asked) - self._answers + 1, earliest=self._earliest)
        unasked = (line for line in review if (line.corpus, line.id) not in self._asked)
        line = self._undone or next(unasked, None)
        is_due = self._answers >= self._pause_at or (review.is_settled and not self._wants_more)
        is_paused = line is None or (is_due and not (self._earliest or self._undone))
        senses = self._senses_by_key(review)
        say("", bold(verdicts.review_progress(review)))

        actions = {"u": "undo"} if self._asked else {}
        actions |= {"m": "more lines"} if self._earliest or (line and is_paused) else {}
        actions |= {} if self._earliest else {"e": "earliest lines"}
        actions |= {"?": "senses", "q": "quit"}
        if line and not is_paused:
            cell = layouts.question(line)
            say(highlighted(cell), cell.note, "")
            key = _choice(senses, {"n": "new sense", "s": "skip"} | actions)
            if key in (*senses, "s"):
                self._answer(line, senses.get(key))
            elif key == "n" and (name := click.prompt("Its name", "", show_default=False).strip()):
                self._answer(line, name)
        else:
            say(self._why_paused(line))
            key = _choice({}, actions)

        if key == "u":
            self._undo()
        elif key == "?":
            self._shown.clear()
        elif key in ("e", "m"):
            self._earliest = key == "e"
            self._wants_more = True
            self._pause_at = self._answers + self._lines
            self._undone = None
        return key != "q"

    def _why_paused(self, line: ReviewLine | None) -> str:
        if self._earliest:
            return "No early line is left to confirm."
        left = "" if line else "No line is left to ask about. "
        return f"{left}A sense's first date is only a guess until you confirm its earliest line."

    def _senses_by_key(self, review: Review) -> dict[str, str]:
        """Give new senses keys, and show the senses if they have changed."""
        senses = sorted(review.senses, key=lambda row: row.number)
        free = (key for key in _SENSE_KEYS if key not in self._keys.values())
        self._keys |= {row.sense: next(free, "") for row in senses if row.sense not in self._keys}
        if self._shown != {row.sense for row in senses}:
            self._shown = {row.sense for row in senses}
            say("", draw(layouts.word_sense_grid(review.word, senses, self._keys)))
        return {key: row.sense for row in senses if (key := self._keys[row.sense])}

    def _answer(self, line: ReviewLine, sense: str | None) -> None:
        """Save a line's sense, or with None skip the line."""
        if sense is not None:
            self._store.label({line.id: sense}, corpus=line.corpus)
        self._asked[line.corpus, line.id] = line, sense
        self._undone = None

    def _undo(self) -> None:
        _, (line, sense) = self._asked.popitem()
        if sense is not None:
            logging.disable(logging.WARNING)  # that a label is overwritten, which is the point
            self._store.label({line.id: None}, corpus=line.corpus)
            logging.disable(logging.NOTSET)
        self._undone = line


def _choice(senses: dict[str, str], actions: dict[str, str]) -> str:
    """Offer some keys, and wait for one of them."""
    for keys in filter(None, (senses, actions)):
        say("   ".join(f"[{key}] {meaning}" for key, meaning in keys.items()))
    offered = senses | actions
    while (key := click.getchar()) not in offered:
        pass
    say(f"> {offered[key]}")
    return key
