"""The calls that choose senses, with the labels, the dictionary and the tower that each needs."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from polyseme.api.arguments import as_dictionary, as_wordnet
from polyseme.api.given_inputs import GivenDictionary
from polyseme.api.handle import StoreHandle, reads
from polyseme.api.on_demand import OnDemand, require_vectors
from polyseme.checks import (
    Count,
    CountOrZero,
    File,
    Files,
    Names,
    Texts,
    as_list,
    checked_methods,
    optional_list,
)
from polyseme.compress.methods import SMALL_AXES
from polyseme.compress.sense_axes import (
    bundled_axes,
    bundled_tower,
    clustering_space,
    has_bundled_tower,
)
from polyseme.errors import InputError, at_most_one, option
from polyseme.query.inputs import (
    encode_queries,
    queries_in_files,
    queries_in_sentences,
    queries_in_texts,
)
from polyseme.query.senses.definitions import Lookup, Meanings, space_in, views_in
from polyseme.query.senses.disambiguation import (
    Chooser,
    Knn,
    by_definition,
    by_first_sense,
    by_labels,
    by_saved_senses,
    choose_senses,
)
from polyseme.query.senses.grouping import Grouping, words_with_own_senses
from polyseme.query.senses.tagging import ClusterNamer, Definer, Tagger
from polyseme.query.subsets import find_scope
from polyseme.query.words import Forms, Lemmatiser, all_forms, known_forms, named_forms
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.results.queries import Sense, Senses
from polyseme.results.store import LabelResult, Tagging
from polyseme.store.annotations import rows_to_label, set_labels
from polyseme.store.inventories import saved_inventory, stage_inventories
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.writer import Writer, writing
from polyseme.types import NONE_OF_THESE, Classifier, Labels, Metric, PathLike, Vectors

log = logging.getLogger(__name__)

# How many labelled usages `disambiguate` shows for a sentence. For a file it shows none.
EVIDENCE_FOR_A_SENTENCE = 3
_SENSES_PER_BATCH = 20_000
_NUMBERED = re.compile(r"(.+)\.\d+")
_FROM_WORDNET = rf"%\d:|^{NONE_OF_THESE}$"


@checked_methods
class Disambiguation:
    """The method of `View` that chooses senses."""

    _handle: StoreHandle
    name: str

    @reads
    def disambiguate(
        self,
        sentence: Texts | None = None,
        *,
        texts: Texts | None = None,
        input: Files | None = None,
        word: str | None = None,
        pos: str | None = None,
        within: Names | None = None,
        k: Count = 5,
        metric: Metric = "cosine",
        classifier: Classifier | None = None,
        wordnet: File | None = None,
        dictionary: GivenDictionary | None = None,
        fallback: bool = True,
        evidence: CountOrZero | None = None,
    ) -> Senses:
        """Choose the sense of a word in context: by its saved senses or labels, or by definition.

        Give exactly one of `sentence`, `texts` and `input`.

        Args:
            sentence: A sentence with each target in square brackets, or several such sentences.
            texts: Running text without marks, or several texts. Each content word gets a sense.
            input: Files or folders, as `Store.index` reads them. Each usage in them gets a sense.
            word: The lemma of the sentence's target. Several marks then make one target with gaps.
            pos: The part of speech of the sentence's target, such as `NOUN`.
            within: Let only the labelled usages in this subset decide.
            k: How many of the nearest labelled usages vote.
            metric: The distance between two vectors.
            classifier: By default a word gets one of its saved senses, unless you give `dictionary`
                or `within`. Failing that, its labelled usages vote if it has any, and otherwise the
                dictionary's definitions and examples decide. `word` takes only that vote. `sense`
                takes the sense whose mean vector is nearest, which is better if you have only a
                few labelled usages. `definition` goes by definitions alone. Those are compared by
                cosine in the bundled sense axes, so a view of other axes gives way to `full`.
            wordnet: WordNet's folder or zip file, for definitions, lemmas and first senses. By
                default an English store looks in the usual places.
            dictionary: As for `Store.tag`, whose definitions take the place of WordNet's.
            fallback: Give a sense to a word that has no labelled usages too. With `word`, `sense`
                or a model that has no definition tower, that is WordNet's first sense.
            evidence: How many of the nearest usages of each chosen sense to return. The default
                is 3 for a sentence, and otherwise 0.

        Returns:
            A sense for each target, in the order of the input.

        Raises:
            InputError: If there are neither labelled usages nor definitions, the input has no
                target, or the arguments don't go together.
            ModelError: If the store's model can't be loaded, or can't compare with definitions.

        Example:
            ```python
            answer = view.disambiguate("The [banks] shut.")[0]
            print(answer.sense, answer.gloss)
            ```
        """
        if sum(given is not None for given in (sentence, texts, input)) != 1:
            raise InputError(
                f"Give either a sentence with a [target], {option('texts')} without marks, or an "
                "input file."
            )
        if sentence is None and (word or pos):
            raise InputError("word and pos describe a sentence. In a file they are columns.")
        if within and classifier == "definition":
            raise InputError(f"Definitions need no labelled usages. Leave out {option('within')}.")
        if classifier is None and not fallback:
            classifier = "word"
        check_classifier(classifier, dictionary, metric)
        if evidence is None:
            evidence = EVIDENCE_FOR_A_SENTENCE if sentence else 0

        handle = self._handle
        demand = OnDemand(handle)
        if classifier != "definition":
            demand.labelled()
        snapshot = demand.snapshot
        language = snapshot.manifest.language
        space = VectorSpace(snapshot, self.name)
        opened = as_wordnet(wordnet, language)
        lookup = None
        if _goes_by_definition(snapshot, classifier, dictionary, wordnet, opened):
            lookup = _open_lookup(dictionary, wordnet, language)

        choosers: list[Chooser] = []
        scope = find_scope(snapshot, as_list(within))
        knn = Knn(classifier or "word", k, metric, space.masks)
        is_narrowed = classifier or dictionary is not None or within or space.masks is not None
        if snapshot.manifest.senses and not is_narrowed:
            choosers.append(partial(by_saved_senses, grouping_of(space, metric), knn, evidence))
        if snapshot.labelled and classifier != "definition":
            table = lookup.dictionary if lookup and dictionary else None
            choosers.append(partial(by_labels, space, knn, scope, evidence, opened, table))
        if lookup:
            meanings = find_meanings(handle, snapshot, self.name)
            meanings = replace(meanings, encode=handle.encode_definitions)
            if not choosers:
                space = meanings.space
                metric = "cosine"
            choosers.append(partial(by_definition, meanings, lookup, examples=classifier is None))
        elif opened and fallback:
            choosers.append(partial(by_first_sense, opened, language))

        if sentence is not None:
            queries = queries_in_sentences(as_list(sentence), word, pos, language)
        elif texts is not None:
            queries = queries_in_texts(as_list(texts), language)
        else:
            queries = queries_in_files(as_list(input), language)
        rows: list[Sense] = []
        while batch := list(islice(queries, _SENSES_PER_BATCH)):
            rows += choose_senses(batch, encode_queries(handle.encode, snapshot, batch), choosers)
        return Senses(view=space.spec.name, metric=metric, rows=tuple(rows))


def tag_usages(
    handle: StoreHandle,
    words: Names | None,
    dictionary: GivenDictionary | None,
    wordnet: PathLike | None,
    min_fit: float | None,
) -> Tagging:
    """Give each usage its likeliest sense: of the dictionary's, or else of those that it has."""
    at_most_one(dictionary=dictionary, wordnet=wordnet)
    named = optional_list(words)
    demand = OnDemand(handle, must_write=True)
    manifest = demand.snapshot.manifest
    wanted = named_forms(demand.snapshot, named, lemmatise=True)[0] if named else None
    own: Forms = {}
    if dictionary is None and wordnet is None:
        own = _words_with_own_senses(demand.snapshot, wanted)
    lookup = None
    if not own or len(own) < len(wanted or ()):
        find_meanings(handle, demand.snapshot)  # which may refuse, before anything is encoded
        lookup = _open_lookup(dictionary, wordnet, manifest.language)
    if lookup and named:
        named += [word.replace("_", " ") for word in named]
        wanted = known_forms(demand.snapshot, named, lemmatise=True)
    elif lookup and lookup.dictionary.is_small:
        headwords = lookup.dictionary.words()
        sought = [word.replace("_", " ") for word in headwords if not word.isalpha()]
        if not (manifest.is_encoded or manifest.is_selective):  # which leave out only phrases
            sought += headwords
        demand.lines(known_forms(demand.snapshot, sought, lemmatise=True))
    demand.lines(wanted or own)
    demand.words(own, clusters=True)

    with writing_senses(handle, demand) as (writer, snapshot):
        require_vectors(snapshot, "to tag")
        if named:
            wanted = known_forms(snapshot, named, lemmatise=True)
        tagger = Tagger(writer, wanted or (all_forms(snapshot, lemmatise=True) if lookup else own))
        tagger.refresh(grouping_of(VectorSpace(snapshot)), own, min_fit, handle.progress)
        if lookup:
            meanings = replace(find_meanings(handle, snapshot), space=sense_axes(snapshot))
            definer = Definer(grouping_of(meanings.space), meanings, lookup, tagger.waiting)
            definer.tag(tagger, min_fit, handle.progress, is_named=bool(named))
        source = "a table in memory" if dictionary else "WordNet"
        source = dictionary.name if isinstance(dictionary, Path) else source
        writer.record("tag", dictionary=lookup and source, min_fit=min_fit)
        tagger.commit()
        return tagger.result()


def label_usages(handle: StoreHandle, labels: Labels, corpus: str | None) -> LabelResult:
    """Set labels. A cluster that one names, such as `wire.2`, is saved, so that it stays that."""
    demand = OnDemand(handle, must_write=True)
    demand.ids([name for _, name in labels])
    unsaved: Forms = {}
    for match in filter(None, (_NUMBERED.fullmatch(label or "") for label in set(labels.values()))):
        for word, forms in known_forms(demand.snapshot, [match[1]], lemmatise=True).items():
            saved = saved_inventory(demand.snapshot, forms)
            if not (saved and saved.meant_by(match[0])):
                unsaved[word] = forms
    demand.words(unsaved, clusters=True)

    with writing_senses(handle, demand) as (writer, snapshot):
        senses = rows_to_label(snapshot, labels, corpus)
        given = defaultdict[str, set[str | None]](set)
        if unsaved or snapshot.manifest.senses:
            stored = snapshot.vocabulary.words_at(np.array(list(senses), np.int64)).to_pylist()
            for form, label in zip(stored, senses.values(), strict=True):
                given[form].add(label)
        inventories = []
        for word, forms in known_forms(snapshot, list(given), lemmatise=True).items():
            saved = saved_inventory(snapshot, forms)
            if word in unsaved and not snapshot.manifest.view().masks:
                saved = grouping_of(VectorSpace(snapshot)).of_word(word, forms).inventory
            if saved:  # in which a new sense gets its lasting number
                names = {label for form in forms for label in given[form] if label}
                inventories.append(replace(saved.with_labels(names), held=()))
        stage_inventories(writer, inventories)
        return set_labels(writer, senses)


def clear_tags(handle: StoreHandle, words: Names | None) -> int:
    """Forget the tags and saved senses of `words`, or of all, and count the tags."""
    with writing(handle.root) as writer:
        snapshot = writer.snapshot()
        named = optional_list(words)
        wanted = named_forms(snapshot, named, True)[0] if named else all_forms(snapshot, False)
        tagger = Tagger(writer, wanted)
        tagger.clear([form for forms in wanted.values() for form in forms])
        tagger.commit()
        return snapshot.tagged - writer.snapshot().tagged


@contextmanager
def writing_senses(handle: StoreHandle, demand: OnDemand) -> Iterator[tuple[Writer, Snapshot]]:
    """Hold the lock, and yield the writer with the snapshot that a query has got ready."""
    with writing(handle.root) as writer:
        snapshot = demand.snapshot
        if snapshot.manifest.generation != writer.manifest.generation:
            snapshot = handle.snapshot()  # so that its rows are the writer's
        yield writer, snapshot


def grouping_of(
    space: VectorSpace,
    metric: Metric = "cosine",
    seed: int = 0,
    count: int | None = None,
    clusters_only: bool = False,
) -> Grouping:
    """Return the way to words' senses in a view."""
    axes = partial(sense_axes, space.snapshot)
    return Grouping(clustering_space(space), axes, metric, seed, count, clusters_only)


def sense_axes(snapshot: Snapshot) -> VectorSpace:
    """Return the vectors that saved definitions are compared with, whichever view is asked."""
    axes = snapshot.memoised("axes of the tower", partial(bundled_axes, snapshot.manifest.encoder))
    small = [view.name for view in views_in(axes, snapshot) if view.axes == SMALL_AXES]
    name = space_in(axes, snapshot, next(iter(small), None)).spec.name
    return clustering_space(VectorSpace(snapshot, name))


def _words_with_own_senses(snapshot: Snapshot, wanted: Forms | None) -> Forms:
    """Return the words that `tag` needs no dictionary for.

    Those have saved senses, labels or tags. Where WordNet is at hand, its keys don't count.
    """
    has_wordnet = as_wordnet(None, snapshot.manifest.language)
    saved = set(words_with_own_senses(snapshot, _FROM_WORDNET if has_wordnet else None))
    words = wanted or (all_forms(snapshot, lemmatise=True) if saved else {})
    return {word: forms for word, forms in words.items() if saved.intersection(forms)}


def find_namer(
    handle: StoreHandle,
    snapshot: Snapshot,
    dictionary: GivenDictionary | None,
    wordnet: PathLike | None,
) -> ClusterNamer | None:
    """Return what names clusters by their nearest definitions, if a dictionary was given."""
    at_most_one(dictionary=dictionary, wordnet=wordnet)
    if dictionary is None and wordnet is None:
        return None
    meanings = find_meanings(handle, snapshot)
    return ClusterNamer(_open_lookup(dictionary, wordnet, snapshot.manifest.language), meanings)


def find_meanings(handle: StoreHandle, snapshot: Snapshot, view: str | None = None) -> Meanings:
    """Return what compares definitions with the store's usages, in `view` if that can serve.

    Raises:
        ModelError: If the store's encoder has no definition tower.
        InputError: If the store keeps neither full vectors nor the tower's axes.
    """
    encoder = snapshot.manifest.encoder
    tower = snapshot.memoised("definition tower", partial(bundled_tower, encoder))
    axes = snapshot.memoised("axes of the tower", partial(bundled_axes, encoder))
    placed: dict[str, Vectors] = snapshot.memoised("placed definitions", dict)
    return Meanings(space_in(axes, snapshot, view), tower, handle.encode, placed)


def check_classifier(
    classifier: Classifier | None, dictionary: GivenDictionary | None, metric: Metric | None
) -> None:
    """Refuse a dictionary or a metric that the classifier can't use."""
    if classifier in ("word", "sense") and dictionary is not None:
        raise InputError(f"A dictionary needs {option('classifier', 'definition')}.")
    if classifier == "definition":
        require_cosine(metric)


def require_cosine(metric: Metric | None) -> None:
    """Refuse another metric for a comparison with definitions."""
    if metric == "euclidean":
        raise InputError(f"Definitions are compared by cosine. Leave out {option('metric')}.")


def _open_lookup(
    dictionary: GivenDictionary | None, wordnet: PathLike | None, language: str
) -> Lookup:
    # A table's words are looked up alike whether or not this machine has WordNet.
    opened = as_wordnet(wordnet, language) if dictionary is None else None
    return Lookup(as_dictionary(dictionary, opened, language), Lemmatiser(language, opened))


def _goes_by_definition(
    snapshot: Snapshot,
    classifier: Classifier | None,
    dictionary: GivenDictionary | None,
    wordnet: PathLike | None,
    opened: WordNet | None,
) -> bool:
    """Say whether definitions decide for any word, and refuse a call in which nothing could."""
    if classifier == "definition" or dictionary is not None:
        return True
    if classifier is not None:
        if not snapshot.labelled and wordnet is None:
            raise InputError(
                "The store has no labelled usages. Index some with a `sense`, set senses with "
                f"`polyseme label`, or choose by definition: {option('classifier', 'definition')}."
            )
        return False
    if opened and snapshot.memoised("meets definitions", partial(_meets_definitions, snapshot)):
        return True
    if not (snapshot.labelled or snapshot.manifest.senses):
        if not opened:
            raise _nothing_to_choose_by(snapshot.manifest.language)
        log.warning(
            "The store has no labelled usages and can't compare with definitions, so each word "
            "gets WordNet's first sense. %s says why.",
            option("classifier", "definition"),
        )
    return False


def _meets_definitions(snapshot: Snapshot) -> bool:
    """Say whether `find_meanings` would find a tower, and a view in its axes."""
    encoder = snapshot.manifest.encoder
    return has_bundled_tower(encoder) and bool(views_in(bundled_axes(encoder), snapshot))


def _nothing_to_choose_by(language: str) -> InputError:
    message = (
        "The store has no labelled usages, and there are no definitions to choose from. Give "
        f"{option('dictionary')}, a table with word and definition, or set senses with "
        "`polyseme label`."
    )
    if language == "en":
        message += (
            " Or install WordNet: `pip install nltk`, then `python -m nltk.downloader wordnet`. "
            f"{option('wordnet')} names one in another place."
        )
    return InputError(message)
