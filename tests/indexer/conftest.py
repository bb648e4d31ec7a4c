import pytest
from archives import Checksums, checksum_store


@pytest.fixture
def encoder(monkeypatch):
    return Checksums().install(monkeypatch)


@pytest.fixture
def archive(encoder, tmp_path, monkeypatch):
    """An empty store with the `encoder`, beside the empty folder `in`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    return checksum_store(tmp_path / "archive")
