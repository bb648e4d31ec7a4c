"""The pass of `discover` over the vocabulary: each word's evidence, on real and shuffled dates."""

import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from polyseme.query.change.chronology import NOWHERE, Chronology
from polyseme.query.change.turns import ALMOST, STANDS_OUT, Lines, evidence_of, likelihood_ratios
from polyseme.query.distances import unit
from polyseme.query.senses.dated import candidates, dated_lines
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.usages import WordUsages, read_words
from polyseme.query.units import are_reprints
from polyseme.query.words import Forms
from polyseme.runtime.executor import ProcessExecutor, count_cores
from polyseme.runtime.supervision import checkpoint
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Mask, Rows, Vectors

Evidence = dict[str, Vectors]  # of each word's clearest sense, in each order of the units

_BATCHES_OF_A_PROCESS = 3  # at least, to repay its start
_MOST_PROCESSES = 4

_SLIGHT = 1e-3  # as evidence
_NEAR = 0.05  # in cosine distance
_FAR = 0.5
_POWER_OF_DISTANCE = 0.3


@dataclass(frozen=True)
class Screen:
    """A search for senses that turn. Every word sees the same shuffles.

    Attributes:
        grouping: The way to words' senses.
        chronology: The units, and the cuts between them.
        min_count: The lines that a word needs on each side of a cut.
        shuffles: How many times the units are shuffled.
        is_rough: Whether branches of a word's tree stand in for its clusters, which is quicker.
    """

    grouping: Grouping
    chronology: Chronology
    min_count: int
    shuffles: int
    is_rough: bool

    def of_clusters(self, words: Forms) -> Evidence:
        """Weigh the clusters and finer groups of words, and leave out those with too few lines.

        Which groups become senses depends on the dates, so each shuffle may choose among all.
        """
        from threadpoolctl import threadpool_limits

        space = self.grouping.space
        runs = space.snapshot.vocabulary.runs
        read = read_words(space, [(pair, runs([pair[1]]).rows()[0]) for pair in words.items()])
        with threadpool_limits(1):  # which only slow down such small products
            return {each[0].word: self._weigh(*each) for each in self._lines(list(read))}

    def _weigh(self, usages: WordUsages, places: Rows, lines: Lines) -> Vectors:
        clusters = self.grouping.fitted(usages, self.is_rough)
        groups = candidates(clusters)
        if len(groups) == 1:
            return np.zeros(1 + self.shuffles, np.float32)
        vectors = usages.vectors_at(places)
        members = groups[:, clusters.nearest(vectors)]
        ratios = self._ratios(lines, members)
        finer = ratios[len(clusters) :]
        finer[np.abs(finer).max(axis=2) < STANDS_OUT] = 0
        return np.asarray(evidence_of(_by_distance(ratios, vectors, members)).max(axis=0))

    def of_senses(self, words: Sequence[WordSenses]) -> dict[str, Vectors]:
        """Return the likelihood ratios of the senses of those words that have enough lines."""
        senses = {found.usages.word: found for found in words}
        ratios = {}
        for usages, places, lines in self._lines([found.usages for found in words]):
            found = senses[usages.word]
            members = found.indices[places] == np.arange(len(found.senses))[:, None]
            members[_are_only_labels(found)] = False
            plain = self._ratios(lines, members)
            ratios[usages.word] = _by_distance(plain, usages.vectors_at(places), members)
        return ratios

    def _ratios(self, lines: Lines, members: Mask) -> Vectors:
        return likelihood_ratios(self.chronology, self._sides, lines, members, self.min_count)

    @cached_property
    def _sides(self) -> Vectors:
        return self.chronology.sides(self.shuffles, self.grouping.seed)

    def _lines(self, words: Sequence[WordUsages]) -> Iterator[tuple[WordUsages, Rows, Lines]]:
        """Yield the words that have enough lines on both sides of some cut, with those lines."""
        if not words:
            return
        chronology = self.chronology
        snapshot = self.grouping.space.snapshot
        rows = np.concatenate([usages.rows for usages in words])
        units = chronology.units_at(snapshot, rows)
        units[are_reprints(snapshot, rows, chronology.periods)] = NOWHERE
        has_periods = len(chronology.periods) > 1
        unfair = [snapshot.fair.unfair.get(period) for period in chronology.periods]
        for step, its_rows in enumerate(unfair if has_periods else ()):
            if its_rows is not None:
                units[(chronology.steps[units] == step) & np.isin(rows, its_rows)] = NOWHERE

        ends = np.cumsum([len(usages) for usages in words])
        for usages, own in zip(words, np.split(units, ends[:-1]), strict=True):
            checkpoint()
            places = dated_lines(usages, (own != NOWHERE) & (usages.is_core | has_periods))
            steps = chronology.steps[own[places]]
            before = np.cumsum(np.bincount(steps))
            if (np.minimum(before, len(places) - before) < self.min_count).all():
                continue
            weights: Doubles = np.ones(len(places)) if has_periods else usages.weights[places]
            if has_periods and unfair[0] is not None:  # each has a sample, of whatever size
                texts = np.bincount(chronology.steps, chronology.lengths)
                weights = (texts / np.bincount(steps))[steps]
            yield usages, places, Lines(own[places], weights)


def screened(screen: Screen, batches: Sequence[Forms]) -> Iterator[Evidence]:
    """Weigh the clusters of each batch. The work holds Python's lock, so it takes processes."""
    processes = min(len(batches) // _BATCHES_OF_A_PROCESS, _MOST_PROCESSES)
    if processes < 2 or count_cores() < 2:
        return map(screen.of_clusters, batches)
    space = screen.grouping.space
    for copy in space.snapshot.copies(space.spec.name):  # once, for all the processes to share
        if not copy.load():
            break
    executor = ProcessExecutor(min(processes, count_cores()))
    return executor.map(partial(_in_a_process, pickle.dumps(screen)), batches)


def _in_a_process(screen: bytes, words: Forms) -> Evidence:
    return _unpacked(screen).of_clusters(words)


@lru_cache(1)  # so that a process reads the store's vocabulary and passages only once
def _unpacked(screen: bytes) -> Screen:
    unpacked: Screen = pickle.loads(screen)
    space = unpacked.grouping.space
    for copy in space.snapshot.copies(space.spec.name):
        copy.load(may_make=False)
    return unpacked


def rates_by_shuffles(real: Vectors, shuffled: Vectors) -> Doubles:
    """Return the q of each word's `real` evidence. `shuffled` has the shape (words, shuffles).

    At any level, the false discoveries are about as many as the words that a shuffle lifts to it.
    """
    order = np.argsort(real)[np.count_nonzero(real <= 0) :]  # since no level reports the others
    by_chance = np.sort(shuffled[shuffled > 0])
    # The real order counts as one more shuffle, or a q could be 0.
    lifted = len(by_chance) - np.searchsorted(by_chance, real[order] * ALMOST) + 1
    reaching = len(order) - np.searchsorted(real[order], real[order])
    rates = np.ones(len(real))
    rates[order] = np.minimum.accumulate(lifted / (shuffled.shape[1] + 1) / reaching)
    return rates.clip(max=1)


def least_evidence(shuffled: Vectors, discoveries: int) -> float:
    """Return the lowest level that shuffles reach seldom enough, beside so many discoveries."""
    allowed = math.ceil(SIGNIFICANCE_LEVEL * discoveries * (shuffled.shape[1] + 1)) - 2
    highest = np.sort(np.append(shuffled[shuffled > 0], _SLIGHT))[::-1]
    return float(highest[min(max(allowed, 0), len(highest) - 1)]) / ALMOST**2


def _by_distance(ratios: Vectors, vectors: Vectors, members: Mask) -> Vectors:
    """Favour the senses that lie far from the word's other lines, which no date has a say in."""
    points = unit(vectors)
    sums = members @ points
    distances = 1 - (unit(sums) * unit(points.sum(axis=0) - sums)).sum(axis=1)
    factors = (distances.clip(_NEAR, _FAR) / _FAR) ** _POWER_OF_DISTANCE
    return np.asarray(ratios * factors[:, None, None])


def _are_only_labels(found: WordSenses) -> Mask:
    """Mark the senses most of whose lines would be in another, but for their labels.

    Their shares would show which usages someone happened to label.
    """
    guessed = np.bincount(found.indices, found.guesses == found.indices, len(found.senses))
    return np.asarray(2 * guessed < np.bincount(found.indices, minlength=len(found.senses)))
