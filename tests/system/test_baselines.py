"""Pinned baselines, and `nodemark diff`."""
import json
import time

import pytest

from histories import GB, History, check_of, events


def figures(baseline):
    return {(entry["device"], name): metric["value"] / GB
            for entry in baseline["entries"] for name, metric in entry["metrics"].items()}


def test_pinning_takes_the_last_five_and_needs_force_over_a_failure(daemon):
    assert "no good result" in daemon.request("POST", "/v1/baselines", {"name": "new"}).problem(409)
    history = History(daemon)
    history.settle()
    history.add(79, 80, 81, 80, 80)
    assert "20.0% below" in daemon.request("POST", "/v1/baselines", {"name": "new"}).problem(409)
    assert daemon.get("/v1/baselines")["baselines"] == []

    assert daemon.cli("baseline", "pin", "after the BIOS update", "--force").returncode == 0
    health = daemon.restart().get("/v1/health")
    assert (health["verdict"], health["baseline"]) == ("pass", "after the BIOS update")
    assert (check_of(health, "speed")["expected"], check_of(health, "speed")["basis"]) == (80 * GB, "pinned")
    assert "after the BIOS update  yes" in daemon.cli("baseline", "list").stdout

    assert daemon.cli("baseline", "delete", "after the BIOS update").returncode == 0
    assert daemon.get("/v1/health")["verdict"] == "fail"
    assert [event[3] for event in events(daemon, kind="baseline")] == ["after the BIOS update", None]
    for method in ("GET", "DELETE"):
        assert "gone" in daemon.request(method, "/v1/baselines/gone").problem(404)


def test_entries_that_are_not_chosen_carry_over(daemon):
    old, new = History(daemon), History(daemon, age=600)
    for device in ("cpu", "numa7"):
        old.settle(device=device)
    daemon.call("POST", "/v1/baselines", {"name": "one"})
    for device in ("cpu", "numa7"):
        new.add(120, device=device)
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
    second = daemon.call("POST", "/v1/baselines", {"name": "two", "since": since, "devices": ["NUMA7"]})
    assert figures(second) == {("cpu", "triad"): 100, ("numa7", "triad"): 120}
    page = daemon.get("/v1/baselines", limit=1)
    listed = page["baselines"] + daemon.get("/v1/baselines", cursor=page["next"])["baselines"]
    assert [(each["name"], each["active"], each["series"]) for each in listed] == [("two", True, 2),
                                                                                   ("one", False, 2)]


def test_a_baseline_is_copied_to_a_twin_which_gets_a_wider_band(start, tmp_path):
    first, twin = start(settings={"node.name": "n1"}), start(settings={"node.name": "n2"})
    History(first).settle()
    first.cli("baseline", "pin", "golden")
    (tmp_path / "golden.json").write_text("\ufeff" + first.cli("baseline", "get", "golden").stdout)
    assert twin.cli("baseline", "put", "golden", tmp_path / "golden.json").returncode == 0
    assert twin.get("/v1/baselines/golden") == first.get("/v1/baselines/golden")
    history = History(twin)
    check = check_of(history.add(88, 88), "speed")
    assert (check["verdict"], check["allowed"], check["basis"]) == ("pass", 0.15, "twin")
    assert history.add(80, 80)["verdict"] == "fail"
    assert twin.cli("baseline", "put", "x", tmp_path / "absent.json").returncode == 2


def test_a_pinned_series_is_watched(daemon):
    entry = {
        "device": "cpu",
        "benchmark": "Stream",
        "variant": "dtype=f32",
        "metrics": {
            "triad": {
                "value": 100 * GB
            }
        }
    }
    assert History(daemon, variant="dtype=f32").add(50, 50)["verdict"] == "unknown"
    daemon.call("PUT", "/v1/baselines/floor", {"entries": [entry]})
    assert daemon.get("/v1/health")["verdict"] == "fail"


def test_bad_requests_name_the_cause_and_change_nothing(daemon):
    History(daemon).settle()
    good = daemon.call("POST", "/v1/baselines", {"name": "kept"})
    entry = good["entries"][0]
    for body, cause in [({}, "name"), ({"name": "a/b"}, "name"), ({"name": "x", "runs": [99]}, "99"),
                        ({"name": "x", "runs": "1"}, "runs"), ({"name": "x", "devices": ["gpu9"]}, "gpu9"),
                        ({"name": "x", "since": "then"}, "since"), ({"name": "x", "froce": True}, "force")]:
        assert cause in daemon.request("POST", "/v1/baselines", body).problem(400)
    for change, cause in [({
            "entries": []
    }, "entries"), ({
            "entries": 3
    }, "entries"), ({
            "entries": [3]
    }, "entries[0]"), ({
            "entries": [entry, entry]
    }, "earlier"), ({
            "devices": [{}]
    }, "id"), ({
            "entries": [{
                **entry, "benchmark": "steam"
            }]
    }, "stream"), ({
            "entries": [{
                **entry, "metrics": {
                    "triad": {
                        "value": 0
                    }
                }
            }]
    }, "value"), ({
            "entries": [{
                **entry, "metrics": {
                    "triad": {
                        "value": 1,
                        "unit": "GB/s"
                    }
                }
            }]
    }, "B/s"), ({
            "entries": [{
                **entry, "metrics": {
                    "traid": {
                        "value": 1
                    }
                }
            }]
    }, "traid")]:
        assert cause in daemon.request("PUT", "/v1/baselines/kept", {**good, **change}).problem(400)
    assert daemon.get("/v1/baselines/kept") == good


def test_diff_sets_a_run_beside_a_run_or_a_baseline(daemon):
    first, second = (daemon.run(benchmark="launch", params={"effort": "quick"}) for _ in range(2))
    before, after = (run["results"][0]["metrics"]["launch_and_wait"]["value"] for run in (first, second))
    (figure,) = json.loads(daemon.cli("--json", "diff", first["id"], second["id"]).stdout)["figures"]
    assert (figure["from"], figure["to"]) == (before, after)
    assert figure["change"] == pytest.approx(after / before - 1)
    assert daemon.cli("diff", second["id"]).returncode == 3

    assert daemon.cli("baseline", "pin", "first", "--run", first["id"]).returncode == 0
    for named in ([], ["--baseline", "first"]):
        done = daemon.cli("diff", second["id"], *named)
        assert done.returncode == 0 and f"{100 * (after / before - 1):+.1f}%" in done.stdout
    assert daemon.cli("diff", 99).returncode == 2
