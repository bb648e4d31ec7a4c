"""The work behind the methods of `View`. Each function takes the name of the view."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from polyseme.api.arguments import as_dictionary, as_wordnet
from polyseme.api.handle import StoreHandle, reads, restarts
from polyseme.api.inputs import QueryReader, encode_queries, encode_targets, search_batches
from polyseme.api.options import (
    ChangeOptions,
    DisambiguateOptions,
    NeighborsOptions,
)
from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.encoder.base import Encoded
from polyseme.errors import InputError, option
from polyseme.query.change.control import Control
from polyseme.query.change.scan import Scan
from polyseme.query.gpu import searching_on
from polyseme.query.neighbors import Search
from polyseme.query.senses.definitions import lies_in
from polyseme.query.senses.disambiguation import DefinitionClassifier, Knn, Query, disambiguate
from polyseme.query.subsets import find_periods, find_scope, find_within
from polyseme.readers.dictionaries.table import Dictionary
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.results.queries import Change, Neighbor, Neighbors, Sense, Senses
from polyseme.runtime.executor import connect
from polyseme.store.axes import Axes
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace, export_view

_SENSES_PER_BATCH = 20_000

_DecideSenses = Callable[[Sequence[Query], Encoded], list[Sense]]


@reads
def find_neighbors(handle: StoreHandle, view: str, options: NeighborsOptions) -> Neighbors:
    """Return the nearest usages of each sentence, vector, stored usage, or usage in a file."""
    snapshot = handle.snapshot()
    space = VectorSpace(snapshot, view).unmasked("a search for neighbours")
    word = None if options.word is None else _stored_word(snapshot, options.word)
    search = Search(
        space=space,
        metric=options.metric,
        progress=handle.progress,
        word=word,
        within=find_within(snapshot, options.within),
        exact=options.exact,
        rerank_by=VectorSpace(snapshot, FULL) if options.rerank else None,
    )
    rows: list[Neighbor] = []
    for batch in search_batches(handle, space, options):
        rows += search.neighbors(batch, options.k)
    return Neighbors(
        rows=tuple(rows),
        view=view,
        metric=options.metric,
        word=word,
        exact=search.is_exact,
        reranked=options.rerank,
        roughly_dated=search.count_roughly_dated(),
    )


@reads
def choose_senses(handle: StoreHandle, view: str, options: DisambiguateOptions) -> Senses:
    """Return the sense of each target of the sentences, or of each usage in a file."""
    snapshot = handle.snapshot()
    space = VectorSpace(snapshot, view)
    wordnet = as_wordnet(options.wordnet, snapshot.manifest.language)
    if options.classifier == "definition":
        dictionary = as_dictionary(options.dictionary, wordnet, snapshot.manifest.language)
        space, decide = _by_definition(handle, space, dictionary)
    else:
        decide = _by_labels(space, options, wordnet)
    has_own_dictionary = options.dictionary is not None
    reader = QueryReader(snapshot.manifest.language, wordnet, beyond_wordnet=has_own_dictionary)
    if options.input is None:
        queries = reader.sentences(options.sentence or [], options.word, options.pos)
    else:
        queries = reader.files(options.input)

    rows: list[Sense] = []
    while batch := list(islice(queries, _SENSES_PER_BATCH)):
        rows += decide(batch, encode_queries(handle, snapshot, batch))
    return Senses(view=space.spec.name, metric=options.metric, rows=tuple(rows))


def _by_labels(
    space: VectorSpace, options: DisambiguateOptions, wordnet: WordNet | None
) -> _DecideSenses:
    if not space.snapshot.labelled and options.wordnet is None:
        raise InputError(
            "The store has no labelled usages. Index some with a `sense`, set senses with "
            f"`polyseme label`, or give {option('wordnet')} or {option('dictionary')} with "
            f"{option('classifier', 'definition')}."
        )
    return partial(
        disambiguate,
        space,
        knn=Knn(options.classifier, options.k, options.metric, space.masks),
        wordnet=wordnet,
        fallback=options.fallback,
        evidence=options.evidence_count,
        within=find_scope(space.snapshot, options.within),
    )


def _by_definition(
    handle: StoreHandle, space: VectorSpace, dictionary: Dictionary
) -> tuple[VectorSpace, _DecideSenses]:
    """Return the space in which usages meet definitions, and the way to decide there."""
    snapshot = space.snapshot
    tower = bundled_tower(snapshot.manifest.encoder)
    axes = bundled_axes(snapshot.manifest.encoder)
    if not lies_in(axes, snapshot, space.spec):
        space = VectorSpace(snapshot, FULL)
    classifier = DefinitionClassifier(dictionary, axes, tower, partial(encode_targets, handle))
    return space, partial(classifier.disambiguate, space)


@restarts
def rank_change(handle: StoreHandle, view: str, options: ChangeOptions) -> Change:
    """Return the words in the order of their change between two periods."""
    # Another cluster's workers look for GPUs of their own, so this machine needs none.
    with searching_on("cpu" if options.scheduler else handle.device):
        snapshot = handle.snapshot()
        within = find_scope(snapshot, options.within)
        scan = Scan(
            space=VectorSpace(snapshot, view).unmasked("change scores"),
            periods=find_periods(snapshot, options.between, within),
            control=Control.named(snapshot, options.control),
            metric=options.metric,
            measure=options.measure,
            examples=options.examples,
            test=options.test,
            permute=options.permute,
            seed=options.seed,
            device=handle.device,
        )
        with connect(handle.root, options.workers, options.scheduler) as executor:
            rows, left_out, _ = scan.run(
                options.words, options.min_count, options.lemmatise, executor, handle.progress
            )
    return Change(
        view=view,
        metric=options.metric,
        measure=options.measure,
        between=options.between,
        rows=tuple(rows),
        subset=within.name if within else None,
        control=options.control,
        roughly_dated=left_out.roughly_dated,
        uncompared=left_out.uncompared,
        uncompared_words=left_out.uncompared_words,
    )


@reads
def export_usages(handle: StoreHandle, view: str, path: Path) -> int:
    """Write the usages and their vectors, and return their number."""
    space = VectorSpace(handle.snapshot(), view).unmasked("an export")
    return export_view(space, path)


@reads
def export_sense_axes(handle: StoreHandle, view: str, path: Path) -> None:
    """Write the view's sense axes."""
    snapshot = handle.snapshot()
    Axes.of_view(snapshot, snapshot.manifest.view(view)).save(path)


def _stored_word(snapshot: Snapshot, word: str) -> str:
    """Return the word as the store spells it."""
    stored = snapshot.vocabulary.find(word)
    if stored is None:
        raise snapshot.vocabulary.unknown([word])
    return stored
