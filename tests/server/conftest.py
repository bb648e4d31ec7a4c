import shutil

import pytest
from playwright.sync_api import sync_playwright
from server.real_server import serving


@pytest.fixture
def serve():
    return serving


@pytest.fixture(scope="package")
def client(shared_store):
    with serving(shared_store) as client:
        yield client


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
