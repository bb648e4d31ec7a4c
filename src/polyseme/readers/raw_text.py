"""Running text, whatever file it comes from, as a record for each sentence."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import partial

from polyseme.readers.records import Dialect, Record
from polyseme.readers.sentences import sentences

_DEFAULTS = {field.name: field.default for field in fields(Record)}


def sentence_records(blocks: Iterable[str], shared: Record, dialect: Dialect) -> Iterator[Record]:
    """Yield the sentences of a text that comes in blocks, with the other fields of `shared`."""
    record = _copier(shared)
    for offset, sentence in sentences(blocks, dialect.language):
        yield record(text=sentence, offset=offset)


def _copier(shared: Record) -> Callable[..., Record]:
    """Return what `dataclasses.replace` does for `shared`, in a fraction of its time."""
    values = {name: getattr(shared, name) for name in _DEFAULTS}
    given = {name: value for name, value in values.items() if value is not _DEFAULTS[name]}
    return partial(Record, **given)
