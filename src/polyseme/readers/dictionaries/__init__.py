"""Dictionaries: a user's table, or WordNet."""
