"""Users' files as records: corpora, targets, labels and gold. Nothing here knows of a store."""
