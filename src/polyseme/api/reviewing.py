"""The calls with which a person teaches a word's senses, and names, merges and splits them."""

from collections.abc import Callable, Mapping, Sequence

from polyseme.api.handle import StoreHandle, reads
from polyseme.api.on_demand import OnDemand
from polyseme.api.senses import grouping_of, writing_senses
from polyseme.checks import Count, CountOrZero, checked_methods
from polyseme.errors import InputError, option
from polyseme.query.history.dating import Dating
from polyseme.query.senses import editing
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.review import list_senses, questions, review
from polyseme.query.senses.tagging import Tagger
from polyseme.query.words import find_word
from polyseme.results.senses import Review, WordSenseList
from polyseme.store.annotations import stage_senses
from polyseme.store.space import VectorSpace


@checked_methods
class Reviewing:
    """The methods of `View` that work on one word's senses."""

    _handle: StoreHandle
    name: str

    @reads
    def review(
        self, word: str, *, lines: Count = 10, earliest: bool = False, seed: CountOrZero = 0
    ) -> Review:
        """Choose the lines of a word whose senses it would help most to know.

        Answer with `Store.label`, by the name of one of the senses or of a new one. Every query
        then learns from the answers. Asking again after each answer gives the best questions.

        Args:
            word: The word, in all its forms.
            lines: How many lines to return.
            earliest: Ask instead about the line that dates each sense, and the doubtful ones
                before it. A label confirms a date, or moves it.
            seed: Fixes the random choices of the clustering, and of the estimate of accuracy.

        Returns:
            The lines, the most useful first, with the senses and how well they do by now.

        Raises:
            NotFoundError: If the store has no such word.

        Example:
            ```python
            line = view.review("uniform")[0]
            store.label({line.id: "clothing"})
            ```
        """
        demand = OnDemand(self._handle)
        found = self._senses(demand, word, seed=seed, early=earliest)
        asked = Dating(found, None).questions()[:lines] if earliest else questions(found, lines)
        return review(found, asked, seed)

    @reads
    def senses(self, word: str) -> WordSenseList:
        """List a word's senses, with any that have no usage.

        Args:
            word: The word, in all its forms.

        Returns:
            A row for each sense.

        Raises:
            NotFoundError: If the store has no such word.
        """
        return list_senses(self._senses(OnDemand(self._handle), word))

    def name_senses(
        self, word: str, names: Mapping[int | str, str], *, senses: Count | None = None
    ) -> WordSenseList:
        """Name some senses of a word, and save them all. No usage changes its sense.

        Saved senses keep their numbers and names when text is added. Labels and tags follow a new
        name, but no usage gets a label by it. Senses that you give one name become one.

        Args:
            word: The word, in all its forms.
            names: New names, by the senses' numbers or present names.
            senses: The number of clusters that `View.explain` was asked for, if any. Those then
                take the place of any saved senses.

        Returns:
            The senses as they are now.

        Raises:
            InputError: If a name is empty, or a sense is given twice.
            NotFoundError: If the store has no such word, or the word no such sense.

        Example:
            ```python
            view.name_senses("uniform", {1: "same", 2: "clothing"})
            ```
        """

        def edit(_: Grouping, found: WordSenses) -> editing.Edit:
            by_index = {found.index_of(old): name for old, name in names.items()}
            if len(by_index) < len(names):
                raise InputError("Two of the names are for one sense. Name each sense once.")
            return editing.renamed(found, by_index)

        return self._save(word, "name", edit, senses)

    def merge_senses(
        self, word: str, senses: Sequence[int | str], *, name: str | None = None
    ) -> WordSenseList:
        """Make some senses of a word one, and save them all.

        Args:
            word: The word, in all its forms.
            senses: Their numbers or names.
            name: The name of the whole. By default, that of the first.

        Returns:
            The senses as they are now.

        Raises:
            InputError: If fewer than two senses are given.
            NotFoundError: If the store has no such word, or the word no such sense.
        """

        def edit(_: Grouping, found: WordSenses) -> editing.Edit:
            indices = list(dict.fromkeys(map(found.index_of, senses)))
            if len(indices) < 2:
                raise InputError("Give two or more senses to merge.")
            return editing.merged(found, indices, name)

        return self._save(word, "merge", edit)

    def split_sense(self, word: str, sense: int | str, *, parts: Count = 2) -> WordSenseList:
        """Divide a sense of a word into clusters, and save all its senses.

        The parts get new numbers. The sense's labels stay, and count for any of the parts.

        Args:
            word: The word, in all its forms.
            sense: Its number or name.
            parts: How many clusters to make of it.

        Returns:
            The senses as they are now.

        Raises:
            InputError: If the sense has too few usages, or there are not two parts.
            NotFoundError: If the store has no such word, or the word no such sense.
        """
        if parts < 2:
            raise InputError(f"Ask for two or more parts with {option('parts')}.")

        def edit(grouping: Grouping, found: WordSenses) -> editing.Edit:
            return editing.split(grouping, found, found.index_of(sense), parts)

        return self._save(word, "split", edit)

    def _senses(
        self, demand: OnDemand, word: str, seed: int = 0, early: bool = False
    ) -> WordSenses:
        word, forms = self._encoded(demand, word)

        def grouping() -> Grouping:
            return grouping_of(VectorSpace(demand.snapshot, self.name), seed=seed)

        if early:
            demand.senses({word: forms}, grouping, None)
        return grouping().of_word(word, forms)

    def _encoded(self, demand: OnDemand, word: str) -> tuple[str, tuple[str, ...]]:
        VectorSpace(demand.snapshot, self.name).unmasked("a word's senses")
        word, forms = find_word(demand.snapshot, word, lemmatise=True)
        demand.words({word: forms}, clusters=True)
        return word, forms

    def _save(
        self,
        word: str,
        action: str,
        make_edit: Callable[[Grouping, WordSenses], editing.Edit],
        count: int | None = None,
    ) -> WordSenseList:
        """Change a word's senses, its labels and its tags in one commit."""
        demand = OnDemand(self._handle, must_write=True)
        word, forms = self._encoded(demand, word)
        with writing_senses(self._handle, demand) as (writer, snapshot):
            grouping = grouping_of(VectorSpace(snapshot, self.name), count=count)
            before = grouping.of_word(word, forms)
            edit = make_edit(grouping, before)
            stage_senses(writer, dict(sorted(edit.labels.items())))
            relabelled = snapshot.followed_by(writer.manifest).with_sample(snapshot.fair)
            found = editing.edited(grouping_of(VectorSpace(relabelled, self.name)), before, edit)
            tagger = Tagger(writer, {word: forms})
            tagger.add(found, found.inventory)
            writer.record("senses", word=word, edit=action)
            tagger.commit()
        return list_senses(found)
