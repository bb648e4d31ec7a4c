"""Choosing from the stored text what to encode: some words, some passages, or a sample."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.errors import InputError, listing
from polyseme.indexer.plan import GivenVectors, Plan
from polyseme.query.strata import Strata
from polyseme.store.counts import count_words
from polyseme.store.manifest import Draw
from polyseme.store.priorities import priorities
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import coded_column, turns_of
from polyseme.store.text import NO_ROW, Text, stored_rows, text_of
from polyseme.store.writer import Writer
from polyseme.text.targets import Targets
from polyseme.text.words import loose_key
from polyseme.types import Mask, Rows

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Which usages are to have vectors. By default, all.

    Attributes:
        words: Only those of these words and phrases.
        top: Only those of so many of the commonest words.
        draw: Only a sample of each word's.
    """

    words: Sequence[str] | None = None
    top: int | None = None
    draw: Draw | None = None

    @property
    def is_everything(self) -> bool:
        """Whether it leaves nothing out."""
        return self == Choice()

    def described(self) -> dict[str, object]:
        """Return it as options for the store's history. The words would give away the text."""
        options: dict[str, object] = {"top": self.top}
        if self.words is not None:
            options["words"] = len(self.words)
        if draw := self.draw:
            size = "sample" if draw.by_sentence else "max_per_word"
            options |= {size: draw.most, "strata": draw.strata, "seed": str(draw.seed)}
        return options


class Chosen(NamedTuple):
    """What a choice comes to.

    Attributes:
        plan: The usages that lack their vectors.
        left_out: How many others of its words the sample, or the limit on words, passes over.
        displaced: The rows of an earlier sample whose places later documents have taken.
        strata: The names of the sample's strata.
    """

    plan: Plan
    left_out: int
    displaced: Rows
    strata: tuple[str, ...]


def choose(
    snapshot: Snapshot, choice: Choice, scope: Mask, given: GivenVectors | None = None
) -> Chosen:
    """Apply a choice to the passages that `scope` marks."""
    whole = text_of(snapshot)
    strata = Strata.parse(choice.draw.strata if choice.draw else None)
    stratum_of = np.where(scope, strata.numbered(whole) if choice.draw else 0, -1)
    names = _strata_in_use(whole, strata, choice.draw, scope) if choice.draw else ()

    is_needed = [
        bool(scope[rows].any()) and not (own.volume.is_encoded and choice.is_everything)
        for own, rows in zip(whole.volumes, whole.passage_ranges(), strict=True)
    ]
    text = whole.only(is_needed)
    words = list(text.vocabulary.counts) if choice.words is None else choice.words
    left_out = 0
    if choice.top:
        (in_strata,) = count_words(snapshot, [stratum_of >= 0], choice.words)
        ranked = sorted(in_strata.counts, key=lambda word: (-in_strata.counts[word], word))
        words = ranked[: choice.top]
        left_out = sum(in_strata.counts[word] for word in ranked[choice.top :])
    is_near = np.repeat(is_needed, np.diff(whole.first_passages)).astype(np.bool_)
    scope = scope[is_near]
    stratum_of = stratum_of[is_near]

    plan = Plan(text, given)
    displaced = [np.empty(0, np.int64)]
    for batch in text.batches(words):
        usages = text.find(batch, phrases=choice.words is not None)
        usages = usages.filter(scope[text.passages_of(usages["sentence"].to_numpy())])
        rows = stored_rows(snapshot, text, usages)
        is_wanted = np.ones(len(usages), np.bool_)
        if choice.draw:
            is_wanted, groups = _drawn(text, usages, stratum_of, choice.draw)
            # Where no more is stored than a sample, that is one.
            is_sample = np.bincount(groups, rows != NO_ROW)[groups] <= choice.draw.most
            displaced.append(rows[(rows != NO_ROW) & ~is_wanted & is_sample & (groups > 0)])
        plan.add(usages.filter(is_wanted & (rows == NO_ROW)))
        left_out += int((~is_wanted & (rows == NO_ROW)).sum())
    return Chosen(plan, left_out, np.sort(np.concatenate(displaced)), names)


def stage_targets(writer: Writer, targets: Targets) -> list[str]:
    """Have each target's forms count as it, and return the words and phrases to encode.

    A form that has vectors of its own, or belongs to another word already, stays as it is.
    """
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    earlier = snapshot.manifest.forms
    wanted = {form: word for form, word in targets.word_of_form.items() if text.count(form)}
    for phrase, target in targets.word_of_form.items():  # as the index may have lemmas
        for form in text.inflections(phrase, lambda own: [own]):
            wanted.setdefault(form, target)
    for form in [*text.vocabulary.counts, *earlier]:
        if word := targets.word_for(form):
            wanted[form] = word
    taken = {*snapshot.vocabulary.counts, *earlier, *earlier.values()}
    # Not yet occurring, a form will count as its word in later documents.
    forms = {
        form: earlier.get(word, word)
        for form, word in (targets.word_of_form | wanted).items()
        if form != word and form not in taken
    }
    if kept := [
        form
        for form, word in wanted.items()
        if earlier.get(form, form) not in (word, earlier.get(word)) and form in taken
    ]:
        log.warning("These forms are stored under other words, and stay so: %s.", listing(kept))
    forms |= earlier
    writer.stage(forms=forms)

    found = set(map(loose_key, wanted.values()))
    heads = dict.fromkeys(targets.word_of_form.values())
    if absent := [word for word in heads if loose_key(word) not in found]:
        log.warning("%d of the targets never occur: %s.", len(absent), listing(absent))
    phrases = (form for form, word in targets.word_of_form.items() if " " in form and form != word)
    if absent := [form for form in phrases if form not in wanted]:
        log.warning(
            "These forms never occur: %s. Commas go between forms.", listing(map(repr, absent))
        )
    return sorted({forms.get(form, form) for form in wanted})


def _drawn(text: Text, usages: pa.Table, stratum_of: Rows, draw: Draw) -> tuple[Mask, Rows]:
    """Mark a sample's usages, and number each one's word and stratum, with 0 for no stratum."""
    strata = stratum_of[text.passages_of(usages["sentence"].to_numpy())]
    words = coded_column(usages["word"]).indices.to_numpy().astype(np.int64)
    pairs = pa.array(np.where(strata >= 0, words * len(stratum_of) + strata, -1))
    groups = np.where(strata >= 0, pairs.dictionary_encode().indices.to_numpy() + 1, 0)
    order = np.argsort(priorities(text, usages, draw))
    is_drawn = np.zeros(len(usages), np.bool_)
    is_drawn[order] = turns_of(groups[order]) < draw.most
    return is_drawn & (strata >= 0), groups


def _strata_in_use(text: Text, strata: Strata, draw: Draw, scope: Mask) -> tuple[str, ...]:
    passages = text.passages(list(dict.fromkeys(["date", *strata.columns]))).filter(scope)
    names = tuple(sorted(strata.of(passages).drop_null().unique().to_pylist()))
    if not names and len(passages):
        dates = sorted(passages["date"].drop_null().unique().to_pylist())
        span = f"{dates[0]}..{dates[-1]}" if dates else "none"
        raise InputError(
            f"None of the text lies in the strata {draw.strata}, so nothing was encoded. Its "
            f"dates: {span}. Its columns: {listing(text.metadata_columns, 30)}."
        )
    return names
