"""The formats that a corpus may come in, one in each file."""
