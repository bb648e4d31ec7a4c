"""Which lines to ask a person about, and how well a word's senses do by now."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.learning import likeness
from polyseme.query.senses.model import BAD_FIT, LABELS_TO_LEAD, UNLABELLED, WordSenses
from polyseme.query.senses.problems import misfits, problems
from polyseme.query.senses.similar import similar_words
from polyseme.query.senses.tagging import tags_of
from polyseme.results.base import fields_of_usage
from polyseme.results.senses import Reason, Review, ReviewLine, WordSense, WordSenseList
from polyseme.types import Doubles, Mask, Rows

_MOST_CANDIDATES = 20_000
_TYPICAL_LINES = 4  # of a cluster that no answer has reached
_MOST_VARIED = 100  # of the questions. Later ones go by their doubt alone.
_PEERS = 200  # that a line is compared with, to see how common its kind is

_FEWEST_ANSWERS = 3  # for an estimate of accuracy
_ANSWERS_TO_SETTLE = 8
_SETTLED_ACCURACY = 0.93
_DRAWS = 40
_LINES_DRAWN = 2000


class Question(NamedTuple):
    """A line to ask about, as a place among its word's usages, and why."""

    place: int
    reason: Reason


def review(found: WordSenses, asked: Sequence[Question], seed: int) -> Review:
    """Return the lines of some questions about a word, and how its senses do."""
    usages = found.usages
    has_enough = len(usages) >= FEWEST_TO_CLUSTER
    answered = int(usages.is_labelled.sum())
    accuracy = None
    # Until they lead, answers in a person's own words say nothing of the other lines.
    has_own_words = any(sense.source == "label" for sense in found.senses)
    if has_enough and answered >= (LABELS_TO_LEAD if has_own_words else _FEWEST_ANSWERS):
        accuracy = expected_accuracy(found, seed)
    is_unexplored = any(question.reason != "doubtful" for question in asked)
    is_accurate = answered >= _ANSWERS_TO_SETTLE and (accuracy or 0) >= _SETTLED_ACCURACY
    listed = list_senses(found)
    return Review(
        rows=review_lines(found, asked),
        word=usages.word,
        forms=usages.forms,
        status="ok" if has_enough else "not enough data",
        senses=listed.rows,
        problems=listed.problems,
        answered=answered,
        accuracy=accuracy,
        is_settled=not len(_unanswered(found)) or (is_accurate and not is_unexplored),
    )


def list_senses(found: WordSenses) -> WordSenseList:
    """Return a word's senses."""
    sizes = np.bincount(found.indices, minlength=len(found.senses))
    usages = found.usages
    typical = [found.typical_first(found.members(index))[:1] for index in range(len(sizes))]
    lines = iter(usages.space.snapshot.usages(usages.rows[np.concatenate(typical)]))
    similar = similar_words(found)
    rows = (
        WordSense(
            number=sense.number,
            sense=sense.name,
            source=sense.source,
            definition=sense.definition,
            n=int(sizes[index]),
            labelled=int((found.answers == index).sum()),
            typical=next(lines) if sizes[index] else None,
            similar_words=similar[index],
        )
        for index, sense in enumerate(found.senses)
    )
    return WordSenseList(
        rows=tuple(rows), word=usages.word, is_saved=found.is_saved, problems=tuple(problems(found))
    )


def review_lines(found: WordSenses, asked: Sequence[Question]) -> tuple[ReviewLine, ...]:
    """Read the lines of some questions."""
    places = np.array([question.place for question in asked], np.int64)
    usages = found.usages.space.snapshot.usages(found.usages.rows[places])
    tags = tags_of(found).take(places).to_pylist()
    chances = found.probabilities[places].astype(np.float64).round(4).tolist()
    return tuple(
        ReviewLine(**fields_of_usage(usage), **tag, reason=reason, probabilities=tuple(own))
        for usage, tag, (_, reason), own in zip(usages, tags, asked, chances, strict=True)
    )


def questions(found: WordSenses, most: int) -> list[Question]:
    """Return the lines whose answers would teach the most, the most useful first.

    No sentence comes twice, nor one that has a label.
    """
    usages = found.usages
    candidates = usages.sample(_unanswered(found), max(most, _MOST_CANDIDATES))
    is_open = np.isin(np.arange(len(usages)), candidates)
    first = {question.place: question for question in _landmarks(found, is_open)}
    # The borders of clusters that may give way teach little, and a missing sense is on none.
    is_survey = not found.is_saved and usages.is_labelled.sum() < LABELS_TO_LEAD
    reason: Reason = "typical" if is_survey else "doubtful"
    useful = _useful(found, candidates, list(first), is_survey)
    later = (Question(place, reason) for place in useful if place not in first)
    return [*first.values(), *islice(later, most)][:most]


def expected_accuracy(found: WordSenses, seed: int) -> float:
    """Return the share of a word's lines that are probably in the right sense.

    It is not the score on the answers, which were chosen for being hard, and have been learnt.
    """
    usages = found.usages
    places = usages.sample(np.flatnonzero(usages.is_core), _LINES_DRAWN)
    draws = found.draws(places, _DRAWS, np.random.default_rng(seed))
    are_right = np.mean([draw == found.indices[places] for draw in draws], axis=0)
    if any(sense.source == "label" for sense in found.senses):
        # To a person with names of their own, a cluster that they never chose is no sense.
        is_unnamed = [sense.name == found.numbered(sense.number) for sense in found.senses]
        unchosen = np.setdiff1d(np.flatnonzero(is_unnamed), found.answers)
        are_right[np.isin(found.indices[places], unchosen)] = 0
    return float(np.average(are_right, weights=usages.weights[places]))


def _unanswered(found: WordSenses) -> Rows:
    keys = found.usages.keys
    return np.flatnonzero(~np.isin(keys, keys[found.answers != UNLABELLED]))


def _landmarks(found: WordSenses, is_open: Mask) -> Iterator[Question]:
    """Ask about each group of lines that no answer has reached: a cluster, or the misfits."""
    # Once labels lead, a cluster that is left has had none of its own, nor a typical one.
    senses = found.origins if found.usages.is_labelled.sum() < LABELS_TO_LEAD else found.indices
    groups: list[tuple[Mask, Reason]] = [
        (senses == index, "typical")
        for index, sense in enumerate(found.senses)
        if sense.source == "cluster"
    ]
    if misfits(found).any():
        groups.append((found.fits < BAD_FIT, "fits no definition"))
    unreached = [
        (found.typical_first(np.flatnonzero(is_member & is_open)), reason)
        for is_member, reason in groups
        if (found.answers[is_member] == UNLABELLED).all()
    ]
    # A person who has answered others may have skipped a cluster's line, and it needs one.
    for turn in range(_TYPICAL_LINES if found.usages.is_labelled.any() else 1):
        for places, reason in unreached:
            if turn < len(places) and (turn == 0 or reason == "typical"):
                yield Question(int(places[turn]), reason)


def _useful(
    found: WordSenses, candidates: Rows, asked: list[int], is_survey: bool
) -> Iterator[int]:
    """Yield the lines nearest to a border or, in a survey, like many, but unlike those asked."""
    directions = found.lesson.directions(found.points(candidates))
    labelled = found.usages.sample(np.flatnonzero(found.answers != UNLABELLED), _MOST_VARIED)
    worth: Doubles = np.ones(len(candidates))

    def discount(places: Rows) -> None:
        others = found.lesson.directions(found.points(places))
        worth[:] *= (1 - likeness(directions, others).clip(max=0.99)).prod(axis=1)

    if is_survey:
        worth *= likeness(directions, directions[:_PEERS]).sum(axis=1)
        discount(labelled)
    elif len(found.senses) > 1:
        second, best = np.sort(found.probabilities[candidates], axis=1)[:, -2:].T
        worth *= second / best + 1e-6
    else:  # there is no border, so look for another sense where no answer has been
        discount(labelled)
    discount(np.array(asked, np.int64))
    for _ in range(min(_MOST_VARIED, len(candidates))):
        chosen = int(worth.argmax())
        yield int(candidates[chosen])
        discount(candidates[[chosen]])
        worth[chosen] = -1
    order = np.argsort(-worth, kind="stable")
    yield from candidates[order[worth[order] >= 0]].tolist()
