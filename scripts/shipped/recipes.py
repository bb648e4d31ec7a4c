"""The settings of each shipped model."""

from dataclasses import dataclass, replace

from polyseme.encoder.models.shipped import ENGLISH_MODEL, MULTILINGUAL_MODEL, small_model


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train one model.

    Attributes:
        language: Any code that chooses the model which reads its definitions.
        layers: The layers whose mean is a usage's vector.
        frozen_layers: How many of the lowest layers get no adapters.
        continues: The model to start from. A second round adds more text: SemCor's part of
            verbs, or with a teacher the debates in other languages.
        teacher: The shipped model to distil, if any.
    """

    base: str
    language: str
    layers: str
    frozen_layers: int
    rank: int
    epochs: int
    learning_rate: float
    continues: str | None = None
    teacher: str | None = None


_ACCURATE = Recipe(
    base=ENGLISH_MODEL,
    language="en",
    layers="9-12",
    frozen_layers=4,
    rank=16,
    epochs=2,
    learning_rate=5e-4,
)

_ACCURATE_MULTILINGUAL = replace(
    _ACCURATE, base=MULTILINGUAL_MODEL, language="de", layers="10", frozen_layers=3
)

_FAST = Recipe(
    base=small_model("en"),
    language="en",
    layers="6",
    frozen_layers=0,
    rank=64,
    epochs=2,
    learning_rate=2e-3,
    teacher="accurate-en-1",
)

_FAST_MULTILINGUAL = replace(
    _FAST,
    base=small_model("de"),
    language="de",
    layers="8",
    frozen_layers=2,
    teacher="accurate-multilingual-1",
)

RECIPES = {
    "accurate-en-1": _ACCURATE,
    "accurate-en-2": replace(_ACCURATE, continues="accurate-en-1", epochs=1),
    "accurate-multilingual-1": _ACCURATE_MULTILINGUAL,
    "fast-en-1": _FAST,
    "fast-multilingual-0": _FAST_MULTILINGUAL,  # only a first round, which is not shipped
    "fast-multilingual-1": replace(_FAST_MULTILINGUAL, continues="fast-multilingual-0", epochs=1),
}
