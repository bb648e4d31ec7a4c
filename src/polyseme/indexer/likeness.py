"""How much text documents and files have in common."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa

from polyseme.indexer.documents import RELATED, Comparison, Document
from polyseme.indexer.files import File, bare_name
from polyseme.store.tables import coded_column, distinct_rows, hashed, places_in, turns_of
from polyseme.types import Digests, Rows

_MOST_NAMESAKES = 3

Pair = tuple[Document, Document]  # a stored one and a new one
Member = TypeVar("Member", File, Document)


def circles_of(comparison: Comparison, documents: Sequence[Document]) -> dict[File, File]:
    """Map each file to one that stands for all those which share much of their text with it."""
    files = list(dict.fromkeys(document.file for document in documents))
    place_of = {file: place for place, file in enumerate(files)}
    whole = [document for document in documents if document.digest]
    rows = comparison.sentences_of(whole)
    owners = comparison.owners_of(rows, whole)
    file_of = np.array([place_of[own.file] for own in whole], np.int64)[owners]
    sizes = np.array([own.size for own in whole])[owners] / np.bincount(owners)[owners]

    # Another word marked in the same sentence is another row, and a repeat counts by itself.
    spans = np.array([own.digest if own.is_listed else 0 for own in whole], np.uint64)[owners]
    keys = hashed(_keys_of(comparison, rows), spans)
    is_new = np.array([own.is_new for own in whole], np.bool_)[owners]
    keys = hashed(keys, turns_of(hashed(keys, file_of, is_new)))

    pairs, pair_of = distinct_rows(pa.table([file_of[places_in(keys, keys)], file_of], ["a", "b"]))
    related = []
    for first, second, size in zip(*pairs.columns, np.bincount(pair_of, sizes), strict=True):
        one, other = files[first.as_py()], files[second.as_py()]
        if size >= RELATED * min(one.origin.size or other.origin.size, other.origin.size):
            related.append((one, other))
    return connected(files, related)


def sharing_sentences(
    comparison: Comparison, olds: Sequence[Document], news: Sequence[Document]
) -> Iterator[Pair]:
    """Yield the pairs that have many of the shorter one's sentences in common."""
    rows = [comparison.sentences_of(side) for side in (olds, news)]
    old_of, new_of = map(comparison.owners_of, rows, (olds, news))
    twins = places_in(_keys_of(comparison, rows[1]), _keys_of(comparison, rows[0]))
    old_lengths, new_lengths = np.bincount(old_of), np.bincount(new_of)
    pairs = zip(old_of[twins[twins >= 0]].tolist(), new_of[twins >= 0].tolist(), strict=True)
    for (old, new), shared in Counter(pairs).items():
        if shared >= RELATED * min(old_lengths[old], new_lengths[new]):
            yield olds[old], news[new]


def sharing_words(
    comparison: Comparison, olds: Sequence[Document], news: Sequence[Document]
) -> Iterator[Pair]:
    """Pair each new row with the rows of the other text that has most of its pairs of words."""
    if not olds:
        return
    comparison.read_texts([*olds, *news])
    rows_with = defaultdict[str, list[Document]](list)
    for old in olds:
        rows_with[" ".join(comparison.texts_of([old]))].append(old)
    holders = {pair: text for text in rows_with for pair in pairwise(["", *text.split(), ""])}
    for new in news:
        text = " ".join(comparison.texts_of([new]))
        votes = Counter(filter(None, map(holders.get, pairwise(["", *text.split(), ""]))))
        if votes and text not in rows_with:
            ((likeliest, _),) = votes.most_common(1)
            yield from ((old, new) for old in rows_with[likeliest])


def sharing_names(olds: Iterable[Document], news: Iterable[Document]) -> Iterator[Pair]:
    """Yield the pairs of files that have one name in two folders."""
    by_name = defaultdict[Hashable, list[Document]](list)
    for own in chain(olds, news):
        namesakes = by_name[own.corpus, bare_name(own.title)]
        if own.is_new:
            yield from ((old, own) for old in namesakes[-_MOST_NAMESAKES:])
        elif own.is_whole_file:
            namesakes.append(own)


def connected(
    members: Iterable[Member], links: Sequence[tuple[Member, Member]]
) -> dict[Member, Member]:
    """Map each member to one that stands for all those which links lead to."""
    heads = {member: member for member in chain(members, *links)}

    def head_of(member: Member) -> Member:
        while heads[member] is not member:
            heads[member] = heads[heads[member]]
            member = heads[member]
        return member

    for one, other in links:
        heads[head_of(other)] = head_of(one)
    return {member: head_of(member) for member in heads}


def _keys_of(comparison: Comparison, rows: Rows) -> Digests:
    """Return 64 bits for each of these sentences, which stand for its text and its corpus."""
    corpora = coded_column(comparison.passages["corpus"]).indices.to_numpy()
    digests, passages = comparison.text.sentences(["digest", "passage"]).take(rows).columns
    return hashed(digests.to_numpy(), corpora[passages.to_numpy()])
