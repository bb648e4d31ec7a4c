"""Which of a word's senses were gained or lost between two periods."""

from typing import NamedTuple

import numpy as np

from polyseme.query.change.control import stratum_weights
from polyseme.query.change.samples import FEW_DOCUMENTS, OTHER_FORMS, Sample, flags_of
from polyseme.query.distances import unit
from polyseme.query.history.shares import plain_shares
from polyseme.query.senses.model import WordSenses
from polyseme.query.words import FUNCTION_WORD
from polyseme.store.snapshot import Snapshot
from polyseme.text.lemmas import CAPITALISING_NOUNS
from polyseme.types import Doubles, Mask, Permute, Rows, Vectors

NAME = "name"
ARTEFACT = "artefact"

Flags = tuple[str, ...]

_MOST_CAPITALS = 0.5  # as a share of the usages

# A sense is gained or lost if it is common in one period and rare in the other.
_FEWEST_USAGES = 5  # where it is common
_LEAST_SHARE = 0.05  # there too
_MOST_RARE_SHARE = 0.25
_LEAST_RATIO = 3  # of the two shares

# A change that no single form shows, as from `striking` to `strikes`, is one of grammar.
_LEAST_PART_WITHIN_FORMS = 0.25

_MOST_COMPARED = 500  # usages, for the centre of a sense


class Shift(NamedTuple):
    """A sense whose share has changed.

    Attributes:
        sense: Its index among the word's senses.
        common_in: The number of the period in which it is common: 1 if it was gained.
        score: The change in its share within each of the word's forms, times its distance from
            the word's other usages.
        flags: Reasons to doubt it, from its usages in the period where it is common.
    """

    sense: int
    common_in: int
    score: float
    flags: Flags


def find_shifts(sample: Sample, grouped: WordSenses, permute: Permute) -> list[Shift]:
    """Return the senses that were gained or lost, the clearest first. `sample` has one word."""
    snapshot = grouped.usages.space.snapshot
    places = grouped.places_of(sample.rows)
    senses = grouped.indices[places]
    shifts = []
    all_counts, all_shares = plain_shares(sample, senses, len(grouped.senses))
    for sense, (counts, shares) in enumerate(zip(all_counts, all_shares, strict=True)):
        if not is_gained_or_lost(counts, shares) or _is_only_labels(grouped, sense):
            continue
        is_member = senses == sense
        common_in = int(shares.argmax())
        is_there = sample.cells == common_in
        centre = _centre(grouped, places[is_member & is_there])
        centre_of_rest = _centre(grouped, places[~is_member & ~is_there])
        change = np.ptp(shares)
        within_forms = min(change, _change_within_forms(snapshot, sample, is_member, is_there))
        score = float(max(within_forms, 0) * (1 - centre @ centre_of_rest))

        its_usages = sample.without_uncompared(is_member & is_there)
        (flags,) = flag_words(its_usages, snapshot.manifest.language, permute)
        if within_forms < _LEAST_PART_WITHIN_FORMS * change:
            flags += (OTHER_FORMS,)
        shifts.append(Shift(sense, common_in, score, flags))
    return sorted(shifts, key=lambda shift: -shift.score)


def flag_words(sample: Sample, language: str, permute: Permute) -> list[Flags]:
    """Return for each of a sample's words whether it is a name, and the artefacts that it shows."""
    capitals = sample.per_cell(sample.capitals).sum(axis=1)
    is_name = capitals > _MOST_CAPITALS * sample.counts.sum(axis=1)
    is_name &= np.bool_(language not in CAPITALISING_NOUNS)
    # Whoever permutes usages knows that the documents are few.
    ignored = FEW_DOCUMENTS if permute == "usages" else None
    return [
        (NAME,) * named + tuple(flag for flag in flags if flag != ignored)
        for named, flags in zip(is_name.tolist(), flags_of(sample, permute), strict=True)
    ]


def reason_of(flags: Flags) -> str:
    """Return what a flagged word is counted as."""
    return flags[0] if flags[0] in (FUNCTION_WORD, NAME) else ARTEFACT


def is_gained_or_lost(counts: Rows, shares: Doubles) -> bool:
    """Say whether a sense is common in one of two periods, and rare in the other."""
    rare, common = sorted(shares.tolist())
    is_common = counts[shares.argmax()] >= _FEWEST_USAGES and common >= _LEAST_SHARE
    return bool(is_common and rare <= _MOST_RARE_SHARE and common >= _LEAST_RATIO * rare)


def _is_only_labels(grouped: WordSenses, sense: int) -> bool:
    """Say whether most of a sense's lines would be in another, but for their labels.

    Its share would then show which usages someone happened to label.
    """
    return bool((grouped.guesses[grouped.members(sense)] == sense).mean() < 1 / 2)


def _change_within_forms(
    snapshot: Snapshot, sample: Sample, is_member: Mask, is_there: Mask
) -> float:
    """Return by how much a sense's share is higher in one period, comparing each form with itself.

    The weights are those of a control. A form that only one period has counts as no change.
    """
    forms = snapshot.vocabulary.words_at(sample.rows).dictionary_encode().indices.to_numpy()
    counts = [np.bincount(forms, chosen) for chosen in (is_there, ~is_there)]
    members = [np.bincount(forms, chosen & is_member) for chosen in (is_there, ~is_there)]
    changes = members[0] / counts[0].clip(1) - members[1] / counts[1].clip(1)
    return float(stratum_weights(*counts) @ changes / stratum_weights(*sample.counts[0]))


def _centre(grouped: WordSenses, places: Rows) -> Vectors:
    some = places[:: len(places) // _MOST_COMPARED + 1]
    return unit(unit(grouped.usages.vectors_at(some)).mean(axis=0))
