"""What is amiss in a word's labels and definitions, in words for the person who can mend it."""

from collections.abc import Iterator

import numpy as np

from polyseme.errors import listing
from polyseme.query.distances import unit
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.model import BAD_FIT, CONFIDENT, WordSenses
from polyseme.text.formatting import counted
from polyseme.types import Mask, Vectors

_ALIKE_DEFINITIONS = 0.97  # their cosine
_ALIKE_LINES = 0.995
_MOST_LABELS_COMPARED = 2000
_MANY_MISFITS = 0.05  # as a share of the lines
_LARGE_SHARE = 0.2  # of a word's lines, for a sense to have many
_FEW_CLEAR = 0.05  # of a sense's lines


def problems(found: WordSenses) -> Iterator[str]:
    """Yield a sentence for each kind of problem that a word has."""
    word = found.usages.word
    if pairs := _contradictions(found):
        yield (
            f"The labels of {word} contradict each other, on lines that are the same or nearly: "
            f"{listing(pairs, 3)}. Correct them with `polyseme label`."
        )
    if pairs := _alike_definitions(found):
        yield (
            f"The model can't tell some definitions of {word} apart: {listing(pairs, 3)}. Reword "
            "them, add examples, or answer a few lines with `polyseme review`."
        )
    elif unclear := _unclear_senses(found):
        yield (
            f"The model can't tell some senses of {word} from the others: {listing(unclear, 3)}. "
            "Hardly a line is clearly theirs, so their counts may be far out. Answer some lines "
            "with `polyseme review`."
        )
    if len(found.usages) < FEWEST_TO_CLUSTER:
        yield f"There is not enough data to learn from: {word} has {counted(len(found.usages))}."
        return
    if count := misfits(found).sum():
        yield (
            f"{count:,} of the {len(found.usages):,} lines of {word} fit no definition. A sense "
            "may be missing, or defined too briefly. `polyseme review` shows such a line."
        )
    sizes = np.bincount(found.indices, minlength=len(found.senses))
    if empty := [sense.name for sense, size in zip(found.senses, sizes, strict=True) if not size]:
        yield (
            f"Some senses of {word} have no lines: {listing(empty, 3)}. If the text has one, "
            "give it that label."
        )


def misfits(found: WordSenses) -> Mask:
    """Mark the lines that fit no definition and are not known by labels, if there are many."""
    is_known = np.array([sense.source == "label" for sense in found.senses])[found.indices]
    is_misfit = (found.fits < BAD_FIT) & ~is_known & ~found.usages.is_labelled
    return np.asarray(is_misfit & (is_misfit.mean() >= _MANY_MISFITS))


def _contradictions(found: WordSenses) -> list[str]:
    usages = found.usages
    labelled = np.flatnonzero(usages.is_labelled)
    if len(labelled) < 2:
        return []
    places = labelled[np.argsort(usages.keys[labelled], kind="stable")[:_MOST_LABELS_COMPARED]]
    labels = usages.labels.codes[places]
    answers = found.answers[places]
    differ = (labels[:, None] != labels) & (answers[:, None] != answers)
    pairs = places[np.argwhere(differ & _are_alike(usages.vectors_at(places), _ALIKE_LINES))]
    lines = usages.space.snapshot.table(usages.rows[pairs.ravel()], ["id", "sense"]).to_pylist()
    shown = [f"{line['id']} ({line['sense']})" for line in lines]
    return [f"{one} and {other}" for one, other in zip(shown[::2], shown[1::2], strict=True)]


def _alike_definitions(found: WordSenses) -> list[str]:
    """Name the pairs of senses that one line may choose between, and whose vectors nearly agree."""
    names = {sense.number: sense.name for sense in found.senses}
    defined = [own for own in found.inventory.branches if own.vector and own.sense in names]
    if not defined:
        return []
    vectors = np.array([branch.vector for branch in defined], np.float32)
    pairs = np.argwhere(_are_alike(vectors, _ALIKE_DEFINITIONS))
    return [
        f"{names[one.sense]} and {names[other.sense]}"
        for one, other in ((defined[first], defined[second]) for first, second in pairs)
        if one.sense != other.sense and one.barred == other.barred
    ]


def _unclear_senses(found: WordSenses) -> list[str]:
    """Name the defined senses that have many lines, nearly all of them by a narrow lead."""
    sizes = np.bincount(found.indices, minlength=len(found.senses))
    is_large = sizes >= max(FEWEST_TO_CLUSTER, _LARGE_SHARE * len(found.usages))
    is_clear = (found.leads >= CONFIDENT) | found.usages.is_labelled
    return [
        sense.name
        for index, sense in enumerate(found.senses)
        if sense.source == "tag" and is_large[index]
        if is_clear[found.members(index)].mean() < _FEW_CLEAR
    ]


def _are_alike(vectors: Vectors, cosine: float) -> Mask:
    """Mark the pairs that have at least this cosine, each once."""
    return np.triu(unit(vectors) @ unit(vectors).T >= cosine, 1)
