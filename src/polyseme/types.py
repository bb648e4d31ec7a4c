"""The values that every layer shares."""

import os
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Metric = Literal["cosine", "euclidean"]
Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
Combine = Literal["mean", "concat"]
Pooling = Literal["span", "marker"]
Dtype = Literal["float16", "int8"]
FitOn = Literal["store", "scored"]
Classifier = Literal["word", "sense"]
Measure = Literal["apd", "means", "energy"]
Permute = Literal["documents", "usages"]
DateOrder = Literal["dmy", "mdy"]
Brackets = Literal["auto", "target", "text"]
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
SOLVERS: tuple[Solver, ...] = get_args(Solver)

SIGNIFICANCE_LEVEL = 0.05  # a p or q below this is significant
NO_MODEL = "none"  # the model of a store whose vectors are made elsewhere
ORIGIN_KEY = b"polyseme"  # in the metadata of a Parquet file that a store has exported

PathLike = str | os.PathLike[str]
Span = tuple[int, int]
SenseKey = tuple[str, str]  # a word and its sense: labels such as "1" recur between words
Labels = dict[tuple[str | None, str], str | None]  # senses by corpus (None for any) and id
Vectors = NDArray[np.float32]
Doubles = NDArray[np.float64]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Target(NamedTuple):
    """What an encoder needs of a usage."""

    text: str
    spans: tuple[Span, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """One occurrence of a word. Offsets count code points of `text`, the end excluded."""

    id: str
    word: str
    text: str
    start: int
    end: int
    spans: tuple[Span, ...] | None = None  # only for a target with gaps
    pos: str | None = None
    sense: str | None = None
    date: str | None = None
    grouping: str | None = None
    document: str | None = None
    corpus: str | None = None
    file: str | None = None

    @property
    def target(self) -> Target:
        return Target(self.text, self.spans or ((self.start, self.end),))


@dataclass(frozen=True, kw_only=True)
class EncoderSpec:
    """Everything that decides which vector a usage gets."""

    model: str
    revision: str  # the hub's commit, or a digest of a model folder
    layers: tuple[int, ...]
    combine: Combine
    pooling: Pooling
    precision: Precision  # "auto" until the first usage is encoded
    axes: int
    max_pieces: int | None = None  # with markers, the model's own length; None stands for 128
