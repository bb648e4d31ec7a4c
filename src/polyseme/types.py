"""The values that every layer shares."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from polyseme.reprs import ShortRepr

Metric = Literal["cosine", "euclidean"]
Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
Combine = Literal["mean", "concat"]
Pooling = Literal["span", "marker"]
Dtype = Literal["float16", "int8"]
FitOn = Literal["store", "scored"]
Classifier = Literal["word", "sense", "definition"]
Measure = Literal["apd", "means", "energy", "match"]
Permute = Literal["authors", "documents", "usages"]
ChangeKind = Literal["meaning", "word class", "phrase", "dialect", "wording"]
CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)  # as they are ranked
DateOrder = Literal["dmy", "mdy"]
Brackets = Literal["auto", "target", "text"]
UsageOrder = Literal["date", "left", "right", "nearness", "fit", "meaning"]
WordOrder = Literal["frequency", "word"]
Colouring = Literal["sense", "period"]
SenseSource = Literal["label", "tag", "cluster"]
Solver = Literal["paper", "direct"]

METRICS: tuple[Metric, ...] = get_args(Metric)
DEVICES: tuple[Device, ...] = get_args(Device)
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
COMBINES: tuple[Combine, ...] = get_args(Combine)
POOLINGS: tuple[Pooling, ...] = get_args(Pooling)
DTYPES: tuple[Dtype, ...] = get_args(Dtype)
FIT_ONS: tuple[FitOn, ...] = get_args(FitOn)
CLASSIFIERS: tuple[Classifier, ...] = get_args(Classifier)
MEASURES: tuple[Measure, ...] = get_args(Measure)
PERMUTES: tuple[Permute, ...] = get_args(Permute)
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
BRACKETS: tuple[Brackets, ...] = get_args(Brackets)
USAGE_ORDERS: tuple[UsageOrder, ...] = get_args(UsageOrder)
WORD_ORDERS: tuple[WordOrder, ...] = get_args(WordOrder)
SOLVERS: tuple[Solver, ...] = get_args(Solver)

DEFAULT_LANGUAGE = "en"
SIGNIFICANCE_LEVEL = 0.05  # a p or q below this is significant
NONE_OF_THESE = "none of these"  # the tag of a usage that no known sense fits
GOOD_FIT = 0.5  # from which a usage is likelier than not to be in a defined sense
TAG_PREFIX = "polyseme."  # sets the columns of tags apart from a file's own, and is never read
PAGES_OF = "(pages of "  # in the name of a document that has a file for each page
NO_MODEL = "none"  # the model of a store whose vectors are made elsewhere
ORIGIN_KEY = b"polyseme"  # in the metadata of a Parquet file that a store has exported

PathLike = str | os.PathLike[str]
Span = tuple[int, int]
SenseKey = tuple[str, str]  # a word and its sense: labels such as "1" recur between words
Labels = dict[tuple[str | None, str], str | None]  # senses by corpus (None for any) and id
Vectors = NDArray[np.float32]  # (usages, axes), unless a comment says otherwise
Doubles = NDArray[np.float64]
Rows = NDArray[np.int64]  # rows of a store, or other whole numbers
Mask = NDArray[np.bool_]
Digests = NDArray[np.uint64]


class Target(NamedTuple):
    """What an encoder needs of a usage."""

    text: str
    spans: tuple[Span, ...]

    @classmethod
    def whole(cls, text: str) -> "Target":
        """Return the target that is all of a text, such as a definition."""
        return cls(text, ((0, len(text)),))


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage(ShortRepr):
    """One occurrence of a word.

    Attributes:
        id: Its name, which is unique in its corpus.
        word: The key that groups usages: the lemma if the input gave one, else the folded form.
        text: The sentence or other context.
        start: Where the target starts in `text`, in code points from 0.
        end: Where it ends, the end excluded.
        spans: The pieces of a target with gaps, as in "gave it up". Otherwise None.
        pos: The part of speech, as the input gave it.
        sense: The label, if it has one.
        date: As exact as the input gave it: 1850, 1850-03 or 1850-03-04. A rough date is the
            range that it may stand for, such as 1870..1879.
        grouping: The input's own name for a period or another group.
        document: The document that it is from.
        corpus: The corpus that it was indexed into.
        file: The input file that it was read from.
        metadata: Its other columns, and the fields of its document, by name.
    """

    id: str
    word: str
    text: str
    start: int
    end: int
    spans: tuple[Span, ...] | None = None
    pos: str | None = None
    sense: str | None = None
    date: str | None = None
    grouping: str | None = None
    document: str | None = None
    corpus: str | None = None
    file: str | None = None
    metadata: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def target(self) -> Target:
        """The text and spans, as an encoder takes them."""
        return Target(self.text, self.spans or ((self.start, self.end),))


@dataclass(frozen=True, kw_only=True)
class EncoderSpec:
    """Everything that decides which vector a usage gets.

    Attributes:
        model: A name on the hub, a folder, or "none" for vectors that were made elsewhere.
        revision: The hub's commit, or a digest of the model's folder.
        layers: The layers that are read. Layer 0 is the embeddings.
        combine: Whether several layers are averaged or joined.
        pooling: Whether the target's own pieces are averaged, or a sentence with markers.
        precision: The arithmetic. It is "auto" until the first usage is encoded.
        axes: The length of a full vector.
        max_pieces: With markers, the most pieces that the model is given. None stands for 128.
    """

    model: str
    revision: str
    layers: tuple[int, ...]
    combine: Combine
    pooling: Pooling
    precision: Precision
    axes: int
    max_pieces: int | None = None
