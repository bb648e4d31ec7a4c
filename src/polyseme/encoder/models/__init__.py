"""Finding a model, on disk or on the hub, and reading what its files say about it."""
