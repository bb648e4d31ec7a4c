"""The read-only HTTP server and its explorer page: parse, call the API, render.

A request passes `guard` and reaches a route in `routes` or `explorer`. There it waits for its turn
in the `workload`, and the `service` answers it. `app` puts these together, and `running` serves it.
"""
