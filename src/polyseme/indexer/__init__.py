"""From input files to committed segments: discover, read, select, plan, encode, commit."""
