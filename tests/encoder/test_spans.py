from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MODEL
from transformers import AutoTokenizer

from polyseme.encoder.transformer.encoder import SubwordSplitter
from polyseme.types import Target

AWKWARD = st.sampled_from([*" İßﬁ\u0301\u200b\u00ad🏦银\n", "[SEP]", "<s>", "bank"])
CONTEXT = st.lists(AWKWARD | st.characters(codec="utf-8"), max_size=40).map("".join)


@cache
def tokenizer_and_splitter(model):
    tokenizer = AutoTokenizer.from_pretrained(model)
    return tokenizer, SubwordSplitter(tokenizer, 16)


@pytest.mark.parametrize("model", [MODEL, "FacebookAI/xlm-roberta-base"])
@given(CONTEXT, st.sampled_from(["bank", "unspeakably", "new york", "Москва"]), CONTEXT)
def test_the_pooled_pieces_are_the_targets_own_in_any_context(model, left, word, right):
    tokenizer, splitter = tokenizer_and_splitter(model)
    span = len(left) + 1, len(left) + 1 + len(word)
    (window,) = splitter.windows([Target(f"{left} {word} {right}", (span,))])
    assert len(window.ids) <= 16
    pooled = [window.ids[place] for place in window.targets[0]]
    alone = tokenizer.backend_tokenizer.encode(word, add_special_tokens=False)
    assert pooled == [n for n, token in zip(alone.ids, alone.tokens, strict=True) if token != "▁"]
