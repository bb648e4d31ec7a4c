"""The store: where every use of Polyseme starts."""

import dataclasses
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from polyseme.api.arguments import as_dialect, as_language
from polyseme.api.evaluation import Evaluations
from polyseme.api.given_inputs import GivenDictionary, as_labels, as_targets, opened_inputs
from polyseme.api.handle import LeftOpen, StoreHandle, restarts
from polyseme.api.senses import clear_tags, label_usages, tag_usages
from polyseme.api.view import View
from polyseme.checks import (
    Count,
    CountOrZero,
    File,
    Location,
    Name,
    Names,
    Share,
    Texts,
    as_list,
    checked,
    checked_methods,
    optional_list,
    optional_path,
)
from polyseme.compress.methods import SMALL, AnyMethod, SmallMethod
from polyseme.compress.views import default_method, first_views, make_view
from polyseme.encoder.spec import Choices, Layers, confirm_spec, new_spec
from polyseme.errors import InputError, at_most_one, option
from polyseme.query.indices import MOST_AXES, shards_of
from polyseme.query.inputs import encode_sentences
from polyseme.query.strata import Strata
from polyseme.query.subsets import Subset, find_scope, passages_in
from polyseme.query.words import lemmas_of
from polyseme.readers.metadata import read_metadata_table
from polyseme.readers.selection import Selection
from polyseme.results.store import (
    AnnotateResult,
    EncodeResult,
    IndexResult,
    Info,
    LabelResult,
    Removal,
    Tagging,
    Verification,
)
from polyseme.runtime.executor import connect
from polyseme.store import segments
from polyseme.store.counts import Catalogue
from polyseme.store.describing import describe_store
from polyseme.store.manifest import Draw
from polyseme.store.removal import removal_of, remove_passages, remove_text
from polyseme.store.repair import repair, verify
from polyseme.store.segments import compact
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.vectors import as_stored
from polyseme.store.writer import Rehearsal, create_store, is_vacant, writing
from polyseme.types import (
    DEFAULT_LANGUAGE,
    Brackets,
    Combine,
    DateOrder,
    Device,
    Mask,
    Metric,
    PathLike,
    Pooling,
    Precision,
    Vectors,
)

if TYPE_CHECKING:
    from pandas import DataFrame
    from pyarrow import Table


@checked_methods
class Store(Evaluations):
    """A folder that holds documents, and vectors for the usages of their words.

    A usage is one occurrence of a word in its sentence. Get a store from `Store.create` or
    `Store.open`, fill it with `index`, and query it through a `view`.

    One process writes to a store at a time, while any number may read. A method that would write
    raises a `StoreError` if another process holds the store.

    Example:
        ```python
        store = Store.create("letters.polyseme")
        store.index("letters/")
        store.view().discover()
        ```
    """

    @checked
    def __init__(self, path: File, *, device: Device = "auto", progress: bool = True) -> None:
        self._handle = StoreHandle(Path(path).absolute(), device, progress)
        self._handle.snapshot()  # refuses a folder that is no store

    def __repr__(self) -> str:
        return f"<Store {self.path}>"

    @classmethod
    def open(cls, path: File, *, device: Device = "auto", progress: bool = True) -> Self:
        """Open an existing store.

        Args:
            path: The store's folder.
            device: Where to encode and search. `cuda` is an NVIDIA graphics card, and `auto` takes
                one if it can.
            progress: Whether to report the progress of long work on standard error.

        Returns:
            The store.

        Raises:
            StoreError: If there is no store at `path`, or a newer Polyseme wrote it.
        """
        return cls(path, device=device, progress=progress)

    @classmethod
    def create(
        cls,
        path: File,
        *,
        model: Location | None = None,
        layers: Layers | None = None,
        combine: Combine | None = None,
        precision: Precision | None = None,
        pooling: Pooling | None = None,
        language: str | None = None,
        exist_ok: bool = False,
        device: Device = "auto",
        progress: bool = True,
    ) -> Self:
        """Make an empty store, and fix the encoder that gives its usages their vectors.

        If the encoder comes with sense axes, as the tuned models do, the store also gets the view
        `sense32-int8`, of 32 bytes a vector, which queries use.

        Args:
            path: A folder that is empty or does not exist yet.
            model: A tuned model: `"polyseme:fast"`, `"polyseme:accurate"` or `"polyseme:large"`. Or
                a Hugging Face model as `NAME`, `NAME@REVISION` or a folder, or ELMo or Flair files.
                The default is `fast` for English and `accurate` for other languages, unless the
                first file that you index brings its own vectors. `"none"` is for such vectors.
            layers: The model's layers to use, such as `8`, `"9-12"` or `[1, 12]`. Layer 0 is the
                embeddings. The default is a tuned model's own, layer 10 of XLM-R base, and else the
                last four. A tuned model suits only its own, so with other layers, `concat` or
                `marker` the default model is plain BERT base, or XLM-R base outside English.
            combine: Whether several layers are averaged (`mean`, the default) or concatenated.
            precision: The arithmetic that the model runs in. By default it is the fastest that
                suits the machine and the model.
            pooling: `span` averages the target's word pieces. `marker` puts markers around the
                target and averages the whole sentence, and is the default only for models that
                were trained so, such as XL-LEXEME.
            language: A code such as `de`. It chooses the default model or a tuned one's version,
                and how sentences are split and words lemmatised. The default is the `language` of
                the first call of `index`, or else English.
            exist_ok: Open the store if there is one, provided that its encoder agrees with the
                settings that you give.
            device: Where to encode and search, as for `Store.open`.
            progress: Whether to report the progress of long work on standard error.

        Returns:
            The store.

        Raises:
            InputError: If a setting is not valid, or the model has no such layer.
            ModelError: If the model can't be found, or an existing store has another encoder.
            StoreError: If `path` is in use, unless by a store that `exist_ok` allows.

        Example:
            ```python
            store = Store.create("briefe.polyseme", language="de")
            ```
        """
        root = Path(path)
        choices = Choices(
            None if model is None else str(model), layers, combine, precision, pooling
        )
        code = as_language(language or DEFAULT_LANGUAGE)
        is_new = not exist_ok or is_vacant(root)
        if is_new:
            create_store(root, new_spec(code, choices), code)
            with writing(root) as writer:
                writer.stage(views=first_views(root, writer.manifest.encoder))
                if writer.has_staged_changes:
                    writer.commit()
        store = cls(root, device=device, progress=progress)
        handle = store._handle
        handle.choose(confirm_spec(handle.snapshot().manifest.encoder, choices))
        if is_new:
            handle.left_open = LeftOpen(choices, code if language else None)
        return store

    @property
    def path(self) -> Path:
        """The store's folder."""
        return self._handle.root

    @restarts
    def info(self) -> Info:
        """Describe the store.

        Returns:
            Its counts, its encoder, its views and how it was made.
        """
        return describe_store(self._handle.snapshot())

    def index(
        self,
        *inputs: "PathLike | DataFrame | Table | Iterable[PathLike] | Iterable[Mapping[str, Any]]",
        corpus: str | None = None,
        targets: File | Texts | None = None,
        max_per_word: Count | None = None,
        seed: CountOrZero = 0,
        language: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        brackets: Brackets = "auto",
        encoding: str | None = None,
        strict: bool = False,
        replace: bool = False,
        small: bool | SmallMethod | None = False,
        workers: Count | None = None,
        scheduler: str | None = None,
        metadata: File | None = None,
        date_pattern: str | None = None,
        sample: Count | None = None,
        top: Count | None = None,
        strata: Name | None = None,
        text_only: bool = False,
        sync: bool = False,
        dry_run: bool = False,
    ) -> IndexResult:
        """Store the text of files or tables, and then give its usages their vectors in every view.

        A document that the store has is known again wherever its file is, and nothing is encoded
        twice. So the same call resumes a run that was interrupted.

        Args:
            *inputs: Files or folders of raw text, tables of usages, or annotated corpora, here or
                at a URL. A table of pandas, Arrow or Polars, or a list of dicts, is read as a table
                of usages, and a list of sentences as its column `text`. A string by itself is
                always a path or a URL. Another store gives its documents, labels and metadata, and
                the same usages are encoded as there.
            corpus: The name for these usages. By default it is a table's `corpus` column, or else
                `main`.
            targets: The words to encode, as a file or a list of lines such as `bank`, `new york` or
                `go: goes, went`. By default every word is encoded.
            max_per_word: Encode at most this many usages of each word in each corpus and grouping,
                or in each year where there is no grouping.
            seed: Fixes the random sample that `max_per_word` or `sample` takes.
            language: The code of the inputs' language, if it is not the store's.
            columns: A table's own names for the fields of a usage, such as `{"text": "Quote"}`.
            date_order: Whether the day (`dmy`) or the month (`mdy`) comes first in dates such as
                3/4/1850. Without it, a usage with such a date is skipped.
            brackets: Whether square brackets in a table mark the `target`, or belong to the
                `text`. `auto` judges by the first rows.
            encoding: The inputs' character encoding, such as `cp1251` or `gbk`. By default it is
                detected, and a file is refused if that is in doubt.
            strict: Stop at the first bad record. Otherwise it is skipped and reported.
            replace: Take the new versions of documents that have changed. Unchanged sentences keep
                their ids, vectors, labels and tags. The labels of the others are set aside.
            small: Make a new store keep only its 32-byte view, and never the full vectors. Give
                `SenseAxes` or `PCA` for other axes. PCA is fitted on a first sample, and stands in
                for sense axes if the encoder comes with none.
            workers: Start a local Dask cluster of this many processes. A script then needs the
                guard `if __name__ == "__main__":`.
            scheduler: The address of a running Dask cluster to use instead.
            metadata: A table with a row for each file or document, whose columns the usages get.
                `columns` can name those that hold the `date` and the `grouping`.
            date_pattern: Where a file's name has its date, such as `*_%Y%m%d*`, or `none`.
            sample: Encode at most this many usages of each word in each stratum. Unlike with
                `max_per_word`, all words are drawn from the same few sentences, which is faster.
            top: Encode only this many of the commonest words.
            strata: Divide a sample by spans of years (`"10"`), by ranges of dates
                (`"1840..1869,1895..1920"`) or by a column. Text in none of them is only stored.
                By default it is divided as for `max_per_word`.
            text_only: Store the text and encode nothing. Queries then encode what they need.
            sync: Remove the documents whose files have gone from the inputs' folders.
            dry_run: Read the inputs, say what indexing them would take, and write nothing.

        Returns:
            What was read, how many usages were added, and what was skipped and why.

        Raises:
            InputError: If a file that you named can't be read, every record was skipped, a
                document has changed and `replace` is not set or it would lose most of its text, a
                text could be a reprint or a correction, or strings could be paths or sentences.
            ModelError: If the store's model can't be loaded.

        Example:
            ```python
            store.index("quotes.xlsx", corpus="letters", columns={"text": "Quote"})
            ```
        """
        # Queries start sooner without the indexer.
        from polyseme.api.indexing import Run, index_inputs
        from polyseme.indexer.choosing import Choice

        at_most_one(workers=workers, scheduler=scheduler)
        at_most_one(sample=sample, max_per_word=max_per_word)
        limits = {"targets": targets, "top": top, "sample": sample, "max_per_word": max_per_word}
        for name, value in limits.items():
            at_most_one(text_only=text_only or None, **{name: value})
        draw = _draw(sample or max_per_word, strata, seed, by_sentence=max_per_word is None)
        if corpus is not None and not (corpus.strip() and corpus.isprintable()):
            raise InputError(f"{corpus!r} can't name a corpus. Use visible characters.")

        handle = self._handle
        language = language or handle.snapshot().manifest.language
        dialect = as_dialect(language, columns, encoding, date_order, brackets, date_pattern)
        selection = Selection(
            dialect=dialect, corpus=corpus, targets=as_targets(targets, dialect.language)
        )
        with opened_inputs(inputs, handle.progress) as opened:
            return index_inputs(
                handle,
                opened,
                selection,
                None if text_only else Choice(top=top, draw=draw),
                Run(workers, scheduler, dry_run),
                metadata=optional_path(metadata),
                targets=optional_path(targets) if isinstance(targets, str | os.PathLike) else None,
                small=SMALL if small is True else (small or None),
                strict=strict,
                may_replace=replace,
                sync=sync,
            )

    def encode_words(
        self,
        words: Names | None = None,
        *,
        within: Names | None = None,
        top: Count | None = None,
        sample: Count | None = None,
        strata: Name | None = None,
        lemmatise: bool = True,
        workers: Count | None = None,
        scheduler: str | None = None,
        dry_run: bool = False,
    ) -> EncodeResult:
        """Give usages of the stored text their vectors, as `polyseme encode` does.

        Usages that have a vector already are passed over, so the same call resumes a run that was
        interrupted.

        Args:
            words: The words or phrases. By default, every word.
            within: Encode only the usages in this subset. Of several, a usage must lie in all.
            top: Encode only this many of the commonest words.
            sample: Encode at most this many usages of each word in each stratum.
            strata: How to divide a sample, as for `index`.
            lemmatise: Encode all forms of each word's lemma.
            workers: Start a local Dask cluster of this many processes for the work.
            scheduler: The address of a running Dask cluster to use instead.
            dry_run: Say what it would take, and write nothing.

        Returns:
            How many usages were encoded.

        Raises:
            InputError: If the store has no text, or no model.
            NotFoundError: If the text has none of the `words`, or no such subset.
            ModelError: If the store's model can't be loaded.

        Example:
            ```python
            store.encode_words("bank", within="1850..1899")
            ```
        """
        from polyseme.api.indexing import Run, encode_stored

        at_most_one(workers=workers, scheduler=scheduler)
        draw = _draw(sample, strata, seed=0, by_sentence=True)
        run = Run(workers, scheduler, dry_run)
        return encode_stored(
            self._handle, optional_list(words), as_list(within), lemmatise, top, draw, run
        )

    @restarts
    def encode(self, sentences: Texts) -> Vectors:
        """Give sentences their full vectors, without storing them.

        Args:
            sentences: One sentence or several, each with its target in square brackets. Several
                marks in a sentence make one target with gaps.

        Returns:
            An array with a row for each sentence, rounded as the store would hold it.

        Raises:
            InputError: If a sentence marks no word.
            ModelError: If the store's model can't be loaded.

        Example:
            ```python
            river, money = store.encode(["The river [bank] gave way.", "The [bank] shut."])
            ```
        """
        handle = self._handle
        return as_stored(encode_sentences(handle.encode, handle.snapshot(), as_list(sentences)))

    def annotate(
        self,
        table: File,
        *,
        corpus: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        encoding: str | None = None,
    ) -> AnnotateResult:
        """Add or correct the dates, groupings and metadata of documents, without encoding again.

        Args:
            table: A file with a row for each file or document. The column that names those is
                found by itself. An empty cell leaves the stored value as it is.
            corpus: The corpus that the table is about, if several have files of its names.
            columns: The table's own names for `date` and `grouping`, and for its key: `file` or
                `document`.
            date_order: As for `index`.
            encoding: As for `index`.

        Returns:
            What was matched, and how many usages changed.

        Raises:
            InputError: If the table can't be read, or none of its columns names a stored file or
                document.

        Example:
            ```python
            store.annotate("catalogue.csv", columns={"date": "first edition"})
            ```
        """
        from polyseme.indexer.annotating import annotate_store

        language = self._handle.snapshot().manifest.language
        dialect = as_dialect(language, columns, encoding, date_order)
        with writing(self.path) as writer:
            return annotate_store(writer, read_metadata_table(Path(table), dialect), corpus)

    def label(
        self,
        senses: "PathLike | Mapping[str, str | None] | DataFrame | Iterable[Mapping[str, Any]]",
        *,
        corpus: str | None = None,
    ) -> LabelResult:
        """Set the senses of usages. One that has no vector yet gets it.

        Args:
            senses: A mapping from ids to senses, in which None clears a sense. Or a table with
                the columns `id` and `sense`, whose rows without a sense are left out: a file, a
                DataFrame or a list of dicts. Or a Raganato key file.
            corpus: Where to find an id that several corpora have.

        Returns:
            How many usages were labelled, and how many of them had another sense before.

        Raises:
            InputError: If the table can't be read, or an id is in several corpora.
            NotFoundError: If the store has no usage with one of the ids.

        Example:
            ```python
            store.label({"u1": "river", "u2": "money"})
            ```
        """
        return label_usages(self._handle, as_labels(senses), corpus)

    def tag(
        self,
        words: Names | None = None,
        *,
        dictionary: GivenDictionary | None = None,
        wordnet: File | None = None,
        min_fit: Share | None = None,
    ) -> Tagging:
        """Give words a dictionary's senses, and store each usage's likeliest one as its tag.

        Definitions, examples and labelled usages are all evidence. Tags replace earlier tags but
        never a label, and are no evidence themselves. The senses are saved, so that queries learn
        from later labels at once, and tagging again needs no dictionary.

        Args:
            words: The word or words to tag, in all their forms. By default, all that the
                dictionary has.
            dictionary: A table with `word`, `definition`, and perhaps `sense`, `pos` and `example`:
                a file, a DataFrame or a list of dicts. Or a file of wiktextract's, WN-LMF or TEI.
            wordnet: WordNet's folder or zip file, in place of a table. With neither, words keep
                their saved senses, or go by labels in your own words. Without those, an English
                store looks for WordNet in the usual places.
            min_fit: Below this fit, the tag is "none of these". By default none is.

        Returns:
            How many usages each sense got.

        Raises:
            InputError: If there is no dictionary, or it can't be read.
            NotFoundError: If the store or the dictionary has none of the words.
            ModelError: If the store's model has no definition tower.

        Example:
            ```python
            store.tag("wire", dictionary="senses.csv").to_pandas()
            ```
        """
        return tag_usages(self._handle, words, dictionary, wordnet, min_fit)

    def clear_tags(self, words: Names | None = None) -> int:
        """Take tags off usages, and forget their words' saved senses. Their labels stay.

        Args:
            words: The word or words, in all their forms. By default, all.

        Returns:
            The number of usages that had a tag.

        Raises:
            NotFoundError: If the store has none of the `words`.
        """
        return clear_tags(self._handle, words)

    def compress(
        self,
        method: AnyMethod | None = None,
        *,
        name: str | None = None,
        workers: Count | None = None,
        scheduler: str | None = None,
    ) -> View:
        """Fit a compression method on the full vectors, and save the result as a view.

        Queries use the store's first compressed view, until `set_default_view` names another.

        Args:
            method: One of `SenseAxes`, `PCA`, `ICA`, `RandomProjection` and `SWT`, with its size.
                The default is 32 bytes of sense axes, or of PCA if the encoder comes with none.
            name: The view's name. By default it tells the method and size, as in `pca76`.
            workers: Start a local Dask cluster of this many processes for the work.
            scheduler: The address of a running Dask cluster to use instead.

        Returns:
            The new view.

        Raises:
            InputError: If the store has too few usages or labels for that size, or a view with
                other settings has that name.

        Example:
            ```python
            view = store.compress(PCA(percent=10))
            ```
        """
        progress = self._handle.progress
        with writing(self.path) as writer, connect(self.path, workers, scheduler) as executor:
            method = method or default_method(writer.manifest.encoder)
            return View(self._handle, make_view(writer, method, name, progress, executor))

    def compact(self) -> Info:
        """Merge the segments that appends have left, delete every replaced file, and `warm`.

        Returns:
            What `info` says of the store afterwards.
        """
        with writing(self.path) as writer:
            compact(writer, self._handle.progress)
        return self.warm()

    @restarts
    def warm(self, view: str | None = None, *, metric: Metric = "cosine") -> Info:
        """Build the search index, the lemmas and the other caches, so that no query waits for them.

        They are kept in the store's `cache` folder, so do this before making a store read-only.

        Args:
            view: The view whose index to build. By default, the store's default view.
            metric: The distance that searches will use.

        Returns:
            What `info` says of the store.

        Raises:
            NotFoundError: If the store has no such view.
        """
        snapshot = self._handle.snapshot()
        space = VectorSpace(snapshot, view)
        snapshot.warm(self._handle.progress, view)
        lemmas_of(snapshot)
        if len(snapshot) and not space.masks and space.width <= MOST_AXES:
            shards_of(space, metric, self._handle.progress)
        return self.info()

    def view(self, name: str | None = None) -> View:
        """Get a view to query.

        Args:
            name: The view's name, such as `full`. Without it you get the store's default view.

        Returns:
            The view.

        Raises:
            NotFoundError: If the store has no such view.
        """
        manifest = self._handle.snapshot().manifest
        return View(self._handle, manifest.view(name).name)

    def set_default_view(self, name: str) -> None:
        """Choose the view that queries use when they name none.

        Args:
            name: The view's name.

        Raises:
            NotFoundError: If the store has no such view.
        """
        with writing(self.path) as writer:
            writer.commit(default_view=writer.manifest.view(name).name)

    def remove_view(self, name: str) -> None:
        """Delete a view for good, without asking.

        Args:
            name: The view's name. Only encoding the corpus again brings back `full`.

        Raises:
            InputError: If it holds the store's only vectors, or sense masks need it.
            NotFoundError: If the store has no such view.
        """
        with writing(self.path) as writer:
            segments.remove_view(writer, name)

    def remove_corpus(self, name: str) -> int:
        """Delete a corpus for good, without asking. Its files can then be indexed again.

        Args:
            name: The corpus's name.

        Returns:
            The number of usages deleted.

        Raises:
            NotFoundError: If the store has no such corpus.
        """
        with writing(self.path) as writer:
            snapshot = writer.snapshot()
            Catalogue.beside(snapshot).require_corpus(name)
            goes = passages_in(snapshot, Subset.where("corpus", name))
            return remove_passages(writer, goes).usages

    def remove(self, within: Names, *, dry_run: bool = False) -> Removal:
        """Delete documents for good, without asking, and leave no trace of them in the store.

        Their vectors, labels and metadata go too, and so do the parts that repairs have set aside.

        Args:
            within: A subset, such as `document=1850.txt`. Of several, the text must lie in all.
            dry_run: Count what would go, and delete nothing.

        Returns:
            How much was deleted.

        Raises:
            NotFoundError: If the store has no such subset.

        Example:
            ```python
            store.remove("author=Adams")
            ```
        """

        def passages(snapshot: Snapshot) -> Mask:
            subset = find_scope(Catalogue.beside(snapshot), as_list(within))
            if subset is None:
                raise InputError(f"Name the subset to remove with {option('within')}.")
            return passages_in(snapshot, subset)

        if dry_run:
            with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
                snapshot = Rehearsal(self._handle.snapshot(), Path(folder)).snapshot()
                return removal_of(snapshot, passages(snapshot))[0]
        with writing(self.path) as writer:
            return remove_passages(writer, passages(writer.snapshot()))

    def remove_text(self) -> None:
        """Delete every sentence in which no usage has a vector, so that the store can be shared.

        The words that have vectors keep their frequencies. Indexing the files brings the text back.

        Raises:
            InputError: If nothing would be left, as no usage has a vector.
        """
        with writing(self.path) as writer:
            if not writer.manifest.segments:
                raise InputError(
                    "No usage has a vector, so nothing would be left. Delete the store."
                )
            remove_text(writer)

    def verify(self) -> Verification:
        """Check every file of the store against its checksum.

        Returns:
            A list of the damaged files, each with a remedy. Test its `ok`: like any empty list,
            the result itself is false if nothing is damaged.

        Example:
            ```python
            if not store.verify().ok:
                store.repair()
            ```
        """
        return verify(self.path, self._handle.progress)

    def repair(self) -> Verification:
        """Apply the remedies that `verify` gives, without asking.

        A repair may drop usages, which indexing their files again brings back. If you have a copy
        of the store, restoring the damaged files from it is better.

        Returns:
            What `verify` found before the repair. Its `set_aside` is the folder that the dropped
            files were moved to.

        Raises:
            StoreError: If the damage can't be repaired.
        """
        with writing(self.path, migrate=False) as writer:
            found = self.verify()
            folder = None if found.ok else repair(writer, found)
        return dataclasses.replace(found, set_aside=str(folder) if folder else None)


def _draw(most: int | None, strata: Name | None, seed: int, *, by_sentence: bool) -> Draw | None:
    """Return the sample that the arguments ask for, if any."""
    division = None if strata is None else str(strata)
    Strata.parse(division)
    if division and not most:
        raise InputError(f"{option('strata')} divides a sample. Add {option('sample')}.")
    return Draw(most=most, strata=division, seed=seed, by_sentence=by_sentence) if most else None
