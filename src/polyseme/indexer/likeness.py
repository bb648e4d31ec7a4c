"""How much text documents and files have in common."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np
import pyarrow as pa

from polyseme.indexer.documents import RELATED, Comparison, Document
from polyseme.indexer.files import File
from polyseme.store.priorities import ranks_within
from polyseme.store.tables import coded_column, distinct_rows, hashed, places_in
from polyseme.text.words import tokens
from polyseme.types import Digests

_FEW_WORDS = 20  # a text of more is compared by its pairs of words, which chance seldom repeats
_MOST_NAMESAKES = 3

Pair = tuple[Document, Document]  # a stored one and a new one
Member = TypeVar("Member", File, Document)


def share_kept(before: Counter[str], after: Counter[str], language: str) -> float:
    """Return how much of some sentences is still in others, be it reworded."""

    def words_of(texts: Counter[str]) -> list[str]:
        return [text[a:b].lower() for text in texts.elements() for a, b in tokens(text, language)]

    def size_of(texts: Counter[str]) -> int:
        return sum(map(len, texts.elements()))

    lost = before - after
    if not lost:
        return 1
    lost_words = words_of(lost)
    lost_pieces, added_pieces = (
        Counter(pairwise(words) if len(lost_words) > _FEW_WORDS else words)
        for words in (lost_words, words_of(after - before))
    )
    reworded = (lost_pieces & added_pieces).total() / max(1, lost_pieces.total())
    return 1 - (1 - reworded) * size_of(lost) / size_of(before)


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
    passages = comparison.passages.select(["corpus", "is_listed", "digest"])
    passages = passages.take(comparison.text.passages_of(rows))
    digests = comparison.text.sentences(["digest"])["digest"].to_numpy()[rows]
    digests = np.where(passages["is_listed"], passages["digest"].to_numpy(), digests)
    keys = hashed(digests, coded_column(passages["corpus"]).indices.to_numpy())
    is_new = comparison.is_new[comparison.text.passages_of(rows)]
    keys = hashed(keys, turns_of(hashed(keys, file_of, is_new)))

    pairs, pair_of = distinct_rows(pa.table([file_of[places_in(keys, keys)], file_of], ["a", "b"]))
    related = []
    for first, second, size in zip(
        *pairs.to_pydict().values(), np.bincount(pair_of, sizes), strict=True
    ):
        one, other = files[first], files[second]
        if size >= RELATED * min(one.origin.size or other.origin.size, other.origin.size):
            related.append((one, other))
    return connected(files, related)


def sharing_sentences(
    comparison: Comparison, olds: Sequence[Document], news: Sequence[Document]
) -> Iterator[Pair]:
    """Yield the pairs that have many of the shorter one's sentences in common."""
    rows = [comparison.sentences_of(side) for side in (olds, news)]
    old_of, new_of = map(comparison.owners_of, rows, (olds, news))
    corpora = coded_column(comparison.passages["corpus"]).indices.to_numpy()
    digests, passages = comparison.text.sentences(["digest", "passage"]).columns
    keys = hashed(digests.to_numpy(), corpora[passages.to_numpy()])
    twins = places_in(keys[rows[1]], keys[rows[0]])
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
    for old in olds:
        if old.is_whole_file:
            by_name[old.corpus, PurePosixPath(old.title).name].append(old)
    for new in news:
        namesakes = by_name.get((new.corpus, PurePosixPath(new.title).name), [])
        yield from ((old, new) for old in namesakes[-_MOST_NAMESAKES:])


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


def turns_of(keys: Digests) -> Digests:
    """Count for each key how often it has come before."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.uint64)
    turns[order] = ranks_within(keys[order].view(np.int64))
    return turns
