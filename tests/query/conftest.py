import shutil

import pytest
from query import planted

from polyseme import Store


@pytest.fixture(scope="session")
def shared_text(tmp_path_factory):
    """The planted text, without vectors. Never write to it."""
    return planted.text_store(tmp_path_factory.mktemp("planted"))


@pytest.fixture
def text_only(shared_text, tmp_path, monkeypatch):
    """A function that makes copies of the planted text, of which a query encodes only a part."""
    planted.lower_the_caps(monkeypatch)
    return lambda name="copy": Store.open(shutil.copytree(shared_text.path, tmp_path / name))
