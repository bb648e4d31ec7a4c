"""The random order in which usages enter a sample.

Each usage has a priority, and a sample takes the lowest. That depends neither on the order of the
input nor on what else is stored, so a larger sample holds a smaller one, and a later document gets
the place that it would have had from the start.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from polyseme.runtime.executor import mixed
from polyseme.store.manifest import Draw
from polyseme.store.tables import coded_column
from polyseme.store.text import Text
from polyseme.types import Digests

_SENTENCE_BITS = np.uint64(0xFFFF_FFFF_FF00_0000)  # the rest orders the words of one sentence


def priorities(text: Text, usages: pa.Table, draw: Draw | None) -> Digests:
    """Return each usage's priority in a draw, or else in the one that queries make."""
    seed = draw.seed if draw else 0
    if draw and not draw.by_sentence:
        return _digests(f"{seed} {name}" for name in text.ids(usages).to_pylist())

    sentences, sentence_of = np.unique(usages["sentence"].to_numpy(), return_inverse=True)
    names = ["source", "line", "offset", "position", "digest", "is_raw"]
    places = text.fields(pa.table({"sentence": sentences}), names)
    keys = coded_column(places["source"])
    line, offset, position, digest, is_raw = (places[name].to_numpy() for name in names[1:])
    drawn = _digests(f"{seed} {key}" for key in keys.dictionary.to_pylist())
    drawn = mixed(mixed(drawn[keys.indices.to_numpy()], line), offset)
    # Some formats have no lines or offsets, and tell their usages apart by ids alone.
    is_placeless = ~is_raw & (line == 0) & (offset == 0) & (position > 0)
    drawn[is_placeless] = mixed(drawn, digest + position.astype(np.uint64))[is_placeless]

    of_sentence: Digests = drawn[sentence_of]
    lines = line[sentence_of] + usages["lines_down"].to_numpy()
    within = mixed(mixed(of_sentence, lines), usages["start"].to_numpy())
    return (of_sentence & _SENTENCE_BITS) | (within & ~_SENTENCE_BITS)


def _digests(names: Iterable[str]) -> Digests:
    joined = b"".join(hashlib.blake2b(name.encode(), digest_size=16).digest() for name in names)
    return np.frombuffer(joined, ">u8")[::2].astype(np.uint64)
