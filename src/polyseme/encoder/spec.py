"""From a user's choices to an `EncoderSpec`, without loading the model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polyseme.encoder.models.families import family_of
from polyseme.encoder.models.locating import (
    Located,
    is_local,
    is_on_disk,
    knows_markers,
    locate,
    trained_length,
)
from polyseme.encoder.models.names import ENGLISH_MODEL, MULTILINGUAL_MODEL, full_name
from polyseme.errors import InputError, ModelError
from polyseme.errors.checks import require_choice
from polyseme.types import (
    COMBINES,
    NO_MODEL,
    POOLINGS,
    PRECISIONS,
    Combine,
    EncoderSpec,
    Pooling,
    Precision,
)

Layers = str | int | Sequence[int]


@dataclass(frozen=True)
class Choices:
    """None leaves a setting to the default, or to the store."""

    model: str | None = None
    layers: Layers | None = None
    combine: Combine | None = None
    precision: Precision | None = None
    pooling: Pooling | None = None

    def __post_init__(self) -> None:
        require_choice("combine", self.combine or "mean", COMBINES)
        require_choice("precision", self.precision or "auto", PRECISIONS)
        require_choice("pooling", self.pooling or "span", POOLINGS)


def new_spec(language: str, choices: Choices) -> EncoderSpec:
    model, layers, combine = choices.model, choices.layers, choices.combine or "mean"
    if model == NO_MODEL:  # its first vector will give the axes
        return EncoderSpec(
            model=model,
            revision=model,
            layers=(),
            combine="mean",
            pooling="span",
            precision="float32",
            axes=0,
        )
    found = locate(model or (ENGLISH_MODEL if language == "en" else MULTILINGUAL_MODEL))
    is_recurrent = family_of(found.name) != "transformers"
    if is_recurrent and choices.pooling == "marker":
        raise InputError("Marker pooling needs a transformers model. Leave out --pooling.")
    precision = choices.precision or "auto"
    if is_recurrent and precision == "auto":
        precision = "float32"  # rounding builds up from step to step
    may_mark = not is_recurrent and choices.pooling != "span"
    reads_markers = may_mark and (_is_xl_lexeme(found.name) or knows_markers(found))
    pooling = choices.pooling or ("marker" if reads_markers else "span")
    chosen = parse_layers(_default_layers(found, pooling) if layers is None else layers)
    if chosen[-1] > found.depth:
        raise InputError(
            f"{found.name} has layers 0 to {found.depth}, so it has no layer {chosen[-1]}."
        )
    return EncoderSpec(
        model=found.name,
        revision=found.revision,
        layers=chosen,
        combine=combine,
        pooling=pooling,
        precision=precision,
        axes=found.width * (len(chosen) if combine == "concat" else 1),
        max_pieces=trained_length(found) if reads_markers else None,
    )


def _default_layers(model: Located, pooling: Pooling) -> Layers:
    if pooling == "marker":
        return model.depth
    if full_name(model.name) == MULTILINGUAL_MODEL:
        return 10
    return range(max(min(1, model.depth), model.depth - 3), model.depth + 1)


def confirm_spec(stored: EncoderSpec, choices: Choices) -> EncoderSpec:
    """Refuse choices that differ from a store's. The same model may have moved, though."""
    model, layers, precision = choices.model, choices.layers, choices.precision
    if model is not None and not _names_the_same(model, stored.model):
        name, revision, *_ = (model, model) if model == NO_MODEL else locate(model)
        if revision != stored.revision:
            is_other_revision = not is_local(stored) and full_name(name) == full_name(stored.model)
            pinned = f"@{stored.revision}" if is_other_revision else ""
            raise _mismatch("model", stored.model + pinned, model)
        stored = replace(stored, model=name)
    if layers is not None and parse_layers(layers) != stored.layers:
        raise _mismatch("layers", format_layers(stored.layers), format_layers(parse_layers(layers)))
    for setting in ("combine", "pooling"):
        if getattr(choices, setting) not in (None, getattr(stored, setting)):
            raise _mismatch(setting, getattr(stored, setting), getattr(choices, setting))
    if precision is not None and precision not in ("auto", stored.precision):
        if stored.precision != "auto":
            raise _mismatch("precision", stored.precision, precision)
        stored = replace(stored, precision=precision)
    return stored


def parse_layers(layers: Layers) -> tuple[int, ...]:
    """`8`, `"9-12"`, `"1,12"` or a sequence, as ascending numbers."""
    text = (
        ",".join(map(str, layers))
        if isinstance(layers, Iterable) and not isinstance(layers, str)
        else str(layers)
    )
    chosen: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,3})(?:-(\d{1,3}))?\s*", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"Can't read the layers {text!r}. Write them as 8, 9-12 or 1,12.")
        chosen.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(chosen))


def format_layers(layers: Sequence[int]) -> str:
    if len(layers) > 1 and layers[-1] - layers[0] + 1 == len(layers):
        return f"{layers[0]}-{layers[-1]}"
    return ",".join(map(str, layers)) or "none"


def describe_encoder(spec: EncoderSpec) -> str:
    if spec.model == NO_MODEL:
        return "vectors made elsewhere"
    name = Path(spec.model).name if Path(spec.model).is_absolute() else spec.model
    layers = f"layer{'s' * (len(spec.layers) > 1)} {format_layers(spec.layers)}"
    joined = " concatenated" * (spec.combine == "concat")
    return f"{name}, {layers}{joined}{', marker pooling' * (spec.pooling == 'marker')}"


def pinned_name(spec: EncoderSpec) -> str:
    """Return the name that finds the very model of `spec`: on the hub, `NAME@REVISION`."""
    return spec.model if is_local(spec) else f"{spec.model}@{spec.revision}"


def _names_the_same(given: str, stored: str) -> bool:
    """A name without a revision means the store's, wherever the model's main branch is now."""
    return given == stored or (full_name(given) == full_name(stored) and not is_on_disk(given))


def _is_xl_lexeme(model: str) -> bool:
    """By its name on the hub, or as the folder of a download."""
    return Path(model).name.lower() == "xl-lexeme" or "pierluigic--xl-lexeme" in model.lower()


def _mismatch(setting: str, stored: object, given: object) -> ModelError:
    return ModelError(
        f"The store was made with {setting} {stored}, not {given}, and vectors of the two can't "
        f"be compared. Leave out --{setting}, or index into a new store."
    )
