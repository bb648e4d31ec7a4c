"""Immutable segments under one manifest. docs/store-format.md describes the files."""
