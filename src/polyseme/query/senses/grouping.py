"""Finding words' senses: those that are saved, or else their clusters, and then the labels' lesson.

The senses depend on no period or subset, so `wire.2` is the same wherever it is shown.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import InputError, ModelError
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER, Clusters, fit_clusters, fitted_places
from polyseme.query.senses.dated import with_dated_parts
from polyseme.query.senses.model import WordSenses, learn
from polyseme.query.senses.starts import find_starts
from polyseme.query.senses.usages import VALUES_AT_ONCE, WordUsages, read_words
from polyseme.store.inventories import (
    ROOT,
    Branch,
    Inventory,
    SavedSense,
    saved_forms,
    saved_inventory,
)
from polyseme.store.snapshot import RECENT_SENSES, Snapshot
from polyseme.store.space import VectorSpace, batches
from polyseme.store.tables import distinct_rows
from polyseme.types import NONE_OF_THESE, Metric, Rows

_RECENT_WORDS = 8  # whose senses a snapshot keeps
_TAG_TEXTS = ["tag", "headword", "definition"]


@dataclass(frozen=True)
class Grouping:
    """The way to words' senses in one view.

    Attributes:
        space: The vectors that are clustered.
        sense_axes: Returns the vectors that definitions can be compared with.
        metric: The distance between two vectors.
        seed: The seed of every random draw.
        count: The number of clusters, if the data is not to decide. It implies `clusters_only`.
        clusters_only: Whether saved senses, labels and tags are ignored.
    """

    space: VectorSpace
    sense_axes: Callable[[], VectorSpace]
    metric: Metric = "cosine"
    seed: int = 0
    count: int | None = None
    clusters_only: bool = False

    def of_word(self, word: str, forms: Sequence[str]) -> WordSenses:
        """Return the senses of one word, given the stored words that count as it.

        The snapshot keeps those of the latest words, so the arrays must not be changed.
        """
        view = self.space.spec.name, self.space.spec.method
        settings = self.metric, self.seed, self.count, self.clusters_only
        key = word, tuple(forms), view, self.space.snapshot.fair.digest, settings
        return self.space.snapshot.recent(
            RECENT_SENSES, _RECENT_WORDS, lambda found: 1 if found.usages.is_held else np.inf
        )(key, lambda: next(self.of_words({word: forms})))

    def of_words(self, forms: Mapping[str, Sequence[str]]) -> Iterator[WordSenses]:
        """Yield the senses of each word, in order."""
        for usages in self.read(forms):
            if self.clusters_only or self.count:
                yield self.by_cluster(usages)
                continue
            saved = saved_inventory(self.space.snapshot, usages.forms)
            if not saved or (saved.has_definitions and not self._axes):
                saved = _of_tags(usages, saved or Inventory(forms=usages.forms))
            yield self.by_inventory(usages, saved) if saved.branches else self._unsaved(usages)

    def read(self, forms: Mapping[str, Sequence[str]], hold: bool = True) -> Iterator[WordUsages]:
        """Yield the usages of each word, in order. Many words are read at once."""
        vocabulary = self.space.snapshot.vocabulary
        words = ((pair, vocabulary.runs([pair[1]]).rows()[0]) for pair in forms.items())
        for batch in batches(words, VALUES_AT_ONCE // self.space.width):
            yield from read_words(self.space, batch, hold)

    def by_cluster(self, usages: WordUsages) -> WordSenses:
        """Return the senses that a word would have if nobody had touched it."""
        return self._unsaved(usages.unlabelled())

    def by_inventory(self, usages: WordUsages, inventory: Inventory) -> WordSenses:
        """Return a word's senses under an inventory. Lines that fit none of it are clustered."""
        metric = self.metric
        if inventory.has_definitions and (space := self._axes):
            metric = "cosine"
            if space.spec != usages.space.spec:
                (usages,) = read_words(space, [((usages.word, usages.forms), usages.rows)])
        else:
            first = [branch for branch in inventory.branches if branch.parent == ROOT]
            anchors = [key for branch in first for key in branch.anchors]
            if len(first) > 1 and not len(usages.with_keys(anchors)):  # all their lines have gone
                clusters = self.clusters(usages, np.arange(len(usages)), None)
                inventory = _with_clusters(inventory, usages, clusters)
        starts = find_starts(usages, inventory, metric)
        for index, sense in enumerate(inventory.senses):
            if sense.name == NONE_OF_THESE and sense.is_candidate:
                members = np.flatnonzero(starts.scores[:, index] == 0)
                inventory = self._with_candidates(usages, inventory, sense, members)
                starts = find_starts(usages, inventory, metric) if len(members) else starts
        return learn(usages, inventory, starts, metric, is_saved=True)

    def clusters(self, usages: WordUsages, places: Rows, count: int | None) -> list[Rows]:
        """Return the anchors of each cluster of some usages, the largest first."""
        core = places[usages.is_core[places]]
        if len(core) < FEWEST_TO_CLUSTER:
            return [places[:0]]
        drawn = self._drawn(usages, core)

        def fit() -> Rows:
            vectors = usages.vectors_at(drawn)
            found = fit_clusters(usages.space, vectors, self.metric, self.seed, count)
            is_whole = len(places) == len(usages)
            return (with_dated_parts(found, usages) if is_whole else found.labels).astype(np.int16)

        # The usual ones are kept, so that tagging after a label need not cluster every word again.
        snapshot = usages.space.snapshot
        key = "clusters", usages.space.spec, self.metric, hash(usages.rows[core].tobytes())
        labels = fit() if count or self.seed else snapshot.memoised(key, fit, lasting=True)
        return [drawn[labels == label] for label in range(labels.max() + 1)]

    def fitted(self, usages: WordUsages, rough: bool) -> Clusters:
        """Return a word's clusters as they are before its dates have a say."""
        drawn = self._drawn(usages, np.flatnonzero(usages.is_core))
        vectors = usages.vectors_at(drawn)
        return fit_clusters(usages.space, vectors, self.metric, self.seed, rough=rough)

    def _drawn(self, usages: WordUsages, core: Rows) -> Rows:
        rows = usages.rows[core]
        return core[fitted_places(usages.space, rows, self.seed, usages.sentences[core])]

    @cached_property
    def _axes(self) -> VectorSpace | None:
        try:
            return self.sense_axes()
        except (InputError, ModelError):  # as when the views that had them have been removed
            return None

    def _unsaved(self, usages: WordUsages) -> WordSenses:
        """Start from clusters, numbered by their size in the text, whatever the labels."""
        empty = Inventory(forms=usages.forms)
        if usages.is_labelled.all():  # so one cluster will do, which has given way
            gone = SavedSense(number=-1, name="", source="cluster")
            inventory = replace(empty, senses=(gone,), branches=(Branch(sense=gone.number),))
            starts = find_starts(usages, inventory, self.metric)
            return learn(usages, inventory, starts, self.metric, is_saved=False)
        parts = self.clusters(usages, np.arange(len(usages)), self.count)
        starts = find_starts(usages, _with_clusters(empty, usages, parts), self.metric)
        sizes = np.bincount(starts.scores.argmax(axis=1), usages.weights, len(parts))
        order = np.argsort(-sizes, kind="stable")
        inventory = _with_clusters(empty, usages, [parts[index] for index in order])
        anchors = [starts.anchors[index] for index in order]
        starts = starts._replace(scores=starts.scores[:, order], anchors=anchors)
        return learn(usages, inventory, starts, self.metric, is_saved=False)

    def _with_candidates(
        self, usages: WordUsages, inventory: Inventory, rest: SavedSense, members: Rows
    ) -> Inventory:
        if not len(members):
            return inventory
        anchors = self.clusters(usages, members, None)
        parts = [
            replace(rest, number=number, name=f"{usages.word}.{number}")
            for number in (rest.number, *inventory.new_numbers(len(anchors) - 1))
        ]
        return inventory.divided(rest, parts, [usages.keys[places] for places in anchors])


def has_own_senses(snapshot: Snapshot, forms: Sequence[str]) -> bool:
    """Say whether a word has saved senses, or any of its usages a label or a tag."""
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    columns = snapshot.table(rows, ["sense", "tag"]).columns
    has_any = any(column.null_count < len(rows) for column in columns)
    return has_any or saved_inventory(snapshot, forms) is not None


def words_with_own_senses(snapshot: Snapshot, ignored: str | None = None) -> list[str]:
    """Return the words with saved senses, or with labels or tags that don't match `ignored`."""
    words = set(saved_forms(snapshot))
    for rows in snapshot.blocks() if snapshot.labelled or snapshot.tagged else ():
        for column in snapshot.table(rows, ["sense", "tag"], coded=["sense", "tag"]).columns:
            is_own = column.is_valid()
            if ignored:
                is_own = pc.invert(pc.match_substring_regex(column.cast("string"), ignored))
            marked = snapshot.vocabulary.words_at(rows[is_own.fill_null(False).to_numpy()])
            words.update(marked.unique().to_pylist())
    return sorted(words)


def _with_clusters(inventory: Inventory, usages: WordUsages, anchors: Sequence[Rows]) -> Inventory:
    """Return the inventory with a new sense for each group of anchors."""
    numbers = inventory.new_numbers(len(anchors))
    senses = [SavedSense(number=n, name=f"{usages.word}.{n}", source="cluster") for n in numbers]
    branches = (
        Branch(sense=number, anchors=tuple(usages.keys[places].tolist()))
        for number, places in zip(numbers, anchors, strict=True)
    )
    return replace(inventory, branches=(*inventory.branches, *branches)).with_senses(senses)


def _of_tags(usages: WordUsages, saved: Inventory) -> Inventory:
    """Return senses whose anchors are the tagged lines, as formats 1 to 3 have nothing else."""
    snapshot = usages.space.snapshot
    inventory = replace(saved, branches=())
    if usages.fields["tag"].null_count == len(usages):
        return inventory
    tags, tag_of_usage = distinct_rows(snapshot.table(usages.rows, _TAG_TEXTS))
    sizes = np.bincount(tag_of_usage)
    names, headwords, definitions = tags.to_pydict().values()
    rows = (row for row, name in enumerate(names) if name)
    branches = []
    for row in sorted(rows, key=lambda row: (-sizes[row], names[row])):
        name, headword, definition = names[row], headwords[row], definitions[row]
        sense = SavedSense(
            number=0, name=name, source="tag", headword=headword, definition=definition
        )
        if name == NONE_OF_THESE:
            sense = SavedSense(number=0, name=name, source="cluster", is_candidate=True)
        same = (own for own in inventory.senses if own.name == name)
        number = next((own.number for own in same if own.headword in (None, headword)), None)
        if number is None:
            (number,) = inventory.new_numbers(1)
            inventory = inventory.with_senses([replace(sense, number=number)])
        keys = usages.keys[tag_of_usage == row]
        branches.append(Branch(sense=number, anchors=tuple(keys.tolist())))
    return replace(inventory, branches=tuple(branches))
