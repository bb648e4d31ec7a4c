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
        self._pause_at: int | None = None  # the answers, once a person has asked for more
        self._earliest = earliest
        self._asked: list[tuple[ReviewLine, str | None]] = []  # with None where it was skipped
        self._undone: ReviewLine | None = None
        self._keys: dict[str, str] = {}  # a sense keeps its key, however its rank changes
        self._shown: set[str] = set()  # senses and problems

    def run(self) -> None:
        """Ask until the person quits."""
        with suppress(KeyboardInterrupt, EOFError, click.Abort):
            while self._step() != "q":
                pass
        say("", f"Saved {counted(self._answers, 'answer')}, which every query learns from.")

    @property
    def _answers(self) -> int:
        return sum(sense is not None for _, sense in self._asked)

    def _step(self) -> str:
        """Show a line or a pause, act on a key, and return that."""
        skipped = [(line.corpus, line.id) for line, sense in self._asked if sense is None]
        review = self._review(lines=len(skipped) + 1, earliest=self._earliest)
        unasked = (line for line in review if (line.corpus, line.id) not in skipped)
        line = self._undone or next(unasked, None)
        senses = self._senses_by_key(review)
        say("", bold(verdicts.review_progress(review)))

        actions = {"u": "undo"} if self._asked else {}
        actions |= {"m": "other lines"} if self._earliest else {"e": "earliest lines"}
        actions |= {"?": "senses", "q": "quit"}
        if line is None:
            say(f"No {'early ' * self._earliest}line is left to ask about.")
            key = _choice(actions)
        elif self._is_due_to_pause(review):
            say("A sense's first date is a guess until you confirm its earliest line.")
            key = _choice({"m": "more lines"} | actions)
        else:
            cell = layouts.question(line)
            say(highlighted(cell), cell.note, "")
            key = _choice(senses, {"n": "new sense", "s": "skip"} | actions)
            if key in (*senses, "s"):
                self._answer(line, senses.get(key))
            elif key == "n" and (name := click.prompt("Its name", "", show_default=False).strip()):
                self._answer(line, name)

        if key == "u":
            self._undo()
        elif key == "?":
            self._shown.clear()
        elif key in ("e", "m"):
            self._earliest = key == "e"
            self._pause_at = self._answers + self._lines
            self._undone = None
        return key

    def _is_due_to_pause(self, review: Review) -> bool:
        is_settled = review.is_settled and not self._pause_at
        is_due = is_settled or self._answers >= (self._pause_at or self._lines)
        return is_due and not (self._earliest or self._undone)

    def _senses_by_key(self, review: Review) -> dict[str, str]:
        """Give new senses keys, and show them and any new problems."""
        senses = sorted(review.senses, key=lambda row: row.number)
        free = (key for key in _SENSE_KEYS if key not in self._keys.values())
        self._keys |= {row.sense: next(free, "") for row in senses if row.sense not in self._keys}
        if any(row.sense not in self._shown for row in senses):
            say("", draw(layouts.word_sense_grid(review.word, senses, self._keys)))
        if problems := [problem for problem in review.problems if problem not in self._shown]:
            say("", *problems)
        self._shown.update(problems, (row.sense for row in senses))
        return {key: row.sense for row in senses if (key := self._keys[row.sense])}

    def _answer(self, line: ReviewLine, sense: str | None) -> None:
        if sense is not None:
            self._store.label({line.id: sense}, corpus=line.corpus)
        self._asked.append((line, sense))
        self._undone = None

    def _undo(self) -> None:
        self._undone, sense = self._asked.pop()
        if sense is not None:
            logging.disable(logging.WARNING)  # that a label is overwritten, which is the point
            self._store.label({self._undone.id: None}, corpus=self._undone.corpus)
            logging.disable(logging.NOTSET)


def _choice(*rows: dict[str, str]) -> str:
    """Offer some rows of keys, and wait for one of them."""
    say(*("   ".join(f"[{key}] {meaning}" for key, meaning in row.items()) for row in rows))
    offered = {key: meaning for row in rows for key, meaning in row.items()}
    while (key := click.getchar()) not in offered:
        pass
    say(f"> {offered[key]}")
    return key
