"""What the daemon refuses to start on, its configuration, and its place under systemd."""
import hashlib
import os
import signal
import socket
import sqlite3
import stat

import pytest

from harness import BUILD, program, until


def refusal(*arguments, status=2):
    done = program("nodemarkd", *arguments, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stderr


def on(state_dir):
    return "--state-dir", state_dir, "--listen", "127.0.0.1:0"


def test_the_state_directory(start, tmp_path):
    daemon = start(state_dir=tmp_path / ("deep" * 40))
    modes = {name: stat.S_IMODE((daemon.state_dir / name).stat().st_mode)
             for name in ("token", "nodemark.db", "nodemark.sock", "url")}
    assert modes == {"token": 0o600, "nodemark.db": 0o600, "nodemark.sock": 0o666, "url": 0o644}
    assert "another nodemarkd" in refusal(*on(daemon.state_dir))
    assert (daemon.state_dir / "url").read_text() == daemon.url + "\n"
    token = daemon.token
    assert daemon.restart().token == token
    daemon.stop()
    assert not (daemon.state_dir / "url").exists()


def test_bad_surroundings_are_named(daemon, tmp_path):
    taken = "%s:%d" % daemon.address()
    assert f"{taken}: Address already in use" in refusal("--state-dir", tmp_path / "s", "--listen", taken)
    assert "/proc/nodemark" in refusal(*on("/proc/nodemark"))
    assert "none.xml: No such file" in refusal(*on(tmp_path / "s"), "--topology", "none.xml")
    (tmp_path / "bad.xml").write_text("<nothing/>")
    assert "bad.xml" in refusal(*on(tmp_path / "s"), "--topology", tmp_path / "bad.xml")
    assert "ADDRESS:PORT" in refusal("--listen", "127.0.0.1:70000")
    assert "unknown option --lisen" in refusal("--lisen")


@pytest.mark.parametrize("kind, cause", [("newer", "newer nodemark"), ("foreign", "not a nodemark database"),
                                         ("text", "not a database")])
def test_a_database_that_is_not_ours_is_refused_untouched(daemon, kind, cause):
    daemon.stop()
    path = daemon.state_dir / "nodemark.db"
    if kind == "text":
        path.write_text("a shopping list\n")
    else:
        if kind == "foreign":
            path.unlink()
        database = sqlite3.connect(path)
        database.execute("PRAGMA user_version = 999" if kind == "newer" else "CREATE TABLE recipes (name)")
        database.close()

    def state():
        return sorted(os.listdir(daemon.state_dir)), hashlib.sha256(path.read_bytes()).digest()

    before = state()
    assert cause in refusal(*on(daemon.state_dir), status=1)
    assert state() == before


def test_a_configuration_as_people_write_it(start, tmp_path):
    label = "a # in quotes " + "x" * 900
    (tmp_path / "c.ini").write_bytes(("\ufeff; comment\n[Node]\n    NAME =\u00a0'n 1'   # the name\n\n"
                                      "  [ guard ] ; section\n\tBusy: YES\n\tcpu_cores=1e3 ; many\n"
                                      f"# {'long ' * 200}\n[schedule.Nightly]\n  cron = \"30 2 * * mon-fri\"\n"
                                      f"  suite = Quick\n  label = \"{label}\"\n  jitter_seconds = 10m\n"
                                      "  params = array_bytes=1GiB\n  force = on").replace("\n", "\r\n").encode())
    daemon = start("--config", tmp_path / "c.ini")
    assert daemon.get("/v1/node")["name"] == "n 1"
    schedule = daemon.get("/v1/schedules/Nightly")
    assert [schedule[key] for key in ("cron", "suite", "label", "jitter_seconds", "force", "params")] == [
        "30 2 * * mon-fri", "quick", label, 600, True, {"array_bytes": "1GiB"}]


@pytest.mark.parametrize("text, message", [
    ("[guard]\n\nbussy = off", ':3: unknown setting "guard.bussy"; did you mean "guard.busy"?'),
    ("[node]\nlisten = [::1]:1", ':2: unknown setting "node.listen"; did you mean "api.listen"?'),
    ("[guard]\nbusy = maybe", ":2: guard.busy must be true or false"),
    ("[storage]\nmax_size = 1", ":2: storage.max_size must be from"),
    ("busy = off", ':1: "busy" stands before any [section]'),
    ("[guard]\nbusy", ":2: expected [section] or key = value"),
    ("[guard\nbusy = off", ":1: expected [section]"),
    ("[schedule.a]\nsuite = quick\ncron = 0 0 30 2 *", ':3: schedule "a"'),
    ("[schedule.a]\ncrom = @daily", 'did you mean "cron"'),
    (f"[schedule.{'a' * 60}]", ":1: a section's name may have at most"),
    ("[api]\ntls_key = k", "must be set together"),
    ("[api]\nread_token_file = /none", "cannot read /none"),
])
def test_errors_give_file_line_and_the_nearest_key(tmp_path, text, message):
    (tmp_path / "c.ini").write_text(text)
    assert message in refusal("--config", tmp_path / "c.ini", "--check-config")


def test_the_listed_defaults_are_a_valid_configuration(tmp_path):
    lines = program("nodemarkd", "--list-settings").stdout.splitlines()
    (tmp_path / "c.ini").write_text("\n".join(line if line[:2] == "# " else line.lstrip("#") for line in lines))
    done = program("nodemarkd", "--config", tmp_path / "c.ini", "--state-dir", tmp_path / "s", "--check-config")
    assert "#busy = on" in lines and done.returncode == 0 and not (tmp_path / "s").exists()


def test_reload_takes_a_good_file_and_survives_a_bad_one(start, tmp_path):
    config = tmp_path / "c.ini"
    config.write_text("[schedule.a]\ncron = @yearly\nsuite = quick\n")
    daemon = start("--config", config)

    def reload(text, logged):
        config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: logged in daemon.log())
        return [schedule["name"] for schedule in daemon.get("/v1/schedules")["schedules"]]

    assert reload("[schedule.b]\ncron = never\nsuite = quick\n", "keeping the old settings") == ["a"]
    assert reload("[node]\nname = new\n[schedule.b]\ncron = @yearly\nsuite = quick\n", "reloaded") == ["b"]
    assert "only a restart changes node.name" in daemon.log() and daemon.get("/v1/node")["name"] != "new"
    assert "configuration" in daemon.request("DELETE", "/v1/schedules/b").problem(409)


@pytest.mark.skipif("#define HAVE_LIBSYSTEMD" not in (BUILD / "config.h").read_text(), reason="no libsystemd")
def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(start):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"nodemark-test-{os.getpid()}"
        manager.bind("\0" + name)
        manager.settimeout(30)
        daemon = start(env={"NOTIFY_SOCKET": "@" + name, "WATCHDOG_USEC": "600000"})
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.process.terminate()
        until(lambda: manager.recv(99) == b"STOPPING=1")


def test_the_journal_gets_priorities(tmp_path):
    with open(tmp_path / "journal", "w") as journal:
        stream = os.fstat(journal.fileno())
        program("nodemarkd", "--nothing", env={"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"},
                capture_output=False, stderr=journal)
    assert (tmp_path / "journal").read_text().startswith("<3>unknown option")
