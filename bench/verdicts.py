"""Verdicts on real `quick` runs: undisturbed ones must never fail, and a competing process must.

The first five runs make the automatic baseline. Nothing is widened or retried: a failure that the machine's
own noise causes is printed with its sentence.
"""
import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pairs import Report
from harness import Daemon

UNDISTURBED = 30


def check(daemon: Daemon) -> Any:
    """The health after a quick run and the confirming run, if there is one."""
    daemon.run(suite="quick")
    for run in daemon.get("/v1/runs", trigger="confirm", limit=1)["runs"]:
        daemon.get(f"/v1/runs/{run['id']}", wait=300)
    return daemon.get("/v1/health")


def check_beside_a_competitor(daemon: Daemon) -> Any:
    """One process for each CPU copies memory, as a job's leftovers might."""
    program = "a = bytearray(1 << 27)\nb = bytearray(a)\nwhile True: b[:] = a"
    competitors = [subprocess.Popen([sys.executable, "-c", program]) for _ in os.sched_getaffinity(0)]
    try:
        return check(daemon)
    finally:
        for competitor in competitors:
            competitor.kill()
            competitor.wait()


def figures_judged(health: Any, verdict: str) -> list[str]:
    return [
        f"{each['benchmark']} {each['metric']}" + (" (too noisy)" if "too noisy" in each["message"] else "")
        for each in health["checks"] if each["verdict"] == verdict
    ]


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        daemon = Daemon(Path(directory) / "state").start()
        try:
            undisturbed = [check(daemon) for _ in range(UNDISTURBED)]
            confirming = len(daemon.get("/v1/runs", trigger="confirm", results="false")["runs"])
            disturbed = check_beside_a_competitor(daemon)
        finally:
            daemon.stop()
    report = Report(
        f"Verdicts on {UNDISTURBED} undisturbed quick runs, then on one beside a competing process")
    report.line("undisturbed runs that fail", [sum(each["verdict"] == "fail" for each in undisturbed)],
                at_most=0)
    report.line("undisturbed runs that warn", [sum(each["verdict"] == "warn" for each in undisturbed)])
    report.line("confirming runs that they caused", [confirming])
    report.line("allowed change of each figure",
                [each["allowed"] for each in disturbed["checks"] if each["allowed"]])
    already = figures_judged(undisturbed[-1], "fail")
    report.line("figures that the competitor makes fail",
                [sum(name not in already for name in figures_judged(disturbed, "fail"))], at_least=1)
    for verdict in ("fail", "warn"):
        counts = collections.Counter(name for each in undisturbed for name in figures_judged(each, verdict))
        for name, count in counts.most_common():
            print(f"undisturbed, {verdict} {count} times: {name}")
    for health in [each for each in undisturbed if each["verdict"] == "fail"][:1]:
        print("the first undisturbed failure:", health["summary"])
    print("disturbed:", disturbed["summary"])
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
