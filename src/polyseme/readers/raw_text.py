"""Running text, whatever file it comes from, as a record for each sentence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from polyseme.readers.records import Dialect, Record
from polyseme.readers.sentences import sentences


def sentence_records(blocks: Iterable[str], shared: Record, dialect: Dialect) -> Iterator[Record]:
    """Yield the sentences of a text that comes in blocks, with the other fields of `shared`."""
    for offset, sentence in sentences(blocks, dialect.language):
        yield replace(shared, text=sentence, offset=offset)
