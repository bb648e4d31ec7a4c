"""Layers as users write them: `8`, `9-12` or `1,12`. Layer 0 is the embeddings."""

import re
from collections.abc import Iterable, Sequence

from polyseme.errors import InputError

_NUMBER_OR_RANGE = re.compile(r"\s*(?P<first>\d{1,3})(?:-(?P<last>\d{1,3}))?\s*")


def parse_layers(layers: str | int | Sequence[int]) -> tuple[int, ...]:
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
