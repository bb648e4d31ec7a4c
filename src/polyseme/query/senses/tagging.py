"""Guessing the senses of stored usages from a dictionary, without encoding them again."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.errors import NotFoundError, listing
from polyseme.query.change.control import places_by_value
from polyseme.query.distances import unit
from polyseme.query.senses.definitions import Lookup, Meanings, SenseVectors, fits_of_scores
from polyseme.query.senses.grouping import WordSenses
from polyseme.query.subsets import read_columns
from polyseme.query.words import named_forms
from polyseme.readers.dictionaries import Entry
from polyseme.readers.dictionaries.table import TableDictionary
from polyseme.results.store import TagCount, Tagging
from polyseme.runtime.progress import Progress
from polyseme.store.annotations import set_tags
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace, batches
from polyseme.store.tables import TAGS, coded_tags
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import LEAST_FIT, NONE_OF_THESE, Doubles, Mask, Rows, Vectors

log = logging.getLogger(__name__)

_MOST_PEERS = 1000  # of a word's usages, that neighbours are looked for among
_ROWS_AT_ONCE = 1 << 18
_USAGES_AT_ONCE = 4096


class _DefinedWord(NamedTuple):
    """The usages of one stored word that have one part of speech, or none.

    Attributes:
        word: The word, as the store spells it.
        entries: The senses that they choose among.
        rows: The usages.
        labelled: Those that have each label.
    """

    word: str
    entries: list[Entry]
    rows: Rows
    labelled: dict[str, Rows]


class _Guesses(NamedTuple):
    """For some rows of the store, the number of the best sense, its fit and its confidence."""

    rows: Rows
    best: Rows
    fits: Doubles
    confidences: Doubles


def write_tags(
    writer: Writer,
    meanings: Meanings,
    lookup: Lookup,
    named: Sequence[str] | None,
    min_fit: float,
    progress: Progress,
) -> Tagging:
    """Give each usage of the `named` words, or of all, its best sense or "none of these"."""
    snapshot = meanings.space.snapshot
    forms = _stored_forms(snapshot, named)
    words = list(_read_defined_words(snapshot, lookup, forms))
    _check_coverage(snapshot, lookup, words, named)
    labelled = _take_in_labels(words)
    entries = [entry for word in words for entry in word.entries]
    senses = SenseVectors(meanings, entries, examples=True, labelled=labelled)
    guesses = _guess(meanings.space, words, senses, progress)
    fits_none = guesses.fits.round(4) < min_fit  # by the fit as it will be stored

    outdated, kept = _earlier_tags(snapshot, lookup, forms, guesses.rows)
    tags = [_as_tags(senses.entries, guesses, fits_none), _no_tags(len(outdated))]
    set_tags(writer, np.concatenate([guesses.rows, outdated]), pa.concat_tables(tags))

    unused: set[str] = set()
    if named is None and isinstance(lookup.dictionary, TableDictionary):
        unused = set(lookup.dictionary.words()) - {entry.word for entry in senses.entries}
    return Tagging(
        rows=tuple(_count_tags(senses.entries, labelled, guesses, fits_none)),
        tagged=int((~fits_none).sum()),
        none_of_these=int(fits_none.sum()),
        untagged=sum(snapshot.vocabulary.counts[form] for form in forms) - len(guesses.rows),
        kept=kept,
        unused_words=tuple(sorted(unused)),
        skip_reasons=lookup.dictionary.skipped,
    )


def erase_tags(writer: Writer, named: Sequence[str] | None) -> int:
    """Take the tags off the usages of the `named` words, or off all, and return their number."""
    snapshot = writer.snapshot()
    rows, _ = snapshot.vocabulary.runs([_stored_forms(snapshot, named)]).rows()
    set_tags(writer, rows, _no_tags(len(rows)))
    return snapshot.tagged - writer.snapshot().tagged


@dataclass(frozen=True)
class ClusterNamer:
    """A dictionary, and what compares its definitions with stored usages."""

    lookup: Lookup
    meanings: Meanings

    def name(self, grouped: WordSenses) -> WordSenses:
        """Call each cluster after the definition that is nearest to its usages, if that fits."""
        entries = [entry for entry in self.lookup.entries(grouped.usages.word) if entry.definition]
        if not entries:
            return grouped
        definitions = SenseVectors(self.meanings, entries, examples=False)
        space = self.meanings.space
        senses = list(grouped.senses)
        for index, sense in enumerate(grouped.senses):
            if sense.source != "cluster":
                continue
            rows = grouped.usages.rows[grouped.typical_first(grouped.members(index))]
            mean = unit(space.vectors(rows)).mean(axis=0)
            scores = definitions.scores(mean, definitions.known(entries))
            if fits_of_scores(scores, space.snapshot.manifest.encoder).max() >= LEAST_FIT:
                entry = entries[scores.argmax()]
                name = f"{entry.sense} ({sense.name})"  # several clusters may have one definition
                senses[index] = replace(
                    sense, name=name, headword=entry.word, definition=entry.definition
                )
        return replace(grouped, senses=tuple(senses))


def _stored_forms(snapshot: Snapshot, named: Sequence[str] | None) -> list[str]:
    """Return the stored forms of the `named` words, inflected ones too, or else all."""
    if named is None:
        return snapshot.vocabulary.words()
    forms_by_word, _ = named_forms(snapshot, named, lemmatise=True)
    return sorted({form for forms in forms_by_word.values() for form in forms})


def _read_defined_words(
    snapshot: Snapshot, lookup: Lookup, forms: Sequence[str]
) -> Iterator[_DefinedWord]:
    """Yield the usages of those `forms` that the dictionary has, a part of speech at a time."""
    defined = ((form, snapshot.vocabulary.rows(form)) for form in forms if lookup.entries(form))
    for batch in batches(defined, _ROWS_AT_ONCE):
        rows = np.concatenate([its_rows for _, its_rows in batch])
        owners = np.repeat(np.arange(len(batch)), [len(its_rows) for _, its_rows in batch])
        columns = read_columns(snapshot, rows, ["pos", "sense"])
        parts_of_speech = columns["pos"].values.to_pylist()
        labels = columns["sense"]
        label_names = labels.values.to_pylist()
        for places in places_by_value(owners * len(parts_of_speech) + columns["pos"].codes):
            form, _ = batch[owners[places[0]]]
            if entries := lookup.entries(form, parts_of_speech[columns["pos"].codes[places[0]]]):
                codes = labels.codes[places]
                labelled = {
                    label_names[code]: rows[places[codes == code]]
                    for code in np.unique(codes[codes != labels.null])
                }
                yield _DefinedWord(form, entries, rows[places], labelled)


def _check_coverage(
    snapshot: Snapshot, lookup: Lookup, words: Sequence[_DefinedWord], named: Sequence[str] | None
) -> None:
    """Refuse a dictionary that has none of the words, and warn of named ones that it lacks."""
    if not words:
        wanted = "any of the store's words" if named is None else listing(named)
        raise NotFoundError(
            f"The dictionary has no sense for {wanted}, so nothing was tagged. Its words are "
            f"{listing(lookup.dictionary.words(), 3)}. Check their spelling and part of speech."
        )
    covered = {word.word for word in words}
    spellings = {word: snapshot.vocabulary.find(word) for word in named or ()}
    if lacking := [word for word, stored in spellings.items() if stored and stored not in covered]:
        log.warning("The dictionary has no sense for %s.", listing(lacking))


def _take_in_labels(words: Sequence[_DefinedWord]) -> dict[Entry, list[Rows]]:
    """Return the rows that have each sense as their label, in any of its word's forms.

    A label that the dictionary lacks is added to the entries of those forms, as one more sense.
    """
    labelled = defaultdict(list)
    unclear = []
    added = defaultdict[str, dict[Entry, None]](dict)  # by headword
    for word in words:
        for label, rows in word.labelled.items():
            meant = _entries_meant(label, word.entries)
            if len(meant) > 1:
                unclear.append(f"{label} of {word.word}")
            elif meant:
                labelled[meant[0]].append(rows)
            elif label != NONE_OF_THESE:
                headword = word.entries[0].word  # the form's own, if it is a headword
                entry = Entry(headword, None, label, "", (headword,))
                added[headword][entry] = None
                labelled[entry].append(rows)
    for word in words:
        for headword in dict.fromkeys([entry.word for entry in word.entries]):
            word.entries.extend(added.get(headword, ()))

    if unclear:
        log.warning(
            "Several senses of a word have the same name, so %s gave no evidence: %s.",
            counted(len(unclear), "label"),
            listing(unclear, 3),
        )
    if names := [f"{entry.sense} of {word}" for word, each in added.items() for entry in each]:
        log.warning(
            "The dictionary lacks %s, and each counts as one more sense: %s.",
            counted(len(names), "label"),
            listing(names, 3),
        )
    return labelled


def _entries_meant(label: str, entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that a label may name: in full, or else in any case or without a class."""

    def loose_names(entry: Entry) -> tuple[str, str]:
        name = entry.sense.casefold()
        return name, name.removesuffix(f" ({entry.word_class})".casefold())

    exact = [entry for entry in entries if label in (entry.sense, f"{entry.sense} ({entry.word})")]
    return exact or [entry for entry in entries if label.casefold() in loose_names(entry)]


def _guess(
    space: VectorSpace, words: Sequence[_DefinedWord], senses: SenseVectors, progress: Progress
) -> _Guesses:
    """Choose among each usage's senses, once it is smoothed with other usages of its word."""

    def blocks() -> Iterator[tuple[tuple[Rows, Rows, Vectors | None], Rows]]:
        for word in words:
            if not len(known := senses.known(word.entries)):
                continue
            peers = None  # where one block holds them all
            if len(word.rows) > _MOST_PEERS:
                peers = space.vectors(word.rows[:: len(word.rows) // _MOST_PEERS + 1])
            for rows in in_blocks(word.rows, _USAGES_AT_ONCE):
                yield (rows, known, peers), rows

    encoder = space.snapshot.manifest.encoder
    pieces = [_Guesses(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))]
    with progress.bar("Tagging", sum(len(word.rows) for word in words)) as advance:
        for (rows, known, peers), vectors in space.grouped(blocks()):
            best, scores, shares = senses.choose(
                vectors, known, vectors if peers is None else peers
            )
            pieces.append(_Guesses(rows, best, fits_of_scores(scores, encoder), shares))
            advance(len(rows))
    return _Guesses(*map(np.concatenate, zip(*pieces, strict=True)))


def _earlier_tags(
    snapshot: Snapshot, lookup: Lookup, forms: Sequence[str], tagged_now: Rows
) -> tuple[Rows, int]:
    """Return the rows whose tags the dictionary has outdated, and count the other earlier tags.

    A tag is outdated if its headword is in the dictionary, which has no sense for its usage.
    """
    if not snapshot.tagged:
        return np.empty(0, np.int64), 0
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    rows = np.setdiff1d(rows, tagged_now, assume_unique=True)
    headwords = read_columns(snapshot, rows, ["headword"])["headword"]
    names = headwords.values.to_pylist()
    is_defined = np.array([bool(name and lookup.dictionary.entries(name)) for name in names])
    outdated = rows[is_defined[headwords.codes]]
    return outdated, headwords.counts().total() - len(outdated)


def _as_tags(entries: Sequence[Entry], guesses: _Guesses, fits_none: Mask) -> pa.Table:
    """Return the table that `set_tags` takes."""
    # Each entry comes again as "none of these", under its own headword.
    numbers = guesses.best + len(entries) * fits_none
    texts = {
        "tag": [entry.sense for entry in entries] + [NONE_OF_THESE] * len(entries),
        "headword": [entry.word for entry in entries] * 2,
        "definition": [entry.definition or None for entry in entries] + [None] * len(entries),
    }
    coded = {
        name: pa.array(values, pa.string()).dictionary_encode().take(numbers)
        for name, values in texts.items()
    }
    return pa.table(coded | {"fit": guesses.fits, "confidence": guesses.confidences})


def _no_tags(count: int) -> pa.Table:
    return coded_tags(pa.table({field.name: pa.nulls(count, field.type) for field in TAGS}))


def _count_tags(
    entries: Sequence[Entry],
    labelled: Mapping[Entry, Sequence[Rows]],
    guesses: _Guesses,
    fits_none: Mask,
) -> Iterator[TagCount]:
    """Yield a row for each of `entries`, and after each word's one for "none of these"."""
    cells = guesses.best + len(entries) * fits_none
    counts, unfit_counts = np.bincount(cells, minlength=2 * len(entries)).reshape(2, -1)
    fit_sums, unfit_sums = np.bincount(cells, guesses.fits, 2 * len(entries)).reshape(2, -1)
    numbers_by_word = defaultdict(list)
    for number, entry in enumerate(entries):
        numbers_by_word[entry.word].append(number)

    for word, numbers in sorted(numbers_by_word.items()):
        for number in numbers:
            entry = entries[number]
            yield TagCount(
                word=word,
                tag=entry.sense,
                definition=entry.definition or None,
                n=int(counts[number]),
                fit=float(fit_sums[number] / counts[number]) if counts[number] else None,
                examples=len(entry.examples),
                labelled=sum(map(len, labelled.get(entry, ()))),
            )
        if unfit := int(unfit_counts[numbers].sum()):
            fit = float(unfit_sums[numbers].sum() / unfit)
            yield TagCount(word=word, tag=NONE_OF_THESE, definition=None, n=unfit, fit=fit)
