"""The error of nodemark's predictions and of MueLu's formula, on the same tables, for real solver kernels."""
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pairs import Report

import harness

KERNELS = ("axpy", "dot", "spmv5", "spmv27")
ROWS = [round(10 ** (exponent / 2)) for exponent in range(6, 15)]
CASES = [(kernel, rows) for kernel in KERNELS for rows in ROWS]
# A shared machine changes its pace between the model and a kernel, so each error is a median of rounds.
ROUNDS = 5
MODEL = "/v1/devices/cpu/model"


class Timing(NamedTuple):
    kernel: str
    rows: int
    nonzeros: int
    seconds: float


def time_kernel(kernel: str, rows: int, threads: int) -> Timing:
    pinned = {"OMP_NUM_THREADS": str(threads), "OMP_PLACES": "cores", "OMP_PROC_BIND": "spread"}
    words = harness.program("bench/solver_kernels", kernel, rows, env=pinned, check=True).stdout.split()
    return Timing(kernel, int(words[0]), int(words[1]), float(words[2]))


def ours(daemon: harness.Daemon, timing: Timing) -> float:
    vector = 8 * timing.rows
    query = {"axpy": {"reads": vector, "updates": vector, "flops": 2 * timing.rows},
             "dot": {"reads": f"{vector},{vector}", "flops": 2 * timing.rows}}
    spmv = {"kernel": "spmv", "rows": timing.rows, "nonzeros": timing.nonzeros}
    return float(daemon.get(f"{MODEL}/predict", **query.get(timing.kernel, spmv))["seconds"])


def muelu(daemon: harness.Daemon, timing: Timing) -> float:
    """A launch, and a corrected lookup for each array that is read or written, as if it were alone."""
    vector = 8 * timing.rows
    spmv = [4 * (timing.rows + 1), 4 * timing.nonzeros, 8 * timing.nonzeros, vector, vector]
    arrays = {"axpy": [vector] * 3, "dot": [vector] * 2}.get(timing.kernel, spmv)
    lookups = [daemon.get(f"{MODEL}/lookup", table="stream", bytes=size, corrected="true") for size in arrays]
    return float(
        sum(lookup["seconds"] for lookup in [daemon.get(f"{MODEL}/lookup", table="launch"), *lookups]))


def one_round(daemon: harness.Daemon, threads: int) -> list[tuple[float, float, float]]:
    """A new model, then each kernel's seconds and the two formulas' signed errors."""
    run = daemon.run(benchmark="model", devices=["cpu"])
    if run["state"] != "done":
        sys.exit(f"the benchmark model did not run: {run}")
    timings = (time_kernel(kernel, rows, threads) for kernel, rows in CASES)
    return [(each.seconds, ours(daemon, each) / each.seconds - 1, muelu(daemon, each) / each.seconds - 1)
            for each in timings]


def compare(daemon: harness.Daemon) -> int:
    threads = daemon.get("/v1/devices/cpu")["cores"]
    rounds = [one_round(daemon, threads) for _ in range(ROUNDS)]
    errors: dict[str, list[tuple[float, float]]] = {kernel: [] for kernel in KERNELS}
    print(f"\n{'kernel':8}{'rows':>10}{'measured, µs':>14}{'nodemark':>10}{'MueLu':>10}")
    for (kernel, rows), repeats in zip(CASES, zip(*rounds)):
        seconds, our_error, their_error = map(statistics.median, zip(*repeats))
        print(f"{kernel:8}{rows:10}{seconds * 1e6:14.2f}{our_error:+10.0%}{their_error:+10.0%}")
        errors[kernel].append((100 * abs(our_error), 100 * abs(their_error)))

    report = Report(f"Prediction error in percent, {ROWS[0]} to {ROWS[-1]} rows on {threads} threads")
    for kernel, pairs in errors.items():
        report.line(f"{kernel}: nodemark", [pair[0] for pair in pairs])
        report.line(f"{kernel}: MueLu's formula", [pair[1] for pair in pairs])
    own, peer = zip(*(pair for pairs in errors.values() for pair in pairs))
    report.line("all kernels: nodemark", own, at_most=20)
    report.line("  in a single round", [100 * statistics.median(abs(case[1]) for case in each) for each in rounds])
    report.line("all kernels: MueLu's formula", peer)
    report.line("nodemark's median error / MueLu's", [statistics.median(own) / statistics.median(peer)],
                at_most=1)
    return report.status()


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        daemon = harness.Daemon(Path(folder) / "state").start()
        try:
            return compare(daemon)
        finally:
            daemon.stop()


if __name__ == "__main__":
    sys.exit(main())
