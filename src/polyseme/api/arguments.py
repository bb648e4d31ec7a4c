"""Arguments that come in more than one shape."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.checks import require_choice
from polyseme.files.paths import as_path
from polyseme.query.senses.wordnet import WordNet, find_wordnet
from polyseme.readers.fields import COLUMNS
from polyseme.types import METRICS, Metric, PathLike

Inputs = PathLike | Iterable[PathLike]
Between = tuple[str | int, str | int]


def as_optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else as_path(path)


def as_paths(*inputs: Inputs) -> list[Path]:
    groups = ([item] if isinstance(item, str | os.PathLike) else item for item in inputs)
    return [as_path(path) for group in groups for path in group]


def as_names(names: str | int | Iterable[str] | None) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    return [str(name) for name in names]


def as_periods(between: Between) -> tuple[str, str]:
    if isinstance(between, str) or len(between) != 2:
        raise InputError('between takes two periods, such as ("1850..1899", "1950..1999").')
    return str(between[0]), str(between[1])


def as_metrics(metric: Metric | None) -> Sequence[Metric]:
    if metric is None:
        return METRICS
    require_choice("metric", metric, METRICS)
    return [metric]


def as_language(language: str) -> str:
    """The sentence splitter accepts any string, so a name such as `German` would pass unseen."""
    match = re.fullmatch(r"([a-z]{2,3})([-_]\w+)?", language.lower())
    if not match:
        raise InputError(f"{language!r} is not a language code. Write it as en, de or sv.")
    return match[1]


def as_wordnet(path: PathLike | None, language: str) -> WordNet | None:
    """The WordNet in the usual places is English, so only an English store looks there."""
    return find_wordnet(as_optional_path(path)) if path is not None or language == "en" else None


def as_columns(columns: Mapping[str, str] | None) -> tuple[tuple[str, str], ...]:
    pairs = sorted((ours.strip().lower(), theirs) for ours, theirs in (columns or {}).items())
    for ours, _ in pairs:
        if ours not in COLUMNS:
            raise InputError(
                f"There is no field {ours!r}. Write --column FIELD=NAME with one of: "
                f"{', '.join(COLUMNS)}."
            )
    if len({theirs.strip().lower() for _, theirs in pairs}) < len(pairs):
        raise InputError("Two fields name the same column. Give each its own.")
    return tuple(pairs)
