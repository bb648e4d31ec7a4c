"""The concordance: the lines of a word, filtered, sorted and paged."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import NotFoundError
from polyseme.query.distances import paired_distances
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.tagging import fits_of, tags_of
from polyseme.query.subsets import (
    Coded,
    Subset,
    coded_columns,
    date_ranks,
    nearest_first,
    read_columns,
    select,
)
from polyseme.results.base import fields_of_usage
from polyseme.results.queries import Line
from polyseme.runtime.supervision import checkpoint
from polyseme.store.lines import surroundings
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.store.tables import TAG_FIELDS, TAGS, with_column
from polyseme.text.words import fold_word, tokens
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Metric, Rows, UsageOrder, Vectors

log = logging.getLogger(__name__)

_SOURCE = ("corpus", "document", "file")
_PLACE = ("line", "offset", "start")
_WORDS_COMPARED = 5  # on one side of the target
_WINDOW_CHARACTERS = 100  # that are searched for those, since a text may be a whole book
_TEXTS_AT_ONCE = 2048
_LINES_AT_ONCE = 4096
# Such as `wire.2` or `1 (see)`. No other name is worth grouping all of a word's usages for.
_NAME_FROM_GROUPING = re.compile(r"(\.\d+|\))$")


class Anchor(NamedTuple):
    """The vector of a usage or a definition, in a space where lines have a distance from it."""

    space: VectorSpace
    vector: Vectors
    metric: Metric


@dataclass(frozen=True)
class SortedLines:
    """All the lines that were asked for, not yet read.

    Attributes:
        snapshot: Where they are.
        rows: Their rows, in order.
        distances: Their distances from the anchor, if they are sorted by those.
        roughly_dated: The usages left out only because their dates reach beyond the subset.
    """

    snapshot: Snapshot
    rows: Rows
    distances: Doubles | None
    roughly_dated: int

    def read(self, offset: int, limit: int | None, context: int) -> tuple[Line, ...]:
        """Return `limit` lines, or all, after `offset`, with `context` sentences on each side."""
        # They are read in the store's order, which is quickest.
        ascending = np.argsort(self.rows[offset:][:limit])
        lines: list[Line] = []
        for places in in_blocks(ascending, _LINES_AT_ONCE):
            checkpoint()
            lines += self._read_block(offset + places, context)
        if context and (without_context := sum(line.before is None for line in lines)):
            log.warning(
                "The store has no surrounding sentences for %s of the lines. A table of usages "
                "has none, and nor has a document whose text it lacks.",
                f"{without_context:,}",
            )
        return tuple(lines[place] for place in np.argsort(ascending))

    def _read_block(self, places: Rows, context: int) -> Iterator[Line]:
        snapshot = self.snapshot
        rows = self.rows[places]
        contexts = surroundings(snapshot, rows, context) if context else repeat(None)
        distances = repeat(None) if self.distances is None else self.distances[places].tolist()
        tags = snapshot.table(rows, TAG_FIELDS).to_pylist()
        for usage, tag, around, distance in zip(
            snapshot.usages(rows), tags, contexts, distances, strict=False
        ):
            before, after = around or (None, None)
            fields = fields_of_usage(usage) | tag
            yield Line(**fields, before=before, after=after, distance=distance)


def sort_lines(
    snapshot: Snapshot, rows: Rows, within: Subset | None, sort: UsageOrder, anchor: Anchor | None
) -> SortedLines:
    """Sort those of a word's `rows` that are in `within`. Ties go as in `by_date`.

    `nearness` and `meaning` go by the distance from `anchor`.
    """
    rows, roughly_dated = select(snapshot, rows, within)
    keys: Rows | Doubles | None = None
    distances = None
    if anchor is not None:
        keys = distances = _distances_from(anchor, rows)
    elif sort in ("left", "right"):
        keys = _context_ranks(snapshot, rows, is_left=sort == "left")
    elif sort == "fit":
        keys = _fits(snapshot, rows)
    order = by_date(snapshot, rows)
    if keys is not None:
        order = order[np.argsort(keys[order], kind="stable")]
    in_order = None if distances is None else distances[order]
    return SortedLines(snapshot, rows[order], in_order, roughly_dated)


def by_date(snapshot: Snapshot, rows: Rows) -> Rows:
    """Return the order of `rows` by date, with the undated last, and then as they were written."""
    checkpoint()
    labels = ["date", *_SOURCE]
    table = snapshot.table(rows, [*labels, *_PLACE], coded=labels)
    coded = coded_columns(table, labels)
    keys = [date_ranks(coded["date"])]
    keys += [coded[name].codes for name in _SOURCE]
    keys += [table[name].to_numpy() for name in _PLACE]
    return np.lexsort(keys[::-1])


def _distances_from(anchor: Anchor, rows: Rows) -> Doubles:
    space, vector, metric = anchor
    distances = [np.empty(0)]
    for vectors in space.blocks(rows):
        checkpoint()
        distances.append(paired_distances(np.broadcast_to(vector, vectors.shape), vectors, metric))
    return np.concatenate(distances).clip(0)


def _context_ranks(snapshot: Snapshot, rows: Rows, is_left: bool) -> Rows:
    """Rank each row by the words on one side of its target, going outwards from it."""
    language = snapshot.manifest.language

    def sort_key(text: str, edge: int) -> str:
        start = max(0, edge - _WINDOW_CHARACTERS) if is_left else edge
        window = text[start : edge if is_left else edge + _WINDOW_CHARACTERS]
        spans = tokens(window, language)
        nearest = (spans[::-1] if is_left else spans)[:_WORDS_COMPARED]
        words = (fold_word(window[first:last], language) for first, last in nearest)
        # Accents are parted from their letters, so that é sorts with e and not after z.
        return unicodedata.normalize("NFKD", " ".join(words))

    keys = []
    for block in in_blocks(rows, _TEXTS_AT_ONCE):
        checkpoint()
        texts, edges = snapshot.table(block, ["text", "start" if is_left else "end"]).columns
        coded = texts.combine_chunks()
        distinct = coded.dictionary.to_pylist()
        each_text = (distinct[number] for number in coded.indices.to_pylist())
        keys.append(pa.array(list(map(sort_key, each_text, edges.to_pylist())), pa.string()))
    ranks = pc.rank(pa.chunked_array(keys, pa.string()), tiebreaker="dense")
    return np.asarray(ranks.to_numpy(), np.int64)


def _fits(snapshot: Snapshot, rows: Rows) -> Doubles:
    """Return the fit of each row's tag. It is NaN without a tag, and NumPy sorts that last."""
    checkpoint()
    fits = snapshot.table(rows, ["fit"])["fit"]
    if len(rows) and fits.null_count == len(rows):
        raise NotFoundError("None of these usages has a tag, and so a fit. Run `polyseme tag`.")
    return np.asarray(fits.fill_null(np.nan), np.float64)


def with_sense_numbers(
    grouping: Grouping, word: str, forms: Sequence[str], numbers: Sequence[int]
) -> Rows:
    """Return all the rows that `explain` counts under the senses with these numbers."""
    grouping.space.unmasked("a word's clusters")
    found = grouping.of_word(word, forms)
    indices = [found.index_of(number) for number in numbers]
    return np.asarray(found.usages.rows[np.isin(found.indices, indices)])


def with_current_tags(snapshot: Snapshot, found: WordSenses) -> Snapshot:
    """Return the same rows, with the tags that a word's senses give after its latest labels."""
    tags = tags_of(found)

    def table(
        rows: Rows, columns: Sequence[str] = USAGE_FIELDS, coded: Sequence[str] = ()
    ) -> pa.Table:
        read = snapshot.table(rows, columns, coded)
        places = pc.index_in(rows, pa.array(found.usages.rows))
        for name in set(columns).intersection(TAG_FIELDS):
            read = with_column(read, name, tags[name].take(places).cast(TAGS.field(name).type))
        return read

    retagged = object.__new__(type(snapshot))
    vars(retagged).update(vars(snapshot), table=table)
    return retagged


def has_labels(snapshot: Snapshot, forms: Sequence[str]) -> bool:
    """Say whether any usage of a word has a label, from which its other lines get their senses."""
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    return bool(snapshot.table(rows, ["sense"], ["sense"])["sense"].null_count < len(rows))


def names_a_cluster(sense: str) -> bool:
    """Say whether a sense's name may be one that `explain` gives."""
    return bool(_NAME_FROM_GROUPING.search(sense))


def with_sense(
    grouping: Grouping, word: str, forms: Sequence[str], lines: tuple[Snapshot, Rows], sense: str
) -> Rows:
    """Keep those of all a word's `lines` that have the label `sense` or, having none, that tag.

    If none has, `sense` may be a name that `explain` gives.
    """
    snapshot, rows = lines
    columns = read_columns(snapshot, rows, ["sense", "tag", "headword"])
    labels = columns["sense"]
    tags = columns["tag"]
    known = labels.counts() + tags.counts()
    # That the dictionary fits every usage is an answer, and no mistake.
    if sense in known or (sense == NONE_OF_THESE and tags.counts()):
        has_tag = _equals(tags, sense)
        if len(np.unique(columns["headword"].codes[has_tag])) > 1 and sense != NONE_OF_THESE:
            return grouped_as(grouping, word, forms, sense)  # as `saw` has a 1 of `see` too
        return np.asarray(rows[_equals(labels, sense) | (has_tag & (labels.codes == labels.null))])
    if sense == NONE_OF_THESE:
        raise NotFoundError(f"No usage of {word} has a tag. Run `polyseme tag` with a dictionary.")
    if names_a_cluster(sense):
        return grouped_as(grouping, word, forms, sense)
    if not known:
        raise NotFoundError(
            f"No usage of {word} has a label or a tag. Run `polyseme tag`, or give a cluster as "
            f"`polyseme explain` names it, such as {word}.1."
        )
    names = nearest_first(sense, known)
    raise NotFoundError(f"No usage of {word} has the sense {sense!r}. Its senses are: {names}.")


def grouped_as(grouping: Grouping, word: str, forms: Sequence[str], name: str) -> Rows:
    """Return the rows of the sense that `explain` shows under `name`."""
    grouping.space.unmasked("a word's clusters")
    found = grouping.of_word(word, forms)
    if name == NONE_OF_THESE and any(sense.source == "tag" for sense in found.senses):
        is_candidate = np.array([sense.is_candidate for sense in found.senses])
        places = np.flatnonzero(is_candidate[found.indices] & ~np.isnan(fits_of(found)))
    else:
        places = found.members(found.index_of(name))
    return np.asarray(found.usages.rows[places])


def _equals(column: Coded, value: str) -> Mask:
    return np.asarray(column.codes == pc.index(column.values, value).as_py())
