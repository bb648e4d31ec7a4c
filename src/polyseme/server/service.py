"""The answers that both the JSON routes and the explorer give."""

import logging
from importlib import import_module
from pathlib import Path

from polyseme.api.arguments import as_wordnet
from polyseme.api.serving import first_usage
from polyseme.api.store import Store
from polyseme.errors import InputError, PolysemeError
from polyseme.results.discovery import Discovery
from polyseme.results.evidence import Concordance, Words
from polyseme.results.history import Explanation, Timeline
from polyseme.results.queries import Change, Neighbors, Senses
from polyseme.server.requests import (
    ChangeQuestion,
    DiscoverQuestion,
    ExplainQuestion,
    NeighborsQuestion,
    SenseQuestion,
    TimelineQuestion,
    UsagesQuestion,
    WordsQuestion,
)
from polyseme.types import NO_MODEL

log = logging.getLogger(__name__)


class Service:
    """A store's queries, each taking a request's question. `wordnet` is WordNet's folder."""

    def __init__(self, store: Store, wordnet: Path | None) -> None:
        self.store = store
        self._wordnet = wordnet

    def warm_up(self) -> None:
        """Load WordNet, matplotlib, the model and the default view's index before anyone waits."""
        info = self.store.info()
        as_wordnet(self._wordnet, info.language)
        import_module("polyseme.reports.charts.inline")
        try:
            usage = first_usage(self.store)
            if usage is not None:
                self.store.view().neighbors(id=usage.id, corpus=usage.corpus)
            if info.encoder.model != NO_MODEL:
                self.store.view().neighbors("A [word].")
        except PolysemeError as error:
            log.warning("Some queries will fail. %s", error)

    def neighbors(self, question: NeighborsQuestion) -> Neighbors:
        """Return the usages nearest to each [bracketed] target, or to each stored usage."""
        return self.store.view(question.view).neighbors(**question.arguments())

    def disambiguate(self, question: SenseQuestion) -> Senses:
        """Return the sense of each [bracketed] target."""
        view = self.store.view(question.view)
        return view.disambiguate(**question.arguments(), wordnet=self._wordnet)

    def change(self, question: ChangeQuestion) -> Change:
        """Rank the named words, or all, by their change between two periods."""
        view = self.store.view(question.view)
        if question.examples and not question.words:
            raise InputError("Name the words that you want examples of.")
        return view.change(**question.arguments())

    def discover(self, question: DiscoverQuestion) -> Discovery:
        """Return the words that gained or lost a sense."""
        return self.store.view(question.view).discover(**question.arguments())

    def timeline(self, question: TimelineQuestion) -> Timeline:
        """Return a word's change over time, and when it most likely changed."""
        return self.store.view(question.view).timeline(**question.arguments())

    def explain(self, question: ExplainQuestion) -> Explanation:
        """Return a word's senses, and their shares of each period."""
        return self.store.view(question.view).explain(**question.arguments())

    def usages(self, question: UsagesQuestion) -> Concordance:
        """Return a page of a word's lines."""
        return self.store.view(question.view).usages(**question.arguments())

    def words(self, question: WordsQuestion) -> Words:
        """Return a page of the vocabulary, with its frequencies."""
        return self.store.view(question.view).words(**question.arguments())
