"""Names for clusters, from the definitions that are nearest to them."""

from dataclasses import dataclass, replace

import numpy as np

from polyseme.query.backend import unit
from polyseme.query.senses.grouping import WordSenses
from polyseme.query.senses.meanings import Meanings
from polyseme.query.senses.naming import NamedSense
from polyseme.query.senses.tagging.fit import calibration_of
from polyseme.query.senses.tagging.stored_words import Lookup
from polyseme.readers.dictionary import Entry
from polyseme.types import LEAST_FIT, Vectors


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
        definitions = unit(self.meanings.place([entry.text for entry in entries]))
        nearest = [
            self._nearest(grouped, index, entries, definitions)
            if sense.source == "cluster"
            else None
            for index, sense in enumerate(grouped.senses)
        ]
        senses = [
            _named(sense, entry) if entry else sense
            for sense, entry in zip(grouped.senses, nearest, strict=True)
        ]
        return replace(grouped, senses=tuple(senses))

    def _nearest(
        self, grouped: WordSenses, index: int, entries: list[Entry], definitions: Vectors
    ) -> Entry | None:
        space = self.meanings.space
        places = grouped.typical_first(grouped.members(index))
        scores = definitions @ unit(space.vectors(grouped.usages.rows[places])).mean(axis=0)
        fits = calibration_of(space.snapshot.manifest.encoder).fit(scores.astype(np.float64))
        return entries[fits.argmax()] if fits.max() >= LEAST_FIT else None


def _named(sense: NamedSense, entry: Entry) -> NamedSense:
    name = f"{entry.sense} ({sense.name})"  # the number tells apart clusters of one definition
    return replace(sense, name=name, headword=entry.word, definition=entry.definition)
