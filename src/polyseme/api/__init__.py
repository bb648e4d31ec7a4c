"""The public classes, `Store` and `View`.

A method's signature declares its options, and `polyseme.checks` enforces it. Its body takes one
snapshot of the store, and calls the layers below.
"""
