"""The MPI ping-pong beside NetPIPE: the same launcher, cores and message sizes, in turns."""
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pairs import Report, alternate

import harness

# Shared memory only, so nothing leaves this machine.
LAUNCHER = ["mpirun", "--allow-run-as-root", "-np", "2", "--bind-to", "core", "--mca", "pml", "ob1",
            "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
WITHIN = 0.15


def ours(log_size: int) -> float:
    """Half a round trip, from the table that lookups read."""
    command = [*LAUNCHER, str(harness.BUILD / "nodemark-mpi"), f"log_max_size={log_size}"]
    result = json.loads(subprocess.run(command, check=True, capture_output=True, timeout=120).stdout)
    return float(result["tables"]["pingpong"]["rows"][-1][1])


def netpipe(log_size: int) -> float:
    """Half a round trip. NetPIPE rounds it to 10 ns, so it is taken from the rate, in 2^20 bit/s."""
    size = str(2 ** log_size)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "np.out"
        command = [*LAUNCHER, "NPopenmpi", "-l", size, "-u", size, "-p", "0", "-o", str(output)]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        message, rate, _ = map(float, output.read_text().split()[:3])
    return 8 * message / (rate * 2 ** 20)


def main() -> int:
    if not (shutil.which("mpirun") and shutil.which("NPopenmpi") and
            (harness.BUILD / "nodemark-mpi").exists()):
        print("bench-netpipe is skipped: it needs nodemark-mpi, mpirun and NPopenmpi (netpipe-openmpi)")
        return 0
    report = Report("MPI ping-pong, nodemark / NetPIPE")
    for name, log_size, power in (("latency at 1 B", 0, 1), ("bandwidth at 4 MiB", 22, -1)):
        times = alternate(functools.partial(ours, log_size), functools.partial(netpipe, log_size))
        report.line(name, [ratio ** power for ratio in times], at_least=1 - WITHIN, at_most=1 + WITHIN)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
