"""The public classes, `Store` and `View`, and the work behind their methods.

A method gathers its arguments into checked `options`, and hands them to a function of this package.
That function takes one snapshot of the store and calls the layers below.
"""
