"""Words, tokens, dates and figures as text."""
