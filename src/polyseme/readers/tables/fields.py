"""Moved to `columns`."""

from polyseme.readers.tables.columns import COLUMNS, cell_text

__all__ = ["COLUMNS", "cell_text"]
