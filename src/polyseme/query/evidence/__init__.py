"""What lies behind a finding: the lines of a word, and the frequencies of the vocabulary."""
