"""What a word's definitions and clusters say of each line, before anything is learnt from labels.

A start is a score in log-odds. It is 0 for the sense that the line goes to, and lower for others.
docs/methods/senses.md says how the figures were chosen.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyseme.query.change.control import places_by_value
from polyseme.query.distances import normalise_if_cosine
from polyseme.query.senses.calibration import calibration_of
from polyseme.query.senses.clusters import squared_distances
from polyseme.query.senses.definitions import smoothed
from polyseme.query.senses.usages import WordUsages
from polyseme.store.inventories import DIVIDED, ROOT, Branch, Inventory
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Metric, Rows, Vectors

NEVER = -100.0  # the start of a sense that a line can't be in
_HAIR = 1e-3  # by which the chosen branch leads, at least

_MOST_PEERS = 1000  # of a word's usages, that neighbours are looked for among
_BEST_LINES = 0.9  # the quantile of its scores at which a definition is compared with the others
_MOST_LIFT = 0.125  # in cosine
_LINES_FOR_HALF_THE_LIFT = 20

_MOST_ANCHORS = 1000  # of a branch, that a line is compared with
_CLUSTER_SHARPNESS = 4.0  # the log-odds for a squared distance that is e times the other
_FAR_RATIO = 3.0  # of a line's squared distance from its cluster's centre, to the anchors' mean
_TINY = 1e-6


class Starts(NamedTuple):
    """The starts of a word's lines.

    Attributes:
        scores: For each line and each sense of the inventory.
        fits: How likely each line is in any defined sense. It is NaN if none is for the line.
        is_near: Whether each line is near the centre of its cluster, if it is in one.
        anchors: The places of some anchors of each sense.
    """

    scores: Vectors
    fits: Doubles
    is_near: Mask
    anchors: list[Rows]


def find_starts(usages: WordUsages, inventory: Inventory, metric: Metric) -> Starts:
    """Send every line down the inventory's tree."""
    branches = inventory.branches
    children = defaultdict(list)
    for place, branch in enumerate(branches):
        children[branch.parent].append(place)
    anchors = [usages.with_keys(branch.anchors) for branch in branches]

    # The last column is the root's.
    scores = np.zeros((len(usages), len(branches) + 1), np.float32)
    fits = np.full(len(usages), np.nan)
    is_near = np.ones(len(usages), np.bool_)
    for parent, places in sorted(children.items()):
        if parent == ROOT and inventory.has_definitions:
            own, fits = _by_definition(usages, [branches[each] for each in places], inventory)
        else:
            own, is_inside = _by_anchors(usages, [anchors[each] for each in places], metric)
            is_near &= is_inside | (scores[:, parent] < 0)
        scores[:, places] = scores[:, [parent]] + own

    columns = {sense.number: column for column, sense in enumerate(inventory.senses)}
    by_sense = np.full((len(usages), len(columns)), NEVER, np.float32)
    anchors_by_sense = [np.empty(0, np.int64)] * len(columns)
    for place, branch in enumerate(branches):
        if branch.sense != DIVIDED:
            column = columns[branch.sense]
            by_sense[:, column] = np.maximum(by_sense[:, column], scores[:, place])
            own_anchors = anchors[place][scores[anchors[place], place] == 0]
            anchors_by_sense[column] = np.append(anchors_by_sense[column], own_anchors)
    return Starts(by_sense, fits, is_near, anchors_by_sense)


def levelled(cosines: Vectors) -> Vectors:
    """Lift the definitions that lose even at their best lines. `cosines` is (lines, senses).

    Wording alone can bring one definition nearer to all of a word's lines. That error is small, so
    a sense that the text lacks is not lifted far enough to be invented.
    """
    leads = cosines - cosines.mean(axis=1, keepdims=True)
    at_best = np.quantile(leads, _BEST_LINES, axis=0)
    trust = len(cosines) / (len(cosines) + _LINES_FOR_HALF_THE_LIFT)
    return np.asarray(cosines + trust * np.minimum(at_best.max() - at_best, _MOST_LIFT))


def _by_definition(
    usages: WordUsages, branches: Sequence[Branch], inventory: Inventory
) -> tuple[Vectors, Doubles]:
    """Return each line's starts for the first branches, and its fit."""
    calibration = calibration_of(usages.space)
    width = min(usages.space.width, max(len(branch.vector) for branch in branches))
    scores = np.full((len(usages), len(branches)), NEVER, np.float32)
    fits = np.full(len(usages), np.nan)
    for places, allowed in _by_choice(usages, branches):
        vectors = np.array([branches[each].vector[:width] for each in allowed], np.float32)
        offsets = np.array([branches[each].offset for each in allowed], np.float32)
        peers = usages.vectors_at(usages.sample(places, _MOST_PEERS))[:, :width]
        blocks = (smoothed(block[:, :width], peers) for _, block in usages.blocks(places))
        cosines = np.concatenate([block @ vectors.T + offsets for block in blocks])
        fits[places] = calibration.fits(cosines.max(axis=1))
        own = calibration.sharpness * levelled(cosines)
        scores[places[:, None], allowed] = _below_the_chosen(own, own.argmax(axis=1))

    fits_none = ~(fits.round(4) >= inventory.min_fit)  # by the fit as it is shown
    is_rest = np.array([branch.entry == NONE_OF_THESE for branch in branches])
    scores[fits_none] += np.log(np.nan_to_num(fits[fits_none], nan=1))[:, None] - _HAIR
    scores[np.ix_(fits_none, is_rest)] = 0
    return scores, fits


def _by_choice(usages: WordUsages, branches: Sequence[Branch]) -> list[tuple[Rows, Rows]]:
    """Group the lines that have the same definitions to choose from. Each group comes with them."""
    is_defined = np.array([bool(branch.vector) for branch in branches])
    if not any(branch.barred for branch in branches):
        return [(np.arange(len(usages)), np.flatnonzero(is_defined))]
    codes, cases = usages.cases
    is_barred = [[case in branch.barred for branch in branches] for case in cases.to_pylist()]
    choices, choice_of_case = np.unique(is_defined > is_barred, axis=0, return_inverse=True)
    choice = choice_of_case.ravel()[codes]
    groups = [(places, choices[choice[places[0]]]) for places in places_by_value(choice)]
    return [(places, np.flatnonzero(allowed)) for places, allowed in groups if allowed.any()]


def _by_anchors(
    usages: WordUsages, anchors: Sequence[Rows], metric: Metric
) -> tuple[Vectors, Mask]:
    """Return each line's starts for some sibling branches, and whether it is near its own's centre.

    A line goes where its nearest anchor is, since a sense need not be round. How sure that is
    depends on its distances from the branches' centres.
    """
    scores = np.full((len(usages), len(anchors)), NEVER, np.float32)
    is_near = np.zeros(len(usages), np.bool_)
    present = [number for number, own in enumerate(anchors) if len(own)]
    if not present:
        scores[:, 0] = 0
        return scores, is_near
    members = [
        normalise_if_cosine(usages.vectors_at(anchors[each][:_MOST_ANCHORS]), metric)
        for each in present
    ]
    sample = np.concatenate(members)
    owners = np.repeat(np.arange(len(members)), list(map(len, members)))
    centres = np.stack([each.mean(axis=0) for each in members])
    spreads = np.array([each.var(axis=0).sum() for each in members])
    chosen = np.full(len(usages), 0 if len(present) == 1 else -1)
    for number, each in enumerate(present):
        chosen[anchors[each]] = number

    for places, vectors in usages.blocks():
        points = normalise_if_cosine(vectors, metric)
        own = chosen[places]
        own[own < 0] = owners[squared_distances(points[own < 0], sample).argmin(axis=1)]
        distances = squared_distances(points, centres).clip(0) + _TINY
        is_near[places] = distances[range(len(own)), own] <= _FAR_RATIO * spreads[own] + 2 * _TINY
        starts = _below_the_chosen(-_CLUSTER_SHARPNESS * np.log(distances), own)
        scores[places[:, None], present] = starts
    return scores, is_near


def _below_the_chosen(scores: Vectors, chosen: Rows) -> Vectors:
    """Shift each line's scores so that the chosen one is 0, and hold the others below it."""
    lines = np.arange(len(scores))
    shifted = (scores - scores[lines, chosen][:, None]).clip(NEVER, -_HAIR)
    shifted[lines, chosen] = 0
    return shifted
