"""Fixtures for tests of the real programs. NODEMARK_BUILD names the build directory."""
import pytest

from harness import Daemon


@pytest.fixture
def start(tmp_path):
    """start(*arguments, ...) gives a running daemon, which must stop cleanly when the test ends."""
    daemons = []

    def start_daemon(*arguments, state_dir=None, **options):
        daemons.append(Daemon(state_dir or tmp_path / f"state{len(daemons)}", *arguments, **options))
        return daemons[-1].start()

    yield start_daemon
    statuses = [(each.stop(), each) for each in daemons]
    for status, each in statuses:
        assert status in (0, None), each.log()


@pytest.fixture
def daemon(start):
    return start()
