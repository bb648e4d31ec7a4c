"""A table with a row for each file or document, and its join with the usages' documents."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median_low
from typing import Literal, NamedTuple

from polyseme.errors import InputError, listing, option
from polyseme.files import unguarded
from polyseme.readers.name_index import NameIndex
from polyseme.readers.name_parts import find_key, sharpness
from polyseme.readers.records import Dialect, NotACorpusError, Skip, SkipTally
from polyseme.readers.sources import Source
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.columns import (
    MOST_COLUMNS,
    ROW_NAMES,
    DateColumn,
    ExtraColumns,
    Header,
    HeaderRow,
    Row,
    cell_text,
    column_name,
)
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

Document = tuple[str, str, str | None]  # a corpus, a file by its name in the input, and a document
_KeyKind = Literal["file", "document", "folder"]

_LIKE_A_KEY = re.compile(r"file|doc|path|(?<![a-z])id$")
_EXAMPLES = 3
_LONGEST_EXAMPLE = 60

_MAPPED_FIELDS = ("date", "grouping", "file", "document")
_MISSING = frozenset(
    {None, "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"}
)
_LIKE_A_DATE = re.compile(r"year|date|datum|jahr|ann[ée]e|año|published|created|timestamp")
_OF_A_LIFE = re.compile(r"birth|death|born|died")
_LIKELY_NAMES = {"file", "filename", "document", "id", "date", "year"}

_Rows = tuple[int, ...]  # the numbers of the rows that name one thing
_Name = tuple[str, str]  # a corpus, and a file, a document or a folder in it


@dataclass(frozen=True, kw_only=True)
class Matches:
    """What a metadata table says of the documents.

    Attributes:
        fields: For each document with a row: its `date` in stored form, its `grouping` and its
            other cells, as far as they are not empty. Documents of one row share one dict.
        key: The column that names the files or documents, or several with commas between.
        rows: The number of rows in the table.
        unmatched_rows: How many of them name no file or document.
        repeated_keys: How many keys have more than one row.
        unmatched_documents: How many files, or documents if the key names those, have no row.
    """

    fields: dict[Document, dict[str, str]]
    key: str
    rows: int
    unmatched_rows: int
    repeated_keys: int
    unmatched_documents: int


class _Key(NamedTuple):
    """Columns as the key, with the rows that they give each file, document or folder."""

    columns: tuple[str, ...]
    kind: _KeyKind
    rows: dict[_Name, _Rows]
    is_of_parts: bool = False  # of the files' names

    def rank(self) -> tuple[int, int, tuple[bool, bool]]:
        """Rank it by the rows that it tells apart, the names that it matches, and its title."""
        return len(set(self.rows.values())), len(self.rows), _likeness(self.columns[0])

    def shared_rows(self) -> list[_Rows]:
        """Return the rows that may be meant for one file, but fit several."""
        folders = defaultdict[_Rows, set[str]](set)
        for (_, name), rows in self.rows.items():
            folders[rows].add(name.rpartition("/")[0])
        return [rows for rows in folders if len(folders[rows]) > 1 and self.kind == "file"]


@dataclass(frozen=True)
class MetadataTable:
    """A table whose key is still to be found.

    Attributes:
        path: Its file.
        columns: Its own names for its columns, in lower case.
        rows: Its rows, without their empty cells.
        broken_rows: Those that could not be read.
        dialect: The user's options, with only the mappings that name a column of this table.
    """

    path: Path
    columns: tuple[str, ...]
    rows: Sequence[Row]
    broken_rows: Sequence[Skip]
    dialect: Dialect

    def dialect_for_inputs(self, dialect: Dialect) -> Dialect:
        """Return the options for the inputs, which may lack a column that this table has."""
        columns = tuple(pair for pair in dialect.columns if pair[0] != "file")
        optional = tuple(ours for ours, _ in self.dialect.columns)
        return replace(dialect, columns=columns, optional=optional)

    def names_of(self, sources: Sequence[Source]) -> list[str]:
        """Name input files as the table may: with the folders that were given, if it has any."""
        cells = {cell.replace("\\", "/") for column in self._cells.values() for cell in column}
        parts = {part for cell in cells for part in cell.split("/")}
        long_names = [source.long_name for source in sources]
        has_folders = any(name.partition("/")[0] in parts for name in long_names)
        return long_names if has_folders else [source.name for source in sources]

    def check(self, files: Sequence[str]) -> bool:
        """Say, without a warning, whether any key names one of these files or their folders.

        Raises:
            InputError: The parts of their names fit the table in several ways.
        """
        return bool(self._keys([("", file, None) for file in files], self._corpora_of_rows(())))

    def refusal(self, documents: Iterable[Document]) -> InputError:
        """Return the error for a table that names none of these documents."""
        firsts = (
            f"{column}: {next(filter(None, cells), '')[:_LONGEST_EXAMPLE]}"
            for column, cells in self._cells.items()
        )
        names = dict.fromkeys(name for _, *names in documents for name in names if name)
        return InputError(
            f"No key in {self.path} names a file or a document. Its cells are such as "
            f"{listing(firsts)}. The files and documents are such as "
            f"{listing(names, _EXAMPLES)}. Give it a column with those names, or name the columns "
            f"that are parts of the files' names with {option('columns', {'file': 'A,B'})}."
        )

    def match(
        self,
        documents: Iterable[Document],
        skips: SkipTally,
        *,
        spanning: Collection[str] = (),
        other_corpora: Iterable[str] = (),
    ) -> Matches:
        """Find each document's row, and warn of all that does not pair up.

        Args:
            documents: Those that the table may be about.
            skips: Where to count the table's broken rows.
            spanning: The names that are of one file, though its documents are in several corpora.
            other_corpora: The store's other corpora, whose rows are not for these documents.

        Raises:
            InputError: No key names any of the documents, or a row names some in several corpora.
        """
        documents = list(documents)
        for skip in self.broken_rows:
            skips.add(skip.reason, self.path.name, skip.line, skip.detail)
        corpora = self._corpora_of_rows({*other_corpora, *(corpus for corpus, _, _ in documents)})
        keys = self._keys(documents, corpora)
        if not keys:
            raise self.refusal(documents)
        key, *others = keys
        for rival in others:
            if rival.kind == key.kind and rival.rows != key.rows and rival.rank() == key.rank():
                field = "document" if key.kind == "document" else "file"
                raise InputError(
                    f"The key of {self.path} may be {key.columns[0]} or {rival.columns[0]}. Name "
                    f"it, as in {option('columns', {field: key.columns[0]})}."
                )
        names = {document: _name_of(document, key.kind) for document in documents}
        rows_of_document = {own: key.rows[name] for own, name in names.items() if name in key.rows}
        without_row = {
            (corpus, name or document[1]): name or document[1]
            for document, (corpus, name) in names.items()
            if document not in rows_of_document
        }

        columns = list(dict.fromkeys(["corpus", *key.columns])) if any(corpora) else key.columns
        labels = [" ".join(_cell_of(row, name) for name in columns).strip() for row in self.rows]
        self._refuse_rows_of_several_corpora(rows_of_document, labels, spanning)
        paired = {rows: labels[rows[0]] for rows in rows_of_document.values()}
        unmatched_rows, repeated_keys = self._faulty_rows(paired, labels)
        shared = [paired[rows] for rows in key.shared_rows()]
        for examples, before, noun, after in (
            (unmatched_rows, "", "row", f" whose {listing(columns)} names no {key.kind}"),
            (without_row.values(), "no row for ", key.kind, ""),
            (repeated_keys, "more than one row for ", "key", ""),
            (shared, "", "row", " for files of one name in several folders"),
        ):
            if examples:
                count = counted(len(examples), noun)
                shown = listing((name[:_LONGEST_EXAMPLE] for name in examples), _EXAMPLES)
                log.warning("%s has %s%s%s: %s.", self.path, before, count, after, shown)

        # A whole name says nothing new of a document, but a part of one is a column to filter by.
        parts = key.columns if key.is_of_parts else ()
        fields = self._fields_of_keys(paired, set(columns).difference(parts))
        self._suggest_a_date_column(key)
        return Matches(
            fields={document: fields[rows] for document, rows in rows_of_document.items()},
            key=", ".join(columns),
            rows=len(self.rows),
            unmatched_rows=len(unmatched_rows),
            repeated_keys=len(repeated_keys),
            unmatched_documents=len(without_row),
        )

    @cached_property
    def _named_columns(self) -> list[str]:
        """The columns that the user has named as the key."""
        mapped = dict(self.dialect.columns)
        named = mapped.get("file") or mapped.get("document")
        return _split_columns(named, self.columns) if named else []

    @cached_property
    def _cells(self) -> dict[str, list[str]]:
        """The cells of each column that may be in the key, the likeliest column first."""
        columns = self._named_columns or sorted(self.columns, key=_likeness, reverse=True)
        return {column: [_cell_of(row, column) for row in self.rows] for column in columns}

    def _corpora_of_rows(self, known: Collection[str]) -> list[str]:
        """Return the corpus that each row is for. It is empty in a row that may be for any."""
        cells = [_cell_of(row, "corpus") for row in self.rows]
        is_used = self._column_for("corpus") and any(cell in known for cell in cells)
        return cells if is_used else [""] * len(cells)

    def _keys(self, documents: Sequence[Document], corpora: Sequence[str]) -> list[_Key]:
        """Return the keys that name any of the documents, the best first.

        Folders count only if no column names files or documents.
        """
        keys = []
        if len(self._named_columns) < 2:
            keys = self._whole_names(documents, corpora, "file")
            if "file" not in dict(self.dialect.columns):
                keys += self._whole_names(documents, corpora, "document")
            keys = keys or self._whole_names(documents, corpora, "folder")
        keys.sort(key=_Key.rank, reverse=True)
        files = list(dict.fromkeys(document[:2] for document in documents))
        to_beat = sharpness(keys[0].rows.values()) if keys else 0
        # Parts can do no better than a key that pairs off all the files, or all the rows.
        if (keys and self._named_columns) or to_beat >= min(len(files), len(self.rows)):
            return keys
        parts = self._parts_of_names(files, corpora)
        return [parts] if parts and sharpness(parts.rows.values()) > to_beat else keys

    def _whole_names(
        self, documents: Sequence[Document], corpora: Sequence[str], kind: _KeyKind
    ) -> list[_Key]:
        """Return each column whose cells name some of the files, the documents or the folders."""
        names = defaultdict[str, list[str]](list)
        for corpus, name in dict.fromkeys(_name_of(document, kind) for document in documents):
            if name:
                names[corpus].append(name)
        found = defaultdict[str, dict[_Name, _Rows]](dict)
        rows_of_corpus = _positions(corpora)
        for corpus, in_corpus in names.items():
            index = NameIndex(in_corpus, are_paths=kind != "document")
            numbers = sorted({*rows_of_corpus.get(corpus, ()), *rows_of_corpus.get("", ())})
            for column, cells in self._cells.items():
                rows = _positions([cells[number] for number in numbers])
                for name, fitting in index.match(filter(None, rows)).items():
                    named = (numbers[row] for cell in fitting for row in rows[cell])
                    found[column][corpus, name] = tuple(named)
        return [_Key((column,), kind, found[column]) for column in self._cells if column in found]

    def _parts_of_names(self, files: Sequence[_Name], corpora: Sequence[str]) -> _Key | None:
        """Return the key of columns that are parts of the files' names, if there is one."""
        names = self._named_columns or [name for name in self.columns if name != ROW_NAMES]
        cells = {name: self._cells[name] for name in names}
        paths = [path for _, path in files]
        key = find_key(cells, paths, len(set(corpora)), is_named=bool(self._named_columns))
        columns, rows_of_files = key or ((), {})
        found = {}
        for file, rows in rows_of_files.items():
            if own := tuple(row for row in rows if corpora[row] in ("", files[file][0])):
                found[files[file]] = own
        return _Key(columns, "file", found, is_of_parts=True) if found else None

    def _refuse_rows_of_several_corpora(
        self, rows_of: Mapping[Document, _Rows], labels: Sequence[str], spanning: Collection[str]
    ) -> None:
        files_of_row = defaultdict[int, set[_Name]](set)
        for rows, file in {(rows, document[:2]) for document, rows in rows_of.items()}:
            for row in rows:
                files_of_row[row].add(file)
        for row in sorted(files_of_row):
            corpora = sorted({corpus for corpus, _ in files_of_row[row]})
            if len(corpora) > 1 and any(file not in spanning for _, file in files_of_row[row]):
                raise InputError(
                    f"{self.path} has a row for {listing([labels[row][:_LONGEST_EXAMPLE]])}, which "
                    f"names something in each of the corpora {listing(corpora)}. Choose one with "
                    f"{option('corpus')}, or give each row its corpus in a column called corpus."
                )

    def _faulty_rows(
        self, paired: Mapping[_Rows, str], labels: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """Return the labels of the rows that are left over, and of the keys with several rows."""
        used = {row for rows in paired for row in rows}
        left = [row for row in range(len(labels)) if row not in used]
        repeated = [label for rows, label in paired.items() if len(rows) > 1]
        counts = Counter(labels[row] for row in left)
        repeated += [label for label, count in counts.items() if label and count > 1]
        return [labels[row] or f"line {self.rows[row].line}" for row in left], repeated

    def _column_for(self, field: str) -> str | None:
        """Return the column that is mapped to a field, or else the one of its name."""
        mapped = dict(self.dialect.columns)
        is_free = field in self.columns and field not in mapped.values()
        return mapped.get(field, field if is_free else None)

    def _fields_of_keys(
        self, labels: Mapping[_Rows, str], left_out: Collection[str]
    ) -> dict[_Rows, dict[str, str]]:
        """Return the fields of each key. Where its rows disagree, it has none."""
        date_column = self._column_for("date")
        grouping_column = self._column_for("grouping") or ""
        not_extra = {*left_out, date_column, grouping_column, ROW_NAMES}
        cells_by_line = {line: cells.get(date_column or "") for line, cells in self.rows}
        reader = DateColumn(cells_by_line.values(), self.dialect)
        dates = {line: date for line, cell in cells_by_line.items() if (date := reader.read(cell))}
        reader.finish(self.path)
        extra = ExtraColumns()
        fields_of_key = {}
        conflicts = []
        for key, label in labels.items():
            values = defaultdict[str, set[str]](set)
            for line, cells in map(self.rows.__getitem__, key):
                others = (cell for cell in cells.items() if cell[0] not in not_extra)
                for name, value in (extra.metadata(others) or {}).items():
                    values[name].add(value)
                if line in dates:
                    values["date"].add(dates[line])
                if grouping := extra.text(grouping_column, cells.get(grouping_column)):
                    values["grouping"].add(grouping)
            fields_of_key[key] = {name: min(one) for name, one in values.items() if len(one) == 1}
            conflicts += [f"{name} of {label}" for name in values if len(values[name]) > 1]
        extra.warn(self.path)
        if conflicts:
            message = "Rows of one key in %s disagree on %s, which stay empty: %s."
            log.warning(message, self.path, counted(len(conflicts), "value"), listing(conflicts))
        return fields_of_key

    def _suggest_a_date_column(self, key: _Key) -> None:
        alike = [name for name in self.columns if _LIKE_A_DATE.search(name)]
        alike.sort(key=lambda name: (name in key.columns, bool(_OF_A_LIFE.search(name))))
        is_in_names = key.is_of_parts and any(name in key.columns for name in alike)
        if alike and not (is_in_names or self._column_for("date")):
            flag = option("columns", {"date": listing(alike[:1])})
            log.warning("%s has no column called date. %s would use that one.", self.path, flag)


def read_metadata_table(path: Path, dialect: Dialect) -> MetadataTable:
    """Read a table in any of our formats. Mappings of columns that it lacks are left to the inputs.

    Raises:
        InputError: It is no table, has no rows, or lacks the column that is mapped to `file`.
    """
    mapped = {ours: column_name(own) for ours, own in dialect.columns if ours in _MAPPED_FIELDS}
    columns: dict[str, None] = {}
    rows = []
    broken_rows = []
    for row in read_rows(path, _AnyHeader(likely=tuple(mapped.values())), dialect.encoding):
        if isinstance(row, Skip):
            broken_rows.append(row)
            continue
        columns |= dict.fromkeys(filter(None, row.fields))
        if len(columns) > MOST_COLUMNS:
            raise InputError(f"{path} has over {MOST_COLUMNS} columns. Keep those that you need.")
        cells = {
            name: unguarded(cell) if isinstance(cell, str) else cell
            for name, cell in row.fields.items()
            if name and _is_filled(cell)
        }
        if cells:
            rows.append(Row(row.line, cells))
    if not rows:
        cause = f" Line {broken_rows[0].line}: {broken_rows[0].reason}." if broken_rows else ""
        raise InputError(f"{path} has no rows under a header.{cause}")
    for column in _split_columns(mapped["file"], columns) if "file" in mapped else ():
        if column not in columns:
            raise InputError(f"{path} has no column {column}. It has: {listing(columns, 30)}.")
    own = tuple(pair for pair in mapped.items() if pair[1] in columns or pair[0] == "file")
    return MetadataTable(path, tuple(columns), rows, broken_rows, replace(dialect, columns=own))


@dataclass(frozen=True)
class _AnyHeader(Header):
    """The header of a table that needs no column in particular, known by its shape.

    Attributes:
        likely: Names that mark a row as the header, besides the usual ones.
    """

    required: Sequence[str] = ()
    reads_others: bool = True
    likely: Collection[str] = ()

    def fit(self, cells: Iterable[str]) -> int:
        """Count the cells that are filled."""
        return sum(map(bool, self.names(cells)))

    def find(self, rows: Sequence[Sequence[str]]) -> HeaderRow | None:
        """Return the row with most of the likely names, or else the first that is no title."""
        wide = {index: row for index, row in enumerate(rows) if self.fit(row) > 1}
        if not wide:
            return None
        usual = median_low(map(self.fit, wide.values()))
        fits = {}
        for index, row in wide.items():
            likely = len({*_LIKELY_NAMES, *self.likely}.intersection(self.names(row)))
            is_prose = any(cell.startswith(" ") for cell in row) or row[0].endswith(":")
            may_lack_one = not row[0] or (index == 0 and not is_prose and all(row))
            fits[index] = (likely, self.fit(row) + may_lack_one >= usual)
        best = max(fits, key=fits.__getitem__)
        as_wide = sum(0 <= len(row) - len(wide[best]) <= 1 for row in wide.values())
        return HeaderRow((fits[best][0], as_wide, -best, len(wide[best])), best)

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        """Return the error for a file that is no table."""
        return NotACorpusError(f"{path} is not a table of two columns or more. {found}.")


def _is_filled(cell: object) -> bool:
    return bool(cell) if isinstance(cell, (list, dict)) else cell_text(cell) not in _MISSING


def _split_columns(named: str, columns: Collection[str]) -> list[str]:
    """Return the columns in `country,year`, unless one column has just that name."""
    return [named] if named in columns else list(dict.fromkeys(map(column_name, named.split(","))))


def _positions(cells: Iterable[str]) -> dict[str, list[int]]:
    """Return the places of each distinct cell."""
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(cells):
        positions.setdefault(cell, []).append(position)
    return positions


def _cell_of(row: Row, column: str) -> str:
    """Return a row's cell as text, which is empty if it has none, or a list or an object."""
    cell = row.fields.get(column)
    return "" if isinstance(cell, (list, dict)) else cell_text(cell) or ""


def _name_of(document: Document, kind: _KeyKind) -> _Name:
    """Return the name of a document's file, of its folder or of itself, which may be empty."""
    corpus, file, name = document
    return corpus, {"file": file, "document": name or "", "folder": file.rpartition("/")[0]}[kind]


def _likeness(column: str) -> tuple[bool, bool]:
    """Say how much a column's name is like that of a key."""
    return column != ROW_NAMES, bool(_LIKE_A_KEY.search(column))
