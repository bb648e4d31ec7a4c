"""Change between periods, and its significance."""
