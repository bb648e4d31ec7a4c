"""The charts of a word. Each is defined once, for a page, a notebook and a file."""
