"""The scan for a person who knows nothing of the measures: which senses and words came and went."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from polyseme.query.change.chronology import Chronology
from polyseme.query.change.control import Control
from polyseme.query.change.turns import ALMOST, evidence_of
from polyseme.query.history.absences import ARTEFACT, new_and_vanished
from polyseme.query.history.changed_words import Finding, changed_words
from polyseme.query.history.dating import Dating
from polyseme.query.history.screening import (
    Evidence,
    Screen,
    least_evidence,
    rates_by_shuffles,
    screened,
)
from polyseme.query.history.shifts import find_shift
from polyseme.query.names import NAME, are_names
from polyseme.query.senses.grouping import Grouping, words_with_own_senses
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.tagging import ClusterNamer
from polyseme.query.subsets import Subset
from polyseme.query.units import are_reprints, original_parts
from polyseme.query.words import FUNCTION_WORD, Forms, is_function_word, words_to_scan
from polyseme.results.history import Discovery
from polyseme.runtime.progress import Progress
from polyseme.store.space import batches
from polyseme.types import SIGNIFICANCE_LEVEL, Permute, Rows, Vectors

VALUES_OF_A_BATCH = 1 << 23
_MANY_WORDS = 5000  # beyond which the first pass is rough
_SHUFFLED_WORDS = 200_000  # over all shuffles, which is plenty to count false discoveries by
_SUSPECT = 1.0  # the evidence from which a sampled word is worth more of its lines


class _Words(NamedTuple):
    """The words to scan, the flags of those that `unfiltered` lets in, and what is left out."""

    forms: Forms
    flags: dict[str, tuple[str, ...]]
    common: int  # function words
    names: set[str]


@dataclass(frozen=True, kw_only=True)
class SenseScan:
    """A comparison of every frequent word's senses: in two `periods`, or over the dates of one."""

    grouping: Grouping
    periods: Sequence[Subset]
    within: Subset | None
    control: Control | None
    min_count: int
    permute: Permute
    unfiltered: bool
    progress: Progress

    def suspects(self) -> Forms:
        """Return the words that may have changed, the likeliest first."""
        ranked = sorted(self._evidence, key=lambda word: -self._evidence[word][0])
        return {
            word: self._words.forms[word] for word in ranked if self._evidence[word][0] > _SUSPECT
        }

    def discover(self, namer: ClusterNamer | None) -> Discovery:
        """Report the senses whose turns are unlikely to be chance."""
        chronology = self._screen.chronology
        words = list(self._evidence)
        evidence = np.reshape(list(self._evidence.values()), (-1, 1 + self._screen.shuffles))
        real, shuffled = evidence[:, 0], evidence[:, 1:]
        passed = list(compress(words, rates_by_shuffles(real, shuffled) < SIGNIFICANCE_LEVEL))
        least = least_evidence(shuffled, len(passed))
        left_out = Counter({FUNCTION_WORD: self._words.common, NAME: len(self._words.names)})
        findings = list(self._examined(passed, least, namer, left_out))

        # What was filtered out must not lower the others' q.
        strongest = {
            each.word: min(each.evidence, self._evidence[each.word][0]) for each in findings
        }
        real = np.array([strongest.get(word, 0) for word in words])
        rates = dict(zip(words, rates_by_shuffles(real, shuffled).tolist(), strict=True))
        findings = [replace(each, q=max(each.p, rates[each.word])) for each in findings]
        findings = [each for each in findings if each.q < SIGNIFICANCE_LEVEL]

        names = [period.name for period in self.periods]
        first, last = names if len(names) > 1 else names[0].split("..")
        return Discovery(
            rows=changed_words(findings, self.grouping.seed, self.progress),
            between=(first, last),
            view=self.grouping.space.spec.name,
            status="ok" if words and chronology.is_testable else "not enough data",
            tested=len(words),
            new_words=(),
            vanished_words=(),
            left_out={reason: left_out[reason] for reason in (FUNCTION_WORD, NAME, ARTEFACT)},
            subset=self.within.name if self.within else None,
            control=self.control.name if self.control else None,
            undated=chronology.undated,
            roughly_dated=chronology.roughly_dated,
            uncompared=chronology.uncompared,
        )

    def with_absences(self, found: Discovery) -> Discovery:
        """Add the new and the vanished words, which need no vectors."""
        snapshot = self.grouping.space.snapshot
        periods = self.periods if len(self.periods) > 1 else None
        new_words, vanished_words, doubted = new_and_vanished(
            snapshot, periods, self.within, self.min_count, self.permute, self.unfiltered
        )
        more = Counter(why for word, why in doubted.items() if word not in self._words.names)
        left_out = {reason: count + more[reason] for reason, count in found.left_out.items()}
        return replace(found, new_words=new_words, vanished_words=vanished_words, left_out=left_out)

    @cached_property
    def _words(self) -> _Words:
        snapshot = self.grouping.space.snapshot
        forms, function_words = words_to_scan(snapshot, True, 2 * self.min_count, self.unfiltered)
        names: set[str] = set()
        for batch in batches(self._with_rows(forms), 1 << 22):
            words, rows = zip(*batch, strict=True)
            names.update(compress(words, are_names(snapshot, rows)))
        if not self.unfiltered:
            kept = {word: own for word, own in forms.items() if word not in names}
            return _Words(kept, {}, function_words, names)
        flags = {
            word: (FUNCTION_WORD,) * is_function_word(snapshot, word, own)
            + (NAME,) * (word in names)
            for word, own in forms.items()
        }
        return _Words(forms, flags, 0, set())

    @cached_property
    def _screen(self) -> Screen:
        snapshot = self.grouping.space.snapshot
        originals = original_parts(snapshot, self.periods)
        are_reprints(snapshot, np.empty(0, np.int64), self.periods)  # or each process finds them
        chronology = Chronology(snapshot, self.periods, self.control, self.permute, originals)
        words = len(self._words.forms)
        shuffles = chronology.fitting(_SHUFFLED_WORDS // max(1, words))
        return Screen(self.grouping, chronology, self.min_count, shuffles, words > _MANY_WORDS)

    @cached_property
    def _evidence(self) -> Evidence:
        """The evidence of each word that has lines enough, by its own senses if it has any."""
        touched = set(words_with_own_senses(self.grouping.space.snapshot))
        words = self._words.forms if len(self._screen.chronology.cuts) else {}
        own = {word: forms for word, forms in words.items() if not touched.isdisjoint(forms)}
        evidence = self._of_clusters({word: words[word] for word in words if word not in own})
        for batch in self._batches(own):
            ratios = self._screen.of_senses(list(self.grouping.of_words(batch)))
            evidence |= {word: evidence_of(each).max(axis=0) for word, each in ratios.items()}
        return evidence

    def _of_clusters(self, words: Forms) -> Evidence:
        """Screen words by their clusters. The latest scan is kept for the one after a label."""
        space = self.grouping.space
        latest: dict[Hashable, tuple[set[str], Evidence]] = space.snapshot.memoised(
            "scan", dict, lasting=True
        )
        settings = (space.spec, self.grouping.seed, *self.periods, self.control, self.permute)
        key = settings, self.min_count, self._screen.shuffles, space.snapshot.fair.digest
        done, evidence = latest.get(key, (set(), {}))
        due = {word: forms for word, forms in words.items() if word not in done}
        batches_due = list(self._batches(due))
        with self.progress.bar("Comparing senses", len(due)) as advance:
            for found, batch in zip(screened(self._screen, batches_due), batches_due, strict=True):
                evidence = evidence | found
                advance(len(batch))
        latest.clear()
        latest[key] = {*done, *due}, evidence
        return {word: evidence[word] for word in words if word in evidence}

    def _examined(
        self, words: Sequence[str], least: float, namer: ClusterNamer | None, left_out: Counter[str]
    ) -> Iterator[Finding]:
        """Test words again, by the senses that `explain` shows, and count the flagged ones."""
        screen = replace(self._screen, shuffles=self._screen.chronology.fitting(_SHUFFLED_WORDS))
        with self.progress.bar("Dating senses", len(words)) as advance:
            for batch in self._batches({word: self._words.forms[word] for word in words}):
                senses = {each.usages.word: each for each in self.grouping.of_words(batch)}
                for word, ratios in screen.of_senses(list(senses.values())).items():
                    found = namer.name(senses[word]) if namer else senses[word]
                    yield from self._finding(found, ratios, least, left_out)
                    advance(1)

    def _finding(
        self, found: WordSenses, ratios: Vectors, least: float, left_out: Counter[str]
    ) -> Iterator[Finding]:
        """Yield a word's senses that have the `least` evidence, if any stand."""
        evidence = evidence_of(ratios)
        dating = Dating(found, self.within)
        chronology = self._screen.chronology
        shifts = []
        for sense in np.flatnonzero(evidence[:, 0] >= least * ALMOST).tolist():
            is_gained = bool(max(ratios[sense, 0], key=abs) > 0)
            seed = self.grouping.seed
            shift = find_shift(dating, sense, is_gained, chronology, self.min_count, seed)
            shifts += [shift] if shift else []
        # The rest of a word always mirrors a gain, so the gain comes first.
        shifts.sort(key=lambda shift: (-shift.common_in, -shift.score))
        if not self.unfiltered and any(shift.flags for shift in shifts):
            is_name = any(NAME in shift.flags for shift in shifts)
            shifts = [] if is_name or shifts[0].flags else [own for own in shifts if not own.flags]
            left_out[NAME if is_name else ARTEFACT] += not shifts
        if shifts:
            real = evidence[[shift.sense for shift in shifts], 0]
            p = np.mean(evidence.max(axis=0) >= real.max() * ALMOST)  # the real order counts too
            flags = self._words.flags.get(found.usages.word, ())
            yield Finding.of(dating, shifts, float(real.max()), float(p), flags)

    def _batches(self, words: Forms) -> Iterator[Forms]:
        for batch in batches(
            self._with_rows(words), VALUES_OF_A_BATCH // self.grouping.space.width
        ):
            yield {word: words[word] for word, _ in batch}

    def _with_rows(self, words: Forms) -> Iterator[tuple[str, Rows]]:
        vocabulary = self.grouping.space.snapshot.vocabulary
        return ((word, vocabulary.runs([forms]).rows()[0]) for word, forms in words.items())
