"""The most that one request may hold. docs/serving.md states these limits."""

MOST_BODY_BYTES = 1 << 20
MOST_CHARACTERS = 5000  # in a sentence or any other string
MOST_IN_A_BATCH = 100  # sentences, ids or periods
MOST_WORDS = 1000
MOST_NEIGHBOURS = 200
MOST_ROWS = 1000  # of a page of lines or words
ROWS_BY_DEFAULT = 100
MOST_CONTEXT = 20  # sentences on each side of a line
MOST_EXAMPLES = 20
MOST_SENSES = 20
LARGEST_COUNT = 10**9  # of usages or years
SEED_LIMIT = 2**32  # every seed is below it
