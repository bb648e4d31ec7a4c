"""Write flair_tiny/: two random Flair models, and the vectors that flair 0.15 gives with them.

flair needs transformers below 5, so run this in an environment of its own.
"""

import json
from pathlib import Path

import torch
from flair.data import Dictionary, Sentence
from flair.embeddings import FlairEmbeddings, StackedEmbeddings
from flair.models import LanguageModel

FOLDER = Path(__file__).with_name("flair_tiny")
SENTENCES = ["The bank of the river was steep .", "A café , they said", "Go"]

torch.manual_seed(0)
letters = Dictionary()
for letter in "\n abcdefghijklmnopqrstuvwxyzT.":
    letters.add_item(letter)
embeddings = []
for name, shape in (("forward", {"nlayers": 1}), ("backward", {"nlayers": 2, "nout": 5})):
    model = LanguageModel(letters, name == "forward", hidden_size=8, embedding_size=4, **shape)
    for weights in model.parameters():  # large, so that a wrong character shows
        torch.nn.init.normal_(weights, std=0.8)
    model.save(FOLDER / f"{name}.pt")
    embeddings.append(FlairEmbeddings(str(FOLDER / f"{name}.pt")))

sentences = [Sentence(text.split()) for text in SENTENCES]
StackedEmbeddings(embeddings).embed(sentences)
expected = {
    text: [[round(x, 6) for x in token.embedding.tolist()] for token in sentence]
    for text, sentence in zip(SENTENCES, sentences, strict=True)
}
(FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
