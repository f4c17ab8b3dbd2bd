"""Fixtures for tests of the dashboard in a real browser."""
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))


@pytest.fixture(scope="session")
def shared_browser():
    chromium = pytest.importorskip("chromium", reason="python3-selenium is not installed")
    if not chromium.installed():
        pytest.skip("chromium and chromium-driver are not installed")
    with chromium.Browser() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    """A desktop window without a token. An error left in its console fails the test."""
    shared_browser.show_as(1280, "light")
    yield shared_browser
    errors = shared_browser.console_errors()
    shared_browser.reset()
    assert errors == []
