"""Files that a store first read by older rules, which may have cut their text in another way.

A usage is known by its place in its file's text. If today's rules put the stored sentences in the
same places, a job can tell which usages are new. If not, it might store the same one again.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.readers.discovery import Source
from polyseme.readers.records import Dialect, Record
from polyseme.store.columns import distinct_rows, with_column
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table

_Sentence = tuple[int, int, int]  # its line, its offset, and the hash of its text


def read_otherwise(
    snapshot: Snapshot, sources: Sequence[Source], dialect: Dialect, *, to_the_letter: bool
) -> list[Source]:
    """Return those of the files in which today's rules do not find all the stored sentences.

    Unless they are compared `to_the_letter`, a word that is now joined at a line's end is the same.
    """
    if not sources:
        return []
    text_hash = hash if to_the_letter else _hash_apart_from_hyphens
    stored = _stored_sentences(snapshot, {source.key for source in sources}, text_hash)
    differing = []
    for source in sources:
        missing = set(stored.get(source.key, ()))
        try:
            for item in source.read(dialect) if missing else ():
                if isinstance(item, Record):
                    missing.discard((item.line, item.offset, text_hash(item.text)))
        except InputError:
            continue  # the job will say so, and add nothing from it
        if missing:
            differing.append(source)
    return differing


def _hash_apart_from_hyphens(text: str) -> int:
    return hash(text.replace("\u00ad", "-"))


def _stored_sentences(
    snapshot: Snapshot, keys: set[str], text_hash: Callable[[str], int]
) -> dict[str, set[_Sentence]]:
    """Return each file's sentences that have a usage which is known by its place."""
    sentences: dict[str, set[_Sentence]] = {}
    columns = ["source", "line", "offset", "text"]
    for segment in snapshot.manifest.segments:
        usages = read_table(snapshot.root, segment.usages, [*columns, "id"])
        is_wanted = pc.and_(pc.is_in(usages["source"], pa.array(keys)), usages["id"].is_null())
        places, _ = distinct_rows(usages.filter(is_wanted).select(columns))
        if not len(places):
            continue
        numbers, text_of_place = np.unique(places["text"].to_numpy(), return_inverse=True)
        texts = read_table(snapshot.root, segment.texts, ["text"], numbers)["text"].to_pylist()
        hashes = np.array(list(map(text_hash, texts)))[text_of_place]
        rows = with_column(places, "text", pa.array(hashes)).to_pydict().values()
        for key, line, offset, hashed in zip(*rows, strict=True):
            sentences.setdefault(key, set()).add((line, offset, hashed))
    return sentences
