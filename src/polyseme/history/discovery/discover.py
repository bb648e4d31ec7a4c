"""From a survey to its report: the changes that pass the test."""

from polyseme.history.discovery.filters import ARTEFACT, FUNCTION_WORD, NAME
from polyseme.history.discovery.one_sided import new_and_vanished
from polyseme.history.discovery.story import Story
from polyseme.history.discovery.survey import Findings, Survey
from polyseme.query.change.sequential import count_exceedances, sequential_p_and_q
from polyseme.query.senses.nearest_definitions import ClusterNamer
from polyseme.results.discovery import Discovery
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Rows


def discover(survey: Survey, namer: ClusterNamer | None, progress: Progress) -> Discovery:
    """Survey the vocabulary, and report what is unlikely to be chance."""
    findings = survey.run(progress)
    p_values, q_values = _p_and_q(findings, survey.grouping.seed)
    tested = zip(findings.suspects, p_values.tolist(), q_values.tolist(), strict=False)
    passed = [(suspect, p, q) for suspect, p, q in tested if q < SIGNIFICANCE_LEVEL]

    rows = []
    senses = survey.grouping.of_words({each.word.word: each.word.forms for each, _, _ in passed})
    with progress.bar("Choosing lines", len(passed)) as advance:
        for (suspect, p, q), grouped in zip(passed, senses, strict=True):
            checkpoint()
            rows.append(Story(survey, suspect, namer.name(grouped) if namer else grouped).row(p, q))
            advance(1)

    new, vanished = new_and_vanished(survey, findings)
    first, second = survey.periods
    return Discovery(
        rows=tuple(sorted(rows, key=lambda row: (-row.score, row.word))),
        between=(first.name, second.name),
        view=survey.grouping.space.spec.name,
        status="ok" if findings.is_testable else "not enough data",
        tested=findings.tested,
        new_words=tuple(new),
        vanished_words=tuple(vanished),
        left_out={reason: findings.left_out[reason] for reason in (FUNCTION_WORD, NAME, ARTEFACT)},
        subset=survey.within.name if survey.within else None,
        control=survey.control.name if survey.control else None,
        undated=findings.unused["undated"],
        roughly_dated=findings.unused["roughly_dated"],
        uncompared=findings.unused["uncompared"],
    )


def _p_and_q(findings: Findings, seed: int) -> tuple[Doubles, Doubles]:
    """Test the suspects. Every other word of several senses counts towards q, with a p of 1.

    A word of one sense does not count, since no dealing of its usages could have been reported.
    """
    tests = [suspect.test for suspect in findings.suspects]

    def run_round(numbers: Rows, permutations: int) -> list[int]:
        running = [tests[number] for number in numbers if number < len(tests)]
        others = [permutations] * (len(numbers) - len(running))
        return count_exceedances(running, permutations, seed) + others

    return sequential_p_and_q(findings.polysemous, run_round)
