"""Lists of results, export, import, backup and retention."""
import contextlib
import csv
import io
import json
import sqlite3
import time

from harness import made_up_result, until
from scripted import LAUNCH

DAY = 86400
START = 1700000000


def values(listing):
    return [result["metrics"]["triad"]["value"] for result in listing["results"]]


def with_samples(value, when, **fields):
    result = made_up_result(value, when, tables={"t": {"columns": ["x"], "rows": [[1]]}}, **fields)
    result["metrics"]["triad"]["samples"] = [value, value / 2]
    return result


def exported(daemon):
    return [json.loads(line) for line in daemon.request("GET", "/v1/export").text.splitlines()]


def test_lists_are_newest_first_and_page_without_gaps(daemon):
    daemon.load([made_up_result(i, START + i // 2, variant=f"n={i % 2}") for i in (4, 5, 0, 1, 2, 3, 6)])
    seen, cursor = [], ""
    while cursor is not None:
        page = daemon.get("/v1/results", limit=3, cursor=cursor)
        seen, cursor = seen + values(page), page["next"]
    assert seen == [6, 5, 4, 3, 2, 1, 0]


def test_filters_and_latest(daemon):
    daemon.load([made_up_result(1, START), made_up_result(2, START + 10),
                 made_up_result(3, START + 20, status="error"), made_up_result(4, START + 1, host="other"),
                 made_up_result(5, START + 2, variant="dtype=f32"), made_up_result(6, START + 3, method=99),
                 made_up_result(7, START + 4, device="GPU-0000:3B:00.0")])
    assert values(daemon.get("/v1/results/latest")) == [2, 7, 6, 5, 4]
    for query, expected in [({"host": "other"}, [4]), ({"variant": "dtype=f32"}, [5]), ({"method": 99}, [6]),
                            ({"status": "error"}, [3]), ({"device": "gpu-0000:3b:00.0"}, [7]),
                            ({"benchmark": "ERT"}, []), ({"until": "2023-11-14T22:13:20Z"}, [1]),
                            ({"since": "2023-11-14T23:13:30+01:00", "variant": ""}, [3, 2])]:
        assert values(daemon.get("/v1/results", **query)) == expected, query
    counted = [r for r in daemon.get("/v1/results")["results"] if not r["counts_for_health"]]
    assert values({"results": counted}) == [6, 5]


def test_lists_leave_out_samples_and_tables(daemon):
    daemon.load([with_samples(8, START)])
    [brief], [full] = (daemon.get("/v1/results", full=flag)["results"] for flag in ("false", "true"))
    assert "tables" not in brief and "samples" not in brief["metrics"]["triad"]
    assert full["metrics"]["triad"]["samples"] == [8, 4] and full["tables"]["t"]["rows"] == [[1]]


def test_csv_and_text(daemon):
    daemon.load([made_up_result(41.234e9, START, host='=cmd|"x",y', reason="two\nlines")])
    [row] = csv.DictReader(io.StringIO(daemon.request("GET", "/v1/results?format=csv").text))
    assert (row["host"], row["reason"], float(row["value"])) == ('\'=cmd|"x",y', "two\nlines", 41.234e9)
    assert "triad   41.2 GB/s" in daemon.request("GET", "/v1/results?format=text").text


def test_pollers_get_304_until_something_changes(daemon):
    daemon.probed()
    for path in ("/v1/devices", "/v1/results/latest"):
        known = {"If-None-Match": daemon.request("GET", path).headers["ETag"]}
        assert daemon.request("GET", path, headers=known).status == 304
    daemon.load([made_up_result(1, START)])
    assert values(daemon.request("GET", path, headers=known).json) == [1]


def test_an_export_round_trips_and_a_repeat_adds_nothing(start):
    source, twin = start(settings={"node.name": "a"}), start(settings={"node.name": "b"})
    source.run(benchmark="ert", params={"effort": "quick", "max_bytes": "64k"})
    source.run(**LAUNCH, timeout_seconds=100)
    source.load([made_up_result(0.1 + i, START + i, reason="é\t\"") for i in range(600)])
    lines = source.request("GET", "/v1/export").body
    assert twin.call("POST", "/v1/import", lines) == {"imported": 602, "duplicates": 0}
    assert twin.call("POST", "/v1/import", lines) == {"imported": 0, "duplicates": 602}
    before, after = ([{**result, "id": 0, "run": 0} for result in exported(each)] for each in (source, twin))
    assert before == after and before[-2]["tables"]["sweep"]["rows"] and before[-1]["excluded"] == "deadline"


def test_an_import_as_people_save_it(daemon):
    first, second = (json.dumps(made_up_result(i, START + i)) for i in (1, 2))
    assert daemon.call("POST", "/v1/import", f"\ufeff{first}\r\n\r\n  \r\n{second}")["imported"] == 2
    assert daemon.call("POST", "/v1/import", "") == {"imported": 0, "duplicates": 0}


def test_a_bad_line_is_named_and_nothing_is_taken(daemon):
    good = "".join(json.dumps(made_up_result(i, START + i)) + "\n" for i in range(3000))
    for line, cause in [("{", "not valid JSON"), (made_up_result(1, time.time() + DAY), "in the future"),
                        (made_up_result(1, START, unit="GB/s"), 'must have the unit "B/s"'),
                        (made_up_result(-1, START), "value must be from 0"),
                        (made_up_result("1", START), "value must be a number"),
                        (made_up_result(1, START, benchmark="linpack"), "unknown benchmark"),
                        (made_up_result(1, START, hots="x"), 'did you mean "host"'),
                        (made_up_result(1, START, device=None), '"device" is missing')]:
        line = line if isinstance(line, str) else json.dumps(line)
        detail = daemon.request("POST", "/v1/import", good + line + "\n" + good).problem(400)
        assert detail.startswith("line 3001: ") and cause in detail
    assert "line 2" in daemon.request("POST", "/v1/import", "\n" + "x" * (5 << 20)).problem(413)
    assert daemon.get("/v1/results")["results"] == []
    assert daemon.call("POST", "/v1/import", good) == {"imported": 3000, "duplicates": 0}


def rows(daemon, table):
    with sqlite3.connect(f"file:{daemon.state_dir}/nodemark.db?mode=ro", uri=True) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_an_import_under_way_is_unseen_stalls_no_write_and_dies_with_the_daemon(puppet):
    lines = "".join(json.dumps(made_up_result(i, START + i)) + "\n" for i in range(3000)).encode()
    with contextlib.closing(puppet.connect()) as connection:
        connection.request("POST", "/v1/import", lines,
                           {"Authorization": f"Bearer {puppet.token}", "Content-Length": 2 * len(lines)})
        until(lambda: rows(puppet, "result_rows"))
        assert puppet.run(**LAUNCH)["state"] == "done"
        assert [result["benchmark"] for result in puppet.get("/v1/results")["results"]] == ["launch"]
        assert "under way" in puppet.request("POST", "/v1/import", "").problem(409)
        puppet.kill()
    puppet.start()
    until(lambda: rows(puppet, "result_rows") == 1)


def test_a_backup_opens_as_a_state_directory(start, tmp_path):
    daemon = start()
    daemon.load([with_samples(8, time.time() - 5)])
    assert "token" in daemon.request("GET", "/v1/backup", token=False).problem(401)
    (tmp_path / "restored").mkdir()
    (tmp_path / "restored/nodemark.db").write_bytes(daemon.request("GET", "/v1/backup").body)
    assert exported(start(state_dir=tmp_path / "restored")) == exported(daemon) != []
    assert not list(daemon.state_dir.glob("*backup*"))


def test_retention_keeps_every_figure_and_the_newest_good_samples(start):
    daemon, now = start(settings={"storage.keep_samples": "30d"}), time.time()
    daemon.load([with_samples(1 + i, now - 900 * DAY + i * DAY) for i in range(600)]
                + [with_samples(700, now - 40 * DAY, status="error"), with_samples(800, now - 20 * DAY, host="h"),
                   with_samples(900, now - 10 * DAY, host="h")])
    daemon.restart()
    until(lambda: rows(daemon, "result_bulk") == 3)
    results = exported(daemon)
    assert len(results) == 603
    assert values({"results": [result for result in results if result["tables"]]}) == [600, 800, 900]


def test_at_the_cap_new_runs_get_507_and_the_run_in_flight_is_stored(start, script):
    daemon = start(settings={**script.settings, "storage.max_size": "512k"})
    script.waits()
    in_flight = daemon.submit(**LAUNCH)
    script.pid()
    batches = ([made_up_result(1, START + 100 * b + i, reason="x" * 200) for i in range(100)] for b in range(99))
    refusal = next(answer for batch in batches if (answer := daemon.request(
        "POST", "/v1/import", "\n".join(map(json.dumps, batch)))).status != 200)
    assert "storage.max_size" in refusal.problem(507)
    assert "cap" in daemon.request("POST", "/v1/runs", LAUNCH).problem(507)
    script.proceed()
    assert daemon.ended(in_flight)["state"] == "done"
