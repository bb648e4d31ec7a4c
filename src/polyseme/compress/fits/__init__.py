"""One file for each compression method, each with a `fit(method, name, context) -> Fitted`."""
