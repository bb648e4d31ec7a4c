"""Making words' senses from a dictionary, and storing each usage's likeliest one as its tag."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from polyseme.errors import NotFoundError, listing
from polyseme.query.distances import unit
from polyseme.query.senses.calibration import calibration_of
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.definitions import Lookup, Meanings, SenseVectors
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.problems import problems
from polyseme.query.senses.usages import WordUsages
from polyseme.query.words import Forms
from polyseme.readers.dictionaries import Entry
from polyseme.results.store import Skipped, TagCount, Tagging
from polyseme.runtime.progress import Progress
from polyseme.store.annotations import set_tags
from polyseme.store.inventories import (
    DIVIDED,
    ROOT,
    Branch,
    Inventory,
    SavedSense,
    saved_inventory,
    stage_inventories,
)
from polyseme.store.tables import TAGS, coded_tags
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import GOOD_FIT, NONE_OF_THESE, Doubles

log = logging.getLogger(__name__)

_MOST_PROBLEMS = 10  # that are told


class Tagger:
    """Collects words' senses, to store them and their usages' tags in one commit.

    Attributes:
        waiting: The words that were asked for, and have got no senses yet.
        unused: The words of a dictionary that fit no usage.
        skipped: The dictionary's rows and examples that could not be used.
        problems: What seems amiss in the words' labels and definitions.
    """

    def __init__(self, writer: Writer, words: Forms) -> None:
        self.waiting = dict(words)
        self.unused: tuple[str, ...] = ()
        self.skipped: tuple[Skipped, ...] = ()
        self._writer = writer
        self.problems: list[str] = []
        self._inventories: list[Inventory] = []
        self._dropped: list[str] = []
        self._rows = [np.empty(0, np.int64)]
        self._tags = [_no_tags(0)]
        self._counts: dict[tuple[str, str, str | None], TagCount] = {}

    def result(self) -> Tagging:
        """Return what the commit has done, and warn of what seems amiss."""
        for problem in self.problems[:_MOST_PROBLEMS]:
            log.warning("%s", problem)
        if untold := self.problems[_MOST_PROBLEMS:]:
            log.warning(
                "%s like these. `polyseme review` tells those of a word.",
                counted(len(untold), "more problem"),
            )
        snapshot = self._writer.snapshot()
        rows = sorted(self._counts.values(), key=lambda row: (row.word, row.tag == NONE_OF_THESE))
        none_of_these = sum(row.n for row in rows if row.tag == NONE_OF_THESE)
        tagged = sum(row.n for row in rows) - none_of_these
        others, _ = snapshot.vocabulary.runs(list(self.waiting.values())).rows()
        kept = 0
        if snapshot.tagged > tagged + none_of_these:
            kept = len(others) - snapshot.table(others, ["tag"], ["tag"])["tag"].null_count
        return Tagging(
            rows=tuple(rows),
            tagged=tagged,
            none_of_these=none_of_these,
            untagged=len(others) + sum(map(len, self._rows)) - tagged - none_of_these,
            kept=kept,
            unused_words=self.unused,
            skip_reasons=self.skipped,
        )

    def refresh(
        self, grouping: Grouping, words: Forms, min_fit: float | None, progress: Progress
    ) -> None:
        """Tag words by the senses and the labels that they have."""
        if not words:
            return
        with progress.bar("Tagging", len(words)) as advance:
            for found in grouping.of_words(words):
                if min_fit is not None:
                    inventory = replace(found.inventory, min_fit=min_fit)
                    self.add(grouping.by_inventory(found.usages, inventory), inventory)
                else:
                    self.add(found, found.inventory)
                self.problems += problems(found)
                advance(1)

    def add(
        self, found: WordSenses, inventory: Inventory, examples: Mapping[int, int] = {}
    ) -> None:
        """Save an inventory, and tag usages as `found` has them. `examples` go by sense number."""
        tags = tags_of(found)
        self.waiting.pop(found.usages.word, None)
        self._inventories.append(inventory)
        self._rows.append(found.usages.rows)
        self._tags.append(tags)
        is_tagged = tags["tag"].is_valid().to_numpy()
        all_fits = fits_of(found)
        for index, sense in sorted(enumerate(found.senses), key=lambda pair: pair[1].number):
            is_member = is_tagged & (found.guesses == index)
            if sense.is_candidate and not is_member.any():
                continue
            fits = all_fits[is_member]
            chances = found.probabilities[is_member, index]
            row = TagCount(
                word=_headword(found, sense),
                tag=sense.tag,
                definition=sense.definition,
                n=len(fits),
                fit=None if np.isnan(fits).all() else float(np.nanmean(fits)),
                confidence=float(chances.mean()) if len(chances) else None,
                examples=examples.get(sense.number, 0),
                labelled=int((found.answers == index).sum()),
            )
            key = row.word, row.tag, row.definition
            self._counts[key] = _summed(self._counts[key], row) if key in self._counts else row

    def clear(self, forms: Sequence[str]) -> None:
        """Forget the saved senses of some stored words, and take off their tags."""
        rows, _ = self._writer.snapshot().vocabulary.runs([forms]).rows()
        self._dropped += forms
        self._rows.append(rows)
        self._tags.append(_no_tags(len(rows)))

    def commit(self) -> None:
        """Store all this, with whatever else the writer has staged."""
        stage_inventories(self._writer, self._inventories, self._dropped)
        set_tags(self._writer, np.concatenate(self._rows), pa.concat_tables(self._tags))
        self._writer.commit_if_changed()


def tags_of(found: WordSenses) -> pa.Table:
    """Return each usage's tag, as `set_tags` takes it. One that no definition is for has none."""
    senses = found.senses
    texts = {
        "tag": [sense.tag for sense in senses],
        "headword": [_headword(found, sense) for sense in senses],
        "definition": [sense.definition for sense in senses],
    }
    is_candidate = np.array([sense.is_candidate for sense in senses])[found.guesses]
    has_none = is_candidate & np.isnan(found.fits) & found.inventory.has_definitions
    guesses = pa.array(found.guesses, mask=has_none)
    coded = {
        name: pa.array(values, pa.string()).dictionary_encode().take(guesses)
        for name, values in texts.items()
    }
    confidences = found.probabilities.max(axis=1).astype(np.float64)
    fits = pa.array(fits_of(found).round(4), from_pandas=True)  # which takes NaN for none
    return pa.table(
        coded | {"fit": fits, "confidence": pa.array(confidences.round(4), mask=has_none)}
    )


def fits_of(found: WordSenses) -> Doubles:
    """Return each usage's fit. Where only tags are left of the definitions, it is the tag's."""
    usages = found.usages
    if found.inventory.has_definitions or all(sense.source != "tag" for sense in found.senses):
        return found.fits
    fits = usages.space.snapshot.table(usages.rows, ["fit"])["fit"]
    return np.asarray(fits.fill_null(np.nan), np.float64)


class Definer:
    """A dictionary's senses for some words."""

    def __init__(
        self, grouping: Grouping, meanings: Meanings, lookup: Lookup, words: Forms
    ) -> None:
        """`grouping` reads the sense axes."""
        self._grouping = grouping
        self._lookup = lookup
        self._words = {
            word: forms for word, forms in words.items() if any(map(lookup.entries, forms))
        }
        self._entries = {
            usages.word: self._entries_by_case(usages)
            for usages in grouping.read(self._words, hold=False)
        }
        offered = (
            entry for cases in self._entries.values() for own in cases.values() for entry in own
        )
        self._vectors = SenseVectors(meanings, offered, examples=True)

    def tag(
        self, tagger: Tagger, min_fit: float | None, progress: Progress, *, is_named: bool
    ) -> None:
        """Tag the words that the dictionary has, and warn of what seems amiss in it."""
        dictionary = self._lookup.dictionary
        defined = {
            word: forms for word, forms in self._words.items() if any(self._entries[word].values())
        }
        lacking = [word for word in tagger.waiting if word not in defined]
        if not defined:
            wanted = listing(lacking) if is_named else "any of the store's words"
            raise NotFoundError(
                f"The dictionary has no sense for {wanted}, so nothing was tagged. Its words are "
                f"{listing(dictionary.words(), 3)}. Check their spelling and part of speech."
            )
        if is_named and lacking:
            log.warning("The dictionary has no sense for %s.", listing(lacking))
        if dictionary.is_small and not is_named:
            used = set(self._vectors.entries)
            unused = (
                word for word in dictionary.words() if used.isdisjoint(self._lookup.under(word))
            )
            tagger.unused = tuple(sorted(unused))
        tagger.skipped = dictionary.skipped
        for word in self._words.keys() - defined.keys():  # it has them as other parts of speech
            saved = saved_inventory(self._grouping.space.snapshot, self._words[word])
            if not saved or saved.has_definitions:  # a person's own senses stay
                tagger.clear(tagger.waiting.pop(word))

        unknown = []
        replaced = []
        with progress.bar("Tagging", len(defined)) as advance:
            for usages in self._grouping.read(defined):
                inventory, examples = self._inventory(usages)
                inventory = replace(inventory, forms=usages.forms, min_fit=min_fit or 0.0)
                found = self._grouping.by_inventory(usages, inventory)
                tagger.add(found, inventory, examples)
                replaced += _lost_names(found)
                # Nobody can mend all of a large dictionary, or needs to hear of each rare word.
                if is_named or (dictionary.is_small and len(usages) >= FEWEST_TO_CLUSTER):
                    tagger.problems += problems(found)
                added = (own for own in found.senses if own.source == "label" and not own.headword)
                unknown += [f"{own.name} of {usages.word}" for own in added]
                advance(1)
        if replaced:
            message = "The dictionary's senses replace those that you had named: %s."
            log.warning(message, listing(replaced))
        if unknown:
            message = "The dictionary lacks %s, and each counts as one more sense: %s."
            log.warning(message, counted(len(unknown), "label"), listing(unknown, 3))

    def _entries_by_case(self, usages: WordUsages) -> dict[str, list[Entry]]:
        entries = {}
        for case in usages.cases.values.drop_null().to_pylist():
            form, _, pos = case.partition("\t")
            entries[case] = self._lookup.entries(form, pos or None)
        return entries

    def _inventory(self, usages: WordUsages) -> tuple[Inventory, dict[int, int]]:
        """Return the word's senses, and their numbers of examples.

        While the dictionary has an entry, all that a person has made of it stays.
        """
        cases = self._entries[usages.word]
        entries = {_key(entry): entry for own in cases.values() for entry in own}
        old = saved_inventory(usages.space.snapshot, usages.forms) or Inventory(forms=usages.forms)
        inventory = old.of_entries({*entries, NONE_OF_THESE})
        senses = {sense.number: sense for sense in old.senses}
        branches = list(inventory.branches)
        used = {branch.sense for branch in branches}
        orphans = {own.name: own for own in old.senses if own.number > 0 and own.number not in used}
        new_numbers = iter(old.new_numbers(len(entries) + 1))
        known = {branch.entry for branch in branches}
        for key in (key for key in (*entries, NONE_OF_THESE) if key not in known):
            name = entries[key].sense if key in entries else key
            number = orphans.pop(name).number if name in orphans else next(new_numbers)
            is_rest = key == NONE_OF_THESE
            senses[number] = SavedSense(
                number=number, name=name, source="cluster", is_candidate=is_rest
            )
            branches.append(Branch(sense=number, entry=key))

        kept: dict[int, SavedSense] = {}
        examples = {}
        for place, branch in enumerate(branches):
            entry = entries.get(branch.entry or "")
            if entry and branch.parent == ROOT:
                vector, offset = self._vectors.scorer(entry) or ((), 0.0)
                barred = tuple(case for case, own in cases.items() if entry not in own)
                branches[place] = replace(branch, vector=vector, offset=offset, barred=barred)
            if branch.sense != DIVIDED and branch.sense not in examples:
                sense = senses[branch.sense]
                kept[branch.sense] = _defined(sense, entry) if entry else sense
                examples[branch.sense] = len(entry.examples) if entry else 0
        labels = usages.label_names
        labelled = [
            SavedSense(number=own.number, name=name, source="label", wholes=own.wholes)
            for name, own in orphans.items()
            if name in labels
        ]
        inventory = replace(old, senses=(), branches=tuple(branches))
        return inventory.with_senses([*kept.values(), *labelled]).with_labels(labels), examples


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
        calibration = calibration_of(space)
        senses = list(grouped.senses)
        for index, sense in enumerate(grouped.senses):
            rows = grouped.usages.rows[grouped.typical_first(grouped.members(index))]
            if sense.name != grouped.numbered(sense.number) or not len(rows):
                continue
            mean = unit(space.vectors(rows)).mean(axis=0)
            scores = definitions.scores(mean, definitions.known(entries))
            if calibration.fits(scores).max() >= GOOD_FIT:
                entry = entries[scores.argmax()]
                name = f"{entry.sense} ({sense.name})"  # several clusters may have one definition
                senses[index] = replace(
                    sense, name=name, headword=entry.word, definition=entry.definition
                )
        return replace(grouped, senses=tuple(senses))


def _lost_names(found: WordSenses) -> list[str]:
    """Return the names that a person gave to saved clusters, which a word's new senses lack."""
    usages = found.usages
    old = saved_inventory(usages.space.snapshot, usages.forms)
    kept = {NONE_OF_THESE, *(sense.stored_name for sense in found.senses)}
    return [
        f"{own.name} of {usages.word}"
        for own in (old.senses if old else ())
        if own.source == "cluster" and own.number > 0
        if own.name not in (*kept, found.numbered(own.number))
    ]


def _key(entry: Entry) -> str:
    return f"{entry.word}\t{entry.word_class or ''}\t{entry.sense}"


def _defined(sense: SavedSense, entry: Entry) -> SavedSense:
    return replace(
        sense,
        source="tag" if entry.definition or entry.examples else "label",
        headword=entry.word,
        word_class=entry.word_class,
        definition=entry.definition or None,
    )


def _headword(found: WordSenses, sense: SavedSense) -> str:
    """Return a sense's headword, or else that of the word's first defined sense."""
    in_order = sorted(found.senses, key=lambda each: each.number)
    headwords = (each.headword for each in (sense, *in_order))
    return next(filter(None, headwords), found.usages.word)


def _summed(first: TagCount, second: TagCount) -> TagCount:
    """Add up a sense that two words may have, as `saw` has those of `see`."""
    n = first.n + second.n
    fits = (first.fit or 0) * first.n + (second.fit or 0) * second.n
    chances = (first.confidence or 0) * first.n + (second.confidence or 0) * second.n
    return replace(
        first,
        n=n,
        fit=fits / n if fits else None,
        confidence=chances / n if n else None,
        labelled=first.labelled + second.labelled,
    )


def _no_tags(count: int) -> pa.Table:
    return coded_tags(pa.table({field.name: pa.nulls(count, field.type) for field in TAGS}))
