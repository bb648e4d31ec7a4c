"""The lines that are in one sense: by their label, their tag, or their cluster."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError
from polyseme.query.columns import Coded, nearest_first, read_columns
from polyseme.query.senses.grouping import Basis, Grouping
from polyseme.text.words import fold_word
from polyseme.types import NONE_OF_THESE, Mask, Rows

# Such as `wire.2` or `1 (see)`. No other name is worth grouping all of a word's usages for.
_NAME_FROM_GROUPING = re.compile(r"(\.\d+|\))$")


def with_sense(grouping: Grouping, word: str, forms: Sequence[str], rows: Rows, sense: str) -> Rows:
    """Keep those of all a word's `rows` that have the label `sense` or, having none, that tag.

    If none has, `sense` may be a name that `explain` gives.
    """
    if grouping.count or grouping.clusters_only:
        return _grouped_as(grouping, word, forms, sense)
    columns = read_columns(grouping.space.snapshot, rows, ["sense", "tag", "headword"])
    labels = columns["sense"]
    tags = columns["tag"]
    known = labels.counts() + tags.counts()
    # That the dictionary fits every usage is an answer, and no mistake.
    if sense in known or (sense == NONE_OF_THESE and tags.counts()):
        _require_one_headword(sense, columns["headword"], _equals(tags, sense))
        is_unlabelled = labels.codes == labels.null
        chosen: Rows = rows[_equals(labels, sense) | (is_unlabelled & _equals(tags, sense))]
        return chosen
    if sense == NONE_OF_THESE:
        raise NotFoundError(f"No usage of {word} has a tag. Run `polyseme tag` with a dictionary.")
    if _NAME_FROM_GROUPING.search(sense):
        return _grouped_as(grouping, word, forms, sense)
    if not known:
        raise NotFoundError(
            f"No usage of {word} has a label or a tag. Run `polyseme tag`, or give a cluster as "
            f"`polyseme explain` names it, such as {word}.1."
        )
    raise _no_such_sense(word, sense, known)


def _grouped_as(grouping: Grouping, word: str, forms: Sequence[str], name: str) -> Rows:
    """Return the rows of the sense that `explain` shows under `name`."""
    grouping.space.unmasked("a word's clusters")
    found = grouping.of_word(word, forms)
    # Any sense goes by its number too, and then has all that `explain` counts under it.
    numbered = [
        index
        for index, sense in enumerate(found.senses)
        if name == f"{word}.{sense.number}" or f" ({word}.{sense.number})" in name
    ]
    if numbered:
        its_rows: Rows = found.usages.rows[np.isin(found.indices, numbered)]
        return its_rows
    names = [sense.name for sense in found.senses]
    alike = [each for each in names if fold_word(each) == fold_word(name)]
    if name not in names and len(alike) != 1:
        raise _no_such_sense(word, name, names)
    index = names.index(name if name in names else alike[0])
    is_member = found.indices == index
    if found.senses[index].source != "cluster":
        is_member &= found.bases != Basis.INFERRED  # as under a plain label or tag
    members: Rows = found.usages.rows[is_member]
    return members


def _require_one_headword(sense: str, headwords: Coded, has_tag: Mask) -> None:
    """Refuse a tag that two words share, as `saw` may have the sense 1 of both `saw` and `see`."""
    sharing = Coded(headwords.codes[has_tag], headwords.values).counts()
    if len(sharing) > 1 and sense != NONE_OF_THESE:
        names = " or ".join(repr(f"{sense} ({headword})") for headword in sharing)
        raise InputError(f"The sense {sense!r} is ambiguous. Write {names}.")


def _no_such_sense(word: str, sense: str, known: Collection[str]) -> NotFoundError:
    names = nearest_first(sense, known)
    return NotFoundError(f"No usage of {word} has the sense {sense!r}. Its senses are: {names}.")


def _equals(column: Coded, value: str) -> Mask:
    matches: Mask = column.codes == pc.index(column.values, value).as_py()
    return matches
