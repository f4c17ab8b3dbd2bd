#!/usr/bin/python3
"""How long the dashboard takes to open on a node with 8 GPUs and five years of daily results.

The GPUs are emulated and the results are made up. Every load has an empty browser cache and follows a write,
so the daemon has no answer to reuse either. An empty daemon is opened in turn, for the browser's own cost.
"""
import itertools
import sys
import tempfile
from pathlib import Path

from pairs import Report

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "browser"))

from chromium import Browser  # noqa: E402
from emulated import switches  # noqa: E402
from harness import Daemon, made_up_result  # noqa: E402
from made_up_node import history  # noqa: E402

DAYS = 1826
GPUS = 8
ROUNDS = 7
# Each view, and what shows that it is complete.
VIEWS = {"overview": ("", f".device:nth-child({GPUS + 1}) .change"), "history": ("history", "canvas"),
         "roofline": ("roofline", "canvas")}

# Notes the time from the start of navigation to the frame after the view appeared.
WATCH = """new MutationObserver((_, observer) => {
  if (!document.querySelector("main:not([aria-busy])")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => { document.body.dataset.shown = performance.now(); }));
}).observe(document, {subtree: true, attributes: true});"""


def seconds_to_open(browser: Browser, daemon: Daemon, view: str, proof: str) -> float:
    browser.reset()
    browser.driver.execute_cdp_cmd("Network.clearBrowserCache", {})
    browser.driver.get(f"{daemon.url}/#/{view}")
    shown = browser.driver.execute_async_script("""
        const wait = () => document.body.dataset.shown ? arguments[0](document.body.dataset.shown)
                                                       : setTimeout(wait, 50);
        wait();""")
    browser.find(proof)
    return float(shown) / 1000


def measure(full: Daemon, empty: Daemon) -> int:
    devices = [device["id"] for device in full.probed() if not device["id"].startswith("numa")]
    imported = full.load(history(full, devices, DAYS))["imported"]
    report = Report(f"The dashboard, with {imported} results of {len(devices)} devices")
    stamps = itertools.count(10**9)
    with Browser() as browser:
        browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH})
        seconds_to_open(browser, empty, "", "h1")
        for name, (view, proof) in VIEWS.items():
            times, ratios = [], []
            for _ in range(ROUNDS):
                full.load([made_up_result(1, next(stamps), variant="a=write")])
                times.append(seconds_to_open(browser, full, view, proof))
                ratios.append(times[-1] / seconds_to_open(browser, empty, view, "h1"))
            report.line(f"{name}: seconds to open", times, at_most=1)
            report.line(f"{name}: over an empty daemon's", ratios)
    return report.status()


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        full = Daemon(Path(directory, "full"), settings={"gpu.backends": "emulator"},
                      env=switches(devices=GPUS))
        empty = Daemon(Path(directory, "empty"))
        try:
            return measure(full.start(), empty.start())
        finally:
            full.stop()
            empty.stop()


if __name__ == "__main__":
    sys.exit(main())
