"""Guessing the senses of stored usages from a dictionary, without encoding them again."""
