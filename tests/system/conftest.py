"""Fixtures for tests of the real programs. NODEMARK_BUILD names the build directory."""
import subprocess

import pytest

import contract
from harness import ANSWER_CHECKS, Daemon
from scripted import ScriptedWorker

ANSWER_CHECKS.append(contract.check_answer)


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


@pytest.fixture
def script(tmp_path):
    return ScriptedWorker(tmp_path)


@pytest.fixture
def puppet(start, script):
    """A daemon whose jobs do what the `script` fixture is told."""
    return start(settings=script.settings)


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 16 MiB. Name it before `start`, so that it outlasts the daemons."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
