"""New and vanished words: those that come later, or go sooner, than chance allows.

It rests on the text's index, so a word needs no vector. docs/methods/change.md explains the test.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.query.change.significance import false_discovery_rates
from polyseme.query.names import NAME, are_names
from polyseme.query.subsets import Subset, date_ranks, passage_columns, passages_in
from polyseme.query.units import (
    NO_DOCUMENT,
    original_parts,
    reprinted_sentences,
    shared_units,
    units_of,
)
from polyseme.query.words import FUNCTION_WORD, forms_by_spelling, is_function_word, name_of
from polyseme.results.history import OneSidedWord
from polyseme.store.counts import Catalogue, count_words, counts_by_passage
from polyseme.store.lines import WithUnencoded
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import coded_column
from polyseme.store.text import text_of
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Permute, Rows

ARTEFACT = "artefact"

_LEAST_ABSENCE = 0.2  # as a share of the dates
_MOST_CREDIT = 2  # units that a long one counts as, since a topic is no likelier in it
_PIECE = "part of a word"  # as `ordinate` is of `co-ordinate`
_LINES_READ = 5  # of a word, to tell that

Words = tuple[OneSidedWord, ...]


def new_and_vanished(
    snapshot: Snapshot,
    periods: Sequence[Subset] | None,
    within: Subset | None,
    min_count: int,
    permute: Permute,
    unfiltered: bool,
) -> tuple[Words, Words, dict[str, str]]:
    """Return the new words, the vanished words, and why each name or artefact was left out."""
    scan = _Scan(snapshot, periods or [], within, min_count, permute)
    return scan.found(0, unfiltered), scan.found(1, unfiltered), scan.left_out


class _Scan:
    """The words that some time lacks. A passage's time is its period, or else its date.

    Side 0 is that of a word's first passage, and side 1 that of its last.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        periods: Sequence[Subset],
        within: Subset | None,
        min_count: int,
        permute: Permute,
    ) -> None:
        self._snapshot = snapshot
        self._text = text_of(snapshot)
        self._permute = permute
        self.left_out: dict[str, str] = {}
        self._columns = passage_columns(snapshot, ["corpus", "document", "date"])
        ranks = date_ranks(self._columns["date"])
        is_dated = self._columns["date"].codes != self._columns["date"].null
        scope = periods or list(filter(None, [within]))
        self._units = units_of(Catalogue.beside(snapshot), np.arange(len(ranks)), permute, scope)

        self._is_reprint = reprinted_sentences(snapshot, scope)
        self._original = original_parts(snapshot, scope)

        parts = [passages_in(snapshot, period) for period in periods]
        is_held = np.any(parts or [passages_in(snapshot, within) & is_dated], axis=0)
        self._is_read = is_held & (self._original > 0)
        when = parts[1] if parts else ranks
        distinct, times = np.unique(when[self._is_read], return_inverse=True)
        self._times = np.zeros((2, len(ranks)), np.int64)  # from each side
        self._times[:, self._is_read] = times, len(distinct) - 1 - times
        in_order = np.lexsort([ranks, self._times[0]])
        self._places = np.argsort(in_order)
        read = in_order[self._is_read[in_order]]
        self._runs_forward = is_dated[read].all() and (np.diff(ranks[read]) >= 0).all()

        self._ends = in_order[self._count_words(min_count)]
        absences = np.take_along_axis(self._times, self._ends, axis=1)
        self._is_absent = absences >= _LEAST_ABSENCE * max(2, len(distinct))
        self._read_lines()

    def found(self, side: int, unfiltered: bool) -> Words:
        """Return the words that pass on one side, and note why any are left out."""
        p_values = np.ones(len(self._words))
        if absent := [number for number in self._lines if self._is_absent[side, number]]:
            p_values[absent] = self._chances(side, absent)
        passed = np.flatnonzero(false_discovery_rates(p_values) < SIGNIFICANCE_LEVEL).tolist()
        flags = dict(zip(passed, self._flags(passed), strict=True))
        for number in () if unfiltered else filter(flags.get, passed):
            p_values[number] = 1  # or it would lower the others' q
            if FUNCTION_WORD not in flags[number]:
                word = name_of(self._snapshot, self._words[number])
                self.left_out[word] = NAME if NAME in flags[number] else ARTEFACT
        rates = false_discovery_rates(p_values)
        kept = np.lexsort([-self._counts, p_values])[: np.sum(rates < SIGNIFICANCE_LEVEL)]

        lines = np.array([self._lines[number][-side] for number in kept], np.int64)
        documents = shared_units(self._columns)[self._passages]
        codes, dates = self._columns["date"]
        return tuple(
            OneSidedWord(
                word=name_of(self._snapshot, self._words[number]),
                n=int(self._counts[number]),
                documents=len(np.setdiff1d(documents[self._lines[number]], NO_DOCUMENT)),
                q=float(rates[number]),
                when=dates[codes[self._ends[side, number]]].as_py() if self._runs_forward else None,
                example=example,
                flags=flags[number],
            )
            for number, example in zip(kept, self._source.usages(self._rows[lines]), strict=True)
        )

    def _count_words(self, min_count: int) -> Rows:
        """Note the frequent words, and return the places of their first and last passages."""
        words = forms_by_spelling(self._snapshot)
        forms = pa.array(chain.from_iterable(words), pa.string())
        owners = np.repeat(range(len(words) + 1), [*map(len, words), 1])  # the last has no line
        first = np.full(len(words) + 1, len(self._places))
        last, counts = np.zeros((2, len(first)), np.int64)
        self._types = np.zeros(len(self._places))  # the different forms of each passage
        for table in counts_by_passage(self._snapshot, None, self._places):
            read = table.filter(self._is_read[table["passage"].to_numpy()])
            coded = coded_column(read["word"])
            numbers = owners[pc.index_in(coded.dictionary, forms).fill_null(-1)][coded.indices]
            passages = read["passage"].to_numpy()
            np.minimum.at(first, numbers, self._places[passages])
            np.maximum.at(last, numbers, self._places[passages])
            np.add.at(counts, numbers, read["count"].to_numpy())
            is_first = np.diff([coded.indices, passages], prepend=-1).any(axis=0)
            self._types += np.bincount(passages[is_first], minlength=len(self._types))

        # Where the text is gone, a word that was not counted may have been there.
        searches = set(count_words(self._snapshot, [self._is_read], [])[0].searches)
        kept = np.flatnonzero(counts[:-1] >= max(1, min_count)).tolist()
        kept = [n for n in kept if all(all(map(each.finds, words[n])) for each in searches)]
        self._words = [words[number] for number in kept]
        self._counts = counts[kept]
        return np.array([first[kept], last[kept]])

    def _read_lines(self) -> None:
        """Note the lines of each word that some time lacks, in order and without reprints."""
        absent = np.flatnonzero(self._is_absent.any(axis=0))
        owner_of = {form: number for number in absent for form in self._words[number]}
        usages = self._text.find(list(owner_of))
        self._source = WithUnencoded(self._snapshot, usages)
        self._rows = self._source.unencoded_rows
        owners = np.fromiter(owner_of.values(), np.int64)[coded_column(usages["word"]).indices]
        sentences = usages["sentence"].to_numpy()
        self._passages = self._text.passages_of(sentences)
        order = np.lexsort([sentences, self._places[self._passages], owners])
        order = order[(self._is_read[self._passages] & ~self._is_reprint[sentences])[order]]
        numbers, starts = np.unique(owners[order], return_index=True)
        self._lines = dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=False))

    def _chances(self, side: int, numbers: list[int]) -> Doubles:
        """Return the hypergeometric chance that a word's units all lie within its time."""
        from scipy.special import gammaln

        read = self._is_read
        times = self._times[side, read]
        cuts = self._times[side, self._ends[side, numbers]]
        _, units, parts = np.unique(self._units[read], return_inverse=True, return_counts=True)
        lengths = pc.coalesce(*self._text.passages(["tokens", "usages"]).columns).to_numpy()
        sizes = [lengths[read], self._types[read] / parts[units], 1 / parts[units]]
        sums = np.cumsum([np.bincount(times, each * self._original[read]) for each in sizes], 1)
        within = sums[:, -1:] - sums[:, cuts - 1]
        by_length, by_types, by_number = sums[:, cuts - 1] / within.clip(np.finfo(np.float32).eps)

        if self._permute == "usages":
            having = np.array([len(self._lines[number]) for number in numbers])
            inside, outside = within[0], within[0] * by_length
        else:
            own = (self._units[self._passages[self._lines[number]]] for number in numbers)
            having = np.array([len(np.unique(each)) for each in own])
            reach = np.zeros(len(parts), np.int64)
            np.maximum.at(reach, units, times)
            inside = len(parts) - np.searchsorted(np.sort(reach), cuts)
            outside = inside * np.min([by_length, by_types, _MOST_CREDIT * by_number], axis=0)
        spare = (inside - having).clip(0)
        logs = gammaln(inside + 1) - gammaln(inside + outside + 1)
        logs += gammaln(spare + outside + 1) - gammaln(spare + 1)
        return np.asarray(np.exp(logs).clip(0, 1))

    def _flags(self, numbers: list[int]) -> Iterator[tuple[str, ...]]:
        # One line of each passage, or a single book's heroine would make a name of a word.
        lines = (self._lines[number] for number in numbers)
        samples = [self._rows[own[np.diff(self._passages[own], prepend=-1) != 0]] for own in lines]
        few = [own[np.linspace(0, len(own) - 1, _LINES_READ, dtype=int)] for own in samples]
        table = self._source.table(np.array(few, np.int64).ravel(), ["text", "start", "end"])
        places = zip(*table.to_pydict().values(), strict=True)
        hyphens = ["-" in text[:start][-1:] + text[end : end + 1] for text, start, end in places]
        are_pieces = map(all, np.reshape(hyphens, (-1, _LINES_READ)))
        words = [self._words[number] for number in numbers]
        are_grammar = [is_function_word(self._snapshot, forms[0], forms) for forms in words]
        for marks in zip(are_grammar, are_names(self._source, samples), are_pieces, strict=True):
            yield tuple(compress((FUNCTION_WORD, NAME, _PIECE), marks))
