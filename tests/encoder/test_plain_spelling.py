"""The model reads plain spelling, and says which targets it does not know."""

import numpy as np
import pytest
from support import MODEL

from polyseme.encoder.base import Batcher
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.recurrent import TokenSplitter
from polyseme.encoder.spec import Choices, new_spec
from polyseme.text.formatting import unmark
from polyseme.text.words import plain_targets
from polyseme.types import Target

WRITTEN_AND_PLAIN = [
    ("The oﬃce of the [houſe] ſhut.", "The office of the [house] shut."),
    ("We won´t ﬁnd the har\xad[vest] [ＢＡＮＫ]", "We won't find the har[vest] [BANK]"),
    ("of\u200bten o[ﬃ]\ufeffce", "often o[ffi]ce"),
    ("هـذا [\ufed7\ufee0ــ\ufee2] جديد", "هذا [قلم] جديد"),
    ("muͤſſen [cafe]\u0301 ｶﾞｽ", "müssen [café] ガス"),
]


def targets(*marked):
    return [Target(*unmark(text)) for text in marked]


def encoder(pooling):
    spec = new_spec("en", Choices(MODEL, layers=1, precision="float32", pooling=pooling))
    return load_encoder(spec, "cpu")


@pytest.mark.parametrize(("written", "plain"), WRITTEN_AND_PLAIN)
def test_spans_move_with_the_spelling(written, plain):
    assert plain_targets(targets(written)) == targets(plain)


def test_ordinary_text_stays_as_it_is():
    ordinary = targets(
        "“It’s ‘[odd]’,” — ½ m² … `code`\xa0Straße",
        "他说‘[你好]’，好吗？",
        "[می\u200cخواهم]",
        "[हिन्दी] क़",
        "[ខ្ញុំ]\u200bទៅ",
    )
    assert plain_targets(ordinary) == ordinary


@pytest.mark.parametrize("pooling", ["span", "marker"])
def test_typography_does_not_change_a_vector(pooling):
    written, plain = zip(*WRITTEN_AND_PLAIN, strict=True)
    encoded = encoder(pooling).encode(targets(*written))
    assert np.array_equal(encoded.vectors, encoder(pooling).encode(targets(*plain)).vectors)


def test_recurrent_models_read_plain_spelling_too():
    splitter = TokenSplitter()
    splitter.windows(targets("The [houſe]"))
    assert list(splitter.ids_by_token) == ["The", "house"]


@pytest.mark.parametrize("pooling", ["span", "marker"])
def test_targets_made_only_of_the_unknown_piece_are_marked(pooling):
    asked = targets("他说[猫]很好", "[cat] 猫", "[a 猫]", "the [houſe]", "har[\xad]vest")
    encoded = Batcher().encode(encoder(pooling), asked)
    assert encoded.unknown.tolist() == [True, False, False, False, False]
    assert encoded.found.tolist() == [True, True, True, True, False]


def test_a_query_warns_of_a_target_that_the_model_does_not_know(shared_store, caplog):
    view = shared_store.view("full")
    view.neighbors("The [bank] of 猫")
    assert "does not know" not in caplog.text
    view.neighbors("他说[猫]很好")
    view.disambiguate("他说[茶]很好", word="bank")
    assert "does not know the target of 1 usage ('猫')" in caplog.text
    assert "does not know the target of 1 usage ('茶')" in caplog.text
