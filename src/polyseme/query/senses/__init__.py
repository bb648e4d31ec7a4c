"""A word's senses: from labelled usages, from a dictionary, or from clusters."""
