"""Neighbours, senses and change, over any view."""
