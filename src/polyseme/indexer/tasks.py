"""Units of encoding, and the tasks that Dask runs on them. A unit is one segment and one commit."""

import time
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.encoder.base import Encoded, Encoder
from polyseme.encoder.factory import load_encoder
from polyseme.indexer.chunks import Chunk, ChunkUsages, State, States, with_context
from polyseme.runtime.executor import thread_number, worker_number
from polyseme.runtime.progress import Advance
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import Segment, ViewSpec
from polyseme.store.segments import SegmentTables, write_segment
from polyseme.store.tables import (
    CONTEXT,
    USAGES,
    concatenated,
    metadata_fields,
    renumbered,
    shifted,
    with_column,
)
from polyseme.types import Device, EncoderSpec, Rows, Target, Vectors

# A unit ends when it reaches either size, whatever the number of workers.
UNIT_CHARACTERS = 200_000
UNIT_USAGES = 50_000

_FIELDS = [*(name for name in USAGES.names if name != "capital"), "word", "vector"]
_UNSHARED = -1

_TRIAL_CHARACTERS_PER_THREAD = 4000  # about one int8 batch, and fewer would leave cores idle


class ChunkTexts(NamedTuple):
    """The texts of a chunk that have new or stored usages. Each field has an entry for each.

    Attributes:
        number: Its row in the chunk's texts.
        length: In characters.
        usages: How many it has, new or stored.
        new_usages: How many of them are new.
        digest: Equal for the same text in other chunks, if it was given with its usages marked.
            A table in the order of its words has each text all over the file.
    """

    number: Rows
    length: Rows
    usages: Rows
    new_usages: Rows
    digest: Rows

    @classmethod
    def of(cls, texts: pa.ChunkedArray, usages: ChunkUsages, states: States) -> "ChunkTexts":
        """Measure a chunk's texts."""
        text = usages.text
        kept = np.bincount(text[states <= State.STORED_WITH_OTHER_SENSE], minlength=len(texts))
        new = np.bincount(text[states == State.NEW], minlength=len(texts))
        numbers = np.flatnonzero(kept)
        lengths = pc.utf8_length(texts).to_numpy()[numbers]

        marked = usages.sentences.filter(usages.sentences["is_marked"])["text"].to_numpy()
        is_marked = np.isin(numbers, marked)
        marked_texts = texts.take(numbers[is_marked]).cast(pa.large_binary()).to_pylist()
        checksums = np.array(list(map(zlib.crc32, marked_texts)), np.int64)
        digests = np.full(len(numbers), _UNSHARED)
        digests[is_marked] = lengths[is_marked] << 32 | checksums
        return cls(numbers, lengths, kept[numbers], new[numbers], digests)


@dataclass(frozen=True)
class Unit:
    """The new usages in some of a plan's texts.

    Attributes:
        pieces: Each chunk that has any of them, with the rows of those texts.
        usages: How many new usages there are.
        characters: The length of their texts, each counted once.
        context: How many sentences on each side of a usage's are kept with it.
    """

    pieces: tuple[tuple[Chunk, Rows], ...]
    usages: int
    characters: int
    context: int

    def read(self) -> SegmentTables:
        """Read the usages in the order of their texts, with their metadata and context."""
        pieces = []
        texts_before = 0
        passages_before = 0
        for chunk, numbers in self.pieces:
            piece = _read_piece(chunk, numbers, self.context)
            usages = shifted(piece.usages, "text", texts_before)
            usages = shifted(usages, "metadata", passages_before)
            context = shifted(piece.context, "text", texts_before)
            pieces.append(piece._replace(usages=usages, context=context))
            texts_before += len(piece.texts)
            passages_before += len(piece.metadata)
        usages, texts, metadata, context = map(concatenated, zip(*pieces, strict=True))

        coded = texts["text"].combine_chunks().dictionary_encode()
        usages = with_column(usages, "text", coded.indices.take(usages["text"]))
        context = with_column(context, "text", coded.indices.take(context["text"]))
        usages = usages.take(np.argsort(usages["text"].to_numpy(), kind="stable"))
        texts = pa.table({"text": coded.dictionary.cast(pa.string())})
        return SegmentTables(usages, texts, metadata, context)


def cut_into_units(
    chunks: Sequence[Chunk], texts: Sequence[ChunkTexts], context: int
) -> list[Unit]:
    """Group the texts that have new usages into units.

    Stored usages count towards a unit's size, so that a resumed job cuts at the same places.
    """
    if not any(own.new_usages.any() for own in texts):
        return []
    chunk_of_text = np.repeat(np.arange(len(texts)), [len(own.number) for own in texts])
    number, length, usages, new_usages, digest = map(np.concatenate, zip(*texts, strict=True))

    # A text goes where it first occurs.
    first = np.arange(len(number))
    shared = np.flatnonzero(digest != _UNSHARED)
    _, first_shared, twin = np.unique(digest[shared], return_index=True, return_inverse=True)
    first[shared] = shared[first_shared][twin]
    own_length = np.where(first == np.arange(len(first)), length, 0)
    unit_ends = _unit_ends(own_length, np.bincount(first, usages, len(first)))

    new = np.flatnonzero(new_usages)
    unit_of_new = np.searchsorted(unit_ends, first[new], side="right")
    order = np.argsort(unit_of_new, kind="stable")
    units = []
    for members in _runs(new[order], unit_of_new[order]):
        pieces = _runs(members, chunk_of_text[members])
        units.append(
            Unit(
                pieces=tuple((chunks[chunk_of_text[own[0]]], number[own]) for own in pieces),
                usages=int(new_usages[members].sum()),
                characters=int(length[np.unique(first[members])].sum()),
                context=context,
            )
        )
    return units


def spread_sample(units: Sequence[Unit], most_units: int) -> Unit:
    """Return about a unit's worth of texts, from `most_units` all over the plan."""
    spread = np.unique(np.linspace(0, len(units) - 1, most_units).round().astype(int))
    chosen = [units[number] for number in spread]
    step = len(chosen)
    pieces = tuple((chunk, numbers[::step]) for unit in chosen for chunk, numbers in unit.pieces)
    usages = sum(unit.usages for unit in chosen) // step
    characters = sum(unit.characters for unit in chosen) // step
    return Unit(pieces, usages, characters, context=0)


def _unit_ends(lengths: Rows, usages: Rows) -> list[int]:
    """Return the text after each unit's last."""
    characters_before = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    usages_before = np.concatenate([[0], np.cumsum(usages, dtype=np.int64)])
    ends = [0]
    while ends[-1] < len(lengths):
        start = ends[-1]
        by_text = np.searchsorted(characters_before, characters_before[start] + UNIT_CHARACTERS)
        by_usages = np.searchsorted(usages_before, usages_before[start] + UNIT_USAGES)
        ends.append(int(min(by_text, by_usages)))
    return ends[1:]


def _runs(values: Rows, groups: Rows) -> list[Rows]:
    """Split `values` wherever their group changes."""
    return np.split(values, np.flatnonzero(np.diff(groups)) + 1)


def _read_piece(chunk: Chunk, numbers: Rows, reach: int) -> SegmentTables:
    """Read a chunk's new usages in these texts, and only what they need of its other tables."""
    whole = ChunkUsages(chunk)
    is_wanted = np.isin(whole.text, numbers, kind="table")
    rows = np.flatnonzero(is_wanted & (chunk.states() == State.NEW))
    usages = whole.table(rows, _FIELDS)
    usages = with_column(usages, "word", usages["word"].cast(pa.string()))

    passages, pointers = np.unique(whole.passage[rows], return_inverse=True)
    usages = usages.append_column("metadata", pa.array(pointers, pa.int32()))
    metadata_columns = ["input", *metadata_fields(whole.passages.column_names)]
    metadata = whole.passages.select(metadata_columns).take(passages)

    context = _context(whole, rows, reach)
    in_use = np.union1d(numbers, context["text"].to_numpy())
    texts = chunk.read("texts").take(in_use)
    usages = renumbered(usages, "text", in_use)
    return SegmentTables(usages, texts, metadata, renumbered(context, "text", in_use))


def _context(whole: ChunkUsages, rows: Rows, reach: int) -> pa.Table:
    if not reach:
        return CONTEXT.empty_table()
    own = np.unique(whole.sentence[rows])
    own = own[whole.sentences["is_running"].to_numpy()[own]]
    is_kept, starts_run = with_context(whole.sentences, own, reach)
    kept = with_column(whole.sentences.filter(is_kept), "starts_run", pa.array(starts_run))
    kept = kept.append_column("source", whole.passages["source"].take(kept["passage"]))
    return kept.select(CONTEXT.names).cast(CONTEXT)


@dataclass(frozen=True)
class Trial:
    """What trying the model on a few sentences showed.

    Attributes:
        spec: The encoder as it was loaded, with the precision that `auto` chose.
        characters_per_second: The speed of one task.
        gpus: How many working GPUs the task's machine has.
        warning: Why a GPU can't be used. It is left to the process that the user sees, so that
            it comes once for all workers.
    """

    spec: EncoderSpec
    characters_per_second: float
    gpus: int
    warning: str | None


@dataclass(frozen=True)
class EncodedUnit:
    """What encoding a unit gave.

    Attributes:
        segment: Its usages, written but not yet committed. None if none of them got a vector.
        without_pieces: The file and line of each usage in which the tokenizer found nothing.
        unknown: How many usages of each word have a target that the model does not know.
    """

    segment: Segment | None
    without_pieces: list[tuple[str, int]]
    unknown: Counter[str]


@dataclass(frozen=True)
class UnitEncoder:
    """All that a task needs to turn a unit into a segment, small enough to send to a worker.

    Attributes:
        root: The store's folder.
        spec: The encoder to load.
        views: The views for which a segment gets vectors.
        device: Where the model runs.
        torch_threads: The threads for one unit. None leaves torch's own choice.
    """

    root: Path
    spec: EncoderSpec
    views: tuple[ViewSpec, ...]
    device: Device
    torch_threads: int | None

    def try_out(self, unit: Unit) -> Trial:
        """Load the model and time it on a few sentences, before anything is committed."""
        from polyseme.encoder.hardware import count_threads, gpu_warning, working_gpus

        encoder = self._load_encoder()
        tables = unit.read()
        targets = _targets(tables.usages, tables.texts)
        sample = _typical_sentences(targets, _TRIAL_CHARACTERS_PER_THREAD * count_threads())
        encoder.encode(sample)  # the first batch of each shape is slow
        checkpoint()
        start = time.perf_counter()
        encoder.encode(sample)
        seconds = time.perf_counter() - start
        characters = sum(len(target.text) for target in sample)
        return Trial(
            spec=encoder.spec,
            characters_per_second=characters / seconds,
            gpus=len(working_gpus(self.device)),
            warning=gpu_warning(self.device),
        )

    def encode(self, unit: Unit, advance: Advance | None = None) -> EncodedUnit:
        """Write the unit's usages and vectors as a segment, and tell `advance` of each batch."""
        tables = unit.read()
        usages = tables.usages
        encoded = self._vectors(tables, partial(_end_batch, advance))
        found = encoded.found
        dropped = usages.filter(~found).select(["file", "line"]).to_pydict()
        without_pieces = list(zip(dropped["file"], dropped["line"], strict=True))
        unknown = Counter(usages["word"].filter(encoded.unknown & found).to_pylist())
        segment = None
        if found.any():
            kept = tables._replace(usages=usages.filter(found))
            segment = write_segment(self.root, kept, encoded.vectors[found], self.views)
        return EncodedUnit(segment, without_pieces, unknown)

    def vectors_of(self, unit: Unit) -> Vectors:
        """Return the vectors of the unit's usages, and write nothing."""
        encoded = self._vectors(unit.read(), partial(_end_batch, None))
        return encoded.vectors[encoded.found]

    def _vectors(self, tables: SegmentTables, advance: Advance) -> Encoded:
        """Take the vectors that came with the usages, and encode the other usages."""
        usages = tables.usages
        is_given = usages["vector"].is_valid().to_numpy()
        given_bytes = b"".join(usages["vector"].drop_null().to_pylist())
        result = Encoded(np.empty((len(usages), self.spec.axes), np.float32), is_given.copy())
        result.vectors[is_given] = np.frombuffer(given_bytes, np.float16).reshape(
            -1, self.spec.axes
        )
        advance(int(is_given.sum()))
        if not is_given.all():
            targets = _targets(usages.filter(~is_given), tables.texts)
            encoded = self._load_encoder().encode(targets, advance)
            result.vectors[~is_given] = encoded.vectors
            result.found[~is_given] = encoded.found
            result.unknown[~is_given] = encoded.unknown
        return result

    def _load_encoder(self) -> Encoder:
        """Set up this thread for encoding, and return the model on the GPU whose turn it is."""
        from polyseme.encoder.hardware import keep_freed_memory, use_threads

        keep_freed_memory()
        if self.torch_threads:
            use_threads(self.torch_threads)
        number = thread_number()
        if number is None:
            number = worker_number()
        return load_encoder(self.spec, self.device, number, quiet=True)


def _end_batch(advance: Advance | None, usages: int) -> None:
    """Stop if the job has been stopped, and otherwise report the batch."""
    checkpoint()
    if advance:
        advance(usages)


def _targets(usages: pa.Table, text_table: pa.Table) -> list[Target]:
    """Return each usage's sentence and spans. The usages of a sentence share one string."""
    texts = text_table["text"].to_pylist()
    rows = zip(
        usages["text"].to_pylist(),
        usages["start"].to_pylist(),
        usages["end"].to_pylist(),
        usages["spans"].to_pylist(),
        strict=True,
    )
    targets = []
    for text_number, start, end, several_spans in rows:
        spans = tuple(map(tuple, several_spans)) if several_spans else ((start, end),)
        targets.append(Target(texts[text_number], spans))
    return targets


def _typical_sentences(targets: list[Target], characters: int) -> list[Target]:
    """Pick about `characters` of sentences of middling and like length, as a real batch has."""
    one_per_sentence = {target.text: target for target in targets}
    by_length = sorted(one_per_sentence.values(), key=lambda target: len(target.text))
    longer_half = by_length[len(by_length) // 2 :]
    median_length = len(longer_half[0].text)
    return longer_half[: 1 + characters // median_length]
