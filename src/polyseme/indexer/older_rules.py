"""Files that a store first read by older rules, which may have cut their text in another way.

A usage is known by its place in its file's text. If today's rules put the stored sentences in the
same places, a job can tell which usages are new. If not, it might store the same one again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.readers.records import Dialect, Record
from polyseme.readers.sources import Source
from polyseme.store.annotations import Annotations
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table
from polyseme.text.words import tokens

_COLUMNS = ("source", "line", "offset", "text", "date", "start", "end")

_Place = tuple[int, int, int]  # a sentence's line and offset, and a hash of it apart from hyphens


class _Stored(NamedTuple):
    """A stored sentence: a hash of its very text, and its usages' dates and edges."""

    text_hash: int
    dates: set[str | None]
    edges: set[int]


def read_otherwise(
    snapshot: Snapshot, sources: Sequence[Source], dialect: Dialect, *, to_the_letter: bool
) -> list[Source]:
    """Return those of the files in which today's rules do not find all the stored sentences.

    `to_the_letter`, a sentence must also have the same hyphens and date, and no stored usage may
    cut one of today's words.
    """
    if not sources:
        return []
    stored = _stored_sentences(snapshot, {source.key for source in sources})
    annotated = set(
        Annotations.stored(snapshot.root, snapshot.manifest).table["source"].to_pylist()
    )
    differing = []
    for source in sources:
        missing = dict(stored.get(source.key, {}))
        try:
            for item in source.read(dialect) if missing else ():
                if not isinstance(item, Record):
                    continue
                place = _place(item.line, item.offset, item.text)
                if to_the_letter and (old := missing.get(place)):
                    has_same_date = source.key in annotated or old.dates == {item.date}
                    if not (has_same_date and _has_same_words(old, item, dialect.language)):
                        continue
                missing.pop(place, None)
        except InputError:
            continue  # the job will say so, and add nothing from it
        if missing:
            differing.append(source)
    return differing


def _place(line: int, offset: int, text: str) -> _Place:
    return line, offset, hash(text.replace("\u00ad", "-"))


def _has_same_words(old: _Stored, record: Record, language: str) -> bool:
    if old.text_hash != hash(record.text):
        return False
    if record.spans or record.lemmas is not None:  # whose spans the file itself gives
        return True
    words = tokens(record.text, language) if record.tokens is None else record.tokens
    return not any(word[0] < edge < word[1] for word in words for edge in old.edges)


def _stored_sentences(snapshot: Snapshot, keys: set[str]) -> dict[str, dict[_Place, _Stored]]:
    """Return each file's sentences that have a usage which is known by its place."""
    sentences: dict[str, dict[_Place, _Stored]] = {}
    for segment in snapshot.manifest.segments:
        usages = read_table(snapshot.root, segment.usages, [*_COLUMNS, "id"])
        is_wanted = pc.and_(pc.is_in(usages["source"], pa.array(keys)), usages["id"].is_null())
        groups = usages.filter(is_wanted).group_by(_COLUMNS[:5], use_threads=False)
        found = groups.aggregate([("start", "list"), ("end", "list")])
        if not len(found):
            continue
        numbers = pc.unique(found["text"]).to_numpy()
        texts = read_table(snapshot.root, segment.texts, ["text"], numbers)["text"].to_pylist()
        text_of_number = dict(zip(numbers.tolist(), texts, strict=True))
        for row in found.to_pylist():
            text = text_of_number[row["text"]]
            place = _place(row["line"], row["offset"], text)
            of_file = sentences.setdefault(row["source"], {})
            old = of_file.setdefault(place, _Stored(hash(text), set(), set()))
            old.dates.add(row["date"])
            old.edges.update(row["start_list"], row["end_list"])
    return sentences
