"""A database of every released schema opens whole.

fixtures/schema-N.db was written by the daemon of that schema, and schema-N.json has what it then answered, less
the fields that depend on the date or on today's methods. Neither file ever changes.
"""
import json
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"


def assert_kept(then, now, where):
    """Later versions may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_kept(value, now[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(then) == len(now), where
        for index, (old, new) in enumerate(zip(then, now)):
            assert_kept(old, new, f"{where}[{index}]")
    else:
        assert then == now, where


@pytest.mark.parametrize("schema", [1])
def test_a_released_database_opens_whole(start, tmp_path, schema):
    (tmp_path / "state").mkdir()
    shutil.copyfile(FIXTURES / f"schema-{schema}.db", tmp_path / "state/nodemark.db")
    daemon = start(state_dir=tmp_path / "state", settings={"node.name": "n001", "storage.keep_samples": "36500d"})
    for path, answer in json.loads((FIXTURES / f"schema-{schema}.json").read_text()).items():
        now = daemon.get(path)
        if "runs" in now:  # the stored schedule may have caught up by now
            now["runs"] = [run for run in now["runs"] if run["trigger"] == "request"]
        assert_kept(answer, now, path)
    assert daemon.get("/v1/health")["baseline"] == "acceptance"
    assert daemon.run(benchmark="launch", devices=["cpu"], within_hold="maintenance")["state"] == "done"
