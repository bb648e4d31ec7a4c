"""Operations on columns, against plain lists."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from polyseme.store.tables import places_in, turns_of

KEYS = st.lists(st.sampled_from([0, 1, 2, 3, 2**63, 2**64 - 1]))


@given(KEYS, KEYS)
def test_places_are_the_first_whichever_side_is_longer(keys, others):
    found = places_in(np.array(keys, np.uint64), np.array(others, np.uint64))
    assert found.tolist() == [others.index(key) if key in others else -1 for key in keys]


@given(KEYS)
def test_turns_count_the_equal_keys_before(keys):
    turns = turns_of(np.array(keys, np.uint64))
    assert turns.tolist() == [keys[:place].count(key) for place, key in enumerate(keys)]
