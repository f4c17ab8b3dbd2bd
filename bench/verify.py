"""verify on this CPU: false alarms in 200 quick runs, and the comparison's read rate beside copy's."""
import sys
from typing import Any

from pairs import Report, alternate

import harness

RUNS = 200
# A run's first sweep is always whole, so `seconds=0` leaves out only repeats; --full keeps them.
QUICK = {"effort": "quick"} if "--full" in sys.argv else {"effort": "quick", "seconds": 0}
TIMED = {"effort": "thorough", "seconds": 0, "dtypes": ["f32"], "accumulations": 1, "memory_bytes": "1GiB"}
DEVICES = harness.worker({"op": "discover", "topology": None})[0]["devices"]


def run(benchmark: str, params: dict[str, Any]) -> dict[str, Any]:
    request = {"op": "run", "device": DEVICES[0], "devices": DEVICES, "benchmark": benchmark,
               "params": params}
    result: dict[str, Any] = harness.worker(request)[0]["result"]
    return result


def main() -> int:
    report = Report("verify")
    alarms = [result for result in (run("verify", QUICK) for _ in range(RUNS)) if result["status"] != "ok"]
    for result in alarms:
        print(f"{result['status']}: {result['reason']}")
    report.line(f"alarms in {RUNS} healthy quick runs", [len(alarms)], at_most=0)
    ratios = alternate(lambda: run("verify", TIMED)["details"]["compare_read_rates"]["f32"],
                       lambda: run("stream", {"effort": "quick"})["metrics"]["copy"]["value"], pairs=5)
    report.line("f32 comparison's read rate / copy's", ratios)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
