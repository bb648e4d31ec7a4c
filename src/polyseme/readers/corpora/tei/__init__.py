"""TEI, in P5 or P4: the body of each text, with the date and the fields of its header."""

from pathlib import Path

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.passages import passage_records
from polyseme.readers.corpora.tei.texts import read_passages
from polyseme.readers.records import Dialect, Items

_ROOTS = ("tei", "tei.2", "teicorpus", "teicorpus.2")


def read_tei(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of the bodies in a file, with their tokens if it marks them."""
    return passage_records(read_passages(path, name, dialect), dialect)


def _is_tei(file: Preview) -> bool:
    return file.xml_root in _ROOTS


FORMAT = Format(name="TEI", recognises=_is_tei, read=read_tei)
