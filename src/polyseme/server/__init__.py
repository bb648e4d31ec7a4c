"""The read-only HTTP server and its explorer page: parse, call the API, render.

A request passes `guard` and reaches a route in `routes` or `explorer`. `costs` estimates what it
needs, and the `workload` admits it once, in its turn. `monitoring` counts and logs it. `app` puts
these together and serves them.
"""
