"""From a user's choices to an `EncoderSpec`, without loading the model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polyseme.encoder.models.locating import (
    LocatedModel,
    family_of,
    is_local,
    is_on_disk,
    knows_markers,
    locate,
    read_record,
    trained_length,
)
from polyseme.encoder.models.shipped import (
    ACCURATE,
    ENGLISH_MODEL,
    FAST,
    MULTILINGUAL_MODEL,
    VERSIONS,
    full_name,
    is_version_of,
    version_for,
)
from polyseme.errors import InputError, ModelError, option
from polyseme.types import (
    NO_MODEL,
    Combine,
    EncoderSpec,
    Pooling,
    Precision,
)

Layers = str | int | Sequence[int]

_NUMBER_OR_RANGE = re.compile(r"\s*(?P<first>\d{1,3})(?:-(?P<last>\d{1,3}))?\s*")
_DEFAULT_LAYER_COUNT = 4  # counted from the top
_MULTILINGUAL_LAYER = 10

# For a store of vectors that were made elsewhere. Its first vector will give the axes.
_WITHOUT_MODEL = EncoderSpec(
    model=NO_MODEL,
    revision=NO_MODEL,
    layers=(),
    combine="mean",
    pooling="span",
    precision="float32",
    axes=0,
)


@dataclass(frozen=True)
class Choices:
    """The settings that a user gave. None leaves one to the default, or to the store."""

    model: str | None = None
    layers: Layers | None = None
    combine: Combine | None = None
    precision: Precision | None = None
    pooling: Pooling | None = None


def new_spec(language: str, choices: Choices) -> EncoderSpec:
    """Return the spec for a new store: the user's choices, and the model's defaults elsewhere."""
    if choices.model == NO_MODEL:
        return _WITHOUT_MODEL
    model = locate(version_for(choices.model or _default_model(language, choices), language))

    precision = choices.precision or "auto"
    if family_of(model.name) == "transformers":
        uses_markers = choices.pooling != "span" and _was_trained_on_markers(model)
    else:
        if choices.pooling == "marker":
            raise InputError(
                f"Marker pooling needs a transformers model. Leave out {option('pooling')}."
            )
        uses_markers = False
        if precision == "auto":
            precision = "float32"  # in a recurrent model, rounding builds up from step to step

    pooling = choices.pooling or ("marker" if uses_markers else "span")
    layers = _choose_layers(model, pooling, choices.layers)
    combine = choices.combine or "mean"
    return EncoderSpec(
        model=model.name,
        revision=model.revision,
        layers=layers,
        combine=combine,
        pooling=pooling,
        precision=precision,
        axes=model.width * len(layers) if combine == "concat" else model.width,
        max_pieces=trained_length(model) if uses_markers else None,
    )


def confirm_spec(stored: EncoderSpec, choices: Choices) -> EncoderSpec:
    """Refuse choices that differ from a store's, and return its spec.

    Two things may change: the same model may have moved, and a precision may replace `auto`.
    """
    if choices.model is not None:
        stored = replace(stored, model=_confirm_model(stored, choices.model))
    if choices.layers is not None:
        layers = parse_layers(choices.layers)
        if layers != stored.layers:
            raise _mismatch("layers", format_layers(stored.layers), format_layers(layers))
    if choices.combine not in (None, stored.combine):
        raise _mismatch("combine", stored.combine, choices.combine)
    if choices.pooling not in (None, stored.pooling):
        raise _mismatch("pooling", stored.pooling, choices.pooling)
    if choices.precision is None or choices.precision in ("auto", stored.precision):
        return stored
    if stored.precision != "auto":
        raise _mismatch("precision", stored.precision, choices.precision)
    return replace(stored, precision=choices.precision)


def describe_encoder(spec: EncoderSpec) -> str:
    """Name an encoder for people, as in "xl-lexeme, layer 24, marker pooling"."""
    if spec.model == NO_MODEL:
        return "vectors made elsewhere"
    path = Path(spec.model)
    name = path.name if path.is_absolute() else spec.model
    noun = "layers" if len(spec.layers) > 1 else "layer"
    description = f"{name}, {noun} {format_layers(spec.layers)}"
    if spec.combine == "concat":
        description += " concatenated"
    if spec.pooling == "marker":
        description += ", marker pooling"
    return description


def fingerprint(spec: EncoderSpec) -> object:
    """Return what two encoders must share for the same sense axes to serve both.

    That is not a model's place, which may change, nor its precision, which barely moves vectors.
    """
    combine = spec.combine if len(spec.layers) > 1 else None
    return spec.revision, spec.layers, combine, spec.pooling, spec.axes, spec.max_pieces


def pinned_name(spec: EncoderSpec) -> str:
    """Return the name that finds the very model of `spec`: on the hub, `NAME@REVISION`."""
    return spec.model if is_local(spec) else f"{spec.model}@{spec.revision}"


def parse_layers(layers: Layers) -> tuple[int, ...]:
    """Read `8`, `"9-12"`, `"1,12"` or a sequence as distinct, ascending numbers."""
    if isinstance(layers, Iterable) and not isinstance(layers, str):
        text = ",".join(map(str, layers))
    else:
        text = str(layers)
    chosen: set[int] = set()
    for part in text.split(","):
        numbers = _parse_range(part)
        if not numbers:
            raise InputError(f"Can't read the layers {text!r}. Write them as 8, 9-12 or 1,12.")
        chosen.update(numbers)
    return tuple(sorted(chosen))


def format_layers(layers: Sequence[int]) -> str:
    """Write ascending layers as `parse_layers` reads them."""
    if not layers:
        return "none"
    is_consecutive = layers[-1] - layers[0] + 1 == len(layers)
    if len(layers) > 1 and is_consecutive:
        return f"{layers[0]}-{layers[-1]}"
    return ",".join(map(str, layers))


def _parse_range(text: str) -> range:
    """Read `8` or `9-12`. The range is empty if the text is neither, or runs backwards."""
    match = _NUMBER_OR_RANGE.fullmatch(text)
    if match is None:
        return range(0)
    first = int(match["first"])
    last = int(match["last"] or first)
    return range(first, last + 1)


def _default_model(language: str, choices: Choices) -> str:
    """Return the best tuned model, or a plain one for layers and pooling that tuning rules out."""
    if choices.layers is not None or choices.combine == "concat" or choices.pooling == "marker":
        return ENGLISH_MODEL if language == "en" else MULTILINGUAL_MODEL
    # Outside English, the fast model ranks change worse than an untuned one.
    return FAST if language == "en" else ACCURATE


def _was_trained_on_markers(model: LocatedModel) -> bool:
    """Recognise XL-LEXEME by its name or its download's folder, and its kin by their tokenizer."""
    name = model.name.lower()
    is_xl_lexeme = Path(name).name == "xl-lexeme" or "pierluigic--xl-lexeme" in name
    return is_xl_lexeme or knows_markers(model)


def _choose_layers(model: LocatedModel, pooling: Pooling, given: Layers | None) -> tuple[int, ...]:
    layers = parse_layers(_default_layers(model, pooling) if given is None else given)
    if layers[-1] > model.depth:
        raise InputError(
            f"{model.name} has layers 0 to {model.depth}, so it has no layer {layers[-1]}."
        )
    return layers


def _default_layers(model: LocatedModel, pooling: Pooling) -> Layers:
    if pooling == "marker":
        return model.depth
    if record := read_record(model.folder):
        return record.layers
    if full_name(model.name) == MULTILINGUAL_MODEL:
        return _MULTILINGUAL_LAYER
    if model.depth == 0:  # Flair has one output, which counts as layer 0
        return 0
    above_the_embeddings = range(1, model.depth + 1)
    return above_the_embeddings[-_DEFAULT_LAYER_COUNT:]


def _confirm_model(stored: EncoderSpec, given: str) -> str:
    """Refuse any model but the store's, and return the name by which that is now found."""
    if given == stored.model or is_version_of(given, stored.model):
        return stored.model
    # A name without a revision means the store's, wherever the model's main branch is now.
    if full_name(given) == full_name(stored.model) and not is_on_disk(given):
        return stored.model
    if given in (NO_MODEL, *VERSIONS):
        raise _mismatch("model", stored.model, given)
    model = locate(given)
    if model.revision == stored.revision:
        return model.name
    if full_name(model.name) == full_name(stored.model):  # only the revision tells them apart
        raise _mismatch("model", pinned_name(stored), given)
    raise _mismatch("model", stored.model, given)


def _mismatch(setting: str, stored: object, given: object) -> ModelError:
    return ModelError(
        f"The store was made with {setting} {stored}, not {given}, and vectors of the two can't "
        f"be compared. Leave out {option(setting)}, or index into a new store."
    )
