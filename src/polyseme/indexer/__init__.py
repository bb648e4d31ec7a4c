"""From input files to committed segments. `job.py` has the steps, and is the place to start.

The ledger says which files to read (`ledger`). Tasks read them into chunks of columns (`reading`,
`chunks`). The plan gives each usage a state (`plan`, `marking`, `sampling`) and cuts the new ones
into units. A task encodes each unit into a segment (`tasks`), and the segments are committed in
order (`encoding`).
"""
