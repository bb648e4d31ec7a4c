"""The one model of a word's senses. It starts from definitions or clusters, and learns from labels.

Every line gets a probability for every sense. `tag`, `explain`, `discover`, `usages`, `review` and
the explorer all read these.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import compress, count

import numpy as np

from polyseme.errors import InputError, NotFoundError
from polyseme.query.distances import normalise_if_cosine
from polyseme.query.senses.learning import Lesson, softmax
from polyseme.query.senses.starts import NEVER, Starts
from polyseme.query.senses.usages import WordUsages
from polyseme.query.subsets import nearest_first
from polyseme.store.inventories import Inventory, SavedSense
from polyseme.store.tables import places_in
from polyseme.text.words import fold_word
from polyseme.types import GOOD_FIT, NONE_OF_THESE, Doubles, Mask, Metric, Rows, Vectors

Points = Callable[[Rows], Vectors]
_Heard = tuple[int, int, float]  # a line's place, its sense, and how many labels it counts as

UNLABELLED = -1
CONFIDENT = np.log(4)  # the log-odds of a line's sense against the next

BAD_FIT = 0.35  # below which a line fits no definition

# Fewer labels than this may be mere corrections, and take over no sense.
LABELS_TO_LEAD = 7
# Labels are typical of a cluster if one is among its most central lines, or their mean is near its
# own. By chance, the mean of n lines is off centre by 1/n of the variance.
_MOST_CENTRAL = 0.05
_OFF_CENTRE = 0.25  # of the variance, more than that
_NEW_SENSE = -3.0  # the start of a sense that only labels know, where it can have lines at all
_LEAST_START = -12.0  # of a label's own sense, so that no one line can overturn all the others

# A cluster counts as this many labels, spread over some of its lines. So does, once more, any sense
# that a word's first few labels only take lines from.
_LABELS_OF_A_START = 5
_FIRST_FEW = 3
_ANCHORS_HEARD = 10
_MOST_LABELS_HEARD = 300  # of a sense

# A few answers can't show that a rare sense is absent, so a defined sense gets back part of the
# log-odds that its rarity costs it.
_RARITY_FORGIVEN = 0.55
_LABELS_TO_HALVE_THAT = 30
_LEAST_SHARE = 0.01

# The lesson is cautious, so that a few labels don't sway it. Its scores times this are calibrated.
_SURENESS = 2.1
_SURENESS_FROM_LABELS = 0.9  # more, of which two labels bring half

_MOST_COMPARED = 5000  # usages, for a centre and for a sense's most typical lines
_VALUES_AT_ONCE = 1 << 22


class Basis(IntEnum):
    """Why a usage is in its sense."""

    LABEL = 0
    TAG = 1
    CLUSTER = 2
    INFERRED = 3  # its sense is known only by labels, and it is like the usages that have them


_BASIS_OF_SOURCE = {"tag": Basis.TAG, "cluster": Basis.CLUSTER, "label": Basis.INFERRED}


@dataclass(frozen=True, kw_only=True)
class NamedSense(SavedSense):
    """A sense as it is shown, under a `name` that no other sense of the word shares.

    Attributes:
        stored_name: What its labels say.
    """

    stored_name: str

    @property
    def tag(self) -> str:
        """What the tags of its lines say."""
        return NONE_OF_THESE if self.is_candidate else self.stored_name


@dataclass(frozen=True, kw_only=True)
class WordSenses:
    """A word's senses. Each of its usages is in exactly one, and the arrays go by their places.

    Attributes:
        usages: All the usages of the word.
        inventory: What would have to be saved to keep the senses as they are.
        is_saved: Whether the store has the word's senses, though labels may have added some.
        senses: The senses, the largest first. A saved one may have no usage.
        answers: The sense of each usage's label, as an index into those, or `UNLABELLED`.
        origins: The sense that each usage was in before any label, or `UNLABELLED` if it has gone.
        scores: The log-odds of each usage's senses, as if it had no label itself.
        doubts: What each usage's scores are divided by, since the lesson may be wrong.
        fits: How likely each usage is in any defined sense, or NaN without definitions.
        is_near: Whether each usage is near the centre of its cluster, or fits a definition.
        lesson: What the labels have taught.
        metric: The distance between two vectors.
    """

    usages: WordUsages
    inventory: Inventory
    is_saved: bool
    senses: tuple[NamedSense, ...]
    answers: Rows
    origins: Rows
    scores: Vectors
    doubts: Vectors
    fits: Doubles
    is_near: Mask
    lesson: Lesson
    metric: Metric

    @cached_property
    def guesses(self) -> Rows:
        """Each usage's likeliest sense, as an index into `senses`, whatever its own label."""
        return np.asarray(self.scores.argmax(axis=1))

    @cached_property
    def indices(self) -> Rows:
        """Each usage's sense, as an index into `senses`: its label's, or else the likeliest."""
        return np.where(self.answers == UNLABELLED, self.guesses, self.answers)

    @cached_property
    def probabilities(self) -> Vectors:
        """The chance of each sense for each usage, as if it had no label itself."""
        return softmax(self.scores / self.doubts[:, None])

    @cached_property
    def bases(self) -> Rows:
        """Each usage's `Basis`."""
        of_senses = np.array([_BASIS_OF_SOURCE[sense.source] for sense in self.senses])
        return np.where(self.answers == UNLABELLED, of_senses[self.indices], Basis.LABEL)

    @cached_property
    def leads(self) -> Vectors:
        """The log-odds of each usage's likeliest sense against the next, which no third changes."""
        if len(self.senses) == 1:
            return np.full(len(self.usages), -NEVER, np.float32)
        second, best = np.partition(self.scores, -2, axis=1)[:, -2:].T
        return np.asarray((best - second) / self.doubts)

    @cached_property
    def is_confident(self) -> Mask:
        """Whether each usage has a label, or is clearly in its sense and not an odd one there."""
        is_clear = (self.leads >= CONFIDENT) & self.is_near
        return np.asarray((self.answers != UNLABELLED) | is_clear)

    def places_of(self, rows: Rows) -> Rows:
        """Return the places of some of the word's rows."""
        return np.searchsorted(self.usages.rows, rows)

    def members(self, index: int) -> Rows:
        """Return the places of one sense's usages."""
        return np.flatnonzero(self.indices == index)

    def points(self, places: Rows) -> Vectors:
        """Return the vectors at some places, of unit length if the metric is cosine."""
        return normalise_if_cosine(self.usages.vectors_at(places), self.metric)

    def index_of(self, sense: str | int) -> int:
        """Return the index of the sense that has this name or, failing that, this number."""
        name = str(sense)
        tests: list[Callable[[NamedSense], bool]] = [
            lambda each: each.number == sense,
            lambda each: each.name == name,
            lambda each: fold_word(name) in map(fold_word, (each.name, each.stored_name)),
            # Any sense goes by `wire.2` too, and a dictionary makes that `telegram (wire.2)`.
            lambda each: name.rstrip(")").rpartition(" (")[2] == self.numbered(each.number),
            lambda each: str(each.number) == name,
        ]
        for test in tests:
            found = [index for index, each in enumerate(self.senses) if test(each)]
            if len(found) == 1:
                return found[0]
            if found:
                names = " or ".join(sorted(repr(self.senses[index].name) for index in found))
                raise InputError(f"The sense {sense!r} is ambiguous. Write {names}.")
        names = nearest_first(name, [each.name for each in self.senses])
        raise NotFoundError(f"{self.usages.word} has no sense {sense!r}. Its senses are: {names}.")

    def numbered(self, number: int) -> str:
        """Return the name that a sense has until it is given one, such as `wire.2`."""
        return f"{self.usages.word}.{number}"

    def typical_first(self, places: Rows) -> Rows:
        """Order usages of one sense by their distance from their mean, the confident ones first.

        Each sentence comes once. Of very many, only a sample comes: those with the lowest hashes.
        """
        _, first_of_sentence = np.unique(self.usages.sentences[places], return_index=True)
        distinct = places[first_of_sentence[:_MOST_COMPARED]]
        if not len(distinct):
            return distinct
        points = self.points(distinct)
        distances = np.linalg.norm(points - points.mean(axis=0), axis=1)
        return distinct[np.lexsort([distances, ~self.is_confident[distinct]])]

    def draws(self, places: Rows, count: int, rng: np.random.Generator) -> Iterator[Rows]:
        """Yield `count` times what the senses of some usages may really be, given the labels.

        Within a draw, like usages err alike, so the errors of a share don't cancel out.
        """
        points = self.points(places)
        answers = self.answers[places]
        at_once = max(1, _VALUES_AT_ONCE // max(1, len(places) * len(self.senses)))
        for done in range(0, count, at_once):
            errors = self.lesson.errors(points, min(at_once, count - done), rng)
            errors -= np.log(rng.standard_exponential(errors.shape, np.float32) + 1e-30)  # Gumbel
            guesses = (self.scores[places] + errors).argmax(axis=2)
            yield from np.where(answers == UNLABELLED, guesses, answers)


def learn(
    usages: WordUsages, inventory: Inventory, starts: Starts, metric: Metric, *, is_saved: bool
) -> WordSenses:
    """Correct the starts by the word's labels."""

    def points(places: Rows) -> Vectors:
        return normalise_if_cosine(usages.vectors_at(places), metric)

    held = _HeldLines(usages, inventory)
    senses, answers = _with_labels(usages, inventory, starts.scores, held.indices)
    chosen = starts.scores.argmax(axis=1)
    gone = _giving_way(usages, senses, chosen, answers, points)
    kept = [index for index in range(len(senses)) if index not in gone]
    scores = np.full((len(usages), len(senses)), NEVER, np.float32)
    scores[:, : len(inventory.senses)] = starts.scores
    _start_labelled_senses(senses, scores, answers, starts.fits, gone)

    labels = np.count_nonzero(answers != UNLABELLED)
    lesson = _lesson(usages, points, scores, answers, _stand_ins(usages, starts, answers, gone))
    doubts = np.empty(len(usages), np.float32)
    for places, vectors in usages.blocks():
        corrections, doubts[places] = lesson.corrections(normalise_if_cosine(vectors, metric))
        scores[places] += corrections
    _forgive_rarity(senses, scores, answers)
    scores *= _SURENESS + _SURENESS_FROM_LABELS * labels / (labels + 2)

    is_defined = np.array([sense.source == "tag" for sense in senses])
    is_near = starts.is_near & ~(is_defined[scores.argmax(axis=1)] & (starts.fits < GOOD_FIT))
    held.restore(scores, doubts, is_near, kept)

    indices = np.where(answers == UNLABELLED, scores.argmax(axis=1), answers)
    sizes = np.bincount(indices, usages.weights + 1e-9, len(senses))
    kept.sort(key=lambda index: (-sizes[index], senses[index].is_candidate))
    inventory = _as_inventory(inventory, senses, kept, is_saved)
    is_shown = [bool(sizes[index]) or not _is_makeshift(senses[index]) for index in kept]
    order = list(compress(kept, is_shown))
    new_indices = np.full(len(senses) + 1, UNLABELLED)
    new_indices[order] = range(len(order))
    return WordSenses(
        usages=usages,
        inventory=inventory,
        is_saved=is_saved,
        senses=_named(list(compress(inventory.senses, is_shown))),
        answers=new_indices[answers],
        origins=new_indices[chosen],
        scores=scores[:, order],
        doubts=doubts,
        fits=starts.fits,
        is_near=is_near,
        lesson=lesson.for_senses(order),
        metric=metric,
    )


class _HeldLines:
    """The lines that stay as they were before an edit. `indices` has their senses, or else -1."""

    def __init__(self, usages: WordUsages, inventory: Inventory) -> None:
        columns = zip(*inventory.held, (0, 0, 0, 0), strict=True)  # the last is for other lines
        keys, numbers, self._leads, self._is_near = map(np.array, columns)
        self._of_line = places_in(usages.keys, keys[:-1])
        all_numbers = np.array([sense.number for sense in inventory.senses])
        self.indices = places_in(numbers, all_numbers)[self._of_line]

    def restore(self, scores: Vectors, doubts: Vectors, is_near: Mask, kept: Sequence[int]) -> None:
        places = np.flatnonzero(np.isin(self.indices, kept))
        own = places, self.indices[places]
        scores[own] = 2 * NEVER
        leads = self._leads[self._of_line[places]] * doubts[places]
        scores[own] = scores[places].max(axis=1) + leads
        is_near[places] = self._is_near[self._of_line[places]]


def _is_makeshift(sense: SavedSense) -> bool:
    """Say whether a sense is not shown while empty: one for misfits, or a label taken back."""
    return sense.is_candidate or (sense.source == "label" and not sense.headword)


def _with_labels(
    usages: WordUsages, inventory: Inventory, starts: Vectors, held: Rows
) -> tuple[list[SavedSense], Rows]:
    """Return the senses, with one for each label that names none, and each label's index."""
    senses = list(inventory.senses)
    answers = np.full(len(usages), UNLABELLED)
    for code, label in enumerate(usages.label_names):
        places = np.flatnonzero(usages.labels.codes == code)
        # `saw` has a sense 1 of both `saw` and `see`, and then the line decides.
        if meant := inventory.meant_by(label):
            leanings = np.where(held[places, None] == meant, np.inf, starts[places][:, meant])
            answers[places] = np.array(meant)[leanings.argmax(axis=1)]
        else:
            answers[places] = len(senses)
            senses.append(SavedSense(number=0, name=label, source="label"))
    return senses, answers


def _giving_way(
    usages: WordUsages, senses: Sequence[SavedSense], chosen: Rows, answers: Rows, points: Points
) -> list[int]:
    """Return the clusters that nobody has claimed, and whose lines a person has named otherwise."""
    is_new = np.array([*(sense.source == "label" for sense in senses), False])[answers]
    do_lead = usages.is_labelled.sum() >= LABELS_TO_LEAD
    has_several = len(np.unique(answers[is_new])) > 1

    def is_named(is_member: Mask) -> bool:
        own = is_new[is_member].sum()
        # Hard lines are seldom typical, but whoever names several senses is not mending a few.
        if 2 * own >= is_member.sum() or (do_lead and has_several and own > _FIRST_FEW):
            return True
        named = points(usages.sample(np.flatnonzero(is_member & is_new), _MOST_COMPARED))
        whole = points(usages.sample(np.flatnonzero(is_member), _MOST_COMPARED))
        offsets = named - whole.mean(axis=0)
        squares = ((whole - whole.mean(axis=0)) ** 2).sum(axis=1)
        has_central = (offsets**2).sum(axis=1).min() <= np.quantile(squares, _MOST_CENTRAL) + 1e-6
        off_centre = (offsets.mean(axis=0) ** 2).sum()
        are_typical = has_central or off_centre <= (1 / len(named) + _OFF_CENTRE) * squares.mean()
        return bool(are_typical and do_lead)

    gone = [index for index, sense in enumerate(senses) if sense.number < 0]
    for index in np.setdiff1d(chosen[is_new], answers).tolist():
        sense = senses[index]
        is_unclaimed = sense.name == f"{usages.word}.{sense.number}" and not sense.wholes
        if is_unclaimed and is_named(chosen == index):
            gone.append(index)
    return gone


def _start_labelled_senses(
    senses: Sequence[SavedSense], scores: Vectors, answers: Rows, fits: Doubles, gone: Sequence[int]
) -> None:
    """Give starts to the senses that only labels know.

    They take the place of the clusters that gave way. From another sense they can take lines only
    once that has labels too, or where its definition fits badly. So three lines can't take it over.
    """
    chosen = scores.argmax(axis=1)
    is_open = np.isin(chosen, answers) | (fits < BAD_FIT)
    for index in np.unique(answers[answers != UNLABELLED]):
        own = scores[:, index]
        is_new = senses[index].source == "label"
        if is_new:
            own[is_open] = own[is_open].clip(_NEW_SENSE)
        for cluster in gone:
            if cluster in chosen[answers == index]:
                np.maximum(own, scores[:, cluster], out=own)
            elif is_new:
                np.maximum(own, scores[:, cluster] + _NEW_SENSE, out=own)
    scores[:, gone] = 2 * NEVER


def _stand_ins(
    usages: WordUsages, starts: Starts, answers: Rows, gone: Sequence[int]
) -> Iterator[_Heard]:
    """Yield the lines that speak for the senses as they started, against the labels."""
    is_labelled = answers != UNLABELLED
    chosen = starts.scores.argmax(axis=1)
    doubted = np.setdiff1d(chosen[is_labelled], answers) if is_labelled.sum() <= _FIRST_FEW else ()
    for index, anchors in enumerate(starts.anchors if is_labelled.any() else ()):
        times = bool(len(anchors)) + (index in doubted)
        if times and index not in gone:
            own = anchors if len(anchors) else np.flatnonzero(starts.fits >= BAD_FIT)
            own = own[(chosen[own] == index) & ~is_labelled[own]]
            weight = times * _LABELS_OF_A_START / _ANCHORS_HEARD
            yield from ((place, index, weight) for place in usages.sample(own, _ANCHORS_HEARD))


def _lesson(
    usages: WordUsages, points: Points, starts: Vectors, answers: Rows, others: Iterator[_Heard]
) -> Lesson:
    """Learn from the labels, and from some `others`."""
    heard: list[_Heard] = []
    for index in np.unique(answers[answers != UNLABELLED]):
        labelled = np.flatnonzero(answers == index)
        # A sense that can have no other line would only disturb the rest.
        if starts[labelled, index].max() > NEVER:
            heard += [(place, index, 1.0) for place in usages.sample(labelled, _MOST_LABELS_HEARD)]
    heard.sort(key=lambda line: usages.keys[line[0]])
    columns = np.array([*heard, *others]).reshape(-1, 3).T
    places, senses = columns[:2].astype(np.int64)
    own_starts = starts[places]
    lines = np.arange(len(places))
    own_starts[lines, senses] = own_starts[lines, senses].clip(_LEAST_START)
    centre = points(usages.sample(np.arange(len(usages)), _MOST_COMPARED)).mean(axis=0)
    return Lesson(centre, points(places), own_starts, senses, columns[2])


def _forgive_rarity(senses: Sequence[SavedSense], scores: Vectors, answers: Rows) -> None:
    labels = np.count_nonzero(answers != UNLABELLED)
    is_defined = np.array([sense.source == "tag" for sense in senses])
    if labels and is_defined.any():
        part = _RARITY_FORGIVEN * _LABELS_TO_HALVE_THAT / (_LABELS_TO_HALVE_THAT + labels)
        scores -= part * is_defined * np.log(softmax(scores).mean(axis=0) + _LEAST_SHARE)


def _as_inventory(
    old: Inventory, senses: Sequence[SavedSense], order: Sequence[int], is_saved: bool
) -> Inventory:
    """Return the senses in `order`, each with a number, and then those that have given way."""
    taken = {senses[index].number for index in order}
    free = (number for number in count(1 + is_saved * old.last_number) if number not in taken)
    shown = [replace(senses[index], number=senses[index].number or next(free)) for index in order]
    gone = [sense for index, sense in enumerate(senses) if index not in order]
    numbers = {sense.number: -place for place, sense in enumerate(gone, 1)}
    hidden = [replace(sense, number=numbers[sense.number]) for sense in gone]
    branches = tuple(replace(own, sense=numbers.get(own.sense, own.sense)) for own in old.branches)
    return replace(old, senses=(), branches=branches).with_senses([*shown, *hidden])


def _named(saved: Sequence[SavedSense]) -> tuple[NamedSense, ...]:
    """Give each sense a name of its own."""
    senses = [NamedSense(**vars(sense), stored_name=sense.name) for sense in saved]
    senses = _qualified(senses, lambda sense: sense.headword)
    return tuple(_qualified(senses, lambda sense: f"sense {sense.number}"))


def _qualified(
    senses: Sequence[NamedSense], qualifier: Callable[[NamedSense], str | None]
) -> list[NamedSense]:
    """Add a qualifier to each name that senses with different qualifiers share."""
    qualifiers = defaultdict[str, set[str | None]](set)
    for sense in senses:
        qualifiers[sense.name].add(qualifier(sense))
    return [
        replace(sense, name=f"{sense.name} ({qualifier(sense)})")
        if len(qualifiers[sense.name]) > 1 and qualifier(sense)
        else sense
        for sense in senses
    ]
