"""What tunes a reader: the sentence model that a tower reads definitions with.

The usages' vectors stay fixed. Each wording of a definition in turn takes its sense's place among
the word's other senses, which lie where an earlier tower put them. So a batch need not hold all of
a word's senses, and every wording is pressed to lie as near to the usages as its rivals do.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from polyseme.readers.dictionaries import tower_text
from polyseme.train.fitting import ChoiceLoss, Objective, TellSenses
from polyseme.train.network import TowerHead
from polyseme.types import Rows, Vectors
from shipped.material import Lesson

_USAGES_OF_A_SENSE = 8
_FREQUENCY_EXPONENT = -0.5
_SHARE_SHORTENED = 0.3
_ASIDE = re.compile(r"\([^()]*\) ?")
_END_OF_A_CLAUSE = re.compile(r"[;:]|, (?:esp|usu|as\b|often)| (?:especially|usually|typically) ")


def wordings(lesson: Lesson, translations: Mapping[tuple[str, str], str]) -> dict[str, int]:
    """Return the labelled senses by their definitions: as given, plain, short and translated."""
    rng = np.random.default_rng(0)
    words = defaultdict(list)
    for row in np.flatnonzero(lesson.is_labelled & ~lesson.is_held_out):
        words[int(lesson.inventory.senses[row])].append(lesson.examples.labels[row].word)
    sense_of = {}
    for sense, own in words.items():
        text = lesson.inventory.definitions[sense]
        word = own[rng.integers(len(own))].rpartition("/")[2].replace("_", " ")
        definition = text.partition(": ")[2]
        if rng.random() < _SHARE_SHORTENED:
            definition = _END_OF_A_CLAUSE.split(_ASIDE.sub("", definition))[0] or definition
        sense_of |= dict.fromkeys([text, tower_text([word], definition)], sense)
    for (text, _), translation in translations.items():
        if text in sense_of:
            sense_of[translation] = sense_of[text]
    return sense_of


class Placing(nn.Module):
    """A tower as the projection of its reader's vectors."""

    def __init__(self, tower: TowerHead) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, read: Tensor) -> Tensor:
        return self.tower.place(read)


class PlaceDefinitions(Objective):
    """A definition should win its sense's usages, and lose the others of its word."""

    measure = "accuracy"

    def __init__(
        self,
        lesson: Lesson,
        usages: Vectors,
        *,
        senses: Rows,
        places: Tensor,
        choice_loss: ChoiceLoss,
    ) -> None:
        """`senses` has the sense of each wording, and `places` each sense's earlier place."""
        super().__init__()
        self._usages = usages
        self._senses = senses
        self._places = _Places(places)
        inventory = lesson.inventory
        trained_on = lesson.is_labelled & ~lesson.is_held_out
        is_drawn = np.zeros_like(trained_on)
        counts = np.zeros(inventory.size, np.int64)
        self._usages_that_may_have = defaultdict(list)
        for row in np.random.default_rng(0).permutation(np.flatnonzero(trained_on)):
            counts[inventory.senses[row]] += 1
            is_drawn[row] = counts[inventory.senses[row]] <= _USAGES_OF_A_SENSE
            for sense in inventory.candidates[row] if is_drawn[row] else ():
                self._usages_that_may_have[sense].append(row)
        self._choices = TellSenses(
            inventory, self._places, is_drawn, choice_loss, _FREQUENCY_EXPONENT
        )

    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        senses = self._senses[rows]
        self._places.learning = dict(zip(senses.tolist(), vectors, strict=True))
        usages = np.unique([row for sense in senses for row in self._usages_that_may_have[sense]])
        return self._choices.loss(vectors.new_tensor(self._usages[usages]), usages)

    def score(self, vectors: Tensor, rows: Rows) -> None:
        """Give none, since the development sets score a reader."""


class _Places(nn.Module):
    """The places of senses: fixed, but for those that are `learning`."""

    def __init__(self, fixed: Tensor) -> None:
        super().__init__()
        self._fixed = fixed
        self.learning: dict[int, Tensor] = {}

    def forward(self, senses: Tensor) -> Tensor:
        return torch.stack([self.learning.get(n, self._fixed[n]) for n in senses.tolist()])
