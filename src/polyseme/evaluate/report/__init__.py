"""Evaluations as tables, figures and a page."""
