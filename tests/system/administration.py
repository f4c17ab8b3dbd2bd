"""For tests that use an administrator's tools and installed programs."""
import contextlib
import os
import shutil
import subprocess

import pytest

from harness import until


def need(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")


def call(*command, env=None, **options):
    """Runs a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          env={**os.environ, **(env or {})},
                          **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done


@contextlib.contextmanager
def serving(command, state_dir, **options):
    """A daemon that is not the build's, which must stop cleanly."""
    with subprocess.Popen(list(map(str, command)), cwd="/", **options) as process:
        try:
            until(lambda: (state_dir / "url").exists() or process.poll() is not None, 60,
                  "the daemon's start")
            assert process.poll() is None
            yield
        finally:
            process.terminate()
    assert process.returncode == 0
