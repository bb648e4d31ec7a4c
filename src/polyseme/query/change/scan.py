"""Change between two periods, for named words or for the whole vocabulary."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from polyseme.errors import InputError, NotFoundError
from polyseme.errors.wording import option
from polyseme.query.change.batches import BatchReader, LeftOut
from polyseme.query.change.control import Control
from polyseme.query.change.forms import Forms, all_forms, named_forms
from polyseme.query.change.scoring import Scorer
from polyseme.query.change.sequential import sequential_p_and_q
from polyseme.query.subsets import Subset
from polyseme.results.queries import WordChange
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Advance, Progress
from polyseme.text.formatting import counted
from polyseme.types import SIGNIFICANCE_LEVEL, Rows

log = logging.getLogger(__name__)

_STEPS = 100_000  # of the progress bar
_OPENING_STEPS = 60_000  # for the pass that scores the words and starts their tests
_PART_OF_A_ROUND = 0.4


class Ranking(NamedTuple):
    """The rows of a scan, and what it could not use. `rounds` are those of `ScoredBatch`."""

    rows: list[WordChange]
    left_out: LeftOut
    rounds: Sequence[dict[int, int]] = ()


@dataclass(frozen=True, kw_only=True)
class Scan(Scorer):
    """A ranking of words by their change between two `periods`. Tasks score them in batches."""

    periods: Sequence[Subset]
    control: Control | None = None

    def run(
        self,
        words: Sequence[str] | None,
        min_count: int,
        lemmatise: bool,
        executor: Executor,
        progress: Progress,
    ) -> Ranking:
        """Return a row for each word, the highest score first and unknown words last.

        Without `words`, every word that has `min_count` usages in each period is scored. A named
        word gets a row however few it has.
        """
        unknown: list[str] = []
        if words is None:
            forms = all_forms(self.space.snapshot, lemmatise, min_count)
        else:
            forms, unknown = named_forms(self.space.snapshot, words, lemmatise)
            min_count = 0
        with (progress if self.test else Progress(shown=False)).bar("Testing", _STEPS) as advance:
            ranking = self._score_words(forms, min_count, executor, advance)
            rows = self._with_p_and_q(ranking, executor, advance) if self.test else ranking.rows
        rows.sort(key=_rank)
        for word in unknown:
            rows.append(WordChange(word=word, score=None, n_from=0, n_to=0, status="unknown word"))
        return Ranking(rows, ranking.left_out)

    @property
    def _reader(self) -> BatchReader:
        return BatchReader(self.space, self.periods, self.metric, self.control)

    def _score_words(
        self, forms: Forms, min_count: int, executor: Executor, advance: Advance
    ) -> Ranking:
        rows = []
        rounds: list[dict[int, int]] = []
        shared = 0
        is_testable = False
        left_out = LeftOut()
        for scored in self._reader.map(self.score, forms, min_count, executor):
            rows += scored.rows
            rounds += scored.rounds
            advance(_OPENING_STEPS * scored.words // len(forms))
            shared += scored.shared
            is_testable |= scored.is_testable
            left_out = left_out.plus(scored.left_out)
        if min_count and not rows:
            raise self._no_words(min_count, left_out)
        if shared:
            self._report_overlap(shared)
        if self.control:
            compared = sum(row.n_from + row.n_to for row in rows)
            self.control.warn_if_most_is_lost(compared, left_out.uncompared)
        is_tested = self.test and any(row.score is not None for row in rows)
        if is_tested and self.permute == "documents" and not is_testable:
            log.warning(
                "With so few documents no p can be below %s. Split them, or use %s.",
                str(SIGNIFICANCE_LEVEL).removeprefix("0"),
                option("permute", "usages"),
            )
        return Ranking(rows, left_out, rounds)

    def _no_words(self, min_count: int, left_out: LeftOut) -> NotFoundError:
        first, second = self.periods
        problem = f"No word has {counted(min_count)} in both {first.name} and {second.name}"
        if self.control and left_out.uncompared_words:
            return NotFoundError(
                f"{problem} that can be compared. {self.control.rule} Control for a column whose "
                f"values the periods share, or lower {option('min_count')}."
            )
        return NotFoundError(f"{problem}. Lower {option('min_count')}, or choose wider periods.")

    def _report_overlap(self, shared: int) -> None:
        if self.test:
            verb = "is" if shared == 1 else "are"
            raise InputError(
                f"{counted(shared)} {verb} in both periods. A test needs separate ones."
            )
        verb = "counts" if shared == 1 else "count"
        log.warning("The periods overlap: %s %s in both.", counted(shared), verb)

    def _with_p_and_q(
        self, ranking: Ranking, executor: Executor, advance: Advance
    ) -> list[WordChange]:
        """Finish the permutation test of each word that has a score."""
        scored = [row for row in ranking.rows if row.score is not None]
        unscored = [row for row in ranking.rows if row.score is None]
        steps_left = _STEPS - _OPENING_STEPS

        def run_round(numbers: Rows, permutations: int) -> list[int]:
            nonlocal steps_left
            if permutations in ranking.rounds[numbers[0]]:
                return [ranking.rounds[number][permutations] for number in numbers]
            # No one knows how many rounds will follow, so each takes a part of the bar's rest.
            steps = int(steps_left * _PART_OF_A_ROUND)
            steps_left -= steps
            forms = {scored[number].word: scored[number].forms for number in numbers}
            task = partial(self.count_exceedances, permutations)
            exceedances = []
            for of_batch in self._reader.map(task, forms, 0, executor):
                exceedances += of_batch
                advance(steps * len(of_batch) // len(forms))
            return exceedances

        p_values, q_values = sequential_p_and_q(len(scored), run_round)
        tested = zip(scored, p_values.tolist(), q_values.tolist(), strict=True)
        return [replace(row, p=p, q=q) for row, p, q in tested] + unscored


def _rank(row: WordChange) -> tuple[bool, float, str]:
    """Return the key that sorts high scores first, and rows without a score last."""
    return row.score is None, -(row.score or 0), row.word
