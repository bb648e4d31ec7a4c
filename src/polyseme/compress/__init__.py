"""Fitting a compression method on a store's full vectors, and saving the result as a view.

To add a method:

1. Declare its settings in `methods.py`, and name it in `METHODS` there.
2. Write its fit. `fit_random_projection`, in `linear.py`, is the shortest example.
3. Join the two in `FITS`, in `views.py`.

`Store.compress`, `polyseme compress --method` and an evaluation's settings then all know it.
"""
