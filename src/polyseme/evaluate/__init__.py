"""What compression costs: each view is scored beside `full`, by the code that serves queries.

`sweep` runs an evaluation. It takes the views that `settings` names and `spaces` makes, scores
them on one of `tasks`, gets intervals from `bootstrap`, and asks `recommend` for the advice.
"""
