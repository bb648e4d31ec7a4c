"""Cutting a plan into units. A unit is one task, one segment and one commit."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.indexer.plan_tables import STATES
from polyseme.indexer.scratch_database import open_finished
from polyseme.store.tables import USAGES

# A unit ends when it reaches either size, whatever the number of workers.
UNIT_CHARACTERS = 200_000
UNIT_USAGES = 50_000

_SELECT_SENTENCES = """
SELECT number, length, count(*) AS usages, sum(state = :NEW) AS new_usages
FROM usages JOIN texts ON texts.number = usages.text
WHERE state <= :STORED_WITH_OTHER_SENSE
GROUP BY usages.text ORDER BY usages.text
"""

_SELECT_USAGES = """
SELECT text, start, end, spans, CASE WHEN id_is_given THEN id END AS id, word, pos, sense, date,
    grouping, document, corpus, file, source, line, offset, vector
FROM usages WHERE text BETWEEN :first AND :last AND state = :NEW
ORDER BY text, rowid
"""

_SELECT_TEXTS = """
SELECT text FROM texts
WHERE number IN (SELECT text FROM usages WHERE text BETWEEN :first AND :last AND state = :NEW)
ORDER BY number
"""


@dataclass(frozen=True)
class Unit:
    """The new usages in a range of a plan's sentences.

    Attributes:
        plan: The plan's file.
        first: The number of the first sentence.
        last: The number of the last sentence, which is included.
        usages: How many new usages there are.
        characters: The length of their sentences, each counted once.
    """

    plan: Path
    first: int
    last: int
    usages: int
    characters: int

    def read(self) -> pa.Table:
        """Read the usages in the order of their sentences, with `text` dictionary-encoded."""
        parameters = STATES | {"first": self.first, "last": self.last}
        with open_finished(self.plan) as database:
            rows = database.execute(_SELECT_USAGES, parameters)
            names = [column[0] for column in rows.description]
            values_by_column = zip(*rows, strict=True)
            columns: dict[str, Any] = dict(zip(names, values_by_column, strict=True))
            texts = [text for (text,) in database.execute(_SELECT_TEXTS, parameters)]
        _, text_codes = np.unique(columns["text"], return_inverse=True)
        columns["text"] = pa.DictionaryArray.from_arrays(text_codes.astype(np.int32), texts)
        spans = [json.loads(listed) if listed else None for listed in columns["spans"]]
        columns["spans"] = pa.array(spans, USAGES.field("spans").type)
        return pa.table(columns)


class _Sentence(NamedTuple):
    number: int
    length: int
    new_usages: int


def cut_into_units(database: sqlite3.Connection, plan: Path) -> list[Unit]:
    """Group the sentences that have new usages into units, for the plan whose file is `plan`.

    Stored usages count towards a unit's size, so that a resumed job cuts at the same places.
    """
    units = []
    sentences: list[_Sentence] = []
    characters_so_far = 0
    usages_so_far = 0
    for number, length, usages, new_usages in database.execute(_SELECT_SENTENCES, STATES):
        if new_usages:
            sentences.append(_Sentence(number, length, new_usages))
        characters_so_far += length
        usages_so_far += usages
        if characters_so_far >= UNIT_CHARACTERS or usages_so_far >= UNIT_USAGES:
            if sentences:
                units.append(_unit_of(sentences, plan))
            sentences = []
            characters_so_far = 0
            usages_so_far = 0
    if sentences:
        units.append(_unit_of(sentences, plan))
    return units


def _unit_of(sentences: list[_Sentence], plan: Path) -> Unit:
    return Unit(
        plan=plan,
        first=sentences[0].number,
        last=sentences[-1].number,
        usages=sum(sentence.new_usages for sentence in sentences),
        characters=sum(sentence.length for sentence in sentences),
    )
