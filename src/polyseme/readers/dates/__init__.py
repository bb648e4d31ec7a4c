"""Dates in cells, headers and the names of files."""
