"""A store's text: every usage of a word or a phrase, with or without a vector."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise, starmap
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.runtime.supervision import checkpoint
from polyseme.store.lookup import DERIVED_ID, Vocabulary, usage_ids
from polyseme.store.manifest import FORMAT, Manifest
from polyseme.store.migration import older_volumes
from polyseme.store.phrases import PhraseFinder
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    METADATA_PREFIX,
    coded_column,
    concatenated,
    hashed,
    metadata_fields,
    places_in,
    shifted,
    with_column,
    with_columns,
)
from polyseme.store.volumes import (
    COUNTS,
    GIVEN,
    INDEX,
    PASSAGES,
    SENTENCES,
    OpenVolume,
    Origin,
    as_schema,
    as_shown,
    field_names,
)
from polyseme.text.targets import every_word
from polyseme.types import Digests, Mask, Rows

SENTENCE = ("number", "position")  # by which a segment's usage knows its sentence
PLACE = (*SENTENCE, "line", "start", "end")  # by which a usage is known in its segment
NO_ROW = -1  # in the index for a phrase, and in the segments for a usage without a vector

_WORD = pa.field("word", pa.dictionary(pa.int32(), pa.string()))
_FOUND = pa.schema([*INDEX, ("row", pa.int64()), _WORD])
# Not by `empty_table`, which imports pandas.
NO_USAGES = pa.Table.from_arrays([pa.nulls(0, field.type) for field in _FOUND], schema=_FOUND)
_NO_ROWS = np.empty(0, np.int64)
ROWS_AT_ONCE = 1 << 21
_PHRASES_KEPT = 4096


def text_of(snapshot: Snapshot) -> "Text":
    """Return the text of a snapshot, which keeps it."""

    def opened() -> Text:
        manifest = snapshot.manifest
        if manifest.format < FORMAT:
            return Text(manifest, older_volumes(snapshot))
        return Text(manifest, [OpenVolume(snapshot.root, volume) for volume in manifest.volumes])

    return snapshot.memoised("text", opened, lasting=True)


class Text:
    """Some volumes as one. Their passages, sentences and usages are each numbered through.

    Usages come as a table with the columns of `volumes.INDEX`, their `word`, and their `row`.
    """

    def __init__(self, manifest: Manifest, volumes: Sequence[OpenVolume]) -> None:
        self.manifest = manifest
        self.volumes = volumes
        self._passages: dict[str, pa.ChunkedArray] = {}
        self._sentences: dict[str, pa.ChunkedArray] = {}
        self._finder = PhraseFinder(volumes, manifest.language)
        self._search = lru_cache(_PHRASES_KEPT)(self._searched)
        self._inflect = lru_cache(_PHRASES_KEPT)(self._finder.inflections)

    def only(self, wanted: Sequence[bool]) -> "Text":
        """Return some of the volumes."""
        if all(wanted):
            return self
        pairs = zip(self.volumes, wanted, strict=True)
        return Text(self.manifest, [volume for volume, is_wanted in pairs if is_wanted])

    def holding(self, numbers: Rows) -> "Text":
        """Return the volumes that may have one of these documents."""
        return self.only([may_hold(own.volume.numbers, numbers) for own in self.volumes])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words of the index and their rows. A form that targets gave to a word is that."""
        words = [pa.array([], pa.string())]
        ends = [_NO_ROWS]
        for volume, first in zip(self.volumes, self.first_rows, strict=False):
            words += volume.words["word"].chunks
            ends.append(volume.words["end"].to_numpy() + first)
        named = self.named(pa.concat_arrays(words))
        return Vocabulary(named, np.concatenate(ends), self.manifest.language)

    def named(self, forms: pa.Array) -> pa.Array:
        """Return the word that each form of the index counts as."""
        words = self.manifest.forms
        if not words:
            return forms
        places = pc.index_in(forms, pa.array(words.keys(), pa.string()))
        return pc.coalesce(pa.array(words.values(), pa.string()).take(places), forms)

    @cached_property
    def first_rows(self) -> Rows:
        """The first row of each volume's index, and lastly the number of rows."""
        return np.cumsum([0, *(volume.rows for volume in self.volumes)])

    @cached_property
    def first_passages(self) -> Rows:
        """The same for passages."""
        return np.cumsum([0, *(len(volume.passages(["is_listed"])) for volume in self.volumes)])

    @cached_property
    def first_sentences(self) -> Rows:
        """The same for sentences."""
        return np.cumsum([0, *(len(volume.sentences(["is_raw"])) for volume in self.volumes)])

    def passage_ranges(self) -> list[slice]:
        """Return each volume's passages."""
        return list(starmap(slice, pairwise(self.first_passages)))

    @cached_property
    def metadata_columns(self) -> list[str]:
        """The names of the columns of metadata, in order of appearance."""
        headers = (volume.read("passages", rows=_NO_ROWS) for volume in self.volumes)
        fields = metadata_fields(field_names(*headers))
        return [name.removeprefix(METADATA_PREFIX) for name in fields]

    def passages(self, names: Sequence[str]) -> pa.Table:
        """Return these fields of all passages, as metadata tables have corrected them."""
        if missing := [name for name in names if name not in self._passages]:
            stored = [*missing, *(GIVEN + name for name in missing), "is_listed"]
            tables = [as_shown(volume.passages(stored)) for volume in self.volumes]
            table = with_columns(concatenated([PASSAGES.empty_table(), *tables]), missing)
            self._passages |= zip(missing, table.combine_chunks().columns, strict=True)
        return pa.table({name: self._passages[name] for name in names})

    def sentences(self, names: Sequence[str]) -> pa.Table:
        """Return these columns of all sentences. Their passages are numbered through."""
        if missing := [name for name in names if name not in self._sentences]:
            tables = [volume.sentences(missing) for volume in self.volumes]
            table = pa.concat_tables([SENTENCES.empty_table().select(missing), *tables])
            if "passage" in missing:
                firsts = np.repeat(self.first_passages[:-1], list(map(len, tables)))
                table = with_column(table, "passage", pc.add(table["passage"], firsts))
            self._sentences |= zip(missing, table.combine_chunks().columns, strict=True)
        return pa.table({name: self._sentences[name] for name in names})

    def passages_of(self, sentences: Rows) -> Rows:
        """Return the passage of each of these sentences."""
        return np.asarray(self.sentences(["passage"])["passage"].to_numpy()[sentences])

    def texts_of(self, sentences: Rows) -> pa.DictionaryArray:
        """Read these sentences. Each text is there once, since it may be a whole book."""
        numbers = self.sentences(["text"])["text"].to_numpy()[sentences]
        codes = np.empty(len(sentences), np.int32)
        texts = [pa.array([], pa.large_string())]
        for number, places in _by_volume(self.first_sentences, sentences):
            distinct, own = np.unique(numbers[places], return_inverse=True)
            codes[places] = own + sum(map(len, texts))
            texts.append(self.volumes[number].texts(distinct))
        return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays(texts))

    def fields(self, usages: pa.Table, names: Sequence[str]) -> pa.Table:
        """Return these fields of some usages, or of some sentences, as a segment has them."""
        if self.volumes and not len(usages):  # which need no column of every sentence
            return Text(self.manifest, []).fields(usages, names)
        sentences = usages["sentence"].to_numpy()

        def field(name: str) -> pa.Array | pa.ChunkedArray:
            if name == "text":
                return self.texts_of(sentences)
            if name in usages.column_names:
                return usages[name]
            if name not in SENTENCES.names:
                return of_passage(name)
            own = self.sentences([name])[name].take(sentences)
            if name == "line" and "lines_down" in usages.column_names:
                return pc.add(own, usages["lines_down"])
            return pc.coalesce(own, of_passage(name)) if name == "source" else own

        def of_passage(name: str) -> pa.ChunkedArray:
            return self.passages([name])[name].take(self.passages_of(sentences))

        return pa.table({name: field(name) for name in names})

    def of_sentences(self, names: Sequence[str]) -> pa.Table:
        """Return these fields of all sentences."""
        return self.fields(pa.table({"sentence": np.arange(self.first_sentences[-1])}), names)

    def ids(self, usages: pa.Table) -> pa.ChunkedArray:
        """Return the id of each usage, given or derived."""
        return usage_ids(self.fields(usages, ["id", *DERIVED_ID]))

    def find(self, words: Collection[str], *, phrases: bool = True) -> pa.Table:
        """Return the usages of these words and phrases, with `words` as the column's dictionary."""
        spelt = pa.array(words, pa.string())

        def coded(numbers: Rows) -> pa.DictionaryArray:
            return pa.DictionaryArray.from_arrays(numbers.astype(np.int32), spelt)

        rows, owners = self.vocabulary.runs([[word] for word in words]).rows()
        tables = [self.usages_at(rows, coded(owners))]
        for number, word in enumerate(words if phrases else ()):
            if len(found := self.unindexed(word)):
                tables.append(with_column(found, "word", coded(np.full(len(found), number))))
        return pa.concat_tables(tables).combine_chunks()

    def usages_at(self, rows: Rows, words: pa.DictionaryArray | None = None) -> pa.Table:
        """Read ascending rows of the index, whose `words` the caller may know."""
        tables = [INDEX.empty_table()]
        for number, places in _by_volume(self.first_rows, rows):
            checkpoint()
            table = self.volumes[number].usages(rows[places] - self.first_rows[number])
            tables.append(shifted(table, "sentence", self.first_sentences[number]))
        if words is None:
            words = self.vocabulary.words_at(rows).dictionary_encode()
        return pa.concat_tables(tables).append_column("row", [rows]).append_column(_WORD, words)

    def usages_in(self, sentences: Rows) -> pa.Table:
        """Return all that the index has in these sentences."""
        if not len(sentences):  # which need no vocabulary
            return NO_USAGES
        rows = [_NO_ROWS]
        for number, places in _by_volume(self.first_sentences, sentences):
            indexed = self.volumes[number].usages(names=["sentence"])["sentence"].to_numpy()
            is_wanted = np.isin(indexed, sentences[places] - self.first_sentences[number])
            rows.append(self.first_rows[number] + np.flatnonzero(is_wanted))
        return self.usages_at(np.concatenate(rows))

    def having(
        self, name: Literal["id", "sense"], first_volume: int = 0, among: pa.Array | None = None
    ) -> pa.Table:
        """Return the usages that their files gave an id or a sense: any, or one `among` some."""
        rows = [_NO_ROWS]
        for volume, first in list(zip(self.volumes, self.first_rows, strict=False))[first_volume:]:
            for column in volume.read("usages", [name]).columns:  # an empty one is not stored
                has_it = column.is_valid() if among is None else pc.is_in(column, among)
                rows.append(first + np.flatnonzero(has_it.to_numpy()))
        return self.usages_at(np.concatenate(rows))

    @cached_property
    def removed_usages(self) -> pa.Table:
        """The rows of `counts` that stand for usages which had no vector when their text went."""
        tables = [COUNTS.empty_table()]
        for volume, first in zip(self.volumes, self.first_passages, strict=False):
            if (counts := volume.counts()) is not None:
                removed = counts.filter(counts["first_missing"].is_valid())
                tables.append(shifted(removed, "passage", first))
        return pa.concat_tables(tables)

    @cached_property
    def origins(self) -> tuple[list[Origin], Rows]:
        """The files that the passages come from, and the place of each passage's among them."""
        columns = [own.passages(["origin"], coded=["origin"])["origin"] for own in self.volumes]
        chunks = [chunk for column in columns for chunk in column.dictionary_encode().chunks]
        coded = coded_column(pa.chunked_array(chunks, _WORD.type))
        return list(map(Origin.parse, coded.dictionary.to_pylist())), coded.indices.to_numpy()

    def sizes_by_origin(self) -> Counter[Origin]:
        """Count the characters that are stored from each file, in documents that have them all."""
        origins, places = self.origins
        sizes, digests = self.passages(["size", "digest"]).columns
        sums = np.bincount(places, sizes.to_numpy() * digests.is_valid().to_numpy())
        return Counter(dict(zip(origins, map(int, sums), strict=False)))

    def are_from(self, origins: Collection[Origin]) -> Mask:
        """Mark the passages that come from one of these files."""
        wanted = set(origins)
        ours, places = self.origins
        return np.array([origin in wanted for origin in ours], np.bool_)[places]

    def batches(
        self, words: Collection[str], counts: Mapping[str, int] | None = None
    ) -> Iterator[list[str]]:
        """Divide words so that the usages of a batch fit in memory, and lie together on disk."""
        counts = counts or self.vocabulary.counts
        batch: list[str] = []
        size = 0
        for word in sorted(words):
            if batch and size + counts[word] > ROWS_AT_ONCE:
                yield batch
                batch = []
                size = 0
            batch.append(word)
            size += counts[word]
        if batch:
            yield batch

    def count(self, word: str) -> int:
        """Return how many usages a word or a phrase has."""
        return self.vocabulary.counts[word] + len(self.unindexed(word))

    def phrases_of(self, word: str) -> tuple[str, ...]:
        """Return those forms of a word that no index has, such as `new york`, `u.s.` or `1984`."""
        return tuple(filter(self._finder.is_phrase, self._spellings(word)))

    def unindexed(self, word: str) -> pa.Table:
        """Return the usages of those forms."""
        phrases = self.phrases_of(word)
        return self._search(word, phrases) if phrases else NO_USAGES

    def inflections(self, phrase: str, forms_of: Callable[[str], Sequence[str]]) -> tuple[str, ...]:
        """Return a phrase as the text has it, with each of its words in any of their forms."""
        words = [word for _, word in every_word(phrase, self.manifest.language)]
        if len(words) < 2 or not self._finder.is_phrase(phrase):
            return ()
        choices = tuple(frozenset(chain(*map(self._spellings, forms_of(word)))) for word in words)
        named = {self.manifest.forms.get(form, form) for form in self._inflect(phrase, choices)}
        return tuple(sorted(filter(self.count, {phrase, *named})))

    def has_form(self, form: str) -> bool:
        """Say whether the text has this very spelling, whichever word that counts as."""
        if self._finder.is_phrase(form):
            return len(self._search(form, (form,))) > 0
        return form in self._finder.indexed

    def _spellings(self, word: str) -> list[str]:
        return [word, *self._forms_of_word.get(word, ())]

    @cached_property
    def _forms_of_word(self) -> dict[str, list[str]]:
        forms: dict[str, list[str]] = {}
        for form, word in self.manifest.forms.items():
            forms.setdefault(word, []).append(form)
        return forms

    def _searched(self, word: str, phrases: tuple[str, ...]) -> pa.Table:
        tables = [INDEX.empty_table()]
        for volume, first in zip(self.volumes, self.first_sentences, strict=False):
            if volume.has_text:
                found = as_schema(self._finder.find(volume, phrases), INDEX)
                tables.append(shifted(found, "sentence", first))
        found = pa.concat_tables(tables)
        zeros = np.zeros(len(found), np.int64)
        found = with_column(found, "lines_down", pa.array(zeros))
        words = pa.DictionaryArray.from_arrays(zeros.astype(np.int32), [word])
        return found.append_column("row", [zeros + NO_ROW]).append_column(_WORD, words)


def stored_rows(snapshot: Snapshot, text: Text, usages: pa.Table) -> Rows:
    """Return the row of each usage in the segments, or `NO_ROW` if it has no vector."""
    words = coded_column(usages["word"]).dictionary.to_pylist()
    rows, _ = snapshot.vocabulary.runs([words]).rows()
    if not len(rows) or not len(usages):
        return np.full(len(usages), NO_ROW)
    places = text.fields(usages, PLACE)
    numbers = np.unique(places["number"].to_numpy())
    is_near = np.array([may_hold(each.numbers, numbers) for each in snapshot.manifest.segments])
    rows = rows[is_near[np.searchsorted(snapshot.offsets, rows, side="right") - 1]]
    twins = places_in(place_keys(places), place_keys(snapshot.table(rows, PLACE)))
    return np.append(rows, NO_ROW)[twins]


def rows_of_documents(snapshot: Snapshot, numbers: Rows) -> Rows:
    """Return the rows of these documents in the segments."""
    found = [_NO_ROWS]
    for segment, rows in snapshot.segments():
        if may_hold(segment.numbers, numbers):
            own = snapshot.table(rows, ["number"])["number"].to_numpy()
            found.append(rows[np.isin(own, numbers)])
    return np.concatenate(found)


def are_among(sentences: pa.Table, others: pa.Table) -> Mask:
    """Mark the rows that name the same sentence as one of the others."""
    return places_in(place_keys(sentences, SENTENCE), place_keys(others, SENTENCE)) >= 0


def place_keys(usages: pa.Table, names: Sequence[str] = PLACE) -> Digests:
    """Return 64 bits that stand for each usage's place."""
    return hashed(*(usages[name].to_numpy() for name in names))


def may_hold(number_range: tuple[int, int], numbers: Rows) -> bool:
    """Say whether the range of a volume's or a segment's documents has one of these."""
    lowest, highest = number_range
    return bool(((numbers >= lowest) & (numbers <= highest)).any())


def _by_volume(firsts: Rows, rows: Rows) -> Iterator[tuple[int, Rows]]:
    """Yield the number of each volume that has some of `rows`, with their places among them."""
    owners = np.searchsorted(firsts, rows, side="right") - 1
    order = np.argsort(owners, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        if len(places):
            yield int(owners[places[0]]), places
