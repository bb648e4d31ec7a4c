"""The work behind `Store.tag` and `Store.clear_tags`."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from polyseme.api.handle import StoreHandle
from polyseme.api.inputs import encode_targets
from polyseme.api.meanings import find_meanings, open_lookup
from polyseme.api.options import TagOptions
from polyseme.errors import NotFoundError, listing
from polyseme.query.senses.definitions import gather_evidence
from polyseme.query.senses.tagging import (
    Candidates,
    Lookup,
    count_tags,
    guess_senses,
    read_stored_words,
)
from polyseme.query.subsets import read_columns
from polyseme.query.words import can_lemmatise, named_forms
from polyseme.results.store import Tagging
from polyseme.store.annotations import set_tags
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import TAGS, coded_tags
from polyseme.store.writer import writing
from polyseme.types import Rows

log = logging.getLogger(__name__)


def tag_usages(handle: StoreHandle, options: TagOptions) -> Tagging:
    """Give each usage of a word that the dictionary has its best sense, or "none of these"."""
    with writing(handle.root) as writer:
        snapshot = handle.snapshot()  # under the lock, so that its rows are the writer's
        meanings = find_meanings(handle, snapshot)
        lookup = open_lookup(options.dictionary, options.wordnet, snapshot.manifest.language)
        words = _stored_forms(snapshot, options.words)
        defined = [word for word in words if lookup.entries(word)]
        candidates = Candidates.find(lookup, read_stored_words(snapshot, defined))
        _check_coverage(candidates, options.words, snapshot, lookup)

        entries = list(dict.fromkeys(entry for _, each in candidates.choices for entry in each))
        encode_usages = partial(encode_targets, handle, snapshot.manifest.encoder)
        evidence = gather_evidence(entries, candidates.labelled, meanings, encode_usages)
        to_tag = sum(len(word.rows) for word, _ in candidates.choices)
        with handle.progress.bar("Tagging", to_tag) as advance:
            guesses = guess_senses(meanings.space, candidates.choices, entries, evidence, advance)
        outdated, kept = _earlier_tags(snapshot, words, guesses.rows, lookup)
        tags = pa.concat_tables(
            [guesses.as_tags(entries, options.min_fit), _no_tags(len(outdated))]
        )
        set_tags(writer, np.concatenate([guesses.rows, outdated]), tags)

    unfit = int(guesses.fits_none(options.min_fit).sum())
    unused: set[str] = set()
    if options.dictionary is not None and options.words is None:
        unused = set(lookup.dictionary.words()) - {entry.word for entry in entries}
    return Tagging(
        rows=tuple(count_tags(entries, candidates.labelled, guesses, options.min_fit)),
        tagged=len(guesses.rows) - unfit,
        none_of_these=unfit,
        untagged=sum(snapshot.vocabulary.counts[word] for word in words) - len(guesses.rows),
        kept=kept,
        unused_words=tuple(sorted(unused)),
        skip_reasons=lookup.dictionary.skipped,
    )


def clear_tags(handle: StoreHandle, words: Sequence[str] | None) -> int:
    """Take the tags off the usages of `words`, or off all, and return how many there were."""
    with writing(handle.root) as writer:
        snapshot = writer.snapshot()
        rows, _ = snapshot.vocabulary.runs([_stored_forms(snapshot, words)]).rows()
        set_tags(writer, rows, _no_tags(len(rows)))
        return snapshot.tagged - writer.snapshot().tagged


def _no_tags(count: int) -> pa.Table:
    return coded_tags(pa.table({field.name: pa.nulls(count, field.type) for field in TAGS}))


def _earlier_tags(
    snapshot: Snapshot, words: Sequence[str], tagged_now: Rows, lookup: Lookup
) -> tuple[Rows, int]:
    """Return the rows whose tags the dictionary has outdated, and count the other earlier tags.

    A tag is outdated if its headword is in the dictionary, which now has no sense for its usage.
    """
    if not snapshot.tagged:
        return np.empty(0, np.int64), 0
    rows, _ = snapshot.vocabulary.runs([words]).rows()
    rows = np.setdiff1d(rows, tagged_now, assume_unique=True)
    headwords = read_columns(snapshot, rows, ["headword"])["headword"]
    names = headwords.values.to_pylist()
    is_defined = np.array([bool(name and lookup.dictionary.entries(name)) for name in names])
    outdated = rows[is_defined[headwords.codes]]
    return outdated, headwords.counts().total() - len(outdated)


def _stored_forms(snapshot: Snapshot, words: Sequence[str] | None) -> list[str]:
    """Return the stored forms of `words`, inflected ones too, or else all stored words."""
    if words is None:
        return snapshot.vocabulary.words()
    forms_by_word, _ = named_forms(snapshot, words, can_lemmatise(snapshot))
    return sorted({form for forms in forms_by_word.values() for form in forms})


def _check_coverage(
    candidates: Candidates, named: Sequence[str] | None, snapshot: Snapshot, lookup: Lookup
) -> None:
    """Refuse a dictionary that has none of the words, and warn of named ones that it lacks."""
    if not candidates.choices:
        wanted = "any of the store's words" if named is None else listing(named)
        raise NotFoundError(
            f"The dictionary has no sense for {wanted}, so nothing was tagged. Its words are "
            f"{listing(lookup.dictionary.words(), 3)}. Check their spelling and part of speech."
        )
    covered = {word.word for word, _ in candidates.choices}
    spellings = {word: snapshot.vocabulary.find(word) for word in named or ()}
    if lacking := [word for word, stored in spellings.items() if stored and stored not in covered]:
        log.warning("The dictionary has no sense for %s.", listing(lacking))
