"""The example notebook and the manual's code do what they say."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_notebook_goes_from_a_data_frame_to_a_figure():
    notebook = json.loads((ROOT / "examples" / "notebook.ipynb").read_text("utf-8"))
    *cells, last = ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]
    names = {}
    for cell in cells:
        exec(cell, names)

    speeches = names["speeches"]
    recent = speeches[speeches.year.between(1950, 2020)]
    expected = recent.text.str.count(r"(?i)\buniform(?:s|ed)?\b").sum()
    assert len(names["lines"]) == len(names["vectors"]) == expected
    (clothing,) = [sense for sense in names["senses"] if "wear" in sense.context_words]
    assert clothing.shares[0] < 0.2 < 0.8 < clothing.shares[-1]

    assert names["view"].senses("uniform")[clothing.number - 1].sense == "clothing"

    exec(last, names)
    assert Path("uniform.pdf").read_bytes().startswith(b"%PDF")


def test_the_manual_goes_from_a_data_frame_to_a_spacy_document():
    manual = (ROOT / "docs" / "guides" / "python.md").read_text("utf-8")
    sections = manual[manual.index("## DataFrames and lists") :]
    names = {}
    for block in re.findall(r"```python\n(.*?)```", sections, re.DOTALL):
        exec(block, names)

    assert names["store"].info().corpora == {"main": 2, "more": 2}
    assert names["queries"].shape == (2, names["vectors"].shape[1])
    assert names["nearest"][0].id == "u2"
    tagged = [(token.i, token._.sense) for token in names["doc"] if token._.sense]
    assert tagged == [(5, "shore"), (9, "firm")]
