"""What a run learns from, and the part of it that is held out to score the run."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.readers.discovery import discover
from polyseme.readers.gold.wic import holds_pairs, read_pairs
from polyseme.readers.records import Dialect
from polyseme.readers.selection import Selection
from polyseme.readers.skips import SkipTally
from polyseme.text.words import word_class
from polyseme.types import Mask, Rows, Target, Usage

log = logging.getLogger(__name__)

FEWEST_EXAMPLES = 20
MOST_TARGETS = 1_000_000  # each keeps a vector of the base model in memory
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 5000
_ENOUGH_DOCUMENTS = 40  # with fewer, one document would be too large a share to hold out


class Label(NamedTuple):
    """What the input says about a usage's sense."""

    word: str
    word_class: str | None
    sense: str


@dataclass(frozen=True)
class Examples:
    """Usages, or else pairs of usages. A row is a place in `targets`.

    Attributes:
        targets: Every usage. Pair number i has the rows 2 i and 2 i + 1.
        labels: The label of each row, if it has one.
        units: For each row, the document, text or pair that it is held out with.
        same: For each pair, whether its usages have the same sense.
    """

    targets: list[Target]
    labels: list[Label | None]
    units: list[str]
    same: list[bool] = field(default_factory=list)

    def items(self, chosen: Mask) -> Rows:
        """Return the usages or pairs whose rows are all `chosen`, as (items, 1) or (items, 2)."""
        rows = np.arange(len(self.targets)).reshape(-1, 2 if self.same else 1)
        return rows[chosen[rows].all(axis=1)]

    def held_out(self, seed: int) -> Mask:
        """Mark the rows of some random units: at least one, and about 5% of all rows."""
        number_of = {unit: number for number, unit in enumerate(dict.fromkeys(self.units))}
        units = np.array([number_of[unit] for unit in self.units])
        order = np.random.default_rng(seed).permutation(len(number_of))
        running_total = np.bincount(units)[order].cumsum()
        wanted = min(_HELD_OUT_SHARE * len(units), _MOST_HELD_OUT)
        count = max(1, int(np.searchsorted(running_total, wanted, side="right")))
        return np.isin(units, order[:count])

    def digest(self) -> str:
        """Return a hash by which a resumed run knows its inputs."""
        digest = hashlib.sha256(bytes(self.same))
        for row in zip(self.targets, self.labels, self.units, strict=True):
            digest.update(msgspec.json.encode(row))
        return digest.hexdigest()


def read_examples(inputs: Sequence[Path], dialect: Dialect, keep_unlabelled: bool) -> Examples:
    """Read files of word-in-context pairs, or anything that `index` reads."""
    are_pairs = [holds_pairs(path, dialect.encoding) for path in inputs]
    if not any(are_pairs):
        return _of_usages(inputs, dialect, keep_unlabelled)
    if not all(are_pairs):
        pairs = inputs[are_pairs.index(True)]
        other = inputs[are_pairs.index(False)]
        raise InputError(
            f"{pairs} holds pairs, and {other} does not. Train on one kind, and then give the "
            f"result as {option('model')} to train on the other. A gold file is found by itself."
        )
    return _of_pairs(inputs, dialect.encoding)


def _of_usages(inputs: Sequence[Path], dialect: Dialect, keep_unlabelled: bool) -> Examples:
    wanted = (usage for usage in _read_usages(inputs, dialect) if keep_unlabelled or usage.sense)
    usages = list(islice(wanted, MOST_TARGETS + 1))
    _refuse_too_many(len(usages))
    # Usages of one document resemble each other, so a score on whole documents flatters less.
    by_document = len({usage.document for usage in usages}) >= _ENOUGH_DOCUMENTS
    return Examples(
        targets=[usage.target for usage in usages],
        labels=[_label(usage) for usage in usages],
        units=[(by_document and usage.document) or usage.text for usage in usages],
    )


def _read_usages(inputs: Sequence[Path], dialect: Dialect) -> Iterator[Usage]:
    skips = SkipTally()
    selection = Selection(dialect=dialect)
    for source in discover(inputs, skips):
        are_pairs = False
        with source.skipping_if_unreadable(skips):
            are_pairs = holds_pairs(source.path, dialect.encoding)
            if not are_pairs:
                yield from selection.usages(source, skips)
        if are_pairs:
            raise InputError(f"{source.path} holds pairs. Name that file, and not its folder.")
    if skips.total():
        log.warning("Skipped %s.", skips)


def _label(usage: Usage) -> Label | None:
    return Label(usage.word, word_class(usage.pos), usage.sense) if usage.sense else None


def _of_pairs(inputs: Sequence[Path], encoding: str | None) -> Examples:
    skips = SkipTally()
    targets: list[Target] = []
    same = []
    for path in inputs:
        for pair in read_pairs(path, gold=None, encoding=encoding):
            if fault := pair.fault():
                skips.add(fault, path.name, detail=pair.name)
                continue
            targets += [pair.first, pair.second]
            same.append(bool(pair.same))
        _refuse_too_many(len(targets))
    if skips.total():
        log.warning("Skipped %s.", skips)
    if len(same) < FEWEST_EXAMPLES or all(same) or not any(same):
        raise InputError(
            f"Training needs {FEWEST_EXAMPLES} pairs, some of one sense and some of two. The "
            f"input has {sum(same):,} of one sense and {len(same) - sum(same):,} of two."
        )
    units = [str(row // 2) for row in range(len(targets))]
    return Examples(targets, [None] * len(targets), units, same)


def _refuse_too_many(targets: int) -> None:
    if targets > MOST_TARGETS:
        raise InputError(f"Training takes at most {MOST_TARGETS:,} usages. Give fewer files.")
