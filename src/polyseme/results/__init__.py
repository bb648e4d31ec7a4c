"""What the API returns, as plain data, and how its tables are laid out."""

from polyseme.results import layouts  # noqa: F401 - it tells `base.grids_of` of each result's tables
