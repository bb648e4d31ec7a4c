"""From input files to documents, and from their usages to vectors. `job.py` is the place to start.

Text comes first. The store says which files to read (`files`), and tasks read them into volumes
(`reading`, `drafts`, `inputs`). Their `documents` are compared with the stored ones (`matching`),
and new versions take over their predecessors' work (`revising`). `intake` takes these steps.

Vectors follow. Usages are chosen from the stored text (`choosing`) into a `plan`, a task encodes
each of its units into a segment (`tasks`), and the segments are committed in order (`encoding`).
"""
