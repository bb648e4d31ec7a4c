import pytest
from server.real_server import serving


@pytest.fixture
def serve():
    return serving


@pytest.fixture(scope="package")
def client(shared_store):
    with serving(shared_store) as client:
        yield client
