"""What counts as independent evidence in a test or an interval: units, and no reprints.

Each function takes the query's `periods`, and looks only at the text that has their values, at any
date. So a corpus is no reprint of another that the query leaves out.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from polyseme.query.conditions import Condition
from polyseme.query.subsets import (
    Columns,
    Subset,
    columns_like_passages,
    described,
    fields_of,
    passage_columns,
    passages_in,
)
from polyseme.store.cache import cached
from polyseme.store.counts import Catalogue
from polyseme.store.manifest import FORMAT
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import hashed, metadata_field, places_in
from polyseme.store.text import SENTENCE, place_keys, text_of
from polyseme.text.dates import day_range
from polyseme.types import NO_MODEL, Doubles, Mask, Permute, Rows

NO_DOCUMENT = -1
DOCUMENT = ("corpus", "document")
_AUTHOR_COLUMN = re.compile(r"(dc\W?|text_)?(authors?|creator|writer|speaker)([\W_]?(name|id))?")
_NOBODY = (
    r"^[^\pL\pN]*(anon|anon[yi]m\pL*|unknown|unbekannt|inconnu|desconocido|various|staff|deleted"
    r"|none|null|nan|n\W?[an])?( author)?[^\pL\pN]*$"
)
_MOST_DIVIDED = 0.1  # of the passages, that differ in their author from the start of a document
_WORTH_A_FILE = 100_000  # usages of the text
_REACH = 4  # sentences on each side, of which most must be repeats too


def units_of(
    snapshot: Snapshot, rows: Rows, permute: Permute, periods: Sequence[Subset] = ()
) -> Rows:
    """Number each row's unit: its author, or else its document, or else itself.

    The numbers have gaps, and are the same in every call. The rows of a `Catalogue` are passages.
    """
    author = author_field(snapshot, permute, periods)
    columns = columns_like_passages(snapshot, rows, list(filter(None, [*DOCUMENT, author])))
    units = shared_units(columns, author)
    return np.where((units == NO_DOCUMENT) | (permute == "usages"), NO_DOCUMENT - rows, units)


def shared_units(usages: Columns, author: str | None = None) -> Rows:
    """Number the known authors of usages, or else their documents. Each corpus has its own."""
    corpora, names = (usages[field] for field in DOCUMENT)
    documents = corpora.codes * len(names.values) + names.codes
    documents[names.codes == names.null] = NO_DOCUMENT
    if author is None:
        return documents
    codes, authors = usages[author]
    is_nobody = pc.match_substring_regex(authors.fill_null(""), _NOBODY, ignore_case=True)
    first_author = len(corpora.values) * len(names.values)
    return np.where(np.asarray(is_nobody)[codes], documents, first_author + codes)


def author_field(
    snapshot: Snapshot, permute: Permute, periods: Sequence[Subset], control: str | None = None
) -> str | None:
    """Return the field that groups documents into units, or None if they are the units.

    They are where the query compares authors, or keeps to one. Nor does a column count that divides
    most documents, as the speakers of a debate do, who share its topic.
    """

    def groups_documents(field: str) -> bool:
        columns = passage_columns(snapshot, [*DOCUMENT, field])
        is_held = _in_scope(snapshot, periods)
        documents = shared_units(columns)[is_held]
        units = shared_units(columns, field)[is_held]
        has_several = len(np.unique(units[units != documents])) > 1
        is_divided = units != units[places_in(documents, documents)]
        return has_several and (is_divided & (documents != NO_DOCUMENT)).mean() < _MOST_DIVIDED

    names = sorted(described(snapshot).metadata_columns) if permute == "authors" else []
    fields = [metadata_field(name) for name in names if _AUTHOR_COLUMN.fullmatch(name.lower())]
    if not fields or {control, *fields_of(periods)}.intersection(fields):
        return None
    usable = _kept(snapshot, "authors", periods, lambda: list(map(groups_documents, fields)))
    return next(compress(fields, usable), None)


def are_reprints(snapshot: Snapshot, rows: Rows, periods: Sequence[Subset] = ()) -> Mask:
    """Mark the rows whose sentences are reprints."""
    manifest = snapshot.manifest

    def find() -> ArrayLike:
        text = text_of(snapshot)
        is_reprint = reprinted_sentences(snapshot, periods)
        if manifest.format < FORMAT:  # whose rows are those of its text, and name no sentence
            return np.asarray(text.usages_in(np.flatnonzero(is_reprint))["row"])
        return place_keys(text.of_sentences(SENTENCE).filter(is_reprint), SENTENCE)

    keys = _kept(snapshot, "reprints", periods, find)
    if not len(keys) or manifest.format < FORMAT:
        return np.isin(rows, keys)
    return places_in(place_keys(snapshot.table(rows, SENTENCE), SENTENCE), keys) >= 0


def original_parts(snapshot: Snapshot, periods: Sequence[Subset] = ()) -> Doubles:
    """Return the share of each passage's sentences that are no reprints."""
    passages = text_of(snapshot).sentences(["passage"])["passage"].to_numpy()
    count = len(Catalogue.beside(snapshot))
    reprinted = np.bincount(passages, reprinted_sentences(snapshot, periods), count)
    return np.asarray(1 - reprinted / np.bincount(passages, minlength=count).clip(1))


def reprinted_sentences(snapshot: Snapshot, periods: Sequence[Subset] = ()) -> Mask:
    """Mark the sentences of the text in stretches that an earlier document has for the most part.

    So a formula among other sentences is no reprint, and a misread sentence among repeats is one.
    """
    key = "reprinted sentences", _scope(periods)
    return snapshot.memoised(key, lambda: _find_reprints(snapshot, periods), lasting=True)


def _find_reprints(snapshot: Snapshot, periods: Sequence[Subset]) -> Mask:
    text = text_of(snapshot)
    names = ["passage", "position", "digest"]
    passage, position, digest = (own.to_numpy() for own in text.sentences(names).columns)
    passages = text.passages(["number", "is_listed", "digest", "vector"])
    number = passages["number"].to_numpy()
    columns = passage_columns(snapshot, [*DOCUMENT, "date"])
    documents = shared_units(columns)
    documents = np.where(documents == NO_DOCUMENT, NO_DOCUMENT - number, documents)
    # A table's row is known by its span too, and by its vector, as its text may be a stand-in.
    marks = passages["digest"].fill_null(0).to_numpy() * passages["is_listed"].to_numpy()
    if snapshot.manifest.encoder.model == NO_MODEL:
        marks = pc.coalesce(passages["vector"], hashed(number)).to_numpy() + marks

    codes, dates = columns["date"]
    days = [day_range(date)[0] if date else (np.inf, 0, 0) for date in dates.to_pylist()]
    ranks = np.argsort(np.lexsort(np.transpose(days)[::-1]))[codes]
    places = np.argsort(np.lexsort([number, np.abs(documents), ranks]))
    order = np.flatnonzero(_in_scope(snapshot, periods)[passage])
    order = order[np.lexsort([position[order], places[passage[order]]])]
    owners = documents[passage[order]]
    keys = (digest + marks[passage])[order]
    repeats = np.cumsum(np.r_[0, owners[places_in(keys, keys)] != owners])

    runs = np.cumsum(np.diff(owners, prepend=owners[:1]) != 0)
    bounds = np.r_[0, np.cumsum(np.bincount(runs))]
    starts = np.maximum(np.arange(len(order)) - _REACH, bounds[runs])
    ends = np.minimum(np.arange(len(order)) + _REACH + 1, bounds[runs + 1])
    is_reprint = np.zeros(len(passage), np.bool_)
    is_reprint[order] = 2 * (repeats[ends] - repeats[starts]) > ends - starts
    return is_reprint


def _kept(
    snapshot: Snapshot, kind: str, periods: Sequence[Subset], find: Callable[[], ArrayLike]
) -> Rows:
    """Return what takes a pass over all the text to find, by way of the store's cache."""

    def load() -> Rows:
        parts = snapshot.manifest.volumes or snapshot.manifest.segments
        if sum(part.rows for part in parts) < _WORTH_A_FILE:
            return np.asarray(find())
        rules = _AUTHOR_COLUMN.pattern, _NOBODY, _MOST_DIVIDED, _REACH
        key = repr((rules, snapshot.manifest.volumes or snapshot.manifest, _scope(periods)))
        digest = hashlib.sha256(key.encode()).hexdigest()
        arrays = cached(snapshot.root, kind, digest, lambda: {kind: find()}, is_sole=True)
        return np.asarray(arrays[kind])

    return snapshot.memoised((kind, _scope(periods)), load, lasting=True)


def _scope(periods: Sequence[Subset]) -> tuple[tuple[Condition, ...], ...]:
    return tuple(sorted({period.values for period in periods})) or ((),)


def _in_scope(snapshot: Snapshot, periods: Sequence[Subset]) -> Mask:
    marks = [passages_in(snapshot, Subset("", values)) for values in _scope(periods)]
    return np.asarray(np.logical_or.reduce(marks))
