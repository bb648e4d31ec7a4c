"""New and vanished words: those that come later, or go sooner, than chance allows.

It rests on the text's index, so a word needs no vector. docs/methods/change.md explains the test.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.query.change.significance import false_discovery_rates
from polyseme.query.lines import date_ranks
from polyseme.query.names import NAME, are_names
from polyseme.query.subsets import Subset, passage_columns, passages_in
from polyseme.query.units import NO_DOCUMENT, reprinted_sentences, shared_units, units_of
from polyseme.query.words import FUNCTION_WORD, forms_by_spelling, is_function_word, name_of
from polyseme.results.history import OneSidedWord
from polyseme.store.counts import Catalogue, count_words, counts_by_passage
from polyseme.store.lines import WithUnencoded
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import coded_column
from polyseme.store.text import text_of
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Permute, Rows

_LEAST_ABSENCE = 0.2  # as a share of the dates
_CAPS = 4.0 ** np.arange(14)  # on what a unit's length counts for: from nothing, to all of it

Words = tuple[OneSidedWord, ...]
_Word = tuple[str, tuple[str, ...]]  # with its forms


class _Chronicle:
    """The passages that a scan reads, in order of time: of their period, or else of their date."""

    def __init__(
        self,
        snapshot: Snapshot,
        periods: Sequence[Subset] | None,
        within: Subset | None,
        permute: Permute,
    ) -> None:
        text = text_of(snapshot)
        scope = periods or ([within] if within else [])
        columns = passage_columns(snapshot, ["corpus", "document", "date"])
        self._dates = columns["date"]
        self.documents = shared_units(columns)
        ranks = date_ranks(self._dates)
        is_dated = self._dates.codes != self._dates.null
        self.units = units_of(Catalogue.beside(snapshot), np.arange(len(ranks)), permute, scope)
        self.is_reprint = reprinted_sentences(snapshot, scope)
        self._caps = _CAPS[-1:] if permute == "usages" else _CAPS

        passages = text.sentences(["passage"])["passage"].to_numpy()
        reprinted = np.bincount(passages, self.is_reprint, len(ranks))
        is_original = 1 - reprinted / np.bincount(passages, minlength=len(ranks)).clip(1)
        lengths = pc.coalesce(*text.passages(["tokens", "usages"]).columns).to_numpy()
        self._sizes = np.ceil(lengths * is_original)

        parts = [passages_in(snapshot, period) for period in periods or ()]
        self.is_read = np.any(parts or [passages_in(snapshot, within) & is_dated], axis=0)
        self.is_read &= is_original > 0
        times = parts[1] if parts else ranks
        self._times = np.searchsorted(np.unique(times[self.is_read]), times)
        self.in_order = np.lexsort([ranks, self._times])
        self.places = np.argsort(self.in_order)
        read = self.in_order[self.is_read[self.in_order]]
        self._is_dated = is_dated[read].all() and (np.diff(ranks[read]) >= 0).all()

    def date_of(self, passage: int) -> str | None:
        """Return a passage's date, unless the second period is not the later."""
        return self._dates.values[self._dates.codes[passage]].as_py() if self._is_dated else None

    def rates(self, ends: Rows, units: Rows) -> Doubles:
        """Return the q of each word's lying from its first passage on, and up to its last."""
        from scipy.special import gammaln

        first, last = self._times[ends]
        end = self._times[self.is_read].max()
        up_to = self._sizes_up_to(self._times, end)
        from_on = self._sizes_up_to(end - self._times, end)[:, ::-1]
        inside = np.stack([from_on[:, first], up_to[:, last]], axis=1)
        outside = np.stack([up_to[:, first - 1], from_on[:, (last + 1).clip(max=end)]], axis=1)
        # The units that lack a word count by their number or their length, whichever says least.
        there = inside[0]
        lacking = there * (outside / inside.clip(1)).min(axis=0)
        spare = (there - units).clip(0)
        # The hypergeometric chance of drawing none of those that lack it.
        logs = gammaln(there + 1) + gammaln(spare + lacking + 1)
        logs -= gammaln(spare + 1) + gammaln(there + lacking + 1)
        is_long = np.array([first, end - last]) >= _LEAST_ABSENCE * (end + 1)
        p_values = np.where(is_long, np.exp(logs).clip(max=1), 1)
        return false_discovery_rates(p_values.ravel()).reshape(p_values.shape)

    def _sizes_up_to(self, times: Rows, last: int) -> Doubles:
        """Sum the units' lengths up to each time, in a row for each cap on the length of one."""
        order = np.lexsort([times, self.units])
        order = order[self.is_read[order]]
        sizes = self._sizes[order]
        before = np.cumsum(sizes) - sizes
        before -= before[np.searchsorted(self.units[order], self.units[order])]
        added = (np.minimum(before + sizes, cap) - np.minimum(before, cap) for cap in self._caps)
        return np.cumsum([np.bincount(times[order], each, last + 1) for each in added], axis=1)


def new_and_vanished(
    snapshot: Snapshot,
    periods: Sequence[Subset] | None,
    within: Subset | None,
    min_count: int,
    permute: Permute,
    unfiltered: bool,
) -> tuple[Words, Words, Counter[str]]:
    """Return the new words, the vanished words, and how many names were left out of them."""
    chronicle = _Chronicle(snapshot, periods, within, permute)
    words, ends, counts = _frequent_words(snapshot, chronicle, min_count)
    if not words:
        return (), (), Counter()

    # A word has no more units than usages, so only the suspects' lines need be read.
    is_suspect = chronicle.rates(ends, counts).min(axis=0) < SIGNIFICANCE_LEVEL
    suspects = np.flatnonzero(is_suspect).tolist()
    source, rows, passages = _lines(snapshot, chronicle, [words[number] for number in suspects])
    units = np.zeros(len(words), np.int64)
    units[suspects] = [
        len(own if permute == "usages" else np.unique(chronicle.units[own])) for own in passages
    ]
    is_found = chronicle.rates(ends, units).min(axis=0) < SIGNIFICANCE_LEVEL
    flags = {
        number: (FUNCTION_WORD,) * is_function_word(snapshot, *words[number]) + (NAME,) * is_name
        for number, is_name in zip(suspects, are_names(source, rows).tolist(), strict=True)
    }
    left_out = [number for number in suspects if flags[number] and not unfiltered]
    units[left_out] = 0  # or they would lower the others' q
    rates = chronicle.rates(ends, units)

    def found(side: int) -> Words:
        places = np.lexsort([-counts[suspects], rates[side, suspects]])
        places = places[: np.count_nonzero(rates[side] < SIGNIFICANCE_LEVEL)]
        examples = source.usages(np.array([rows[place][-side] for place in places], np.int64))
        return tuple(
            OneSidedWord(
                word=words[number := suspects[place]][0],
                n=int(counts[number]),
                documents=len(set(chronicle.documents[passages[place]]) - {NO_DOCUMENT}),
                q=float(rates[side, number]),
                when=chronicle.date_of(ends[side, number]),
                example=example,
                flags=flags[number],
            )
            for place, example in zip(places, examples, strict=True)
        )

    names = (NAME for number in left_out if is_found[number] and flags[number] == (NAME,))
    return found(0), found(1), Counter(names)


def _frequent_words(
    snapshot: Snapshot, chronicle: _Chronicle, min_count: int
) -> tuple[list[_Word], Rows, Rows]:
    """Return the frequent words, the first and the last passage of each, and their counts."""
    words = forms_by_spelling(snapshot)
    forms = pa.array(chain.from_iterable(words), pa.string())
    owners = np.repeat(range(len(words) + 1), [*map(len, words), 1])  # the last has no line
    first = np.full(len(words) + 1, len(chronicle.places))
    last, counts = np.zeros((2, len(first)), np.int64)
    for table in counts_by_passage(snapshot, None, chronicle.places):
        read = table.filter(chronicle.is_read[table["passage"].to_numpy()])
        coded = coded_column(read["word"])
        numbers = owners[pc.index_in(coded.dictionary, forms).fill_null(-1)][coded.indices]
        places = chronicle.places[read["passage"].to_numpy()]
        np.minimum.at(first, numbers, places)
        np.maximum.at(last, numbers, places)
        np.add.at(counts, numbers, read["count"].to_numpy())

    # Where the text is gone, a word that was not counted may have been there.
    searches = count_words(snapshot, [chronicle.is_read], [])[0].searches
    frequent = np.flatnonzero(counts[:-1] >= max(1, min_count)).tolist()
    kept = [n for n in frequent if all(each.finds(form) for each in searches for form in words[n])]
    named = [(name_of(snapshot, words[number]), words[number]) for number in kept]
    return named, chronicle.in_order[[first[kept], last[kept]]], counts[kept]


def _lines(
    snapshot: Snapshot, chronicle: _Chronicle, words: Sequence[_Word]
) -> tuple[Snapshot, list[Rows], list[Rows]]:
    """Return a snapshot of the words' lines, and each word's rows and passages in order of time."""
    text = text_of(snapshot)
    owner_of = {form: number for number, (_, forms) in enumerate(words) for form in forms}
    usages = text.find(list(owner_of))
    owners = np.fromiter(owner_of.values(), np.int64)[coded_column(usages["word"]).indices]
    sentences = usages["sentence"].to_numpy()
    passages = text.passages_of(sentences)
    order = np.lexsort([sentences, chronicle.places[passages], owners])
    order = order[chronicle.is_read[passages[order]] & ~chronicle.is_reprint[sentences[order]]]
    by_word = np.split(order, np.searchsorted(owners[order], np.arange(len(words))))[1:]
    rows = [len(snapshot) + own for own in by_word]
    return WithUnencoded(snapshot, usages), rows, [passages[own] for own in by_word]
