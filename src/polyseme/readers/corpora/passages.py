"""The paragraphs of a marked-up file, as a record for each sentence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from polyseme.readers.raw_text import sentence_records
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.sentences import BLOCK_CHARACTERS
from polyseme.readers.tokenised import Word, sentence_record


class Passage(NamedTuple):
    """Text that no sentence runs out of.

    Attributes:
        shared: A record with its date, document and metadata.
        content: A paragraph of running text, or the tokens of one sentence.
    """

    shared: Record
    content: str | Sequence[Word]


def passage_records(passages: Iterable[Passage | Skip], dialect: Dialect) -> Items:
    """Yield the sentences of a file's passages, with offsets that rise through the file."""
    offset = 0
    for shared, run in groupby(passages, _shared_by_running_text):
        start = offset
        if shared is not None:
            for record in sentence_records(_blocks(run), shared, dialect):
                record.offset += start
                offset = record.offset + len(record.text) + 1
                yield record
            continue
        for item in run:
            if isinstance(item, Skip):
                yield item
            elif not isinstance(item.content, str):
                record = sentence_record(item.content, item.shared, 0, offset)
                offset += len(record.text) + 1
                yield record


def _shared_by_running_text(item: Passage | Skip) -> Record | None:
    return item.shared if isinstance(item, Passage) and isinstance(item.content, str) else None


def _blocks(passages: Iterable[Passage | Skip]) -> Iterator[str]:
    """Join paragraphs with blank lines, since each call of the sentence splitter costs time."""
    paragraphs = []
    size = 0
    for passage in passages:
        assert isinstance(passage, Passage)
        paragraphs.append(f"{passage.content}\n\n")
        size += len(passage.content)
        if size > BLOCK_CHARACTERS:
            yield "".join(paragraphs)
            paragraphs = []
            size = 0
    yield "".join(paragraphs)
