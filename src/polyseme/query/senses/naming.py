"""Which labels and tags are one sense, and names that keep the senses of a word apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polyseme.query.senses.word_usages import Annotation
from polyseme.types import NONE_OF_THESE, Rows, SenseSource

_Key = tuple[str, str | None, str | None]  # a name, a headword and a definition


@dataclass(frozen=True, kw_only=True)
class NamedSense:
    """One sense of a word.

    Attributes:
        number: Its place by size in the whole store, from 1 for the largest.
        name: What it is shown as, which no other sense of the word shares.
        stored_name: Its label or tag as the store has it, or None for a cluster.
        source: Whether labels or tags gave it most of its usages, or it is a cluster.
        headword: The dictionary's word that it is a sense of, if it has tags.
        definition: The dictionary's definition, if it has tags.
        is_candidate: Whether it is a cluster of the usages tagged "none of these".
    """

    number: int = 0
    name: str = ""
    stored_name: str | None = None
    source: SenseSource
    headword: str | None = None
    definition: str | None = None
    is_candidate: bool = False


def known_senses(annotations: Sequence[Annotation], counts: Rows) -> tuple[list[NamedSense], Rows]:
    """Return the senses that labels and tags give, and each annotation's index in them, or -1.

    Tags are one sense only if their headwords and definitions agree too. A label belongs with the
    tags of its name, unless several senses have that name and the usage's own tag does not decide.
    `counts` has the usages of each annotation.
    """
    tags_by_name = defaultdict[str, set[_Key]](set)
    for annotation in annotations:
        if key := _key_of_tag(annotation):
            tags_by_name[key[0]].add(key)

    keys = [_key_of(annotation, tags_by_name) for annotation in annotations]
    lead_of_labels = Counter[_Key]()
    for annotation, key, count in zip(annotations, keys, counts.tolist(), strict=True):
        if key:
            lead_of_labels[key] += -count if annotation.label is None else count

    senses: list[NamedSense] = []
    indices: dict[_Key | None, int] = {None: -1}
    for key in sorted(lead_of_labels, key=lambda key: [part or "" for part in key]):
        name, headword, definition = key
        source: SenseSource = "label" if lead_of_labels[key] >= 0 else "tag"
        indices[key] = len(senses)
        senses.append(
            NamedSense(
                name=name, stored_name=name, source=source, headword=headword, definition=definition
            )
        )
    return senses, np.array([indices[key] for key in keys])


def with_distinct_names(word: str, senses: Sequence[NamedSense]) -> tuple[NamedSense, ...]:
    """Call a nameless sense after the word and its number, and qualify the names that recur."""
    named = [replace(sense, name=sense.name or f"{word}.{sense.number}") for sense in senses]
    named = _qualified(named, lambda sense: sense.headword)
    named = _qualified(named, lambda sense: "cluster" if sense.source == "cluster" else None)
    return tuple(_qualified(named, lambda sense: f"sense {sense.number}"))


def _qualified(
    senses: Sequence[NamedSense], qualifier: Callable[[NamedSense], str | None]
) -> list[NamedSense]:
    """Add a qualifier to each name that senses with different qualifiers share."""
    qualifiers = defaultdict[str, set[str | None]](set)
    for sense in senses:
        qualifiers[sense.name].add(qualifier(sense))
    return [
        replace(sense, name=f"{sense.name} ({qualifier(sense)})")
        if len(qualifiers[sense.name]) > 1 and qualifier(sense)
        else sense
        for sense in senses
    ]


def _key_of_tag(annotation: Annotation) -> _Key | None:
    if annotation.tag is None or annotation.tag == NONE_OF_THESE:
        return None
    return annotation.tag, annotation.headword, annotation.definition


def _key_of(annotation: Annotation, tags_by_name: dict[str, set[_Key]]) -> _Key | None:
    of_tag = _key_of_tag(annotation)
    if annotation.label is None or (of_tag and annotation.tag == annotation.label):
        return of_tag
    namesakes = tags_by_name.get(annotation.label, set())
    return next(iter(namesakes)) if len(namesakes) == 1 else (annotation.label, None, None)
