import json
import string
import sys

import h5py
import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
WORDS = ["the", "bank", "river", "of", "money", "a"]
LETTERS = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
BERT = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}


def small_tokenizer():
    pieces = dict.fromkeys([*SPECIAL.values(), *WORDS, *LETTERS, *string.punctuation])
    backend = Tokenizer(models.WordPiece({p: n for n, p in enumerate(pieces)}, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL)


@pytest.fixture
def tiny_model(tmp_path):
    """Save a random model with a small tokenizer. It is a BERT, unless a class is named."""

    def save(class_name="BertModel", *, folder="model", seed=0, added=(), **settings):
        tokenizer = small_tokenizer()
        tokenizer.add_tokens(list(added))
        model_class = getattr(transformers, class_name)
        if class_name == "BertModel":
            settings = BERT | settings
        config = model_class.config_class(vocab_size=len(tokenizer), pad_token_id=0, **settings)
        torch.manual_seed(seed)
        model_class(config).save_pretrained(tmp_path / folder)
        tokenizer.save_pretrained(tmp_path / folder)
        return tmp_path / folder

    return save


@pytest.fixture
def new_process():
    """Forget what was found out about the hardware, and which warnings were given."""

    def forget():
        # Loaded encoders stay, since loading them again would only cost time.
        for name in ("hardware", "precision", "factory"):
            module = sys.modules.get(f"polyseme.encoder.{name}", object)
            for label, function in vars(module).items():
                if hasattr(function, "cache_clear") and label not in (
                    "_caching_loader",
                    "lru_cache",
                ):
                    function.cache_clear()

    forget()
    yield forget
    forget()


@pytest.fixture
def random_elmo(tmp_path):
    cnn = {"filters": [[2, 6]], "n_highway": 0, "max_characters_per_token": 9, "activation": "tanh"}
    lstm = {"n_layers": 2, "projection_dim": 3, "cell_clip": 3, "proj_clip": 3}
    options = {"char_cnn": cnn, "lstm": lstm | {"use_skip_connections": True}}
    shapes = {"char_embed": (261, 4), "CNN/W_cnn_0": (1, 2, 4, 6), "CNN/b_cnn_0": (6,)}
    shapes |= {"CNN_proj/W_proj": (6, 3), "CNN_proj/b_proj": (3,)}
    for cell in (f"RNN_{d}/RNN/MultiRNNCell/Cell{n}/LSTMCell" for d in (0, 1) for n in (0, 1)):
        shapes |= {f"{cell}/W_0": (6, 20), f"{cell}/B": (20,), f"{cell}/W_P_0": (5, 3)}
    folder = tmp_path / "elmo"
    rng = np.random.default_rng(0)
    folder.mkdir()
    (folder / "elmo_options.json").write_text(json.dumps(options))
    with h5py.File(folder / "elmo_weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            file[name] = rng.normal(0, 0.5, shape).astype(np.float32)
    return folder
