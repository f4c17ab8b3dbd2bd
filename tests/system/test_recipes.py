"""docs/api.md: its recipes work, and it names every route."""
import os
import re
import shutil
import subprocess

import pytest

import contract
from harness import SOURCE

MANUAL = (SOURCE / "docs/api.md").read_text()

# What each recipe prints, in the manual's order.
OUTPUTS = [
    r"\A\Z",
    r"^cpu\t.+\ttrue$",
    r'"array_bytes":\d+.*\ncpu: [\d.]+ GB/s$',
    r"\Adone\n\Z",
    r"(?s)triad.*B/s.*^time,value,min,max,count,result\n\d{4}-",
    r"(?s)Z launch ok\n.*Z stream ok\n\Z",
    r"\A[1-9]\d*\n(pass|warn|fail|unknown)$",
    r"\A304\n\Z",
    r"\A\d{4}-.*Z\n\d{4}-.*Z\n\Z",
    r'\A{"imported":0,"duplicates":[1-9]\d*}\n\Z',
]


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl and jq are not installed")
def test_the_recipes_work_in_order(daemon, tmp_path):
    recipes = re.findall(r"^```sh\n(.*?)^```", MANUAL, re.S | re.M)
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", "printf '\\0'\n".join(recipes)], cwd=tmp_path,
                          env={**os.environ, "STATE": str(daemon.state_dir), "no_proxy": "*"},
                          capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    outputs = done.stdout.split("\0")
    assert len(outputs) == len(OUTPUTS)
    for recipe, output, pattern in zip(recipes, outputs, OUTPUTS):
        assert re.search(pattern, output, re.M), f"{recipe}printed {output}"


def test_the_manual_lists_every_route():
    listed = set()
    table = MANUAL.partition("\n## Routes")[2]
    for group in re.findall(r"((?:(?:GET|PUT|POST|DELETE),? )+)(/[^;|]*)", table):
        methods, paths = (re.findall(r"[^ ,]+", words) for words in group)
        listed |= {(method, path) for method in methods for path in paths}
    assert listed == set(contract.OPERATIONS)
