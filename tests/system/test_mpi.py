"""The link mpi with real Open MPI, over shared memory."""
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from emulated import gpu_id, start_emulated, switches
from harness import BUILD, until

HELPER = BUILD / "nodemark-mpi"
pytestmark = pytest.mark.skipif(not (HELPER.exists() and shutil.which("ompi_info")),
                                reason="it needs nodemark-mpi and Open MPI's mpirun")

MPIRUN = ("mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader "
          "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 -np")
SMALL = {"link": "mpi", "effort": "quick", "repeats": 2, "log_max_size": 6}
WORDS = [f"{key}={value}" for key, value in SMALL.items()]
# Open MPI keeps memory until exit, in modules that it has unloaded by then and that no suppression can name.
LEAKY = {"ASAN_OPTIONS": "detect_leaks=0"}


def by_hand(ranks, *arguments, **emulator):
    done = subprocess.run([*MPIRUN.split(), str(ranks), HELPER, *arguments], capture_output=True, text=True,
                          timeout=120, env={**os.environ, **LEAKY, **switches(**emulator)})
    done.results = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return done


def through(daemon, device="cpu", **params):
    run = daemon.run(benchmark="pingpong", devices=[device], params={**SMALL, **params})
    return daemon.get(f"/v1/results/{run['results'][0]['id']}")


def test_the_daemon_runs_two_ranks_with_host_and_gpu_buffers(start):
    daemon = start_emulated(start, settings={"mpi.launcher": f"{MPIRUN} 2"}, env=LEAKY)
    for device, buffers in (("cpu", "host"), ("gpu0", "staged")):
        result = through(daemon, device)
        assert result["status"] == "ok", result["reason"]
        assert (result["details"]["ranks"], result["details"]["buffers"]) == (2, buffers)
        assert "Open MPI" in result["environment"]["mpi"]
        lookup = daemon.get(f"/v1/devices/{device}/model/lookup", table="pingpong", link="mpi", bytes=1)
        assert lookup["seconds"] == pytest.approx(result["metrics"]["latency"]["value"])
    request = {"benchmark": "pingpong", "params": {"link": "mpi", "launcher": "true"}}
    assert "launcher" in daemon.request("POST", "/v1/runs", request).problem(400)


def test_three_ranks_by_hand_give_one_pair_that_import_takes(daemon, tmp_path):
    done = by_hand(3, *WORDS)
    result, = done.results
    assert (done.returncode, result["details"]["ranks"]) == (0, 3)
    assert {row[0] for row in result["tables"]["peers"]["rows"]} == {"1"}
    (tmp_path / "mpi.jsonl").write_text(done.stdout)
    assert daemon.cli("import", tmp_path / "mpi.jsonl").returncode == 0
    lookup = daemon.get("/v1/devices/cpu/model/lookup", table="pingpong", link="mpi", bytes=64)
    assert lookup["seconds"] == result["tables"]["pingpong"]["rows"][-1][1]
    assert lookup["variant"] == "effort=quick,link=mpi,log_max_size=6,repeats=2"


def test_each_gpu_of_a_pair_gets_a_result_and_direct_buffers_are_named():
    done = by_hand(2, "--device=gpu", "--backend=emulator", "--buffers=direct", "--host=n1", *WORDS,
                   devices=2)
    assert [(each["host"], each["device"], each["details"]["peer"], each["details"]["buffers"])
            for each in done.results] == [("n1", gpu_id(0), "1", "direct"), ("n1", gpu_id(1), "0", "direct")]


def test_a_message_that_comes_back_changed_fails(start):
    daemon = start_emulated(start, settings={"mpi.launcher": f"{MPIRUN} 2"}, env=LEAKY, stuck_bit="0:100")
    result = through(daemon, "gpu0", log_max_size=10)
    assert (result["status"], result["metrics"]) == ("failed", {}) and "came back changed" in result["reason"]


@pytest.mark.parametrize("ranks, arguments, status, cause", [
    (1, [], 3, "no partner"), (2, ["log_max_size=31"], 2, "log_max_size"),
    (2, ["--device=gpu7", "--backend=emulator"], 2, "gpu7")])
def test_what_cannot_be_measured_prints_no_result(ranks, arguments, status, cause):
    done = by_hand(ranks, *arguments)
    assert (done.returncode, done.results) == (status, []) and cause in done.stderr


@pytest.mark.parametrize("launcher, cause", [("/absent/mpirun", "No such file"), ("true", "no result"),
                                             ("false", "status 1")])
def test_a_launcher_that_does_not_work_is_an_error(start, launcher, cause):
    result = through(start(settings={"mpi.launcher": launcher}))
    assert result["status"] == "error" and cause in result["reason"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def start_long_job(start, tmp_path, *arguments):
    """A daemon, its run and the pids of two ranks that have begun to exchange messages."""
    wrapper = tmp_path / "rank"
    wrapper.write_text(
        f'#!/bin/sh\necho $$ > {tmp_path}/pid$OMPI_COMM_WORLD_RANK\nexec "$@" {" ".join(arguments)}\n')
    wrapper.chmod(0o755)
    daemon = start(settings={"mpi.launcher": f"{MPIRUN} 2 {wrapper}"}, env=LEAKY)
    params = {"link": "mpi", "effort": "thorough", "log_max_size": 26}
    run = daemon.call("POST", "/v1/runs", {"benchmark": "pingpong", "devices": ["cpu"], "params": params})
    files = [tmp_path / f"pid{rank}" for rank in (0, 1)]
    until(lambda: all(file.exists() and file.read_text().endswith("\n") for file in files), 60)
    pids = [int(file.read_text()) for file in files]

    def catches_alarm(pid):
        mask = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
        return int(mask, 16) >> (signal.SIGALRM - 1) & 1

    until(lambda: all(map(catches_alarm, pids)), 60, "the start of MPI")
    return daemon, f"/v1/runs/{run['id']}", pids


@pytest.mark.parametrize("blow, arguments, cause", [(signal.SIGKILL, [], "rank 1"),
                                                    (signal.SIGSTOP, ["--timeout=2"], "stopped answering")])
def test_a_peer_that_dies_or_freezes_is_an_error(start, tmp_path, blow, arguments, cause):
    daemon, run, pids = start_long_job(start, tmp_path, *arguments)
    os.kill(pids[1], blow)
    result, = daemon.get(run, wait=120)["results"]
    assert (result["status"], result["metrics"]) == ("error", {}) and cause in result["reason"]
    until(lambda: not any(map(is_running, pids)))


def test_a_hold_ends_the_ranks(start, tmp_path):
    daemon, run, pids = start_long_job(start, tmp_path)
    os.kill(pids[1], signal.SIGSTOP)  # so that the job cannot end by itself
    daemon.call("PUT", "/v1/holds/job", {})
    until(lambda: not any(map(is_running, pids)), 10)
    assert daemon.get(run, wait=30)["state"] == "cancelled"
