"""What building, tagging, checking and describing a store return, and `train` and `doctor`."""

from dataclasses import dataclass, field

from polyseme.reprs import ShortRepr
from polyseme.results.base import Result, Table
from polyseme.types import EncoderSpec


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """The records that `Store.index` left out for one reason.

    Attributes:
        reason: Why they could not be used.
        count: How many there were.
        example: Where the first one is.
    """

    reason: str
    count: int
    example: str


@dataclass(frozen=True, kw_only=True)
class DatesTaken:
    """The dates that `Store.index` took from one kind of place.

    Attributes:
        origin: The place, such as `file names`.
        files: The number of files that have such a date.
        first: The earliest date.
        last: The latest.
    """

    origin: str
    files: int
    first: str
    last: str


@dataclass(frozen=True, kw_only=True)
class EncodeResult(Result):
    """What one run of `Store.encode_words` did or, in a dry run, would do.

    Attributes:
        added: The number of usages that it gave a vector.
        usages: The number of usages that have one now.
        over_cap: The number of usages that `max_per_word`, `sample` or `top` left out.
        strata: Those in each of which `sample` or `max_per_word` held.
        unknown: The number of added usages whose target the model does not know.
        dry_run: Whether nothing was written.
        estimated_seconds: In a dry run, how long the encoding would take.
        estimated_bytes: In a dry run, how much the store would grow.
    """

    added: int
    usages: int
    over_cap: int = 0
    strata: tuple[str, ...] = ()
    unknown: int = 0
    dry_run: bool = False
    estimated_seconds: float | None = None
    estimated_bytes: int | None = None


@dataclass(frozen=True, kw_only=True)
class IndexResult(EncodeResult):
    """What one run of `Store.index` did or, in a dry run, would do. It is an `EncodeResult` too.

    Attributes:
        documents_added: The number of new documents. A table's row with one usage counts as one.
        documents_changed: The number that have a new version, name or date.
        documents_removed: The number that have left their files, or whose files have gone.
        skipped: The number of bad records that it left out.
        skip_reasons: Those records, counted by reason.
        replaced: The number of vectors that went, as their sentences had changed or gone.
        set_aside: The CSV file that has the labels of those, if they had any.
        undated: The number of documents without a date. They are stored all the same.
        duplicates: The number of documents that repeat another. A mere copy is not stored.
        report: The CSV file that lists the skipped records and those documents, if any was written.
        formats: The number of files that it read in each format.
        dates: The dates that it found, and where.
        columns: The columns of metadata that it found.
        words_read: The running words in the text that it read. A table of usages has none.
        view: The view that queries use when they name none.
    """

    documents_added: int = 0
    documents_changed: int = 0
    documents_removed: int = 0
    skipped: int
    skip_reasons: tuple[Skipped, ...]
    replaced: int
    set_aside: str | None = None
    undated: int
    duplicates: int
    report: str | None
    formats: dict[str, int] = field(default_factory=dict, hash=False)
    dates: tuple[DatesTaken, ...] = ()
    columns: tuple[str, ...] = ()
    words_read: int = 0
    view: str | None = None


@dataclass(frozen=True, kw_only=True)
class Removal(Result):
    """What `Store.remove` deleted or, in a dry run, would delete.

    Attributes:
        documents: The number of documents that it took, in whole or in part.
        usages: The number of their usages that had a vector.
        labels: How many of those had a label.
    """

    documents: int
    usages: int
    labels: int


@dataclass(frozen=True, kw_only=True)
class AnnotateResult(Result):
    """What `Store.annotate` did.

    Attributes:
        key: The table's columns that name the files or documents.
        columns: The fields that the table gave.
        documents: The number of documents that have a row.
        changed: The number of usages that got a new or another value.
        unmatched_rows: The number of rows that name nothing in the store.
        repeated_keys: The number of keys that have several rows.
        unmatched_documents: The number of files or documents that have no row.
    """

    key: str
    columns: tuple[str, ...]
    documents: int
    changed: int
    unmatched_rows: int
    repeated_keys: int
    unmatched_documents: int


@dataclass(frozen=True, kw_only=True)
class LabelResult(Result):
    """What `Store.label` did.

    Attributes:
        labelled: The number of usages whose sense it has set.
        changed: How many of them had another sense before.
    """

    labelled: int
    changed: int


@dataclass(frozen=True, kw_only=True)
class Damage:
    """One damaged file of a store.

    Attributes:
        path: The file's place within the store.
        problem: What is wrong with it.
        remedy: What a repair would do, or what you can do.
        usages: The number of usages that a repair would drop.
    """

    path: str
    problem: str
    remedy: str
    usages: int = 0


@dataclass(frozen=True, kw_only=True)
class Verification(Table[Damage]):
    """What a check of a store's files found.

    Test `ok` to learn whether the store is whole. The result itself is a list of the damage, so
    it is empty, and therefore false, for a store that is whole.

    Attributes:
        rows: The damaged files.
        ok: Whether every file is whole.
        checked: The number of parts that were checked.
        bytes_checked: Their size in bytes.
        set_aside: The folder where a repair has put the files that it dropped, if it dropped any.
    """

    rows: tuple[Damage, ...]
    ok: bool
    checked: int
    bytes_checked: int
    set_aside: str | None = None


@dataclass(frozen=True, kw_only=True)
class ViewInfo(Result):
    """How a view was made, and how large it is.

    Attributes:
        name: The view's name.
        method: The compression method, such as `pca` or `sense`. It is `full` for the encoder's
            own vectors.
        axes: The number of axes (dimensions) of each vector.
        dtype: How each value is stored: `float16` or `int8`.
        bytes_per_vector: The size of one usage's vector.
        bytes_on_disk: The size of all the view's files.
        fitted_on: The data that the method was fitted on, in words.
        variance_kept: The share of the full vectors' variance that the view keeps, from 0 to 1,
            if the method measures it.
    """

    name: str
    method: str
    axes: int
    dtype: str
    bytes_per_vector: int
    bytes_on_disk: int
    fitted_on: str | None
    variance_kept: float | None


@dataclass(frozen=True, kw_only=True)
class ColumnInfo(ShortRepr):
    """A column of metadata.

    Attributes:
        name: The column's name, as a subset such as `genre=novel` gives it.
        distinct: The number of different values.
        values: The number of usages with each of its 100 commonest values.
    """

    name: str
    distinct: int
    values: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Step:
    """A command that has shaped a store.

    Attributes:
        command: Its name, such as `index`.
        options: Those that decide what it stores, such as the size and the seed of a sample.
        date: The day on which it last ran.
        version: That of Polyseme.
    """

    command: str
    options: dict[str, str] = field(hash=False)
    date: str
    version: str


@dataclass(frozen=True, kw_only=True)
class Info(Result):
    """What a store holds.

    Attributes:
        usages: The number of usages that have a vector.
        labelled: How many of them have a label.
        words: The number of different words among them.
        corpora: The number of usages in each corpus.
        groupings: The number of usages in each grouping.
        years: The first and the last year, or None if no usage has a date.
        language: The store's language code.
        encoder: The model and the settings that made the vectors.
        default_view: The view that queries use when they name none.
        views: All the views.
        segments: The number of pieces that the usages are stored in. `Store.compact` merges them.
        bytes_on_disk: The size of the store, without its cache.
        format: The version of the store's file format.
        columns: The columns of metadata.
        tagged: How many usages have a tag, which is a guessed sense or "none of these".
        documents: The number of documents. A table's row with one usage counts as one.
        incomplete: How many of them lack some of their text, until their files are indexed again.
        running_words: The words of all the running text, with or without vectors.
        history: How the store was made, from its first command.
        saved_words: How many words have saved senses.
    """

    usages: int
    labelled: int
    words: int
    corpora: dict[str, int]
    groupings: dict[str, int]
    years: tuple[int, int] | None
    language: str
    encoder: EncoderSpec
    default_view: str
    views: tuple[ViewInfo, ...]
    segments: int
    bytes_on_disk: int
    format: int
    columns: tuple[ColumnInfo, ...] = ()
    tagged: int = 0
    documents: int = 0
    incomplete: int = 0
    running_words: int = 0
    history: tuple[Step, ...] = ()
    saved_words: int = 0


@dataclass(frozen=True, kw_only=True)
class TagCount(ShortRepr):
    """The usages of one word that got one tag.

    Attributes:
        word: The dictionary's word.
        tag: The sense, or "none of these" where this word's senses were the best, but fit badly.
        definition: The sense's definition, if it has one.
        n: How many usages got the tag, labelled ones included. A sense that none got has 0.
        fit: Their mean fit, or None without any.
        confidence: Their mean probability of being in the sense, or None without any.
        examples: The dictionary's examples that were evidence for the sense.
        labelled: The labelled usages that were.
    """

    word: str
    tag: str
    definition: str | None
    n: int
    fit: float | None
    confidence: float | None = None
    examples: int = 0
    labelled: int = 0


@dataclass(frozen=True, kw_only=True)
class Tagging(Table[TagCount]):
    """The tags that `Store.tag` has set.

    Attributes:
        rows: One for each sense that was on offer, word by word.
        tagged: The usages that got a sense.
        none_of_these: The usages that no known sense fits.
        untagged: The usages of words that the dictionary lacks.
        kept: Those of them that keep a tag from an earlier dictionary.
        unused_words: The words of a table that fit no stored usage, if no words were named.
        skip_reasons: The dictionary's rows and examples that could not be used.
    """

    rows: tuple[TagCount, ...]
    tagged: int
    none_of_these: int
    untagged: int
    kept: int
    unused_words: tuple[str, ...]
    skip_reasons: tuple[Skipped, ...]


@dataclass(frozen=True, kw_only=True)
class EpochScore:
    """How well a model in training did on the held-out examples, at 32 sense axes.

    Attributes:
        epoch: The passes over the examples so far. At 0, only the sense axes have been fitted.
        score: The run's measure, or None if the held-out examples are too few to give one.
    """

    epoch: int
    score: float | None


@dataclass(frozen=True, kw_only=True)
class Training(Table[EpochScore]):
    """A finished run of `train_encoder`.

    Attributes:
        rows: The score before tuning, and after each epoch.
        path: The model's folder.
        base: The model that it started from.
        items: How many examples it learned from.
        held_out: How many more were kept apart to score it.
        item_name: What an example is: `usages` or `pairs`.
        measure: What a score is: `accuracy`, `auc`, or the `cosine` to the teacher's vectors.
        axes: How many sense axes the model has.
        has_definition_tower: Whether it can disambiguate by definition.
    """

    rows: tuple[EpochScore, ...]
    path: str
    base: str
    items: int
    held_out: int
    item_name: str
    measure: str
    axes: int
    has_definition_tower: bool


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Result):
    """The hardware and the libraries that Polyseme would use here.

    Attributes:
        cores: The number of processor cores that it may use.
        gpus: The names of the graphics cards that the model can run on.
        encoder_device: Where the model would run.
        precision: The arithmetic that the default models would run in.
        search_device: Where searches would run.
        wordnet: The folder of the WordNet in the usual places, if there is one.
        versions: The versions of Python and of the main libraries.
        problems: What keeps a graphics card from being used, each as a sentence.
    """

    cores: int
    gpus: list[str]
    encoder_device: str
    precision: str
    search_device: str
    wordnet: str | None
    versions: dict[str, str]
    problems: list[str]
