"""From input files to committed segments. `job.py` has the steps, and is the place to start.

The ledger says which files to read (`ledger`). Their usages go into a plan (`plan`), which gives
each a state (`states`) and cuts the new ones into units (`units`). A task encodes each unit into a
segment (`tasks`), and the segments are committed in order (`encoding`).
"""
