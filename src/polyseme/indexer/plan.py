"""The usages that a job is to encode, and the units that it cuts them into."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.store.segments import SegmentTables
from polyseme.store.tables import USAGES, coded_column, metadata_field, with_column
from polyseme.store.text import NO_ROW, Text
from polyseme.types import NO_MODEL, Mask, Rows

# A unit ends when it reaches any of these sizes, whatever the number of workers.
UNIT_CHARACTERS = 200_000
UNIT_USAGES = 200_000
_UNIT_VALUES = 1 << 26  # of its vectors
# Given vectors cost no work that a crash could lose. Units of them are too large to need merging.
GIVEN_CHARACTERS = 1 << 26


class GivenVectors:
    """The vectors that came with a job's input, each for a document of one usage."""

    def __init__(self, arrays: Mapping[Path, Rows]) -> None:
        """Each of the `arrays` is a file, with the document of each of its rows."""
        self.files = list(arrays)
        self._firsts = np.cumsum([0, *map(len, arrays.values())])
        numbers = np.concatenate([*arrays.values(), [np.iinfo(np.int64).max]])
        self._places = np.argsort(numbers)
        self._ascending = numbers[self._places]

    def places(self, numbers: Rows) -> Rows:
        """Return the row of each document's vector, numbered through the files, or -1."""
        found = np.searchsorted(self._ascending, numbers)
        return np.where(self._ascending[found] == numbers, self._places[found], -1)

    def read(self, places: Rows, axes: int) -> NDArray[np.float16]:
        """Return the vectors at these places."""
        owners = np.searchsorted(self._firsts, places, side="right") - 1
        vectors = np.empty((len(places), axes), np.float16)
        for owner in np.unique(owners):
            array = np.load(self.files[owner], mmap_mode="r")
            vectors[owners == owner] = array[places[owners == owner] - self._firsts[owner]]
        return vectors


class Unit(NamedTuple):
    """What one task encodes into one segment, and the job then commits.

    Attributes:
        tables: The usages, in the order of their texts.
        is_given: Which of them came with a vector.
        given: Those vectors.
    """

    tables: SegmentTables
    is_given: Mask
    given: NDArray[np.float16]


class Plan:
    """Some usages of a text, which have no vector yet. It holds a byte for each of the text's.

    Attributes:
        usages: How many have been added.
        needs_model: Whether any came without a vector.
        is_complete: Whether none had to be left out, for lack of a model.
    """

    def __init__(self, text: Text, given: GivenVectors | None = None) -> None:
        self.text = text
        self.usages = 0
        self.needs_model = False
        self.is_complete = True
        self._given = given or GivenVectors({})
        self._is_chosen = np.zeros(text.first_rows[-1], np.bool_)
        self._has_usages = np.zeros(text.first_sentences[-1], np.bool_)
        self._phrases: list[pa.Table] = []

    def add(self, usages: pa.Table) -> None:
        """Add usages, each for the first time. Without a model, only given vectors count."""
        is_given = self._places_of_vectors(usages) >= 0
        if self.text.manifest.encoder.model == NO_MODEL:
            self.is_complete &= bool(is_given.all())
            usages = usages.filter(is_given)
        else:
            self.needs_model |= not is_given.all()
        rows = usages["row"].to_numpy()
        self._is_chosen[rows[rows != NO_ROW]] = True
        self._has_usages[usages["sentence"].to_numpy()] = True
        if (rows == NO_ROW).any():
            self._phrases.append(usages.filter(rows == NO_ROW))
        self.usages += len(usages)

    def count_characters(self) -> int:
        """Return the length of the sentences to encode."""
        total = 0
        for first, end in pairwise(self.text.first_sentences):
            sentences = first + np.flatnonzero(self._has_usages[first:end])
            texts = self.text.texts_of(sentences).dictionary
            total += pc.sum(pc.utf8_length(texts), min_count=0).as_py()
        return total

    def units(self, axes: int) -> Iterator[Unit]:
        """Yield the units in the order of the text, so that a resumed job cuts them alike."""
        most_characters = UNIT_CHARACTERS if self.needs_model else GIVEN_CHARACTERS
        most_usages = min(UNIT_USAGES, _UNIT_VALUES // axes)
        waiting: list[pa.Table] = []
        characters = usages = 0  # of those
        for table in self._by_volume(self._has_usages):
            text = table["text"].combine_chunks()
            table = table.drop_columns("text")
            ends = np.cumsum(np.bincount(text.indices.to_numpy()))
            lengths = np.cumsum(pc.utf8_length(text.dictionary).to_numpy())
            start = done = 0  # the usages and the characters of this volume that are placed
            while start < len(table):
                by_text = np.searchsorted(lengths, done + most_characters - characters)
                by_usages = np.searchsorted(ends, start + most_usages - usages)
                last = min(int(by_text), int(by_usages), len(ends) - 1)
                waiting.append(table[start : ends[last]])
                characters += lengths[last] - done
                usages += ends[last] - start
                start = ends[last]
                done = lengths[last]
                if characters >= most_characters or usages >= most_usages:
                    yield self._unit(waiting, axes)
                    waiting = []
                    characters = usages = 0
        if waiting:
            yield self._unit(waiting, axes)

    def spread_sample(self, axes: int, characters: int) -> Unit:
        """Return about a unit's worth of sentences, from all over a plan of so many characters."""
        step = math.ceil(max(characters / UNIT_CHARACTERS, self.usages / UNIT_USAGES))
        is_drawn = np.zeros_like(self._has_usages)
        is_drawn[np.flatnonzero(self._has_usages)[::step]] = True
        return self._unit([own.drop_columns("text") for own in self._by_volume(is_drawn)], axes)

    def _by_volume(self, is_wanted: Mask) -> Iterator[pa.Table]:
        """Yield each volume's usages in the wanted sentences, with their texts, in that order."""
        text = self.text
        for number, (first, end) in enumerate(pairwise(text.first_sentences)):
            if not is_wanted[first:end].any():
                continue
            rows = slice(*text.first_rows[number : number + 2])
            tables = [text.usages_at(rows.start + np.flatnonzero(self._is_chosen[rows]))]
            usages = pa.concat_tables([*tables, *self._phrases])
            sentences = usages["sentence"].to_numpy()
            places = np.flatnonzero((sentences >= first) & (sentences < end) & is_wanted[sentences])
            texts = text.texts_of(sentences[places])
            order = np.lexsort(
                [usages["start"].to_numpy()[places], sentences[places], texts.indices]
            )
            yield usages.take(places[order]).append_column("text", texts.take(order))

    def _unit(self, pieces: list[pa.Table], axes: int) -> Unit:
        text = self.text
        found = pa.concat_tables(pieces)
        usages = text.fields(found, [*USAGES.names, "word", "passage"])
        texts = coded_column(usages["text"])
        passages, pointers = np.unique(usages["passage"].to_numpy(), return_inverse=True)
        usages = with_column(usages, "text", texts.indices)
        usages = with_column(usages, "word", usages["word"].cast(pa.string()))
        metadata = text.passages(["number", *map(metadata_field, text.metadata_columns)])
        tables = SegmentTables(
            usages.append_column("metadata", [pointers]),
            pa.table({"text": texts.dictionary.cast(pa.string())}),
            metadata.take(passages),
        )
        places = self._places_of_vectors(found)
        return Unit(tables, places >= 0, self._given.read(places[places >= 0], axes))

    def _places_of_vectors(self, usages: pa.Table) -> Rows:
        if not self._given.files:
            return np.full(len(usages), -1)
        return self._given.places(self.text.fields(usages, ["number"])["number"].to_numpy())
