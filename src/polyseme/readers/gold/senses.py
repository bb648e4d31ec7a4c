"""Gold senses by id: the clusters of a DWUG data set, or a table such as `label` reads."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.corpora.raganato import KEY_SUFFIX
from polyseme.readers.decoding import NOT_UNICODE, format_suffix
from polyseme.readers.fields import cell_text
from polyseme.readers.label_files import read_labels
from polyseme.readers.lines import has_undecoded
from polyseme.readers.records import NotACorpusError
from polyseme.readers.tables import DELIMITED_SUFFIXES, read_all_rows
from polyseme.readers.tables.header import Header
from polyseme.types import Labels

_CLUSTER_HEADER = Header(["identifier", "cluster"])
_NOISE = ("-1", "-1.0")  # DWUG's mark for a usage that its annotators could not place


def read_sense_gold(path: Path) -> Labels:
    """Return the sense of each usage that has one. Noise is left out."""
    senses = _read_clusters(_cluster_files(path)) if path.is_dir() else _read_file(path)
    if not senses:
        raise InputError(f"{path} gives no usage a sense, other than -1 for noise.")
    return senses


def _read_file(path: Path) -> Labels:
    if not path.name.endswith(KEY_SUFFIX):
        with suppress(NotACorpusError):  # it lacks DWUG's columns
            return _read_clusters([path])
    labels = read_labels(path, consequence="")
    return {key: sense for key, sense in labels.items() if sense not in _NOISE}


def _cluster_files(folder: Path) -> list[Path]:
    """Find a file for each word, from a data set's folder, its `clusters`, or one within that."""
    if (folder / "clusters").is_dir():
        folder = folder / "clusters"
    if (folder / "opt").is_dir():
        folder = folder / "opt"
    if files := _tables_in(folder):
        return files
    choices = sorted(inner for inner in folder.iterdir() if inner.is_dir() and _tables_in(inner))
    if len(choices) > 1:
        names = listing(choice.name for choice in choices)
        raise InputError(f"{folder} has several folders of tables: {names}. Name one of them.")
    if not choices:
        raise InputError(
            f"{folder} has no gold clusters. Name a DWUG folder that has `clusters`, or a table "
            "with the columns id and sense."
        )
    return _tables_in(choices[0])


def _tables_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in visible if format_suffix(path) in DELIMITED_SUFFIXES)


def _read_clusters(files: Sequence[Path]) -> Labels:
    senses: Labels = {}
    first_seen: dict[str, tuple[Path, str]] = {}
    for path in files:
        for line, fields in read_all_rows(path, _CLUSTER_HEADER):
            usage_id = cell_text(fields.get("identifier"))
            cluster = cell_text(fields.get("cluster"))
            if usage_id is None or cluster is None:
                raise InputError(
                    f"{path}, line {line}: expected an identifier and a cluster, or -1 for none."
                )
            if has_undecoded(usage_id + cluster):
                raise InputError(f"{path}, line {line}: {NOT_UNICODE}.")
            first_path, first_cluster = first_seen.setdefault(usage_id, (path, cluster))
            if (first_path, first_cluster) != (path, cluster):
                where = "above" if first_path == path else f"in {first_path.name}"
                raise InputError(
                    f"{path}, line {line}: {usage_id} has another cluster {where}. Keep one."
                )
            if cluster not in _NOISE:
                # Every file numbers its clusters from 0, and two files may be of one stored word.
                senses[None, usage_id] = f"{path.name}/{cluster}"
    return senses
