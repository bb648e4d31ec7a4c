"""The scan for a person who knows nothing of the measures: which senses came and went."""
