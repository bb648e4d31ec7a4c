"""Naming, merging and splitting a word's senses. Each saves them all, and changes no other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyseme.errors import InputError, option
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.starts import find_starts
from polyseme.store.inventories import Held, Inventory, SavedSense
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import NONE_OF_THESE

_LONGEST_NAME = 200  # characters
_ANCHORS_THAT_STAY = 500
_LEAST_LEAD = 1e-3


class Edit(NamedTuple):
    """A word's new senses, and the new text of the labels of some rows.

    `heirs` has the numbers that the lines of each merged or split sense go to.
    """

    inventory: Inventory
    labels: dict[int, str]
    heirs: dict[int, Sequence[int]]


def renamed(found: WordSenses, names: dict[int, str]) -> Edit:
    """Name some senses, by their indices. Those that then have one name become one.

    The one that had the name already, or else the first, keeps its number.
    """
    names = {index: _as_name(name) for index, name in names.items()}
    edit = Edit(found.inventory, {}, {})
    for name in dict.fromkeys(names.values()):
        holders = [
            index
            for index, sense in enumerate(found.senses)
            if index not in names and fold_word(sense.name) == fold_word(name)
        ]
        named = [index for index in names if names[index] == name]
        edit = _joined(found, edit, [*holders, *named], name)
    return edit


def merged(found: WordSenses, indices: Sequence[int], name: str | None) -> Edit:
    """Make some senses one, by default under the name of the first."""
    name = found.senses[indices[0]].name if name is None else name
    return renamed(found, dict.fromkeys(indices, name))


def split(grouping: Grouping, found: WordSenses, index: int, count: int) -> Edit:
    """Divide a sense into clusters. Its labels stay as they are, and count for any of the parts."""
    whole = _saved(found, index)
    usages = found.usages
    anchors = grouping.clusters(usages, found.members(index), count)
    if len(anchors) < count:
        raise InputError(
            f"{whole.name} has not enough data for {counted(count, 'part')}. Ask for fewer with "
            f"{option('parts')}, or give lines a new sense with `polyseme review`."
        )
    inventory = found.inventory
    if whole.source == "label":
        inventory = _with_branches(found, index)
    source = "cluster" if whole.source == "label" else whole.source
    part = replace(whole, source=source, is_candidate=False, wholes=(*whole.wholes, whole.name))
    parts = [
        replace(part, number=number, name=found.numbered(number))
        for number in inventory.new_numbers(count)
    ]
    inventory = inventory.divided(whole, parts, [usages.keys[each] for each in anchors])
    return Edit(inventory, {}, {whole.number: [part.number for part in parts]})


def edited(grouping: Grouping, before: WordSenses, edit: Edit) -> WordSenses:
    """Return the senses after an edit, given the way to the usages with their new labels.

    Labels teach other senses a slightly other lesson, so the lines that it would move are held.
    """
    (usages,) = grouping.read({before.usages.word: before.usages.forms})
    leads = before.leads.clip(_LEAST_LEAD).tolist()
    held: dict[int, Held] = {}
    while True:  # since holding a labelled line may change the lesson again
        inventory = replace(edit.inventory, held=tuple(held.values()))
        after = grouping.by_inventory(usages, inventory)
        moved = {
            key: Held(key, number, leads[place], bool(before.is_near[place]))
            for place, number in _moved(before, after, edit)
            if (key := int(usages.keys[place])) not in held
        }
        if not moved:
            return after
        held |= moved


def _moved(before: WordSenses, after: WordSenses, edit: Edit) -> Iterator[tuple[int, int]]:
    """Yield the lines whose sense or confidence has changed unasked, each with its due sense."""
    numbers = np.array([sense.number for sense in after.senses])
    is_alike = np.isclose(before.leads, after.leads, atol=_LEAST_LEAD) & (
        before.is_near == after.is_near
    )
    for index, sense in enumerate(before.senses):
        places = before.members(index)
        heirs = edit.heirs.get(sense.number, [sense.number])
        has_moved = ~np.isin(numbers[after.indices[places]], heirs)
        if sense.number not in edit.heirs and before.usages.is_held:
            has_moved |= ~is_alike[places]
        for place in places[has_moved]:
            scores = dict(zip(numbers, after.scores[place], strict=True))
            yield place, max(heirs, key=lambda heir: scores.get(heir, -np.inf))


def _as_name(text: str) -> str:
    name = " ".join(normalise_word(text).split())
    if not name or len(name) > _LONGEST_NAME:
        raise InputError(f"A sense's name needs 1 to {_LONGEST_NAME} characters.")
    if fold_word(name) == NONE_OF_THESE:
        raise InputError(f"{NONE_OF_THESE!r} is kept for usages that fit no sense.")
    return name


def _saved(found: WordSenses, index: int) -> SavedSense:
    number = found.senses[index].number
    return next(sense for sense in found.inventory.senses if sense.number == number)


def _joined(found: WordSenses, edit: Edit, indices: Sequence[int], name: str) -> Edit:
    """Make some senses one, with the first's number, and the first definition that any has."""
    senses = [_saved(found, index) for index in indices]
    numbers = {sense.number for sense in senses}
    heir = min(senses, key=lambda sense: ["tag", "cluster", "label"].index(sense.source))
    wholes = tuple(dict.fromkeys(whole for sense in senses for whole in sense.wholes))
    joined = replace(heir, number=senses[0].number, name=name, is_candidate=False, wholes=wholes)
    others = [sense for sense in edit.inventory.senses if sense.number not in numbers]
    branches = tuple(
        replace(branch, sense=joined.number) if branch.sense in numbers else branch
        for branch in edit.inventory.branches
    )

    # The label of a sense that was split says less than a part's name would.
    codes, values = found.usages.labels
    is_exact = np.array([label not in (*wholes, name) for label in values.to_pylist()])[codes]
    rows = found.usages.rows[np.isin(found.answers, indices) & is_exact]
    inventory = replace(edit.inventory, senses=(*others, joined), branches=branches)
    labels = edit.labels | dict.fromkeys(rows.tolist(), name)
    heirs = {number: [joined.number] for number in numbers if len(numbers) > 1}
    return Edit(inventory, labels, edit.heirs | heirs)


def _with_branches(found: WordSenses, index: int) -> Inventory:
    """Give a sense that only labels know a branch in each sense that it has taken lines from."""
    inventory = found.inventory
    usages = found.usages
    starts = find_starts(usages, inventory, found.metric).scores.argmax(axis=1)
    is_member = found.indices == index
    for column in np.unique(starts[is_member]):
        donor = inventory.senses[column]
        groups = [np.flatnonzero((starts == column) & side) for side in (~is_member, is_member)]
        anchors = [usages.keys[usages.sample(places, _ANCHORS_THAT_STAY)] for places in groups]
        both = inventory.divided(donor, [donor, _saved(found, index)], anchors)
        inventory = replace(inventory, branches=both.branches)
    return inventory
