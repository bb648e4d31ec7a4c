"""Immutable segments under one manifest. docs/reference/store-format.md describes the files."""
