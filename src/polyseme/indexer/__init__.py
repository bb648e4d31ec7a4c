"""From input files to documents, and from their usages to vectors. `job.py` is the place to start.

Text comes first. The store says which files to read (`files`), and tasks read them into volumes
(`reading`, `drafts`, `listed`, `inputs`). `intake` takes the next steps. The new `documents` are
compared with the stored ones (`likeness`, `matching`), versions take over their predecessors'
sentences (`revising`) and vectors (`carrying`), and all is written for one commit (`staging`).

Vectors follow. Usages are chosen from the stored text (`choosing`) into a `plan`, a task encodes
each of its units into a segment (`tasks`), and the segments are committed in order (`encoding`).
"""
