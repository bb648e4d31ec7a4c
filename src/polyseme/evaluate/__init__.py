"""What compression costs: each view is scored beside `full`, by the code that serves queries.

`sweep` runs an evaluation: it makes the views that `settings` names, scores them on a `task`, and
recommends one. Each task has a module: `change`, `fidelity`, `senses`, `wic` and `wsd`.
"""
