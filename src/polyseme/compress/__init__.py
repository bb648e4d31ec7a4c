"""Fitting a transform on a store's full vectors, and saving the result as a view."""
