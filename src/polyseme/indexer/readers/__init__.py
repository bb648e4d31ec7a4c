"""One reader for each input format. Each yields what `indexer.records` defines."""
