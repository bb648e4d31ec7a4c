"""What a run learns from: its examples, the senses that they tell apart, and frozen vectors."""

import hashlib
import logging
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from polyseme.encoder.factory import load_encoder
from polyseme.encoder.models.locating import locate
from polyseme.encoder.models.shipped import small_model
from polyseme.encoder.spec import Choices, new_spec
from polyseme.errors import InputError, listing, option
from polyseme.readers.dictionaries import Dictionary, Entry
from polyseme.readers.dictionaries.wordnet import lemma_in_key
from polyseme.readers.pairs import holds_pairs, read_pairs
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import files_in, find_sources
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.cache import Arrays, cached
from polyseme.store.vectors import to_float16
from polyseme.text.formatting import counted
from polyseme.text.words import plain_targets, word_class
from polyseme.types import Device, EncoderSpec, Mask, Rows, Target, Usage

log = logging.getLogger(__name__)

FEWEST_EXAMPLES = 20
MOST_TARGETS = 1_000_000  # each keeps a vector of the base model in memory
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 5000
_ENOUGH_DOCUMENTS = 40  # with fewer, one document would be too large a share to hold out

UNLABELLED = -1

_TARGETS_PER_PART = 10_000  # a minute's work or so, which is all that a stopped run loses


class Label(NamedTuple):
    """What the input says about a usage's sense."""

    word: str
    word_class: str | None
    sense: str


# For each label, what stands for its sense, and for all the senses of its word.
_SensesByLabel = Mapping[Label, tuple[Hashable, Sequence[Hashable]]]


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


@dataclass(frozen=True)
class Inventory:
    """Numbered senses. Synonyms that share a definition share a number.

    Attributes:
        size: How many senses there are.
        definitions: The text of each, or none at all if there is no dictionary.
        senses: Each usage's sense, or `UNLABELLED`.
        candidates: For each usage, the senses of its word, its own among them.
    """

    size: int
    definitions: list[str]
    senses: Rows
    candidates: list[Rows]

    @property
    def is_ambiguous(self) -> Mask:
        """Whether each usage has a label, and another sense to be told from."""
        return np.array([len(candidates) > 1 for candidates in self.candidates], np.bool_)


def read_training_examples(
    inputs: Sequence[Path], dialect: Dialect, keep_unlabelled: bool
) -> Examples:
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


def take_inventory(labels: Sequence[Label | None], dictionary: Dictionary | None) -> Inventory:
    """Find each word's senses in the dictionary or, without one, among the labels."""
    distinct = list(dict.fromkeys(label for label in labels if label))
    if dictionary is None:
        choices = _labelled_senses(distinct)
    else:
        choices = _defined_senses(distinct, dictionary)

    numbers: dict[Hashable, int] = {}
    sense_of: dict[Label | None, int] = {None: UNLABELLED}
    candidates_of: dict[Label | None, Rows] = {None: np.empty(0, np.int64)}
    for label, (sense, candidates) in choices.items():
        its_numbers = [numbers.setdefault(candidate, len(numbers)) for candidate in candidates]
        candidates_of[label] = np.unique(its_numbers)
        sense_of[label] = numbers[sense]
    return Inventory(
        size=len(numbers),
        definitions=[] if dictionary is None else list(map(str, numbers)),
        senses=np.array([sense_of[label] for label in labels], np.int64),
        candidates=[candidates_of[label] for label in labels],
    )


def definition_encoder(language: str) -> EncoderSpec:
    """Return the sentence model that a new tower reads the definitions of a language with."""
    model = locate(small_model(language))
    return new_spec(language, Choices(model=model.name, layers=model.depth))


@dataclass(frozen=True)
class FrozenEncoder:
    """Encodes targets in parts, and keeps each part in the cache under `folder`."""

    folder: Path
    device: Device
    progress: Progress

    def encode(
        self, title: str, spec: EncoderSpec, targets: Sequence[Target], axes: Axes | None = None
    ) -> tuple[NDArray[Any], Mask]:
        """Return the vectors in float16, on `axes` if those are given, and which were found."""
        vectors = np.empty((len(targets), len(axes) if axes else spec.axes), np.float16)
        found = np.empty(len(targets), np.bool_)
        with self.progress.bar(title, len(targets)) as advance:
            for start in range(0, len(targets), _TARGETS_PER_PART):
                rows = slice(start, start + _TARGETS_PER_PART)
                arrays = self._encode_part(spec, targets[rows], axes)
                vectors[rows] = arrays["vectors"]
                found[rows] = arrays["found"]
                advance(len(arrays["found"]))
        return vectors, found

    def _encode_part(self, spec: EncoderSpec, part: Sequence[Target], axes: Axes | None) -> Arrays:
        def compute() -> Arrays:
            vectors, found = load_encoder(spec, self.device).encode(part)
            projected = axes.project(vectors) if axes else vectors
            return {"vectors": to_float16(projected), "found": found}

        digest = hashlib.sha256(msgspec.json.encode([replace(spec, model=""), axes is not None]))
        for target in plain_targets(part):
            digest.update(msgspec.json.encode(target))
        return cached(self.folder, "frozen", digest.hexdigest(), compute)


def _of_usages(inputs: Sequence[Path], dialect: Dialect, keep_unlabelled: bool) -> Examples:
    wanted = (usage for usage in _read_usages(inputs, dialect) if keep_unlabelled or usage.sense)
    usages = list(islice(wanted, MOST_TARGETS + 1))
    _refuse_too_many(len(usages))
    # Usages of one document resemble each other, so a score on whole documents flatters less.
    by_document = len({usage.document for usage in usages}) >= _ENOUGH_DOCUMENTS
    return Examples(
        targets=[usage.target for usage in usages],
        labels=[
            Label(usage.word, word_class(usage.pos), usage.sense) if usage.sense else None
            for usage in usages
        ],
        units=[(by_document and usage.document) or usage.text for usage in usages],
    )


def _read_usages(inputs: Sequence[Path], dialect: Dialect) -> Iterator[Usage]:
    skips = SkipTally()
    selection = Selection(dialect=dialect)
    for path, _ in chain.from_iterable(map(files_in, filter(Path.is_dir, inputs))):
        are_pairs = False
        with suppress(InputError):  # which reading the folder reports
            are_pairs = holds_pairs(path, dialect.encoding)
        if are_pairs:
            raise InputError(f"{path} holds pairs. Name that file, and not its folder.")
    for source in find_sources(inputs, skips):
        with source.skipping_if_unreadable(skips):
            yield from selection.usages(source, skips)
    if skips.total():
        log.warning("Skipped %s.", skips)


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


def _labelled_senses(labels: Sequence[Label]) -> _SensesByLabel:
    of_word: dict[tuple[str, str | None], list[tuple[str, str]]] = {}
    choices = {}
    for label in labels:
        senses = of_word.setdefault((label.word, label.word_class), [])
        senses.append((label.word, label.sense))
        choices[label] = (senses[-1], senses)
    return choices


def _defined_senses(labels: Sequence[Label], dictionary: Dictionary) -> _SensesByLabel:
    choices = {}
    undefined = []
    for label in labels:
        entries = [entry for entry in dictionary.entries(label.word) if entry.definition]
        matches = [entry for entry in entries if _defines(entry, label)]
        if not matches:
            its_class = f" ({label.word_class})" if label.word_class else ""
            undefined.append(f"{label.sense} of {label.word}{its_class}")
            continue
        entry = _meant_by(label, matches)
        rivals = [rival.text for rival in entries if _may_be_alike(rival, entry.open_class)]
        choices[label] = (entry.text, rivals)
    if undefined:
        raise InputError(
            f"The dictionary has no definition of {counted(len(undefined), 'sense')} in the "
            f"input: {listing(undefined, 3)}. Add them, or train without a dictionary. If the "
            "words are inflected, give their lemmas in the input's column word."
        )
    return choices


def _meant_by(label: Label, matches: Sequence[Entry]) -> Entry:
    """Choose among homographs: a noun and a verb, or March and march, may each have a sense 1."""

    def likeness(entry: Entry) -> tuple[bool, bool]:
        return entry.open_class == label.word_class, entry.word == label.word

    best = max(matches, key=likeness)
    if any(likeness(entry) == likeness(best) and entry.text != best.text for entry in matches):
        raise InputError(
            f"The dictionary has several senses {label.sense} of {label.word}. Label them "
            "differently, or give the usages the same word and pos as the dictionary has."
        )
    return best


def _may_be_alike(entry: Entry, word_class: str | None) -> bool:
    return word_class is None or entry.open_class in (None, word_class)


def _defines(entry: Entry, label: Label) -> bool:
    if entry.sense != label.sense:
        return False
    # A WordNet key holds its own word class, whatever a corpus has tagged the usage.
    is_wordnet_key = lemma_in_key(label.sense) != label.sense
    return is_wordnet_key or _may_be_alike(entry, label.word_class)
