"""The rows of `discover`: each word's gained and lost senses, with their names, kinds and lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from polyseme.query.collocates import context_of_senses
from polyseme.query.history.dating import Dating
from polyseme.query.history.kinds import kind_of
from polyseme.query.history.shifts import Shift
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.similar import similar_words
from polyseme.results.history import ChangedWord, SenseChange
from polyseme.runtime.progress import Progress
from polyseme.store.snapshot import Snapshot
from polyseme.types import CHANGE_KINDS, Rows, Usage

_USAGES_READ = 40  # of each sense, for its kind and its context words

_Quoted = tuple[int, int | None]  # a sense, and a period for its typical line or None for its first


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A word with senses that were gained or lost, and all that needed its vectors.

    Attributes:
        found: Its senses.
        shifts: Those that have shifted, the one to lead with first.
        evidence: That of the surest of them.
        p: The share of shuffles that give the word as much.
        q: The false discovery rate, once it is known.
        flags: Reasons to leave the word out.
        quoted: The rows of the lines that the report quotes.
        main_senses: The sense that stands for the word in each period.
        similar: The words nearest to each shifted sense.
        last_seen: The last date of each.
    """

    found: WordSenses
    shifts: Sequence[Shift]
    evidence: float
    p: float
    q: float = 1
    flags: tuple[str, ...]
    quoted: Mapping[_Quoted, int]
    main_senses: Sequence[int]
    similar: Sequence[tuple[str, ...]]
    last_seen: Sequence[str | None]

    @classmethod
    def of(
        cls,
        dating: Dating,
        shifts: Sequence[Shift],
        evidence: float,
        p: float,
        flags: tuple[str, ...],
    ) -> "Finding":
        """Choose the lines and the names, and let go of the vectors."""
        found = dating.found
        main_senses = [_main_sense(shifts, period) for period in (0, 1)]
        wanted = [(shifts[0], sense, period) for period, sense in enumerate(main_senses)]
        places: dict[_Quoted, Rows] = {}
        for shift, sense, period in [*wanted, *((own, own.sense, own.common_in) for own in shifts)]:
            rows = shift.rows_of(sense, period)
            places[sense, period] = found.typical_first(found.places_of(rows))
            places[shift.sense, None] = dating.starts[shift.sense].counted
        return cls(
            found=replace(found, usages=found.usages.unheld()),
            shifts=shifts,
            evidence=evidence,
            p=p,
            flags=tuple(dict.fromkeys(chain(flags, *(shift.flags for shift in shifts)))),
            quoted={key: int(found.usages.rows[own[0]]) for key, own in places.items() if len(own)},
            main_senses=main_senses,
            similar=similar_words(found, [shift.sense for shift in shifts]),
            last_seen=[dating.first_date(places[shift.sense, None][::-1]) for shift in shifts],
        )

    @property
    def word(self) -> str:
        """The word."""
        return self.found.usages.word

    def contrasted(self, seed: int) -> list[Rows]:
        """Draw rows of each shifted sense where it is common, and then rows of all the others."""
        rng = np.random.default_rng(seed)
        lead = self.shifts[0]
        groups = [shift.rows_of(shift.sense, shift.common_in) for shift in self.shifts]
        groups.append(lead.sample.rows[~np.isin(lead.senses, [own.sense for own in self.shifts])])
        return [rng.permutation(rows)[:_USAGES_READ] for rows in groups]


def changed_words(
    findings: Sequence[Finding], seed: int, progress: Progress
) -> tuple[ChangedWord, ...]:
    """Describe and rank some words. Their lines are read together, which unpacks each text once."""
    if not findings:
        return ()
    snapshot = findings[0].found.usages.space.snapshot
    contrasted = [finding.contrasted(seed) for finding in findings]
    quoted = [row for finding in findings for row in finding.quoted.values()]
    rows = []
    with progress.bar("Choosing lines", len(findings)) as advance:
        usages = dict(zip(quoted, snapshot.usages(np.array(quoted)), strict=True))
        contexts = context_of_senses(snapshot, contrasted, seed)
        for finding, groups, context in zip(findings, contrasted, contexts, strict=True):
            lines = {key: usages[row] for key, row in finding.quoted.items()}
            rows.append(_row(snapshot, finding, groups, context, lines))
            advance(1)
    return tuple(sorted(rows, key=_rank))


def _rank(row: ChangedWord) -> tuple[bool, bool, int, float, str]:
    """Put new meanings and word classes first, then lost ones, and then the lesser kinds."""
    is_lesser = row.kind not in ("meaning", "word class")
    return is_lesser, not row.gained, CHANGE_KINDS.index(row.kind), -row.score, row.word


def _row(
    snapshot: Snapshot,
    finding: Finding,
    groups: Sequence[Rows],
    context: Sequence[tuple[str, ...]],
    lines: Mapping[_Quoted, Usage],
) -> ChangedWord:
    changes: tuple[list[SenseChange], ...] = [], []
    for number, shift in enumerate(finding.shifts):
        sense = finding.found.senses[shift.sense]
        counts, shares, low, high = (each[shift.sense].tolist() for each in shift.shares)
        others = np.concatenate([*groups[:number], *groups[number + 1 :]])
        kind = kind_of(snapshot, groups[number], others)
        if kind in ("meaning", "word class"):
            kind = "wording" if not shift.is_far else "word class" if shift.has_own_forms else kind
        first_line = lines.get((shift.sense, None))
        change = SenseChange(
            number=sense.number,
            sense=sense.name,
            source=sense.source,
            kind=kind,
            definition=sense.definition,
            similar_words=finding.similar[number],
            context_words=context[number],
            between=(shift.periods[0].name, shift.periods[1].name),
            n_from=counts[0],
            n_to=counts[1],
            share_from=shares[0],
            share_to=shares[1],
            low=tuple(low),
            high=tuple(high),
            when=shift.when,
            first_seen=first_line.date if first_line else None,
            first_line=first_line,
            is_confirmed=bool(first_line and first_line.sense),
            last_seen=finding.last_seen[number],
            example=lines[shift.sense, shift.common_in],
        )
        changes[shift.common_in].append(change)
    lost, gained = changes
    lead = finding.shifts[0]
    n_from, n_to = lead.sample.counts[0].tolist()
    return ChangedWord(
        word=finding.word,
        kind=(gained or lost)[0].kind,
        score=lead.score,
        p=finding.p,
        q=finding.q,
        gained=tuple(gained),
        lost=tuple(lost),
        forms=finding.found.usages.forms,
        n_from=n_from,
        n_to=n_to,
        example_from=lines[finding.main_senses[0], 0],
        example_to=lines[finding.main_senses[1], 1],
        flags=finding.flags,
    )


def _main_sense(shifts: Sequence[Shift], period: int) -> int:
    """Return the first sense that shifted to a period, or else its commonest that has stayed."""
    for shift in shifts:
        if shift.common_in == period:
            return shift.sense
    counts = np.bincount(shifts[0].senses[shifts[0].sample.cells == period])
    shifted = [shift.sense for shift in shifts]
    present = np.flatnonzero(counts).tolist()
    return int(max(present, key=lambda sense: (sense not in shifted, counts[sense])))
