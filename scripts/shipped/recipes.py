"""The settings of each shipped model, and of the trials that chose them."""

from dataclasses import dataclass, replace

from polyseme.encoder.models.shipped import ENGLISH_MODEL, MULTILINGUAL_MODEL, small_model
from polyseme.train.fitting import ChoiceLoss

# Telling words apart helps to choose senses, but uses up axes that measure change within a word.
_LOSS = ChoiceLoss(other_words=(0.05, 0.2, 0.2))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train one model.

    Attributes:
        language: Any code that chooses the model which reads its definitions.
        layers: The layers whose mean is a usage's vector.
        frozen_layers: How many of the lowest layers get no adapters.
        word_rank: That of the adapters of the word embeddings, if they get any.
        sources: The share of each source's sentences that it learns from.
        continues: The model to start from.
        primer: A smaller model, from whose axes and tower its own start.
        teacher: The model to distil, or for a reader the one in whose axes it places definitions.
        reader: What reads its definitions: a tuned reader, itself, or else a frozen model.
    """

    base: str
    language: str
    layers: str
    frozen_layers: int
    rank: int
    word_rank: int = 0
    epochs: int = 1
    learning_rate: float
    sources: dict[str, float]
    loss: ChoiceLoss = _LOSS
    continues: str | None = None
    primer: str | None = None
    teacher: str | None = None
    reader: str | None = None


_TRIAL = Recipe(
    base=small_model("de"),
    language="de",
    layers="8",
    frozen_layers=2,
    rank=64,
    learning_rate=2e-3,
    sources={"princeton": 0.3},
)

_ACCURATE = Recipe(
    base=ENGLISH_MODEL,
    language="en",
    layers="9-12",
    frozen_layers=4,
    rank=16,
    epochs=2,
    learning_rate=5e-4,
    sources={"princeton": 1},
)

_LARGE = Recipe(
    base="FacebookAI/xlm-roberta-large",
    language="de",
    layers="21",
    frozen_layers=9,
    rank=16,
    learning_rate=5e-4,
    sources={"princeton": 1, "littre": 0.6, "wordnets": 1, "wic-tsv": 1},
    loss=replace(_LOSS, centred=0.5),
    primer="trial-littre",
)

_ENGLISH = {"princeton": 1, "semcor-verbs": 1, "webster": 1}

_READER = Recipe(
    base=small_model("en"),
    language="en",
    layers="6",
    frozen_layers=0,
    rank=32,
    learning_rate=1e-3,
    sources=_ENGLISH,
    loss=ChoiceLoss(other_words=(0.2, 0.2, 0.2), centred=0.5),
    teacher="large-1",
)

_FAST = Recipe(
    base=small_model("en"),
    language="en",
    layers="4",
    frozen_layers=0,
    rank=128,
    epochs=2,
    learning_rate=3e-3,
    sources=_ENGLISH | {"novels-and-speeches": 1},
    teacher="large-1",
    reader="reader-en-1",
)

# Each share is about as much text as the trials have in common.
_ADDED = {"princeton": 0.6, "masc": 0.6, "webster": 1, "littre": 0.3, "wordnets": 1, "wic-tsv": 1}
TRIALS = {
    "trial": _TRIAL,
    "trial-centred": replace(_TRIAL, loss=replace(_LOSS, centred=1)),
    "trial-within-words": replace(_TRIAL, loss=ChoiceLoss(other_words=(0, 0.2, 0.2))),
    **{
        f"trial-{name}": replace(_TRIAL, sources=_TRIAL.sources | {name: share})
        for name, share in _ADDED.items()
    },
}

READERS = {
    "reader-en-1": _READER,
    "reader-multilingual-1": replace(
        _READER,
        base=small_model("de"),
        language="de",
        layers="12",
        frozen_layers=6,
        sources=_LARGE.sources | _ENGLISH,
    ),
}

SHIPPED = {
    "accurate-en-1": _ACCURATE,
    "accurate-en-2": replace(
        _ACCURATE, continues="accurate-en-1", epochs=1, sources={"princeton": 1, "semcor-verbs": 1}
    ),
    "accurate-multilingual-1": replace(
        _ACCURATE, base=MULTILINGUAL_MODEL, language="de", layers="10", frozen_layers=3
    ),
    "large-1": replace(
        _LARGE,
        primer=None,
        continues="large-0",
        learning_rate=4e-4,
        sources=_LARGE.sources | {"semcor-verbs": 1},
        reader="large-1",
    ),
}

# Small models in the large one's axes, which the package does not have.
STUDENTS = {
    "fast-en-2": replace(_FAST, continues="four-layers", word_rank=32, learning_rate=2e-3),
    "fast-multilingual-2": replace(
        _FAST,
        base=small_model("de"),
        language="de",
        layers="5",
        rank=64,
        sources=_LARGE.sources | {"debates": 0.3, "declaration": 1},
        reader="reader-multilingual-1",
    ),
}

_FIRST_ROUNDS = {
    "large-0": _LARGE,
    "four-layers": _FAST,
    "three-layers": replace(_FAST, layers="3"),
}

RECIPES = TRIALS | READERS | SHIPPED | STUDENTS | _FIRST_ROUNDS
